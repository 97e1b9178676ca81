// Feeds accesses to a shadow, and judges the clashes that it points out.
#include "vm/observe/check/race.h"

#include <inttypes.h>

#include "base/mem.h"
#include "vm/observe/check/objects.h"
#include "vm/observe/check/order.h"
#include "vm/observe/check/runs.h"
#include "vm/observe/check/shadow.h"

enum { LONGEST_BACKLOG = 256 };

// Most reads of shared memory lie between two barriers with no store, and so cannot race. They are
// only copied, in case a store does come.
typedef struct check_postponed {
  vm_site where;
  check_site *site;
  check_stamp stamp;
  uint32_t size;
  bool contiguous;
  bool is_listed;
  vm_address_form form;
  uint32_t offsets[CHECK_EVENT_LANES];
} check_postponed;

typedef struct source {
  const vm_site *where;
  const vm_access_event *event;
} source;

static uint64_t address_of(const source *from, uint32_t thread) {
  return check_address_of(from->where, from->event, thread);
}

static bool is_in_event(const source *from, uint32_t thread) {
  uint32_t w = thread / CHECK_LANES - from->where->first_warp;
  return w < VM_EVENT_WARPS && (from->where->lanes[w] >> thread % CHECK_LANES & 1) != 0;
}

static const uint8_t *global_bytes(const check_access *access, uint64_t address) {
  const check_allocation *region =
      check_table_below(&access->block->launch->checker->regions, address);
  return region->bytes + (address - region->address);
}

// Threads that all set one flag agree on the outcome, whichever comes last.
static bool stores_same_value(const check_access *access, uint32_t thread, check_stamp earlier) {
  const source *from = access->user;
  const vm_access_event *event = from->event;
  if (event->stored_byte == NULL) return false;
  uint32_t first = from->where->first_warp * CHECK_LANES;
  uint32_t other = check_stamp_thread(earlier);
  uint64_t address = address_of(from, thread);
  bool is_pending = earlier - other == access->stamp && is_in_event(from, other) &&
                    address_of(from, other) == address;
  const uint8_t *memory =
      event->space == PTX_SPACE_SHARED ? event->shared_memory + address : global_bytes(access, address);
  for (uint32_t i = 0; i < event->size; i++) {
    uint8_t old = is_pending ? event->stored_byte(event, other - first, i) : memory[i];
    if (event->stored_byte(event, thread - first, i) != old) return false;
  }
  return true;
}

static bool is_harmless(const check_access *access, uint32_t thread, check_stamp earlier) {
  const check_launch *launch = access->block->launch;
  const source *from = access->user;
  const check_site *mine = access->site;
  const check_site *theirs = check_stamp_site(launch, earlier);
  bool are_data = check_is_volatile_data(launch, mine) && check_is_volatile_data(launch, theirs);
  if (mine->is_strong && theirs->is_strong && !are_data) {
    return !(mine->is_block_scope || theirs->is_block_scope) ||
           from->event->space == PTX_SPACE_SHARED ||
           check_stamp_block(launch, earlier) == access->block->number;
  }
  // The first guess of a compare-and-swap loop may be stale.
  if ((mine->compares && !theirs->writes) || (theirs->compares && !mine->writes)) return true;
  if (theirs->is_strong && launch->may_poll &&
      check_was_polled(access->block, address_of(from, thread)))
    return true;
  return mine->writes && theirs->writes && strcmp(theirs->action, "atomic") != 0 &&
         stores_same_value(access, thread, earlier);
}

static const char *relation(const check_launch *launch, check_stamp a, check_stamp b) {
  if (check_stamp_block(launch, a) != check_stamp_block(launch, b)) return "different blocks";
  bool same_warp = check_stamp_thread(a) / CHECK_LANES == check_stamp_thread(b) / CHECK_LANES;
  return same_warp ? "one warp" : "one block";
}

static void judge(const check_access *access, uint32_t thread, uint64_t address,
                  check_stamp earlier) {
  if (check_is_ordered(access->block, thread, earlier)) return;
  if (is_harmless(access, thread, earlier)) return;
  check_launch *launch = access->block->launch;
  const vm_access_event *event = ((const source *)access->user)->event;
  check_stamp mine = access->stamp + thread;
  ptxvm_finding *finding = check_report(launch, PTXVM_FINDING_RACE, event->space, mine, earlier);
  if (finding == NULL) return;
  check_object object = check_object_at(launch, access->site, event, address);
  check_set_object(launch->checker, launch, finding, &object, address);
  finding->access_bytes = access->size;
  check_set_message(launch->checker, finding,
                    "%s after %s in %s memory by threads of %s, with nothing to order them",
                    finding->site->action, finding->other->action, finding->space,
                    relation(launch, mine, earlier));
}

static void record_run(const check_access *access, const check_run *run) {
  if (run->stride == access->size) {
    check_shadow_record(access, run->thread, run->count, run->address);
    return;
  }
  // Of neighbours that read one address, the first and the last stand for the rest.
  uint32_t step = run->stride == 0 && !access->site->writes && run->count > 1 ? run->count - 1 : 1;
  for (uint32_t i = 0; i < run->count; i += step) {
    check_shadow_record(access, run->thread + i, 1, check_run_address(run, i));
  }
}

static void record(check_access access, const vm_site *where, const vm_access_event *event) {
  const source from = {where, event};
  access.size = event->size;
  access.clash = judge;
  access.user = &from;
  check_runs runs;
  check_find_runs(where, event, &runs);
  for (uint32_t i = 0; i < runs.count; i++) record_run(&access, &runs.items[i]);
}

static void record_backlog(check_block *block) {
  for (size_t i = 0; i < block->backlog_count; i++) {
    const check_postponed *read = &block->backlog[i];
    uint64_t addresses[CHECK_EVENT_LANES];
    vm_access_event event = {.space = PTX_SPACE_SHARED,
                             .size = read->size,
                             .form = read->form,
                             .contiguous = read->contiguous};
    if (read->is_listed) {
      for (size_t k = 0; k < CHECK_EVENT_LANES; k++) addresses[k] = read->offsets[k];
      event.addresses = addresses;
    }
    record((check_access){block, read->site, &block->shadow, .stamp = read->stamp}, &read->where,
           &event);
  }
  block->backlog_count = 0;
}

static bool postpone(check_access access, const vm_site *where, const vm_access_event *event) {
  check_block *block = access.block;
  if (block->has_stored || block->launch->is_clustered) return false;
  if (block->backlog_count == LONGEST_BACKLOG) record_backlog(block);
  if (mem_reserve(&block->backlog, &block->backlog_capacity, block->backlog_count + 1,
                  sizeof *block->backlog) != PTXVM_OK) {
    return false;
  }
  check_postponed *read = &block->backlog[block->backlog_count++];
  read->where = *where;
  read->site = access.site;
  read->stamp = access.stamp;
  read->size = event->size;
  read->contiguous = event->contiguous;
  read->is_listed = event->addresses != NULL;
  read->form = event->form;
  if (!read->is_listed) return true;
  const uint64_t *restrict addresses = event->addresses;
  for (size_t k = 0; k < CHECK_EVENT_LANES; k++) read->offsets[k] = (uint32_t)addresses[k];
  return true;
}

void check_races(const vm_site *where, const vm_access_event *event, check_site *site) {
  check_block *block = where->block_state;
  check_block *owner = event->space == PTX_SPACE_SHARED ? event->shared_block_state : NULL;
  check_access access = {block, site, owner != NULL ? &owner->shadow : &block->launch->shadow,
                         .stamp = check_stamp_now(block, site, 0)};
  if (site->is_strong) check_order_access(where, event, site, access.shadow);
  if (owner != NULL && !site->writes && postpone(access, where, event)) return;
  if (owner != NULL && site->writes) {
    record_backlog(owner);
    owner->has_stored = true;
  }
  record(access, where, event);
}

void check_races_restart(check_block *block) {
  if (block->launch->is_clustered) return; // Other blocks reach its memory, and did not wait.
  block->backlog_count = 0;
  block->has_stored = false;
  check_shadow_clear(&block->shadow);
}
