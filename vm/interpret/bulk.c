// Issues bulk and tensor copies, and edits tensor maps.
#include <inttypes.h>
#include <string.h>

#include "base/mem.h"
#include "vm/interpret/async.h"
#include "vm/interpret/registers.h"
#include "vm/ops/tensor_map.h"

// The GPU takes only these bits of a bulk copy's size.
enum { BULK_SIZE_BITS = 0xFFFF0 };

// One lane's instruction.
typedef struct order {
  vm_bundle *bundle;
  const vm_op *op;
  const vm_warp *operands;
  uint32_t lane;
  vm_mask lanes; // It, and any others that it stands for.
  uint64_t near; // The shared memory that a load writes, or that a store reads.
  uint64_t far;  // The other side of a bulk copy.
  uint32_t size;
  bool stores;
  const vm_tensor_copy *tensor; // Or NULL.

  bool is_repeat; // For a later block of a multicast, which reads nothing anew.
  vm_pending *pending;
  vm_extent extents[2]; // Of the far side, and of the near.
  char *near_memory;
  uint64_t unreported; // A run of shared bytes that the observers have yet to hear of.
  uint32_t unreported_size;
} order;

static uint64_t source_of(const order *o, unsigned index) {
  return vm_source_lane(o->op, o->operands, index, o->lane % VM_WARP_LANES);
}

static vm_access_kind kind_of(const order *o, bool is_near) {
  if (is_near == o->stores) return VM_ACCESS_LOAD;
  return o->pending->reduction != NULL ? VM_ACCESS_ATOMIC : VM_ACCESS_STORE;
}

static void report_side(const order *o, bool is_near, uint64_t address, uint32_t size) {
  const vm_access_event event = {.kind = kind_of(o, is_near),
                                 .size = size,
                                 .alignment = o->tensor != NULL ? 1 : VM_TENSOR_UNIT,
                                 .async_id = o->pending->by.id};
  if (size == 0 || (o->is_repeat && !is_near)) return;
  vm_report_lane_access(o->bundle, o->op, o->lane, address, event);
}

static char *reach_side(order *o, bool is_near, uint64_t address, uint64_t size,
                        uint32_t alignment) {
  const vm_request request = {address, (uint32_t)min_u64(size, UINT32_MAX), alignment,
                              kind_of(o, is_near), PTX_SPACE_GENERIC};
  return vm_reach_later(o->bundle, o->op, o->lane, request, &o->extents[is_near]);
}

static void plan_bulk(order *o) {
  if (o->bundle->observers != NULL) {
    report_side(o, o->stores, o->stores ? o->near : o->far, o->size);
    report_side(o, !o->stores, o->stores ? o->far : o->near, o->size);
  }
  char *far = reach_side(o, false, o->far, o->size, VM_TENSOR_UNIT);
  char *near = reach_side(o, true, o->near, o->size, VM_TENSOR_UNIT);
  o->pending->pieces[o->pending->count++] = (vm_piece){near, far, o->size};
}

// ---- Tensors ----

static bool report_far(void *user, vm_tensor_piece piece) {
  if (!piece.is_outside) report_side(user, false, piece.address, piece.size);
  return true;
}

// A swizzle keeps a whole span in its place, so most boxes come to one run.
static bool report_near(void *user, vm_tensor_piece piece) {
  order *o = user;
  const unsigned swizzle = o->tensor->map.swizzle;
  const uint32_t span = VM_TENSOR_UNIT << swizzle;
  for (uint32_t done = 0, size = 0; done < piece.size; done += size) {
    uint64_t address = o->near + piece.offset + done;
    size = piece.size - done;
    if (swizzle != 0 && address % span == 0 && size >= span) {
      size = span;
    } else if (swizzle != 0) {
      size = (uint32_t)min_u64(size, VM_TENSOR_UNIT - address % VM_TENSOR_UNIT);
      address += vm_tensor_swizzled((uint32_t)address, swizzle) - (uint64_t)(uint32_t)address;
    }
    if (address != o->unreported + o->unreported_size) {
      report_side(o, true, o->unreported, o->unreported_size);
      o->unreported = address;
      o->unreported_size = 0;
    }
    o->unreported_size += size;
  }
  return true;
}

static void report_tensor_side(order *o, bool is_near) {
  o->unreported_size = 0;
  vm_tensor_walk(o->tensor, is_near ? report_near : report_far, o);
  report_side(o, true, o->unreported, o->unreported_size);
}

static bool add_piece(void *user, vm_tensor_piece piece) {
  order *o = user;
  char *far = piece.is_outside ? NULL : reach_side(o, false, piece.address, piece.size, 1);
  for (uint32_t at = 0; far != NULL && at < piece.size; at += VM_CACHE_LINE)
    __builtin_prefetch(far + at, 0, 2);
  o->pending->pieces[o->pending->count++] =
      (vm_piece){o->near_memory != NULL ? o->near_memory + piece.offset : NULL, far, piece.size};
  return !o->bundle->worker->stopped;
}

static void plan_tensor(order *o) {
  const vm_tensor_map *map = &o->tensor->map;
  const uint64_t extent =
      round_up(vm_tensor_copy_size(o->tensor).extent, VM_TENSOR_UNIT << map->swizzle);
  if (o->bundle->observers != NULL) {
    report_tensor_side(o, o->stores);
    report_tensor_side(o, !o->stores);
  }
  o->near_memory = reach_side(o, true, o->near, extent, VM_TENSOR_SHARED_ALIGNMENT);
  if (o->near_memory != NULL)
    o->pending->shared = o->near_memory - o->near % (UINT64_C(1) << VM_RANK_SHIFT);
  o->pending->swizzle = map->swizzle;
  o->pending->fill = vm_tensor_fill(map);
  o->pending->rounds_tf32 = vm_tensor_element(map) == PTX_TYPE_TF32;
  vm_tensor_walk(o->tensor, add_piece, o);
  // The GPU reads the tensor's start in place of what is outside it.
  if (!o->stores && o->extents[false].size == 0) reach_side(o, false, map->address, 1, 1);
}

// ---- Both kinds ----

static void choose_arithmetic(const order *o, vm_pending *pending) {
  const ptx_modifiers *modifiers = o->op->instruction->modifiers;
  if (modifiers->async.byte_mask) pending->skipped = (uint16_t)~source_of(o, VM_BULK_MASK);
  if (modifiers->combine == PTX_COMBINE_NONE) return;
  ptx_type type = o->tensor != NULL ? vm_tensor_element(&o->tensor->map) : modifiers->types[0];
  pending->element_bytes = ptx_type_size(type);
  pending->reduction = o->tensor != NULL ? vm_tensor_reduction(o->tensor)
                                         : vm_ops_reduction(modifiers->combine, type, false);
}

static bool issue(order *o, size_t pieces) {
  vm_pending *pending = o->pending =
      vm_pending_new(o->bundle, o->op, &o->lanes, VM_ASYNC_BULK, pieces);
  if (pending == NULL) return false;
  pending->bytes = o->size;
  pending->stores = o->stores;
  choose_arithmetic(o, pending);
  if (o->op->instruction->modifiers->space != PTX_SPACE_GLOBAL &&
      !vm_attach_mbarrier(pending, source_of(o, VM_BULK_MBARRIER), o->stores ? o->far : o->near)) {
    mem_free(pending);
    return false;
  }
  vm_announce(pending);
  (o->tensor != NULL ? plan_tensor : plan_bulk)(o);
  vm_enqueue(pending);
  return !o->bundle->worker->stopped;
}

// A multicast is a copy for each of its blocks.
static bool issue_to_all(order *o, size_t pieces) {
  if (!o->op->instruction->modifiers->async.multicast) return issue(o, pieces);
  const uint32_t blocks = o->bundle->worker->grid->cluster_blocks;
  const uint32_t mask = (uint16_t)source_of(o, VM_BULK_MASK);
  if (mask >> blocks != 0) {
    vm_raise(o->bundle, o->op, o->lane, VM_FAULT_TRAP,
             "the multicast mask 0x%x names a block outside the cluster of %u", mask, blocks);
    return false;
  }
  VM_FOR_EACH_BIT(rank, mask) {
    o->near = VM_SHARED_WINDOW + ((uint64_t)rank << VM_RANK_SHIFT) +
              o->near % (UINT64_C(1) << VM_RANK_SHIFT);
    if (!issue(o, pieces)) return false;
    o->is_repeat = true;
  }
  return true;
}

static bool is_alike(const order *o, uint32_t lane) {
  const vm_async *async = o->bundle->async;
  for (uint32_t i = 0; i < o->op->source_count; i++) {
    if (vm_source_lane(o->op, o->operands, i, lane % VM_WARP_LANES) != source_of(o, i))
      return false;
  }
  return async == NULL ||
         async->commits[VM_ASYNC_BULK][lane] == async->commits[VM_ASYNC_BULK][o->lane];
}

// Takes the first lane of `rest`. CUTLASS has a whole warp make the same store, so one lane stands
// for those after it that only repeat it.
static void take_order(order *o, uint32_t warp, uint32_t *rest) {
  const ptx_modifiers *modifiers = o->op->instruction->modifiers;
  uint32_t lanes = *rest & -*rest;
  o->lane = warp * VM_WARP_LANES + (uint32_t)__builtin_ctz(lanes);
  o->stores = modifiers->source_space == PTX_SPACE_SHARED;
  o->near = source_of(o, o->stores ? VM_BULK_FROM : VM_BULK_TO);
  o->far = source_of(o, o->stores ? VM_BULK_TO : VM_BULK_FROM);
  o->is_repeat = false;
  if (modifiers->space == PTX_SPACE_GLOBAL && modifiers->combine == PTX_COMBINE_NONE) {
    VM_FOR_EACH_BIT(l, *rest) { lanes |= (uint32_t)is_alike(o, warp * VM_WARP_LANES + l) << l; }
  }
  o->lanes.lanes[warp] = lanes;
  o->lanes.warps = 1U << warp;
  *rest &= ~lanes;
}

bool vm_warp_bulk_copy(vm_bundle *bundle, const vm_op *op, uint32_t warp, const vm_warp *operands) {
  order o = {bundle, op, .operands = operands};
  for (uint32_t rest = operands->members; rest != 0;) {
    take_order(&o, warp, &rest);
    o.size = source_of(&o, VM_BULK_NUMBERS) & BULK_SIZE_BITS;
    if (o.size != 0 && !issue_to_all(&o, 1)) break;
  }
  return true;
}

const vm_op *vm_step_bulk_copy(vm_bundle *bundle, const vm_op *op) {
  return vm_step_by_warp(bundle, op, vm_warp_bulk_copy);
}

// NULL after a fault. A map cannot be dropped, since the copy's bytes would never come.
static char *reach_map(vm_bundle *bundle, const vm_op *op, uint32_t lane, vm_request request,
                       vm_extent *extent) {
  request.size = VM_TENSOR_MAP_BYTES;
  const vm_access_event event = {
      .kind = request.kind, .size = request.size, .alignment = request.alignment};
  if (request.address - VM_LOCAL_WINDOW >= VM_PARAMETER_ORIGIN) {
    vm_report_lane_access(bundle, op, lane, request.address, event);
    char *memory = vm_reach_later(bundle, op, lane, request, extent);
    if (memory != NULL || bundle->worker->stopped) return memory;
  }
  vm_raise(bundle, op, lane, VM_FAULT_ILLEGAL_ADDRESS,
           "illegal address: no tensor map can be at 0x%" PRIx64
           "; a kernel's parameter must be __grid_constant__",
           request.address);
  return NULL;
}

static bool read_tensor_copy(const order *o, vm_tensor_copy *copy) {
  const ptx_modifiers *modifiers = o->op->instruction->modifiers;
  vm_extent extent = {0};
  const vm_request request = {o->far, .alignment = VM_TENSOR_MAP_ALIGNMENT};
  const char *memory = reach_map(o->bundle, o->op, o->lane, request, &extent);
  if (memory == NULL) return false;
  if (extent.space == PTX_SPACE_SHARED) {
    vm_raise(o->bundle, o->op, o->lane, VM_FAULT_ILLEGAL_ADDRESS,
             "illegal address: a copy's tensor map cannot be in shared memory");
    return false;
  }
  *copy = (vm_tensor_copy){.rank = (unsigned)o->op->detail,
                           .is_im2col = modifiers->async.tensor_mode != PTX_TENSOR_TILE,
                           .stores = o->stores,
                           .combine = modifiers->combine};
  memcpy(&copy->map, memory, sizeof copy->map);
  for (unsigned i = 0; VM_BULK_NUMBERS + i < o->op->source_count; i++) {
    const uint64_t number = source_of(o, VM_BULK_NUMBERS + i);
    if (i < copy->rank) copy->corner[i] = (int32_t)number;
    if (i >= copy->rank) copy->offsets[i - copy->rank] = (uint16_t)number;
  }
  const char *flaw = vm_tensor_copy_flaw(copy);
  if (flaw != NULL) {
    vm_raise(o->bundle, o->op, o->lane, VM_FAULT_ILLEGAL_INSTRUCTION, "illegal tensor copy: %s",
             flaw);
  } else if (copy->map.address % VM_TENSOR_UNIT != 0) {
    vm_raise_access(o->bundle, o->op, o->lane, VM_FAULT_MISALIGNED_ADDRESS, copy->map.address,
                    "misaligned address: the tensor does not start at a multiple of 16 bytes");
  }
  return !o->bundle->worker->stopped;
}

bool vm_warp_tensor_copy(vm_bundle *bundle, const vm_op *op, uint32_t warp,
                         const vm_warp *operands) {
  for (uint32_t rest = operands->members; rest != 0;) {
    vm_tensor_copy copy;
    order o = {bundle, op, .operands = operands};
    take_order(&o, warp, &rest);
    if (!read_tensor_copy(&o, &copy)) break;
    if (op->instruction->opcode == PTX_OP_CP_ASYNC_BULK_PREFETCH_TENSOR) continue;
    const vm_tensor_size size = vm_tensor_copy_size(&copy);
    if (size.extent > bundle->worker->grid->shared_bytes) {
      vm_raise(bundle, op, o.lane, VM_FAULT_ILLEGAL_ADDRESS,
               "illegal address: the box takes %" PRIu64 " bytes, more than shared memory has",
               size.extent);
      break;
    }
    o.tensor = &copy;
    o.size = (uint32_t)size.bytes;
    if (!issue_to_all(&o, size.most_pieces)) break;
  }
  return true;
}

const vm_op *vm_step_tensor_copy(vm_bundle *bundle, const vm_op *op) {
  return vm_step_by_warp(bundle, op, vm_warp_tensor_copy);
}

const vm_op *vm_step_edit_map(vm_bundle *bundle, const vm_op *op) {
  VM_FOR_EACH_LANE(lane, &bundle->active) {
    const vm_request request = {vm_get(bundle, op->sources[0], lane), .alignment = VM_TENSOR_UNIT,
                                .kind = VM_ACCESS_STORE};
    char *memory = reach_map(bundle, op, lane, request, &(vm_extent){0});
    if (memory == NULL) return NULL;
    vm_tensor_map_replace((vm_tensor_map *)memory, op->instruction->modifiers->async.field,
                          (unsigned)op->detail, vm_get(bundle, op->sources[1], lane));
  }
  return op + 1;
}

// A warp makes one copy between its lanes.
const vm_op *vm_step_publish_map(vm_bundle *bundle, const vm_op *op) {
  VM_FOR_EACH_BIT(w, bundle->active.warps) {
    const uint32_t lane = w * VM_WARP_LANES + (uint32_t)__builtin_ctz(bundle->active.lanes[w]);
    vm_request request = {vm_get(bundle, op->sources[1], lane), .alignment = sizeof(uint32_t)};
    const char *from = reach_map(bundle, op, lane, request, &(vm_extent){0});
    request.address = vm_get(bundle, op->sources[0], lane);
    request.kind = VM_ACCESS_STORE;
    char *to = from != NULL ? reach_map(bundle, op, lane, request, &(vm_extent){0}) : NULL;
    if (to == NULL) return NULL;
    memmove(to, from, VM_TENSOR_MAP_BYTES);
  }
  return op + 1;
}
