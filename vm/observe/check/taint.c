// Masks, shifts and selects move unwritten bits exactly. Integer sums and products spread them
// upwards, and all else spoils its whole result.
#include "vm/observe/check/taint.h"

#include "base/macros.h"

typedef struct operation {
  const ptx_instruction *instruction;
  const check_taint *in;
  const uint64_t *values;
  unsigned bits;
  check_taint any;
} operation;

check_taint check_taint_extended(check_taint taint, unsigned bits, ptx_type type) {
  uint64_t low = check_low_bits(bits);
  bool spreads = ptx_type_kind_of(type) == PTX_KIND_SIGNED && (taint.bits & (low ^ low >> 1)) != 0;
  taint.bits = (taint.bits & low) | (spreads ? ~low : 0);
  return taint;
}

int check_shuffle_source(ptx_mode mode, uint32_t lane, uint32_t distance, uint32_t limits) {
  int own = (int)lane;
  int step = (int)(distance % 32);
  int segment = (int)((limits >> 8) % 32);
  int bound = (own & segment) | ((int)(limits % 32) & ~segment);
  int from = (own & segment) | (step & ~segment);
  if (mode == PTX_MODE_UP) from = own - step;
  if (mode == PTX_MODE_DOWN) from = own + step;
  if (mode == PTX_MODE_BFLY) from = own ^ step;
  return (mode == PTX_MODE_UP ? from >= bound : from <= bound) ? from : -1;
}

static check_taint moved(const operation *o, uint64_t bits) {
  return (check_taint){bits, o->any.source};
}

// Padding moves by whole bytes or not at all.
static check_taint shifted(const operation *o, uint64_t bits, uint64_t count) {
  return (check_taint){bits, o->any.source | (count % 8 != 0 ? CHECK_COMPUTED : 0)};
}

static check_taint spoilt(const operation *o) { return check_taint_computed(o->any, UINT64_MAX); }

// A bit of a truth table's result is known if every choice of the unwritten inputs gives the same.
static check_taint logic(const operation *o, unsigned table) {
  uint64_t may_be[2] = {0, 0};
  for (unsigned row = 0; row < 8; row++) {
    uint64_t possible = UINT64_MAX;
    for (unsigned k = 0; k < 3; k++) {
      possible &= o->in[k].bits | ((row >> (2 - k) & 1) != 0 ? o->values[k] : ~o->values[k]);
    }
    may_be[table >> row & 1] |= possible;
  }
  return moved(o, may_be[0] & may_be[1]);
}

static check_taint shift(const operation *o) {
  uint64_t count = (uint32_t)o->values[1];
  if (o->in[1].bits != 0) return spoilt(o);
  if (o->instruction->opcode == PTX_OP_SHL)
    return shifted(o, count < 64 ? o->in[0].bits << count : 0, count);
  uint64_t bits = check_taint_extended(o->in[0], o->bits, o->instruction->type).bits;
  bool is_signed = ptx_type_kind_of(o->instruction->type) == PTX_KIND_SIGNED;
  if (is_signed) return shifted(o, (uint64_t)((int64_t)bits >> min_u64(count, 63)), count);
  return shifted(o, count < 64 ? bits >> count : 0, count);
}

static check_taint funnel(const operation *o) {
  const ptx_modifiers *modifiers = o->instruction->modifiers;
  uint32_t count = (uint32_t)o->values[2];
  count = modifiers->mode == PTX_MODE_CLAMP ? (uint32_t)min_u64(count, 32) : count % 32;
  uint64_t both = o->in[1].bits << 32 | o->in[0].bits;
  if (o->in[2].bits != 0) return spoilt(o);
  return shifted(o, (modifiers->flags & PTX_FLAG_LEFT) != 0 ? both << count >> 32 : both >> count,
                 count);
}

static check_taint field(const operation *o) {
  bool inserts = o->instruction->opcode == PTX_OP_BFI;
  unsigned position = o->values[1 + inserts] & 0xFF;
  unsigned length = o->values[2 + inserts] & 0xFF;
  if ((o->in[1 + inserts].bits | o->in[2 + inserts].bits) != 0) return spoilt(o);
  if (position >= o->bits) return moved(o, inserts ? o->in[1].bits : 0);
  uint64_t mask = check_low_bits(length) << position;
  if (inserts) return moved(o, (o->in[1].bits & ~mask) | (o->in[0].bits << position & mask));
  return check_taint_extended(shifted(o, o->in[0].bits >> position, position), length,
                              o->instruction->type);
}

static check_taint permutation(const operation *o) {
  uint64_t both = o->in[1].bits << 32 | o->in[0].bits;
  uint64_t bits = 0;
  if ((o->in[2].bits & 0xFFFF) != 0 || o->instruction->modifiers->mode != PTX_MODE_NONE) {
    return spoilt(o);
  }
  for (unsigned byte = 0; byte < 4; byte++) {
    unsigned selector = o->values[2] >> 4 * byte & 15;
    uint64_t chosen = both >> 8 * (selector & 7) & 0xFF;
    bits |= (selector < 8 ? chosen : (chosen >> 7) * 0xFF) << 8 * byte;
  }
  return moved(o, bits);
}

static check_taint selection(const operation *o) {
  if (o->in[2].bits == 0) {
    bool is_first = o->instruction->opcode == PTX_OP_SELP ? (o->values[2] & 1) != 0
                                                          : (int32_t)o->values[2] >= 0;
    return o->in[!is_first];
  }
  return check_taint_computed(o->in[2],
                              o->in[0].bits | o->in[1].bits | (o->values[0] ^ o->values[1]));
}

// A comparison is known if the written bits alone settle it.
static check_taint comparison(const operation *o) {
  const ptx_modifiers *modifiers = o->instruction->modifiers;
  if (!check_is_integer(o->instruction->type) || o->in[2].bits != 0) return spoilt(o);
  uint64_t all = check_low_bits(o->bits);
  uint64_t sign = ptx_type_kind_of(o->instruction->type) == PTX_KIND_SIGNED ? all ^ all >> 1 : 0;
  uint64_t least[2];
  uint64_t most[2];
  for (int k = 0; k < 2; k++) {
    least[k] = (o->values[k] ^ sign) & ~o->in[k].bits & all;
    most[k] = least[k] | o->in[k].bits;
  }
  bool is_known = false;
  switch (modifiers->compare) {
  case PTX_CMP_EQ:
  case PTX_CMP_NE: is_known = ((least[0] ^ least[1]) & ~o->any.bits) != 0; break;
  case PTX_CMP_LT:
  case PTX_CMP_LO:
  case PTX_CMP_GE:
  case PTX_CMP_HS: is_known = most[0] < least[1] || least[0] >= most[1]; break;
  default: is_known = most[0] <= least[1] || least[0] > most[1]; break;
  }
  return is_known ? (check_taint){0} : spoilt(o);
}

static uint64_t upwards(uint64_t bits) { return bits | -bits; }

// Multiplying by a power of two is a shift, and compilers write some shifts so.
static check_taint product(const operation *o) {
  ptx_mode mode = o->instruction->modifiers->mode;
  check_taint result = check_taint_computed(check_taint_union(o->in[0], o->in[1]), UINT64_MAX);
  for (int k = 0; k < 2; k++) {
    uint64_t factor = o->values[!k] & check_low_bits(o->bits);
    if (o->in[!k].bits != 0 || (factor != 0 && mode == PTX_MODE_HI)) continue;
    result = check_taint_extended(o->in[k], o->bits, o->instruction->type);
    result.bits *= factor & -factor;
    bool moves_bytes = factor == 0 || __builtin_ctzll(factor) % 8 == 0;
    if (!moves_bytes) result.source |= CHECK_COMPUTED;
    if ((factor & (factor - 1)) != 0) result = check_taint_computed(result, upwards(result.bits));
  }
  return check_taint_union(result, check_taint_computed(o->in[2], upwards(o->in[2].bits)));
}

static check_taint conversion(const operation *o) {
  const ptx_modifiers *modifiers = o->instruction->modifiers;
  if (o->instruction->operand_count == 3 && o->bits == 32) { // Two values, packed.
    return check_taint_computed(o->any, (o->in[0].bits != 0 ? 0xFFFF0000 : 0) |
                                            (o->in[1].bits != 0 ? 0xFFFF : 0));
  }
  if (!check_is_integer(modifiers->types[0]) || !check_is_integer(modifiers->types[1]) ||
      (modifiers->flags & PTX_FLAG_SAT) != 0) {
    return spoilt(o);
  }
  check_taint wide =
      check_taint_extended(o->in[0], ptx_type_bits(modifiers->types[1]), modifiers->types[1]);
  return check_taint_extended(wide, o->bits, modifiers->types[0]);
}

static check_taint arithmetic(const operation *o) {
  ptx_type type = o->instruction->type;
  ptx_opcode opcode = o->instruction->opcode;
  if (type == PTX_TYPE_F16X2 || type == PTX_TYPE_BF16X2 || type == PTX_TYPE_U16X2 ||
      type == PTX_TYPE_S16X2) {
    return check_taint_computed(o->any, (o->any.bits >> 16 != 0 ? 0xFFFF0000 : 0) |
                                            ((o->any.bits & 0xFFFF) != 0 ? 0xFFFF : 0));
  }
  if (!check_is_integer(type) || (o->instruction->modifiers->flags & PTX_FLAG_SAT) != 0) {
    return spoilt(o);
  }
  if (opcode == PTX_OP_MUL || opcode == PTX_OP_MAD) return product(o);
  // A scan takes each lane's own term from its sum again, which cancels that term's unwritten bits.
  if (opcode == PTX_OP_SUB && o->in[1].bits != 0 && o->in[0].bits != 0 &&
      o->in[0].source == (o->in[1].source | CHECK_COMPUTED)) {
    return (check_taint){0};
  }
  bool sums = opcode == PTX_OP_ADD || opcode == PTX_OP_SUB || opcode == PTX_OP_NEG;
  return sums ? check_taint_computed(o->any, upwards(o->any.bits)) : spoilt(o);
}

static uint64_t reversed(uint64_t bits, unsigned count) {
  uint64_t result = 0;
  for (unsigned i = 0; i < count; i++) result |= (bits >> i & 1) << (count - 1 - i);
  return result;
}

check_taint check_taint_result(const ptx_instruction *instruction,
                               const check_taint taints[VM_FOLLOWED_SOURCES],
                               const uint64_t values[VM_FOLLOWED_SOURCES]) {
  enum { A = 0xF0, B = 0xCC }; // As in lop3's table.
  operation o = {instruction, taints, values, ptx_type_bits(instruction->type), {0}};
  for (int k = 0; k < VM_FOLLOWED_SOURCES; k++) o.any = check_taint_union(o.any, taints[k]);
  switch (instruction->opcode) {
  case PTX_OP_MOV:
  case PTX_OP_NOT:
  case PTX_OP_XOR: return o.any;
  case PTX_OP_AND: return logic(&o, A & B);
  case PTX_OP_OR: return logic(&o, A | B);
  case PTX_OP_LOP3: return logic(&o, (unsigned)values[3]);
  case PTX_OP_SHL:
  case PTX_OP_SHR: return shift(&o);
  case PTX_OP_SHF: return funnel(&o);
  case PTX_OP_BFE:
  case PTX_OP_BFI: return field(&o);
  case PTX_OP_BREV: return moved(&o, reversed(o.any.bits, o.bits));
  case PTX_OP_PRMT: return permutation(&o);
  case PTX_OP_SELP:
  case PTX_OP_SLCT: return selection(&o);
  case PTX_OP_SETP: return comparison(&o);
  case PTX_OP_CVT: return conversion(&o);
  default: return arithmetic(&o);
  }
}
