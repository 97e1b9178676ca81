// What `map` and `reduce` share: their NAME=VALUE operands, and the job that these make.
#ifndef TOOLS_ARRAYS_OPERANDS_H
#define TOOLS_ARRAYS_OPERANDS_H

#include "runtime/kernels/map/call.h"
#include "tools/arrays/pipeline.h"

typedef struct binding {
  const char *name;
  const char *text;
  array_input file;
  ptxvm_array array; // The file's shape and dtype.
  ptxvm_dtype scalar_type;
  uint64_t scalar[2];
} binding;

typedef struct operands {
  binding at[PTXVM_MAX_MAP_INPUTS];
  size_t count;
  ptxvm_dtype dtype; // From --dtype, or none.
} operands;

// Reads --dtype, and the operands from `first` on. Returns an exit code, after any message.
int operands_open(const cli_args *args, size_t first, operands *all);
void operands_close(operands *all);

// Gives the call its inputs, which are the whole arrays unless `part` has others.
void operands_list(const operands *all, const pipeline_job *job, const pipeline_part *part,
                   ptxvm_map_input inputs[PTXVM_MAX_MAP_INPUTS], map_call *call);

// Gives the job its shape and its inputs.
void operands_start_job(const operands *all, const ptxvm_array *whole, pipeline_job *job);

void operands_add_output(const operands *all, const char *path, ptxvm_dtype natural,
                         pipeline_job *job);

typedef struct number_list {
  long numbers[PTXVM_MAX_AXES];
  uint32_t count;
} number_list;

// Reads an option such as "0,3,1,2", if it was given. False after printing a usage error.
bool operands_read_list(const cli_args *args, const char *option, const char *what,
                        number_list *list);

#endif
