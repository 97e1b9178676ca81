// Tells padding from the store that copies it, and from the stores around that.
#include "vm/observe/check/padding.h"

enum { RECORD_REACH = 64 }; // How many instructions apart the stores of one record are sought.

static unsigned stored_bytes(const ptx_instruction *instruction) {
  return ptx_type_size(instruction->type) * instruction->modifiers->vector;
}

// The widest store nearby through the same register, to an address that could be in the same
// record.
static unsigned widest_sibling(const vm_site *where) {
  const ptx_instruction *store = where->instruction;
  const ptx_operand *own = store->operands;
  uint64_t index = (uint64_t)(store - where->function->instructions);
  uint64_t end = min_u64(index + RECORD_REACH, where->function->instruction_count);
  unsigned widest = 0;
  for (uint64_t i = index - min_u64(index, RECORD_REACH); i < end; i++) {
    const ptx_instruction *other = &where->function->instructions[i];
    if (other->opcode != PTX_OP_ST || other->operands->base != own->base) continue;
    int64_t apart = other->operands->offset - own->offset;
    bool shares_base = own->base == PTX_OPERAND_REGISTER
                           ? other->operands->index == own->index
                           : other->operands->variable == own->variable;
    if (shares_base && apart != 0 && apart > -2 * CHECK_RECORD_BYTES &&
        apart < 2 * CHECK_RECORD_BYTES) {
      widest = (unsigned)max_u64(widest, stored_bytes(other));
    }
  }
  return widest;
}

// Whether a scalar is unwritten from bit 0 up, and zero above that.
static bool is_widened(const vm_access_event *event, uint32_t lane, uint64_t bits) {
  uint64_t value = 0;
  for (uint32_t byte = 0; event->stored_byte != NULL && byte < event->size; byte++) {
    value |= (uint64_t)event->stored_byte(event, lane, byte) << 8 * byte;
  }
  return (bits & (bits + 1)) == 0 && (value & ~bits) == 0;
}

bool check_is_padding(const vm_site *where, const vm_access_event *event, uint32_t lane,
                      check_taint taint, bool is_whole) {
  unsigned size = event->size;
  if (is_whole) return size < CHECK_RECORD_BYTES && widest_sibling(where) > size;
  if (size > sizeof taint.bits || where->instruction->modifiers->vector > 1) return true;
  if (is_widened(event, lane, taint.bits) && widest_sibling(where) == 0) return false;
  if (size > 4) return true;
  for (unsigned byte = 0; byte < size; byte++) {
    if ((uint8_t)((taint.bits >> 8 * byte) + 1) > 1) return true; // A bit-field.
  }
  check_lanes clean = *(const check_lanes *)where->lanes & ~check_bundle_of(where)->suspect;
  return widest_sibling(where) != 0 ||
         !(check_any_lane(&clean) || (taint.source & CHECK_VOLATILE) != 0);
}
