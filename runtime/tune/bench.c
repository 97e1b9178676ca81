// Tries one variant at a time.
#include "runtime/tune/bench.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/dtype.h"
#include "base/error.h"
#include "base/mem.h"
#include "runtime/tune/rounding.h"
#include "runtime/tune/space.h"
#include "runtime/tune/watch.h"

enum { FEWEST_REPEATS = 3, USUAL_REPEATS = 25 };

static const double TIMING_BUDGET_SECONDS = 0.25; // For each variant, unless `repeat` is set.
static const double DEFAULT_TIMEOUT_SECONDS = 60;

typedef struct checked_output {
  ptxvm_tune_output given;
  size_t size;
  size_t position; // Among the arguments, from 1; or 0.
  void *reference; // Owned. What `given.expected` points to, if the caller gave none.
} checked_output;

// ---- Setting up ----

static ptxvm_status buffer_size(ptxvm_buffer buffer, size_t *size) {
  const ptxvm_buffer_info *info = NULL;
  TRY(ptxvm_buffer_get_info(buffer, &info));
  *size = info->size;
  return PTXVM_OK;
}

static ptxvm_status add_output(tune_bench *bench, ptxvm_tune_output given) {
  if (given.dtype == PTXVM_DTYPE_NONE) given.dtype = PTXVM_DTYPE_U8;
  if (ptxvm_dtype_size(given.dtype) == 0)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%d is not a ptxvm_dtype", (int)given.dtype);
  checked_output *output = &bench->outputs[bench->output_count++];
  output->given = given;
  for (size_t i = bench->options->arg_count; i > 0; i--) {
    const ptxvm_arg *arg = &bench->options->args[i - 1];
    if (arg->kind == PTXVM_ARG_BUFFER && arg->bits == given.buffer.bits) output->position = i;
  }
  bench->needs_reference |= !given.expected;
  TRY(buffer_size(given.buffer, &output->size));
  return tune_snapshot_add(&bench->initial, given.buffer, PTXVM_NO_STREAM);
}

static ptxvm_status add_outputs(tune_bench *bench) {
  const ptxvm_tune_options *options = bench->options;
  for (size_t i = 0; i < options->output_count; i++) TRY(add_output(bench, options->outputs[i]));
  for (size_t i = 0; i < options->arg_count && options->output_count == 0; i++)
    if (options->args[i].kind == PTXVM_ARG_BUFFER)
      TRY(add_output(bench, (ptxvm_tune_output){.buffer = {options->args[i].bits}}));
  return PTXVM_OK;
}

ptxvm_status tune_bench_open(tune_bench *bench, const tune_target *target,
                             const ptxvm_tune_options *options) {
  *bench = (tune_bench){.target = target, .options = options};
  if ((options->arg_count > 0 && !options->args) ||
      (options->output_count > 0 && !options->outputs))
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "args or outputs is NULL");
  bench->args = mem_calloc(options->arg_count, sizeof *bench->args);
  bench->outputs = mem_calloc(options->arg_count + options->output_count, sizeof *bench->outputs);
  bench->scratch = mem_alloc(TUNE_CHUNK_BYTES);
  if (!bench->args || !bench->outputs || !bench->scratch) return PTXVM_ERROR_OUT_OF_MEMORY;
  return add_outputs(bench);
}

static ptxvm_status digest_buffer(tune_bench *bench, ptxvm_buffer buffer, jit_digest *digest) {
  size_t size = 0;
  TRY(buffer_size(buffer, &size));
  for (size_t at = 0; at < size; at += TUNE_CHUNK_BYTES) {
    size_t length = min_u64(size - at, TUNE_CHUNK_BYTES);
    TRY(ptxvm_buffer_read(buffer, at, bench->scratch, length, PTXVM_NO_STREAM));
    jit_digest_add(digest, bench->scratch, length);
  }
  return PTXVM_OK;
}

// A raw pointer is left out, since it differs from one process to the next.
ptxvm_status tune_bench_digest(tune_bench *bench, jit_digest *digest) {
  const ptxvm_tune_options *options = bench->options;
  for (size_t i = 0; i < options->arg_count; i++) {
    const ptxvm_arg *arg = &options->args[i];
    const uint64_t form[] = {arg->kind, arg->size, arg->offset};
    jit_digest_add(digest, form, sizeof form);
    if (arg->kind == PTXVM_ARG_BUFFER) TRY(digest_buffer(bench, (ptxvm_buffer){arg->bits}, digest));
    if (arg->kind == PTXVM_ARG_BYTES && arg->bytes) jit_digest_add(digest, arg->bytes, arg->size);
    if (arg->kind == PTXVM_ARG_INTEGER || arg->kind == PTXVM_ARG_FLOAT)
      jit_digest_add_number(digest, arg->bits);
  }
  for (const checked_output *o = bench->outputs; o < bench->outputs + bench->output_count; o++) {
    const uint64_t form[] = {o->given.dtype, o->position, o->size};
    jit_digest_add(digest, form, sizeof form);
    if (o->given.expected) jit_digest_add(digest, o->given.expected, o->size);
  }
  const double limits[] = {options->tolerance.relative, options->tolerance.absolute,
                           options->timeout_seconds, options->repeat};
  jit_digest_add(digest, limits, sizeof limits);
  if (options->check) jit_digest_add_text(digest, "check");
  return PTXVM_OK;
}

void tune_bench_close(tune_bench *bench) {
  error_hold();
  if (!bench->is_lost) tune_snapshot_restore(&bench->initial, PTXVM_NO_STREAM);
  error_unhold();
  tune_snapshot_free(&bench->initial, bench->is_lost);
  for (size_t i = 0; i < bench->output_count; i++) mem_free(bench->outputs[i].reference);
  mem_free(bench->outputs);
  mem_free(bench->args);
  mem_free(bench->scratch);
}

// ---- The first launch ----

// PTXVM_ERROR_LIMIT if the time runs out.
static ptxvm_status wait_for(ptxvm_event event, uint64_t start_ns, double timeout) {
  for (;;) {
    bool done = false;
    TRY(ptxvm_event_query(event, &done));
    double waited = clock_seconds_since(start_ns);
    if (done) return PTXVM_OK;
    if (waited > timeout) return error_set(PTXVM_ERROR_LIMIT, "it ran for over %g s", timeout);
    nanosleep(&(struct timespec){.tv_nsec = (long)(fmin(waited / 8, 0.01) * 1e9)}, NULL);
  }
}

static ptxvm_status finish_launch(tune_bench *bench, uint64_t start_ns,
                                  ptxvm_tune_variant *variant) {
  double timeout = bench->options->timeout_seconds;
  ptxvm_event end;
  TRY(ptxvm_event_create(bench->target->context, NULL, &end));
  ptxvm_status status = ptxvm_event_record(end, PTXVM_NO_STREAM);
  if (status == PTXVM_OK)
    status = wait_for(end, start_ns, timeout > 0 ? timeout : DEFAULT_TIMEOUT_SECONDS);
  if (status == PTXVM_ERROR_LIMIT) {
    bench->is_lost = true;
    tune_variant_drop(variant, PTXVM_TUNE_TIMED_OUT);
    return PTXVM_OK;
  }
  error_hold();
  ptxvm_event_release(end);
  error_unhold();
  return status;
}

static ptxvm_status launch_first(tune_bench *bench, const tune_launch *launch,
                                 ptxvm_tune_variant *variant) {
  TRY(tune_snapshot_restore(&bench->initial, PTXVM_NO_STREAM));
  uint64_t start_ns = clock_now_ns();
  ptxvm_status status =
      ptxvm_function_launch(launch->function, &launch->options, launch->args, launch->arg_count);
  if (status == PTXVM_OK)
    status = finish_launch(bench, start_ns, variant);
  else if (status != PTXVM_ERROR_FAULT && status != PTXVM_ERROR_OUT_OF_MEMORY) {
    tune_variant_drop(variant, PTXVM_TUNE_LAUNCH_FAILED);
    return PTXVM_OK;
  }
  variant->seconds = clock_seconds_since(start_ns);
  return status;
}

// ---- Checking ----

static void drop_for_difference(const checked_output *output, uint64_t index, const char *got,
                                const char *expected, ptxvm_tune_variant *variant) {
  char place[48] = "an output";
  if (output->position) snprintf(place, sizeof place, "argument %zu", output->position);
  strbuf text = {0};
  strbuf_printf(&text, "element %llu of %s is ", (unsigned long long)index, place);
  dtype_append(&text, output->given.dtype, got);
  strbuf_puts(&text, ", not ");
  dtype_append(&text, output->given.dtype, expected);
  variant->outcome = PTXVM_TUNE_WRONG_RESULT;
  snprintf(variant->reason, sizeof variant->reason, "%s", strbuf_text(&text));
  strbuf_free(&text);
}

// With `errors`, it adds up all of them, and otherwise it stops at the first.
static ptxvm_status check_output(tune_bench *bench, const checked_output *output,
                                 ptxvm_tune_variant *variant, tune_errors *errors) {
  ptxvm_dtype dtype = output->given.dtype;
  size_t element = ptxvm_dtype_size(dtype);
  for (size_t at = 0; at < output->size && (errors || variant->outcome == PTXVM_TUNE_OK);
       at += TUNE_CHUNK_BYTES) {
    size_t length = min_u64(output->size - at, TUNE_CHUNK_BYTES);
    const char *expected = (const char *)output->given.expected + at;
    TRY(ptxvm_buffer_read(output->given.buffer, at, bench->scratch, length, PTXVM_NO_STREAM));
    ptxvm_difference found = {0};
    TRY(ptxvm_elements_compare(bench->scratch, dtype, expected, dtype, length / element,
                               bench->options->tolerance, &found));
    size_t offset = found.first * element;
    if (errors)
      tune_errors_add(errors, &found, dtype, expected, length);
    else if (found.count > 0)
      drop_for_difference(output, at / element + found.first, bench->scratch + offset,
                          expected + offset, variant);
  }
  return PTXVM_OK;
}

static ptxvm_status suggest_tolerance(tune_bench *bench, ptxvm_tune_variant *variant) {
  ptxvm_tolerance tolerance = bench->options->tolerance;
  for (const checked_output *o = bench->outputs; o < bench->outputs + bench->output_count; o++) {
    tune_errors errors = {0};
    if (o->given.expected) TRY(check_output(bench, o, variant, &errors));
    if (!tune_errors_tolerate(&errors, o->given.dtype, &tolerance)) return PTXVM_OK;
  }
  variant->suggested_tolerance = tolerance;
  return PTXVM_OK;
}

static ptxvm_status adopt_as_reference(tune_bench *bench) {
  for (checked_output *o = bench->outputs; o < bench->outputs + bench->output_count; o++) {
    if (o->given.expected) continue;
    o->given.expected = o->reference = mem_alloc(o->size);
    if (!o->reference) return PTXVM_ERROR_OUT_OF_MEMORY;
    TRY(ptxvm_buffer_read(o->given.buffer, 0, o->reference, o->size, PTXVM_NO_STREAM));
  }
  bench->needs_reference = false;
  return PTXVM_OK;
}

static ptxvm_status check_outputs(tune_bench *bench, ptxvm_tune_variant *variant) {
  for (size_t i = 0; i < bench->output_count; i++)
    if (bench->outputs[i].given.expected)
      TRY(check_output(bench, &bench->outputs[i], variant, NULL));
  if (variant->outcome != PTXVM_TUNE_OK) return suggest_tolerance(bench, variant);
  variant->is_reference = bench->needs_reference;
  return variant->is_reference ? adopt_as_reference(bench) : PTXVM_OK;
}

// ---- The whole trial ----

static uint32_t choose_repeat(const tune_bench *bench, double first_seconds) {
  if (bench->options->repeat) return bench->options->repeat;
  return (uint32_t)fmax(FEWEST_REPEATS, fmin(USUAL_REPEATS, TIMING_BUDGET_SECONDS / first_seconds));
}

static ptxvm_status check_and_time(tune_bench *bench, ptxvm_function function,
                                   ptxvm_tune_variant *variant) {
  const tune_launch launch = {
      .context = bench->target->context,
      .function = function,
      .options = {.grid = variant->grid,
                  .block = variant->block,
                  .shared_bytes = variant->shared_bytes},
      .args = bench->args,
      .arg_count = bench->options->arg_count,
  };
  TRY(launch_first(bench, &launch, variant));
  if (variant->outcome == PTXVM_TUNE_OK && bench->target->device->is_vm) {
    TRY(tune_snapshot_restore(&bench->initial, PTXVM_NO_STREAM));
    TRY(tune_watch(&launch, bench->options->check, variant));
  }
  if (variant->outcome == PTXVM_TUNE_OK) TRY(check_outputs(bench, variant));
  if (variant->outcome != PTXVM_TUNE_OK) return PTXVM_OK;
  ptxvm_timing timing = {0};
  TRY(tune_measure(&launch, &bench->initial, choose_repeat(bench, variant->seconds), &timing));
  variant->seconds = timing.median_seconds;
  return PTXVM_OK;
}

ptxvm_status tune_bench_try(tune_bench *bench, ptxvm_function function,
                            ptxvm_tune_variant *variant) {
  const ptxvm_tune_options *options = bench->options;
  const ptxvm_function_info *info = NULL;
  TRY(ptxvm_function_get_info(function, &info));
  variant->registers = info->registers;
  for (size_t i = 0; i < options->arg_count; i++) bench->args[i] = options->args[i];
  if (options->prepare) TRY(options->prepare(options->user, variant, function, bench->args));
  // The machine has one report at a time, so its searches take turns.
  static pthread_mutex_t machine_turn = PTHREAD_MUTEX_INITIALIZER;
  const bool is_vm = bench->target->device->is_vm;
  if (is_vm) pthread_mutex_lock(&machine_turn);
  ptxvm_status status = check_and_time(bench, function, variant);
  if (is_vm) pthread_mutex_unlock(&machine_turn);
  if (status == PTXVM_ERROR_FAULT) {
    bench->is_lost = true;
    tune_variant_drop(variant, PTXVM_TUNE_FAULTED);
    status = PTXVM_OK;
  }
  if (variant->outcome != PTXVM_TUNE_OK) {
    variant->seconds = variant->estimated_seconds = 0;
    variant->limiter[0] = '\0';
  }
  return status;
}
