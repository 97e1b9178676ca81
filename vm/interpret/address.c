// Resolves addresses, and explains those that are wrong.
#include "vm/interpret/address.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "vm/device/pin.h"
#include "vm/ir/linked.h"

static bool is_visible(const vm_grid *grid, const vm_region *region) {
  if (region->kind == VM_REGION_MANAGED || region->kind == VM_REGION_PINNED ||
      region->kind == VM_REGION_REGISTERED) {
    return true;
  }
  return region->is_managed || region->device == grid->program->options.device ||
         (grid->launch->peer_devices >> region->device & 1) != 0;
}

static __attribute__((noinline)) const vm_extent *pin(vm_worker *worker, uint64_t address,
                                                      size_t index) {
  if (mem_reserve(&worker->pinned, &worker->pinned_capacity, worker->pinned_count + 1,
                  sizeof(vm_extent)) != PTXVM_OK) {
    vm_raise_out_of_memory(worker);
    return NULL;
  }
  vm_region *region = vm_memory_pin(worker->grid->program->options.memory, address);
  if (region == NULL) return NULL;
  if (!is_visible(worker->grid, region)) {
    vm_memory_unpin(region);
    return NULL;
  }
  vm_extent *extent = &worker->pinned[index];
  memmove(extent + 1, extent, (worker->pinned_count++ - index) * sizeof *extent);
  *extent =
      (vm_extent){.start = region->address,
                  .size = vm_region_reach(region),
                  .host = region->bytes,
                  .space = region->kind == VM_REGION_CONSTANT ? PTX_SPACE_CONST : PTX_SPACE_GLOBAL,
                  .is_writable = !region->read_only,
                  .region = region};
  return extent;
}

const vm_extent *vm_find_region(vm_worker *worker, uint64_t address) {
  size_t low = 0;
  size_t high = worker->pinned_count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    const vm_extent *extent = &worker->pinned[middle];
    if (address - extent->start < extent->size) return extent;
    if (address < extent->start) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return pin(worker, address, low);
}

void vm_unpin_all(vm_worker *worker) {
  for (size_t i = 0; i < worker->pinned_count; i++) vm_memory_unpin(worker->pinned[i].region);
  mem_free(worker->pinned);
}

static bool find_in_windows(const vm_bundle *bundle, uint64_t address, vm_extent *extent) {
  const vm_grid *grid = bundle->worker->grid;
  const uint64_t parameters = VM_LOCAL_WINDOW + VM_PARAMETER_ORIGIN;
  uint64_t rank = (address - VM_SHARED_WINDOW) >> VM_RANK_SHIFT;
  if (rank < grid->cluster_blocks) {
    vm_block *block = &bundle->block->cluster->blocks[rank];
    *extent = (vm_extent){VM_SHARED_WINDOW + (rank << VM_RANK_SHIFT),
                          grid->shared_bytes,
                          block->shared,
                          PTX_SPACE_SHARED,
                          true,
                          {.block = block}};
  } else if (address < parameters) {
    *extent = (vm_extent){
        VM_LOCAL_WINDOW, bundle->frame->local_end, bundle->local, PTX_SPACE_LOCAL, true, {NULL}};
  } else {
    *extent = (vm_extent){parameters,
                          grid->image->entry->ir->function->parameter_bytes,
                          grid->parameters,
                          PTX_SPACE_PARAM,
                          false,
                          {NULL}};
  }
  return address - extent->start < extent->size;
}

bool vm_find_extent(vm_bundle *bundle, uint64_t address, ptx_space space, vm_extent *extent) {
  if (address >= VM_SHARED_WINDOW) {
    return space != PTX_SPACE_GLOBAL && find_in_windows(bundle, address, extent);
  }
  const vm_extent *found = vm_find_region(bundle->worker, address);
  if (found == NULL) return false;
  *extent = *found;
  return space != PTX_SPACE_CONST || found->space == PTX_SPACE_CONST;
}

static void describe_place(const vm_bundle *bundle, uint64_t address, char *text, size_t size) {
  if (address - VM_SHARED_WINDOW < VM_WINDOW_BYTES) {
    snprintf(text, size, "shared address 0x%x (shared memory ends at 0x%x)", (uint32_t)address,
             bundle->worker->grid->shared_bytes);
  } else if (address - VM_LOCAL_WINDOW < VM_WINDOW_BYTES) {
    snprintf(text, size, "local address 0x%x (the stack ends at 0x%x)", (uint32_t)address,
             bundle->frame->local_end);
  } else {
    snprintf(text, size, "address 0x%" PRIx64, address);
  }
}

static char *refuse(vm_bundle *bundle, const vm_op *op, uint32_t lane, const vm_request *request,
                    vm_fault_kind kind, const char *problem) {
  static const char *const verbs[] = {"load", "store", "atomic"};
  if (op == NULL) return NULL;
  if (bundle->observers != NULL && bundle->observers->survive_faults && !bundle->worker->stopped) {
    if (request->size > VM_LARGEST_ACCESS) return NULL;
    return memset(bundle->worker->nowhere, 0, VM_LARGEST_ACCESS);
  }
  char place[96];
  char cause[192];
  describe_place(bundle, request->address, place, sizeof place);
  snprintf(cause, sizeof cause, "%s: %u-byte %s at %s", problem, request->size,
           verbs[request->kind], place);
  vm_raise_access(bundle, op, lane, kind, request->address, cause);
  return NULL;
}

char *vm_reach(vm_bundle *bundle, const vm_op *op, uint32_t lane, const vm_request *request,
               vm_extent *extent) {
  uint64_t address = request->address;
  if ((address & (request->alignment - 1)) != 0) {
    return refuse(bundle, op, lane, request, VM_FAULT_MISALIGNED_ADDRESS, "misaligned address");
  }
  if (address - extent->start >= extent->size &&
      !vm_find_extent(bundle, address, request->space, extent)) {
    extent->size = 0;
  }
  uint64_t offset = address - extent->start;
  if (offset >= extent->size || request->size > extent->size - offset) {
    return refuse(bundle, op, lane, request, VM_FAULT_ILLEGAL_ADDRESS, "illegal address");
  }
  if (request->kind != VM_ACCESS_LOAD && !extent->is_writable) {
    return refuse(bundle, op, lane, request, VM_FAULT_ILLEGAL_ADDRESS, "read-only memory");
  }
  if (extent->space != PTX_SPACE_LOCAL) return extent->host + offset;
  if (request->kind == VM_ACCESS_ATOMIC ||
      offset % VM_LOCAL_PIECE + request->size > VM_LOCAL_PIECE) {
    return refuse(bundle, op, lane, request, VM_FAULT_INVALID_ADDRESS_SPACE,
                  "invalid address space");
  }
  return extent->host + vm_local_offset(bundle, (uint32_t)offset, lane);
}

// An aligned vector move is one piece on every processor with AVX, and on ARMv8.4.
typedef uint64_t piece_16 __attribute__((vector_size(16), may_alias));

__attribute__((no_sanitize("thread"))) void vm_load_whole(void *value, const char *memory,
                                                          uint32_t size) {
  piece_16 piece = {0};
  switch (size) {
  case 1: piece[0] = *(const volatile uint8_t *)memory; break;
  case 2: piece[0] = *(const volatile uint16_t *)memory; break;
  case 4: piece[0] = *(const volatile uint32_t *)memory; break;
  case 8: piece[0] = *(const volatile uint64_t *)memory; break;
  default: piece = *(const volatile piece_16 *)memory; break;
  }
  memcpy(value, &piece, sizeof piece);
}

__attribute__((no_sanitize("thread"))) void vm_store_whole(char *memory, const void *value,
                                                           uint32_t size) {
  piece_16 piece;
  memcpy(&piece, value, sizeof piece);
  switch (size) {
  case 1: *(volatile uint8_t *)memory = (uint8_t)piece[0]; break;
  case 2: *(volatile uint16_t *)memory = (uint16_t)piece[0]; break;
  case 4: *(volatile uint32_t *)memory = (uint32_t)piece[0]; break;
  case 8: *(volatile uint64_t *)memory = piece[0]; break;
  default: *(volatile piece_16 *)memory = piece; break;
  }
}
