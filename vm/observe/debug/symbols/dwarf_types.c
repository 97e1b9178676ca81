// Reads each of DWARF's types once. A struct is known before its members, which may point to it.
#include "vm/observe/debug/symbols/dwarf_types.h"

#include "base/hash.h"
#include "loader/image/demangle.h"

typedef struct dwarf_known_type {
  Dwarf_Off offset;
  const debug_type *type;
  UT_hash_handle hh;
} known_type;

void *dwarf_keep(dwarf_reader *reader, const void *data, size_t size) {
  void *copy = arena_dup(reader->pool, data, size);
  reader->failed |= !copy;
  return copy;
}

const char *dwarf_name_of(dwarf_reader *reader, Dwarf_Die *die) {
  const char *name = libdw_text(die, DW_AT_name);
  if (!name) return NULL;
  char *plain = image_demangle(name);
  const char *kept = plain ? dwarf_keep(reader, plain, strlen(plain) + 1) : NULL;
  reader->failed |= !plain;
  mem_free(plain);
  return kept;
}

bool dwarf_constant_of(Dwarf_Die *die, uint64_t *bits) {
  Dwarf_Attribute attribute;
  Dwarf_Sword number = 0;
  Dwarf_Block block;
  if (!libdw.attr_integrate(die, DW_AT_const_value, &attribute)) return false;
  *bits = 0;
  if (libdw.formblock(&attribute, &block) == 0) {
    memcpy(bits, block.data, min_u64(block.length, sizeof *bits));
    return true;
  }
  bool is_read = libdw.formsdata(&attribute, &number) == 0;
  *bits = (uint64_t)number;
  return is_read;
}

static const debug_type *remember(dwarf_reader *reader, Dwarf_Die *die, const debug_type *type) {
  known_type entry = {.offset = libdw.dieoffset(die), .type = type ? type : &debug_void};
  known_type *known = dwarf_keep(reader, &entry, sizeof entry);
  if (known) HASH_ADD(hh, reader->known, offset, sizeof entry.offset, known);
  reader->failed |= !type || !known || !HASH_ADDED(known);
  return entry.type;
}

static void list_by_name(dwarf_reader *reader, const char *name, const debug_type *type) {
  debug_named_type entry = {name, type, reader->result->types};
  debug_named_type *kept = name ? dwarf_keep(reader, &entry, sizeof entry) : NULL;
  if (kept) reader->result->types = kept;
}

static const debug_type *read_number(dwarf_reader *reader, Dwarf_Die *die) {
  uint64_t encoding = libdw_number(die, DW_AT_encoding, 0);
  uint64_t size = libdw_number(die, DW_AT_byte_size, 0);
  dtype_kind kind = encoding == DW_ATE_boolean ? DTYPE_KIND_BOOL : DTYPE_KIND_UNSIGNED;
  if (encoding == DW_ATE_float) kind = DTYPE_KIND_FLOAT;
  if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char) kind = DTYPE_KIND_SIGNED;
  ptxvm_dtype dtype = dtype_with(kind, size);
  if (dtype != PTXVM_DTYPE_NONE) return debug_number(dtype);
  return debug_array_of(reader->pool, debug_number(PTXVM_DTYPE_U64), size / sizeof(uint64_t));
}

static uint64_t member_offset(Dwarf_Die *die) {
  Dwarf_Attribute attribute;
  Dwarf_Op *ops = NULL;
  size_t count = 0;
  bool is_read = libdw.attr(die, DW_AT_data_member_location, &attribute) &&
                 libdw.getlocation(&attribute, &ops, &count) == 0 && count > 0;
  return is_read ? ops[0].number : 0;
}

static bool read_member(dwarf_reader *reader, Dwarf_Die *die, debug_member *member) {
  int tag = libdw.tag(die);
  if (tag != DW_TAG_enumerator && tag != DW_TAG_member && tag != DW_TAG_inheritance) return false;
  *member = (debug_member){.name = dwarf_name_of(reader, die), .offset = member_offset(die)};
  if (tag == DW_TAG_enumerator) return member->name && dwarf_constant_of(die, &member->offset);
  // NVIDIA's front end makes a base class into a member with such a name.
  if (member->name && strncmp(member->name, "__b_", 4) == 0) member->name = NULL;
  member->type = dwarf_type_of(reader, die);
  uint64_t bits = libdw_number(die, DW_AT_bit_size, 0);
  uint64_t shift = 8 * member->type->size - bits - libdw_number(die, DW_AT_bit_offset, 0);
  if (bits > 0 && bits < 64 && shift < 64 && debug_is_scalar(member->type)) {
    member->bit_count = (uint8_t)bits;
    member->bit_shift = (uint8_t)shift;
  }
  Dwarf_Attribute attribute;
  return !libdw.attr(die, DW_AT_declaration, &attribute);
}

static const debug_type *read_compound(dwarf_reader *reader, Dwarf_Die *die, debug_type_kind kind) {
  const char *name = dwarf_name_of(reader, die);
  const debug_type *half = name ? debug_builtin_type(reader->pool, name) : NULL;
  if (half && half->kind == DEBUG_NUMBER && half->size == 2) return remember(reader, die, half);
  debug_type shell = {kind, .name = name ? name : "{...}",
                      .size = libdw_number(die, DW_AT_byte_size, 0)};
  if (kind == DEBUG_ENUM) shell.dtype = dtype_with(DTYPE_KIND_SIGNED, shell.size);
  debug_type *type = dwarf_keep(reader, &shell, sizeof shell);
  if (remember(reader, die, type) != type) return &debug_void;
  list_by_name(reader, name, type);
  debug_member **last = &type->members;
  Dwarf_Die child;
  LIBDW_FOR_EACH_CHILD(child, die) {
    debug_member member;
    if (!read_member(reader, &child, &member) || (kind == DEBUG_STRUCT && !member.type)) continue;
    if ((*last = dwarf_keep(reader, &member, sizeof member))) last = &(*last)->next;
  }
  return type;
}

static const debug_type *read_array(dwarf_reader *reader, Dwarf_Die *die) {
  enum { MOST_AXES = 32 };
  uint64_t counts[MOST_AXES];
  unsigned axes = 0;
  Dwarf_Die child;
  LIBDW_FOR_EACH_CHILD(child, die) {
    if (libdw.tag(&child) != DW_TAG_subrange_type || axes == MOST_AXES) continue;
    uint64_t count = libdw_number(&child, DW_AT_upper_bound, UINT64_MAX) + 1;
    counts[axes++] = libdw_number(&child, DW_AT_count, count);
  }
  const debug_type *type = dwarf_type_of(reader, die);
  while (axes > 0) type = debug_array_of(reader->pool, type, counts[--axes]);
  return type;
}

static const debug_type *read_pointer(dwarf_reader *reader, Dwarf_Die *die, debug_type_kind kind) {
  debug_type type = {kind, PTXVM_DTYPE_U64, .size = sizeof(uint64_t),
                     .target = dwarf_type_of(reader, die)};
  return dwarf_keep(reader, &type, sizeof type);
}

static const debug_type *read_type(dwarf_reader *reader, Dwarf_Die *die) {
  const debug_type *type = NULL;
  switch (libdw.tag(die)) {
  case DW_TAG_structure_type:
  case DW_TAG_class_type:
  case DW_TAG_union_type: return read_compound(reader, die, DEBUG_STRUCT);
  case DW_TAG_enumeration_type: return read_compound(reader, die, DEBUG_ENUM);
  case DW_TAG_base_type: type = read_number(reader, die); break;
  case DW_TAG_array_type: type = read_array(reader, die); break;
  case DW_TAG_pointer_type: type = read_pointer(reader, die, DEBUG_POINTER); break;
  case DW_TAG_reference_type:
  case DW_TAG_rvalue_reference_type: type = read_pointer(reader, die, DEBUG_REFERENCE); break;
  case DW_TAG_typedef:
    type = dwarf_type_of(reader, die);
    list_by_name(reader, dwarf_name_of(reader, die), type);
    break;
  case DW_TAG_const_type:
  case DW_TAG_volatile_type:
  case DW_TAG_restrict_type: type = dwarf_type_of(reader, die); break;
  default: type = &debug_void; break;
  }
  return remember(reader, die, type);
}

const debug_type *dwarf_type_of(dwarf_reader *reader, Dwarf_Die *die) {
  Dwarf_Die target;
  if (!libdw_follow(die, DW_AT_type, &target) || reader->depth >= DWARF_DEEPEST || reader->failed)
    return &debug_void;
  Dwarf_Off offset = libdw.dieoffset(&target);
  known_type *known = NULL;
  HASH_FIND(hh, reader->known, &offset, sizeof offset, known);
  if (known) return known->type;
  reader->depth++;
  const debug_type *type = read_type(reader, &target);
  reader->depth--;
  return type;
}

void dwarf_forget_types(dwarf_reader *reader) { HASH_CLEAR(hh, reader->known); }
