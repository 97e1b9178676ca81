// Which bits of a value are unwritten, and how an instruction passes that on.
#ifndef VM_OBSERVE_CHECK_TAINT_H
#define VM_OBSERVE_CHECK_TAINT_H

#include "vm/observe/check/uses.h"
#include "vm/observe/observer.h"

// In a source: the bits went through arithmetic, and so are no longer a copy of any padding.
#define CHECK_COMPUTED (UINT32_C(1) << 31)
// They were read as volatile, as records are not.
#define CHECK_VOLATILE (UINT32_C(1) << 30)

typedef struct check_taint {
  uint64_t bits;
  uint32_t source; // The number of a check_source, and perhaps those two.
} check_taint;

// Both sets of bits, blamed on a computed source if there is one.
static inline check_taint check_taint_union(check_taint a, check_taint b) {
  bool prefers_b = a.bits == 0 || (b.bits != 0 && (b.source & ~a.source & CHECK_COMPUTED) != 0);
  return (check_taint){a.bits | b.bits, prefers_b ? b.source : a.source};
}

static inline check_taint check_taint_computed(check_taint from, uint64_t bits) {
  return (check_taint){from.bits != 0 ? bits : 0, from.source | CHECK_COMPUTED};
}

// The lane that a shuffle reads for `lane`, or -1 if that is out of range.
int check_shuffle_source(ptx_mode mode, uint32_t lane, uint32_t distance, uint32_t limits);

// From `bits` bits to 64, as a value of that type would be.
check_taint check_taint_extended(check_taint taint, unsigned bits, ptx_type type);

// The taint of a scalar instruction's result, from its sources' taints and from their values, which
// a vm_follow_event gives.
check_taint check_taint_result(const ptx_instruction *instruction,
                               const check_taint taints[VM_FOLLOWED_SOURCES],
                               const uint64_t values[VM_FOLLOWED_SOURCES]);

#endif
