// ptxvm tune: searches over macros and block shapes for a kernel's fastest variant.
//
// The search runs in a worker process. When a variant faults or hangs, the library notes that in
// the search's journal, and a new worker resumes from there.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/dtype.h"
#include "base/error.h"
#include "tools/device.h"
#include "tools/run/binding.h"
#include "tools/run/report.h"
#include "tools/run/worker.h"
#include "tools/tune/only_kernel.h"
#include "tools/tune/ranking.h"

enum { WORKER_LOST = 75, MOST_JOBS = 1024 }; // The first is an exit code, EX_TEMPFAIL.
enum { MOST_BLOCK_THREADS = 1024 };

typedef struct tuning {
  run_request request;
  ptxvm_tune_options options;
  tune_ranking ranking;
  FILE *report;
} tuning;

// ---- The command line ----

// The next comma that is not inside brackets, so that a value can be "pair<int, int>".
static char *next_separator(char *text) {
  for (int depth = 0; *text; text++) {
    if (*text == ',' && depth <= 0) return text;
    bool is_shift =
        (*text == '<' || *text == '>') && (text[1] == *text || text[-1] == *text) && depth == 0;
    if (!is_shift) depth += (strchr("(<[{", *text) != NULL) - (strchr(")>]}", *text) != NULL);
  }
  return NULL;
}

// Makes an axis of "NAME=A,B,C". A define with one value gives an axis with none.
static ptxvm_status split_define(const char *define, arena *pool, ptxvm_tune_axis *axis) {
  char *name = arena_strdup(pool, define);
  const char **values = (const char **)arena_array(pool, strlen(define) + 1, sizeof *values);
  if (!name || !values) return PTXVM_ERROR_OUT_OF_MEMORY;
  *axis = (ptxvm_tune_axis){.name = name, .values = values};
  char *separator = strchr(name, '=');
  if (!separator || !next_separator(separator + 1)) return PTXVM_OK;
  for (; separator; separator = next_separator(separator + 1)) {
    *separator = '\0';
    values[axis->value_count++] = separator + 1;
  }
  return PTXVM_OK;
}

static ptxvm_status read_axes(tuning *t) {
  ptxvm_compile_options *compile = &t->request.compile;
  arena *pool = &t->request.pool;
  size_t count = compile->define_count;
  ptxvm_tune_axis *axes = arena_array(pool, count + 1, sizeof *axes);
  const char **fixed = (const char **)arena_array(pool, count + 1, sizeof *fixed);
  if (!axes || !fixed) return PTXVM_ERROR_OUT_OF_MEMORY;
  compile->define_count = 0;
  for (size_t i = 0; i < count; i++) {
    ptxvm_tune_axis *axis = &axes[t->options.axis_count];
    TRY(split_define(compile->defines[i], pool, axis));
    if (axis->value_count > 0)
      t->options.axis_count++;
    else
      fixed[compile->define_count++] = compile->defines[i];
  }
  compile->defines = fixed;
  t->options.axes = axes;
  return PTXVM_OK;
}

// Whether the text is numbers whose product is more threads than a block can have.
static bool is_too_large_for_a_block(const char *text) {
  if (text[strspn(text, "0123456789,x")]) return false;
  uint64_t threads = 1;
  for (const char *at = text; *at && threads <= MOST_BLOCK_THREADS;) {
    char *end = NULL;
    threads *= min_u64(strtoull(at, &end, 10), UINT32_MAX);
    at = *end ? end + 1 : end;
  }
  return threads > MOST_BLOCK_THREADS;
}

// A lone "--block 64,128,256" cannot be one shape, so it is a list, as the values of -D are.
static ptxvm_status read_blocks(tuning *t) {
  ptxvm_tune_options *options = &t->options;
  arena *pool = &t->request.pool;
  options->blocks = cli_all_values(t->request.args, "block", pool, &options->block_count);
  if (!options->blocks) return PTXVM_ERROR_OUT_OF_MEMORY;
  const char *text = options->blocks[0];
  if (options->block_count > 1 || !strchr(text, ',') || !is_too_large_for_a_block(text))
    return PTXVM_OK;
  cli_note("--block %s is too large for one shape, so each part is tried as a block", text);
  char *rest = arena_strdup(pool, text);
  const char **blocks = (const char **)arena_array(pool, strlen(text), sizeof *blocks);
  if (!rest || !blocks) return PTXVM_ERROR_OUT_OF_MEMORY;
  options->blocks = blocks;
  for (options->block_count = 0; rest;) blocks[options->block_count++] = strsep(&rest, ",");
  return PTXVM_OK;
}

static int read_options(const cli_args *args, ptxvm_tune_options *options) {
  uint64_t jobs = 0;
  if (!cli_number(args, "jobs", 1, MOST_JOBS, &jobs) ||
      !cli_real(args, "timeout", &options->timeout_seconds))
    return CLI_USAGE;
  if (cli_value(args, "timeout") && options->timeout_seconds <= 0)
    return cli_usage_error(args, "--timeout takes a positive number of seconds");
  options->jobs = (uint32_t)jobs;
  options->grid = cli_value(args, "grid");
  options->threads = cli_value(args, "threads");
  options->shared_bytes = cli_value(args, "shared");
  options->restart = cli_flag(args, "restart");
  options->check = cli_flag(args, "check");
  if (!cli_value(args, "block") || !options->grid == !options->threads)
    return cli_usage_error(args, "tune needs --block, and one of --threads and --grid");
  return CLI_OK;
}

// ---- The worker ----

static ptxvm_status bind_numbers(void *state, const ptxvm_tune_variant *variant,
                                 ptxvm_function function, ptxvm_arg *args) {
  (void)variant;
  tuning *t = state;
  return run_bind_numbers(&t->request, function, &t->request.pool, args);
}

static bool show_progress(void *state, const ptxvm_tune_progress *progress_so_far) {
  tune_ranking_show_progress(&((tuning *)state)->ranking, progress_so_far);
  return true;
}

static void add_to_ranking(void *state, const ptxvm_tune_variant *variant) {
  tune_ranking_add(&((tuning *)state)->ranking, variant);
}

// The library compares like with like, so a reference in another type is converted.
static ptxvm_status expected_contents(const run_argument *argument, arena *pool,
                                      const void **data) {
  ptxvm_dtype from = argument->expected.header.dtype;
  ptxvm_dtype to = argument->array.header.dtype;
  *data = argument->expected.data;
  if (!argument->expected.path || from == to) return PTXVM_OK;
  if (dtype_kind_of(from) != DTYPE_KIND_FLOAT || dtype_kind_of(to) != DTYPE_KIND_FLOAT)
    return error_set(PTXVM_ERROR_BAD_FORMAT, "%s holds %s, but %s is %s", argument->expected.path,
                     ptxvm_dtype_name(from), run_argument_name(argument), ptxvm_dtype_name(to));
  char *converted = arena_alloc(pool, run_array_bytes(&argument->array));
  if (!converted) return PTXVM_ERROR_OUT_OF_MEMORY;
  const char *source = argument->expected.data;
  for (uint64_t i = 0; i < npy_count(&argument->array.header); i++)
    dtype_store(to, converted + i * ptxvm_dtype_size(to),
                dtype_load(from, source + i * ptxvm_dtype_size(from)));
  *data = converted;
  return PTXVM_OK;
}

// A number's text stands in for it until a variant tells its type, and so keys the journal.
static ptxvm_status set_arguments(tuning *t, ptxvm_context context) {
  run_request *request = &t->request;
  ptxvm_arg *args = arena_array(&request->pool, request->argument_count, sizeof *args);
  ptxvm_tune_output *outputs =
      arena_array(&request->pool, request->argument_count, sizeof *outputs);
  if (!args || !outputs) return PTXVM_ERROR_OUT_OF_MEMORY;
  TRY(run_create_buffers(request, context, args));
  t->options.args = args;
  t->options.arg_count = request->argument_count;
  t->options.outputs = outputs;
  for (size_t i = 0; i < request->argument_count; i++) {
    const run_argument *argument = &request->arguments[i];
    if (argument->role == RUN_NUMBER)
      args[i] = ptxvm_arg_bytes(argument->text, (uint32_t)strlen(argument->text));
    if (!run_argument_is_result(argument)) continue;
    ptxvm_tune_output *output = &outputs[t->options.output_count++];
    *output = (ptxvm_tune_output){run_buffer_of(&args[i]), argument->array.header.dtype, NULL};
    TRY(expected_contents(argument, &request->pool, &output->expected));
  }
  return PTXVM_OK;
}

static ptxvm_status search(tuning *t, ptxvm_context *context) {
  const ptxvm_context_info *info = NULL;
  TRY(ptxvm_context_create(NULL, context));
  TRY(ptxvm_context_get_info(*context, &info));
  t->ranking.device = info->device;
  if (!t->ranking.is_continuation) cli_announce_device(info->device);
  if (!t->request.kernel) TRY(tune_name_only_kernel(&t->request, &t->options, *context));
  TRY(set_arguments(t, *context));
  const ptxvm_tune_kernel kernel = {.name = t->request.kernel,
                                    .compile = &t->request.compile,
                                    .label = cli_value(t->request.args, "label")};
  return ptxvm_tune_search(*context, &kernel, &t->options, NULL);
}

static int report(tuning *t, ptxvm_status status) {
  ptxvm_status printed = PTXVM_OK;
  if (t->ranking.ranked_count + t->ranking.dropped_count > 0) {
    printed = tune_ranking_print(&t->ranking, status == PTXVM_OK, t->report);
  } else if (t->request.json) {
    strbuf json = {0};
    run_report_json_error(&json);
    fputs(strbuf_text(&json), t->report);
    strbuf_free(&json);
  }
  if (fflush(t->report) != 0) return cli_fail("cannot write the report");
  return run_report_failure(status != PTXVM_OK ? status : printed);
}

static int work(void *state, int channel) {
  (void)channel;
  tuning *t = state;
  ptxvm_context context = {0};
  ptxvm_status status = search(t, &context);
  progress_clear(&t->ranking.bar);
  int code =
      status == PTXVM_ERROR_FAULT && t->ranking.has_lost_context ? WORKER_LOST : report(t, status);
  // A kernel may still be running, and anything tidier would wait for it.
  if (t->ranking.has_lost_context) _exit(code);
  if (context.bits) ptxvm_context_release(context);
  return code;
}

static int supervise(tuning *t) {
  for (;;) {
    worker child;
    ptxvm_status status = worker_start(&child, work, t);
    int code = status == PTXVM_OK ? worker_wait(&child) : cli_report(status);
    if (code != WORKER_LOST) return code;
    t->options.restart = false;
    t->ranking.is_continuation = true;
  }
}

static int tune_request(tuning *t) {
  ptxvm_tune_options *options = &t->options;
  ptxvm_status status = read_blocks(t);
  if (status == PTXVM_OK) status = read_axes(t);
  if (status != PTXVM_OK) return cli_report(status);
  options->tolerance = t->request.tolerance;
  options->repeat = t->request.repeat;
  t->ranking.request = &t->request;
  t->report = run_open_report(&t->request);
  return supervise(t);
}

static int run_tune(const cli_args *args) {
  tuning t = {.options = {.size = sizeof t.options,
                          .user = &t,
                          .prepare = bind_numbers,
                          .progress = show_progress,
                          .rank = add_to_ranking}};
  int code = read_options(args, &t.options);
  if (code == CLI_OK) code = run_request_read(args, &t.request);
  if (code == CLI_OK && t.request.argument_count > t.request.parameter_count)
    code = cli_usage_error(args, "tune cannot pass a struct that holds buffers");
  if (code == CLI_OK) code = tune_request(&t);
  run_request_free(&t.request);
  return code;
}

const cli_command tune_command = {
    .name = "tune",
    .synopsis = "FILE [-D NAME=A,B,...] --block SHAPE... --threads SHAPE ARG...",
    .summary = "find a kernel's fastest macros and block shape, and store them",
    .description =
        "Tries every combination of the -D values and the --block shapes. Variants that fail, or\n"
        "whose results differ from --expect or else from the first variant's, are dropped. ARGs\n"
        "are as for run, but no file is written. The same command resumes an interrupted search.\n"
        "On the built-in machine, variants are ranked by their estimated time on an H100.\n"
        "\n"
        "A SHAPE is X[,Y,Z], where each may be an expression of the macros and block.x, block.y "
        "and\n"
        "block.z, with + - * / % ( ), ceil_div, min and max.\n"
        "\n"
        "  ptxvm tune k.cu --kernel scale -D ITEMS=1,2,4 --block 128 --block 256 \\\n"
        "    --threads 1048576/ITEMS random=f32:1048576 zeros=f32:1048576 1048576\n",
    .options =
        (const cli_option[]){
            {"kernel", 'k', "NAME",
             "its C++ name, which may use the macros; optional for a lone kernel", false},
            {"define", 'D', "NAME=A,B,...", "values to try, or one for every variant", false},
            {"block", 0, "SHAPE", "a block shape to try; repeatable", false},
            {"threads", 0, "SHAPE", "how many threads the grid must cover", false},
            {"grid", 0, "SHAPE", "or else how many blocks it has", false},
            {"shared", 0, "BYTES", "dynamic shared memory; may be an expression", false},
            {"repeat", 0, "N", "timed launches of each variant (default 3 to 25)", false},
            {"jobs", 'j', "N", "compile N at once (default: one for each processor)", false},
            {"timeout", 0, "SECONDS", "drop a variant that runs longer (default 60)", false},
            {"label", 0, "TEXT", "store the winner under a label, such as a problem size", false},
            {"check", 0, NULL, "drop variants that the built-in machine's checker faults", false},
            {"restart", 0, NULL, "forget an unfinished search instead of resuming it", false},
            REQUEST_FLAGS,
            COMPILE_FLAGS,
            {0},
        },
    .min_operands = 1,
    .max_operands = CLI_ANY_NUMBER,
    .run = run_tune,
};
