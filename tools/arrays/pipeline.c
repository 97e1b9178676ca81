// The threads that take boxes from the files, through the device, to the output.
#include "tools/arrays/pipeline.h"

#include <stdio.h>

#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"
#include "base/thread.h"
#include "tools/arrays/boxes.h"
#include "tools/device.h"
#include "tools/progress.h"

enum { MOST_WORKERS = 4, DEFAULT_CHUNK_BYTES = 64 << 20, PART_ALIGNMENT = 256 };

typedef struct pipeline {
  const pipeline_job *job;
  ptxvm_context context;
  output_file output;
  uint64_t data_offset;
  box_grid grid;
  size_t
      part_offsets[2 + PTXVM_MAX_MAP_INPUTS]; // Of each file in a worker's buffers; then the end.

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
  const npy_reader *reader = shared->job->inputs[input].file;
  const file_layout *file = &shared->grid.files[1 + input];
  size_t offset = shared->part_offsets[1 + input];
  char *host = self->host + offset;
  uint64_t count = box_elements(part, file);
  uint64_t run = box_run_length(part, file);
  for (uint64_t i = 0; i < count; i += run)
    TRY(npy_read(reader, box_place(part, file, i), run, host + i * file->element_size));
  if (!shared->job->as_stored) npy_make_native(&reader->header, host, count);
  return ptxvm_buffer_write(self->device, offset, host, count * file->element_size, self->stream);
}

static ptxvm_status download_output(const worker *self, const box *part) {
  pipeline *shared = self->shared;
  const file_layout *file = &shared->grid.files[0];
  size_t size = file->element_size;
  uint64_t count = box_elements(part, file);
  uint64_t run = box_run_length(part, file);
  TRY(ptxvm_buffer_read(self->device, 0, self->host, count * size, self->stream));
  TRY(ptxvm_stream_synchronize(self->stream));
  if (shared->output.direct) return output_write(&shared->output, self->host, count * size);
  for (uint64_t i = 0; i < count; i += run)
    TRY(output_write_at(&shared->output, self->host + i * size, run * size,
                        shared->data_offset + box_place(part, file, i) * size));
  return PTXVM_OK;
}

static ptxvm_status process_box(const worker *self, const box *part) {
  const pipeline_job *job = self->shared->job;
  ptxvm_array inputs[PTXVM_MAX_MAP_INPUTS];
  for (size_t i = 0; i < job->input_count; i++) {
    TRY(upload_input(self, part, i));
    inputs[i] = device_part(self, part, 1 + i, job->inputs[i].file->header.dtype);
  }
  ptxvm_array out = device_part(self, part, 0, job->output.dtype);
  TRY(job->step(job->user, &out, inputs, self->stream));
  return download_output(self, part);
}

// Counts the box that was just finished, if any, and takes the next. False when there is none.
static bool take_box(pipeline *shared, bool finished_one, box *part) {
  pthread_mutex_lock(&shared->lock);
  shared->boxes_done += finished_one;
  progress_update(&shared->shown, shared->boxes_done);
  bool more = shared->failure == PTXVM_OK && shared->next_box < shared->grid.box_count;
  if (more) *part = grid_box(&shared->grid, shared->next_box++);
  pthread_mutex_unlock(&shared->lock);
  return more;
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
  box part;
  for (bool finished_one = false; take_box(shared, finished_one, &part); finished_one = true)
    TRY(process_box(&self, &part));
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
  shared->shown = progress_start(shared->job->output_path, shared->grid.box_count);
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

static ptxvm_status fill_output(pipeline *shared) {
  if (npy_count(&shared->job->output) == 0) return PTXVM_OK;
  uint64_t budget;
  TRY(choose_budget(shared->context, &budget));
  box_grid *grid = &shared->grid;
  grid_plan(grid, shared->job, budget, shared->output.direct);
  for (size_t i = 0; i < grid->file_count; i++) {
    uint64_t bytes = box_elements(&grid->largest, &grid->files[i]) * grid->files[i].element_size;
    shared->part_offsets[i + 1] = shared->part_offsets[i] + round_up(bytes, PART_ALIGNMENT);
  }
  return run_workers(shared, shared->output.direct ? 1 : min_u64(grid->box_count, MOST_WORKERS));
}

ptxvm_status pipeline_run(const pipeline_job *job) {
  pipeline shared = {.job = job, .lock = PTHREAD_MUTEX_INITIALIZER};
  TRY(npy_create(&shared.output, job->output_path, &job->output, &shared.data_offset));
  ptxvm_status status = cli_open_context(&shared.context, NULL);
  if (status == PTXVM_OK) status = fill_output(&shared);
  if (status == PTXVM_OK) status = output_commit(&shared.output);
  output_discard(&shared.output);
  error_hold();
  ptxvm_context_release(shared.context);
  error_unhold();
  return status;
}
