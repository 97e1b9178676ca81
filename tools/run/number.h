// Turns an ARG that is a number into the bytes of its parameter.
#ifndef TOOLS_RUN_NUMBER_H
#define TOOLS_RUN_NUMBER_H

#include <ptxvm/driver.h>

#include "base/arena.h"

// `text` is "1.5", "f32:1.5", or for a struct its members in turn, as "f32:1,2,i32:3". The result
// may point into `pool`. PTXVM_ERROR_INVALID_ARGUMENT if it does not suit the parameter.
ptxvm_status run_number_bind(const char *text, const ptxvm_param *param, arena *pool,
                             ptxvm_arg *arg);

// The same as bytes from `pool`, for what is not a pointer.
ptxvm_status run_number_pack(const char *text, const ptxvm_param *param, arena *pool, void **bytes);

// The element type that a C++ type such as "const float" or "int4" is made of, or NONE.
ptxvm_dtype run_dtype_of_cxx(const char *type, size_t length);

#endif
