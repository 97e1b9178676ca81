// Asks the processor what it has, and looks where Debian, Ubuntu and conda put LLVM.
#include "vm/native/host.h"

#include <stdio.h>
#include <sys/auxv.h>

#include "base/error.h"
#include "base/path.h"
#include "base/settings.h"
#include "vm/ops/handler.h"

#if defined(__x86_64__)
#include <cpuid.h>
#define MULTIARCH "x86_64-linux-gnu"
#else
#define MULTIARCH "aarch64-linux-gnu"
#endif

// Before 15, pointers had types.
enum { OLDEST_LLVM = 15, NEWEST_LLVM = 30 };

#define AVX2 "+avx2,+fma,+f16c,+bmi,+bmi2,+popcnt,+fast-gather"
#define AVX512 AVX2 ",+avx512f,+avx512bw,+avx512cd,+avx512dq,+avx512vl"

static const struct {
  const char *name;
  const char *features;
} VECTORS[] = {
    [VM_VECTORS_NONE] = {"none", ""},
    [VM_VECTORS_NEON] = {"NEON", "+neon"},
    [VM_VECTORS_AVX2] = {"AVX2", AVX2},
    [VM_VECTORS_AVX512] = {"AVX-512", AVX512},
    [VM_VECTORS_AVX512_VBMI] = {"AVX-512", AVX512 ",+avx512vbmi,+avx512vpopcntdq"},
};

const char *vm_vector_name(vm_vectors vectors) { return VECTORS[vectors].name; }
const char *vm_vector_features(vm_vectors vectors) { return VECTORS[vectors].features; }

vm_vectors vm_host_vectors(void) {
#if defined(__x86_64__)
  if (!vm_fast_target_usable()) return VM_VECTORS_NONE;
  bool has_avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
                    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (!has_avx512 || setting_is_on("PTXVM_VM_NO_AVX512")) return VM_VECTORS_AVX2;
  bool has_more = __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vpopcntdq");
  return has_more ? VM_VECTORS_AVX512_VBMI : VM_VECTORS_AVX512;
#elif defined(__aarch64__)
  return VM_VECTORS_NEON;
#else
  return VM_VECTORS_NONE;
#endif
}

void vm_digest_processor(jit_digest *digest) {
#if defined(__x86_64__)
  unsigned words[4] = {0};
  __cpuid(1, words[0], words[1], words[2], words[3]);
  jit_digest_add_number(digest, words[0]);
#endif
  jit_digest_add_number(digest, getauxval(AT_HWCAP));
  jit_digest_add_number(digest, vm_host_vectors());
}

static bool take(vm_llvm *llvm) {
  struct stat info;
  if (stat(llvm->path, &info) != 0 || !S_ISREG(info.st_mode)) return false;
  llvm->stamp = (jit_digest){0};
  jit_digest_add_stamp(&llvm->stamp, llvm->path, &info);
  return true;
}

static bool look_in(const char *folder, const char *below, vm_llvm *llvm) {
  static const char *const names[][2] = {
      {"libLLVM.so.", ".1"}, {"libLLVM-", ".so.1"}, {"libLLVM-", ".so"}};
  for (int version = NEWEST_LLVM; folder != NULL && version >= OLDEST_LLVM; version--) {
    for (size_t i = 0; i < COUNT_OF(names); i++) {
      int length = snprintf(llvm->path, PATH_MAX, "%s%s/%s%d%s", folder, below, names[i][0],
                            version, names[i][1]);
      if (length < PATH_MAX && take(llvm)) return true;
    }
  }
  return false;
}

ptxvm_status vm_find_llvm(vm_llvm *llvm) {
  const char *named = setting_text("PTXVM_LLVM");
  if (named != NULL) {
    snprintf(llvm->path, PATH_MAX, "%s", named);
    return take(llvm)
               ? PTXVM_OK
               : error_set(PTXVM_ERROR_NOT_FOUND, "PTXVM_LLVM is '%s', which is no file", named);
  }
  bool is_found =
      look_in("/usr/lib/", MULTIARCH, llvm) || look_in(setting_text("CONDA_PREFIX"), "/lib", llvm);
  char folder[PATH_MAX];
  for (const char *rest = setting_text("LD_LIBRARY_PATH"); !is_found && path_next(&rest, folder);) {
    is_found = look_in(folder, "", llvm);
  }
  if (is_found || look_in("/usr/lib64", "", llvm) || look_in("/usr/lib", "", llvm) ||
      look_in("/usr/local/lib", "", llvm)) {
    return PTXVM_OK;
  }
  return error_set(
      PTXVM_ERROR_NOT_FOUND,
      "LLVM %d or later is not installed: install libllvm19 with apt or from conda-forge, or set "
      "PTXVM_LLVM to the path of a libLLVM",
      OLDEST_LLVM);
}
