#include "base/thread.h"

#include <sched.h>
#include <signal.h>

#include "base/macros.h"

enum { STACK_BYTES = 16 << 20 }; // NVRTC recurses deeply on templates.

// A thread's own faults stay as the host has them. Blocked, they would kill without running any
// handler, and a kernel that prints to a closed pipe would never end.
static sigset_t signals_of_the_host(void) {
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPIPE};
  sigset_t signals;
  sigfillset(&signals);
  for (size_t i = 0; i < COUNT_OF(faults); i++) sigdelset(&signals, faults[i]);
  return signals;
}

bool thread_start(thread_group *group, const char *name, void *(*run)(void *), void *argument) {
  pthread_attr_t attributes;
  if (group->count == THREAD_GROUP_MOST || pthread_attr_init(&attributes) != 0) return false;
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  sigset_t blocked = signals_of_the_host();
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  bool started = pthread_create(&group->threads[group->count], &attributes, run, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_attr_destroy(&attributes);
  if (started) pthread_setname_np(group->threads[group->count++], name);
  return started;
}

void thread_fill(thread_group *group, size_t count, const char *name, void *(*run)(void *),
                 void *argument) {
  while (group->count < count && thread_start(group, name, run, argument)) continue;
}

void thread_join_all(thread_group *group) {
  while (group->count > 0) pthread_join(group->threads[--group->count], NULL);
}

size_t thread_processor_count(void) {
  cpu_set_t allowed;
  // It fails where there are more processors than the set has bits.
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed)
                                                             : CPU_SETSIZE;
}
