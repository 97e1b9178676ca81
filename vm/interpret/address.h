// Checks generic addresses, and finds the host memory behind them.
#ifndef VM_INTERPRET_ADDRESS_H
#define VM_INTERPRET_ADDRESS_H

#include "vm/device/windows.h"
#include "vm/interpret/state.h"

// False where the address leads nowhere, or out of `space` (which may be GENERIC).
bool vm_find_extent(vm_bundle *bundle, uint64_t address, ptx_space space, vm_extent *extent);

// The same for global and constant memory only. The result lasts until the next look-up.
const vm_extent *vm_find_region(vm_worker *worker, uint64_t address);

// One lane's access.
typedef struct vm_request {
  uint64_t address;
  uint32_t size;
  uint32_t alignment;
  vm_access_kind kind;
  ptx_space space;
} vm_request;

// The host's address for a request; or NULL, with the launch stopped. Where the observer survives
// faults a bad request gets zeros to read or write instead, unless it is over VM_LARGEST_ACCESS.
// `extent` caches the look-up between calls; zero it first. With no `op`, nothing is raised.
char *vm_reach(vm_bundle *bundle, const vm_op *op, uint32_t lane, const vm_request *request,
               vm_extent *extent);

static inline uint32_t vm_local_offset(const vm_bundle *bundle, uint32_t address, uint32_t lane) {
  return address / VM_LOCAL_PIECE * bundle->local_pitch + lane * VM_LOCAL_PIECE +
         address % VM_LOCAL_PIECE;
}

static inline uint32_t vm_poll_kind(uint64_t address) {
  return address - VM_SHARED_WINDOW < 2 * VM_WINDOW_BYTES ? VM_POLLS_SHARED : VM_POLLS_GLOBAL;
}

// Copy 1, 2, 4, 8 or 16 aligned bytes of device memory in one piece, as other threads see it.
// `value` has room for 16, and a load fills the rest with zeros.
void vm_load_whole(void *value, const char *memory, uint32_t size);
void vm_store_whole(char *memory, const void *value, uint32_t size);

void vm_unpin_all(vm_worker *worker);

// A plan's offsets have 32 bits, so of a huge extent it takes the part around one address. These
// give how much lies before that part, and its bounds for accesses of `size`.
#define VM_LARGEST_PLAN (UINT64_C(1) << 31)

static inline uint64_t vm_skipped_before(const vm_extent *extent, uint64_t address) {
  const uint64_t half = VM_LARGEST_PLAN / 2;
  const uint64_t skipped = (address - extent->start) / half * half;
  return skipped - min_u64(skipped, half);
}

static inline vm_bounds vm_bounds_from(const vm_extent *extent, uint64_t skipped, uint32_t size) {
  return (vm_bounds){.start = extent->start + skipped,
                     .last =
                         (uint32_t)min_u64(extent->size - skipped - size, 3 * VM_LARGEST_PLAN / 2),
                     .misalignment = size - 1};
}

#endif
