// The host program's log callback.
#include "base/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/error.h"

// Held during the callback, so that its `user` can be freed once it has been replaced.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(ptxvm_log_callback) receiver;
static void *receiver_user;

void ptxvm_set_log_callback(ptxvm_log_callback callback, void *user) {
  pthread_mutex_lock(&lock);
  receiver = callback;
  receiver_user = user;
  pthread_mutex_unlock(&lock);
}

void log_message(ptxvm_log_level level, const char *format, ...) {
  if (!receiver) return;
  char text[ERROR_MESSAGE_BYTES];
  va_list args;
  va_start(args, format);
  vsnprintf(text, sizeof text, format, args);
  va_end(args);
  pthread_mutex_lock(&lock);
  ptxvm_log_callback callback = receiver;
  if (callback) callback(receiver_user, level, text);
  pthread_mutex_unlock(&lock);
}
