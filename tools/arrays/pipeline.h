// Computes a .npy file from others, a box of the output at a time, in bounded memory. Several
// threads each read, copy, compute and write their own boxes, so that those steps overlap.
#ifndef TOOLS_ARRAYS_PIPELINE_H
#define TOOLS_ARRAYS_PIPELINE_H

#include "tools/npy.h"

typedef struct pipeline_input {
  const npy_reader *file;
  uint32_t output_axes[PTXVM_MAX_AXES]; // The output's axis that each of its own runs along.
} pipeline_input;

// Queues the work for one box. Each input has the output's axes, with an extent of 1 where it is
// broadcast. Several threads call it at once.
typedef ptxvm_status (*pipeline_step)(const void *user, const ptxvm_array *out,
                                      const ptxvm_array *inputs, ptxvm_stream stream);

typedef struct pipeline_job {
  const char *output_path;
  npy_header output; // In C order.
  pipeline_input inputs[PTXVM_MAX_MAP_INPUTS];
  size_t input_count;
  bool as_stored; // The step sees elements as the files hold them, and not as the host's `dtype`.
  pipeline_step step;
  const void *user;
} pipeline_job;

// Opens the device, and runs the job. PTXVM_CHUNK_BYTES bounds what each thread holds at once.
ptxvm_status pipeline_run(const pipeline_job *job);

#endif
