// `ptxvm exec`: becomes another program, with the stand-in libraries in place of NVIDIA's. All that
// it tells them goes through the environment, so it reaches the program's children too.
#include "tools/exec/exec.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/path.h"
#include "base/settings.h"
#include "base/strbuf.h"
#include "base/watching.h"
#include "tools/cli.h"
#include "tools/device.h"
#include "tools/nvcc.h"

enum { CANNOT_RUN = 126, NOT_FOUND = 127 }; // The exit codes that shells use.

// The trace is the program's, so this process's own calls must stay out of it. The file's path is
// made absolute, since the program may change its folder.
static ptxvm_status find_device_untraced(const ptxvm_device_info **device) {
  const char *setting = setting_text("PTXVM_TRACE");
  if (!setting || strcmp(setting, "0") == 0) return ptxvm_device_get_info(NULL, device);
  char *folder = setting[0] == '/' || strcmp(setting, "1") == 0 ? NULL : getcwd(NULL, 0);
  char *trace = folder ? mem_format("%s/%s", folder, setting) : mem_strdup(setting);
  free(folder);
  if (!trace) return PTXVM_ERROR_OUT_OF_MEMORY;
  unsetenv("PTXVM_TRACE");
  ptxvm_status status = ptxvm_device_get_info(NULL, device);
  setenv("PTXVM_TRACE", trace, 1);
  mem_free(trace);
  return status;
}

// Programs ask for device 0 by number, so a GPU that was named becomes the only one they see.
static ptxvm_status show_only(const ptxvm_device_info *gpu) {
  strbuf name = {0};
  strbuf_puts(&name, "GPU");
  for (size_t i = 0; i < sizeof gpu->uuid; i++) {
    bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    strbuf_printf(&name, "%s%02x", starts_group ? "-" : "", gpu->uuid[i]);
  }
  ptxvm_status status = strbuf_status(&name);
  if (status == PTXVM_OK) setenv("CUDA_VISIBLE_DEVICES", strbuf_text(&name), 1);
  strbuf_free(&name);
  return status;
}

static ptxvm_status pass_on_device(const ptxvm_device_info *device) {
  if (!device->is_vm && device->ordinal > 0) TRY(show_only(device));
  setenv("PTXVM_VM_LOG", "faults", 0); // A result code alone does not say where a kernel faulted.
  setenv("PTXVM_DEVICE", device->is_vm ? device->id : "gpu", 1);
  return PTXVM_OK;
}

// On a GPU a program needs no stand-in, but the tracer cannot see into NVIDIA's runtime.
static ptxvm_status prepare(const cli_args *args, bool is_watched,
                            const ptxvm_device_info **found) {
  TRY(find_device_untraced(found));
  const ptxvm_device_info *device = *found;
  if (is_watched && !device->is_vm) return refuse_to_watch_gpu(device->id);
  if (cli_flag(args, "host-memory")) {
    if (!device->is_vm)
      return error_set(PTXVM_ERROR_UNSUPPORTED,
                       "--host-memory needs the built-in machine, and %s is a GPU: use --device vm",
                       device->id);
    setenv("PTXVM_VM_HOST_MEMORY", "1", 1);
  }
  if (device->is_vm || setting_is_on("PTXVM_TRACE")) TRY(exec_choose_libraries(device->is_vm));
  return pass_on_device(device);
}

static int refuse_unknown(const char *name) {
  if (path_is_program(name))
    cli_note("%s is not on PATH; write ./%s for the one in this folder", name, name);
  else
    cli_note("there is no program %s on PATH", name);
  return NOT_FOUND;
}

static int refuse_unrunnable(const char *program) {
  const int reason = errno;
  cli_note("cannot run %s: %s", program, strerror(reason));
  return reason == ENOENT ? NOT_FOUND : CANNOT_RUN;
}

// Replacing this process passes on the exit code, the signals and the terminal at no cost.
int exec_become(const char *program, char **arguments) {
  execvp(program, arguments);
  return refuse_unrunnable(program);
}

static int start(const cli_args *args, const char *program, bool is_source) {
  const exec_watch watch = {watching_read(args), cli_flag(args, "json"),
                            cli_flag(args, "require-launch")};
  bool is_watched = watching_is_on(&watch.flags) || watch.flags.first_nan;
  if (watch.json && !is_watched)
    return cli_usage_error(args, "--json needs --check or --profile, or --first-nan");
  if (watch.requires_launch && !watch.flags.tools.check)
    return cli_usage_error(args, "--require-launch needs --check");
  if (access(program, is_source ? R_OK : X_OK) != 0) return refuse_unrunnable(program);
  const ptxvm_device_info *device = NULL;
  char built[PATH_MAX];
  ptxvm_status status = prepare(args, is_watched, &device);
  if (is_source && watch.flags.first_nan) nvcc_add_flag("-lineinfo");
  if (status == PTXVM_OK && is_source) status = exec_build(program, device, built);
  if (status == PTXVM_OK && !is_source && device->is_vm)
    status = exec_check_program(program, device);
  if (status != PTXVM_OK) return cli_report(status);
  cli_announce_device(device);
  exec_offer_nvcc(args->operands);
  if (is_source) program = built;
  return is_watched ? exec_watched(&watch, program, args->operands)
                    : exec_become(program, args->operands);
}

static int run_exec(const cli_args *args) {
  const char *name = args->operands[0];
  const bool is_source = exec_is_source(name);
  char path[PATH_MAX];
  if (is_source || strchr(name, '/')) return start(args, name, is_source);
  return path_find_program(name, path) ? start(args, path, false) : refuse_unknown(name);
}

const cli_command exec_command = {
    .name = "exec",
    .synopsis = "PROGRAM [ARGS...]",
    .summary = "run an unmodified CUDA program on the GPU or the built-in machine",
    .description = "PROGRAM uses CUDA's runtime API or its driver API, or starts programs that do. "
                   "A .cu file\n"
                   "is first built with nvcc. Options go before it. Its exit code is passed on.\n"
                   "\n"
                   "  ptxvm exec hello.cu\n"
                   "  ptxvm exec --device vm --check ./add\n"
                   "  ptxvm exec --device vm python -m pytest\n"
                   "  ptxvm exec --trace ./add\n",
    .options =
        (const cli_option[]){
            WATCHING_FLAGS,
            FIRST_NAN_FLAG,
            {"json", 0, NULL, "print the report as JSON, and the program's output on stderr",
             false},
            {"require-launch", 0, NULL, "with --check, fail if no kernel was launched", false},
            {"host-memory", 0, NULL, "let kernels on the machine reach ordinary host memory",
             false},
            {0},
        },
    .min_operands = 1,
    .max_operands = CLI_ANY_NUMBER,
    .options_end_at_operand = true,
    .run = run_exec,
};
