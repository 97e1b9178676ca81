// Finds the time that each part of the GPU would need by itself, and blends them.
#include "vm/observe/profile/estimate/estimate.h"

#include <math.h>

#include "base/error.h"
#include "vm/observe/profile/estimate/h100.h"
#include "vm/observe/profile/estimate/schedule.h"

// Times are blended as the p-th root of the sum of their p-th powers: 1 would add them, and a large
// p takes the greatest. These two were fitted, as was the share of uneven blocks' excess that is
// left as a tail.
static const double throughput_power = 3;
static const double latency_power = 1.8;
static const double tail_share = 0.5;

#define BOUND_TEXTS(enumerator, limiter, description) {limiter, description},
static const char *const texts[BOUND_COUNT][2] = {BOUNDS(BOUND_TEXTS)};

const char *bound_limiter(bound which) { return texts[which][0]; }
const char *bound_description(bound which) { return texts[which][1]; }

bound estimate_limit(const time_estimate *estimate) {
  bound limit = estimate->bounds[BOUND_FEW_BLOCKS] > 0 ? BOUND_FEW_BLOCKS : BOUND_LATENCY;
  for (bound each = 0; each < BOUND_COUNT; each++)
    if (estimate->bounds[each] > estimate->bounds[limit]) limit = each;
  return limit;
}

void estimate_add(time_estimate *sum, const time_estimate *more) {
  sum->seconds += more->seconds;
  sum->overhead_seconds += more->overhead_seconds;
  for (bound each = 0; each < BOUND_COUNT; each++) sum->bounds[each] += more->bounds[each];
  sum->registers = more->registers;
}

static double blend(double a, double b, double power) {
  return pow(pow(a, power) + pow(b, power), 1 / power);
}

// ---- Blocks ----

typedef struct block_times {
  double mean, longest; // In cycles, each alone.
  double largest_share; // Of the launch's work, that one block does.
} block_times;

static ptxvm_status time_blocks(const launch_plan *plan, const launch_samples *samples,
                                block_times *times) {
  double work = 0;
  *times = (block_times){0};
  for (const block_class *class = samples->classes; class < samples->classes + BLOCK_CLASSES;
       class ++) {
    if (!class->blocks) continue;
    double cycles = 0;
    TRY(schedule_block(plan, &class->first, &cycles));
    cycles *= (double)class->length / (double)class->blocks / (double)class->first.length;
    times->mean += cycles * (double)class->blocks / (double)samples->shape.blocks;
    times->longest = fmax(times->longest, cycles);
    times->largest_share = fmax(times->largest_share, (double)class->work / (double)class->blocks);
    work += (double)class->work;
  }
  if (work > 0) times->largest_share /= work;
  return PTXVM_OK;
}

// The share of the work that falls to the busiest of so many places.
static double busiest_share(const launch_shape *shape, const block_times *times, uint64_t places) {
  const double each = (double)ceil_div(shape->blocks, places);
  const double excess = times->mean > 0 ? times->longest / times->mean - 1 : 0;
  const double tail = each > 1 ? tail_share * excess * sqrt(each) : 0;
  return fmax((each + tail) / (double)shape->blocks, times->largest_share);
}

// Were no unit ever busy.
static double latency_cycles(const launch_shape *shape, const block_times *times) {
  const double waves =
      (double)ceil_div(shape->blocks, (uint64_t)H100_MULTIPROCESSORS * shape->resident);
  const double gap = H100_BLOCK_REPLACE_CYCLES + H100_WARP_REPLACE_CYCLES * shape->warps;
  const double in_turn = waves * times->mean + (waves - 1) * gap;
  return fmax(times->longest, in_turn + tail_share * (times->longest - times->mean));
}

// ---- Units ----

static double memory_cycles(memory_traffic memory) {
  const double bytes = memory.read + memory.written;
  const double mixing = bytes > 0 ? 2 * fmin(memory.read, memory.written) / bytes : 0;
  return bytes / (H100_MEMORY_BYTES_PER_SECOND * (1 - mixing * (1 - H100_MEMORY_MIXED_SHARE))) *
         H100_HERTZ;
}

static void find_throughput_bounds(const launch_plan *plan, const launch_samples *samples,
                                   const block_times *times, double bounds[BOUND_COUNT]) {
  double busy[UNIT_COUNT] = {0};
  double shared = 0;
  for (const planned *one = plan->instructions; one < plan->instructions + plan->count; one++) {
    const double executed = (double)one->counts.executed;
    for (int each = 0; each < UNIT_COUNT; each++) busy[each] += executed * one->busy[each];
    shared += executed * one->shared_busy;
  }
  const double share = busiest_share(plan->shape, times, H100_MULTIPROCESSORS);
  bounds[BOUND_ISSUE] = share * busy[UNIT_ISSUE];
  bounds[BOUND_INTEGER] = share * fmax(busy[UNIT_LOGIC], busy[UNIT_MULTIPLY]);
  bounds[BOUND_DOUBLE] = share * busy[UNIT_DOUBLE];
  bounds[BOUND_SPECIAL] = share * busy[UNIT_SPECIAL];
  bounds[BOUND_TENSOR] = share * busy[UNIT_TENSOR];
  bounds[BOUND_BARRIERS] = share * busy[UNIT_BARRIER];
  bounds[BOUND_CONSTANT] = share * busy[UNIT_CONSTANT];
  bounds[2 * shared > busy[UNIT_L1] ? BOUND_SHARED : BOUND_L1] = share * busy[UNIT_L1];
  bounds[BOUND_L2] =
      busiest_share(plan->shape, times, H100_PORTS) * fmax(busy[UNIT_TO_L2], busy[UNIT_FROM_L2]);
  bounds[BOUND_L2] =
      fmax(bounds[BOUND_L2], busy[UNIT_FROM_L2] * H100_SECTORS_FROM_L2 / H100_L2_SECTORS);
  bounds[BOUND_MEMORY] = memory_cycles(plan->memory);
  bounds[BOUND_STARTS] = (double)plan->shape->blocks * H100_BLOCK_START_CYCLES;
  for (int i = 0; i < ATOMIC_QUEUES; i++)
    bounds[BOUND_ATOMICS] = fmax(bounds[BOUND_ATOMICS], (double)samples->atomic_queues[i] / 100);
}

// ---- The whole ----

// A block's own time already holds its part of the multiprocessor's work, so only that of its
// neighbours is added to the latency.
static double blend_bounds(const launch_shape *shape, const double bounds[BOUND_COUNT],
                           double latency) {
  double local = 0;
  for (bound each = BOUND_INTEGER; each <= BOUND_BARRIERS; each++)
    local = fmax(local, bounds[each]);
  local = blend(local, bounds[BOUND_ISSUE], throughput_power);
  local = blend(local, bounds[BOUND_L1] + bounds[BOUND_SHARED], throughput_power);
  local = blend(local, fmax(bounds[BOUND_CONSTANT], bounds[BOUND_L2]), throughput_power);
  double all = blend(local, bounds[BOUND_MEMORY], throughput_power);
  all = blend(all, fmax(bounds[BOUND_ATOMICS], bounds[BOUND_STARTS]), throughput_power);
  const double own = fmin(latency, local / shape->together);
  return pow(pow(latency, latency_power) + pow(all, latency_power) - pow(own, latency_power),
             1 / latency_power);
}

// A block's time is called latency as far as no one unit explains it. Where more blocks would fit
// and hide it, or half the multiprocessors have none, the grid is to blame.
static void name_latency(const launch_shape *shape, double bounds[BOUND_COUNT], double latency) {
  double local = 0;
  for (bound each = BOUND_L2; each <= BOUND_BARRIERS; each++)
    if (each != BOUND_ATOMICS) local = fmax(local, bounds[each]);
  const uint64_t slots = (uint64_t)H100_MULTIPROCESSORS * shape->resident;
  const double waiting = fmax(0, latency - local / shape->together);
  if (shape->blocks <= H100_MULTIPROCESSORS / 2)
    bounds[BOUND_FEW_BLOCKS] = fmax(latency, local);
  else
    bounds[shape->blocks <= slots / 2 ? BOUND_FEW_BLOCKS : BOUND_LATENCY] = waiting;
}

static ptxvm_status estimate_plan(const launch_plan *plan, const launch_samples *samples,
                                  time_estimate *estimate) {
  block_times times;
  double bounds[BOUND_COUNT] = {0};
  TRY(time_blocks(plan, samples, &times));
  find_throughput_bounds(plan, samples, &times, bounds);
  const double latency = latency_cycles(plan->shape, &times);
  const double overhead =
      plan->writes_buffers ? H100_LAUNCH_AFTER_COPY_SECONDS : H100_LAUNCH_SECONDS;
  estimate->seconds = overhead + blend_bounds(plan->shape, bounds, latency) / H100_HERTZ;
  estimate->overhead_seconds = overhead;
  name_latency(plan->shape, bounds, latency);
  for (bound each = 0; each < BOUND_COUNT; each++)
    estimate->bounds[each] = bounds[each] / H100_HERTZ;
  estimate->registers = plan->shape->kernel.is_from_ptxas ? plan->shape->kernel.registers : 0;
  return PTXVM_OK;
}

ptxvm_status estimate_launch(const tally *tallies, launch_samples *samples,
                             time_estimate *estimate) {
  for (const tally *counts = tallies; counts; counts = counts->next) {
    sampler_end_launch(&counts->sampler);
    samples->ran_out_of_memory |= counts->ran_out_of_memory;
  }
  if (samples->ran_out_of_memory) return error_no_memory();
  launch_plan plan;
  ptxvm_status status = plan_build(&plan, tallies, samples);
  if (status == PTXVM_OK) status = estimate_plan(&plan, samples, estimate);
  arena_free(&plan.pool);
  return status;
}
