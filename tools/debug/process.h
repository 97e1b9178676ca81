// The process that is debugged: a child that does what `run` or `exec` would, and whose launches
// connect to this one.
#ifndef TOOLS_DEBUG_PROCESS_H
#define TOOLS_DEBUG_PROCESS_H

#include <limits.h>
#include <sys/types.h>

#include "tools/cli.h"

// clang-format off
#define DEBUG_FLAGS \
  {"dap", 0, NULL, "speak the Debug Adapter Protocol on standard input and output", false}, \
  {"host-memory", 0, NULL, "let a PROGRAM's kernels reach ordinary host memory", false}
// clang-format on

// Whether the operands are a program and its arguments, and not a kernel's file and its ARGs.
bool process_is_program(const cli_args *args);

typedef struct process {
  const cli_args *args;
  pid_t pid;    // 0 while there is none.
  int listener; // For its launches.
  int signals;  // Readable after SIGINT or SIGCHLD.
  int output;   // What it writes, if that is captured; else -1.
  char folder[PATH_MAX];
  char socket_path[PATH_MAX];
} process;

// Close it even if this fails. There is only one at a time, since it handles the two signals.
ptxvm_status process_open(process *p, const cli_args *args);
void process_close(process *p);

ptxvm_status process_start(process *p, bool captures_output);
void process_kill(process *p);

// True once, when it has ended. The code is a shell's: 128 more than a fatal signal.
bool process_has_ended(process *p, int *code);

// Whether Ctrl-C was pressed since the last call.
bool process_take_interrupt(void);

#endif
