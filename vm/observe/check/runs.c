// Divides the lanes of an event into runs.
#include "vm/observe/check/runs.h"

static uint64_t evaluate(const vm_address_form *form, uint32_t x, uint32_t y, uint32_t z) {
  return form->base + (uint64_t)((int64_t)form->slopes[0] * x + (int64_t)form->slopes[1] * y +
                                 (int64_t)form->slopes[2] * z);
}

static const uint32_t *block_shape(const vm_site *where) {
  return check_launch_of(where)->event.launch->block;
}

uint64_t check_address_of(const vm_site *where, const vm_access_event *event, uint32_t thread) {
  if (event->addresses != NULL) return event->addresses[thread - where->first_warp * CHECK_LANES];
  const uint32_t *shape = block_shape(where);
  uint32_t row = thread / shape[0];
  return evaluate(&event->form, thread % shape[0], row % shape[1], row / shape[1]);
}

// A form is linear along each row of the block.
static void add_rows(const vm_site *where, const vm_access_event *event, uint32_t thread,
                     uint32_t end, check_runs *runs) {
  const uint32_t *shape = block_shape(where);
  uint32_t x = thread % shape[0];
  uint32_t y = thread / shape[0] % shape[1];
  uint32_t z = thread / shape[0] / shape[1];
  while (thread < end) {
    uint32_t count = (uint32_t)min_u64(end - thread, shape[0] - x);
    runs->items[runs->count++] =
        (check_run){evaluate(&event->form, x, y, z), event->form.slopes[0], thread, count};
    thread += count;
    x = 0;
    if (++y == shape[1]) {
      y = 0;
      z++;
    }
  }
}

// In a list, only threads that step through memory or share an address make a run.
static void add_listed(const vm_site *where, const vm_access_event *event, uint32_t thread,
                       uint32_t end, check_runs *runs) {
  const uint64_t *addresses = &event->addresses[thread - where->first_warp * CHECK_LANES];
  uint32_t count = end - thread;
  for (uint32_t first = 0, next = 1; first < count; first = next++) {
    uint64_t stride = next < count && addresses[next] == addresses[first] ? 0 : event->size;
    while (next < count && addresses[next] == addresses[next - 1] + stride) next++;
    runs->items[runs->count++] =
        (check_run){addresses[first], (int64_t)stride, thread + first, next - first};
  }
}

static void add_threads(const vm_site *where, const vm_access_event *event, uint32_t thread,
                        uint32_t end, check_runs *runs) {
  if (thread == end) return;
  if (event->contiguous) {
    runs->items[runs->count++] =
        (check_run){check_address_of(where, event, thread), event->size, thread, end - thread};
  } else if (event->addresses == NULL) {
    add_rows(where, event, thread, end, runs);
  } else {
    add_listed(where, event, thread, end, runs);
  }
}

void check_find_runs(const vm_site *where, const vm_access_event *event, check_runs *runs) {
  uint32_t first = 0;
  uint32_t end = 0;
  runs->count = 0;
  for (uint32_t warps = where->warps; warps != 0;) {
    uint32_t w = check_take_bit(&warps);
    for (uint64_t lanes = where->lanes[w]; lanes != 0;) {
      uint32_t lane = (uint32_t)__builtin_ctzll(lanes);
      uint32_t length = (uint32_t)__builtin_ctzll(~(lanes >> lane));
      uint32_t thread = (where->first_warp + w) * CHECK_LANES + lane;
      lanes = lanes >> (lane + length) << (lane + length);
      if (thread != end) {
        add_threads(where, event, first, end, runs);
        first = thread;
      }
      end = thread + length;
    }
  }
  add_threads(where, event, first, end, runs);
}
