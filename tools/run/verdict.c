// Compares results with files and with each other.
#include "tools/run/verdict.h"

#include <inttypes.h>

#include "base/dtype.h"
#include "base/error.h"

static ptxvm_status add_verdict(const run_plan *plan, run_verdict verdict, run_outcome *outcome) {
  const npy_header *header = &verdict.argument->array.header;
  if (ptxvm_elements_compare(verdict.got, header->dtype, verdict.expected, verdict.expected_dtype,
                             npy_count(header), plan->request.tolerance,
                             &verdict.difference) != PTXVM_OK)
    return error_prefix("%s against %s", run_argument_name(verdict.argument), verdict.against);
  outcome->verdicts[outcome->verdict_count++] = verdict;
  outcome->passed &= verdict.difference.count == 0;
  return PTXVM_OK;
}

static ptxvm_status judge_argument(const run_plan *plan, size_t index, run_outcome *outcome) {
  const run_argument *argument = &plan->request.arguments[index];
  run_verdict verdict = {.argument = argument, .got = outcome->trials[0].results[index].data};
  if (argument->expected.path) {
    verdict.against = argument->expected.path;
    verdict.expected = argument->expected.data;
    verdict.expected_dtype = argument->expected.header.dtype;
    TRY(add_verdict(plan, verdict, outcome));
  }
  if (outcome->trial_count < 2 || !verdict.got) return PTXVM_OK;
  verdict.against = outcome->trials[1].device->id;
  verdict.is_against_device = true;
  verdict.expected = outcome->trials[1].results[index].data;
  verdict.expected_dtype = argument->array.header.dtype;
  return add_verdict(plan, verdict, outcome);
}

ptxvm_status run_judge(const run_plan *plan, run_outcome *outcome) {
  size_t count = plan->request.argument_count;
  outcome->verdicts = arena_array(&outcome->trials[0].pool, 2 * count, sizeof *outcome->verdicts);
  if (!outcome->verdicts) return PTXVM_ERROR_OUT_OF_MEMORY;
  outcome->passed = true;
  for (size_t i = 0; i < count; i++) TRY(judge_argument(plan, i, outcome));
  return PTXVM_OK;
}

void run_append_index(strbuf *out, const run_verdict *verdict) {
  const npy_header *header = &verdict->argument->array.header;
  uint64_t stride = npy_count(header);
  strbuf_putc(out, '[');
  for (uint32_t axis = 0; axis < header->rank; axis++) {
    stride /= header->shape[axis];
    strbuf_printf(out, "%s%" PRIu64, axis > 0 ? ", " : "",
                  verdict->difference.first / stride % header->shape[axis]);
  }
  strbuf_putc(out, ']');
}

static void append_element(strbuf *out, const char *data, ptxvm_dtype dtype, uint64_t index) {
  dtype_append(out, dtype, data + index * ptxvm_dtype_size(dtype));
}

void run_append_got(strbuf *out, const run_verdict *verdict) {
  append_element(out, verdict->got, verdict->argument->array.header.dtype,
                 verdict->difference.first);
}

void run_append_expected(strbuf *out, const run_verdict *verdict) {
  append_element(out, verdict->expected, verdict->expected_dtype, verdict->difference.first);
}
