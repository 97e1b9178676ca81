// Chooses each op's way, groups the accesses, and finds where NaNs can be left as they are.
#include "vm/native/plan.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "vm/device/windows.h"
#include "vm/native/meanings.h"
#include "vm/ops/float_format.h"

// LLVM takes about a second for every thousand ops.
enum { MOST_OPS = 20000, MOST_BLOCKS = 4000, MOST_SAVED = 60000 };
_Static_assert(MOST_OPS < 1 << 15, "the order of a fault has 15 bits for an op");

enum { LOCAL_PIECE = 16, MOST_ELEMENTS_APART = 4, OPEN_GROUPS = 16 };

typedef struct planner {
  vm_native_plan *plan;
  const vm_analysis *facts;
  uint32_t block;
  bool has_alloca;
  bool callee_may_exit;
  bool is_converged;            // Every live lane is known to be running.
  uint32_t groups[OPEN_GROUPS]; // The latest op of each that may still grow; or 0.
} planner;

static bool has_kind(const vm_ir_function *function, vm_op_kind kind) {
  for (uint32_t i = 0; i < function->op_count; i++) {
    if (function->ops[i].kind == kind) return true;
  }
  return false;
}

bool vm_callee_may_exit(const vm_ir *ir) {
  for (uint32_t i = 0; i < ir->function_count; i++) {
    const vm_ir_function *callee = ir->functions[i];
    if (callee != NULL && callee != ir->entry && has_kind(callee, VM_OP_EXIT)) return true;
  }
  return false;
}

uint32_t vm_fixed_shared(const vm_ir *ir) {
  bool has_dynamic = ir->shared_count > 0 && ir->shared[ir->shared_count - 1].size == 0;
  return has_dynamic ? 0 : ir->dynamic_shared_offset;
}

static bool is_constant(const planner *p, vm_value value, uint64_t bits) {
  vm_pattern pattern = vm_pattern_of(p->facts, value);
  return pattern.kind == VM_PATTERN_CONSTANT && pattern.value == bits;
}

static vm_stop *add_stop(planner *p, uint32_t index, bool is_final) {
  vm_stop *stop = &p->plan->stops[p->plan->stop_count];
  *stop = (vm_stop){.op = index, .block = p->block, .is_final = is_final};
  p->plan->ops[index].stop = p->plan->stop_count++;
  return stop;
}

// ---- Accesses ----

static bool try_to_join(planner *p, uint32_t *latest, uint32_t index) {
  const vm_ir_op *ops = p->facts->function->ops;
  vm_planned_op *planned = &p->plan->ops[index];
  uint32_t first = p->plan->ops[*latest].leader;
  vm_planned_op *leader = &p->plan->ops[first];
  int64_t distance = (int64_t)(ops[index].detail - ops[first].detail);
  if (ops[first].sources[0] != ops[index].sources[0] || ops[first].kind != ops[index].kind ||
      ops[first].space != ops[index].space || leader->size != planned->size ||
      distance % planned->size != 0 || distance < -VM_SHARED_SLACK || distance > VM_SHARED_SLACK) {
    return false;
  }
  int64_t low = planned->low < leader->low ? planned->low : leader->low;
  uint64_t span = max_u64(planned->low - low + planned->span, leader->low - low + leader->span);
  if (span > VM_SHARED_SLACK) return false;
  leader->low = low;
  leader->span = (uint32_t)span;
  planned->leader = first;
  p->plan->ops[*latest].next = index;
  *latest = index;
  return true;
}

static void join_group(planner *p, uint32_t index) {
  uint32_t *oldest = p->groups;
  for (uint32_t *latest = p->groups; latest < p->groups + OPEN_GROUPS; latest++) {
    if (*latest != 0 && try_to_join(p, latest, index)) return;
    if (*latest < *oldest) oldest = latest;
  }
  *oldest = index;
}

static void close_groups(planner *p, const vm_ir_op *writer) {
  for (uint32_t *latest = p->groups; latest < p->groups + OPEN_GROUPS; latest++) {
    for (uint32_t r = 0; *latest != 0 && r < writer->result_count; r++) {
      if (p->facts->function->ops[*latest].sources[0] == writer->results[r]) *latest = 0;
    }
  }
}

static bool is_dense(const planner *p, const vm_ir_op *op, vm_planned_op *planned) {
  vm_pattern address = vm_pattern_of(p->facts, op->sources[0]);
  if (address.kind > VM_PATTERN_LINEAR || op->kind == VM_OP_ATOMIC ||
      op->detail + INT32_MAX > UINT32_MAX)
    return false;
  if (planned->home == VM_HOME_LOCAL) {
    planned->stride = LOCAL_PIECE;
    return address.kind <= VM_PATTERN_UNIFORM;
  }
  planned->stride = (uint32_t)address.stride;
  if (address.stride == 0)
    return op->kind == VM_OP_LOAD && vm_is_flat(vm_pattern_of_result(p->facts, op, 0));
  return planned->stride == planned->size ||
         (planned->stride % planned->size == 0 &&
          planned->stride <= MOST_ELEMENTS_APART * vm_element_bytes(op->element));
}

static int32_t unit_of(const planner *p, vm_value address) {
  vm_pattern known = vm_pattern_of(p->facts, address);
  vm_pattern indexed = {.kind = VM_PATTERN_INDEXED, .scale = known.scale != 0 ? known.scale : 1};
  bool has_index = vm_is_wide(address) && indexed.scale > 0 &&
                   (indexed.scale & (indexed.scale - 1)) == 0 &&
                   vm_join_patterns(p->facts, indexed, known).kind == VM_PATTERN_INDEXED;
  return has_index ? indexed.scale : 0;
}

// One host thread runs a whole cluster, so in shared memory every access is as strong as any.
static vm_way plan_access(planner *p, const vm_ir_op *op, uint32_t index) {
  vm_planned_op *planned = &p->plan->ops[index];
  uint32_t count = op->kind == VM_OP_LOAD ? op->result_count : op->source_count - 1;
  if (op->kind == VM_OP_ATOMIC) {
    if (count != 1 + op->detail || op->instruction->type == PTX_TYPE_B128) return VM_WAY_STEP;
    count = 1;
  } else if (op->space != PTX_SPACE_SHARED &&
             (op->variant == VM_STRONG || (op->variant == VM_WHOLE && count > 1))) {
    return VM_WAY_STEP;
  }
  planned->size = planned->span = count * vm_element_bytes(op->element);
  planned->leader = index;
  planned->low = (int64_t)op->detail;
  if (op->space == PTX_SPACE_LOCAL && (p->has_alloca || planned->size > LOCAL_PIECE))
    return VM_WAY_STEP;
  // Code that is built without optimisation reaches its variables by generic addresses.
  const vm_pattern address = vm_pattern_of(p->facts, op->sources[0]);
  planned->may_be_local = op->space == PTX_SPACE_GENERIC && op->kind != VM_OP_ATOMIC &&
                          p->facts->has_stack && !p->has_alloca && planned->size <= LOCAL_PIECE;
  if (op->space == PTX_SPACE_LOCAL ||
      (planned->may_be_local && address.kind == VM_PATTERN_CONSTANT &&
       address.value - VM_LOCAL_WINDOW < VM_PARAMETER_ORIGIN / 2 &&
       op->detail < VM_PARAMETER_ORIGIN / 2))
    planned->home = VM_HOME_LOCAL;
  planned->may_be_local &= planned->home == VM_HOME_SITE;
  if (op->space == PTX_SPACE_SHARED && !p->facts->has_clusters && op->kind != VM_OP_ATOMIC)
    planned->home = VM_HOME_SHARED;
  bool dense = is_dense(p, op, planned);
  if (dense && planned->stride != 0) planned->span = planned->stride * p->facts->run_lanes;
  if (dense && !op->is_guarded && planned->home != VM_HOME_LOCAL) join_group(p, index);
  if (!dense) {
    planned->stride = planned->size;
    planned->unit = unit_of(p, op->sources[0]);
    p->plan->scattered_count += op->kind != VM_OP_ATOMIC;
  }
  if (planned->home == VM_HOME_SITE && planned->leader == index)
    planned->site = p->plan->site_count++;
  return dense ? VM_WAY_DENSE : VM_WAY_SCATTERED;
}

// ---- Other ops ----

// Where its members are not just the running lanes, the interpreter takes over.
static vm_way plan_warp(planner *p, const vm_ir_op *op, uint32_t index) {
  ptx_opcode opcode = op->instruction->opcode;
  bool is_plain = opcode == PTX_OP_SHFL || opcode == PTX_OP_VOTE || opcode == PTX_OP_BAR_WARP_SYNC;
  if (!is_plain && vm_pattern_of(p->facts, op->sources[0]).kind > VM_PATTERN_UNIFORM)
    return VM_WAY_STOP;
  bool wants_all = is_constant(p, op->sources[0], UINT32_MAX);
  if (!wants_all || !p->is_converged) add_stop(p, index, true);
  p->is_converged |= wants_all;
  return is_plain || opcode == PTX_OP_REDUX ? VM_WAY_INLINE : VM_WAY_HANDLER;
}

static vm_way plan_lanewise(const planner *p, const vm_ir_op *op) {
  vm_meaning meaning = vm_meaning_of(op);
  bool is_slow =
      (meaning.traits & VM_SCALAR_ONLY) != 0 && !vm_is_flat(vm_pattern_of_result(p->facts, op, 0));
  return meaning.formulas[0] == NULL || is_slow ? VM_WAY_HANDLER : VM_WAY_INLINE;
}

static bool is_plain_special(uint8_t special) {
  return special <= PTX_SPECIAL_WARPID ||
         (special >= PTX_SPECIAL_LANEMASK_EQ && special <= PTX_SPECIAL_LANEMASK_GT);
}

static vm_way plan_op(planner *p, const vm_ir_op *op, uint32_t index) {
  if (vm_is_lanewise(op->kind)) return plan_lanewise(p, op);
  for (uint32_t t = 0; t < op->target_count && op->kind != VM_OP_LOOP; t++) {
    if (op->targets[t] <= p->block) return VM_WAY_STOP; // Into the middle of a loop.
  }
  switch (op->kind) {
  case VM_OP_LOAD:
  case VM_OP_STORE:
  case VM_OP_ATOMIC: return plan_access(p, op, index);
  case VM_OP_WARP: return plan_warp(p, op, index);
  // Warps wait for their products together, as it costs no more for four than for one.
  case VM_OP_WAIT: return op->result_count > 0 && !op->is_guarded ? VM_WAY_STOP : VM_WAY_STEP;
  case VM_OP_SPECIAL: return is_plain_special(op->variant) ? VM_WAY_INLINE : VM_WAY_STEP;
  case VM_OP_LOOP:
  case VM_OP_SWITCH: add_stop(p, index, op->kind == VM_OP_SWITCH); return VM_WAY_INLINE;
  case VM_OP_ENTRY:
  case VM_OP_FRAME:
  case VM_OP_PARAMETER:
  case VM_OP_LOCAL_ADDRESS:
  case VM_OP_SHARED_ADDRESS:
  case VM_OP_ACTIVE_MASK:
  case VM_OP_JUMP:
  case VM_OP_BRANCH:
  case VM_OP_EXIT: return VM_WAY_INLINE;
  default: return vm_may_suspend(op->kind) ? VM_WAY_STOP : VM_WAY_STEP;
  }
}

static void plan_block(planner *p) {
  const vm_ir_function *function = p->facts->function;
  p->is_converged = true;
  VM_FOR_EACH_HIDING(waiting, p->facts, p->block) p->is_converged = false;
  memset(p->groups, 0, sizeof p->groups);
  for (uint32_t i = function->blocks[p->block].first; i < function->blocks[p->block].end; i++) {
    const vm_ir_op *op = &function->ops[i];
    const vm_code *code = p->plan->image->entry;
    p->plan->ops[i].bound = &code->ops[code->starts[i] + op->is_guarded];
    p->plan->ops[i].way = plan_op(p, op, i);
    if (p->plan->ops[i].way == VM_WAY_STEP) p->plan->ops[i].warp_step = vm_warp_step_for(op);
    close_groups(p, op);
    p->plan->most_operands =
        (uint32_t)max_u64(p->plan->most_operands, op->result_count + op->source_count);
    if (p->plan->ops[i].way != VM_WAY_STOP) continue;
    memset(p->groups, 0, sizeof p->groups);
    vm_stop *stop =
        add_stop(p, i, op->target_count > 0 || (op->kind == VM_OP_CALL && p->callee_may_exit));
    if (op->kind != VM_OP_BARRIER || op->variant == VM_BARRIER_ARRIVE) continue;
    vm_pattern id = vm_pattern_of(p->facts, op->sources[0]);
    stop->is_plain_barrier =
        id.kind == VM_PATTERN_CONSTANT && id.value < 16 && is_constant(p, op->sources[1], 0);
  }
}

// The first block that may run after some of a warp's lanes have exited.
static uint32_t first_after_exits(const vm_analysis *a) {
  const vm_ir_function *function = a->function;
  uint32_t first = function->block_count;
  for (uint32_t block = 0; block < function->block_count; block++) {
    const vm_ir_op *last = &function->ops[function->blocks[block].end - 1];
    if (last->kind == VM_OP_EXIT && a->next_waiting[block] != VM_NO_BLOCK && block < first)
      first = block;
    if (last->kind == VM_OP_LOOP && first < block && last->targets[0] < first)
      first = last->targets[0];
  }
  return first;
}

static void find_last_atomic(vm_native_plan *plan) {
  const vm_ir_function *function = plan->facts.function;
  for (uint32_t i = function->op_count; i-- > 0;) {
    const vm_ir_op *op = &function->ops[i];
    if (vm_is_lanewise(op->kind) || op->kind == VM_OP_JUMP || op->kind == VM_OP_BRANCH ||
        op->kind == VM_OP_EXIT) {
      if (plan->ops[i].way != VM_WAY_STOP) continue;
    }
    plan->ops[i].can_wait = op->kind == VM_OP_ATOMIC && op->variant == VM_WEAK && op->detail == 0;
    return;
  }
}

// ---- NaNs ----

// Whether every NaN that the op can give stands for the GPU's, as far as `floats` says.
static bool gives_only_floats(const vm_analysis *a, const vm_ir_op *op, unsigned traits,
                              const uint64_t *floats) {
  if ((traits & VM_PASSES_NANS) == 0) return (traits & VM_GIVES_ANY_NAN) != 0;
  for (uint32_t s = 0; s < op->source_count && s < 2; s++) {
    vm_pattern p = vm_pattern_of(a, op->sources[s]);
    bool is_number = p.kind == VM_PATTERN_CONSTANT && !isnan(f32_from_bits((uint32_t)p.value));
    if (!is_number &&
        (vm_is_constant(op->sources[s]) || !vm_set_has(floats, vm_number_of(op->sources[s]))))
      return false;
  }
  return !vm_is_wide(op->results[0]);
}

static bool may_give_any_nan(const vm_ir_op *op, unsigned traits, const uint64_t *has_any_nan) {
  for (uint32_t s = 0; (traits & VM_PASSES_NANS) != 0 && s < op->source_count && s < 2; s++) {
    if (!vm_is_constant(op->sources[s]) && vm_set_has(has_any_nan, vm_number_of(op->sources[s])))
      return true;
  }
  return (traits & VM_GIVES_ANY_NAN) != 0;
}

static ptxvm_status find_nans(vm_native_plan *plan) {
  const vm_analysis *a = &plan->facts;
  const vm_ir_op *ops = a->function->ops;
  uint8_t *traits = arena_array(&plan->pool, a->function->op_count, 1);
  uint64_t *floats = arena_array(&plan->pool, 2 * (size_t)a->words, sizeof *floats);
  if (traits == NULL || floats == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  plan->has_any_nan = floats + a->words;
  for (uint32_t i = 0; i < a->words; i++) floats[i] = ~plan->resident[i];
  for (uint32_t i = 0; i < a->function->op_count; i++) {
    if (vm_is_lanewise(ops[i].kind)) traits[i] = (uint8_t)vm_meaning_of(&ops[i]).traits;
  }
  // First the set of floats shrinks until it holds, and then the other grows within it.
  for (int grows = false; grows <= true; grows++) {
    for (bool changed = true; changed;) {
      changed = false;
      for (uint32_t i = 0; i < a->function->op_count; i++) {
        for (uint32_t r = 0; r < ops[i].result_count; r++) {
          uint32_t number = vm_number_of(ops[i].results[r]);
          if (!vm_set_has(floats, number) || vm_set_has(plan->has_any_nan, number)) continue;
          if (grows ? !may_give_any_nan(&ops[i], traits[i], plan->has_any_nan)
                    : gives_only_floats(a, &ops[i], traits[i], floats))
            continue;
          grows ? vm_set_add(plan->has_any_nan, number) : vm_set_remove(floats, number);
          changed = true;
        }
      }
    }
  }
  return PTXVM_OK;
}

static ptxvm_status check_saves(const vm_native_plan *plan) {
  uint64_t saved = 0;
  for (const vm_stop *stop = plan->stops + 1; stop < plan->stops + plan->stop_count; stop++) {
    for (uint32_t i = 0; i < plan->facts.words; i++)
      saved += (uint64_t)__builtin_popcountll(stop->saved[i]);
  }
  if (saved <= MOST_SAVED) return PTXVM_OK;
  return error_set(PTXVM_ERROR_LIMIT,
                   "it keeps too many registers across too many barriers, loops and calls");
}

ptxvm_status vm_native_plan_make(const vm_ir *ir, const uint32_t shape[3], bool has_clusters,
                                 vm_native_plan *plan) {
  const vm_ir_function *function = ir->entry;
  *plan = (vm_native_plan){
      .facts = {.ir = ir, .shape = {shape[0], shape[1], shape[2]}, .has_clusters = has_clusters},
      .image = atomic_load(&ir->executable),
      .stop_count = 1};
  if (function->op_count > MOST_OPS || function->block_count > MOST_BLOCKS) {
    return error_set(PTXVM_ERROR_LIMIT, "it has over %d operations or %d basic blocks", MOST_OPS,
                     MOST_BLOCKS);
  }
  TRY(vm_analyse(&plan->facts, &plan->pool));
  plan->ops = arena_array(&plan->pool, function->op_count, sizeof *plan->ops);
  plan->stops = arena_array(&plan->pool, function->op_count + 1, sizeof *plan->stops);
  if (plan->ops == NULL || plan->stops == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  planner p = {.plan = plan, .facts = &plan->facts, .has_alloca = has_kind(function, VM_OP_ALLOCA)};
  p.callee_may_exit = vm_callee_may_exit(ir);
  for (p.block = 0; p.block < function->block_count; p.block++) plan_block(&p);
  plan->whole_until =
      vm_threads_of(&plan->facts) % VM_WARP_LANES == 0 ? first_after_exits(&plan->facts) : 0;
  plan->fixed_shared = vm_fixed_shared(ir);
  find_last_atomic(plan);
  TRY(vm_find_residents(plan));
  TRY(vm_place_operands(plan));
  TRY(find_nans(plan));
  TRY(vm_plan_stops(plan));
  return check_saves(plan);
}

void vm_native_plan_free(vm_native_plan *plan) { arena_free(&plan->pool); }
