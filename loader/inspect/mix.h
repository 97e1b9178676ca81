// Instruction mixes: how many instructions of each class a function has.
#ifndef LOADER_INSPECT_MIX_H
#define LOADER_INSPECT_MIX_H

#include <stddef.h>
#include <stdint.h>

#include "loader/image/arch.h"
#include "ptx/opcodes.h"

typedef struct instruction_mix {
  uint64_t counts[PTX_CLASS_COUNT];
} instruction_mix;

// The class of a whole PTX mnemonic, such as "fma.rn.f32"; PTX_CLASS_OTHER if it is not known.
// It searches the table of opcodes, so callers keep the answer.
ptx_class mix_class_of_mnemonic(const char *mnemonic);

enum { SASS_OPCODE_COUNT = 512 };

// The class of each machine instruction of one architecture.
typedef struct sass_classes {
  uint8_t of_opcode[SASS_OPCODE_COUNT];
} sass_classes;

// False for an architecture whose encoding is not known.
bool sass_classes_init(sass_classes *classes, image_arch arch);

// NOPs, which mostly pad the code, are not counted.
instruction_mix sass_count(const sass_classes *classes, const uint8_t *code, size_t size);

#endif
