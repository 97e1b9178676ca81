// Starts threads. They leave the host program's signals to its own threads, and have stack enough
// for a compiler. Work that outlives the call that asked for it belongs in base/background.h.
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

enum { THREAD_GROUP_MOST = 256 };

// A zeroed one is empty. One thread at a time may use it.
typedef struct thread_group {
  pthread_t threads[THREAD_GROUP_MOST];
  size_t count; // The child of a fork has none of the threads, so a fork handler zeroes this.
} thread_group;

// Starts one more thread, which debuggers show as `name` (at most 15 characters). False, with no
// error recorded, if the system or the group has no room: callers make do with fewer.
bool thread_start(thread_group *group, const char *name, void *(*run)(void *), void *argument);

// Starts threads until the group has `count`, or one cannot start.
void thread_fill(thread_group *group, size_t count, const char *name, void *(*run)(void *),
                 void *argument);

// Waits for every thread to return, and empties the group.
void thread_join_all(thread_group *group);

// How many processors this thread may run on; at least 1.
size_t thread_processor_count(void);

#endif
