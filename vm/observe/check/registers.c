// Keeps a mask of tainted lanes for each register, and rows of taints only where there are any.
#include "vm/observe/check/registers.h"

#include <stdio.h>

#include "base/mem.h"
#include "vm/observe/check/findings.h"
#include "vm/observe/check/site.h"

enum { CELL_BYTES = 8, MOST_CELLS = 1 << 12, RESULT = 0, POSITIONS = 1 << 10 };

static void forget(check_frame *frame, const check_lanes *lanes) {
  const ptx_function *function = frame->function;
  for (uint32_t i = 0; i < function->register_count; i++) frame->tainted[i] |= *lanes;
  for (uint32_t i = 0; frame->has_rows && i < function->register_count; i++) {
    if (frame->rows[i] == NULL) continue;
    CHECK_EACH_LANE(lane, *lanes) { frame->rows[i][lane].source = 0; }
  }
  for (uint32_t i = 0; i < function->parameter_count; i++) {
    const ptx_variable *parameter = function->parameters[i];
    for (uint32_t k = 0; parameter->space == PTX_SPACE_REG && k < parameter->vector; k++) {
      frame->tainted[parameter->first_register + k] &= ~*lanes;
    }
  }
}

static check_frame *open_frame(check_bundle *bundle, const ptx_function *function, uint32_t depth) {
  check_frame *first = check_map_find(&bundle->frames, depth);
  for (check_frame *frame = first; frame != NULL; frame = frame->next) {
    if (frame->function == function) return frame;
  }
  size_t count = function->register_count;
  size_t rows_offset = round_up(sizeof(check_frame) + count * sizeof(check_lanes), sizeof(void *));
  check_frame *frame = mem_calloc(1, rows_offset + count * sizeof(void *));
  if (frame == NULL || !check_map_put(&bundle->frames, depth, frame)) {
    mem_free(frame);
    return NULL;
  }
  frame->function = function;
  frame->depth = depth;
  frame->next = first;
  frame->rows = (void *)((char *)frame + rows_offset);
  return frame;
}

check_frame *check_enter_frame(const vm_site *where, const vm_follow_event *event) {
  check_bundle *bundle = check_bundle_of(where);
  check_frame *frame = bundle->frame;
  if (frame == NULL || frame->function != where->function || frame->depth != event->depth) {
    frame = bundle->frame = open_frame(bundle, where->function, event->depth);
  }
  const check_lanes entered = bundle->entering & *(const check_lanes *)event->reached;
  bundle->entering &= ~entered;
  bundle->has_called = check_any_lane(&bundle->entering);
  if (frame != NULL && where->instruction == where->function->instructions) forget(frame, &entered);
  return check_needed(check_launch_of(where), frame);
}

static check_stamp stamp_of(const vm_site *where, const check_site *site, uint32_t lane) {
  return check_stamp_now(where->block_state, site, where->first_warp * CHECK_LANES + lane);
}

static uint32_t blame_register(const vm_site *where, uint32_t index, uint32_t lane) {
  check_site *site = check_site_of(where, true);
  if (site == NULL || site->source != 0) return site != NULL ? site->source : 0;
  char what[128];
  snprintf(what, sizeof what, "read of the register %s that nothing wrote",
           where->function->registers[index].name);
  check_incident incident = {PTXVM_FINDING_UNINITIALIZED_READ,
                             .stamp = stamp_of(where, site, lane)};
  return site->source = check_add_source(check_launch_of(where), &incident, what);
}

// A register of 128 bits is not followed.
static bool is_followed(const check_frame *frame, const vm_site *where,
                        const ptx_operand *operand) {
  bool is_base = operand->kind == PTX_OPERAND_ADDRESS && operand->base == PTX_OPERAND_REGISTER;
  return (is_base || operand->kind == PTX_OPERAND_REGISTER) && frame != NULL &&
         frame->function == where->function &&
         frame->function->registers[operand->index].type != PTX_TYPE_B128;
}

check_taint check_get_taint(const vm_site *where, const ptx_operand *operand, uint32_t lane) {
  const check_frame *frame = check_bundle_of(where)->frame;
  if (!is_followed(frame, where, operand) ||
      !check_has_lane(&frame->tainted[operand->index], lane)) {
    return (check_taint){0};
  }
  const check_taint *row = frame->rows[operand->index];
  check_taint taint = row != NULL && row[lane].source != 0
                          ? row[lane]
                          : (check_taint){UINT64_MAX, blame_register(where, operand->index, lane)};
  taint.bits &= check_low_bits(ptx_type_bits(operand->type));
  return taint;
}

void check_set_taint(const vm_site *where, const ptx_operand *operand, uint32_t lane,
                     check_taint taint) {
  check_frame *frame = check_bundle_of(where)->frame;
  if (!is_followed(frame, where, operand)) return;
  check_lanes *tainted = &frame->tainted[operand->index];
  check_taint **row = &frame->rows[operand->index];
  taint.bits &= check_low_bits(ptx_type_bits(frame->function->registers[operand->index].type));
  (*tainted)[lane / CHECK_LANES] &= ~(1U << lane % CHECK_LANES);
  if (taint.bits == 0) return;
  if (*row == NULL) *row = mem_calloc(CHECK_EVENT_LANES, sizeof **row);
  if (check_needed(check_launch_of(where), *row) == NULL) return;
  frame->has_rows = true;
  (*row)[lane] = taint;
  (*tainted)[lane / CHECK_LANES] |= 1U << lane % CHECK_LANES;
}

void check_report_taint(const vm_site *where, uint32_t lane, check_taint taint, const char *how) {
  const check_site *site = taint.bits != 0 ? check_site_of(where, true) : NULL;
  if (site == NULL) return;
  check_report_use(check_launch_of(where), taint.source & ~(CHECK_COMPUTED | CHECK_VOLATILE),
                   stamp_of(where, site, lane), how);
}

// ---- Calls. A callee's parameters and its result are kept by their position, at its depth. ----

static uint64_t place_of(const vm_site *where, const ptx_variable *variable, bool stores) {
  uint64_t depth = check_bundle_of(where)->frame->depth;
  uint64_t position = RESULT;
  if (variable->role == PTX_ROLE_PLAIN && stores) position = POSITIONS + variable->index;
  if (variable->role == PTX_ROLE_PLAIN && !stores) depth++;
  for (uint32_t i = 0; i < where->function->parameter_count; i++) {
    if (where->function->parameters[i] == variable) position = 1 + i;
  }
  return depth << 28 | position;
}

static uint64_t cell_key(uint64_t place, uint64_t cell, uint32_t lane) {
  return (place * MOST_CELLS + cell % MOST_CELLS) * CHECK_EVENT_LANES + lane;
}

static check_taint get_cell(const vm_site *where, uint64_t key) {
  const check_taint *cell = check_map_find(&check_bundle_of(where)->cells, key);
  return cell != NULL ? *cell : (check_taint){0};
}

static void set_cell(const vm_site *where, uint64_t key, check_taint taint) {
  check_map *cells = &check_bundle_of(where)->cells;
  check_taint *cell = taint.bits == 0 ? check_map_find(cells, key)
                                      : check_needed(check_launch_of(where),
                                                     check_map_open(cells, key, sizeof taint));
  if (cell != NULL) *cell = taint;
}

// With `from` 0, the cells become clean.
static void copy_cells(const vm_site *where, uint64_t to, uint64_t from, const ptx_operand *item) {
  uint64_t count =
      item->kind == PTX_OPERAND_VARIABLE ? ceil_div(item->variable->size, CELL_BYTES) : 1;
  CHECK_EACH_LANE(lane, where->lanes) {
    for (uint64_t cell = 0; cell < min_u64(count, MOST_CELLS); cell++) {
      set_cell(where, cell_key(to, cell, lane),
               from != 0 ? get_cell(where, cell_key(from, cell, lane)) : (check_taint){0});
    }
  }
}

static void call(const vm_site *where) {
  check_bundle *bundle = check_bundle_of(where);
  const ptx_operand *results = &where->instruction->operands[0];
  const ptx_operand *arguments = &where->instruction->operands[2];
  uint64_t callee = (uint64_t)(bundle->frame->depth + 1) << 28;
  bundle->entering |= *(const check_lanes *)where->lanes;
  bundle->has_called = true;
  if (bundle->cells.count == 0) return;
  if (results->count > 0) copy_cells(where, callee | RESULT, 0, results->elements);
  for (uint32_t i = 0; i < min_u64(arguments->count, POSITIONS - 1); i++) {
    const ptx_operand *item = &arguments->elements[i];
    bool is_variable = item->kind == PTX_OPERAND_VARIABLE;
    copy_cells(where, callee | (1 + i), is_variable ? place_of(where, item->variable, true) : 0,
               item);
  }
}

static void move_element(const vm_site *where, uint64_t place, uint64_t offset,
                         const ptx_operand *element) {
  ptx_type type = where->instruction->type;
  unsigned shift = 8 * (offset % CELL_BYTES);
  CHECK_EACH_LANE(lane, where->lanes) {
    uint64_t key = cell_key(place, offset / CELL_BYTES, lane);
    check_taint cell = get_cell(where, key);
    if (where->instruction->opcode == PTX_OP_LD) {
      cell.bits >>= shift;
      check_set_taint(where, element, lane, check_taint_extended(cell, ptx_type_bits(type), type));
      continue;
    }
    check_taint stored = check_get_taint(where, element, lane);
    stored.bits <<= shift;
    cell.bits &= ~(check_low_bits(ptx_type_bits(type)) << shift);
    set_cell(where, key, check_taint_union(cell, stored));
  }
}

void check_follow_parameters(const vm_site *where) {
  const ptx_instruction *instruction = where->instruction;
  if (instruction->opcode == PTX_OP_CALL) {
    call(where);
    return;
  }
  const check_bundle *bundle = check_bundle_of(where);
  bool stores = instruction->opcode == PTX_OP_ST;
  const ptx_operand *address = &instruction->operands[!stores];
  const ptx_operand *values = &instruction->operands[stores];
  if (address->base != PTX_OPERAND_VARIABLE ||
      (bundle->cells.count == 0 && !check_any_lane(&bundle->suspect))) {
    return;
  }
  for (uint32_t i = 0; i < check_element_count(values); i++) {
    move_element(where, place_of(where, address->variable, stores),
                 (uint64_t)address->offset + (uint64_t)i * ptx_type_size(instruction->type),
                 check_element(values, i));
  }
}

bool check_registers_begin_block(check_block *block) {
  for (uint32_t i = 0; i * VM_EVENT_WARPS < block->warp_count; i++) {
    if (block->bundles[i] == NULL) block->bundles[i] = mem_calloc(1, sizeof(check_bundle));
    check_bundle *bundle = block->bundles[i];
    if (bundle == NULL) return false;
    bundle->entering = ~(check_lanes){0};
    bundle->has_called = true;
    if (bundle->local_capacity != 0) {
      memset(bundle->locals, 0, bundle->local_capacity * sizeof *bundle->locals);
    }
  }
  return true;
}

static void free_frames(check_frame *frame) {
  for (check_frame *next = NULL; frame != NULL; frame = next) {
    next = frame->next;
    for (uint32_t i = 0; i < frame->function->register_count; i++) mem_free(frame->rows[i]);
    mem_free(frame);
  }
}

void check_registers_free(check_block *block) {
  for (uint32_t i = 0; i < CHECK_BUNDLES && block->bundles[i] != NULL; i++) {
    check_bundle *bundle = block->bundles[i];
    for (size_t k = 0; k < bundle->frames.capacity; k++) free_frames(bundle->frames.slots[k].value);
    check_map_free(&bundle->frames);
    check_map_free_values(&bundle->cells);
    mem_free(bundle->locals);
    mem_free(bundle->cargo);
    mem_free(bundle);
  }
}
