// The threads that take boxes from the files, through the device, to the output.
#include "tools/arrays/pipeline.h"

#include <stdio.h>

#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"
#include "base/thread.h"
#include "runtime/kernels/map/call.h"
#include "tools/arrays/boxes.h"
#include "tools/device.h"
#include "tools/progress.h"

enum { MOST_WORKERS = 4, DEFAULT_CHUNK_BYTES = 64 << 20, PART_ALIGNMENT = 256 };

typedef struct pipeline {
  pipeline_job *job;
  ptxvm_context context;
  box_grid grid;
  size_t part_offsets[MOST_FILES + 1]; // Of each file in a worker's buffers; then the end.

  pthread_mutex_t lock; // Guards the rest.
  uint64_t next_box;
  uint64_t boxes_done;
  progress shown;
  ptxvm_status failure; // The first, with its message and log: errors belong to their threads.
  strbuf failure_text;
} pipeline;

typedef struct worker {
  pipeline *shared;
  ptxvm_stream stream;
  ptxvm_buffer pinned;
  ptxvm_buffer device;
  ptxvm_buffer carry;
  char *host; // The memory of `pinned`.
} worker;

static ptxvm_array device_part(const worker *self, const box *part, size_t file,
                               ptxvm_dtype dtype) {
  const pipeline *shared = self->shared;
  ptxvm_array array = {
      .buffer = self->device, .offset = shared->part_offsets[file], .dtype = dtype};
  box_describe(&shared->grid, part, &shared->grid.files[file], &array);
  return array;
}

static ptxvm_status upload_input(const worker *self, const box *part, size_t input) {
  const pipeline *shared = self->shared;
  const array_input *source = shared->job->inputs[input].file;
  const size_t number = shared->job->output_count + input;
  const file_layout *file = &shared->grid.files[number];
  const file_view view = box_view(part, file);
  size_t offset = shared->part_offsets[number];
  char *host = self->host + offset;
  uint64_t count = box_elements(part, file);
  TRY(input_read(source, &view, host));
  if (!shared->job->as_stored) npy_make_native(&source->file.header, host, count);
  return ptxvm_buffer_write(self->device, offset, host, count * file->element_size, self->stream);
}

static ptxvm_status download_output(const worker *self, const box *part, size_t number) {
  pipeline *shared = self->shared;
  const file_layout *file = &shared->grid.files[number];
  const size_t size = file->element_size, offset = shared->part_offsets[number];
  uint64_t count = box_elements(part, file);
  uint64_t run = box_run_length(part, file);
  TRY(ptxvm_buffer_read(self->device, offset, self->host + offset, count * size, self->stream));
  TRY(ptxvm_stream_synchronize(self->stream));
  for (uint64_t i = 0; i < count; i += run)
    TRY(array_output_write(&shared->job->outputs[number], box_place(part, file, i), run,
                           self->host + offset + i * size));
  return PTXVM_OK;
}

static ptxvm_status process_box(const worker *self, uint64_t output_number,
                                uint64_t reduced_number) {
  const pipeline_job *job = self->shared->job;
  const box part = grid_box(&self->shared->grid, output_number, reduced_number);
  ptxvm_array outputs[PTXVM_MAX_MAP_OUTPUTS], inputs[PTXVM_MAX_MAP_INPUTS];
  for (size_t i = 0; i < job->output_count; i++)
    outputs[i] = device_part(self, &part, i, job->outputs[i].header.dtype);
  for (size_t i = 0; i < job->input_count; i++) {
    TRY(upload_input(self, &part, i));
    inputs[i] =
        device_part(self, &part, job->output_count + i, job->inputs[i].file->file.header.dtype);
  }
  const bool has_later = reduced_number + 1 < self->shared->grid.reduced_boxes;
  TRY(job->step(job->user, &(pipeline_part){outputs, inputs, part.start, self->stream,
                                            reduced_number > 0, has_later, self->carry}));
  if (has_later) return ptxvm_stream_synchronize(self->stream);
  for (size_t i = 0; i < job->output_count; i++) TRY(download_output(self, &part, i));
  return PTXVM_OK;
}

// False when there is none left.
static bool take_output_box(pipeline *shared, uint64_t *number) {
  pthread_mutex_lock(&shared->lock);
  *number = shared->next_box++;
  const bool found = shared->failure == PTXVM_OK && *number < shared->grid.output_boxes;
  pthread_mutex_unlock(&shared->lock);
  return found;
}

static void count_box(pipeline *shared) {
  pthread_mutex_lock(&shared->lock);
  progress_update(&shared->shown, ++shared->boxes_done);
  pthread_mutex_unlock(&shared->lock);
}

// The context's release frees what a worker made.
static ptxvm_status process_boxes(pipeline *shared) {
  worker self = {.shared = shared};
  size_t bytes = shared->part_offsets[shared->grid.file_count];
  const ptxvm_buffer_info *pinned;
  TRY(ptxvm_stream_create(shared->context, NULL, &self.stream));
  TRY(ptxvm_buffer_create(shared->context, bytes, NULL, &self.device));
  TRY(ptxvm_buffer_create(shared->context, bytes,
                          &(ptxvm_buffer_options){.kind = PTXVM_MEMORY_PINNED}, &self.pinned));
  TRY(ptxvm_buffer_get_info(self.pinned, &pinned));
  self.host = pinned->host;
  const box_grid *grid = &shared->grid;
  if (grid->reduced_boxes > 1)
    TRY(ptxvm_buffer_create(shared->context,
                            box_elements(&grid->largest, grid->files) * REDUCE_CARRY_BYTES, NULL,
                            &self.carry));
  for (uint64_t number; take_output_box(shared, &number);) {
    for (uint64_t reduced = 0; reduced < grid->reduced_boxes; reduced++) {
      TRY(process_box(&self, number, reduced));
      count_box(shared);
    }
  }
  return PTXVM_OK;
}

static void *work(void *data) {
  pipeline *shared = data;
  ptxvm_status status = process_boxes(shared);
  pthread_mutex_lock(&shared->lock);
  if (status != PTXVM_OK && shared->failure == PTXVM_OK) {
    const ptxvm_error *error = ptxvm_last_error();
    shared->failure = status;
    strbuf_printf(&shared->failure_text, "%s\n%s", error->message, error->log);
  }
  pthread_mutex_unlock(&shared->lock);
  return NULL;
}

// A thread that cannot start only makes the work slower.
static ptxvm_status run_workers(pipeline *shared, size_t count) {
  thread_group helpers = {0};
  shared->shown = progress_start(shared->job->outputs[0].path,
                                 shared->grid.output_boxes * shared->grid.reduced_boxes);
  if (count > 1) thread_fill(&helpers, count - 1, "ptxvm-arrays", work, shared);
  work(shared);
  thread_join_all(&helpers);
  progress_clear(&shared->shown);
  if (shared->failure != PTXVM_OK)
    error_record(shared->failure, "%s", strbuf_text(&shared->failure_text));
  strbuf_free(&shared->failure_text);
  return shared->failure;
}

static ptxvm_status choose_budget(ptxvm_context context, uint64_t *budget) {
  const char *chosen = setting_text("PTXVM_CHUNK_BYTES");
  size_t free_bytes;
  size_t total_bytes;
  *budget = DEFAULT_CHUNK_BYTES;
  if (chosen && !text_to_u64(chosen, budget))
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "PTXVM_CHUNK_BYTES is '%s', not a number",
                     chosen);
  TRY(ptxvm_context_get_memory(context, &free_bytes, &total_bytes));
  // On the built-in machine the pinned buffers count too. The rest is left for others.
  *budget = min_u64(*budget, free_bytes / 4 / MOST_WORKERS);
  return PTXVM_OK;
}

static ptxvm_status fill_outputs(pipeline *shared) {
  const pipeline_job *job = shared->job;
  if (npy_count(&job->outputs[0].header) == 0) return PTXVM_OK;
  bool in_order = false;
  for (size_t i = 0; i < job->output_count; i++)
    in_order |= array_output_is_stream(&job->outputs[i]);
  uint64_t budget;
  TRY(choose_budget(shared->context, &budget));
  box_grid *grid = &shared->grid;
  grid_plan(grid, job, budget, in_order);
  for (size_t i = 0; i < grid->file_count; i++) {
    uint64_t bytes = box_elements(&grid->largest, &grid->files[i]) * grid->files[i].element_size;
    shared->part_offsets[i + 1] = shared->part_offsets[i] + round_up(bytes, PART_ALIGNMENT);
  }
  return run_workers(shared, in_order ? 1 : min_u64(grid->output_boxes, MOST_WORKERS));
}

// No output takes its place until all are whole.
static ptxvm_status make_outputs(pipeline *shared) {
  pipeline_job *job = shared->job;
  array_output *end = job->outputs + job->output_count;
  for (array_output *output = job->outputs; output < end; output++) {
    output->header.rank = 0;
    for (uint32_t axis = 0; axis < job->rank; axis++)
      if (!(job->reduced >> axis & 1))
        output->header.shape[output->header.rank++] = job->shape[axis];
    TRY(array_output_open(output));
  }
  TRY(cli_open_context(&shared->context, NULL));
  TRY(fill_outputs(shared));
  for (array_output *output = job->outputs; output < end; output++)
    TRY(array_output_finish(output));
  for (array_output *output = job->outputs; output < end; output++)
    TRY(output_commit(&output->file));
  return PTXVM_OK;
}

ptxvm_status pipeline_run(pipeline_job *job) {
  pipeline shared = {.job = job, .lock = PTHREAD_MUTEX_INITIALIZER};
  const ptxvm_status status = make_outputs(&shared);
  for (size_t i = 0; i < job->output_count; i++) array_output_close(&job->outputs[i]);
  error_hold();
  ptxvm_context_release(shared.context);
  error_unhold();
  return status;
}
