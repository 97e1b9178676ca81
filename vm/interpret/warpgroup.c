// wgmma. A product reads shared memory only when it is waited for, and until then its accumulators
// keep their old values. Each of them is "held": it is owed a row of the product's sums. A move
// passes that claim on, as compilers copy accumulators freely and ptxas removes the copies.
#include <string.h>

#include "base/mem.h"
#include "vm/interpret/async.h"
#include "vm/interpret/paths.h"
#include "vm/interpret/registers.h"
#include "vm/ops/warpgroup.h"

enum {
  BUNDLE_WARPGROUPS = VM_BUNDLE_WARPS / VM_WARPGROUP_WARPS,
  MOST_UNFINISHED = 64, // Past this, the oldest product is computed unasked.
};

__extension__ typedef unsigned __int128 lane_set; // Of a warpgroup.

typedef struct product {
  vm_warpgroup_product operands;
  _Alignas(64) uint32_t sums[VM_WARPGROUP_ACCUMULATORS][VM_WARPGROUP_LANES];
  const uint32_t *addends[VM_WARPGROUP_ACCUMULATORS]; // In its own sums, or an earlier product's.
  bool accumulates;
  struct product *next;
  vm_issuer by;
  uint32_t groups[VM_WARPGROUP_WARPS];
  uint32_t shares;      // Of claims.
  uint64_t last_reader; // The id of the latest product that needs its sums; at least its own.
} product;

// Each warp has its own share of a claim, since warps come to a move one after another.
typedef struct claim {
  lane_set lanes;
  product *on[VM_WARPGROUP_WARPS]; // NULL for a warp that has none of the lanes.
  uint8_t rows[VM_WARPGROUP_WARPS];
  uint32_t reg; // Of the PTX.
  vm_ref ref;
} claim;

typedef struct vm_warpgroup {
  product *products; // Oldest first.
  product *spare;
  uint64_t finished; // The id of the latest that has been computed.
  uint32_t unfinished;
  const vm_frame *frame; // Whose registers have the claims.
  uint32_t *places;      // By register: where its claim is, if the claim there agrees.
  size_t place_count;
  claim *claims;
  size_t claim_count;
} warpgroup;

static lane_set lanes_in(const vm_mask *mask, uint32_t index) {
  lane_set lanes = 0;
  memcpy(&lanes, mask->lanes + (size_t)index * VM_WARPGROUP_WARPS, sizeof lanes);
  return lanes;
}

static uint32_t of_warp(lane_set lanes, uint32_t warp) {
  return (uint32_t)(lanes >> warp * VM_WARP_LANES);
}

static lane_set whole_warp(uint32_t warp) { return (lane_set)UINT32_MAX << warp * VM_WARP_LANES; }

static vm_mask mask_of(lane_set lanes, uint32_t index) {
  vm_mask mask = {0};
  for (uint32_t w = 0; w < VM_WARPGROUP_WARPS; w++) {
    const vm_mask warp = vm_warp_mask(index * VM_WARPGROUP_WARPS + w, of_warp(lanes, w));
    vm_mask_add(&mask, &warp);
  }
  return mask;
}

// ---- Products ----

static void report(const product *p, vm_async_stage stage) {
  const vm_async_event event = {.stage = stage, .kind = VM_ASYNC_MATRIX};
  vm_report_stage(&p->by, &p->by.lanes, event, NULL);
}

static void finish_through(warpgroup *group, uint64_t id) {
  for (product *p = group->products; p != NULL && p->by.id <= id; p = p->next) {
    if (p->by.id <= group->finished) continue;
    vm_warpgroup_multiply(&p->operands, p->by.bundle->block->shared,
                          p->accumulates ? p->addends : NULL, p->sums);
    group->finished = p->by.id;
    group->unfinished--;
    report(p, VM_ASYNC_COMPLETE);
  }
}

// Sets aside the products that nothing needs, or all. Returns the end of the list.
static product **sweep(warpgroup *group, bool all) {
  product **link = &group->products;
  while (*link != NULL) {
    product *p = *link;
    if (!all && (p->shares > 0 || p->last_reader > group->finished)) {
      link = &p->next;
      continue;
    }
    *link = p->next;
    p->next = group->spare;
    group->spare = p;
  }
  return link;
}

void vm_forget_products(vm_async *async) {
  for (uint32_t i = 0; async->warpgroups != NULL && i < BUNDLE_WARPGROUPS; i++) {
    warpgroup *group = &async->warpgroups[i];
    // Nothing can read their sums now.
    for (const product *p = group->products; p != NULL; p = p->next) {
      if (p->by.id > group->finished) report(p, VM_ASYNC_COMPLETE);
    }
    sweep(group, true);
    group->claim_count = group->finished = group->unfinished = 0;
  }
}

void vm_free_products(vm_async *async) {
  for (uint32_t i = 0; async->warpgroups != NULL && i < BUNDLE_WARPGROUPS; i++) {
    warpgroup *group = &async->warpgroups[i];
    while (group->spare != NULL) {
      product *p = group->spare;
      group->spare = p->next;
      mem_aligned_free(p);
    }
    mem_free(group->places);
    mem_aligned_free(group->claims);
  }
  mem_free(async->warpgroups);
}

// ---- Claims ----

static claim *claim_of(const vm_bundle *bundle, const warpgroup *group, uint32_t reg) {
  if (group->frame != bundle->frame || reg >= group->place_count) return NULL;
  uint32_t place = group->places[reg];
  return place < group->claim_count && group->claims[place].reg == reg ? &group->claims[place]
                                                                       : NULL;
}

static void set_share(claim *c, uint32_t warp, product *on, uint32_t row) {
  if (c->on[warp] != NULL) c->on[warp]->shares--;
  if (on != NULL) on->shares++;
  c->on[warp] = on;
  c->rows[warp] = (uint8_t)row;
}

// Once it has no lanes, the last claim takes its place.
static void drop(warpgroup *group, claim *c, lane_set lanes) {
  if (c == NULL) return;
  c->lanes &= ~lanes;
  for (uint32_t w = 0; w < VM_WARPGROUP_WARPS; w++) {
    if (of_warp(c->lanes, w) == 0) set_share(c, w, NULL, 0);
  }
  if (c->lanes != 0) return;
  *c = group->claims[--group->claim_count];
  group->places[c->reg] = (uint32_t)(c - group->claims);
}

// The caller must give it lanes.
static claim *open_claim(const vm_bundle *bundle, warpgroup *group, uint32_t reg, vm_ref ref) {
  claim *c = claim_of(bundle, group, reg);
  if (c != NULL) return c;
  group->places[reg] = (uint32_t)group->claim_count;
  c = &group->claims[group->claim_count++];
  *c = (claim){.reg = reg, .ref = ref};
  return c;
}

// Writes what those of `lanes` that have the claim are owed, in a warpgroup's row.
static void copy_owed(warpgroup *group, const claim *c, lane_set lanes, uint32_t *to) {
  for (uint32_t w = 0; w < VM_WARPGROUP_WARPS; w++, to += VM_WARP_LANES) {
    const uint32_t owed = of_warp(c->lanes & lanes, w);
    if (owed == 0) continue;
    if (c->on[w]->by.id > group->finished) finish_through(group, c->on[w]->by.id);
    const uint32_t *from = c->on[w]->sums[c->rows[w]] + (size_t)w * VM_WARP_LANES;
    if (owed == UINT32_MAX) {
      memcpy(to, from, VM_WARP_LANES * sizeof *to);
    } else {
      VM_FOR_EACH_BIT(l, owed) { to[l] = from[l]; }
    }
  }
}

static bool is_on_one_row(const claim *c, lane_set lanes) {
  bool is = c->lanes == lanes && c->on[0] != NULL;
  for (uint32_t w = 1; w < VM_WARPGROUP_WARPS; w++)
    is &= c->on[w] == NULL || (c->on[w] == c->on[0] && c->rows[w] == c->rows[0]);
  return is;
}

static void pay(const vm_bundle *bundle, uint32_t index, claim *c, lane_set lanes) {
  warpgroup *group = &bundle->async->warpgroups[index];
  if (c == NULL || (c->lanes & lanes) == 0) return;
  uint32_t *row = vm_open(bundle, vm_register_at(bundle, c->ref), c->ref, true);
  copy_owed(group, c, lanes, row + (size_t)index * VM_WARPGROUP_LANES);
  drop(group, c, lanes);
}

static lane_set lanes_on(const claim *c, const product *p) {
  lane_set lanes = 0;
  for (uint32_t w = 0; w < VM_WARPGROUP_WARPS; w++) {
    if (c->on[w] == p) lanes |= whole_warp(w);
  }
  return lanes & c->lanes;
}

// The active lanes of the warps that wait for a product.
static lane_set awaiting(const vm_bundle *bundle, const vm_op *op, uint32_t index,
                         const product *p) {
  lane_set lanes = 0;
  for (uint32_t w = 0; w < VM_WARPGROUP_WARPS; w++) {
    const uint32_t warp = index * VM_WARPGROUP_WARPS + w;
    const uint32_t active = bundle->active.lanes[warp];
    if (active == 0) continue;
    const uint32_t lane = warp * VM_WARP_LANES + (uint32_t)__builtin_ctz(active);
    if (vm_is_awaited(bundle->async->commits[VM_ASYNC_MATRIX][lane], p->groups[w], op->detail))
      lanes |= (lane_set)active << w * VM_WARP_LANES;
  }
  return lanes;
}

void vm_wait_for_products(vm_bundle *bundle, const vm_op *op) {
  for (uint32_t i = 0; bundle->async->warpgroups != NULL && i < BUNDLE_WARPGROUPS; i++) {
    warpgroup *group = &bundle->async->warpgroups[i];
    for (const product *p = group->products; p != NULL; p = p->next) {
      const lane_set lanes = awaiting(bundle, op, i, p);
      if (lanes == 0) continue;
      finish_through(group, p->by.id);
      for (size_t c = group->claim_count;
           group->frame == bundle->frame && p->shares > 0 && c-- > 0;) {
        pay(bundle, i, &group->claims[c], lanes & lanes_on(&group->claims[c], p));
      }
    }
  }
}

static void report_touch(const vm_bundle *bundle, const vm_op *op, uint32_t index, const claim *c) {
  const vm_mask lanes = mask_of(c->lanes & lanes_in(&bundle->active, index), index);
  if (lanes.warps == 0) return;
  const vm_async_event event = {.stage = VM_ASYNC_TOUCH,
                                .kind = VM_ASYNC_MATRIX,
                                .id = c->on[__builtin_ctz(lanes.warps) % VM_WARPGROUP_WARPS]->by.id,
                                .accumulator =
                                    &bundle->frame->code->ir->function->registers[c->reg]};
  vm_report_async(bundle, op, &lanes, event, NULL);
}

// A warp has one share, so a move by only some of its lanes takes the value instead.
static void pass_on(const vm_bundle *bundle, const vm_op *op, uint32_t index, claim *from) {
  warpgroup *group = &bundle->async->warpgroups[index];
  const lane_set lanes = lanes_in(&bundle->active, index);
  const lane_set idle = lanes_in(&bundle->live, index) & ~lanes;
  const uint32_t reg = op->instruction->operands[0].index;
  claim passed = from != NULL ? *from : (claim){0};
  passed.lanes &= lanes;
  for (uint32_t w = 0; idle != 0 && w < VM_WARPGROUP_WARPS; w++) {
    if (of_warp(idle, w) != 0) passed.lanes &= ~whole_warp(w);
  }
  pay(bundle, index, from, lanes & ~passed.lanes);
  drop(group, claim_of(bundle, group, reg), lanes);
  if (passed.lanes == 0) return;
  claim *to = open_claim(bundle, group, reg, op->sources[1]);
  to->lanes |= passed.lanes;
  for (uint32_t w = 0; w < VM_WARPGROUP_WARPS; w++) {
    if (of_warp(passed.lanes, w) != 0) set_share(to, w, passed.on[w], passed.rows[w]);
  }
}

const vm_op *vm_step_accumulator(vm_bundle *bundle, const vm_op *op) {
  if (bundle->async == NULL || bundle->async->warpgroups == NULL) return op + 1;
  for (uint32_t i = 0; i < BUNDLE_WARPGROUPS; i++) {
    warpgroup *group = &bundle->async->warpgroups[i];
    const lane_set lanes = lanes_in(&bundle->active, i);
    if (lanes == 0) continue;
    claim *c = claim_of(bundle, group, (uint32_t)op->detail);
    if (op->variant == VM_ACCUMULATOR_MOVE) pass_on(bundle, op, i, c);
    if (op->variant == VM_ACCUMULATOR_SETTLE) pay(bundle, i, c, lanes);
    if (op->variant == VM_ACCUMULATOR_OVERWRITE) drop(group, c, lanes);
    if (op->variant == VM_ACCUMULATOR_TOUCH && c != NULL) report_touch(bundle, op, i, c);
  }
  return op + 1;
}

// ---- Issue ----

// Gives the warpgroup room for a claim on each register of the running function.
static bool make_room(const vm_bundle *bundle, warpgroup *group) {
  const size_t registers = bundle->frame->code->ir->function->register_count;
  while (group->frame != bundle->frame && group->claim_count > 0)
    drop(group, group->claims, ~(lane_set)0);
  group->frame = bundle->frame;
  if (registers <= group->place_count) return true;
  mem_free(group->places);
  mem_aligned_free(group->claims);
  group->places = mem_calloc(registers, sizeof *group->places);
  group->claims = mem_aligned_alloc(_Alignof(claim), registers * sizeof(claim));
  group->place_count = group->places != NULL && group->claims != NULL ? registers : 0;
  return group->place_count != 0;
}

static product *new_product(vm_bundle *bundle, uint32_t index) {
  vm_async *async = vm_async_of(bundle);
  if (async == NULL) return NULL;
  if (async->warpgroups == NULL)
    async->warpgroups = mem_calloc(BUNDLE_WARPGROUPS, sizeof(warpgroup));
  warpgroup *group = async->warpgroups != NULL ? &async->warpgroups[index] : NULL;
  product *p = NULL;
  if (group != NULL && make_room(bundle, group)) {
    product **end = sweep(group, false);
    p = *end =
        group->spare != NULL ? group->spare : mem_aligned_alloc(_Alignof(product), sizeof *p);
    if (group->spare != NULL) group->spare = p->next;
  }
  if (p == NULL) {
    vm_raise_out_of_memory(bundle->worker);
    return NULL;
  }
  p->next = NULL;
  p->shares = 0;
  group->unfinished++;
  return p;
}

static void read_register(const vm_bundle *bundle, vm_ref ref, uint32_t index, uint32_t *to) {
  uint32_t step = 0;
  const uint32_t *row = vm_read(bundle, ref, &step);
  for (size_t w = 0; w < VM_WARPGROUP_WARPS; w++) {
    size_t first = (index * VM_WARPGROUP_LANES + w * VM_WARP_LANES) & step;
    memcpy(to + w * VM_WARP_LANES, row + first, VM_WARP_LANES * sizeof *to);
  }
}

static void claim_accumulators(const vm_bundle *bundle, const vm_op *op, uint32_t index,
                               product *p) {
  warpgroup *group = &bundle->async->warpgroups[index];
  const ptx_operand *d = &op->instruction->operands[0];
  const lane_set lanes = lanes_in(&bundle->active, index);
  const uint32_t first_warp = (uint32_t)__builtin_ctz(p->by.lanes.warps) % VM_WARPGROUP_WARPS;
  for (uint32_t i = 0; i < d->count; i++) {
    const bool is_register = d->elements[i].kind == PTX_OPERAND_REGISTER;
    const claim *old = is_register ? claim_of(bundle, group, d->elements[i].index) : NULL;
    if (old != NULL && old->on[first_warp] == p) old = NULL; // The register is named twice.
    p->addends[i] = p->sums[i];
    const bool is_chained = old != NULL && is_on_one_row(old, lanes);
    if (p->accumulates && is_chained) {
      p->addends[i] = old->on[0]->sums[old->rows[0]];
      old->on[0]->last_reader = p->by.id;
    } else if (p->accumulates) {
      read_register(bundle, op->sources[i], index, p->sums[i]);
      if (old != NULL) copy_owed(group, old, old->lanes, p->sums[i]);
    }
    if (!is_register) continue;
    claim *c = open_claim(bundle, group, d->elements[i].index, op->sources[i]);
    c->lanes = lanes;
    if (is_chained && lanes == ~(lane_set)0) { // The usual case of what follows.
      c->on[0]->shares -= VM_WARPGROUP_WARPS;
      p->shares += VM_WARPGROUP_WARPS;
      for (uint32_t w = 0; w < VM_WARPGROUP_WARPS; w++) c->on[w] = p;
      memset(c->rows, (int)i, sizeof c->rows);
      continue;
    }
    for (uint32_t w = 0; w < VM_WARPGROUP_WARPS; w++)
      set_share(c, w, of_warp(lanes, w) != 0 ? p : NULL, i);
  }
}

// The warpgroup's lanes take the pieces in turn.
static void report_reads(const vm_bundle *bundle, const product *p, uint64_t shared) {
  uint64_t *addresses = bundle->worker->scratch[0];
  const vm_access_event event = {.kind = VM_ACCESS_LOAD,
                                 .size = VM_WARPGROUP_PIECE_BYTES,
                                 .alignment = VM_WARPGROUP_PIECE_BYTES,
                                 .async_id = p->by.id};
  for (uint32_t next = 0; next < p->operands.piece_count;) {
    vm_mask readers = {0};
    VM_FOR_EACH_LANE(lane, &p->by.lanes) {
      if (next == p->operands.piece_count) break;
      addresses[lane] = shared + p->operands.pieces[next++];
      readers.lanes[lane / VM_WARP_LANES] |= 1U << lane % VM_WARP_LANES;
      readers.warps |= 1U << lane / VM_WARP_LANES;
    }
    vm_report_accesses(bundle, p->by.op, &readers, addresses, event);
  }
}

// The sources are D, then A's registers or descriptor, B's descriptor, scale-d and any metadata.
static bool issue(vm_bundle *bundle, const vm_op *op, uint32_t index) {
  product *p = new_product(bundle, index);
  if (p == NULL) return false;
  const vm_mask lanes = mask_of(lanes_in(&bundle->active, index), index);
  const uint32_t first = vm_first_lane(&lanes);
  const vm_warpgroup_operands named = vm_warpgroup_operands_of(op->instruction);
  const vm_ref *a = op->sources + op->instruction->operands[0].count;
  const vm_ref *b = a + (named.a->kind == PTX_OPERAND_VECTOR ? VM_WARPGROUP_FRAGMENTS : 1);
  p->by = vm_issuer_now(bundle, op, &lanes);
  p->last_reader = p->by.id;
  p->operands.instruction = op->instruction;
  p->accumulates = (vm_get(bundle, b[1], first) & 1) != 0;
  for (uint32_t i = 0; b > a + 1 && i < VM_WARPGROUP_FRAGMENTS; i++)
    read_register(bundle, a[i], index, p->operands.fragments[i]);
  if (named.metadata != NULL) read_register(bundle, b[2], index, p->operands.metadata);
  VM_FOR_EACH_BIT(w, lanes.warps) {
    const uint32_t lane = w * VM_WARP_LANES + (uint32_t)__builtin_ctz(lanes.lanes[w]);
    p->groups[w % VM_WARPGROUP_WARPS] = bundle->async->commits[VM_ASYNC_MATRIX][lane];
  }
  const uint32_t highest =
      vm_warpgroup_locate(&p->operands, vm_get(bundle, *a, first), vm_get(bundle, *b, first));

  const uint64_t shared = VM_SHARED_WINDOW + ((uint64_t)bundle->block->rank << VM_RANK_SHIFT);
  report(p, VM_ASYNC_ISSUE);
  if (bundle->observers != NULL) report_reads(bundle, p, shared);
  const vm_request request = {shared + highest, VM_WARPGROUP_PIECE_BYTES, 1, VM_ACCESS_LOAD,
                              PTX_SPACE_GENERIC};
  if (vm_reach_later(bundle, op, first, request, &(vm_extent){0}) == NULL) {
    if (bundle->worker->stopped) return false;
    for (uint32_t i = 0; i < p->operands.piece_count; i++) {
      if (p->operands.pieces[i] >= bundle->worker->grid->shared_bytes) p->operands.pieces[i] = 0;
    }
  }
  claim_accumulators(bundle, op, index, p);
  warpgroup *group = &bundle->async->warpgroups[index];
  for (const product *old = group->products; group->unfinished > MOST_UNFINISHED; old = old->next)
    finish_through(group, old->by.id);
  return true;
}

// The lanes of `mask` whose whole warpgroup is in it.
static vm_mask whole_warpgroups(const vm_bundle *bundle, const vm_mask *mask) {
  vm_mask whole = {0};
  for (uint32_t i = 0; i < BUNDLE_WARPGROUPS; i++) {
    if (lanes_in(mask, i) != lanes_in(&bundle->live, i)) continue;
    const vm_mask lanes = mask_of(lanes_in(mask, i), i);
    vm_mask_add(&whole, &lanes);
  }
  return whole;
}

// The four warps issue together, since one's wait vouches for the reads of all.
const vm_op *vm_step_product(vm_bundle *bundle, const vm_op *op) {
  if (whole_warpgroups(bundle, &bundle->active).warps != bundle->active.warps) {
    bundle->is_unsettled = true;
    return vm_park_active(bundle, op, VM_MEETING_WARPGROUP);
  }
  for (uint32_t i = 0; i < BUNDLE_WARPGROUPS; i++) {
    if (lanes_in(&bundle->active, i) != 0 && !issue(bundle, op, i)) return NULL;
  }
  return op + 1;
}

void vm_settle_warpgroups(vm_bundle *bundle) {
  for (uint32_t i = bundle->path_count; i-- > 0;) {
    vm_path *path = &bundle->paths[i];
    if (path->state != VM_MEETING_WARPGROUP) continue;
    const vm_mask whole = whole_warpgroups(bundle, &path->mask);
    if (whole.warps == path->mask.warps) {
      path->state = VM_READY;
    } else if (whole.warps != 0) {
      vm_mask_remove(&path->mask, &whole);
      vm_park(bundle, &whole, path->frame, path->op, VM_READY);
    }
  }
}
