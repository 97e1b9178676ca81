// C's rules for types, applied as an expression is built.
#include "vm/observe/debug/expression/build.h"

static const debug_value failure;

debug_value debug_refuse_type(const char *what, const debug_type *type) {
  strbuf name = {0};
  debug_append_type(&name, type);
  debug_value value = debug_refuse("%s, and this is of type %s", what, strbuf_text(&name));
  strbuf_free(&name);
  return value;
}

debug_value debug_make(debug_context *c, const debug_type *type, debug_node node) {
  if (!type) return failure;
  const debug_node *const parts[] = {node.a, node.b, node.c};
  node.dtype = debug_is_scalar(type) ? type->dtype : PTXVM_DTYPE_U64;
  for (size_t i = 0; i < COUNT_OF(parts) && parts[i]; i++) {
    node.height = (unsigned)max_u64(node.height, parts[i]->height + 1);
    node.varies |= parts[i]->varies;
  }
  if (node.height > DEBUG_DEEPEST) return debug_refuse("the expression is too long");
  const debug_node *kept = arena_dup(c->pool, &node, sizeof node);
  return kept ? (debug_value){type, kept, DEBUG_COMPUTED} : failure;
}

debug_value debug_integer(debug_context *c, ptxvm_dtype dtype, uint64_t number) {
  return debug_make(c, debug_number(dtype), (debug_node){DEBUG_CONSTANT, .number = number});
}

debug_value debug_real(debug_context *c, ptxvm_dtype dtype, double number) {
  uint64_t bits;
  if (dtype == PTXVM_DTYPE_F32) number = (double)(float)number;
  memcpy(&bits, &number, sizeof bits);
  return debug_integer(c, dtype, bits);
}

static debug_value as_type(debug_value value, const debug_type *type, debug_value_kind kind) {
  return value.type && type ? (debug_value){type, value.node, kind} : failure;
}

static debug_value with_integer(debug_context *c, debug_op op, debug_value value, uint64_t number) {
  const debug_type *word = debug_number(PTXVM_DTYPE_U64);
  value = as_type(value, word, DEBUG_COMPUTED);
  return number == 0 ? value : debug_binary(c, op, value, debug_integer(c, word->dtype, number));
}

debug_value debug_from_bits(debug_context *c, const debug_type *type, debug_value bits) {
  if (!bits.type || !debug_is_scalar(type)) return as_type(bits, type, DEBUG_COMPUTED);
  if (type->kind == DEBUG_REFERENCE) return debug_stored_at(c, type->target, bits, 0);
  return debug_make(c, type, (debug_node){DEBUG_DECODE, .a = bits.node});
}

static debug_value load_bits(debug_context *c, debug_value stored) {
  debug_node load = {DEBUG_LOAD, .number = stored.type->size, .a = stored.node, .varies = true};
  return debug_make(c, debug_number(PTXVM_DTYPE_U64), load);
}

debug_value debug_stored_at(debug_context *c, const debug_type *type, debug_value address,
                            uint64_t offset) {
  debug_value stored = as_type(with_integer(c, DEBUG_ADD, address, offset), type, DEBUG_STORED);
  if (!stored.type || type->kind != DEBUG_REFERENCE) return stored;
  return as_type(load_bits(c, stored), type->target, DEBUG_STORED);
}

debug_value debug_scalar(debug_context *c, debug_value value) {
  if (!value.type) return value;
  if (value.kind == DEBUG_MISSING) return debug_refuse("the value has been optimized out here");
  if (value.type->kind == DEBUG_ARRAY && value.kind == DEBUG_STORED)
    return as_type(value, debug_pointer_to(c->pool, value.type->target), DEBUG_COMPUTED);
  if (!debug_is_scalar(value.type))
    return debug_refuse_type("a number or a pointer is needed", value.type);
  return value.kind == DEBUG_STORED ? debug_from_bits(c, value.type, load_bits(c, value)) : value;
}

debug_value debug_cast(debug_context *c, debug_value value, const debug_type *type) {
  if (!(value = debug_scalar(c, value)).type) return value;
  if (!debug_is_scalar(type)) return debug_refuse_type("a cast gives a number or a pointer", type);
  if (value.type->dtype == type->dtype) return as_type(value, type, DEBUG_COMPUTED);
  debug_node conversion = {DEBUG_CONVERT, .source = value.type->dtype, .a = value.node};
  return debug_make(c, type, conversion);
}

debug_value debug_truth(debug_context *c, debug_value value) {
  return debug_cast(c, value, debug_number(PTXVM_DTYPE_BOOL));
}

// The usual arithmetic conversions. Halves are computed as floats.
static const debug_type *common_type(const debug_type *a, const debug_type *b) {
  if (debug_is_float(a) || debug_is_float(b)) {
    bool is_double = a->dtype == PTXVM_DTYPE_F64 || b->dtype == PTXVM_DTYPE_F64;
    return debug_number(is_double ? PTXVM_DTYPE_F64 : PTXVM_DTYPE_F32);
  }
  uint64_t size = max_u64(max_u64(a->size, b->size), sizeof(int));
  bool is_unsigned =
      (a->size == size && !debug_is_signed(a)) || (b->size == size && !debug_is_signed(b));
  return debug_number(dtype_with(is_unsigned ? DTYPE_KIND_UNSIGNED : DTYPE_KIND_SIGNED, size));
}

debug_value debug_unary(debug_context *c, debug_op op, debug_value value) {
  if (!(value = debug_scalar(c, value)).type) return value;
  bool tests = op == DEBUG_IS_NAN || op == DEBUG_IS_INFINITE;
  const debug_type *type =
      tests ? debug_number(PTXVM_DTYPE_F64) : common_type(value.type, value.type);
  if (!(value = debug_cast(c, value, type)).type) return value;
  return debug_make(c, tests ? debug_number(PTXVM_DTYPE_BOOL) : type,
                    (debug_node){op, .source = type->dtype, .a = value.node});
}

static debug_value move_pointer(debug_context *c, debug_op op, debug_value pointer,
                                debug_value other) {
  const debug_type *distance = debug_number(PTXVM_DTYPE_I64);
  debug_value size = debug_integer(c, distance->dtype, max_u64(pointer.type->target->size, 1));
  debug_value address = debug_cast(c, pointer, distance);
  if (debug_is_float(other.type)) return debug_refuse_type("an index is an integer", other.type);
  if (other.type->kind != DEBUG_POINTER) {
    debug_value bytes = debug_binary(c, DEBUG_MULTIPLY, debug_cast(c, other, distance), size);
    return as_type(debug_binary(c, op, address, bytes), pointer.type, DEBUG_COMPUTED);
  }
  if (op == DEBUG_ADD) return debug_refuse("two pointers cannot be added");
  return debug_binary(c, DEBUG_DIVIDE, debug_binary(c, op, address, debug_cast(c, other, distance)),
                      size);
}

debug_value debug_binary(debug_context *c, debug_op op, debug_value left, debug_value right) {
  if (!right.type || !(left = debug_scalar(c, left)).type || !(right = debug_scalar(c, right)).type)
    return failure;
  if ((op == DEBUG_ADD || op == DEBUG_SUBTRACT) && left.type->kind == DEBUG_POINTER)
    return move_pointer(c, op, left, right);
  if (op == DEBUG_ADD && right.type->kind == DEBUG_POINTER) return move_pointer(c, op, right, left);
  const debug_type *type = common_type(left.type, right.type);
  if (op >= DEBUG_REMAINDER && debug_is_float(type))
    return debug_refuse_type("this operator needs integers", type);
  if (op == DEBUG_SHIFT_LEFT || op == DEBUG_SHIFT_RIGHT) type = common_type(left.type, left.type);
  if (!(left = debug_cast(c, left, type)).type || !(right = debug_cast(c, right, type)).type)
    return failure;
  bool compares = op >= DEBUG_LESS && op <= DEBUG_UNEQUAL;
  return debug_make(c, compares ? debug_number(PTXVM_DTYPE_BOOL) : type,
                    (debug_node){op, .source = type->dtype, .a = left.node, .b = right.node});
}

debug_value debug_choose(debug_context *c, debug_value test, debug_value yes, debug_value no) {
  if (!no.type || !yes.type || !(test = debug_truth(c, test)).type ||
      !(yes = debug_scalar(c, yes)).type || !(no = debug_scalar(c, no)).type)
    return failure;
  const debug_type *type =
      yes.type->dtype == no.type->dtype ? yes.type : common_type(yes.type, no.type);
  if (!(yes = debug_cast(c, yes, type)).type || !(no = debug_cast(c, no, type)).type)
    return failure;
  return debug_make(c, type,
                    (debug_node){DEBUG_CHOOSE, .a = test.node, .b = yes.node, .c = no.node});
}

debug_value debug_dereference(debug_context *c, debug_value pointer) {
  if (!(pointer = debug_scalar(c, pointer)).type) return pointer;
  if (pointer.type->kind != DEBUG_POINTER || pointer.type->target->kind == DEBUG_VOID)
    return debug_refuse_type("an array or a typed pointer is needed", pointer.type);
  return debug_stored_at(c, pointer.type->target, pointer, 0);
}

debug_value debug_address_of(debug_context *c, debug_value value) {
  if (value.type && value.kind != DEBUG_STORED)
    return debug_refuse("the value is not in memory, so it has no address");
  return as_type(value, debug_pointer_to(c->pool, value.type), DEBUG_COMPUTED);
}

static debug_value bit_field(debug_context *c, debug_value bits, const debug_member *member) {
  unsigned spare = 64 - member->bit_count;
  debug_value top = with_integer(c, DEBUG_SHIFT_LEFT, bits, spare - member->bit_shift);
  if (debug_is_signed(member->type)) top = as_type(top, debug_number(PTXVM_DTYPE_I64), top.kind);
  top = debug_binary(c, DEBUG_SHIFT_RIGHT, top, debug_integer(c, PTXVM_DTYPE_I32, spare));
  return debug_cast(c, top, member->type);
}

debug_value debug_member_at(debug_context *c, debug_value value, const debug_member *member) {
  if (value.kind == DEBUG_MISSING) return (debug_value){member->type, NULL, DEBUG_MISSING};
  if (value.kind == DEBUG_INDICES) {
    debug_node component = *value.node;
    component.number = member->offset / member->type->size;
    return debug_make(c, member->type, component);
  }
  if (value.kind == DEBUG_COMPUTED) {
    debug_value bits = with_integer(c, DEBUG_SHIFT_RIGHT, value, 8 * member->offset);
    return member->bit_count ? bit_field(c, bits, member) : debug_from_bits(c, member->type, bits);
  }
  debug_value stored = debug_stored_at(c, member->type, value, member->offset);
  return stored.type && member->bit_count ? bit_field(c, load_bits(c, stored), member) : stored;
}

static const debug_member *way_to(const debug_type *type, const char *name, unsigned depth) {
  if (type->kind != DEBUG_STRUCT || depth > DEBUG_DEEPEST) return NULL;
  for (const debug_member *member = type->members; member; member = member->next)
    if (member->name && strcmp(member->name, name) == 0) return member;
  for (const debug_member *member = type->members; member; member = member->next)
    if (!member->name && member->type != type && way_to(member->type, name, depth + 1))
      return member;
  return NULL;
}

bool debug_has_member(const debug_type *type, const char *name) { return way_to(type, name, 0); }

debug_value debug_member_named(debug_context *c, debug_value value, const char *name) {
  if (value.type && value.type->kind == DEBUG_POINTER) value = debug_dereference(c, value);
  while (value.type) {
    if (value.type->kind != DEBUG_STRUCT)
      return debug_refuse_type("a struct is needed", value.type);
    const debug_member *member = way_to(value.type, name, 0);
    if (!member) return debug_refuse("%s has no member named %s", value.type->name, name);
    value = debug_member_at(c, value, member);
    if (member->name) break;
  }
  return value;
}

bool debug_constant(debug_context *c, debug_value value, uint64_t *number) {
  value = debug_cast(c, value, debug_number(PTXVM_DTYPE_I64));
  return value.type && debug_evaluate(value.node, &(debug_lanes){.count = 1}, number) == PTXVM_OK;
}
