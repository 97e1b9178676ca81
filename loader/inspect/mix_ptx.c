// Classifies a PTX instruction by its mnemonic alone.
#include <string.h>

#include "loader/inspect/mix.h"
#include "ptx/module.h"

// The length of `name` if `text` starts with it as a whole word, and otherwise 0.
static size_t leading_word(const char *text, const char *name) {
  size_t length = strlen(name);
  bool found =
      strncmp(text, name, length) == 0 && (text[length] == '\0' || strchr(".:", text[length]));
  return found ? length : 0;
}

static ptx_type first_type(const char *mnemonic) {
  for (const char *dot = strchr(mnemonic, '.'); dot; dot = strchr(dot + 1, '.')) {
    for (unsigned type = PTX_TYPE_NONE + 1; type < PTX_TYPE_COUNT; type++)
      if (leading_word(dot + 1, ptx_type_name((ptx_type)type))) return (ptx_type)type;
  }
  return PTX_TYPE_NONE;
}

// Opcodes that share their first word share their class, so that word is enough.
ptx_class mix_class_of_mnemonic(const char *mnemonic) {
  size_t length = strcspn(mnemonic, ".");
  for (unsigned opcode = 0; opcode < PTX_OP_COUNT; opcode++) {
    const char *name = ptx_opcode_name((ptx_opcode)opcode);
    if (name[0] != mnemonic[0] || strcspn(name, ".") != length ||
        memcmp(name, mnemonic, length) != 0)
      continue;
    return ptx_instruction_class(
        &(ptx_instruction){.opcode = (ptx_opcode)opcode, .type = first_type(mnemonic)});
  }
  return PTX_CLASS_OTHER;
}
