// Marks are kept by the line, in a map for global memory and one for each block.
#include "vm/observe/check/marks.h"

#include "vm/observe/check/bitmap.h"
#include "vm/observe/check/memory.h"

enum { LINE = CHECK_LINE_BYTES };

typedef struct marks {
  uint8_t bits[LINE];
  uint32_t sources[LINE];
} marks;

// A thread's local memory lies above all shared memory.
static uint64_t key_of(const check_bytes *bytes, uint32_t lane, uint64_t address) {
  uint64_t owner = 0;
  for (uint32_t i = 0; bytes->space == PTX_SPACE_LOCAL && i < CHECK_BUNDLES; i++) {
    if (bytes->block->bundles[i] == bytes->bundle) owner = 1 + i * CHECK_EVENT_LANES + lane;
  }
  return owner << 32 | address / LINE;
}

static check_map *lock_marks(const check_bytes *bytes) {
  vm_checker *checker = bytes->block->launch->checker;
  if (bytes->allocation == NULL) return &bytes->block->marks;
  pthread_mutex_lock(&checker->lock);
  return &checker->marks;
}

static void unlock_marks(const check_bytes *bytes) {
  if (bytes->allocation != NULL) pthread_mutex_unlock(&bytes->block->launch->checker->lock);
}

static bool is_written(const check_bytes *bytes, uint32_t lane, uint64_t address) {
  if (bytes->space == PTX_SPACE_LOCAL) return check_has_lane(&bytes->bundle->locals[address], lane);
  uint64_t offset = address - bytes->origin;
  return bytes->written == NULL ||
         (bitmap_word(bytes->written, offset / 64) >> offset % 64 & 1) != 0;
}

check_taint check_byte_taint(const check_bytes *bytes, uint32_t lane, uint64_t address) {
  if (is_written(bytes, lane, address)) return (check_taint){0};
  const marks *line = check_map_find(lock_marks(bytes), key_of(bytes, lane, address));
  check_taint taint = {0xFF, line != NULL ? line->sources[address % LINE] : 0};
  if (taint.source != 0) taint.bits = line->bits[address % LINE];
  unlock_marks(bytes);
  return taint;
}

static void count_as_unwritten(check_bytes *bytes, uint32_t lane, uint64_t address) {
  if (bytes->space == PTX_SPACE_LOCAL) {
    bytes->bundle->locals[address][lane / CHECK_LANES] &= ~(1U << lane % CHECK_LANES);
    return;
  }
  if (bytes->written == NULL && bytes->allocation != NULL) {
    bytes->written = check_make_bitmap(bytes->allocation);
  }
  uint64_t offset = address - bytes->origin;
  if (bytes->written != NULL) bitmap_fill_atomically(bytes->written, offset, offset + 1, false);
}

void check_taint_byte(check_bytes *bytes, uint32_t lane, uint64_t address, check_taint taint) {
  check_launch *launch = bytes->block->launch;
  if ((taint.bits & 0xFF) == 0) return;
  if (launch->is_trial && bytes->allocation != NULL) { // Marks are not undone.
    launch->grid->gave_up = true;
    return;
  }
  marks *line = check_map_open(lock_marks(bytes), key_of(bytes, lane, address), sizeof *line);
  if (check_needed(launch, line) != NULL) {
    line->bits[address % LINE] = (uint8_t)taint.bits;
    line->sources[address % LINE] = taint.source;
    count_as_unwritten(bytes, lane, address);
  }
  unlock_marks(bytes);
}

void check_copy_marks(check_map *map, uint64_t to, uint64_t from, uint64_t size) {
  for (uint64_t done = 0; map->count != 0 && done < size;) {
    uint64_t target = (to + done) % LINE;
    uint64_t source = (from + done) % LINE;
    uint64_t count = min_u64(size - done, LINE - max_u64(target, source));
    const marks *old = from != 0 ? check_map_find(map, (from + done) / LINE) : NULL;
    marks *line = old != NULL ? check_map_open(map, (to + done) / LINE, sizeof *line)
                              : check_map_find(map, (to + done) / LINE);
    if (line != NULL && old != NULL) {
      memmove(line->bits + target, old->bits + source, count);
      memmove(line->sources + target, old->sources + source, count * sizeof *line->sources);
    } else if (line != NULL) {
      memset(line->sources + target, 0, count * sizeof *line->sources);
    }
    done += count;
  }
}
