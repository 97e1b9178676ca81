// One file of fixed slots, each read and written whole without a lock. A key takes the slot that
// its low bits name, from whichever key had it.
#include "loader/jit/run_times.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "loader/jit/disk_cache.h"

enum { VERSION = 1, SLOT_COUNT = 8192 };

typedef struct slot {
  uint64_t check;
  int64_t time;
} slot;

static uint64_t check_of(jit_digest key, int64_t time) {
  jit_digest_add_number(&key, VERSION);
  jit_digest_add_number(&key, (uint64_t)time);
  return key.low;
}

static off_t offset_of(jit_digest key) { return (off_t)(key.low % SLOT_COUNT * sizeof(slot)); }

static int open_table(int flags) {
  char path[PATH_MAX];
  if (!jit_cache_path(JIT_RUN_TIMES, path)) return -1;
  return open(path, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
}

int64_t jit_run_time_of(jit_digest key) {
  slot found = {0};
  const int table = open_table(O_RDONLY);
  if (table < 0) return 0;
  const bool is_whole = pread(table, &found, sizeof found, offset_of(key)) == sizeof found;
  close(table);
  return is_whole && found.check == check_of(key, found.time) ? found.time : 0;
}

void jit_run_time_set(jit_digest key, int64_t time) {
  if (!jit_disk_cache_could_hold(SLOT_COUNT * sizeof(slot))) return;
  char folder[PATH_MAX];
  int table = open_table(O_WRONLY | O_CREAT);
  if (table < 0 && errno == ENOENT && jit_cache_path(JIT_IMAGES, folder) &&
      file_make_folders(folder) == PTXVM_OK)
    table = open_table(O_WRONLY | O_CREAT);
  if (table < 0) return;
  const slot made = {check_of(key, time), time};
  (void)!pwrite(table, &made, sizeof made, offset_of(key));
  close(table);
}
