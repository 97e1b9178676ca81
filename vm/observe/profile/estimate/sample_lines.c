// Turns a block's accesses into the uses of cache lines that its samples keep.
#include <math.h>

#include "base/mem.h"
#include "vm/observe/profile/estimate/h100.h"
#include "vm/observe/profile/estimate/sampler.h"

enum { MOST_HELD_USES = 1 << 12 };

static void keep(block_sampler *sampler, line_uses *uses, line_use use) {
  if (mem_reserve(&uses->items, &uses->capacity, uses->count + 1, sizeof use) != PTXVM_OK) {
    sampler->ran_out_of_memory = true;
    return;
  }
  uses->items[uses->count++] = use;
  if (uses->count == MOST_HELD_USES) samples_add_lines(sampler->launch, &sampler->l1, &sampler->l2);
}

static bool passes_l1(const ptx_instruction *instruction) {
  const ptx_modifiers *modifiers = instruction->modifiers;
  return modifiers->cache == PTX_CACHE_CG || modifiers->cache == PTX_CACHE_CV ||
         (modifiers->order > PTX_ORDER_WEAK && modifiers->scope != PTX_SCOPE_CTA);
}

// What all the lines of an event have in common. It counts the access.
static line_use next_use(block_sampler *sampler, const vm_site *site, vm_access_kind kind) {
  const uint64_t step = sampler->groups[site->first_warp / VM_EVENT_WARPS].accesses++;
  const uint64_t warp = sampler->slot * sampler->launch->shape.warps + site->first_warp;
  return (line_use){.time = {{step % ACCESSES_IN_A_TURN, warp & LAST_WARP,
                              min_u64(step / ACCESSES_IN_A_TURN, LAST_TURN) & LAST_TURN,
                              sampler->wave & LAST_WAVE}},
                    .serial = site->serial,
                    .action = kind == VM_ACCESS_ATOMIC       ? LINE_ATOMIC
                              : kind == VM_ACCESS_STORE      ? LINE_STORE
                              : passes_l1(site->instruction) ? LINE_LOAD_PAST_L1
                                                             : LINE_LOAD};
}

// ---- Every block, for the L2 cache ----

// The span is of whole sectors, of which the share `filled` is really touched.
static inline void sample_span(block_sampler *sampler, line_use use, uint64_t start, uint64_t bytes,
                               const traffic_sum *filled) {
  const unsigned rarity = atomic_load_explicit(&sampler->launch->rarity, memory_order_relaxed);
  const uint64_t last = start + bytes - 1;
  for (use.line = start / LINE_BYTES; use.line <= last / LINE_BYTES; use.line++) {
    if (LIKELY(!line_is_sampled(use.line, rarity))) continue;
    const uint64_t from = max_u64(start, use.line * LINE_BYTES) % LINE_BYTES / SECTOR_BYTES;
    const uint64_t to = min_u64(last - use.line * LINE_BYTES, LINE_BYTES - 1) / SECTOR_BYTES + 1;
    use.sectors = (uint8_t)((1U << to) - (1U << from));
    use.bytes = (uint8_t)ceil_div((to - from) * SECTOR_BYTES * filled->ideal, filled->actual);
    keep(sampler, &sampler->l2, use);
  }
}

void sampler_stream(block_sampler *sampler, const vm_site *site, const vm_access_event *event,
                    uint64_t address) {
  if (event->size > 0)
    sample_span(sampler, next_use(sampler, site, event->kind), address, event->size,
                &(traffic_sum){1, 1, 1});
}

// ---- Warp by warp ----

typedef struct warp_request {
  block_sampler *sampler;
  const ptx_instruction *instruction;
  struct warp_group *group;
  line_use use;
  bool is_watched;
  bool joins_l2_sample;
} warp_request;

static bool is_on_floats(const ptx_instruction *instruction) {
  return ptx_type_kind_of(instruction->type) == PTX_KIND_FLOAT;
}

// Neighbours get different queues, of the half that `queues` starts.
static void add_to_queue(uint64_t *queues, uint64_t key, double cycles) {
  const uint64_t count = ATOMIC_QUEUES / 2;
  queues[(key + (line_hash(key / count) >> 32)) % count] += (uint64_t)(100 * cycles);
}

static void queue_atomic(const warp_request *request, uint64_t line, unsigned sector_passes,
                         unsigned line_passes) {
  uint64_t *queues = request->sampler->atomic_queues;
  add_to_queue(queues, line / H100_ATOMIC_GROUP_LINES, sector_passes * H100_ATOMIC_SECTOR_CYCLES);
  if (is_on_floats(request->instruction))
    add_to_queue(queues + ATOMIC_QUEUES / 2, line, line_passes * H100_ATOMIC_FLOAT_CYCLES);
}

static void use_line(const warp_request *request, const line_request *line) {
  line_use use = request->use;
  unsigned sector_passes = 0;
  unsigned line_passes = 0;
  for (int sector = 0; sector < LINE_SECTORS; sector++) {
    use.sectors |= (uint8_t)((line->passes[sector] != 0) << sector);
    sector_passes += line->passes[sector];
    line_passes = (unsigned)max_u64(line_passes, line->passes[sector]);
  }
  const unsigned sectors = (unsigned)__builtin_popcount(use.sectors);
  use.line = line->line;
  use.bytes = (uint8_t)min_u64(line->bytes, (uint64_t)sectors * SECTOR_BYTES);
  // Whole sectors need no packet to say which bytes are written.
  use.packets =
      (uint8_t)(use.action == LINE_ATOMIC  ? sector_passes + line_passes
                : use.action == LINE_STORE ? sectors + (use.bytes < sectors * SECTOR_BYTES)
                                           : 1);
  block_sampler *sampler = request->sampler;
  if (use.action == LINE_ATOMIC) queue_atomic(request, use.line, sector_passes, line_passes);
  if (request->joins_l2_sample && line_is_sampled(use.line, sampler->launch->rarity))
    keep(sampler, &sampler->l2, use);
  if (!request->is_watched) return;
  request->group->l1_room -= request->group->l1_room > 0;
  keep(sampler, &sampler->l1, use);
}

// Returns the cycles that it takes of the L1 cache, whose data lies in banks like shared memory's.
static double use_lines(const warp_request *request, warp_access *access) {
  line_request lines[WARP_LANES];
  const uint32_t count = traffic_lines(access, lines);
  for (uint32_t i = 0; i < count; i++) use_line(request, &lines[i]);
  if (!request->is_watched) return 0;
  access->is_shared = true;
  return fmax(traffic_of(access).actual, count / H100_L1_TAGS) + H100_L1_REQUEST_CYCLES;
}

// A warp's local memory has a line for each word of a thread's, with a lane in each bank.
static double use_local_lines(const warp_request *request, const warp_access *access,
                              uint32_t warp) {
  const block_sampler *sampler = request->sampler;
  const launch_shape *shape = &sampler->launch->shape;
  const uint64_t frame = ceil_div(shape->kernel.stack_bytes, BANK_BYTES);
  const uint64_t first_line = LOCAL_LINES + (sampler->slot * shape->warps + warp) * frame;
  double turns = 0;
  for (uint32_t word = 0; word < ceil_div(access->size, BANK_BYTES); word++) {
    warp_access spread = {.lanes = access->lanes, .size = BANK_BYTES};
    for (uint64_t lane = 0; lane < WARP_LANES; lane++)
      spread.addresses[lane] =
          (first_line + (uint32_t)access->addresses[lane] / BANK_BYTES + word) * LINE_BYTES +
          lane * BANK_BYTES;
    turns += use_lines(request, &spread);
  }
  return turns;
}

// Lanes that count up one shared word, or reduce integers into one global word, act as one.
static double use_atomically(const warp_request *request, warp_access *access) {
  const ptx_instruction *instruction = request->instruction;
  const ptx_combine combine = instruction->modifiers->combine;
  if (access->is_shared) {
    const ptx_operand *amount = &instruction->operands[instruction->operand_count - 1];
    if (is_on_floats(instruction) || (access->size > BANK_BYTES && combine == PTX_COMBINE_ADD))
      return traffic_exclusive_turns(access) * H100_SHARED_SWAP_CYCLES;
    return combine == PTX_COMBINE_ADD && amount->kind == PTX_OPERAND_IMMEDIATE && amount->bits == 1
               ? traffic_of(access).actual
               : traffic_exclusive_turns(access);
  }
  if (!is_on_floats(instruction) && combine <= PTX_COMBINE_MAX && traffic_addresses(access) == 1)
    access->lanes &= -access->lanes;
  return use_lines(request, access);
}

static double use_warp(const warp_request *request, ptx_space space, warp_access *access,
                       uint32_t warp) {
  if (request->use.action == LINE_ATOMIC) return use_atomically(request, access);
  if (space == PTX_SPACE_CONST) return traffic_addresses(access);
  return space == PTX_SPACE_LOCAL ? use_local_lines(request, access, warp)
                                  : use_lines(request, access);
}

// ---- An event ----

static bool local_memory_crowds_l2(const launch_shape *shape) {
  const uint64_t blocks = min_u64(shape->blocks, (uint64_t)H100_MULTIPROCESSORS * shape->resident);
  return blocks * shape->warps * WARP_LANES * shape->kernel.stack_bytes > H100_L2_BYTES / 2;
}

void sampler_access(block_sampler *sampler, const vm_site *site, const vm_access_event *event,
                    const access_pattern *pattern, uint64_t base, instruction_sample *sample) {
  const launch_shape *shape = &sampler->launch->shape;
  const ptx_space space = event->space;
  if (space == PTX_SPACE_SHARED && event->kind != VM_ACCESS_ATOMIC) {
    sample->low_bits |= event->low_bits;
    return;
  }
  // Where ptxas needs no stack, it has put the variables in registers.
  if (space == PTX_SPACE_LOCAL && shape->kernel.stack_bytes == 0) return;
  struct warp_group *group = &sampler->groups[site->first_warp / VM_EVENT_WARPS];
  warp_request request = {.sampler = sampler,
                          .instruction = site->instruction,
                          .group = group,
                          .use = next_use(sampler, site, event->kind),
                          .is_watched = group->l1_room > 0,
                          .joins_l2_sample =
                              space == PTX_SPACE_LOCAL && local_memory_crowds_l2(shape)};
  sample->spaces |= 1U << space;
  sample->requests += pattern->sum.requests;
  for (uint32_t i = 0; space == PTX_SPACE_GLOBAL && i < pattern->span_count; i++)
    sample_span(sampler, request.use, base - pattern->key.phase + pattern->spans[i].offset,
                pattern->spans[i].bytes, &pattern->sum);
  const bool is_queued = space == PTX_SPACE_GLOBAL && event->kind == VM_ACCESS_ATOMIC;
  if (!request.is_watched && !request.joins_l2_sample && !is_queued) return;

  const unsigned first_warp = request.use.time.warp;
  for (uint32_t warps = site->warps; warps; warps &= warps - 1) {
    const uint32_t warp = (uint32_t)__builtin_ctz(warps);
    warp_access access = pattern_warp(pattern, base, warp);
    request.use.time.warp = (first_warp + warp) & LAST_WARP;
    const double turns = use_warp(&request, space, &access, site->first_warp + warp);
    sample->watched += request.is_watched;
    // In sixteenths, so that sums are exact in any order.
    sample->turns += request.is_watched ? round(16 * turns) / 16 : 0;
  }
}
