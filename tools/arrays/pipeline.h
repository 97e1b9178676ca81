// Computes arrays from others, a box of the work at a time, in bounded memory. Several threads each
// read, copy, compute and write their own boxes, so that those steps overlap.
#ifndef TOOLS_ARRAYS_PIPELINE_H
#define TOOLS_ARRAYS_PIPELINE_H

#include "tools/arrays/input.h"
#include "tools/arrays/output.h"

typedef struct pipeline_input {
  const array_input *file;
  uint32_t work_axes[PTXVM_MAX_AXES]; // The work's axis that each of its own runs along.
} pipeline_input;

// One box, on the device. Each array has the work's axes, with an extent of 1 where it has none.
typedef struct pipeline_part {
  const ptxvm_array *outputs, *inputs;
  const uint64_t *origin;
  ptxvm_stream stream;
  // The boxes along a reduction's axes come in turn, and only the last writes the outputs.
  bool has_earlier, has_later;
  ptxvm_buffer carry; // For what they hand on, if there are several.
} pipeline_part;

// Queues the work for one box. Several threads call it at once.
typedef ptxvm_status (*pipeline_step)(const void *user, const pipeline_part *part);

typedef struct pipeline_job {
  uint32_t rank;
  uint64_t shape[PTXVM_MAX_AXES];
  uint32_t
      reduced; // A bit for each axis that the outputs lack. The pipeline gives them their shape.
  array_output outputs[PTXVM_MAX_MAP_OUTPUTS];
  size_t output_count;
  pipeline_input inputs[PTXVM_MAX_MAP_INPUTS];
  size_t input_count;
  bool as_stored; // The step sees elements as the files hold them, and not as the host's `dtype`.
  pipeline_step step;
  const void *user;
} pipeline_job;

// Opens the device, and runs the job. PTXVM_CHUNK_BYTES bounds what each thread holds at once.
ptxvm_status pipeline_run(pipeline_job *job);

#endif
