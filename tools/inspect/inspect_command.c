// ptxvm inspect: visits a file's images, and lists, draws, disassembles or extracts each.
#include <inttypes.h>
#include <malloc.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/mem.h"
#include "base/text.h"
#include "tools/inspect/fit.h"
#include "tools/inspect/json.h"
#include "tools/inspect/limits.h"
#include "tools/inspect/listing.h"
#include "tools/inspect/page.h"
#include "tools/inspect/ranking.h"
#include "tools/inspect/sass_text.h"
#include "tools/inspect/sizes.h"

enum { KERNELS_IN_SUMMARY = 10, OUTPUT_BUFFER_BYTES = 1 << 16, KEPT_FREE_BYTES = 16 << 20 };

typedef enum view {
  VIEW_LIST,
  VIEW_JSON,
  VIEW_SIZES,
  VIEW_CFG,
  VIEW_SASS,
  VIEW_HTML,
  VIEW_SORTED,
  VIEW_QUIET,
  VIEW_COUNT
} view;

static const char *const view_options[VIEW_COUNT] = {NULL,   "json", "sizes", "cfg",
                                                     "sass", "html", "sort",  "quiet"};

typedef struct inspection {
  const char *path;
  inspect_request request;
  view view;
  listing_style style;
  const char *folder; // To extract into, or NULL.
  bool must_fit, names_all;
  inspect_input input;
  const ptxvm_artifact_info *info;
  limits limits;
  ranking ranking;
  page page;
  size_t unfit_kernel_count;
  strbuf output;
  strbuf problems; // In JSON.
  size_totals sizes;
  size_t problem_count, match_count, shown_count, extracted_count;
  size_t fitting_count, misfit_count; // Of the modules that have kernels.
  size_t last_misfit;                 // Its module plus one.
} inspection;

static void note_problem(inspection *run, const ptxvm_artifact_problem *problem,
                         const ptxvm_artifact_image *image) {
  run->problem_count++;
  json_put_problem(&run->problems, problem, image ? (int64_t)image->index : PTXVM_UNKNOWN);
  fflush(stdout);
  if (image && run->info->image_count > 1)
    cli_note("%s: offset %" PRIu64 " (0x%" PRIx64 "): image %zu: %s", run->path, problem->offset,
             problem->offset, image->index, problem->reason);
  else
    cli_note("%s: offset %" PRIu64 " (0x%" PRIx64 "): %s", run->path, problem->offset,
             problem->offset, problem->reason);
}

// The linker adds modules that hold no kernels. Nothing needs them, so they are passed over.
static void note_fit(inspection *run, const ptxvm_artifact_image *image) {
  bool matters =
      image->kernel_count > 0 || run->info->module_count == 1 || strcmp(image->kind, "ltoir") == 0;
  run->fitting_count += image->selected && matters;
  if (!image->no_fit || !matters || run->last_misfit == image->module + 1) return;
  run->last_misfit = image->module + 1;
  run->misfit_count++;
  if (run->view == VIEW_LIST)
    printf("\nmodule %zu will not run: %s\n", image->module, image->no_fit);
}

static ptxvm_status write_to_file(void *path, const void *data, size_t size) {
  return file_write(path, data, size);
}

// The name is made of numbers and of fixed words, never of text from the file.
static ptxvm_status extract(inspection *run, const ptxvm_artifact_image *image) {
  if (run->extracted_count++ == 0) TRY(file_make_folders(run->folder));
  char *path = mem_format("%s/%04zu.%s.%s", run->folder, image->index,
                          image->arch ? image->arch : "any", image->kind);
  if (!path) return PTXVM_ERROR_OUT_OF_MEMORY;
  ptxvm_status status =
      ptxvm_artifact_write_image(run->input.artifact, image->index, write_to_file, path);
  mem_free(path);
  return status;
}

static ptxvm_status print_text(void *user, const void *data, size_t size) {
  inspection *run = user;
  strbuf_append(&run->output, data, size);
  return print_safely(&run->output);
}

static ptxvm_status print_sass(void *user, const void *data, size_t size) {
  (void)size;
  inspection *run = user;
  TRY(sass_append_with_source(&run->output, data, &run->page.sources));
  return print_safely(&run->output);
}

static ptxvm_status show_code(inspection *run, const ptxvm_artifact_image *image) {
  const char *kernel = run->request.query.kernel;
  size_t count =
      image->kernel_count + (kernel || run->view == VIEW_SASS ? image->function_count : 0);
  if (count == 0 || image->problem ||
      strcmp(image->kind, run->view == VIEW_CFG ? "ptx" : "cubin") != 0)
    return PTXVM_OK;
  if (run->shown_count++ > 0 || run->view == VIEW_SASS) {
    strbuf_printf(&run->output, "// image %zu: ", image->index);
    image_title_append(&run->output, image);
    strbuf_putc(&run->output, '\n');
  }
  if (run->view == VIEW_CFG)
    return ptxvm_artifact_write_cfg(run->input.artifact, image->index, kernel, print_text, run);
  return ptxvm_artifact_write_sass(run->input.artifact, image->index, kernel, print_sass, run);
}

static ptxvm_status show(inspection *run, const ptxvm_artifact_image *image) {
  if (run->view == VIEW_CFG || run->view == VIEW_SASS) return show_code(run, image);
  if (run->view == VIEW_SORTED) return ranking_add(&run->ranking, image);
  for (size_t i = 0; run->view == VIEW_HTML && i < image->kernel_count; i++)
    TRY(page_add(&run->page, NULL, &image, &image->kernels[i]));
  if (run->view != VIEW_LIST && run->view != VIEW_SIZES) return PTXVM_OK;
  TRY(sizes_add(&run->sizes, image));
  return run->view == VIEW_LIST ? listing_print(image, &run->style) : PTXVM_OK;
}

static ptxvm_status take_image(void *user, const ptxvm_artifact_image *image) {
  inspection *run = user;
  const ptxvm_artifact_query *query = &run->request.query;
  size_t matches = image->kernel_count + image->function_count;
  if (image->problem) note_problem(run, image->problem, image);
  if (image->problem && matches == 0) return PTXVM_OK;
  run->match_count += matches;
  note_fit(run, image);
  limits_check(&run->limits, image);
  if (query->kernel && matches == 0) return PTXVM_OK;
  if (run->view == VIEW_JSON) {
    json_put_image(&run->output, image, query->gpu != NULL);
    TRY(json_flush(&run->output));
  }
  if (query->gpu && !image->selected) return PTXVM_OK;
  if (run->folder && !image->problem) TRY(extract(run, image));
  return show(run, image);
}

static ptxvm_status print_opening(inspection *run) {
  const ptxvm_artifact_info *info = run->info;
  if (run->view == VIEW_JSON) {
    json_open(&run->output, NULL, '{');
    json_put_text(&run->output, "format", info->format);
    json_put_u64(&run->output, "file_bytes", info->file_bytes);
    json_put_text(&run->output, "gpu", run->request.query.gpu);
    json_open(&run->output, "images", '[');
  } else if ((run->view == VIEW_LIST || run->view == VIEW_SIZES || run->view == VIEW_SORTED) &&
             info->image_count > 0) {
    text_append_printable(&run->output, run->path);
    strbuf_printf(&run->output, ": %s file of ", info->format);
    text_append_bytes(&run->output, info->file_bytes);
    strbuf_printf(&run->output, ", %zu image%s in %zu module%s\n", info->image_count,
                  plural(info->image_count), info->module_count, plural(info->module_count));
    return print_safely(&run->output);
  }
  return PTXVM_OK;
}

static ptxvm_status print_closing(inspection *run) {
  if (run->view == VIEW_JSON) {
    TRY(strbuf_status(&run->problems));
    strbuf_printf(&run->output, "], \"problems\": [%s]}", strbuf_text(&run->problems));
    return json_finish(&run->output);
  }
  if (run->view == VIEW_SORTED) return ranking_print(&run->ranking, run->style.occupancy);
  if (run->view != VIEW_SIZES && run->info->image_count <= 1) return PTXVM_OK;
  return sizes_print(&run->sizes, run->info->file_bytes,
                     run->view == VIEW_SIZES ? SIZE_MAX : KERNELS_IN_SUMMARY);
}

// Says which kernels will not run, before a listing that may be long. Where the output is for
// another program, only a failure of --require is said, and on stderr.
static ptxvm_status answer_fit(inspection *run) {
  bool is_for_people =
      run->view == VIEW_LIST || run->view == VIEW_SORTED || run->view == VIEW_QUIET;
  if (!run->request.query.gpu || !(is_for_people || run->must_fit)) return PTXVM_OK;
  strbuf answer = {0};
  ptxvm_status status =
      fit_judge(&run->input, &run->request.query, run->names_all ? SIZE_MAX : KERNELS_IN_SUMMARY,
                &answer, &run->unfit_kernel_count);
  if (is_for_people || run->unfit_kernel_count > 0)
    fputs(strbuf_text(&answer), is_for_people ? stdout : stderr);
  strbuf_free(&answer);
  return status;
}

static ptxvm_status inspect_file(inspection *run) {
  run->info = run->input.info;
  run->style.details |= run->info->image_count == 1;
  TRY(print_opening(run));
  TRY(answer_fit(run));
  TRY(ptxvm_artifact_visit(run->input.artifact, &run->request.query, take_image, run));
  for (size_t i = 0; i < run->info->problem_count; i++)
    note_problem(run, run->info->problems[i], NULL);
  return print_closing(run);
}

// Says what else the user should know, and returns the exit code.
static int conclude(const inspection *run) {
  const ptxvm_artifact_query *query = &run->request.query;
  fflush(stdout);
  if (run->extracted_count > 0)
    cli_note("wrote %zu image%s to %s", run->extracted_count, plural(run->extracted_count),
             run->folder);
  if (run->info->image_count == 0) return report_no_code(run->path, run->info);
  if (run->problem_count > 0) return CLI_FAILURE;
  if (query->kernel && run->match_count == 0)
    return cli_fail("%s: no kernel matches '%s'; without --kernel, all are listed", run->path,
                    query->kernel);
  if (run->misfit_count > 0 && run->fitting_count == 0)
    return cli_fail("%s: no image fits %s", run->path, query->gpu);
  if (run->must_fit && run->unfit_kernel_count > 0)
    return cli_fail("%s: %zu kernel%s will not run on %s", run->path, run->unfit_kernel_count,
                    plural(run->unfit_kernel_count), query->gpu);
  if (run->misfit_count > 0)
    cli_note("%s: %zu of %zu modules will not run on %s", run->path, run->misfit_count,
             run->misfit_count + run->fitting_count, query->gpu);
  if (run->view == VIEW_CFG && run->shown_count == 0)
    return cli_fail("%s: flow graphs are drawn from PTX, and no such kernel is there as PTX",
                    run->path);
  if (run->view == VIEW_SASS && run->shown_count == 0)
    return cli_fail("%s: no such kernel is there as a cubin; --arch makes one from a PTX file",
                    run->path);
  return CLI_OK;
}

static bool read_view(const cli_args *args, view *chosen) {
  for (view next = VIEW_JSON; next < VIEW_COUNT; next++) {
    if (!cli_flag(args, view_options[next])) continue;
    if (*chosen != VIEW_LIST) {
      cli_usage_error(args, "--%s and --%s cannot be combined", view_options[*chosen],
                      view_options[next]);
      return false;
    }
    *chosen = next;
  }
  return true;
}

static bool read_block(const cli_args *args, uint64_t *threads) {
  enum { MOST_THREADS = 1024 };
  ptxvm_dim3 block = {0};
  if (!cli_extent(args, "block", &block)) return false;
  *threads = min_u64((uint64_t)block.x * block.y, UINT32_MAX) * block.z;
  if (*threads <= MOST_THREADS) return true;
  cli_usage_error(args, "--block takes from 1 to %d threads, not '%s'", MOST_THREADS,
                  cli_value(args, "block"));
  return false;
}

static bool read_options(const cli_args *args, inspection *run) {
  ptxvm_artifact_query *query = &run->request.query;
  uint64_t block = 0;
  if (!request_read(args, &run->request) || !read_view(args, &run->view) ||
      !read_block(args, &block) ||
      !cli_bytes(args, "shared", 0, UINT32_MAX, &query->dynamic_shared_bytes))
    return false;
  if (block == 0 && cli_flag(args, "shared")) {
    cli_usage_error(args, "--shared counts towards occupancy, so it needs --block");
    return false;
  }
  run->must_fit = cli_flag(args, "require");
  if (run->must_fit && !query->gpu) {
    cli_usage_error(args, "--require needs --for, to name the GPU");
    return false;
  }
  const char *order = cli_value(args, "sort");
  if (order && strcmp(order, "name") != 0) {
    run->ranking.by = figure_read(args, "sort", order, strlen(order));
    if (!run->ranking.by) return false;
  }
  run->names_all = cli_flag(args, "verbose");
  run->page = (page){.builds = &run->input, .build_count = 1, .pattern = query->kernel};
  query->block_threads = (uint32_t)block;
  run->folder = cli_value(args, "extract");
  run->style = (listing_style){.details = cli_flag(args, "verbose") || query->kernel,
                               .occupancy = block > 0,
                               .gpu = query->gpu};
  return limits_read(args, &run->limits);
}

static int run_inspect(const cli_args *args) {
  static char buffer[OUTPUT_BUFFER_BYTES];
  inspection run = {.path = args->operands[0]};
  if (!read_options(args, &run)) return CLI_USAGE;
  // Else malloc returns each image's memory to the system, and the next one faults it in again.
  mallopt(M_TRIM_THRESHOLD, KEPT_FREE_BYTES);
  mallopt(M_MMAP_THRESHOLD, KEPT_FREE_BYTES / 8);
  setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
  int code = inspect_input_open(args, &run.request, run.path, &run.input);
  if (code == CLI_OK) code = cli_report(inspect_file(&run));
  run.limits.is_any &= code == CLI_OK;
  if (code == CLI_OK) code = conclude(&run);
  if (code == CLI_OK && run.view == VIEW_HTML)
    code = page_write(&run.page, cli_value(args, "html"));
  if (limits_conclude(&run.limits, run.path) != CLI_OK && code == CLI_OK) code = CLI_FAILURE;
  inspect_input_close(&run.input);
  page_free(&run.page);
  arena_free(&run.ranking.pool);
  sizes_free(&run.sizes);
  strbuf_free(&run.output);
  strbuf_free(&run.problems);
  return code;
}

static const cli_option options[] = {
    KERNEL_OPTION,
    {"for", 0, "ARCH", "show what the driver would pick for this GPU, such as sm_86", false},
    {"block", 0, "THREADS", "show each kernel's occupancy at this block size", false},
    {"shared", 0, "BYTES", "dynamic shared memory for each block, with --block", false},
    {"verbose", 'v', NULL, "show every kernel's parameters and instruction mix", false},
    {"sizes", 0, NULL, "show only which architectures and kernels take the space", false},
    {"cfg", 0, NULL, "print the PTX kernels' flow graphs as DOT", false},
    {"sass", 0, NULL, "print the cubins' machine code and source lines, through nvdisasm", false},
    {"html", 0, "FILE", "write a page with source, PTX and machine code side by side", false},
    {"sort", 0, "FIGURE", "show one table of all kernels, the worst first; or by name", false},
    {"quiet", 'q', NULL, "show no listing, only what --for and --limit find", false},
    {"limit", 0, "FIGURE=N", "fail if a kernel is past it, as in spills=0; repeatable", false},
    {"require", 0, NULL, "with --for, fail unless every kernel runs there", false},
    {"extract", 0, "DIR", "write each image to a file in DIR", false},
    JSON_OPTION,
    MAX_IMAGE_OPTION,
    SOURCE_OPTIONS,
    {0},
};

const cli_command inspect_command = {
    .name = "inspect",
    .synopsis = "FILE [--kernel PATTERN] [--for ARCH] [--block THREADS] [--json]",
    .summary = "show a file's GPU code, and what each kernel needs",
    .description =
        "FILE is PTX, a cubin or a fatbin, or an executable, library, object or archive\n"
        "that holds fatbins. No GPU and no toolkit are needed. Sizes are in bytes.\n"
        "A .cu file is compiled first, with NVRTC.\n"
        "\n"
        "  ptxvm inspect app --for sm_86 --block 256\n"
        "  ptxvm inspect k.cu -DTILE=32 --html k.html\n"
        "  ptxvm inspect app -q --for sm_86 --require --limit spills=0\n"
        "  ptxvm inspect k.ptx --kernel reduce --cfg | dot -Tsvg > reduce.svg\n",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .run = run_inspect,
};
