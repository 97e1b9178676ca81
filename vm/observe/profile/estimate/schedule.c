// Replays a block's path. Each warp has a clock and a scoreboard, and an even share of every unit.
// Within a region, an instruction runs when its sources are ready, as ptxas would order it; but a
// warp issues nothing more while it waits for a load.
#include "vm/observe/profile/estimate/schedule.h"

#include <math.h>

#include "base/mem.h"
#include "vm/observe/profile/estimate/h100.h"

enum {
  BLOCK_WARPS = VM_MAX_BLOCK_THREADS / WARP_LANES,
  MOST_LOADS = 64, // That are under way, for a warp.
  FEWEST_LOADS = 4,
  OTHER_REGISTERS = 16, // That a thread cannot spare for them.
  REORDERED = 24,       // How far ahead of its place ptxas moves any other instruction.
  MOST_GROUPS = 16,
  BARRIERS = 16,
  MBARRIERS = 256,
};

typedef struct register_state {
  double ready;
  bool is_loaded;
} register_state;

// Asynchronous operations of one kind, in the groups that a warp commits.
typedef struct async_queue {
  double done; // All that were issued.
  double groups[MOST_GROUPS];
  uint64_t committed;
} async_queue;

typedef struct warp_state {
  register_state *registers;
  double region;           // When the current one began.
  double latest;           // When the last of its instructions so far can start.
  double busy[UNIT_COUNT]; // Until when.
  struct last_store {
    double time;
    uint32_t base;
  } stores[2]; // By is_shared.
  double loads[MOST_LOADS];
  uint64_t load_count;
  double starts[REORDERED]; // Of its latest instructions.
  uint64_t start_count;
  uint64_t rounds;
  async_queue queues[2]; // Copies, and products.
} warp_state;

typedef struct meeting {
  double arrived; // The latest so far.
  double opened;
  uint32_t waiting;
} meeting;

typedef struct block_state {
  const launch_plan *plan;
  warp_state warps[BLOCK_WARPS];
  meeting barriers[BARRIERS];
  meeting mbarriers[MBARRIERS];
} block_state;

static inline double later(double a, double b) { return a > b ? a : b; }

static double issued(const warp_state *warp) { return later(warp->latest, warp->busy[UNIT_ISSUE]); }

static void begin_region(warp_state *warp, double time) {
  warp->region = warp->latest = warp->busy[UNIT_ISSUE] = later(time, issued(warp));
}

// ---- One instruction ----

static void end_region(warp_state *warp, double latency) {
  double end = issued(warp);
  for (int each = UNIT_ISSUE + 1; each <= UNIT_BARRIER; each++)
    if (each != UNIT_TENSOR) end = later(end, warp->busy[each]);
  begin_region(warp, end + latency);
}

// Returns when the units are done with it, were it to start at `start`.
static double occupy(warp_state *warp, const planned *one, double start, double stalled,
                     bool is_enabled) {
  const unsigned sharers = (unsigned)__builtin_popcount(one->sample.warps);
  const double of_a_scheduler = (double)round_up(sharers, H100_SCHEDULERS);
  double done = start;
  for (int each = 0; each < (is_enabled ? UNIT_COUNT : UNIT_ISSUE + 1); each++) {
    if (one->busy[each] == 0) continue;
    const double cycles = one->busy[each] * (each < SCHEDULER_UNITS ? of_a_scheduler : sharers);
    const bool is_queued = each > UNIT_BARRIER;
    warp->busy[each] = later(warp->busy[each], is_queued ? warp->region : stalled) + cycles;
    if (!is_queued) continue;
    const double queueing = later(warp->busy[each] - start - cycles, 0);
    done = later(done, start + cycles + queueing * (each > UNIT_L1 ? one->slow_share : 1));
  }
  return done;
}

// A load cannot pass a store that may alias it, nor go so early that registers run out.
static double earliest_load(const block_state *block, const warp_state *warp, const planned *one) {
  const struct last_store *store = &warp->stores[one->is_shared];
  const bool may_alias = !(one->instruction->modifiers->flags & PTX_FLAG_NC) &&
                         (store->base != one->base || one->base == NO_REGISTER);
  const double after_stores = may_alias ? store->time : 0;
  if (one->is_shared) return after_stores;
  const uint32_t registers = block->plan->shape->kernel.registers;
  const uint64_t spare =
      (max_u64(registers, OTHER_REGISTERS) - OTHER_REGISTERS) / max_u64(one->result_count, 1);
  const uint64_t window = min_u64(max_u64(spare, FEWEST_LOADS), MOST_LOADS);
  return later(after_stores, warp->loads[(warp->load_count - window) % MOST_LOADS]);
}

static async_queue *queue_of(warp_state *warp, const planned *one) {
  return &warp->queues[ptx_instruction_class(one->instruction) == PTX_CLASS_MATRIX];
}

static void wait_for_groups(warp_state *warp, const planned *one) {
  const async_queue *queue = queue_of(warp, one);
  const ptx_instruction *wait = one->instruction;
  const uint64_t left = wait->operand_count ? min_u64(wait->operands[0].bits, MOST_GROUPS - 1) : 0;
  begin_region(warp, wait->operand_count
                         ? queue->groups[(queue->committed - 1 - left) % MOST_GROUPS]
                         : queue->done);
}

// Returns when its results are ready.
static double play_role(warp_state *warp, const planned *one, double done) {
  async_queue *queue = NULL;
  switch (one->role) {
  case ROLE_PLAIN: break;
  case ROLE_UNROLLED_EDGE:
    if (++warp->rounds % UNROLLED_ROUNDS == 0) end_region(warp, one->cost.latency);
    break;
  case ROLE_EDGE: end_region(warp, one->cost.latency); return warp->region;
  case ROLE_LOAD:
    if (!one->is_shared) warp->loads[warp->load_count++ % MOST_LOADS] = done + one->cost.latency;
    break;
  case ROLE_STORE:
    warp->stores[one->is_shared] = (struct last_store){issued(warp), one->base};
    break;
  case ROLE_COPY:
    queue = queue_of(warp, one);
    queue->done = later(queue->done, done + one->cost.latency);
    break;
  case ROLE_PRODUCT:
    queue_of(warp, one)->done = later(done, warp->busy[UNIT_TENSOR]) + H100_WGMMA_CYCLES;
    break;
  case ROLE_COMMIT:
    queue = queue_of(warp, one);
    queue->groups[queue->committed++ % MOST_GROUPS] = queue->done;
    break;
  case ROLE_WAIT: wait_for_groups(warp, one); break;
  }
  return done + one->cost.latency;
}

static void run(const block_state *block, warp_state *warp, const planned *one, bool is_enabled) {
  double start = warp->region;
  double stalled = start;
  bool is_loaded = one->role == ROLE_LOAD || one->role == ROLE_STORE;
  const bool is_free = one->cost.slots == 0;
  for (uint32_t i = 0; i < one->source_count; i++) {
    const register_state *source = &warp->registers[one->sources[i]];
    start = later(start, source->ready);
    if (source->is_loaded) stalled = later(stalled, source->ready);
    is_loaded |= is_free && source->is_loaded;
  }
  if (one->role == ROLE_LOAD) start = later(start, earliest_load(block, warp, one));
  if (one->role == ROLE_STORE || one->role == ROLE_COPY) start = later(start, issued(warp));
  if (!is_free && one->role != ROLE_LOAD) {
    double *earlier = &warp->starts[warp->start_count++ % REORDERED];
    *earlier = start = later(start, *earlier);
  }
  if (!is_free) warp->latest = later(warp->latest, start);
  const double done = occupy(warp, one, start, stalled, is_enabled);
  if (!is_enabled && one->role != ROLE_EDGE && one->role != ROLE_UNROLLED_EDGE) return;
  const register_state result = {play_role(warp, one, done), is_loaded};
  for (uint32_t i = 0; i < one->result_count; i++) warp->registers[one->results[i]] = result;
}

// ---- Steps ----

static void take_step(block_state *block, const path_step *step, uint32_t number) {
  warp_state *warp = &block->warps[number];
  meeting *barrier = &block->barriers[step->id % BARRIERS];
  meeting *mbarrier = &block->mbarriers[step->id / sizeof(uint64_t) % MBARRIERS];
  switch (step->kind) {
  case STEP_RUN:
    for (uint32_t i = 0; i < step->count; i++)
      run(block, warp, &block->plan->instructions[step->id + i], step->enabled >> number & 1);
    break;
  case STEP_BARRIER_WAIT: barrier->waiting |= 1U << number; // fall through
  case STEP_BARRIER_ARRIVE: barrier->arrived = later(barrier->arrived, issued(warp)); break;
  case STEP_MBARRIER_ARRIVE: mbarrier->arrived = later(mbarrier->arrived, issued(warp)); break;
  case STEP_MBARRIER_COPY:
    mbarrier->arrived = later(mbarrier->arrived, warp->queues[0].done);
    break;
  case STEP_MBARRIER_PASS: begin_region(warp, mbarrier->opened); break;
  default: break;
  }
}

static void open_meeting(block_state *block, const path_step *step) {
  if (step->kind == STEP_MBARRIER_OPEN) {
    meeting *mbarrier = &block->mbarriers[step->id / sizeof(uint64_t) % MBARRIERS];
    mbarrier->opened = mbarrier->arrived + H100_BARRIER_CYCLES;
    return;
  }
  meeting *barrier = &block->barriers[step->id % BARRIERS];
  for (; barrier->waiting; barrier->waiting &= barrier->waiting - 1) {
    warp_state *warp = &block->warps[__builtin_ctz(barrier->waiting)];
    begin_region(warp, later(barrier->arrived, warp->busy[UNIT_L1]) + H100_BARRIER_CYCLES);
  }
}

// Of the warps that take the same path, one is enough. Returns a bit for each that is needed.
static uint32_t distinct_warps(const block_path *path) {
  uint32_t kinds[BLOCK_WARPS] = {UINT32_MAX};
  uint32_t count = 1;
  for (const path_step *step = path->steps; step < path->steps + path->count; step++)
    for (uint32_t i = 0; i < count && step->kind == STEP_RUN; i++) {
      const uint32_t inside = kinds[i] & step->enabled;
      if (inside == 0 || inside == kinds[i]) continue;
      kinds[count++] = inside;
      kinds[i] &= ~inside;
    }
  uint32_t chosen = 0;
  for (uint32_t i = 0; i < count; i++) chosen |= kinds[i] & -kinds[i];
  return chosen;
}

static double replay(block_state *block, const block_path *path, uint32_t chosen) {
  for (const path_step *step = path->steps; step < path->steps + path->count; step++) {
    if (step->kind == STEP_BARRIER_OPEN || step->kind == STEP_MBARRIER_OPEN)
      open_meeting(block, step);
    for (uint32_t warps = step->warps & chosen; warps; warps &= warps - 1)
      take_step(block, step, (uint32_t)__builtin_ctz(warps));
  }
  double end = 0;
  for (const warp_state *warp = block->warps; warp < block->warps + BLOCK_WARPS; warp++) {
    end = later(end, issued(warp));
    for (int each = 0; each < UNIT_COUNT; each++) end = later(end, warp->busy[each]);
  }
  return end;
}

ptxvm_status schedule_block(const launch_plan *plan, const block_path *path, double *cycles) {
  const uint32_t chosen = distinct_warps(path);
  block_state *block = mem_calloc(1, sizeof *block);
  register_state *registers =
      mem_calloc((size_t)__builtin_popcount(chosen) * plan->register_count, sizeof *registers);
  const bool has_room = block && registers;
  if (has_room) {
    block->plan = plan;
    size_t given = 0;
    for (uint32_t warps = chosen; warps; warps &= warps - 1)
      block->warps[__builtin_ctz(warps)].registers = registers + plan->register_count * given++;
    *cycles = replay(block, path, chosen);
  }
  mem_free(block);
  mem_free(registers);
  return has_room ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}
