// Logs of lines, in chunks.
#include "vm/observe/check/undo.h"

#include "base/hash.h"
#include "vm/observe/check/bitmap.h"

enum { CHUNK_LINES = 1024, MOST_SPARE_CHUNKS = 512 };

typedef struct saved_line {
  uint64_t ticket;
  uint64_t address;
  uint64_t bytes;
  uint64_t written;
  uint8_t values[CHECK_LINE_BYTES];
} saved_line;

// A chunk. A log is a list of them, the newest first.
typedef struct check_undo {
  struct check_undo *next;
  const check_allocation *region; // Of the latest line.
  uint32_t count;
  uint32_t sealed;
  saved_line lines[CHUNK_LINES];
} check_undo;

static bool reaches(const check_allocation *region, uint64_t address) {
  return region != NULL && address + CHECK_LINE_BYTES > region->address &&
         address < region->address + region->reach && !region->is_freed;
}

// Registered memory may start within a line, and the rest of that line is in the same page.
static const check_allocation *region_of(const vm_checker *checker, uint64_t address) {
  const check_allocation *region =
      check_table_below(&checker->regions, address + CHECK_LINE_BYTES - 1);
  return reaches(region, address) ? region : NULL;
}

static uint8_t *bytes_of(const check_allocation *region, uint64_t address) {
  return region->bytes + (int64_t)(address - region->address);
}

void check_undo_seal(check_launch *launch) {
  check_undo *chunk = launch->undo;
  if (chunk == NULL || chunk->sealed == chunk->count) return;
  uint64_t ticket = ++launch->grid->next_ticket;
  while (chunk->sealed < chunk->count) chunk->lines[chunk->sealed++].ticket = ticket;
}

static bool add_chunk(check_launch *launch) {
  vm_checker *checker = launch->checker;
  check_undo_seal(launch);
  pthread_mutex_lock(&checker->lock);
  check_undo *chunk = checker->spare_undos;
  if (chunk != NULL) checker->spare_undos = chunk->next;
  pthread_mutex_unlock(&checker->lock);
  if (chunk == NULL && (chunk = check_needed(launch, mem_alloc(sizeof *chunk))) == NULL)
    return false;
  memset(chunk, 0, offsetof(check_undo, lines));
  LL_PREPEND(launch->undo, chunk);
  return true;
}

// Other threads may be writing the rest of the line.
__attribute__((no_sanitize("thread"))) static void copy_line(uint8_t *to, const uint8_t *from) {
  typedef uint8_t line __attribute__((vector_size(CHECK_LINE_BYTES), aligned(1), may_alias));
  *(line *)to = *(const line *)from;
}

void check_undo_save(check_launch *launch, uint64_t address, uint64_t bytes) {
  if ((launch->undo == NULL || launch->undo->count == CHUNK_LINES) && !add_chunk(launch)) return;
  check_undo *chunk = launch->undo;
  if (!reaches(chunk->region, address)) {
    pthread_mutex_lock(&launch->checker->lock);
    chunk->region = region_of(launch->checker, address);
    pthread_mutex_unlock(&launch->checker->lock);
  }
  if (chunk->region == NULL) return;
  const uint64_t *written = chunk->region->written;
  saved_line *line = &chunk->lines[chunk->count++];
  line->address = address;
  line->bytes = bytes;
  line->written = written ? bitmap_word(written, (address - chunk->region->address) / 64) : bytes;
  copy_line(line->values, bytes_of(chunk->region, address));
}

static void restore(const vm_checker *checker, const saved_line *line) {
  const check_allocation *region = region_of(checker, line->address);
  if (region == NULL) return;
  uint8_t *to = bytes_of(region, line->address);
  for (uint64_t bytes = line->bytes; bytes != 0; bytes &= bytes - 1) {
    int byte = __builtin_ctzll(bytes);
    if (to[byte] != line->values[byte]) to[byte] = line->values[byte]; // It may be read-only.
  }
  uint64_t *written = region->written;
  if (written == NULL) return;
  bitmap_blend(&written[(line->address - region->address) / 64], line->bytes, line->written);
}

// The thread's latest line, or NULL.
static const saved_line *latest(check_launch *launch) {
  while (launch->undo != NULL && launch->undo->count == 0) {
    check_undo *empty = launch->undo;
    launch->undo = empty->next;
    LL_PREPEND(launch->checker->spare_undos, empty);
  }
  return launch->undo != NULL ? &launch->undo->lines[launch->undo->count - 1] : NULL;
}

void check_undo_all(check_grid *grid) {
  pthread_mutex_lock(&grid->checker->lock);
  for (uint64_t ticket = grid->next_ticket; ticket > 0; ticket--) {
    for (check_launch *launch = grid->threads; launch != NULL; launch = launch->next) {
      for (const saved_line *line; (line = latest(launch)) && line->ticket == ticket;) {
        restore(grid->checker, line);
        launch->undo->count--;
      }
    }
  }
  pthread_mutex_unlock(&grid->checker->lock);
}

static void free_chunks(check_undo **first) {
  while (*first != NULL) {
    check_undo *chunk = *first;
    *first = chunk->next;
    mem_free(chunk);
  }
}

void check_undo_recycle(check_launch *launch) {
  if (launch->undo == NULL) return;
  LL_CONCAT(launch->undo, launch->checker->spare_undos);
  launch->checker->spare_undos = launch->undo;
  launch->undo = NULL;
  check_undo **link = &launch->checker->spare_undos;
  for (int kept = 0; *link != NULL && kept < MOST_SPARE_CHUNKS; kept++) link = &(*link)->next;
  free_chunks(link);
}

void check_undo_free_spares(vm_checker *checker) { free_chunks(&checker->spare_undos); }
