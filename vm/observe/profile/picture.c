// Draws a warp's lanes in a row, and a line from each to the sector or the bank that it hits.
#include <inttypes.h>

#include "vm/observe/profile/page.h"

enum { CELL = 16, LEFT = 56, WIDTH = LEFT + WARP_LANES * CELL, TARGETS_TOP = 64, HEIGHT = 98 };

// A sector or a bank, and the different words of it that the warp wants.
typedef struct target {
  uint64_t number;
  uint32_t words;
} target;

typedef struct diagram {
  const warp_access *access;
  target targets[WARP_LANES];
  uint32_t count;
} diagram;

static uint64_t target_number(const warp_access *access, uint32_t lane) {
  uint64_t address = access->addresses[lane];
  return access->is_shared ? address / BANK_BYTES % BANKS : address / SECTOR_BYTES;
}

static uint32_t column_of(const diagram *drawn, uint64_t number) {
  uint32_t column = 0;
  while (column < drawn->count && drawn->targets[column].number < number) column++;
  return column;
}

static bool is_first_to_want_its_word(const warp_access *access, uint32_t lane) {
  for (uint32_t earlier = 0; earlier < lane; earlier++)
    if (access->lanes >> earlier & 1 &&
        access->addresses[earlier] / BANK_BYTES == access->addresses[lane] / BANK_BYTES)
      return false;
  return true;
}

// All the banks, or the sectors that are hit, in order.
static void find_targets(diagram *drawn) {
  const warp_access *access = drawn->access;
  for (; access->is_shared && drawn->count < BANKS; drawn->count++)
    drawn->targets[drawn->count].number = drawn->count;
  for (uint32_t lane = 0; lane < WARP_LANES; lane++) {
    if (!(access->lanes >> lane & 1)) continue;
    uint64_t number = target_number(access, lane);
    uint32_t column = column_of(drawn, number);
    if (column == drawn->count || drawn->targets[column].number != number) {
      for (uint32_t i = drawn->count++; i > column; i--) drawn->targets[i] = drawn->targets[i - 1];
      drawn->targets[column] = (target){number, 0};
    }
    if (is_first_to_want_its_word(access, lane))
      drawn->targets[column].words +=
          access->is_shared ? 1 : (uint32_t)ceil_div(access->size, BANK_BYTES);
  }
}

static void append_lane(strbuf *out, const diagram *drawn, uint32_t lane) {
  bool active = drawn->access->lanes >> lane & 1;
  uint32_t x = LEFT + lane * CELL;
  uint32_t width = WARP_LANES * CELL / drawn->count;
  strbuf_printf(out, "<rect class=%s x=%u y=0 width=%d height=%d /><text x=%u y=11>%u</text>",
                active ? "lane" : "idle", x, CELL - 1, CELL - 1, x + CELL / 2, lane);
  if (active)
    strbuf_printf(out, "<line x1=%u y1=%d x2=%u y2=%d />", x + CELL / 2, CELL - 1,
                  LEFT + column_of(drawn, target_number(drawn->access, lane)) * width + width / 2,
                  TARGETS_TOP);
}

static void append_target(strbuf *out, const diagram *drawn, uint32_t column, bool wasteful) {
  const target *hit = &drawn->targets[column];
  bool is_shared = drawn->access->is_shared;
  uint32_t width = WARP_LANES * CELL / drawn->count;
  uint32_t x = LEFT + column * width;
  bool at_fault = wasteful && (is_shared ? hit->words > 1 : hit->words < SECTOR_BYTES / BANK_BYTES);
  strbuf_printf(out,
                "<rect class=%s x=%u y=%d width=%u height=%d><title>%s%" PRIu64 "</title></rect>",
                at_fault     ? "bad"
                : hit->words ? "good"
                             : "idle",
                x, TARGETS_TOP, width - 1, CELL - 1, is_shared ? "bank " : "sector +",
                hit->number - drawn->targets[0].number);
  if (hit->words)
    strbuf_printf(out, "<text x=%u y=%d>%u</text>", x + width / 2, TARGETS_TOP + 11, hit->words);
}

void page_append_picture(const worst_access *worst, strbuf *out) {
  diagram drawn = {.access = &worst->access};
  bool is_shared = worst->access.is_shared;
  find_targets(&drawn);
  if (drawn.count == 0) return;
  strbuf_printf(out,
                "<svg viewBox=\"0 0 %d %d\" role=img><text class=label y=11>lanes</text>"
                "<text class=label y=%d>%s</text><text class=label x=%d y=%d>%s</text>",
                WIDTH, HEIGHT, TARGETS_TOP + 11, is_shared ? "banks" : "sectors", LEFT, HEIGHT - 4,
                is_shared ? "Each bank shows how many different words it must serve, one a turn."
                          : "Each 32-byte sector shows how many of its 8 words are used.");
  for (uint32_t lane = 0; lane < WARP_LANES; lane++) append_lane(out, &drawn, lane);
  for (uint32_t column = 0; column < drawn.count; column++)
    append_target(out, &drawn, column, worst->cost.actual > worst->cost.ideal);
  strbuf_puts(out, "</svg>");
}
