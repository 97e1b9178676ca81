// A child process for work that may meet a kernel fault, after which a GPU serves that process no
// more. The parent must not have touched a device, since CUDA does not survive a fork.
#ifndef TOOLS_RUN_WORKER_H
#define TOOLS_RUN_WORKER_H

#include <ptxvm/core.h>
#include <sys/types.h>

// Zeroed, there is none.
typedef struct worker {
  pid_t pid;
  int channel; // A socket that keeps messages apart; the child gets its other end.
} worker;

// The child exits with what `work` returns, and dies with its parent.
ptxvm_status worker_start(worker *child, int (*work)(void *state, int channel), void *state);

// Waits for the child and gives its exit code. If a signal ended it, says so and gives CLI_FAILURE.
int worker_wait(worker *child);

// Ends the child at once, if there is one.
void worker_kill(worker *child);

#endif
