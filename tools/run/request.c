// Reads the options and operands that `run` and `tune` share.
#include "tools/run/request.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

enum { MOST_REPEATS = 1000000 };

static bool read_tolerance(const cli_args *args, ptxvm_tolerance *tolerance) {
  if (!cli_real(args, "tolerance", &tolerance->relative)) return false;
  tolerance->absolute = tolerance->relative;
  if (!cli_real(args, "rtol", &tolerance->relative) ||
      !cli_real(args, "atol", &tolerance->absolute))
    return false;
  if (tolerance->relative >= 0 && tolerance->absolute >= 0) return true;
  cli_usage_error(args, "a tolerance cannot be negative");
  return false;
}

// ---- --expect ----

run_argument *run_named_buffer(const run_request *request, const char *name) {
  uint64_t position = 0;
  bool is_position = text_to_u64(name, &position);
  run_argument *found = NULL;
  for (size_t i = 0; i < request->argument_count; i++) {
    run_argument *argument = &request->arguments[i];
    bool matches = is_position ? position == argument->position
                               : argument->array.path && strcmp(argument->array.path, name) == 0;
    if (matches && argument->role != RUN_NUMBER && (!found || run_argument_is_saved(argument)))
      found = argument;
  }
  return found;
}

// Outputs in files come first, then buffers of zeros.
static run_argument *next_unchecked_output(const run_request *request) {
  run_argument *zeros = NULL;
  for (size_t i = 0; i < request->argument_count; i++) {
    run_argument *argument = &request->arguments[i];
    if (argument->expected.path) continue;
    if (run_argument_is_saved(argument)) return argument;
    if (argument->role == RUN_ZEROS && !zeros) zeros = argument;
  }
  return zeros;
}

static ptxvm_status add_expectation(run_request *request, const char *text) {
  const char *equals = strchr(text, '=');
  bool names_argument = equals && access(text, F_OK) != 0;
  const char *name =
      names_argument ? arena_strndup(&request->pool, text, (size_t)(equals - text)) : "";
  if (!name) return PTXVM_ERROR_OUT_OF_MEMORY;
  run_argument *argument =
      names_argument ? run_named_buffer(request, name) : next_unchecked_output(request);
  if (!argument || argument->expected.path)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                     "--expect %s has no buffer to check, or one that is checked already", text);
  argument->expected.path = names_argument ? equals + 1 : text;
  return PTXVM_OK;
}

// ---- ARGs ----

static ptxvm_status check_saved_once(const run_request *request, const run_argument *argument) {
  for (const run_argument *earlier = request->arguments; earlier < argument; earlier++)
    if (run_argument_is_saved(argument) && run_argument_is_saved(earlier) &&
        strcmp(earlier->array.path, argument->array.path) == 0 &&
        strcmp(argument->array.path, "/dev/null") != 0)
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "arguments %zu and %zu would both write %s",
                       earlier->position, argument->position, argument->array.path);
  return PTXVM_OK;
}

static ptxvm_status add_argument(run_request *request, const char *text) {
  run_argument *argument = &request->arguments[request->argument_count++];
  TRY(run_argument_parse(text, request->argument_count, &request->pool, argument));
  return check_saved_once(request, argument);
}

// "{in=a.npy,i32:5}" gets the members "@,i32:5", and its buffer becomes an argument of its own.
static ptxvm_status split_struct(run_request *request, run_argument *whole) {
  size_t length = strlen(whole->text);
  if (whole->text[0] != '{' || whole->text[length - 1] != '}') return PTXVM_OK;
  char *rest = arena_strndup(&request->pool, whole->text + 1, length - 2);
  char *members = arena_alloc(&request->pool, length);
  if (!rest || !members) return PTXVM_ERROR_OUT_OF_MEMORY;
  whole->members = members;
  whole->first_buffer = request->argument_count;
  while (rest) {
    const char *member = strsep(&rest, ",");
    member += strspn(member, " ");
    bool is_buffer = strchr(member, '=') != NULL;
    if (is_buffer) TRY(add_argument(request, member));
    if (strcmp(member, "@") == 0 ||
        (is_buffer && request->arguments[request->argument_count - 1].role == RUN_NUMBER))
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                       "argument %zu: '%s' is neither a number nor a buffer", whole->position,
                       member);
    members = stpcpy(stpcpy(members, is_buffer ? "@" : member), rest ? "," : "");
  }
  return PTXVM_OK;
}

static ptxvm_status add_setting(run_request *request, const char *text) {
  const char *equals = strchr(text, '=');
  run_setting *setting = &request->settings[request->setting_count++];
  if (equals) {
    setting->name = arena_strndup(&request->pool, text, (size_t)(equals - text));
    if (!setting->name) return PTXVM_ERROR_OUT_OF_MEMORY;
    size_t position = request->argument_count + request->setting_count;
    TRY(run_argument_parse(equals + 1, position, &request->pool, &setting->value));
  }
  if (equals && !run_argument_is_saved(&setting->value)) return PTXVM_OK;
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                   "--set takes such as scale=f32:2 or table=in=t.npy, not '%s'", text);
}

static ptxvm_status parse_arguments(run_request *request) {
  const cli_args *args = request->args;
  size_t most = args->operand_count;
  for (size_t i = 1; i < args->operand_count; i++)
    for (const char *at = args->operands[i]; (at = strchr(at, '=')); at++) most++;
  request->arguments = arena_array(&request->pool, most, sizeof *request->arguments);
  request->settings = arena_array(&request->pool, args->setting_count + 1, sizeof(run_setting));
  if (!request->arguments || !request->settings) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (size_t i = 1; i < args->operand_count; i++) TRY(add_argument(request, args->operands[i]));
  request->parameter_count = request->argument_count;
  for (size_t i = 0; i < request->parameter_count; i++)
    TRY(split_struct(request, &request->arguments[i]));
  size_t next = 0;
  for (const char *text; (text = cli_next_value(args, "set", &next));)
    TRY(add_setting(request, text));
  size_t cursor = 0;
  for (const char *text; (text = cli_next_value(args, "expect", &cursor));)
    TRY(add_expectation(request, text));
  return PTXVM_OK;
}

int run_request_read(const cli_args *args, run_request *request) {
  *request = (run_request){.args = args,
                           .path = args->operands[0],
                           .kernel = cli_value(args, "kernel"),
                           .json = cli_flag(args, "json")};
  uint64_t repeat = 0;
  uint64_t seed = 0;
  if (!cli_number(args, "repeat", 1, MOST_REPEATS, &repeat) ||
      !cli_number(args, "seed", 0, UINT64_MAX, &seed) || !read_tolerance(args, &request->tolerance))
    return CLI_USAGE;
  request->repeat = (uint32_t)repeat;
  int code = compile_flags_read(args, &request->pool, &request->compile);
  if (code != CLI_OK) return code;
  request->compile.file_name = request->path;
  ptxvm_status status = parse_arguments(request);
  if (status == PTXVM_ERROR_INVALID_ARGUMENT)
    return cli_usage_error(args, "%s", ptxvm_last_error()->message);
  for (size_t i = 0; i < request->argument_count && status == PTXVM_OK; i++)
    status = run_argument_load(&request->arguments[i], seed);
  for (size_t i = 0; i < request->setting_count && status == PTXVM_OK; i++)
    status = run_argument_load(&request->settings[i].value, seed);
  return cli_report(status);
}

void run_request_free(run_request *request) {
  for (size_t i = 0; i < request->setting_count; i++)
    run_argument_free(&request->settings[i].value);
  for (size_t i = 0; i < request->argument_count; i++) run_argument_free(&request->arguments[i]);
  arena_free(&request->pool);
}

int run_report_failure(ptxvm_status status) {
  int code = cli_report(status);
  return status == PTXVM_ERROR_INVALID_ARGUMENT ? CLI_USAGE : code;
}

FILE *run_open_report(const run_request *request) {
  if (!request->json) return stdout;
  fflush(stdout);
  int copy = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  FILE *report = copy >= 0 ? fdopen(copy, "w") : NULL;
  if (report) dup2(STDERR_FILENO, STDOUT_FILENO);
  return report ? report : stdout;
}
