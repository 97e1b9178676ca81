// Work that no call waits for, such as compiling a faster kernel. Jobs run in order, one at a time,
// on a thread that exists only while there are any.
//
// A fork, and the process's exit, first wait for the job that is running, so no library is caught
// with its locks held or loses its statics under a job. After an exit has begun no job starts. In
// the child of a fork, those that were queued start with its first post. A job must not fork or
// exit. It should leave the driver alone, since any thread may be capturing a graph: let it make
// bytes, and let the next call that wants them load them.
#ifndef BASE_BACKGROUND_H
#define BASE_BACKGROUND_H

#include <stdatomic.h>
#include <stdbool.h>

typedef enum background_state {
  BACKGROUND_IDLE, // Never posted, or withdrawn before it ran.
  BACKGROUND_QUEUED,
  BACKGROUND_RUNNING,
  BACKGROUND_DONE,
} background_state;

// Part of its owner, who sets the first two fields, zeroes the rest, and calls background_cancel
// before freeing it.
typedef struct background_job {
  void (*run)(void *argument);
  void *argument;
  _Atomic(background_state) state;
  struct background_job *prev, *next;
} background_job;

// All are thread-safe. The two that wait must not be called under a lock that any job takes.

// Queues the job, unless it is queued or running. If no thread can start, it stays queued.
void background_post(background_job *job);

// One atomic load. Once it is true, all that the job wrote can be read.
static inline bool background_is_done(const background_job *job) {
  return atomic_load_explicit(&job->state, memory_order_acquire) == BACKGROUND_DONE;
}

// Withdraws the job if it is queued, and waits for it if it is running.
void background_cancel(background_job *job);

// Returns when the job is done. One that has not started runs on the calling thread.
void background_finish(background_job *job);

#endif
