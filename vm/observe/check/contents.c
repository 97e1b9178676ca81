// Usually all that is read has been written, and all that is stored is clean. Otherwise the lanes
// are taken one at a time, byte by byte.
#include "vm/observe/check/contents.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/mem.h"
#include "vm/observe/check/bitmap.h"
#include "vm/observe/check/marks.h"
#include "vm/observe/check/padding.h"
#include "vm/observe/check/runs.h"

enum {
  DENSE_BYTES = 16 * 1024, // Past this, testing the lanes is quicker than testing all between them.
};

// The source of a copy that has unwritten bytes, from its read until its write.
typedef struct check_cargo {
  check_lanes lanes;
  struct {
    check_bytes bytes;
    uint64_t address;
    uint32_t size;
    uint32_t source;
  } items[CHECK_EVENT_LANES];
} check_cargo;

typedef struct visit {
  const vm_site *where;
  const vm_access_event *event;
  check_site *site;
  const check_object *object;
  check_bytes bytes;
} visit;

static uint64_t address_of(const visit *v, uint32_t lane) {
  return check_address_of(v->where, v->event, v->where->first_warp * CHECK_LANES + lane);
}

// The taint of up to eight bytes, of which those never written are blamed on this access.
static check_taint read_taint(const visit *v, uint32_t lane, uint64_t address, uint32_t size) {
  check_taint all = {0};
  for (uint32_t i = 0; i < size; i++) {
    check_taint byte = check_byte_taint(&v->bytes, lane, address + i);
    if (byte.bits != 0 && byte.source == 0 && v->site->source == 0) {
      char what[64];
      snprintf(what, sizeof what, "%" PRIu32 "-byte %s of %s memory that nothing wrote",
               v->event->size, v->site->action, ptx_space_name(v->object->space));
      uint32_t thread = v->where->first_warp * CHECK_LANES + lane;
      const check_incident incident = {PTXVM_FINDING_UNINITIALIZED_READ,
                                       check_stamp_now(v->where->block_state, v->site, thread),
                                       0,
                                       v->object,
                                       address + i,
                                       v->event->size};
      v->site->source = check_add_source(check_launch_of(v->where), &incident, what);
    }
    if (byte.source == 0)
      byte.source = v->site->source | (v->site->is_volatile ? CHECK_VOLATILE : 0);
    byte.bits <<= 8 * i;
    all = check_taint_union(all, byte);
  }
  return all;
}

static void write_taint(visit *v, uint32_t lane, uint64_t address, check_taint taint) {
  for (; taint.bits != 0; taint.bits >>= 8) check_taint_byte(&v->bytes, lane, address++, taint);
}

// ---- Reading ----

static void load_registers(const visit *v, uint32_t lane, uint64_t address) {
  const ptx_instruction *instruction = v->where->instruction;
  unsigned size = ptx_type_size(instruction->type);
  for (uint32_t i = 0; size <= 8 && i < check_element_count(instruction->operands); i++) {
    check_taint taint = read_taint(v, lane, address + (uint64_t)i * size, size);
    check_set_taint(v->where, check_element(instruction->operands, i), lane,
                    check_taint_extended(taint, 8 * size, instruction->type));
  }
}

// Lane 8 * i + r gives row r of matrix i, whose eight halves go to four lanes or to eight.
static void load_matrix_row(const visit *v, uint32_t lane, uint64_t address) {
  const ptx_instruction *instruction = v->where->instruction;
  const ptx_operand *result = check_element(instruction->operands, lane % CHECK_LANES / 8);
  bool turns = (instruction->modifiers->flags & PTX_FLAG_TRANS) != 0;
  for (uint32_t column = 0; column < 8; column++) {
    uint32_t half = turns ? 8 * column + lane % 8 : 8 * (lane % 8) + column;
    uint32_t taker = lane / CHECK_LANES * CHECK_LANES + half / 2;
    check_taint taint = read_taint(v, lane, address + (uint64_t)2 * column, 2);
    taint.bits <<= 16 * (half % 2);
    check_set_taint(v->where, result, taker,
                    check_taint_union(check_get_taint(v->where, result, taker), taint));
  }
}

static check_taint first_taint(const visit *v, uint32_t lane, uint64_t address) {
  check_taint taint = {0};
  for (uint32_t at = 0; taint.bits == 0 && at < v->event->size; at++) {
    taint = read_taint(v, lane, address + at, 1);
  }
  return taint;
}

static void load_cargo(const visit *v, uint32_t lane, uint64_t address) {
  check_bundle *bundle = v->bytes.bundle;
  if (bundle->cargo == NULL) bundle->cargo = mem_calloc(1, sizeof *bundle->cargo);
  if (check_needed(check_launch_of(v->where), bundle->cargo) == NULL) return;
  bundle->cargo->lanes[lane / CHECK_LANES] |= 1U << lane % CHECK_LANES;
  bundle->cargo->items[lane].bytes = v->bytes;
  bundle->cargo->items[lane].address = address;
  bundle->cargo->items[lane].size = v->event->size;
  bundle->cargo->items[lane].source = first_taint(v, lane, address).source;
}

static void load_for_global(const visit *v, uint32_t lane, uint64_t address) {
  for (uint32_t at = 0; at + CHECK_RECORD_BYTES <= v->event->size; at += CHECK_RECORD_BYTES) {
    check_taint low = read_taint(v, lane, address + at, 8);
    check_taint high = read_taint(v, lane, address + at + 8, 8);
    check_taint both = check_taint_union(low, high);
    if ((low.bits & high.bits) == UINT64_MAX || (both.source & CHECK_COMPUTED) != 0) {
      check_report_taint(v->where, lane, both, "is copied to global memory");
    }
  }
}

// A texel spoils the whole sample, unless it was partly written: its last channel may be padding.
static void load_texel(const visit *v, uint32_t lane, uint64_t address) {
  const ptx_operand *results = v->where->instruction->operands;
  uint32_t size = (uint32_t)min_u64(v->event->size, 8);
  check_taint texel = read_taint(v, lane, address, size);
  if (texel.bits != check_low_bits(8 * size)) return;
  for (uint32_t i = 0; i < check_element_count(results); i++) {
    check_set_taint(v->where, check_element(results, i), lane,
                    check_taint_computed(texel, UINT64_MAX));
  }
}

static void load_unwritten(const visit *v, uint32_t lane, uint64_t address) {
  const ptx_instruction *instruction = v->where->instruction;
  switch (instruction->opcode) {
  case PTX_OP_LD:
  case PTX_OP_LDU: load_registers(v, lane, address); break;
  case PTX_OP_TEX:
  case PTX_OP_TLD4:
  case PTX_OP_SULD: load_texel(v, lane, address); break;
  case PTX_OP_LDMATRIX: load_matrix_row(v, lane, address); break;
  case PTX_OP_CP_ASYNC:
  case PTX_OP_CP_ASYNC_BULK:
  case PTX_OP_CP_ASYNC_BULK_TENSOR:
  case PTX_OP_CP_REDUCE_ASYNC_BULK:
  case PTX_OP_CP_REDUCE_ASYNC_BULK_TENSOR:
    if (instruction->modifiers->space == PTX_SPACE_GLOBAL) {
      if (v->event->space == PTX_SPACE_SHARED) load_for_global(v, lane, address);
    } else if (instruction->opcode == PTX_OP_CP_ASYNC ||
               instruction->opcode == PTX_OP_CP_ASYNC_BULK) {
      load_cargo(v, lane, address);
    }
    break;
  case PTX_OP_WMMA_LOAD_A:
  case PTX_OP_WMMA_LOAD_B:
  case PTX_OP_WMMA_LOAD_C:
    check_report_taint(v->where, lane, first_taint(v, lane, address), "enters a matrix product");
    break;
  case PTX_OP_CALL:
    if (instruction->operands[1].kind == PTX_OPERAND_FUNCTION &&
        strcmp(instruction->operands[1].function->name, "vprintf") == 0) {
      check_report_taint(v->where, lane, first_taint(v, lane, address), "is printed");
    }
    break;
  default: break;
  }
}

// A quick test, which gives false for accesses that might straddle two words of the map.
static bool is_written(const check_bytes *bytes, const check_run *run,
                       const vm_access_event *event) {
  uint64_t offset = run->address - bytes->origin;
  if (run->stride == event->size) {
    uint64_t end = offset + (uint64_t)run->count * event->size;
    return bitmap_find(bytes->written, offset, end, false) == end;
  }
  if (event->size > event->alignment || event->size > 32) return false;
  uint64_t all = UINT64_MAX;
  for (uint32_t i = 0; i < run->count; i++, offset += (uint64_t)run->stride) {
    all &= bitmap_word(bytes->written, offset / 64) >> offset % 64;
  }
  return (~all & bitmap_mask(0, event->size)) == 0;
}

static void add_lane(check_lanes *lanes, uint32_t lane) {
  (*lanes)[lane / CHECK_LANES] |= 1U << lane % CHECK_LANES;
}

// Finds the lanes whose local bytes are not all written, and with `writes` makes them so.
static void touch_local(const visit *v, bool writes, check_lanes *lacking) {
  check_lanes *locals = v->bytes.bundle->locals;
  const check_lanes lanes = *(const check_lanes *)v->where->lanes;
  const vm_access_event *event = v->event;
  for (uint64_t at = 0; event->lowest == event->highest && at < event->size; at++) {
    *lacking |= lanes & ~locals[event->lowest + at];
    if (writes) locals[event->lowest + at] |= lanes;
  }
  if (event->lowest == event->highest) return;
  CHECK_EACH_LANE(lane, lanes) {
    check_lanes *first = &locals[address_of(v, lane)];
    for (check_lanes *byte = first; byte < first + event->size; byte++) {
      if (!check_has_lane(byte, lane)) add_lane(lacking, lane);
      if (writes) add_lane(byte, lane);
    }
  }
}

static void fill_run(const visit *v, const check_run *run) {
  uint32_t together = run->stride == v->event->size ? run->count : 1;
  for (uint32_t i = 0; i < run->count; i += together) {
    uint64_t first = check_run_address(run, i) - v->bytes.origin;
    uint64_t end = first + (uint64_t)together * v->event->size;
    if (v->bytes.allocation != NULL) bitmap_fill_atomically(v->bytes.written, first, end, true);
    if (v->bytes.allocation == NULL) bitmap_fill(v->bytes.written, first, end, true);
  }
}

// Either finds the lanes whose bytes are not all written, or makes them so.
static void touch(const visit *v, bool writes, check_lanes *lacking) {
  const check_bytes *bytes = &v->bytes;
  if (bytes->space == PTX_SPACE_LOCAL) touch_local(v, writes, lacking);
  if (bytes->written == NULL) return;
  uint64_t first = v->event->lowest - bytes->origin;
  uint64_t end = v->event->highest + v->event->size - bytes->origin;
  if (end - first <= DENSE_BYTES && bitmap_find(bytes->written, first, end, false) == end) return;
  check_runs runs;
  check_find_runs(v->where, v->event, &runs);
  for (const check_run *run = runs.items; run < runs.items + runs.count; run++) {
    if (writes) fill_run(v, run);
    for (uint32_t i = writes || is_written(bytes, run, v->event) ? run->count : 0; i < run->count;
         i++) {
      first = check_run_address(run, i) - bytes->origin;
      end = first + v->event->size;
      if (bitmap_find(bytes->written, first, end, false) < end) {
        add_lane(lacking, (run->thread + i) % CHECK_EVENT_LANES);
      }
    }
  }
}

// ---- Writing ----

// Such a store passes a value to other threads, as a scan's tiles pass on sums of which the last
// may be junk. It is judged where they use it.
static bool is_for_threads(const ptx_instruction *store) {
  return store->modifiers->order >= PTX_ORDER_RELAXED || store->modifiers->cache == PTX_CACHE_CG;
}

static void store_registers(visit *v, uint32_t lane, uint64_t address) {
  const ptx_operand *values = &v->where->instruction->operands[1];
  unsigned size = ptx_type_size(v->where->instruction->type);
  check_taint all = {0};
  bool is_whole = true;
  for (uint32_t i = 0; i < check_element_count(values); i++) {
    check_taint each = check_get_taint(v->where, check_element(values, i), lane);
    is_whole &= each.bits == check_low_bits(8 * size);
    all = check_taint_union(all, each);
  }
  if (all.bits == 0) return;
  bool is_result = v->event->space == PTX_SPACE_GLOBAL && !is_for_threads(v->where->instruction);
  if (is_result && (all.source & CHECK_COMPUTED) != 0) {
    check_report_taint(v->where, lane, all, "reaches global memory through arithmetic");
  } else if (is_result && !check_is_padding(v->where, v->event, lane, all, is_whole)) {
    check_report_taint(v->where, lane, all, "is copied to global memory");
  } else {
    for (uint32_t i = 0; i < check_element_count(values); i++) {
      write_taint(v, lane, address + (uint64_t)i * size,
                  check_get_taint(v->where, check_element(values, i), lane));
    }
  }
}

static void store_cargo(visit *v, uint32_t lane, uint64_t address) {
  const check_cargo *cargo = v->bytes.bundle->cargo;
  for (uint32_t at = 0; at < min_u64(cargo->items[lane].size, v->event->size); at++) {
    check_taint byte =
        check_byte_taint(&cargo->items[lane].bytes, lane, cargo->items[lane].address + at);
    if (byte.source == 0) byte.source = cargo->items[lane].source;
    check_taint_byte(&v->bytes, lane, address + at, byte);
  }
}

static check_taint taint_of_sources(const visit *v, uint32_t lane) {
  const ptx_instruction *instruction = v->where->instruction;
  check_taint all = {0};
  for (unsigned k = 0; k < instruction->operand_count; k++) {
    const ptx_operand *operand = &instruction->operands[k];
    if (operand->written || operand->kind == PTX_OPERAND_ADDRESS) continue;
    for (uint32_t i = 0; i < check_element_count(operand); i++) {
      all = check_taint_union(all, check_get_taint(v->where, check_element(operand, i), lane));
    }
  }
  return all;
}

// What is merely copied may be padding.
static void store_texel(const visit *v, uint32_t lane) {
  check_taint all = taint_of_sources(v, lane);
  if ((all.source & CHECK_COMPUTED) != 0)
    check_report_taint(v->where, lane, all, "reaches a surface");
}

static void store(visit *v) {
  check_bundle *bundle = v->bytes.bundle;
  check_lanes lanes = {0};
  touch(v, true, &lanes);
  if (v->site == NULL) return;
  ptx_opcode opcode = v->where->instruction->opcode;
  lanes = *(const check_lanes *)v->where->lanes;
  if (bundle->cargo != NULL && (opcode == PTX_OP_CP_ASYNC || opcode == PTX_OP_CP_ASYNC_BULK)) {
    lanes &= bundle->cargo->lanes;
    bundle->cargo->lanes &= ~lanes;
    CHECK_EACH_LANE(lane, lanes) { store_cargo(v, lane, address_of(v, lane)); }
    return;
  }
  lanes &= bundle->suspect;
  if (!check_any_lane(&lanes)) return;
  CHECK_EACH_LANE(lane, lanes) {
    if (opcode == PTX_OP_ST) store_registers(v, lane, address_of(v, lane));
    if (opcode == PTX_OP_SUST) store_texel(v, lane);
    if (opcode == PTX_OP_WMMA_STORE_D && v->event->space == PTX_SPACE_GLOBAL) {
      check_report_taint(v->where, lane, taint_of_sources(v, lane),
                         "reaches global memory through arithmetic");
    }
  }
}

// An exchange copies, and so does a compare-and-swap of a record with padding. The rest compute.
static void update_lane(visit *v, uint32_t lane, check_taint old) {
  const ptx_instruction *instruction = v->where->instruction;
  ptx_combine combine = instruction->modifiers->combine;
  uint64_t all = check_low_bits(8 * (unsigned)min_u64(v->event->size, 8));
  check_taint added = taint_of_sources(v, lane);
  check_taint left = combine == PTX_COMBINE_EXCH ? added : check_taint_union(old, added);
  bool copies = combine == PTX_COMBINE_EXCH || combine == PTX_COMBINE_CAS;
  if (!copies) left = check_taint_computed(left, all);
  if (v->event->space != PTX_SPACE_GLOBAL) {
    write_taint(v, lane, address_of(v, lane), left);
  } else if (left.bits == all || (left.source & CHECK_COMPUTED) != 0) {
    check_report_taint(v->where, lane, left, "reaches global memory through an atomic");
    if (combine != PTX_COMBINE_EXCH) return;
  }
  if (instruction->opcode == PTX_OP_ATOM)
    check_set_taint(v->where, instruction->operands, lane, old);
}

static void update(visit *v) {
  check_lanes lanes = *(const check_lanes *)v->where->lanes & v->bytes.bundle->suspect;
  touch(v, false, &lanes);
  if (!check_any_lane(&lanes)) return;
  check_taint olds[CHECK_EVENT_LANES];
  CHECK_EACH_LANE(lane, lanes) {
    uint64_t address = address_of(v, lane);
    olds[lane] = v->event->size <= 8 ? read_taint(v, lane, address, v->event->size)
                                     : first_taint(v, lane, address);
  }
  touch(v, true, &(check_lanes){0});
  CHECK_EACH_LANE(lane, lanes) { update_lane(v, lane, olds[lane]); }
}

static bool reserve_locals(check_bundle *bundle, size_t bytes) {
  size_t before = bundle->local_capacity;
  if (bytes <= before) return true;
  if (mem_reserve(&bundle->locals, &bundle->local_capacity, bytes, sizeof(check_lanes)) !=
      PTXVM_OK) {
    return false;
  }
  memset(bundle->locals + before, 0, (bundle->local_capacity - before) * sizeof(check_lanes));
  return true;
}

void check_contents(const vm_site *where, const vm_access_event *event, check_site *site,
                    const check_object *object) {
  visit v = {where, event, site, object,
             .bytes = {.block = where->block_state, check_bundle_of(where), .space = event->space}};
  if (event->space == PTX_SPACE_SHARED) {
    v.bytes.block = event->shared_block_state;
    v.bytes.written = v.bytes.block->written;
  } else if (event->space == PTX_SPACE_LOCAL) {
    if (!reserve_locals(v.bytes.bundle, event->frame_end)) {
      check_needed(v.bytes.block->launch, NULL);
      return;
    }
  } else if (object->allocation != NULL) {
    v.bytes.allocation = object->allocation;
    v.bytes.written = object->allocation->written;
    v.bytes.origin = object->start;
  }
  if (event->kind == VM_ACCESS_STORE) {
    store(&v);
  } else if (site != NULL && event->kind == VM_ACCESS_ATOMIC) {
    update(&v);
  } else if (site != NULL) {
    check_lanes lacking = {0};
    touch(&v, false, &lacking);
    if (!check_any_lane(&lacking)) return;
    CHECK_EACH_LANE(lane, lacking) { load_unwritten(&v, lane, address_of(&v, lane)); }
  }
}
