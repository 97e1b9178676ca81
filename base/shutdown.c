// The list of shutdown hooks, kept in the order in which they run.
#include "base/shutdown.h"

#include <pthread.h>

#include "base/error.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static shutdown_hook *hooks;

void shutdown_add(shutdown_hook *hook) {
  pthread_mutex_lock(&lock);
  if (!hook->listed) {
    shutdown_hook **place = &hooks;
    while (*place && (*place)->stage < hook->stage) place = &(*place)->next;
    hook->next = *place;
    hook->listed = true;
    *place = hook;
  }
  pthread_mutex_unlock(&lock);
}

static shutdown_hook *take_first(void) {
  pthread_mutex_lock(&lock);
  shutdown_hook *hook = hooks;
  if (hook) {
    hooks = hook->next;
    hook->listed = false;
  }
  pthread_mutex_unlock(&lock);
  return hook;
}

void ptxvm_shutdown(void) {
  for (shutdown_hook *hook = take_first(); hook; hook = take_first()) hook->run();
  error_clear();
}
