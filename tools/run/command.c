// ptxvm run: any kernel, from its file to a checked and timed result, with no host code.
//
// request and argument read the command line; build, binding and trial run the kernel on a device;
// verdict checks the results; session puts those in order and reports; watch repeats it on edits.
#include "tools/run/command.h"

#include <signal.h>
#include <stdlib.h>

#include "tools/run/inquiry.h"
#include "tools/run/session.h"
#include "tools/run/watch.h"

static int read_launch(const cli_args *args, ptxvm_launch_options *launch) {
  uint64_t shared = 0;
  if (!cli_extent(args, "grid", &launch->grid) || !cli_extent(args, "block", &launch->block) ||
      !cli_extent(args, "cluster", &launch->cluster) ||
      !cli_bytes(args, "shared", 0, UINT32_MAX, &shared))
    return CLI_USAGE;
  if (launch->grid.x == 0 || launch->block.x == 0)
    return cli_usage_error(args, "run needs --grid and --block");
  launch->shared_bytes = shared;
  launch->cooperative = cli_flag(args, "cooperative");
  return CLI_OK;
}

// The debugger looks for the NaN itself, so as to stop there.
static void prepare_for_debugger(run_plan *plan) {
  plan->request.compile.debug = true;
  plan->request.repeat = 0;
  if (plan->watch.first_nan) setenv("PTXVM_FIRST_NAN", "1", 1);
  plan->watch.first_nan = false;
}

static int carry_out(const cli_args *args, run_plan *plan, bool is_debugged) {
  plan->linked = cli_all_values(args, "link", &plan->request.pool, &plan->linked_count);
  if (!plan->linked) return cli_report(PTXVM_ERROR_OUT_OF_MEMORY);
  plan->compare = cli_flag(args, "compare");
  plan->keep = cli_flag(args, "keep");
  plan->watch = watching_read(args);
  plan->request.compile.line_info |=
      watching_is_on(&plan->watch) || plan->watch.first_nan || plan->question_count > 0;
  if (is_debugged) prepare_for_debugger(plan);
  plan->report = run_open_report(&plan->request);
  if (cli_flag(args, "watch")) return run_watch(plan);
  run_session session = {0};
  int code = run_session_run(&session, plan);
  run_session_close(&session);
  return code;
}

int run_from_arguments(const cli_args *args, bool is_debugged) {
  signal(SIGPIPE, SIG_DFL); // Were it ignored, a kernel could print to nobody for ever.
  run_plan plan = {0};
  int code = read_launch(args, &plan.launch);
  if (code == CLI_OK) code = run_request_read(args, &plan.request);
  if (code == CLI_OK) code = run_read_questions(args, &plan);
  if (code == CLI_OK) code = carry_out(args, &plan, is_debugged);
  run_request_free(&plan.request);
  return code;
}

static int run_kernel(const cli_args *args) { return run_from_arguments(args, false); }

const cli_command run_command = {
    .name = "run",
    .synopsis = "FILE --kernel NAME --grid X[,Y,Z] --block X[,Y,Z] [--shared BYTES] ARG...",
    .summary = "run a kernel from a .cu, .ptx, .cubin or .fatbin, with no host code",
    .description =
        "Each ARG fills one parameter. It is a number, typed by the parameter (write f32:1.5\n"
        "where a bare cubin does not tell the type), or a buffer:\n"
        "\n"
        "  in=a.npy                  read from a file\n"
        "  inout=a.npy               read, and written back\n"
        "  out=c.npy:f32:1024x1024   starts as zeros, and is written\n"
        "  zeros=f32:1024            starts as zeros\n"
        "  random=f32:1024           floats from 0 to 1, integers from 0 to 255\n"
        "\n"
        "No file is written unless the run and all its checks succeed, or --keep is given.\n"
        "\n"
        "  ptxvm run saxpy.cu --kernel saxpy --grid 4 --block 256 1000 2.5 in=x.npy inout=y.npy\n",
    .options =
        (const cli_option[]){
            RUN_FLAGS,
            {"watch", 0, NULL, "run again whenever the file or one of its headers changes", false},
            {"compare", 0, NULL, "run on the GPU and the built-in machine, and compare", false},
            {0},
        },
    .min_operands = 1,
    .max_operands = CLI_ANY_NUMBER,
    .run = run_kernel,
};
