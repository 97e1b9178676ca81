// Follows a value back. Crossing to another thread costs a replay, so that is done only where the
// tree has not yet shown the like, and within a budget.
#include "vm/observe/debug/origin/chain.h"

#include <math.h>

#include "base/error.h"
#include "base/hash.h"

enum {
  MOST_NODES = 50000,
  FEWEST_RUNS = 8,
  MOST_RUNS = 48,
  MOST_MOMENTS = 40000000,
  MOST_ALIKE = 4
};

// Nodes are alike if they have one kind and one line, and read one part of memory.
typedef struct likeness {
  const char *file;
  uint64_t line;
  uint64_t kind;
  uint64_t memory;
} likeness;

typedef struct tally {
  likeness key;
  uint32_t count;
  uint32_t crossings;
  // Among the children of the node in hand.
  const chain_node *parent;
  uint32_t siblings;
  chain_node *extreme;
  UT_hash_handle hh;
} tally;

typedef struct builder {
  history *history;
  arena *pool;
  tally *tallies;
  chain_node *last;
  size_t node_count;
  uint32_t visit;
  chain_value *pending;
  size_t pending_count;
  size_t pending_capacity;
  uint64_t first_run;
  uint64_t first_moment;
  bool has_input; // By way of another thread.
} builder;

static trace_step *step_of(const chain_value *value) {
  return trace_get(value->trace, value->step);
}

// Moves to a source of the value's step.
static chain_value through(chain_value value, uint32_t source, uint32_t offset) {
  const trace_link *link = &trace_links(value.trace, step_of(&value))[source];
  value.step = link->step;
  value.slot = link->slot;
  value.offset = offset + link->offset;
  return value;
}

// Passes the instructions that only move a value. It stops at one whose source is not a register.
static chain_value resolve(chain_value value) {
  while (value.step != 0) {
    const trace_step *step = step_of(&value);
    const flow *f = step->flow;
    uint32_t source = value.slot;
    uint32_t offset = value.offset;
    if (f->kind == FLOW_MOVE) {
      uint32_t byte = value.slot * f->element_bytes / f->result_count + value.offset;
      uint32_t width = (uint32_t)max_u64(f->element_bytes / f->source_count, 1);
      if (f->source_count > 1 && ptxvm_dtype_size(value.dtype) > width) break;
      source = (uint32_t)min_u64(byte / width, f->source_count - 1);
      offset = byte % width;
    } else if (f->kind == FLOW_SELECT) {
      source = trace_links(value.trace, step)[2].bits & 1 ? 0 : 1;
    } else if (f->kind != FLOW_STORE && f->kind != FLOW_LOAD) {
      break;
    }
    chain_value earlier = through(value, source, offset);
    if (earlier.step == 0) break;
    value = earlier;
  }
  return value;
}

static uint64_t memory_key(const builder *b, const chain_node *node) {
  const timeline *t = b->history->timeline;
  vm_region region;
  if (node->kind == CHAIN_INDEX) return node->special->index << 2 | node->special->component % 4;
  if (node->kind != CHAIN_MEMORY) return node->address;
  if (node->address < VM_SHARED_WINDOW)
    return vm_memory_find(vm_kernel_memory(t->kernel), node->address, &region) ? region.address : 0;
  uint32_t index = 0;
  while (index < t->shared_count &&
         t->shared[index].offset <= node->address % (1U << VM_RANK_SHIFT))
    index++;
  return index;
}

static tally *tally_of(builder *b, const chain_node *node) {
  const debug_place *place = &step_of(&node->seen)->user->place;
  bool has_place = node->kind < CHAIN_ARGUMENT;
  tally entry = {.key = {has_place ? place->file : NULL, has_place ? place->line : 0, node->kind,
                         memory_key(b, node)}};
  tally *found = NULL;
  // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the key has no padding.
  HASH_FIND(hh, b->tallies, &entry.key, sizeof entry.key, found);
  if (found) return found;
  found = arena_dup(b->pool, &entry, sizeof entry);
  if (found) HASH_ADD(hh, b->tallies, key, sizeof entry.key, found);
  return found && HASH_ADDED(found) ? found : NULL;
}

static double magnitude_of(const chain_value *value) {
  double number = dtype_load(value->dtype, &value->bits);
  return isnan(number) ? (double)INFINITY : fabs(number);
}

bool chain_is_finite(const chain_node *node) { return isfinite(magnitude_of(&node->seen)); }

// Of many alike, the tree keeps the first few and the largest, which is the likeliest to be wrong.
static ptxvm_status add_child(builder *b, chain_node *parent, chain_node child) {
  tally *like = tally_of(b, &child);
  if (!like) return error_no_memory();
  if (like->parent != parent)
    *like = (tally){like->key, like->count, like->crossings, parent, .hh = like->hh};
  if (like->siblings > 0 && child.kind >= CHAIN_ARGUMENT) return PTXVM_OK;
  parent->value_count++;
  child.parent = parent;
  child.has_crossed = parent->has_crossed || (parent->parent && parent->kind != CHAIN_COMPUTED);
  if (like->siblings++ >= MOST_ALIKE) {
    chain_node *old = like->extreme;
    if (magnitude_of(&child.seen) <= magnitude_of(&old->seen)) return PTXVM_OK;
    old->seen = child.seen;
    old->made = child.made;
    old->address = child.address;
    return PTXVM_OK;
  }
  child.rank = like->count++;
  chain_node *kept = arena_dup(b->pool, &child, sizeof child);
  if (!kept) return PTXVM_ERROR_OUT_OF_MEMORY;
  if (like->siblings <= 2) like->extreme = kept;
  LL_APPEND2(parent->children, kept, sibling);
  b->last = b->last->next = kept;
  b->node_count++;
  return PTXVM_OK;
}

static ptxvm_status add_memory(builder *b, chain_node *node, chain_value value, uint64_t address) {
  if (flow_is_private(address) && !flow_is_parameter(address)) return PTXVM_OK;
  chain_kind kind = flow_is_private(address) ? CHAIN_ARGUMENT : CHAIN_MEMORY;
  return add_child(b, node, (chain_node){kind, value, .address = address});
}

// An operand of an operation takes its type from there, unless that is mere bits.
static ptxvm_status push_source(builder *b, chain_node *node, const chain_value *result,
                                uint32_t source) {
  const trace_step *step = step_of(result);
  const ptx_operand *operand = step->flow->sources[source];
  ptxvm_dtype dtype = debug_dtype_of(operand->type);
  unsigned size = ptx_type_size(operand->type);
  bool passes_on =
      step->flow->kind == FLOW_STORE || ptx_type_kind_of(operand->type) == PTX_KIND_BITS;
  if (passes_on && ptxvm_dtype_size(result->dtype) == size) dtype = result->dtype;
  if (step->flow->kind == FLOW_STORE && ptxvm_dtype_size(result->dtype) < size)
    dtype = result->dtype;
  uint32_t offset = ptxvm_dtype_size(dtype) < size ? result->offset % sizeof(uint64_t) : 0;
  chain_value value = through(*result, source, offset);
  value.dtype = dtype;
  value.bits = trace_links(result->trace, step)[source].bits >> 8 * offset;
  if (operand->kind == PTX_OPERAND_SPECIAL) {
    value.step = result->step;
    return add_child(b, node, (chain_node){CHAIN_INDEX, value, .special = operand});
  }
  TRY(mem_reserve(&b->pending, &b->pending_capacity, b->pending_count + 1, sizeof value));
  if (value.step != 0) b->pending[b->pending_count++] = resolve(value);
  return PTXVM_OK;
}

// The last source is taken first, since in a sum that is the newest term.
static ptxvm_status push_sources(builder *b, chain_node *node, const chain_value *value) {
  trace_step *step = step_of(value);
  const flow *f = step->flow;
  if (f->kind == FLOW_STORE) return push_source(b, node, value, value->slot);
  if (f->kind == FLOW_COPY)
    return step->addresses[1] ? add_memory(b, node, *value, step->addresses[1] + value->offset)
                              : PTXVM_OK;
  if (f->kind == FLOW_SELECT) return push_source(b, node, value, 2);
  if (f->kind != FLOW_MOVE && node->operations++ == 0) node->operation = step;
  bool packs_two = f->code.instruction->opcode == PTX_OP_CVT && f->source_count == 2;
  if (packs_two && ptxvm_dtype_size(value->dtype) < f->element_bytes)
    return push_source(b, node, value, value->offset == 0);
  for (uint32_t i = f->source_count; i-- > 0;) TRY(push_source(b, node, value, i));
  if (f->kind != FLOW_ATOMIC || f->code.instruction->modifiers->combine == PTX_COMBINE_EXCH)
    return PTXVM_OK;
  chain_value old = *value;
  old.bits = trace_links(value->trace, step)[f->source_count].bits;
  return add_memory(b, node, old, step->addresses[0]);
}

static ptxvm_status take(builder *b, chain_node *node, const chain_value *value) {
  trace_step *step = step_of(value);
  const flow *f = step->flow;
  bool is_whole = f->result_count <= 1 && ptxvm_dtype_size(value->dtype) >= f->element_bytes;
  if (step->visit == b->visit && (is_whole || f->kind != FLOW_LOAD)) return PTXVM_OK;
  step->visit = b->visit;
  if (f->kind == FLOW_LOAD || f->kind == FLOW_ATOMIC)
    return add_memory(b, node, *value,
                      step->addresses[0] + value->slot * f->element_bytes + value->offset);
  if (f->kind == FLOW_SHUFFLE)
    return add_child(b, node, (chain_node){CHAIN_SHUFFLED, *value, .address = 0});
  if (f->kind == FLOW_MOVE || f->kind == FLOW_STORE ||
      debug_same_line(&step->user->place, &step_of(&node->made)->user->place))
    return push_sources(b, node, value);
  return add_child(b, node, (chain_node){CHAIN_COMPUTED, *value, .made = *value});
}

static ptxvm_status expand(builder *b, chain_node *node) {
  trace_step *head = step_of(&node->made);
  node->is_expanded = true;
  if (head->visit == UINT32_MAX && node->kind == CHAIN_COMPUTED) return PTXVM_OK;
  b->visit++;
  b->pending_count = 0;
  bool only_passes = node->kind == CHAIN_SHUFFLED && head->flow->kind >= FLOW_SHUFFLE &&
                     head->flow->kind != FLOW_MATRIX;
  TRY(only_passes ? take(b, node, &node->made) : push_sources(b, node, &node->made));
  for (size_t i = 0; i < b->pending_count; i++) {
    chain_value value = b->pending[i];
    TRY(take(b, node, &value));
  }
  head->visit = UINT32_MAX;
  return PTXVM_OK;
}

// ---- Crossing to other threads ----

static ptxvm_status find_writer(builder *b, chain_node *node, uint64_t block, uint64_t moment) {
  timeline_span span;
  history_write write;
  timeline_span_at(b->history->timeline, block, node->address, 1, &span);
  TRY(history_last_write(b->history, &span, moment, &write));
  node->is_unwritten = write.moment == 0;
  b->has_input |= node->is_unwritten && node->has_crossed;
  if (node->is_unwritten) return PTXVM_OK;
  chain_value made = node->seen;
  TRY(history_trace(b->history, write.who, write.moment, &made.trace));
  if ((made.step = trace_step_at(made.trace, write.moment)) == 0) return PTXVM_OK;
  const trace_step *step = step_of(&made);
  const flow *f = step->flow;
  uint32_t byte = (uint32_t)(node->address - step->addresses[0]) % (1U << VM_RANK_SHIFT);
  bool has_elements = f->kind == FLOW_STORE && byte / f->element_bytes < f->source_count;
  made.slot = has_elements ? byte / f->element_bytes : 0;
  made.offset = has_elements ? byte % f->element_bytes : f->kind == FLOW_COPY ? byte : 0;
  node->made = made;
  return PTXVM_OK;
}

static ptxvm_status find_lane(builder *b, chain_node *node) {
  const trace *own = node->seen.trace;
  const trace_step *step = step_of(&node->seen);
  const trace_link *links = trace_links(own, step);
  timeline_thread who = own->who;
  who.thread += flow_shuffled_lane(step->flow->code.instruction->modifiers->mode, who.thread % 32,
                                   (uint32_t)links[1].bits, (uint32_t)links[2].bits) -
                who.thread % 32;
  chain_value made = node->seen;
  // Lanes that came late to the shuffle have all come by the thread's next step.
  bool has_next = node->seen.step < own->step_count;
  uint64_t moment = has_next ? step[1].moment - 1 : step->moment;
  if (who.thread >= b->history->timeline->block_threads) return PTXVM_OK;
  TRY(history_trace(b->history, who, moment, &made.trace));
  made.step = trace_step_at(made.trace, moment);
  while (made.step > 0 && step_of(&made)->flow->kind != FLOW_SHUFFLE) made.step--;
  if (made.step == 0) return PTXVM_OK;
  chain_value source = resolve(through(made, 0, made.offset));
  if (source.step != 0) node->made = source;
  return PTXVM_OK;
}

static bool is_free(const builder *b, const chain_node *node) {
  return node->kind == CHAIN_MEMORY && node->address < VM_SHARED_WINDOW &&
         !undo_ever_saved(&b->history->timeline->undo, node->address);
}

static bool can_afford(const builder *b) {
  uint64_t runs = b->history->runs - b->first_run;
  return runs < FEWEST_RUNS ||
         (runs < MOST_RUNS && b->history->moments - b->first_moment < MOST_MOMENTS);
}

static ptxvm_status follow(builder *b, chain_node *node, bool insists) {
  if (node->is_expanded || node->kind >= CHAIN_ARGUMENT) return PTXVM_OK;
  if (node->kind != CHAIN_COMPUTED) {
    tally *like = tally_of(b, node);
    if (!like) return error_no_memory();
    insists |= like->crossings < 2 || !chain_is_finite(node);
    if (!is_free(b, node) && !(insists && can_afford(b))) return PTXVM_OK;
    like->crossings++;
    node->is_expanded = true;
    TRY(node->kind == CHAIN_SHUFFLED
            ? find_lane(b, node)
            : find_writer(b, node, node->seen.trace->who.block, step_of(&node->seen)->moment));
  }
  return node->made.trace ? expand(b, node) : PTXVM_OK;
}

// It goes breadth first, and then deep from the newest node that is left, until that finds an
// input.
static ptxvm_status grow(builder *b, chain_node *root) {
  for (chain_node *from = root->next; from;) {
    for (chain_node *node = from; node && b->node_count < MOST_NODES; node = node->next)
      TRY(follow(b, node, false));
    chain_node *deepest = NULL;
    for (chain_node *node = root; node && !b->has_input && can_afford(b); node = node->next)
      if (!node->is_expanded && (node->kind == CHAIN_MEMORY || node->kind == CHAIN_SHUFFLED))
        deepest = node;
    chain_node *last = b->last;
    if (deepest) TRY(follow(b, deepest, true));
    from = deepest ? (last->next ? last->next : last) : NULL;
  }
  return PTXVM_OK;
}

static ptxvm_status build(builder *b, chain_node *root) {
  TRY(find_writer(b, root, 0, TIMELINE_NEVER));
  root->is_expanded = true;
  if (!root->made.trace) return PTXVM_OK;
  b->first_run = b->history->runs;
  b->first_moment = b->history->moments;
  TRY(expand(b, root));
  return grow(b, root);
}

ptxvm_status chain_build(history *h, arena *pool, uint64_t address, ptxvm_dtype dtype,
                         uint64_t bits, chain_node **root) {
  chain_node start = {CHAIN_MEMORY, {.dtype = dtype, .bits = bits}, .address = address};
  if (!(*root = arena_dup(pool, &start, sizeof start))) return PTXVM_ERROR_OUT_OF_MEMORY;
  builder b = {.history = h, .pool = pool, .last = *root};
  ptxvm_status status = build(&b, *root);
  HASH_CLEAR(hh, b.tallies);
  mem_free(b.pending);
  return status;
}
