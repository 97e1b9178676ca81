// The entry points that calls.def lists, and the two ways to find one by name. Built with
// VM_DRIVER_EXPORTS, as the stand-in libcuda.so.1 is, this file also defines the cu* symbols.
#include <string.h>

#include "vm/libcuda/extras.h"
#include "vm/libcuda/gate.h"
#include "vm/libcuda/tell.h"

#define CALL(symbol, version, needs, parameters, arguments)                                        \
  static CUresult entry_##symbol parameters {                                                      \
    CUresult entered = vmd_enter(needs, false);                                                    \
    return vmd_leave(#symbol, entered == CUDA_SUCCESS ? vm_##symbol arguments : entered);          \
  }
#define STREAM_CALL(symbol, version, twin, twin_version, needs, parameters, arguments)             \
  CALL(symbol, version, needs, parameters, arguments)                                              \
  static CUresult entry_##twin parameters {                                                        \
    CUresult entered = vmd_enter(needs, true);                                                     \
    return vmd_leave(#twin, entered == CUDA_SUCCESS ? vm_##symbol arguments : entered);            \
  }
#define SAME(symbol, version, as)
#define LACKING(symbol, version)                                                                   \
  static CUresult entry_##symbol(void) { return vmd_lacking(#symbol); }
#include "vm/libcuda/calls.def"

enum {
  KNOWN_FLAGS = CU_GET_PROC_ADDRESS_LEGACY_STREAM | CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
};

typedef struct entry {
  const char *symbol;
  int version;
  void *function;
} entry;

static const entry entries[] = {
#define CALL(symbol, version, needs, parameters, arguments) {#symbol, version, entry_##symbol},
#define STREAM_CALL(symbol, version, twin, twin_version, needs, parameters, arguments)             \
  {#symbol, version, entry_##symbol}, {#twin, twin_version, entry_##twin},
#define SAME(symbol, version, as) {#symbol, version, entry_##as},
#define LACKING(symbol, version) {#symbol, version, entry_##symbol},
#include "vm/libcuda/calls.def"
};

#ifdef VM_DRIVER_EXPORTS
// Declaring each implemented symbol again has the compiler compare its type with cuda.h's.
#define EXPORT(target) __attribute__((visibility("default"), alias("entry_" #target)))
#define CALL(symbol, version, needs, parameters, arguments)                                        \
  __typeof__(entry_##symbol) symbol EXPORT(symbol);
#define STREAM_CALL(symbol, version, twin, twin_version, needs, parameters, arguments)             \
  __typeof__(entry_##symbol) symbol EXPORT(symbol);                                                \
  __typeof__(entry_##twin) twin EXPORT(twin);
#define SAME(symbol, version, as) __typeof__(entry_##as) symbol EXPORT(as);
#define LACKING(symbol, version) CUresult export_##symbol(void) __asm__(#symbol) EXPORT(symbol);
#include "vm/libcuda/calls.def"

__attribute__((visibility("default"))) vm_extras_function ptxvm_machine_extras;
const vm_extras *ptxvm_machine_extras(void) {
  vmd_program_can_ask = true;
  return vmd_extras();
}

atomic_bool vmd_program_can_ask = false;
#else
atomic_bool vmd_program_can_ask = true;
#endif

void *vm_driver_symbol(const char *name) {
  for (size_t i = 0; i < COUNT_OF(entries); i++)
    if (strcmp(entries[i].symbol, name) == 0) return entries[i].function;
  return strcmp(name, VM_EXTRAS_SYMBOL) == 0 ? (void *)vmd_extras : NULL;
}

// A symbol is its function's name, and perhaps suffixes such as _v2 and _ptsz.
static bool is_version_of(const char *symbol, const char *name) {
  size_t length = strcspn(symbol, "_");
  return strncmp(symbol, name, length) == 0 && name[length] == '\0';
}

static bool is_per_thread(const entry *candidate) { return strstr(candidate->symbol, "_pt"); }

// The newest that is not too new. False where there is no such function in any version.
static bool find_newest(const char *name, int version, bool per_thread, const entry **best) {
  bool exists = false;
  for (const entry *each = entries; each < entries + COUNT_OF(entries); each++) {
    if (!is_version_of(each->symbol, name) || is_per_thread(each) != per_thread) continue;
    exists = true;
    if (each->version <= version && (*best == NULL || each->version > (*best)->version))
      *best = each;
  }
  return exists;
}

CUresult vm_cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                                CUdriverProcAddressQueryResult *status) {
  if (name == NULL || function == NULL || flags > KNOWN_FLAGS ||
      version / 1000 > VMD_DRIVER_VERSION / 1000)
    return CUDA_ERROR_INVALID_VALUE;
  const entry *best = NULL;
  bool per_thread = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
  bool exists = (per_thread && find_newest(name, version, true, &best)) ||
                find_newest(name, version, false, &best);
  CUdriverProcAddressQueryResult failure =
      exists ? CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  *function = best != NULL ? best->function : NULL;
  if (status != NULL) *status = best != NULL ? CU_GET_PROC_ADDRESS_SUCCESS : failure;
  return CUDA_SUCCESS;
}

CUresult vm_cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags) {
  CHECK(vm_cuGetProcAddress_v2(name, function, version, flags, NULL));
  return *function != NULL ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
