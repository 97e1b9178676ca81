// What an instruction's text says about its accesses, and which bits of a register are ever used.
#ifndef VM_OBSERVE_CHECK_USES_H
#define VM_OBSERVE_CHECK_USES_H

#include "vm/observe/check/origin.h"

// Whether what it writes is combined with what was there.
bool check_is_atomic(const ptx_instruction *instruction);

// Whether it is an atomic, or is volatile or has a memory order.
bool check_is_strong(const ptx_instruction *instruction);
bool check_is_system_scope(const ptx_instruction *instruction);
bool check_uses_async_proxy(const ptx_instruction *instruction);

// The size of the scalars that the memory model takes its accesses apart into.
unsigned check_element_bytes(const ptx_instruction *instruction);

// Of a copy's two addresses, the first is written and the second read. NULL if it has none.
const ptx_operand *check_address_operand(const ptx_instruction *instruction, bool stores);

// Fills in `used_bits`. False if memory ran out.
bool check_find_uses(arena *pool, check_function *facts);

// A bit for each byte that an ld loads and nothing uses: a compiler may widen a load.
uint64_t check_unused_bytes(const check_function *facts, const ptx_instruction *instruction);

static inline uint64_t check_low_bits(unsigned count) {
  return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

// A scalar is a vector of one.
static inline uint32_t check_element_count(const ptx_operand *operand) {
  bool is_group = operand->kind == PTX_OPERAND_VECTOR || operand->kind == PTX_OPERAND_LIST;
  return is_group ? operand->count : 1;
}

static inline const ptx_operand *check_element(const ptx_operand *operand, uint32_t index) {
  bool is_group = operand->kind == PTX_OPERAND_VECTOR || operand->kind == PTX_OPERAND_LIST;
  return is_group ? &operand->elements[index] : operand;
}

static inline bool check_is_integer(ptx_type type) {
  ptx_type_kind kind = ptx_type_kind_of(type);
  return kind >= PTX_KIND_PREDICATE && kind <= PTX_KIND_SIGNED && type != PTX_TYPE_U16X2 &&
         type != PTX_TYPE_S16X2;
}

#endif
