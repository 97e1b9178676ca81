// Reads the questions, and puts them to the machine.
#include "tools/run/inquiry.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "tools/run/binding.h"
#include "vm/libcuda/entry.h"

#define refuse(...) error_set(PTXVM_ERROR_INVALID_ARGUMENT, __VA_ARGS__)

static ptxvm_status refuse_index(const char *text, const npy_header *header) {
  strbuf shape = {0};
  run_append_shape(&shape, header);
  error_record(PTXVM_ERROR_INVALID_ARGUMENT,
               "--explain %s names no element of an array of shape %s", text, strbuf_text(&shape));
  strbuf_free(&shape);
  return PTXVM_ERROR_INVALID_ARGUMENT;
}

// question := (position | file) '[' index {(',' | "][") index} ']'
static ptxvm_status read_question(run_request *request, const char *text, vm_question *question) {
  const char *bracket = strchr(text, '[');
  const char *name = bracket ? arena_strndup(&request->pool, text, (size_t)(bracket - text)) : "";
  if (!name) return PTXVM_ERROR_OUT_OF_MEMORY;
  if (!bracket || strchr(text, '\0')[-1] != ']')
    return refuse("--explain takes an argument's position and an index, as in '2[5,17]', not '%s'",
                  text);
  const run_argument *argument = run_named_buffer(request, name);
  if (!argument) return refuse("--explain %s: argument %s is not a buffer", text, name);
  const npy_header *header = &argument->array.header;
  *question = (vm_question){.argument = argument->position - 1};
  const char *at = bracket + 1;
  for (uint32_t axis = 0; axis < header->rank; axis++) {
    char *end = NULL;
    at += strspn(at, " ");
    uint64_t index = strtoull(at, &end, 10);
    if (*at < '0' || *at > '9' || index >= header->shape[axis]) return refuse_index(text, header);
    question->element = question->element * header->shape[axis] + index;
    at = end + strspn(end, " ");
    if (axis + 1 < header->rank) at += strncmp(at, "][", 2) == 0 ? 2 : *at == ',';
  }
  return strcmp(at, "]") == 0 ? PTXVM_OK : refuse_index(text, header);
}

int run_read_questions(const cli_args *args, run_plan *plan) {
  run_request *request = &plan->request;
  const char **texts = cli_all_values(args, "explain", &request->pool, &plan->question_count);
  plan->questions = arena_array(&request->pool, plan->question_count + 1, sizeof *plan->questions);
  if (!texts || !plan->questions) return cli_report(PTXVM_ERROR_OUT_OF_MEMORY);
  for (size_t i = 0; i < plan->question_count; i++) {
    if (read_question(request, texts[i], &plan->questions[i]) != PTXVM_OK)
      return cli_usage_error(args, "%s", ptxvm_last_error()->message);
    request->arguments[plan->questions[i].argument].is_explained = true;
  }
  return CLI_OK;
}

ptxvm_status run_lend_inquiry(const ptxvm_device_info *device, vm_inquiry *inquiry) {
  void (*symbol)(void) = NULL;
  TRY(ptxvm_device_get_symbol(device->id, VM_EXTRAS_SYMBOL, &symbol));
  ((vm_extras_function *)symbol)()->inquire(inquiry);
  return PTXVM_OK;
}

static ptxvm_status list_questions(const run_plan *plan, run_outcome *outcome) {
  run_trial *trial = run_watched_trial(outcome);
  vm_question *list = arena_array(&trial->pool, plan->question_count + 1, sizeof *list);
  if (!(outcome->questions = list)) return PTXVM_ERROR_OUT_OF_MEMORY;
  size_t count = plan->question_count;
  memcpy(list, plan->questions, count * sizeof *list);
  for (size_t i = 0; i < outcome->verdict_count && count == 0 && trial->finding_count == 0; i++) {
    const run_verdict *verdict = &outcome->verdicts[i];
    if (verdict->difference.count > 0 && !verdict->is_against_device)
      list[count++] =
          (vm_question){verdict->argument->position - 1, verdict->difference.first, .bits = 0};
  }
  for (vm_question *question = list; question < list + count; question++) {
    size_t size = ptxvm_dtype_size(plan->request.arguments[question->argument].array.header.dtype);
    const char *data = trial->results[question->argument].data;
    memcpy(&question->bits, data + question->element * size, min_u64(size, sizeof question->bits));
  }
  outcome->question_count = count;
  return PTXVM_OK;
}

static ptxvm_status ask(const run_plan *plan, ptxvm_context context, run_trial *trial,
                        run_outcome *outcome) {
  const run_request *request = &plan->request;
  TRY(run_trial_prepare(plan, context, trial));
  vm_argument *arguments = arena_array(&trial->pool, request->argument_count, sizeof *arguments);
  if (!arguments) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (size_t i = 0; i < request->argument_count; i++) {
    const run_array *array = &request->arguments[i].array;
    const ptxvm_buffer_info *buffer = NULL;
    if (request->arguments[i].role == RUN_NUMBER) continue;
    TRY(ptxvm_buffer_get_info(run_buffer_of(&trial->args[i]), &buffer));
    arguments[i] = (vm_argument){array->path, buffer->address, array->header.dtype,
                                 array->header.rank, array->header.shape};
  }
  vm_inquiry *explainer = NULL;
  TRY(vm_explainer_create(arguments, request->argument_count, outcome->questions,
                          outcome->question_count, &explainer));
  ptxvm_status status = run_trial_launch_under(plan, context, trial, explainer);
  explainer->destroy(explainer);
  return status;
}

// The second run starts afresh, from a module with line information.
ptxvm_status run_explain(const run_plan *plan, ptxvm_context context, run_outcome *outcome) {
  if (!run_watched_trial(outcome)->device->is_vm) return PTXVM_OK;
  TRY(list_questions(plan, outcome));
  if (outcome->question_count == 0) return PTXVM_OK;
  run_plan again = *plan;
  again.request.compile.line_info = true;
  again.is_quiet = true;
  run_trial trial;
  ptxvm_status status = ask(&again, context, &trial, outcome);
  run_trial_free(&again, &trial);
  if (status == PTXVM_OK || plan->question_count > 0) return status;
  cli_note("cannot explain the difference: %s", ptxvm_last_error()->message);
  vm_answer_free(&outcome->questions[--outcome->question_count].answer);
  return PTXVM_OK;
}
