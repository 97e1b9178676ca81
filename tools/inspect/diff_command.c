// ptxvm diff: prints what changed for each kernel between two builds.
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "tools/inspect/json.h"
#include "tools/inspect/limits.h"
#include "tools/inspect/page.h"

typedef enum outcome { CHANGED, ADDED, REMOVED, UNCHANGED, OUTCOME_COUNT } outcome;

static const char *const outcome_names[OUTCOME_COUNT] = {"changed", "added", "removed",
                                                         "unchanged"};

typedef struct comparison {
  bool json;
  const char *page_path;
  page page;
  limits growth;
  strbuf output;
  size_t counts[OUTCOME_COUNT];
  size_t total;
} comparison;

static outcome outcome_of(const ptxvm_artifact_change *change) {
  if (!change->before) return ADDED;
  if (!change->after) return REMOVED;
  return change->differs ? CHANGED : UNCHANGED;
}

static void add_row(table *rows, const char *indent, const char *label, int64_t before,
                    int64_t after) {
  if (before == after) return;
  table_cell(rows, "%s%s", indent, label);
  figure_cell(rows, before);
  table_text(rows, "->");
  figure_cell(rows, after);
  if (before == PTXVM_UNKNOWN || after == PTXVM_UNKNOWN)
    table_text(rows, "");
  else
    table_cell(rows, "%+" PRId64, after - before);
}

static int64_t class_count(const ptxvm_artifact_function *kernel, const char *name) {
  for (size_t i = 0; i < kernel->instruction_mix_count; i++)
    if (strcmp(kernel->instruction_mix[i]->name, name) == 0)
      return (int64_t)kernel->instruction_mix[i]->count;
  return 0;
}

static void add_mix_rows(table *rows, const ptxvm_artifact_function *before,
                         const ptxvm_artifact_function *after) {
  if (!before->instruction_mix || !after->instruction_mix) return;
  for (size_t i = 0; i < before->instruction_mix_count; i++) {
    const char *name = before->instruction_mix[i]->name;
    add_row(rows, "  ", name, class_count(before, name), class_count(after, name));
  }
  for (size_t i = 0; i < after->instruction_mix_count; i++) {
    const char *name = after->instruction_mix[i]->name;
    if (class_count(before, name) == 0) add_row(rows, "  ", name, 0, class_count(after, name));
  }
}

static void append_if_reworded(strbuf *out, const char *label,
                               void (*word)(strbuf *, const ptxvm_artifact_function *),
                               const ptxvm_artifact_change *change) {
  strbuf before = {0};
  strbuf after = {0};
  word(&before, change->before);
  word(&after, change->after);
  if (strcmp(strbuf_text(&before), strbuf_text(&after)) != 0)
    strbuf_printf(out, "  %s: %s -> %s\n", label, strbuf_text(&before), strbuf_text(&after));
  out->failed |= before.failed || after.failed;
  strbuf_free(&before);
  strbuf_free(&after);
}

static ptxvm_status print_differences(strbuf *out, const ptxvm_artifact_change *change) {
  table rows = {.align = "lrlrr", .indent = "  "};
  for (const figure *which = figures; which < figures + FIGURE_COUNT; which++)
    if (which->label)
      add_row(&rows, "", which->label, figure_of(which, change->before),
              figure_of(which, change->after));
  add_mix_rows(&rows, change->before, change->after);
  TRY(table_print(&rows, stdout));
  append_if_reworded(out, "parameters", params_append, change);
  append_if_reworded(out, "launch bounds", launch_bounds_append, change);
  return print_safely(out);
}

static bool same_target(const ptxvm_artifact_image *a, const ptxvm_artifact_image *b) {
  return strcmp(a->kind, b->kind) == 0 &&
         strcmp(a->arch ? a->arch : "", b->arch ? b->arch : "") == 0;
}

static ptxvm_status print_change(strbuf *out, const ptxvm_artifact_change *change, outcome result) {
  strbuf_printf(out, "%-7s  ", outcome_names[result]);
  image_title_append(out, change->before ? change->before_image : change->after_image);
  if (result == CHANGED && !same_target(change->before_image, change->after_image)) {
    strbuf_puts(out, " -> ");
    image_title_append(out, change->after_image);
  }
  strbuf_puts(out, "  ");
  text_append_printable(out, (change->before ? change->before : change->after)->demangled);
  strbuf_putc(out, '\n');
  TRY(print_safely(out));
  return result == CHANGED ? print_differences(out, change) : PTXVM_OK;
}

static void put_side(strbuf *out, const char *key, const ptxvm_artifact_image *image,
                     const ptxvm_artifact_function *kernel) {
  if (!kernel) {
    json_put_null(out, key);
    return;
  }
  json_open(out, key, '{');
  json_put_text(out, "kind", image->kind);
  json_put_text(out, "arch", image->arch);
  json_put_u64(out, "image", image->index);
  json_put_function(out, "kernel", kernel);
  json_close(out, '}');
}

static ptxvm_status take_change(void *user, const ptxvm_artifact_change *change) {
  comparison *run = user;
  outcome result = outcome_of(change);
  run->counts[result]++;
  run->total++;
  limits_check_growth(&run->growth, change);
  if (run->page_path) {
    TRY(page_add(&run->page, outcome_names[result],
                 (const ptxvm_artifact_image *[]){change->before_image, change->after_image},
                 (const ptxvm_artifact_function *[]){change->before, change->after}));
  }
  if (!run->json)
    return result == UNCHANGED ? PTXVM_OK : print_change(&run->output, change, result);
  const ptxvm_artifact_function *kernel = change->after ? change->after : change->before;
  json_new_line(&run->output, 2);
  json_open(&run->output, NULL, '{');
  json_put_text(&run->output, "name", kernel->name);
  json_put_text(&run->output, "demangled", kernel->demangled);
  json_put_text(&run->output, "status", outcome_names[result]);
  put_side(&run->output, "before", change->before_image, change->before);
  put_side(&run->output, "after", change->after_image, change->after);
  json_close(&run->output, '}');
  return json_flush(&run->output);
}

static void print_summary(const comparison *run) {
  if (run->total == 0) return;
  if (run->counts[UNCHANGED] == run->total) {
    printf("no differences in %zu kernel%s\n", run->total, plural(run->total));
    return;
  }
  for (outcome result = CHANGED; result < OUTCOME_COUNT; result++)
    printf("%s%zu %s", result == CHANGED ? "\n" : ", ", run->counts[result], outcome_names[result]);
  putchar('\n');
}

static int compare(comparison *run, const inspect_input builds[2],
                   const ptxvm_artifact_query *query) {
  if (run->json) strbuf_puts(&run->output, "{\"kernels\": [");
  ptxvm_status status =
      ptxvm_artifact_diff(builds[0].artifact, builds[1].artifact, query, take_change, run);
  if (run->json) {
    strbuf_puts(&run->output, "]}");
    if (json_finish(&run->output) != PTXVM_OK) status = PTXVM_ERROR_OUT_OF_MEMORY;
  } else {
    print_summary(run);
  }
  fflush(stdout);
  if (status != PTXVM_OK) return cli_report(status);
  if (run->total > 0) return run->page_path ? page_write(&run->page, run->page_path) : CLI_OK;
  return cli_fail("there are no kernels to compare%s",
                  query->kernel || query->gpu ? " among those chosen" : "");
}

static int open_build(const cli_args *args, const inspect_request *request, const char *path,
                      inspect_input *build) {
  int code = inspect_input_open(args, request, path, build);
  if (code != CLI_OK || build->info->image_count > 0 || build->info->problem_count > 0) return code;
  return report_no_code(path, build->info);
}

static int run_diff(const cli_args *args) {
  inspect_request request;
  inspect_input builds[2] = {0};
  comparison run = {.json = cli_flag(args, "json"), .page_path = cli_value(args, "html")};
  if (!request_read(args, &request) || !limits_read_growth(args, &run.growth)) return CLI_USAGE;
  run.page = (page){.builds = builds, .build_count = 2, .pattern = request.query.kernel};
  int code = open_build(args, &request, args->operands[0], &builds[0]);
  if (code == CLI_OK) code = open_build(args, &request, args->operands[1], &builds[1]);
  if (code == CLI_OK) code = compare(&run, builds, &request.query);
  run.growth.is_any &= code == CLI_OK;
  if (limits_conclude(&run.growth, args->operands[1]) != CLI_OK && code == CLI_OK)
    code = CLI_FAILURE;
  for (size_t i = 0; i < COUNT_OF(builds); i++) inspect_input_close(&builds[i]);
  page_free(&run.page);
  strbuf_free(&run.output);
  return code;
}

static const cli_option options[] = {
    KERNEL_OPTION,
    {"for", 0, "ARCH", "compare only what the driver would pick for this GPU", false},
    {"html", 0, "FILE", "also write a page with both builds' source, PTX and machine code", false},
    {"fail-on-growth", 0, "FIGURES", "fail if any figure grew, or one of those listed", true},
    JSON_OPTION,
    MAX_IMAGE_OPTION,
    SOURCE_OPTIONS,
    {0},
};

const cli_command diff_command = {
    .name = "diff",
    .synopsis = "BEFORE AFTER [--kernel PATTERN] [--for ARCH] [--json]",
    .summary = "show what changed for each kernel between two builds",
    .description = "It takes the files that 'ptxvm inspect' takes, and compares registers, stack,\n"
                   "shared memory, code size, instruction mix, parameters and launch bounds.\n"
                   "Differences are no failure, unless --fail-on-growth is given.\n",
    .options = options,
    .min_operands = 2,
    .max_operands = 2,
    .run = run_diff,
};
