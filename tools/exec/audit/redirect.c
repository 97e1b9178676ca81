#include "tools/exec/audit/redirect.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CUDA_ERROR_NOT_SUPPORTED = 801, CANNOT_LOAD = 127 };

// Takes a site in a scratch register, and goes on to what redirect_resolve gives for it. No
// redirected function has more than two floating-point parameters.
__attribute__((visibility("hidden"))) void redirect_entry(void);
void *redirect_resolve(exec_site *site);

#if defined(__x86_64__)
__asm__(".text\n"
        "redirect_entry: .cfi_startproc\n"
        ".irp r, rdi, rsi, rdx, rcx, r8, r9, r11\n push %\\r\n .cfi_adjust_cfa_offset 8\n .endr\n"
        "sub $16, %rsp\n .cfi_adjust_cfa_offset 16\n movq %xmm0, (%rsp)\n movq %xmm1, 8(%rsp)\n"
        "mov %r11, %rdi\n"
        "call redirect_resolve\n"
        "movq (%rsp), %xmm0\n movq 8(%rsp), %xmm1\n add $16, %rsp\n .cfi_adjust_cfa_offset -16\n"
        ".irp r, r11, r9, r8, rcx, rdx, rsi, rdi\n pop %\\r\n .cfi_adjust_cfa_offset -8\n .endr\n"
        "jmp *%rax\n"
        ".cfi_endproc\n");

static void write_jump(unsigned char *code, uintptr_t site) {
  static const unsigned char LOAD[] = {0x49, 0xbb};       // movabs $site, %r11
  static const unsigned char JUMP[] = {0x41, 0xff, 0x23}; // jmp *(%r11)
  memcpy(code, LOAD, sizeof LOAD);
  memcpy(code + sizeof LOAD, &site, sizeof site);
  memcpy(code + sizeof LOAD + sizeof site, JUMP, sizeof JUMP);
}
#else
__asm__(".text\n"
        "redirect_entry: stp x29, x30, [sp, -112]!\n"
        "stp x0, x1, [sp, 16]\n stp x2, x3, [sp, 32]\n stp x4, x5, [sp, 48]\n"
        "stp x6, x7, [sp, 64]\n str x8, [sp, 80]\n stp d0, d1, [sp, 96]\n"
        "mov x0, x16\n bl redirect_resolve\n mov x17, x0\n"
        "ldp x0, x1, [sp, 16]\n ldp x2, x3, [sp, 32]\n ldp x4, x5, [sp, 48]\n"
        "ldp x6, x7, [sp, 64]\n ldr x8, [sp, 80]\n ldp d0, d1, [sp, 96]\n"
        "ldp x29, x30, [sp], 112\n"
        "br x17\n");

static void write_jump(unsigned char *code, uintptr_t site) {
  const uint32_t x16 = 16;
  const uint32_t words[] = {
      0xd2800000 | (uint32_t)(uint16_t)site << 5 | x16,         // movz x16, a 48-bit address
      0xf2a00000 | (uint32_t)(uint16_t)(site >> 16) << 5 | x16, // movk
      0xf2c00000 | (uint32_t)(uint16_t)(site >> 32) << 5 | x16, // movk
      0xf9400211,                                               // ldr x17, [x16]
      0xd61f0220,                                               // br x17
  };
  memcpy(code, words, sizeof words);
}
#endif

exec_site *redirect_new_sites(size_t count) {
  void *sites = mmap(NULL, (count + 1) * sizeof(exec_site), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return sites == MAP_FAILED ? NULL : sites;
}

void redirect_write(void *code, exec_site *site, const char *name) {
  site->target = (void *)redirect_entry;
  strncpy(site->name, name, sizeof site->name - 1);
  write_jump(code, (uintptr_t)site);
  __builtin___clear_cache(code, (char *)code + REDIRECT_BYTES);
}

void *redirect_find(const char *library, const char *name) {
  char path[PATH_MAX];
  void *handle = dlmopen(LM_ID_BASE, audit_path_of(library, path), RTLD_NOW | RTLD_LOCAL);
  if (handle) return dlsym(handle, name);
  dprintf(STDERR_FILENO, "ptxvm: %s\n", dlerror());
  _exit(CANNOT_LOAD);
}

static int refuse(void) { return CUDA_ERROR_NOT_SUPPORTED; }

void *redirect_resolve(exec_site *site) {
  static __typeof__(ptxvm_hook_call) *_Atomic hook_call;
  if (!site->stand_in) {
    if (!hook_call) hook_call = redirect_find(EXEC_HOOKS_FILE, "ptxvm_hook_call");
    return hook_call(site);
  }
  void *function = redirect_find(site->stand_in, site->name);
  if (!function)
    dprintf(STDERR_FILENO,
            "ptxvm: the stand-in for CUDA's runtime lacks %s; it returns cudaErrorNotSupported\n",
            site->name);
  if (!function) function = (void *)refuse;
  site->target = function;
  return function;
}
