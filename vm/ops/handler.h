// The contract between the engine and the instruction semantics in vm/ops.
//
// vm/ops gives meaning to: integer, float and half arithmetic; logic and shifts; set, setp, selp
// and slct; cvt and cvt.pack; the mov forms that pack or unpack up to 64 bits; video instructions;
// the arithmetic of atom and red; shfl, vote, match, redux and elect; mma, wmma, ldmatrix, stmatrix
// and movmatrix. The engine keeps the rest: other movs, special registers, ld, st, cvta, isspacep,
// mapa, the memory side of atomics, control flow, barriers, fences, copies, activemask and hints.
//
// A handler sees only rows of lanes. Guards, divergence, partial writes, values that all lanes
// share, immediates, `!p` and waiting for a member mask are the engine's business.
//
// Operands become rows thus:
// - Results are the written operands in order, vectors flattened, then the p of `d|p`. Sources are
//   the other operands, likewise. Immediates and sinks are rows like any other.
// - A row's lanes have 64 bits if ptx_operand.type has, and otherwise 32. The engine converts where
//   the register is wider than that type. A predicate is 0 or 1.
// - A source of 8 or 16 bits has junk above them. Such a result may too, except that cvt must
//   extend it to 32 bits by its own signedness.
// - An address is one 64-bit source with its offset added, for vm_warp_access.
// - The carry flag (0 or 1) is the last source of addc, subc and madc, and the last result of .cc.
// - The member mask of a .sync form is not among the sources.
// - `negated` on a predicate has been applied. On anything else it is left to the handler.
//
// Handlers run rounding to nearest, with subnormals on and traps off, and must leave that so.
#ifndef VM_OPS_HANDLER_H
#define VM_OPS_HANDLER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "ptx/module.h"

enum {
  VM_WARP_LANES = 32,
  VM_LANE_RESULTS = 4,
  VM_LANE_SOURCES = 6,
  VM_WARP_RESULTS = 8,
  VM_WARP_SOURCES = 32,
};

#if defined(__x86_64__)
#define VM_FAST_TARGET __attribute__((target("avx2,fma,bmi,bmi2,popcnt,f16c")))
#else
#define VM_FAST_TARGET
#endif
#define VM_INLINE static inline __attribute__((always_inline))

// Promises that the iterations of the next loop are independent.
#if defined(__clang__)
#define VM_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define VM_INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 4")
#endif

// A loop that reads these vectorises where one that shifts may not.
static const uint32_t vm_lane_bits[VM_WARP_LANES] = {
    1U << 0,  1U << 1,  1U << 2,  1U << 3,  1U << 4,  1U << 5,  1U << 6,  1U << 7,
    1U << 8,  1U << 9,  1U << 10, 1U << 11, 1U << 12, 1U << 13, 1U << 14, 1U << 15,
    1U << 16, 1U << 17, 1U << 18, 1U << 19, 1U << 20, 1U << 21, 1U << 22, 1U << 23,
    1U << 24, 1U << 25, 1U << 26, 1U << 27, 1U << 28, 1U << 29, 1U << 30, 1U << 31};

// ---- Instructions that treat each lane by itself ----

// The operands of several warps. Where there is one result, it may be the same row as a source.
typedef struct vm_rows {
  void *results[VM_LANE_RESULTS];
  const void *sources[VM_LANE_SOURCES];
  uint32_t steps[VM_LANE_SOURCES]; // All ones, or 0 where one warp's lanes stand for every warp.
  uint32_t warps;                  // A bit for each warp to compute.
  const uint32_t *lanes;           // For each warp, the lanes whose results matter.
  uint64_t detail;                 // From the binding.
} vm_rows;

typedef void vm_lane_function(const vm_rows *rows);

// `fast` needs the instruction sets of VM_FAST_TARGET.
typedef struct vm_lane_handler {
  vm_lane_function *portable;
  vm_lane_function *fast;
} vm_lane_handler;

// One lane of the rows. Inside a handler's statement it is called `at`.
typedef struct vm_lane {
  const vm_rows *rows;
  size_t first; // Of its warp.
  size_t lane;
} vm_lane;

// Defines vm_u32(at, source) and vm_set_u32(at, result, value), and so on.
#define VM_LANE_ACCESSORS(suffix, type)                                                            \
  VM_INLINE type vm_##suffix(vm_lane at, unsigned source) {                                        \
    return ((const type *)at.rows->sources[source] +                                               \
            (at.first & at.rows->steps[source]))[at.lane];                                         \
  }                                                                                                \
  VM_INLINE void vm_set_##suffix(vm_lane at, unsigned result, type value) {                        \
    ((__typeof__(value) *)at.rows->results[result] + at.first)[at.lane] = value;                   \
  }
VM_LANE_ACCESSORS(u32, uint32_t)
VM_LANE_ACCESSORS(s32, int32_t)
VM_LANE_ACCESSORS(f32, float)
VM_LANE_ACCESSORS(u64, uint64_t)
VM_LANE_ACCESSORS(s64, int64_t)
VM_LANE_ACCESSORS(f64, double)

// Defines `static const vm_lane_handler name`, whose statement the compiler vectorises:
//   VM_VECTOR_HANDLER(add_f32, vm_set_f32(at, 0, vm_f32(at, 0) + vm_f32(at, 1)));
// It also runs on idle lanes, which hold junk, so it must be harmless for any bits.
#define VM_VECTOR_HANDLER(name, ...)                                                               \
  VM_INLINE void name##_loop(const vm_rows *shared_rows) {                                         \
    const vm_rows rows = *shared_rows;                                                             \
    for (uint32_t warps = rows.warps; warps != 0; warps &= warps - 1) {                            \
      const size_t first = (size_t)__builtin_ctz(warps) * VM_WARP_LANES;                           \
      VM_INDEPENDENT for (size_t lane = 0; lane < VM_WARP_LANES; lane++) {                         \
        const vm_lane at = {&rows, first, lane};                                                   \
        __VA_ARGS__;                                                                               \
      }                                                                                            \
    }                                                                                              \
  }                                                                                                \
  static void name##_portable(const vm_rows *rows) { name##_loop(rows); }                          \
  VM_FAST_TARGET static void name##_fast(const vm_rows *rows) { name##_loop(rows); }               \
  static const vm_lane_handler name = {name##_portable, name##_fast}

// The same for a statement that will not vectorise. It runs on the lanes that matter only.
#define VM_SCALAR_HANDLER(name, ...)                                                               \
  static void name##_portable(const vm_rows *rows) {                                               \
    for (uint32_t warps = rows->warps; warps != 0; warps &= warps - 1) {                           \
      const size_t warp = (size_t)__builtin_ctz(warps);                                            \
      for (uint32_t lanes = rows->lanes[warp]; lanes != 0; lanes &= lanes - 1) {                   \
        const vm_lane at = {rows, warp * VM_WARP_LANES, (size_t)__builtin_ctz(lanes)};             \
        __VA_ARGS__;                                                                               \
      }                                                                                            \
    }                                                                                              \
  }                                                                                                \
  static const vm_lane_handler name = {name##_portable, name##_portable}

// ---- Instructions in which the lanes of a warp work together ----

// The operands of one warp: rows of 32 lanes, and no result is the same row as a source. Lanes
// outside `members` hold junk, and what is written to them is ignored.
typedef struct vm_warp {
  void *results[VM_WARP_RESULTS];
  const void *sources[VM_WARP_SOURCES];
  uint32_t members;     // The lanes that take part: those of member_mask that have not exited.
  uint32_t alike;       // A bit for each source that is known to be the same in all lanes.
  uint32_t member_mask; // As written. All ones for matrices; the active lanes without .sync.
  uint64_t detail;      // From the binding.
  const ptx_instruction *instruction;
  struct vm_warp_context *context; // The engine's.
} vm_warp;

// Called once for each distinct member mask in a warp, when all of its lanes have arrived.
typedef void vm_warp_function(const vm_warp *warp);

// Checks an access by `lane` in the instruction's state space, and gives the host's address of it.
// `alignment` is a power of two. After NULL the launch has faulted: return at once.
void *vm_warp_access(const vm_warp *warp, unsigned lane, uint64_t address, uint32_t size,
                     uint32_t alignment, bool write);

// A stretch of addresses that needs no more checks, and is in one piece on the host.
typedef struct vm_window {
  uint64_t start;
  uint64_t size;
  char *host;
} vm_window;

// The one around `address`. It is empty where each access must go through vm_warp_access.
vm_window vm_warp_window(const vm_warp *warp, uint64_t address, bool write);

// Whether this processor runs VM_FAST_TARGET code, and PTXVM_VM_PORTABLE does not forbid it.
bool vm_fast_target_usable(void);

// ---- What vm/ops provides. Thread-safe, and called only while lowering. ----

// One of `lanes` and `warp` is set.
typedef struct vm_binding {
  const vm_lane_handler *lanes;
  vm_warp_function *warp;
  // With `warp`, perhaps the same for several warps, whose `lanes` are their members. A result that
  // is not wanted is NULL, and any may be the same row as a source.
  const vm_lane_handler *warps;
  uint8_t addends; // If not 0, result i of `warp` may be the same row as this source plus i.
  uint64_t detail; // Anything that the handler wants decoded beforehand.
} vm_binding;

// False where the form is not supported. `binding` starts zeroed.
bool vm_ops_bind(const ptx_instruction *instruction, vm_binding *binding);

// The new value of one element of the instruction's type, in the low bits, from the old value and
// the operands b and c. Junk may lie above the operands, and above the result.
typedef uint64_t vm_atomic_function(uint64_t old, uint64_t b, uint64_t c);

// For atom, red, red.async and cp.reduce.async.bulk of up to 64 bits an element; NULL if not
// supported. It is asked for both kinds of memory, since they treat subnormals differently.
vm_atomic_function *vm_ops_atomic(const ptx_instruction *instruction, bool in_shared_memory);

// The same for a bulk or tensor reduction, which flushes subnormals only if its tensor map says so.
vm_atomic_function *vm_ops_reduction(ptx_combine combine, ptx_type type, bool flushes);

#endif
