// Observes a stepped launch: keeps its blocks and checkpoints, and passes the rest to a listener.
#include "vm/observe/debug/replay/timeline.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/hash.h"
#include "vm/device/heap.h"

// Past so much memory for the checkpoints after the first, they are dropped. The next run from the
// start makes them again.
#define MOST_CHECKPOINT_BYTES (UINT64_C(1) << 30)
enum { CHECKPOINT_NS = 20000000, MOST_CHECKPOINTS = 4096 };

typedef struct checkpoint {
  uint64_t moment;
  vm_resumption resumption;
  undo_mark mark;
  vm_heap_state *heap;
} checkpoint;

// ---- Checkpoints ----

static void drop_checkpoints(timeline *t, size_t keep) {
  while (t->checkpoint_count > keep) mem_free(t->checkpoints[--t->checkpoint_count].heap);
}

static ptxvm_status add_checkpoint(timeline *t, vm_resumption resumption) {
  if (t->undo.repeats.count * UNDO_CHUNK_BYTES > MOST_CHECKPOINT_BYTES ||
      t->checkpoint_count == MOST_CHECKPOINTS) {
    drop_checkpoints(t, 1);
    undo_forget_marks(&t->undo);
  }
  TRY(mem_reserve(&t->checkpoints, &t->checkpoint_capacity, t->checkpoint_count + 1,
                  sizeof *t->checkpoints));
  checkpoint added = {t->stepper.moment, resumption, undo_set_mark(&t->undo), NULL};
  if (t->launch.heap) TRY(vm_heap_save(t->launch.heap, &added.heap));
  t->checkpoints[t->checkpoint_count++] = added;
  t->checkpoint_ns = clock_now_ns();
  return PTXVM_OK;
}

static size_t index_before(const timeline *t, uint64_t moment) {
  size_t index = t->checkpoint_count - 1;
  while (index > 0 && t->checkpoints[index].moment >= moment) index--;
  return index;
}

static void rewind_to(timeline *t, size_t index) {
  const checkpoint *point = &t->checkpoints[index];
  drop_checkpoints(t, index + 1);
  undo_back_to(&t->undo, point->mark);
  if (t->launch.heap) vm_heap_restore(t->launch.heap, point->heap);
  t->stepper.moment = point->moment;
  t->stepper.start = point->resumption;
  t->checkpoint_ns = clock_now_ns();
}

uint64_t timeline_checkpoint_before(const timeline *t, uint64_t moment) {
  return t->checkpoints[index_before(t, moment)].moment;
}

uint64_t timeline_before_block(const timeline *t, uint64_t block) {
  uint32_t index[3];
  uint32_t clusters[3];
  timeline_split(block, t->launch.grid, index);
  for (unsigned axis = 0; axis < 3; axis++) {
    index[axis] /= t->cluster[axis];
    clusters[axis] = t->launch.grid[axis] / t->cluster[axis];
  }
  size_t i = t->checkpoint_count - 1;
  while (t->checkpoints[i].resumption.cluster > timeline_join(index, clusters)) i--;
  return t->checkpoints[i].moment + 1;
}

uint64_t timeline_last_touch(timeline *t, uint64_t address, uint64_t moment) {
  for (size_t i = index_before(t, moment + 1); i > 0; i--) {
    if (undo_saved_between(&t->undo, t->checkpoints[i - 1].mark, t->checkpoints[i].mark, address))
      return t->checkpoints[i].moment;
  }
  return 0;
}

// ---- Observing ----

static void give_up(timeline *t) {
  t->has_failed = true;
  t->stepper.alarm = 0;
}

static void *begin_launch(void *user, const vm_launch_event *event) {
  timeline *t = user;
  memcpy(t->cluster, event->cluster, sizeof t->cluster);
  t->shared = event->shared;
  t->shared_count = event->shared_count;
  return t;
}

// A cooperative launch has state in its workspace too, so it is only ever run from its start.
static void *begin_block(const vm_block_event *event) {
  timeline *t = event->launch_state;
  if (t->checkpoint_count > 0 && !t->blocks) {
    vm_resumption now = vm_resumption_at(event->block);
    t->checkpoints[0].resumption.grid_id = now.grid_id;
    if (!t->launch.cooperative && clock_now_ns() - t->checkpoint_ns > CHECKPOINT_NS &&
        t->stepper.moment > t->checkpoints[t->checkpoint_count - 1].moment &&
        add_checkpoint(t, now) != PTXVM_OK)
      give_up(t);
  }
  timeline_block *block = mem_alloc(sizeof *block);
  if (!block) return give_up(t), NULL;
  *block = (timeline_block){event->block,        event->number, t->stepper.moment,
                            event->cluster_rank, NULL,          NULL};
  DL_APPEND(t->blocks, block);
  if (t->listener->enter) t->listener->enter(t->listener->user, block);
  return block;
}

static void end_block(void *launch_state, void *block_state) {
  timeline *t = launch_state;
  timeline_block *block = block_state;
  if (!block) return;
  if (t->listener->leave && !t->was_ended) t->listener->leave(t->listener->user, block);
  DL_DELETE(t->blocks, block);
  mem_free(block);
}

static uint64_t lane_address(const timeline *t, const vm_site *site, const vm_access_event *event,
                             uint32_t lane) {
  if (event->addresses) return event->addresses[lane];
  uint32_t tid[3];
  timeline_split(32 * site->first_warp + lane, t->launch.block, tid);
  uint64_t address = event->form.base;
  for (unsigned axis = 0; axis < 3; axis++)
    address += (uint64_t)((int64_t)event->form.slopes[axis] * tid[axis]);
  return address;
}

// The bounds need not be tight, and what lies between the lanes' bytes may be another stream's.
static ptxvm_status save_written(timeline *t, const vm_site *site, const vm_access_event *event) {
  for (uint32_t w = 0; w < VM_EVENT_WARPS; w++) {
    for (uint32_t rest = site->lanes[w]; rest != 0;) {
      uint32_t first = (uint32_t)__builtin_ctz(rest);
      uint32_t count = event->contiguous ? 32 - (uint32_t)__builtin_clz(rest) - first : 1;
      TRY(undo_save(&t->undo, lane_address(t, site, event, 32 * w + first),
                    (uint64_t)count * event->size));
      rest = event->contiguous ? 0 : rest & (rest - 1);
    }
  }
  return PTXVM_OK;
}

static void note_access(const vm_site *site, const vm_access_event *event) {
  timeline *t = site->launch_state;
  if (event->kind == VM_ACCESS_LOAD || event->space == PTX_SPACE_LOCAL || t->has_failed) return;
  if (event->space == PTX_SPACE_GLOBAL && t->checkpoint_count > 0 &&
      save_written(t, site, event) != PTXVM_OK)
    give_up(t);
  if (t->listener->write) t->listener->write(t->listener->user, site, event);
}

static bool pass_step(vm_stepper *stepper, const vm_step_event *event) {
  timeline *t = (timeline *)stepper;
  if (t->has_failed) return false;
  t->was_ended = t->listener->step && !t->listener->step(t->listener->user, event);
  return !t->was_ended;
}

static void pass_fault(vm_stepper *stepper, const vm_step_event *event, const vm_fault *fault) {
  timeline *t = (timeline *)stepper;
  if (t->listener->fault && !t->has_failed) t->listener->fault(t->listener->user, event, fault);
}

static void print_once(void *user, bool is_error, const char *text, size_t length) {
  timeline *t = user;
  if (t->print && !t->listener->is_silent && t->stepper.moment > t->printed)
    t->print(t->print_user, is_error, text, length);
}

// ---- Running ----

ptxvm_status timeline_open(timeline *t, vm_kernel *kernel, const vm_launch *launch,
                           vm_lowering lowering, bool rewinds) {
  *t = (timeline){.stepper = {.alarm = TIMELINE_NEVER, .step = pass_step, .fault = pass_fault},
                  .kernel = kernel,
                  .launch = *launch,
                  .block_threads = launch->block[0] * launch->block[1] * launch->block[2],
                  .cluster = {1, 1, 1},
                  .observer = {.user = t,
                               .lowering = VM_LOWER_STEPPED | lowering,
                               .stepper = &t->stepper,
                               .only_writes = true,
                               .takes_forms = true,
                               .launch_begin = begin_launch,
                               .block_begin = begin_block,
                               .block_end = end_block,
                               .access = note_access},
                  .print = launch->print,
                  .print_user = launch->print_user,
                  .undo.memory = vm_kernel_memory(kernel)};
  t->launch.print = print_once;
  t->launch.print_user = t;
  size_t count = 0;
  for (; count < VM_MAX_OBSERVERS - 1 && launch->observers[count]; count++)
    t->observer.survive_faults |= launch->observers[count]->survive_faults;
  t->launch.observers[count] = &t->observer;

  TRY(vm_kernel_prepare(kernel, NULL));
  TRY(vm_stepped_functions(kernel, &t->functions, &t->function_count));
  const vm_stepped_function *last = &t->functions[t->function_count - 1];
  t->serial_count = last->first_serial + last->function->instruction_count;
  t->stepper.armed = t->armed = mem_calloc(t->serial_count, sizeof *t->armed);
  if (!t->armed) return PTXVM_ERROR_OUT_OF_MEMORY;
  return rewinds ? add_checkpoint(t, (vm_resumption){0}) : PTXVM_OK;
}

void timeline_close(timeline *t) {
  drop_checkpoints(t, 0);
  undo_free(&t->undo);
  mem_free(t->checkpoints);
  mem_free(t->functions);
  mem_free(t->armed);
}

ptxvm_status timeline_run(timeline *t, uint64_t moment, const timeline_listener *listener,
                          vm_fault *fault) {
  if (t->has_failed) return error_no_memory();
  if (t->stepper.moment > 0) rewind_to(t, index_before(t, moment));
  t->listener = listener;
  t->was_ended = false;
  ptxvm_status status = vm_kernel_launch(t->kernel, &t->launch, fault);
  memset((void *)t->launch.observers, 0, sizeof t->launch.observers);
  t->launch.observers[0] = &t->observer;
  if (!listener->is_silent) t->printed = max_u64(t->printed, t->stepper.moment - t->was_ended);
  if (t->has_failed) return error_no_memory();
  return t->was_ended ? PTXVM_OK : status;
}

// ---- Blocks and threads ----

const timeline_block *timeline_find_block(const timeline *t, uint64_t number) {
  const timeline_block *found = NULL;
  DL_SEARCH_SCALAR(t->blocks, found, number, number);
  return found;
}

const timeline_block *timeline_block_of(const timeline *t, const struct vm_block *block) {
  const timeline_block *found = NULL;
  DL_SEARCH_SCALAR(t->blocks, found, block, block);
  return found;
}

timeline_thread timeline_pick(const timeline *t, const vm_step_event *event, const uint32_t *lanes,
                              timeline_thread preferred) {
  uint32_t lane = preferred.thread - event->at.first_thread;
  if (!vm_has_lane(lanes, lane))
    for (lane = 0; lane < VM_PROBE_LANES - 1 && !vm_has_lane(lanes, lane);) lane++;
  return (timeline_thread){timeline_block_of(t, event->at.block)->number,
                           event->at.first_thread + lane};
}

bool timeline_is_running(const timeline *t, const vm_step_event *event, timeline_thread who) {
  return vm_has_lane(event->reached, who.thread - event->at.first_thread) &&
         timeline_block_of(t, event->at.block)->number == who.block;
}

bool timeline_writer(const timeline *t, const vm_site *site, const vm_access_event *event,
                     const timeline_span *span, timeline_thread *writer) {
  const timeline_block *owner = event->space == PTX_SPACE_SHARED ? event->shared_block_state : NULL;
  if ((owner ? owner->number : TIMELINE_NEVER) != span->block ||
      event->lowest >= span->address + span->size || event->highest + event->size <= span->address)
    return false;
  for (uint32_t lane = VM_PROBE_LANES; lane-- > 0;) {
    if (!vm_has_lane(site->lanes, lane)) continue;
    uint64_t address = lane_address(t, site, event, lane);
    if (address >= span->address + span->size || address + event->size <= span->address) continue;
    const timeline_block *block = site->block_state;
    *writer = (timeline_thread){block->number, 32 * site->first_warp + lane};
    return true;
  }
  return false;
}

bool timeline_span_at(const timeline *t, uint64_t block, uint64_t address, uint64_t size,
                      timeline_span *span) {
  *span = (timeline_span){address, size, TIMELINE_NEVER};
  if (address - VM_SHARED_WINDOW >= VM_WINDOW_BYTES) return address < VM_SHARED_WINDOW;
  uint32_t index[3];
  uint32_t within[3];
  timeline_split(block, t->launch.grid, index);
  timeline_split((uint32_t)address >> VM_RANK_SHIFT, t->cluster, within);
  for (unsigned axis = 0; axis < 3; axis++)
    index[axis] += within[axis] - index[axis] % t->cluster[axis];
  span->address = address % (1U << VM_RANK_SHIFT);
  span->block = timeline_join(index, t->launch.grid);
  return true;
}

void timeline_split(uint64_t number, const uint32_t shape[3], uint32_t index[3]) {
  uint64_t row = number < shape[0] ? 0 : number / max_u64(shape[0], 1);
  uint64_t plane = row < shape[1] ? 0 : row / max_u64(shape[1], 1);
  index[0] = (uint32_t)(number - row * shape[0]);
  index[1] = (uint32_t)(row - plane * shape[1]);
  index[2] = (uint32_t)plane;
}

uint64_t timeline_join(const uint32_t index[3], const uint32_t shape[3]) {
  return index[0] + shape[0] * (index[1] + (uint64_t)shape[1] * index[2]);
}

void timeline_append_thread(strbuf *out, const timeline *t, timeline_thread who) {
  uint32_t index[3];
  timeline_split(who.block, t->launch.grid, index);
  strbuf_puts(out, "block ");
  debug_append_index(out, index);
  timeline_split(who.thread, t->launch.block, index);
  strbuf_puts(out, ", thread ");
  debug_append_index(out, index);
}
