// Decodes a few of the host's instructions.
#include "vm/libcuda/host/code.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "vm/device/memory.h"

enum { LONGEST_INSTRUCTION = 15, MOST_INSTRUCTIONS = 200 };

static struct {
  pthread_mutex_t lock;
  bool was_sought;
  csh handle;
  __typeof__(cs_open) *open;
  __typeof__(cs_option) *option;
  __typeof__(cs_disasm_iter) *next;
  __typeof__(cs_regs_access) *registers;
} capstone = {.lock = PTHREAD_MUTEX_INITIALIZER};

void vmd_host_place(const void *code, char place[VMD_PLACE_BYTES]) {
  Dl_info info;
  struct link_map *object = NULL;
  if (!dladdr1(code, &info, (void **)&object, RTLD_DL_LINKMAP)) {
    snprintf(place, VMD_PLACE_BYTES, "the host");
    return;
  }
  const char *slash = strrchr(info.dli_fname, '/');
  snprintf(place, VMD_PLACE_BYTES, "the host at %s+0x%zx",
           slash != NULL ? slash + 1 : info.dli_fname, (size_t)((uintptr_t)code - object->l_addr));
}

static bool find(void *library, const char *name, void *function) {
  void *symbol = dlsym(library, name);
  memcpy(function, (const void *)&symbol, sizeof symbol);
  return symbol != NULL;
}

static void open_capstone(void) {
#if defined(__x86_64__)
  char name[32];
  snprintf(name, sizeof name, "libcapstone.so.%d", CS_API_MAJOR);
  void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (library != NULL && find(library, "cs_open", &capstone.open) &&
      find(library, "cs_option", &capstone.option) &&
      find(library, "cs_disasm_iter", &capstone.next) &&
      find(library, "cs_regs_access", &capstone.registers) &&
      capstone.open(CS_ARCH_X86, CS_MODE_64, &capstone.handle) == CS_ERR_OK) {
    capstone.option(capstone.handle, CS_OPT_DETAIL, CS_OPT_ON);
  }
#else
  (void)find;
#endif
}

typedef struct decoded {
  cs_insn instruction;
  cs_detail detail;
  bool reads_result;
  bool overwrites_result;
} decoded;

static bool is_result(unsigned name) {
  return name == X86_REG_RAX || name == X86_REG_EAX || name == X86_REG_AX || name == X86_REG_AL ||
         name == X86_REG_AH;
}

static bool decode(uint64_t address, decoded *out) {
  const uint8_t *code = vm_host_pointer(address);
  size_t size = LONGEST_INSTRUCTION;
  cs_regs read;
  cs_regs written;
  uint8_t counts[2] = {0, 0};
  *out = (decoded){.instruction.detail = &out->detail};
  pthread_mutex_lock(&capstone.lock);
  if (!capstone.was_sought) open_capstone();
  capstone.was_sought = true;
  bool is_known = capstone.handle != 0 &&
                  capstone.next(capstone.handle, &code, &size, &address, &out->instruction) &&
                  capstone.registers(capstone.handle, &out->instruction, read, &counts[0], written,
                                     &counts[1]) == CS_ERR_OK;
  pthread_mutex_unlock(&capstone.lock);
  for (int i = 0; i < counts[0]; i++) out->reads_result |= is_result(read[i]);
  for (int i = 0; i < counts[1]; i++) {
    out->overwrites_result |= written[i] == X86_REG_RAX || written[i] == X86_REG_EAX;
  }
  return is_known;
}

// A mask may leave out any of a vector's bytes.
uint64_t vmd_host_access_bytes(const void *code) {
  decoded d;
  if (!decode((uintptr_t)code, &d) || strchr(d.instruction.op_str, '{') != NULL) return 1;
  for (int i = 0; i < d.detail.x86.op_count; i++) {
    const cs_x86_op *operand = &d.detail.x86.operands[i];
    // Routines that search or compare strings read whole vectors, past what they need.
    bool is_exact =
        operand->size <= sizeof(uint64_t) || strstr(d.instruction.mnemonic, "cmp") == NULL;
    if (operand->type == X86_OP_MEM && operand->size > 0 && is_exact) return operand->size;
  }
  return 1;
}

static bool is_in_group(const decoded *d, uint8_t group) {
  return memchr(d->detail.groups, group, d->detail.groups_count) != NULL;
}

// Follows every path from `address`, until the result is read or lost.
static bool is_dropped(uint64_t address, void *const *returns, size_t count, int *fuel) {
  decoded d;
  while (--*fuel > 0 && decode(address, &d)) {
    const cs_x86_op *operands = d.detail.x86.operands;
    unsigned id = d.instruction.id;
    address += d.instruction.size;
    if (id == X86_INS_XOR && d.overwrites_result && operands[1].type == X86_OP_REG &&
        operands[0].reg == operands[1].reg) {
      return true;
    }
    if (id == X86_INS_NOP) continue;
    if (d.reads_result ||
        (d.overwrites_result && strncmp(d.instruction.mnemonic, "cmov", 4) == 0)) {
      return false;
    }
    if (d.overwrites_result || is_in_group(&d, CS_GRP_CALL)) return true;
    if (is_in_group(&d, CS_GRP_RET)) {
      return count > 0 && is_dropped((uintptr_t)returns[0], returns + 1, count - 1, fuel);
    }
    if (!is_in_group(&d, CS_GRP_JUMP)) continue;
    // A jump through a fixed pointer is a call of another library's function.
    if (operands->type != X86_OP_IMM)
      return operands->type == X86_OP_MEM && operands->mem.base == X86_REG_RIP;
    if (id != X86_INS_JMP && !is_dropped(address, returns, count, fuel)) return false;
    address = (uint64_t)operands->imm;
  }
  return false;
}

bool vmd_host_drops_result(void *const *returns, size_t count) {
  int fuel = MOST_INSTRUCTIONS;
  return count > 0 && is_dropped((uintptr_t)returns[0], returns + 1, count - 1, &fuel);
}
