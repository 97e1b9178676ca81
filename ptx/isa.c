// Names and properties of types, state spaces and opcodes.
#include "ptx/module.h"

#define TYPE_ROW(enumerator, name, kind, bits) {name, PTX_KIND_##kind, bits},
const ptx_type_facts ptx_types[PTX_TYPE_COUNT] = {PTX_TYPES(TYPE_ROW)};

#define OPCODE_ROW(enumerator, name, class) {name, PTX_CLASS_##class},
static const struct {
  const char *name;
  ptx_class class;
} opcodes[] = {PTX_OPCODES(OPCODE_ROW)};

const char *ptx_opcode_name(ptx_opcode opcode) { return opcodes[opcode].name; }

const char *ptx_space_name(ptx_space space) {
  static const char *const names[PTX_SPACE_COUNT] = {
      "generic", "reg", "global", "const", "local", "param", "shared", "shared::cluster"};
  return names[space];
}

const char *ptx_class_name(ptx_class instruction_class) {
  static const char *const names[PTX_CLASS_COUNT] = {
      "integer", "half",    "float", "double", "special_function", "logic", "compare",
      "move",    "convert", "load",  "store",  "atomic",           "cache", "async_copy",
      "control", "sync",    "warp",  "matrix", "texture",          "video", "other"};
  return names[instruction_class];
}

ptx_class ptx_instruction_class(const ptx_instruction *instruction) {
  ptx_class class = opcodes[instruction->opcode].class;
  if (class != PTX_CLASS_INTEGER || ptx_type_kind_of(instruction->type) != PTX_KIND_FLOAT)
    return class;
  switch (instruction->type) {
  case PTX_TYPE_F64: return PTX_CLASS_DOUBLE;
  case PTX_TYPE_F32:
  case PTX_TYPE_F32X2: return PTX_CLASS_FLOAT;
  default: return PTX_CLASS_HALF;
  }
}
