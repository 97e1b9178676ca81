// Turns an instruction back into PTX text. Thread-safe.
#ifndef PTX_PRINT_H
#define PTX_PRINT_H

#include "ptx/module.h"

// Writes one instruction with its guard and semicolon, using the names that the text had, as in
// "@%p1 ld.global.f32 %f1, [%rd1+4];". What does not fit in `size` bytes is cut off.
void ptx_format_instruction(const ptx_function *function, const ptx_instruction *instruction,
                            char *buffer, size_t size);

#endif
