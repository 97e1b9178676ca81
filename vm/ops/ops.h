// What the families of instructions share: the decoded form that a handler gets, operands of any
// type, and tables that choose a handler. Nothing in vm/ops keeps state, so all is thread-safe.
#ifndef VM_OPS_OPS_H
#define VM_OPS_OPS_H

#include "base/macros.h"
#include "vm/ops/handler.h"

// Holds any product or sum of 64-bit operands, but for the top bit of an unsigned product.
__extension__ typedef __int128 wide_int;
__extension__ typedef unsigned __int128 wide_uint;

// An instruction's modifiers, packed into a binding's detail.
typedef union {
  struct {
    uint8_t opcode;
    uint8_t type;
    uint8_t source_type; // The last type written, so `type` again where there is only one.
    union {
      uint8_t rounding;
      uint8_t has_pair; // For setp, which never rounds: whether it writes p|q.
    };
    uint8_t mode; // For set and setp, the outcomes that make the comparison true.
    uint8_t combine;
    uint16_t flags;
  };
  uint64_t detail;
} ops_form;

_Static_assert(PTX_OP_COUNT <= 256 && PTX_TYPE_COUNT <= 64, "a form must hold opcodes and types");
_Static_assert(PTX_FLAG_LEFT <= UINT16_MAX, "a form must hold the flags of arithmetic");

ops_form ops_form_of(const ptx_instruction *instruction);

VM_INLINE ops_form form_at(vm_lane at) { return (ops_form){.detail = at.rows->detail}; }

// All ones or zero. Vector loops apply modifiers through masks, since they cannot branch.
VM_INLINE uint32_t mask_if(bool condition) { return 0U - condition; }
VM_INLINE uint32_t flag_mask(vm_lane at, ptx_flag flag) {
  return mask_if(form_at(at).flags & flag);
}
VM_INLINE uint32_t select_bits(uint32_t mask, uint32_t set, uint32_t clear) {
  return (set & mask) | (clear & ~mask);
}

// ---- Integers of any width from 1 to 64 bits ----

static inline uint64_t low_mask(unsigned bits) {
  return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}

static inline bool type_is_signed(ptx_type type) {
  return ptx_type_kind_of(type) == PTX_KIND_SIGNED;
}

static inline bool type_is_float(ptx_type type) { return ptx_type_kind_of(type) == PTX_KIND_FLOAT; }

// The number that the low `bits` of `raw` stand for.
static inline wide_int extend(uint64_t raw, unsigned bits, bool is_signed) {
  uint64_t sign = is_signed ? UINT64_C(1) << (bits - 1) : 0;
  return (wide_int)((raw & low_mask(bits)) ^ sign) - sign;
}

static inline wide_int saturate(wide_int value, unsigned bits, bool is_signed) {
  wide_int highest = low_mask(bits - is_signed);
  wide_int lowest = is_signed ? -highest - 1 : 0;
  return value > highest ? highest : value < lowest ? lowest : value;
}

static inline uint64_t source_bits(vm_lane at, unsigned source, unsigned bits) {
  return bits == 64 ? vm_u64(at, source) : vm_u32(at, source) & low_mask(bits);
}

static inline wide_int source_integer(vm_lane at, unsigned source, ptx_type type) {
  unsigned bits = ptx_type_bits(type);
  return extend(source_bits(at, source, bits), bits, type_is_signed(type));
}

static inline void set_result(vm_lane at, unsigned bits, uint64_t value) {
  if (bits == 64)
    vm_set_u64(at, 0, value);
  else
    vm_set_u32(at, 0, (uint32_t)value);
}

// A source of up to 32 bits, extended to 32 by a type's `mask` and `sign` bit (0 if unsigned).
VM_INLINE uint32_t extend_32(uint32_t raw, uint32_t mask, uint32_t sign) {
  return ((raw & mask) ^ sign) - sign;
}

// ---- Handlers made of others ----

static inline void run_handler(const vm_lane_handler *handler, const vm_rows *rows, bool fast) {
  (fast ? handler->fast : handler->portable)(rows);
}

// Defines a handler from `void run(const vm_rows *rows, bool fast)`.
#define COMPOUND_HANDLER(name, run)                                                                \
  static void name##_portable(const vm_rows *rows) { run(rows, false); }                           \
  static void name##_fast(const vm_rows *rows) { run(rows, true); }                                \
  static const vm_lane_handler name = {name##_portable, name##_fast}

// ---- Choosing a handler ----

#define TYPE_BIT(name) (UINT64_C(1) << PTX_TYPE_##name)
#define ANY_16 (TYPE_BIT(B16) | TYPE_BIT(U16) | TYPE_BIT(S16))
#define ANY_32 (TYPE_BIT(B32) | TYPE_BIT(U32) | TYPE_BIT(S32))
#define ANY_64 (TYPE_BIT(B64) | TYPE_BIT(U64) | TYPE_BIT(S64))
#define ANY_F16 (TYPE_BIT(F16) | TYPE_BIT(F16X2))
#define ANY_BF16 (TYPE_BIT(BF16) | TYPE_BIT(BF16X2))

typedef struct {
  ptx_opcode opcode;
  ptx_mode mode;  // PTX_MODE_NONE matches any.
  uint64_t types; // Of TYPE_BIT, for the instruction's first type.
  const vm_lane_handler *handler;
} ops_entry;

// The first entry's handler that matches, or NULL.
const vm_lane_handler *ops_find(const ops_entry *entries, size_t count, ops_form form);

// Each family binds its own opcodes, and returns false for a form that sm_90 does not have.
// `binding->detail` arrives holding the ops_form.
typedef bool ops_binder(const ptx_instruction *instruction, vm_binding *binding);
ops_binder ops_bind_integer, ops_bind_carry, ops_bind_logic, ops_bind_bit_field, ops_bind_pack;
ops_binder ops_bind_float, ops_bind_half, ops_bind_sign, ops_bind_approximate;
ops_binder ops_bind_compare, ops_bind_select, ops_bind_convert, ops_bind_video;
ops_binder ops_bind_warp, ops_bind_matrix_move, ops_bind_matrix_multiply;

static inline bool bind_lanes(vm_binding *binding, const vm_lane_handler *handler) {
  binding->lanes = handler;
  return handler != NULL;
}

#endif
