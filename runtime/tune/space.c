// From a variant's number to its macros and shapes.
#include "runtime/tune/space.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "runtime/tune/expression.h"

#define DEFINE_BYTES sizeof(((ptxvm_tune_variant *)0)->defines[0])

const char *ptxvm_tune_outcome_name(ptxvm_tune_outcome outcome) {
  static const char *const NAMES[] = {"ok",        "compile_failed", "launch_failed", "faulted",
                                      "timed_out", "wrong_result",   "check_failed"};
  return (size_t)outcome < COUNT_OF(NAMES) ? NAMES[outcome] : "unknown";
}

void tune_variant_drop(ptxvm_tune_variant *variant, ptxvm_tune_outcome outcome) {
  const char *message = ptxvm_last_error()->message;
  variant->outcome = outcome;
  snprintf(variant->reason, sizeof variant->reason, "%.*s", (int)strcspn(message, "\n"), message);
}

static bool is_identifier(const char *name) {
  if (!name || !name[0] || isdigit((unsigned char)name[0])) return false;
  for (; *name; name++)
    if (!isalnum((unsigned char)*name) && *name != '_') return false;
  return true;
}

static ptxvm_status check_axis(const ptxvm_tune_axis *axes, size_t index) {
  const ptxvm_tune_axis *axis = &axes[index];
  if (!is_identifier(axis->name))
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "'%s' is not a name for a macro",
                     axis->name ? axis->name : "");
  for (size_t earlier = 0; earlier < index; earlier++)
    if (strcmp(axes[earlier].name, axis->name) == 0)
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%s is tuned twice", axis->name);
  if (!axis->values || axis->value_count == 0)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%s has no values to try", axis->name);
  for (size_t i = 0; i < axis->value_count; i++)
    if (!axis->values[i] || strlen(axis->name) + 1 + strlen(axis->values[i]) >= DEFINE_BYTES)
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                       "value %zu of %s is NULL, or with its name over %zu characters", i + 1,
                       axis->name, DEFINE_BYTES - 1);
  return PTXVM_OK;
}

static ptxvm_status check_shapes(const ptxvm_tune_options *options) {
  if (options->block_count == 0 || !options->blocks)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "a search needs at least one block shape");
  for (size_t i = 0; i < options->block_count; i++)
    if (!options->blocks[i])
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "a block shape is NULL");
  if (!options->grid == !options->threads)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "a search needs either a grid or its threads");
  return PTXVM_OK;
}

ptxvm_status tune_space_check(const tune_target *target, const ptxvm_tune_options *options,
                              size_t *variant_count) {
  TRY(check_shapes(options));
  if (options->axis_count > PTXVM_TUNE_MAX_AXES)
    return error_set(PTXVM_ERROR_LIMIT, "%zu macros to tune is more than the limit of %d",
                     options->axis_count, PTXVM_TUNE_MAX_AXES);
  if (options->axis_count > 0 && !options->axes)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "axes is NULL");
  if (options->axis_count > 0 && !target->is_source)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%s is already compiled, so it has no macros",
                     target->compile.file_name);
  double count = (double)options->block_count;
  for (size_t i = 0; i < options->axis_count; i++) {
    TRY(check_axis(options->axes, i));
    count *= (double)options->axes[i].value_count;
  }
  if (count > PTXVM_TUNE_MAX_VARIANTS)
    return error_set(PTXVM_ERROR_LIMIT, "%.0f variants is more than the limit of %d", count,
                     PTXVM_TUNE_MAX_VARIANTS);
  *variant_count = (size_t)count;
  return PTXVM_OK;
}

static ptxvm_status evaluate_shape(const char *text, const tune_scope *scope, ptxvm_dim3 per,
                                   ptxvm_dim3 *shape) {
  int64_t values[] = {1, 1, 1};
  const uint32_t divisors[] = {per.x, per.y, per.z};
  TRY(tune_evaluate(text, scope, values, COUNT_OF(values)));
  for (size_t i = 0; i < COUNT_OF(values); i++) {
    if (values[i] > 0) values[i] = (int64_t)ceil_div((uint64_t)values[i], divisors[i]);
    if (values[i] < 1 || values[i] > UINT32_MAX)
      return error_set(PTXVM_ERROR_OUT_OF_BOUNDS, "'%s' gives an extent of %lld", text,
                       (long long)values[i]);
  }
  *shape = (ptxvm_dim3){(uint32_t)values[0], (uint32_t)values[1], (uint32_t)values[2]};
  return PTXVM_OK;
}

static ptxvm_status evaluate_shapes(const tune_target *target, const ptxvm_tune_options *options,
                                    const char *block, ptxvm_tune_variant *variant) {
  const tune_scope scope = {variant, &target->compile};
  const ptxvm_dim3 one = {1, 1, 1};
  TRY(evaluate_shape(block, &scope, one, &variant->block));
  TRY(options->grid ? evaluate_shape(options->grid, &scope, one, &variant->grid)
                    : evaluate_shape(options->threads, &scope, variant->block, &variant->grid));
  int64_t shared = 0;
  if (options->shared_bytes) TRY(tune_evaluate(options->shared_bytes, &scope, &shared, 1));
  if (shared < 0)
    return error_set(PTXVM_ERROR_OUT_OF_BOUNDS, "'%s' is negative", options->shared_bytes);
  variant->shared_bytes = (size_t)shared;
  return PTXVM_OK;
}

ptxvm_status tune_space_variant(const tune_target *target, const ptxvm_tune_options *options,
                                size_t index, ptxvm_tune_variant *variant) {
  *variant = (ptxvm_tune_variant){.size = sizeof *variant, .define_count = options->axis_count};
  size_t rest = index / options->block_count;
  for (size_t i = options->axis_count; i-- > 0;) {
    const ptxvm_tune_axis *axis = &options->axes[i];
    snprintf(variant->defines[i], DEFINE_BYTES, "%s=%s", axis->name,
             axis->values[rest % axis->value_count]);
    rest /= axis->value_count;
  }
  const char *block = options->blocks[index % options->block_count];
  ptxvm_status status = evaluate_shapes(target, options, block, variant);
  if (status != PTXVM_ERROR_OUT_OF_BOUNDS) return status;
  tune_variant_drop(variant, PTXVM_TUNE_LAUNCH_FAILED);
  return PTXVM_OK;
}

void tune_space_digest(const ptxvm_tune_options *options, jit_digest *digest) {
  for (size_t i = 0; i < options->axis_count; i++) {
    jit_digest_add_text(digest, options->axes[i].name);
    jit_digest_add_texts(digest, options->axes[i].values, options->axes[i].value_count);
  }
  jit_digest_add_texts(digest, options->blocks, options->block_count);
  const char *const shapes[] = {options->grid, options->threads, options->shared_bytes};
  for (size_t i = 0; i < COUNT_OF(shapes); i++)
    jit_digest_add_text(digest, shapes[i] ? shapes[i] : "");
}
