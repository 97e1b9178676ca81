// Each thread's error, in thread-local buffers so that running out of memory can be reported.
#include "base/error.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

typedef struct thread_error {
  ptxvm_error view;
  unsigned holds;
  char message[ERROR_MESSAGE_BYTES];
  char file[ERROR_FILE_BYTES];
} thread_error;

static _Thread_local thread_error current;

// A log has no size limit. It comes from malloc, not from the host's allocator, because it lives
// until its thread exits, which may be after ptxvm_shutdown.
static pthread_key_t log_key;
static bool have_log_key;
static pthread_once_t log_key_once = PTHREAD_ONCE_INIT;

static void create_log_key(void) { have_log_key = pthread_key_create(&log_key, free) == 0; }

static void replace_log(const char *text) {
  pthread_once(&log_key_once, create_log_key);
  if (!have_log_key) return;
  char *old = pthread_getspecific(log_key);
  char *copy = text ? strdup(text) : NULL;
  if (pthread_setspecific(log_key, copy) != 0) {
    free(copy);
    return;
  }
  free(old);
  current.view.log = copy ? copy : "";
}

// Formats into a message buffer. Text that does not fit ends in "...", at a character boundary.
PRINTF_LIKE(2, 0) static void format_message(char *buffer, const char *format, va_list args) {
  if (text_vformat(buffer, ERROR_MESSAGE_BYTES, format, args) < ERROR_MESSAGE_BYTES) return;
  size_t end = ERROR_MESSAGE_BYTES - sizeof "...";
  while (end > 0 && ((unsigned char)buffer[end] & 0xC0) == 0x80) end--;
  memcpy(buffer + end, "...", sizeof "...");
}

PRINTF_LIKE(1, 2) static void replace_message(const char *format, ...) {
  char text[ERROR_MESSAGE_BYTES];
  va_list args;
  va_start(args, format);
  format_message(text, format, args);
  va_end(args);
  memcpy(current.message, text, strlen(text) + 1);
}

static void start_error(ptxvm_status status, const char *message) {
  if (current.view.log && current.view.log[0]) replace_log(NULL);
  memcpy(current.message, message, strlen(message) + 1);
  current.file[0] = '\0';
  current.view = (ptxvm_error){
      .status = status,
      .message = current.message,
      .driver_call = "",
      .log = "",
      .file = current.file,
  };
}

const ptxvm_error *ptxvm_last_error(void) {
  if (!current.view.message) start_error(PTXVM_OK, "");
  return &current.view;
}

void error_record(ptxvm_status status, const char *format, ...) {
  if (current.holds) return;
  char text[ERROR_MESSAGE_BYTES];
  va_list args;
  va_start(args, format);
  format_message(text, format, args);
  va_end(args);
  start_error(status, text);
}

ptxvm_status error_record_errno(int number, const char *format, ...) {
  char text[ERROR_MESSAGE_BYTES];
  char reason[128];
  va_list args;
  va_start(args, format);
  format_message(text, format, args);
  va_end(args);
  ptxvm_status status = number == ENOENT   ? PTXVM_ERROR_NOT_FOUND
                        : number == ENOMEM ? PTXVM_ERROR_OUT_OF_MEMORY
                                           : PTXVM_ERROR_IO;
  error_record(status, "%s: %s", text, strerror_r(number, reason, sizeof reason));
  return status;
}

ptxvm_status error_prefix(const char *format, ...) {
  if (current.holds) return error_current_status();
  char text[ERROR_MESSAGE_BYTES];
  va_list args;
  va_start(args, format);
  format_message(text, format, args);
  va_end(args);
  replace_message("%s: %s", text, ptxvm_last_error()->message);
  return error_current_status();
}

void error_attach_driver(const char *call, int result) {
  if (current.holds) return;
  current.view.driver_call = call;
  current.view.driver_result = result;
}

void error_attach_log(const char *log) {
  if (!current.holds) replace_log(log && log[0] ? log : NULL);
}

void error_attach_position(const char *file, uint32_t line, uint32_t column) {
  if (current.holds) return;
  if (file != current.file) snprintf(current.file, sizeof current.file, "%s", file ? file : "");
  current.view.line = line;
  current.view.column = column;
}

void error_hold(void) { current.holds++; }

void error_unhold(void) { current.holds--; }

void error_clear(void) {
  if (!current.holds) start_error(PTXVM_OK, "");
}
