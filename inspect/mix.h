// Instruction mixes: how many instructions of each class a function has.
#ifndef INSPECT_MIX_H
#define INSPECT_MIX_H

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

// Counts machine code, without the padding after its end. False for an architecture whose encoding
// is not known.
bool mix_count_sass(image_arch arch, const uint8_t *code, size_t size, instruction_mix *mix);

#endif
