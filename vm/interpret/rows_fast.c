// The row functions for processors with AVX2, and the test of whether this is one.
#include <stdatomic.h>

#include "vm/ops/handler.h"

#define ROW_TARGET VM_FAST_TARGET
#define ROW_TABLE vm_fast_rows
#if defined(__x86_64__)
#define ROW_AVX2
#endif
#include "base/settings.h"
#include "vm/interpret/rows_body.h"

static bool processor_is_able(void) {
#if defined(__x86_64__)
  // Every processor with these has the rest of VM_FAST_TARGET.
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         __builtin_cpu_supports("bmi2");
#else
  return true;
#endif
}

bool vm_fast_target_usable(void) {
  enum { UNKNOWN, USABLE, UNUSABLE };
  static atomic_int answer;
  if (atomic_load_explicit(&answer, memory_order_relaxed) == UNKNOWN) {
    atomic_store(&answer,
                 !setting_is_on("PTXVM_VM_PORTABLE") && processor_is_able() ? USABLE : UNUSABLE);
  }
  return atomic_load_explicit(&answer, memory_order_relaxed) == USABLE;
}
