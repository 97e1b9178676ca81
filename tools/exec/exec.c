// `ptxvm exec`: becomes another program, with the stand-in libraries in place of NVIDIA's. All that
// it tells them goes through the environment, so it reaches the program's children too.
#include "tools/exec/exec.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/settings.h"
#include "base/strbuf.h"
#include "base/watching.h"
#include "tools/cli.h"
#include "tools/device.h"

enum { CANNOT_RUN = 126, NOT_FOUND = 127 }; // The exit codes that shells use.

static bool is_runnable(const char *path) {
  struct stat file;
  return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

// The file that a shell would run, for mem_free; NULL if there is none.
static char *find_program(const char *name) {
  if (strchr(name, '/')) return mem_strdup(name);
  const char *folders = getenv("PATH");
  for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
    const int length = (int)strcspn(folder, ":");
    char *path = length ? mem_format("%.*s/%s", length, folder, name) : mem_format("./%s", name);
    if (!path || is_runnable(path)) return path;
    mem_free(path);
    folder += length;
    if (!*folder) return NULL;
  }
}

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

static ptxvm_status prepare(const char *program, bool is_watched) {
  const ptxvm_device_info *device = NULL;
  TRY(find_device_untraced(&device));
  if (is_watched && !device->is_vm) return refuse_to_watch_gpu(device->id);
  TRY(exec_check_program(program, device));
  TRY(exec_choose_libraries(device->is_vm));
  cli_announce_device(device);
  return pass_on_device(device);
}

static int refuse_unknown(const char *name) {
  if (is_runnable(name))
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

static int start(const cli_args *args, const char *program) {
  const exec_watch watch = {watching_read(args), cli_flag(args, "json")};
  bool is_watched = watching_is_on(&watch.flags);
  if (watch.json && !is_watched) return cli_usage_error(args, "--json needs --check or --profile");
  if (access(program, X_OK) != 0) return refuse_unrunnable(program);
  ptxvm_status status = prepare(program, is_watched);
  if (status != PTXVM_OK) return cli_report(status);
  return is_watched ? exec_watched(&watch, program, args->operands)
                    : exec_become(program, args->operands);
}

static int run_exec(const cli_args *args) {
  char *program = find_program(args->operands[0]);
  if (!program) return refuse_unknown(args->operands[0]);
  int code = start(args, program);
  mem_free(program);
  return code;
}

const cli_command exec_command = {
    .name = "exec",
    .synopsis = "PROGRAM [ARGS...]",
    .summary = "run an unmodified CUDA program on the GPU or the built-in machine",
    .description =
        "PROGRAM uses CUDA's runtime API or its driver API, or starts programs that do. Options\n"
        "go before it. Its exit code is passed on. Build it with the shared runtime:\n"
        "\n"
        "  nvcc -cudart shared add.cu -o add\n"
        "  ptxvm exec --device vm ./add\n"
        "  ptxvm exec --trace ./add\n",
    .options =
        (const cli_option[]){
            WATCHING_FLAGS,
            {"json", 0, NULL, "print the report as JSON, and the program's output on stderr",
             false},
            {0},
        },
    .min_operands = 1,
    .max_operands = CLI_ANY_NUMBER,
    .options_end_at_operand = true,
    .run = run_exec,
};
