// Gives an instruction the cycles and the latency of its accesses, from the exact counts and what
// the caches did with the samples.
#include <math.h>

#include "vm/observe/profile/estimate/h100.h"
#include "vm/observe/profile/estimate/plan.h"

static traffic_sum total_of(const event_counts *counts, traffic_kind load) {
  traffic_sum total = {0};
  for (const traffic_sum *each = &counts->traffic[load]; each < &counts->traffic[load] + 3; each++)
    total = (traffic_sum){total.requests + each->requests, total.actual + each->actual,
                          total.ideal + each->ideal};
  return total;
}

static double turns_of_a_request(const instruction_sample *sample) {
  return sample->watched ? sample->turns / (double)sample->watched : 1;
}

// wmma.load is counted element by element, and twice where its fragment holds a copy. A GPU loads
// each word once, and turns the matrix afterwards. This is the share of the requests that it makes.
static double share_of_requests(const planned *one, double requests) {
  const ptx_instruction *instruction = one->instruction;
  const ptx_modifiers *modifiers = instruction->modifiers;
  if (instruction->opcode != PTX_OP_WMMA_LOAD_A && instruction->opcode != PTX_OP_WMMA_LOAD_B)
    return 1;
  const double side =
      instruction->opcode == PTX_OP_WMMA_LOAD_A ? modifiers->shape.m : modifiers->shape.n;
  return side * modifiers->shape.k * ptx_type_bits(instruction->type) / 8 / LINE_BYTES / requests;
}

// Its narrow requests have half the rows of whole ones, and so half the conflicts.
static double share_of_turns(const planned *one, double requests, double turns) {
  const double share = share_of_requests(one, requests);
  const bool is_narrow = one->example && one->example->access.size < BANK_BYTES;
  return share < 1 && is_narrow && turns >= 2 * requests ? 2 * share : share;
}

static double shared_turns(const planned *one, const traffic_sum *shared) {
  if (one->is_merged) return 0;
  if (one->counts.traffic[SHARED_ATOMIC].requests && one->sample.watched)
    return turns_of_a_request(&one->sample) * (double)shared->requests;
  if (!one->merged_bytes) return (double)shared->actual;
  warp_access wide = one->example->access;
  wide.size = one->merged_bytes;
  return (double)shared->actual * traffic_of(&wide).actual / one->example->cost.actual;
}

static void add_shared(planned *one, double executed) {
  const traffic_sum shared = total_of(&one->counts, SHARED_LOAD);
  if (!shared.requests) return;
  const double requests = (double)shared.requests / executed;
  const double turns = shared_turns(one, &shared) / executed;
  one->shared_busy = turns * share_of_turns(one, requests, turns);
  one->busy[UNIT_L1] += one->shared_busy;
  if (one->role == ROLE_PRODUCT || one->role == ROLE_COPY) return;
  one->cost.slots = one->is_merged ? 0 : fmax(1, requests * share_of_requests(one, requests));
  one->cost.latency = H100_SHARED_CYCLES;
  // Each round of a compare-and-swap loop waits for two accesses.
  if (one->counts.traffic[SHARED_ATOMIC].requests && one->shared_busy >= H100_SHARED_SWAP_CYCLES &&
      ptx_type_kind_of(one->instruction->type) == PTX_KIND_FLOAT) {
    one->cost.latency = 3 * H100_SHARED_CYCLES * one->shared_busy / H100_SHARED_SWAP_CYCLES;
    one->role = ROLE_EDGE;
  }
}

// A constant at a fixed address is an operand of the instruction that uses it.
static void add_constant(planned *one) {
  one->role = one->base == NO_REGISTER ? ROLE_PLAIN : ROLE_LOAD;
  one->cost.slots = one->base != NO_REGISTER;
  one->cost.latency = one->cost.slots * H100_L1_CYCLES;
  one->busy[UNIT_CONSTANT] = one->cost.slots * 2 * turns_of_a_request(&one->sample);
}

// For an instruction that the sampled multiprocessor did not run, and for bulk copies.
static cache_outcome assume_misses(const planned *one, const traffic_sum *global) {
  const double requests = (double)(global->requests ? global->requests : one->sample.requests);
  const double sectors = global->requests ? (double)global->actual : requests * LINE_SECTORS;
  const double ideal = global->requests ? (double)global->ideal : sectors;
  const double lines = fmax(requests, sectors * fmin(1, sectors / ideal / LINE_SECTORS));
  const bool reads = one->result_count > 0 || one->counts.traffic[GLOBAL_LOAD].requests;
  return (cache_outcome){.requests = requests,
                         .slow_requests = requests,
                         .sectors = sectors,
                         .packets = reads ? lines : sectors,
                         .fetched_lines = reads ? lines : 0,
                         .fetched_sectors = reads ? sectors : 0};
}

static void add_cached(planned *one, const cache_outcome *sampled, double executed) {
  const traffic_sum global = total_of(&one->counts, GLOBAL_LOAD);
  const cache_outcome seen = sampled->requests > 0 ? *sampled : assume_misses(one, &global);
  const double requests = (double)one->sample.requests / executed;
  // From the sample to one execution.
  const double scale =
      global.requests ? (double)global.actual / seen.sectors / executed : requests / seen.requests;
  const double turns = requests * turns_of_a_request(&one->sample);
  one->busy[UNIT_L1] += turns * share_of_turns(one, requests, turns);
  one->busy[UNIT_TO_L2] = seen.packets * scale;
  one->busy[UNIT_FROM_L2] = seen.fetched_sectors * scale / H100_SECTORS_FROM_L2;
  one->cost.slots = fmax(one->cost.slots, requests * share_of_requests(one, requests));

  const double fetches = seen.fetched_lines * scale * executed;
  const double line_misses = fetches > 0 ? fmin(1, sampled->memory_reads / fetches) : 0;
  const double slow = seen.slow_requests / seen.requests;
  const double lines = fmax(1, seen.fetched_lines / fmax(1, seen.slow_requests));
  const bool is_atomic = one->counts.traffic[GLOBAL_ATOMIC].requests > 0;
  const double far = (is_atomic ? H100_ATOMIC_CYCLES : H100_L2_CYCLES) +
                     (1 - pow(1 - line_misses, lines)) * (H100_MEMORY_CYCLES - H100_L2_CYCLES);
  one->slow_share = slow;
  const double near = fmax(one->cost.latency, H100_L1_CYCLES);
  one->cost.latency = near + slow * (far - H100_L1_CYCLES);
}

void plan_add_traffic(launch_plan *plan, planned *one, const cache_outcome *outcome) {
  const double executed = (double)one->counts.executed;
  const traffic_sum *sums = one->counts.traffic;
  const uint32_t cached_spaces = 1U << PTX_SPACE_GLOBAL | 1U << PTX_SPACE_LOCAL;
  one->busy[one->cost.unit] = one->cost.busy;
  if (one->instruction->opcode == PTX_OP_SHFL) one->shared_busy = one->cost.busy;
  add_shared(one, executed);
  if (one->sample.spaces & cached_spaces || total_of(&one->counts, GLOBAL_LOAD).requests)
    add_cached(one, outcome, executed);
  else if (one->sample.spaces & 1U << PTX_SPACE_CONST)
    add_constant(one);
  else if (one->instruction->modifiers->space == PTX_SPACE_LOCAL)
    one->cost = (instruction_cost){0};
  one->busy[UNIT_ISSUE] = one->cost.slots / H100_ISSUE_RATE;
  plan->writes_buffers |= sums[GLOBAL_STORE].requests || sums[GLOBAL_ATOMIC].requests;
}
