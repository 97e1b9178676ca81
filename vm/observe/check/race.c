// Feeds accesses to a shadow, and judges the clashes that it points out.
#include "vm/observe/check/race.h"

#include "base/mem.h"
#include "vm/observe/check/async.h"
#include "vm/observe/check/flags.h"
#include "vm/observe/check/objects.h"
#include "vm/observe/check/order.h"
#include "vm/observe/check/runs.h"
#include "vm/observe/check/shadow.h"
#include "vm/observe/check/traces.h"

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
  check_stamp cleared[2]; // The latest pair that was found to be ordered.
} source;

static uint64_t address_of(const source *from, uint32_t thread) {
  return check_address_of(from->where, from->event, thread);
}

static bool is_in_event(const source *from, uint32_t thread) {
  uint32_t w = thread / CHECK_LANES - from->where->first_warp;
  return w < VM_EVENT_WARPS && (from->where->lanes[w] >> thread % CHECK_LANES & 1) != 0;
}

static const uint8_t *global_bytes(const check_access *access, uint64_t address) {
  const source *from = access->user;
  check_object object = check_object_at(access->block->launch, access->site, from->event, address);
  return object.allocation->bytes + (address - object.start);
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
  const uint8_t *memory = event->space == PTX_SPACE_SHARED ? event->shared_memory + address
                                                           : global_bytes(access, address);
  for (uint32_t i = 0; i < event->size; i++) {
    uint8_t old = is_pending ? event->stored_byte(event, other - first, i) : memory[i];
    if (event->stored_byte(event, thread - first, i) != old) return false;
  }
  return true;
}

// Why two strong accesses are not morally strong, or NULL if they are.
static const char *why_weak(const check_access *access, const check_site *theirs, uint64_t block) {
  const check_site *mine = access->site;
  check_scope distance = check_distance(access->block, block);
  if (mine->scope < distance || theirs->scope < distance) {
    return "; the scope of one leaves out the other's thread, so widen it";
  }
  bool are_typed =
      mine->instruction->type != PTX_TYPE_NONE && theirs->instruction->type != PTX_TYPE_NONE;
  if (are_typed && mine->element_bytes != theirs->element_bytes) {
    return "; their sizes are mixed, so make both the same size";
  }
  return NULL;
}

static bool is_harmless(const check_access *access, uint32_t thread, check_stamp earlier) {
  const check_launch *launch = access->block->launch;
  const check_site *mine = access->site;
  const check_site *theirs = check_stamp_site(launch, earlier);
  bool are_data = check_is_volatile_data(launch, mine) && check_is_volatile_data(launch, theirs);
  if (mine->is_strong && theirs->is_strong && !are_data) {
    return why_weak(access, theirs, check_stamp_block(launch, earlier)) == NULL;
  }
  // The first guess of a compare-and-swap loop may be stale.
  if ((mine->compares && !theirs->writes) || (theirs->compares && !mine->writes)) return true;
  if (theirs->is_strong && theirs->writes && launch->traits.may_poll &&
      check_was_polled(access->block, address_of(access->user, thread)))
    return true;
  if (!mine->writes || !theirs->writes || theirs->is_atomic) return false;
  if ((earlier & CHECK_ASYNC_STAMP) == 0) return stores_same_value(access, thread, earlier);
  // Threads that bring one tile in may overlap, and what they copy cannot be compared.
  return mine == theirs && mine->instruction->opcode == PTX_OP_CP_ASYNC &&
         check_stamp_thread(earlier) != thread;
}

static bool covers(const check_access *access, uint32_t thread, int level, check_stamp earlier) {
  const check_launch *launch = access->block->launch;
  return check_covers(access->block, thread, level, check_stamp_block(launch, earlier),
                      check_stamp_thread(earlier), check_stamp_time(launch, earlier));
}

// A buffer may be filled again once its readers have said that they are done, however they said it.
static bool is_ordered(const check_access *access, uint32_t thread, check_stamp earlier) {
  const check_launch *launch = access->block->launch;
  bool refills = (access->stamp & CHECK_ASYNC_STAMP) != 0 && access->site->writes;
  if ((earlier & CHECK_ASYNC_STAMP) != 0) {
    return check_async_is_over(access->block, thread, earlier, refills);
  }
  return check_is_ordered(access->block, thread, check_stamp_block(launch, earlier),
                          check_stamp_thread(earlier), check_stamp_time(launch, earlier)) ||
         (refills && covers(access, thread, CHECK_LOOSE, earlier));
}

static bool lacks_proxy_fence(const check_access *access, uint32_t thread, check_stamp earlier) {
  const source *from = access->user;
  return access->site->uses_async_proxy && !access->site->writes &&
         from->event->space == PTX_SPACE_SHARED && (earlier & CHECK_ASYNC_STAMP) == 0 &&
         !covers(access, thread, CHECK_PROXIED, earlier);
}

static bool share_warp(const check_launch *launch, check_stamp a, check_stamp b) {
  return check_stamp_block(launch, a) == check_stamp_block(launch, b) &&
         check_stamp_thread(a) / CHECK_LANES == check_stamp_thread(b) / CHECK_LANES;
}

static const char *cure_for(const check_access *access, uint32_t thread, check_stamp earlier) {
  const check_launch *launch = access->block->launch;
  const check_site *theirs = check_stamp_site(launch, earlier);
  const char *weakness = access->site->is_strong && theirs->is_strong
                             ? why_weak(access, theirs, check_stamp_block(launch, earlier))
                             : NULL;
  if (weakness != NULL) return weakness;
  if (covers(access, thread, CHECK_LOOSE, earlier)) {
    return "; the barrier between them is relaxed or too narrow, so make it release and acquire";
  }
  for (int scope = 0; scope < CHECK_SCOPES; scope++) {
    if (covers(access, thread, CHECK_SEEN + scope, earlier)) {
      return "; a relaxed read does not acquire, so add __threadfence() after the flag or lock is "
             "read";
    }
  }
  if (share_warp(launch, access->stamp + thread, earlier)) {
    return "; being in one warp, a shuffle or a vote orders no memory, so add __syncwarp()";
  }
  return launch->traits.may_poll ? "; a flag or lock needs __threadfence() before it is written "
                                   "and after it is read"
                                 : "";
}

static COLD void report(const check_access *access, uint32_t thread, uint64_t address,
                        check_stamp earlier, bool is_proxys) {
  check_launch *launch = access->block->launch;
  const vm_access_event *event = ((const source *)access->user)->event;
  const check_object object = check_object_at(launch, access->site, event, address);
  const check_incident incident = {
      PTXVM_FINDING_RACE, access->stamp + thread, earlier, &object, address, event->size};
  const check_site *theirs = check_stamp_site(launch, earlier);
  const char *action = access->site->action;
  const char *space = ptx_space_name(object.space);
  if (is_proxys) {
    check_report(launch, &incident,
                 "asynchronous read after write in shared memory, with no proxy fence between "
                 "them; add fence.proxy.async after the write");
  } else if ((earlier & CHECK_ASYNC_STAMP) != 0) {
    check_report(launch, &incident,
                 "%s after asynchronous %s in %s memory, before the wait for it; order it after %s",
                 action, theirs->action, space, check_async_cure(theirs));
  } else {
    const char *near = share_warp(launch, incident.stamp, earlier) ? "one warp" : "one block";
    bool is_near = check_stamp_block(launch, earlier) == access->block->number;
    check_report(launch, &incident,
                 "%s after %s in %s memory by threads of %s, with nothing to order them%s", action,
                 theirs->action, space, is_near ? near : "different blocks",
                 cure_for(access, thread, earlier));
  }
}

static void judge(const check_access *access, uint32_t thread, uint64_t address,
                  check_stamp earlier) {
  source *from = access->user;
  if (from->cleared[0] == earlier && from->cleared[1] == access->stamp + thread) return;
  if (!is_ordered(access, thread, earlier)) {
    if (!is_harmless(access, thread, earlier)) report(access, thread, address, earlier, false);
  } else if (lacks_proxy_fence(access, thread, earlier)) {
    report(access, thread, address, earlier, true);
  } else {
    from->cleared[0] = earlier;
    from->cleared[1] = access->stamp + thread;
  }
}

static void record_run(const check_access *access, const check_run *run, uint32_t offset) {
  if (run->stride == access->size) {
    check_shadow_record(access, run->thread, run->count, run->address + offset);
    return;
  }
  // Of neighbours that read one address, the first and the last stand for the rest.
  uint32_t step = run->stride == 0 && !access->site->writes && run->count > 1 ? run->count - 1 : 1;
  for (uint32_t i = 0; i < run->count; i += step) {
    check_shadow_record(access, run->thread + i, 1, check_run_address(run, i) + offset);
  }
}

static void record(check_access access, const vm_site *where, const vm_access_event *event) {
  source from = {.where = where, .event = event};
  access.clash = judge;
  access.user = &from;
  check_runs runs;
  check_find_runs(where, event, &runs);
  for (uint32_t offset = 0; (access.size = check_used_stretch(access.site, event->size, &offset));
       offset += access.size) {
    for (uint32_t i = 0; i < runs.count; i++) record_run(&access, &runs.items[i], offset);
  }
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

// Other blocks and asynchronous operations reach a block's memory, and its barriers do not stop
// them.
static bool keeps_history(const check_launch *launch) {
  return launch->is_clustered || launch->traits.has_async;
}

static bool postpone(check_access access, const vm_site *where, const vm_access_event *event) {
  check_block *block = access.block;
  if (block->has_stored || keeps_history(block->launch)) return false;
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
  if (event->async_id != 0) access.stamp |= CHECK_ASYNC_STAMP;
  if (site->is_strong && event->async_id == 0) {
    bool releases = check_flags_access(where, event, site, access.shadow);
    if (owner == NULL && site->writes) check_note_signals(where, event, site, releases);
  }
  if (owner != NULL && !site->writes && postpone(access, where, event)) return;
  if (owner != NULL && site->writes) {
    record_backlog(owner);
    owner->has_stored = true;
  }
  record(access, where, event);
}

void check_races_restart(check_block *block) {
  if (keeps_history(block->launch)) return;
  block->backlog_count = 0;
  block->has_stored = false;
  check_shadow_clear(&block->shadow);
}
