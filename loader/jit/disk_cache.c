// One file for each record, named by its key and put in place whole. A file's time says when it was
// last used.
//
// Adding up the files on every store would cost more than compiling. So each store appends to a
// tally file one byte for each block that it wrote: appends are atomic, and the tally's size is the
// cache's. The folder is listed, and the tally corrected, only when that passes the limit.
#include "loader/jit/disk_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/options.h"
#include "base/settings.h"
#include "base/text.h"

#define DEFAULT_LIMIT_BYTES ((uint64_t)1 << 30)
#define MOST_ENTRY_BYTES ((size_t)1 << 30)

enum {
  BLOCK_BYTES = 4096,
  TOUCH_AFTER_SECONDS = 60,      // A hit writes to the disk no more often than this.
  ABANDONED_AFTER_SECONDS = 600, // A temporary file this old is a killed writer's.
};

// ---- Settings ----

static bool under_variable(const char *name, const char *folder, const char *suffix,
                           char path[PATH_MAX]) {
  const char *base = setting_text(name);
  return base && snprintf(path, PATH_MAX, "%s%s%s", base, folder, suffix) < PATH_MAX;
}

bool jit_cache_path(const char *suffix, char path[PATH_MAX]) {
  return under_variable("PTXVM_CACHE_DIR", "", suffix, path) ||
         under_variable("XDG_CACHE_HOME", "/ptxvm", suffix, path) ||
         under_variable("HOME", "/.cache/ptxvm", suffix, path);
}

static bool entry_path(const jit_digest_name *name, char path[PATH_MAX]) {
  char suffix[sizeof JIT_IMAGES + sizeof name->text];
  snprintf(suffix, sizeof suffix, JIT_IMAGES "/%s", name->text);
  return jit_cache_path(suffix, path);
}

static ptxvm_status read_limit(uint64_t *limit) {
  const char *text = setting_text("PTXVM_CACHE_LIMIT");
  if (text && text_to_bytes(text, limit)) return PTXVM_OK;
  *limit = DEFAULT_LIMIT_BYTES;
  if (!text) return PTXVM_OK;
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                   "PTXVM_CACHE_LIMIT is '%s', which is not a size such as 200M or 2G", text);
}

bool jit_disk_cache_could_hold(uint64_t bytes) {
  uint64_t limit = 0;
  return read_limit(&limit) == PTXVM_OK && bytes <= limit;
}

// ---- Listing ----

typedef struct listed_file {
  jit_digest_name name;
  uint64_t bytes;
  struct timespec used;
} listed_file;

// The most recently used first.
typedef struct listing {
  listed_file *files;
  size_t count;
  size_t capacity;
} listing;

static bool is_entry_name(const char *name) {
  return strspn(name, "0123456789abcdef") == JIT_DIGEST_DIGITS && name[JIT_DIGEST_DIGITS] == '\0';
}

static ptxvm_status list_file(int folder, const char *name, listing *list) {
  bool is_temporary = strncmp(name, ".ptxvm-", strlen(".ptxvm-")) == 0;
  struct stat info;
  if (!(is_temporary || is_entry_name(name)) ||
      fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(info.st_mode))
    return PTXVM_OK;
  if (is_temporary) {
    if (time(NULL) - info.st_mtim.tv_sec > ABANDONED_AFTER_SECONDS) unlinkat(folder, name, 0);
    return PTXVM_OK;
  }
  TRY(mem_reserve(&list->files, &list->capacity, list->count + 1, sizeof *list->files));
  listed_file *file = &list->files[list->count++];
  *file = (listed_file){.bytes = (uint64_t)info.st_size, .used = info.st_mtim};
  memcpy(file->name.text, name, sizeof file->name.text);
  return PTXVM_OK;
}

static int newest_first(const void *left, const void *right) {
  struct timespec a = ((const listed_file *)left)->used;
  struct timespec b = ((const listed_file *)right)->used;
  if (a.tv_sec != b.tv_sec) return a.tv_sec < b.tv_sec ? 1 : -1;
  return (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

// The caller frees list->files, whether or not this fails.
static ptxvm_status list_entries(listing *list) {
  char path[PATH_MAX];
  *list = (listing){0};
  if (!jit_cache_path(JIT_IMAGES, path)) return PTXVM_OK;
  DIR *folder = opendir(path);
  if (!folder) return errno == ENOENT ? PTXVM_OK : error_from_errno(errno, "cannot list %s", path);
  ptxvm_status status = PTXVM_OK;
  for (const struct dirent *e = readdir(folder); e && status == PTXVM_OK; e = readdir(folder))
    status = list_file(dirfd(folder), e->d_name, list);
  closedir(folder);
  if (list->count > 0) qsort(list->files, list->count, sizeof *list->files, newest_first);
  return status;
}

// ---- The size limit ----

static ptxvm_status remove_entry(const jit_digest_name *name) {
  char path[PATH_MAX];
  if (!entry_path(name, path) || unlink(path) == 0 || errno == ENOENT) return PTXVM_OK;
  return error_from_errno(errno, "cannot remove %s", path);
}

// Keeps the most recently used entries that fit `limit`, and gives their size in blocks.
static ptxvm_status evict(uint64_t limit, uint64_t *blocks) {
  listing list;
  ptxvm_status status = list_entries(&list);
  uint64_t wanted = 0;
  *blocks = 0;
  for (size_t i = 0; i < list.count && status == PTXVM_OK; i++) {
    wanted += ceil_div(max_u64(list.files[i].bytes, 1), BLOCK_BYTES);
    if (wanted <= limit / BLOCK_BYTES)
      *blocks = wanted;
    else
      status = remove_entry(&list.files[i].name);
  }
  mem_free(list.files);
  return status;
}

// The tally's size after adding `blocks`, or 0 if it cannot be trusted.
static uint64_t add_to_tally(int tally, uint64_t blocks) {
  static const char MARKS[BLOCK_BYTES] = {0};
  for (uint64_t left = blocks; left > 0;) {
    ssize_t written = write(tally, MARKS, min_u64(left, sizeof MARKS));
    if (written <= 0) return 0;
    left -= (uint64_t)written;
  }
  off_t total = lseek(tally, 0, SEEK_CUR);
  return total > (off_t)blocks ? (uint64_t)total : 0; // A new tally knows of no earlier entries.
}

static void account_for(uint64_t bytes, uint64_t limit) {
  char path[PATH_MAX];
  if (!jit_cache_path(JIT_IMAGES "/tally", path)) return;
  int tally = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
  uint64_t blocks = tally >= 0 ? add_to_tally(tally, ceil_div(bytes, BLOCK_BYTES)) : 0;
  bool is_over = blocks > limit / BLOCK_BYTES;
  // Stopping short of the limit spares the next few stores this work.
  uint64_t target = is_over ? max_u64(limit - limit / 8, round_up(bytes, BLOCK_BYTES)) : limit;
  if ((is_over || blocks == 0) && evict(target, &blocks) == PTXVM_OK && tally >= 0 &&
      ftruncate(tally, (off_t)blocks) != 0)
    unlink(path);
  if (tally >= 0) close(tally);
}

// ---- Entries ----

static ptxvm_status read_entry(const char *path, const jit_digest_name *name, jit_record *record) {
  char *bytes = NULL;
  size_t size = 0;
  TRY(file_read(path, MOST_ENTRY_BYTES, &bytes, &size));
  TRY(jit_record_adopt(bytes, size, record));
  if (strcmp(jit_digest_format(record->key).text, name->text) == 0) return PTXVM_OK;
  jit_record_free(record);
  return error_set(PTXVM_ERROR_BAD_FORMAT, "the cache entry belongs to another key");
}

bool jit_disk_cache_find(jit_digest key, jit_record *record) {
  jit_digest_name name = jit_digest_format(key);
  char path[PATH_MAX];
  struct stat info;
  if (!entry_path(&name, path) || stat(path, &info) != 0 || !S_ISREG(info.st_mode)) return false;
  if (read_entry(path, &name, record) != PTXVM_OK) {
    log_message(PTXVM_LOG_WARNING, "%s: %s; compiling again", path, ptxvm_last_error()->message);
    return false;
  }
  if (time(NULL) - info.st_mtim.tv_sec > TOUCH_AFTER_SECONDS) utimensat(AT_FDCWD, path, NULL, 0);
  return true;
}

static ptxvm_status write_entry(const char *path, const jit_record *record) {
  struct stat info;
  // Whatever else has taken the entry's name, such as a link or a pipe, must not be written
  // through.
  if (lstat(path, &info) == 0 && !S_ISREG(info.st_mode)) remove(path);
  ptxvm_status status = file_write(path, record->bytes, record->size);
  char folder[PATH_MAX];
  if (status != PTXVM_ERROR_NOT_FOUND || !jit_cache_path(JIT_IMAGES, folder)) return status;
  TRY(file_make_folders(folder));
  return file_write(path, record->bytes, record->size);
}

void jit_disk_cache_store(const jit_record *record) {
  uint64_t limit = 0;
  if (read_limit(&limit) != PTXVM_OK)
    log_message(PTXVM_LOG_WARNING, "%s", ptxvm_last_error()->message);
  jit_digest_name name = jit_digest_format(record->key);
  char path[PATH_MAX];
  if (round_up(record->size, BLOCK_BYTES) > limit || !entry_path(&name, path)) return;
  if (write_entry(path, record) == PTXVM_OK)
    account_for(record->size, limit);
  else
    log_message(PTXVM_LOG_INFO, "not cached: %s", ptxvm_last_error()->message);
}

ptxvm_status jit_disk_cache_clear(void) {
  uint64_t blocks = 0;
  TRY(evict(0, &blocks));
  char path[PATH_MAX];
  if (jit_cache_path(JIT_IMAGES "/tally", path)) unlink(path);
  if (jit_cache_path(JIT_RUN_TIMES, path)) unlink(path);
  return PTXVM_OK;
}

// ---- The public view ----

ptxvm_status ptxvm_cache_get_info(ptxvm_cache_info *info) {
  if (!info) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "info is NULL");
  ptxvm_cache_info facts = {0};
  char path[PATH_MAX];
  if (jit_cache_path("", path))
    snprintf(facts.directory, sizeof facts.directory, "%.*s", (int)sizeof facts.directory - 1,
             path);
  TRY(read_limit(&facts.limit_bytes));
  listing list;
  ptxvm_status status = list_entries(&list);
  facts.entry_count = list.count;
  for (size_t i = 0; i < list.count; i++) facts.bytes += list.files[i].bytes;
  mem_free(list.files);
  return status != PTXVM_OK ? status : OPTIONS_WRITE(info, &facts, ptxvm_cache_info, limit_bytes);
}

static ptxvm_status visit_entry(const listed_file *file, ptxvm_cache_visitor visit, void *user) {
  char path[PATH_MAX];
  if (!entry_path(&file->name, path)) return PTXVM_OK;
  jit_record record = {0};
  ptxvm_status status = read_entry(path, &file->name, &record);
  if (status == PTXVM_ERROR_OUT_OF_MEMORY) return status;
  if (status == PTXVM_ERROR_NOT_FOUND) return PTXVM_OK; // Another process has just evicted it.
  bool damaged = status != PTXVM_OK;
  const ptxvm_cache_entry entry = {
      .size = sizeof entry,
      .key = file->name.text,
      .file_name = damaged ? "" : record.file_name,
      .arch = damaged ? "" : record.info.arch,
      .kind = record.info.kind,
      .bytes = file->bytes,
      .last_used = file->used.tv_sec,
      .damaged = damaged,
  };
  visit(user, &entry);
  jit_record_free(&record);
  return PTXVM_OK;
}

ptxvm_status ptxvm_cache_list(ptxvm_cache_visitor visit, void *user) {
  if (!visit) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "visit is NULL");
  listing list;
  ptxvm_status status = list_entries(&list);
  for (size_t i = 0; i < list.count && status == PTXVM_OK; i++)
    status = visit_entry(&list.files[i], visit, user);
  mem_free(list.files);
  return status;
}
