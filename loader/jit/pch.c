// A precompiled header makes a source that includes CUB or cooperative groups compile about ten
// times faster. But NVRTC can use one only in the process that made it, and making one costs a
// compilation. So one is made when a process meets the same slow includes, with the same options,
// for the second time, as it does when it reloads an edited kernel.
//
// The file is unlinked at once and named through /proc, so a killed process leaves nothing behind.
#include "loader/jit/pch.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/settings.h"
#include "base/shutdown.h"
#include "base/text.h"
#include "loader/jit/directives.h"

enum { SLOT_COUNT = 8, NO_FILE = -1, FIRST_RELEASE_WITH_PCH = 1208 };

// Faster compilations than this gain too little.
static const double SLOW_SECONDS = 0.25;

typedef enum slot_state {
  SLOT_EMPTY,
  SLOT_WANTED,  // These includes were slow once.
  SLOT_REFUSED, // A header is being made, or could not be.
  SLOT_READY,
} slot_state;

typedef struct slot {
  slot_state state;
  jit_digest key;
  int file; // When ready.
} slot;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static slot slots[SLOT_COUNT];
static size_t next_victim;

static void empty_slot(slot *s) {
  if (s->state == SLOT_READY) close(s->file);
  s->state = SLOT_EMPTY;
}

static void empty_all_slots(void) {
  for (size_t i = 0; i < SLOT_COUNT; i++) empty_slot(&slots[i]);
}

static slot *find_slot(jit_digest key) {
  for (size_t i = 0; i < SLOT_COUNT; i++)
    if (slots[i].state != SLOT_EMPTY && jit_digest_equal(slots[i].key, key)) return &slots[i];
  return NULL;
}

// A ready slot takes over `file`.
static void set_slot(jit_digest key, slot_state state, int file) {
  static shutdown_hook hook = {.run = empty_all_slots, .stage = SHUTDOWN_REST};
  shutdown_add(&hook);
  pthread_mutex_lock(&lock);
  slot *s = find_slot(key);
  if (!s || state != SLOT_WANTED) {
    if (!s) s = &slots[next_victim++ % SLOT_COUNT];
    empty_slot(s);
    *s = (slot){state, key, file};
  }
  pthread_mutex_unlock(&lock);
}

// SLOT_WANTED makes the caller the one to build it. SLOT_READY gives it a descriptor to close.
static slot_state claim_slot(jit_digest key, int *file) {
  pthread_mutex_lock(&lock);
  slot *s = find_slot(key);
  slot_state state = s ? s->state : SLOT_EMPTY;
  if (state == SLOT_WANTED) s->state = SLOT_REFUSED;
  *file = state == SLOT_READY ? fcntl(s->file, F_DUPFD_CLOEXEC, 0) : NO_FILE;
  pthread_mutex_unlock(&lock);
  return state;
}

// A header that warns is not precompiled, since later logs would lack the warning.
static int compile_header(jit_job includes, const char *path) {
  char flag[PATH_MAX + 32];
  snprintf(flag, sizeof flag, "--create-pch=%s", path);
  includes.pch_flag = flag;
  jit_record record;
  if (jit_nvrtc_compile(&includes, &record) != PTXVM_OK) {
    log_message(PTXVM_LOG_DEBUG, "no precompiled header: %s", ptxvm_last_error()->message);
    return NO_FILE;
  }
  bool warned = strcasestr(record.info.log, "warning") != NULL;
  jit_record_free(&record);
  return warned ? NO_FILE : open(path, O_RDONLY | O_CLOEXEC);
}

static int make_header(const jit_job *includes) {
  const char *temporary = setting_text("TMPDIR");
  char folder[PATH_MAX - 16];
  snprintf(folder, sizeof folder, "%s/ptxvm-XXXXXX", temporary ? temporary : "/tmp");
  if (!mkdtemp(folder)) return NO_FILE;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/includes.pch", folder);
  int file = compile_header(*includes, path);
  unlink(path);
  rmdir(folder);
  return file;
}

// Returns false if NVRTC had something to say about the header, and so may not have used it.
static bool compile_with_header(jit_job job, int file, jit_record *record, ptxvm_status *status) {
  char flag[64];
  snprintf(flag, sizeof flag, "--use-pch=/proc/self/fd/%d", file);
  job.pch_flag = flag;
  *status = jit_nvrtc_compile(&job, record);
  const char *log = *status == PTXVM_OK ? record->info.log : ptxvm_last_error()->log;
  if (!strstr(log, "precompiled header") && !strstr(log, "/proc/self/fd/")) {
    log_message(PTXVM_LOG_DEBUG, "compiled %s with a precompiled header",
                job.settings->options.file_name);
    return true;
  }
  if (*status == PTXVM_OK) jit_record_free(record);
  return false;
}

static ptxvm_status compile_and_time(const jit_job *job, jit_digest key, jit_record *record) {
  uint64_t start = clock_now_ns();
  ptxvm_status status = jit_nvrtc_compile(job, record);
  if (clock_seconds_since(start) > SLOW_SECONDS && job->nvrtc->release >= FIRST_RELEASE_WITH_PCH)
    set_slot(key, SLOT_WANTED, NO_FILE);
  return status;
}

// `includes` is the job of compiling the leading includes alone.
static ptxvm_status compile_after(const jit_job *includes, const jit_job *job, jit_record *record) {
  int file = NO_FILE;
  if (claim_slot(includes->key, &file) == SLOT_WANTED) {
    int made = make_header(includes);
    if (made != NO_FILE) set_slot(includes->key, SLOT_READY, made);
    claim_slot(includes->key, &file);
  }
  if (file == NO_FILE) return compile_and_time(job, includes->key, record);
  ptxvm_status status = PTXVM_OK;
  bool used = compile_with_header(*job, file, record, &status);
  close(file);
  if (used) return status;
  set_slot(includes->key, SLOT_REFUSED, NO_FILE);
  return jit_nvrtc_compile(job, record);
}

static ptxvm_status compile_with_includes(const char *text, const jit_job *job,
                                          jit_record *record) {
  jit_settings settings = *job->settings;
  settings.options.name_count = 0;
  jit_dependencies dependencies;
  ptxvm_status status = jit_dependencies_find(text, &settings, job->nvrtc, &dependencies);
  // The key covers the headers' contents, which NVRTC does not check.
  jit_job includes = {text, &settings, job->nvrtc, job->dependencies, dependencies.digest, NULL};
  jit_digest_add_number(&includes.key, job->dependencies->replaced_std_headers);
  jit_settings_digest(&settings, &includes.key);
  jit_dependencies_free(&dependencies);
  return status == PTXVM_OK ? compile_after(&includes, job, record) : status;
}

ptxvm_status jit_pch_compile(const jit_job *job, jit_record *record) {
  const char *source = job->source + text_bom_length(job->source, strnlen(job->source, 3));
  size_t length = jit_leading_includes_length(source);
  if (length == 0 || job->dependencies->incomplete) return jit_nvrtc_compile(job, record);
  char *text = mem_format("%.*s\n", (int)length, source);
  if (!text) return PTXVM_ERROR_OUT_OF_MEMORY;
  ptxvm_status status = compile_with_includes(text, job, record);
  mem_free(text);
  return status;
}
