// Finds the object behind an address, in each state space.
#include "vm/observe/check/objects.h"

// How far from an allocation a stray address is still blamed on it.
enum { REGION_REACH = 64 * 1024, HEAP_REACH = 4096 };

static check_allocation *allocation_near(const vm_checker *checker, uint64_t address) {
  check_allocation *region = check_table_near(&checker->regions, address, REGION_REACH);
  if (region == NULL || region->kind != VM_REGION_HEAP) return region;
  check_allocation *block = check_table_near(&checker->heap_blocks, address, HEAP_REACH);
  if (region->holds_unknown_blocks && !check_allocation_holds(block, address)) return region;
  return block != NULL ? block : region;
}

// A pointer into the heap or the constants may be to any of many objects, so it tells nothing.
check_allocation *check_allocation_of_origin(const vm_checker *checker,
                                             const vm_launch_event *event, check_origin origin) {
  if (origin.kind != CHECK_ORIGIN_PARAMETER) return NULL;
  uint64_t address = check_parameter_value(event, origin.offset);
  check_allocation *region = check_table_below(&checker->regions, address);
  bool tells = check_allocation_holds(region, address) && region->kind != VM_REGION_HEAP &&
               region->kind != VM_REGION_REGISTERED;
  return tells ? region : NULL;
}

static void refill_cache(check_launch *launch, check_site *site, uint64_t address) {
  vm_checker *checker = launch->checker;
  pthread_mutex_lock(&checker->lock);
  check_allocation *origin = check_allocation_of_origin(checker, &launch->event, site->origin);
  site->cache = origin != NULL ? origin : allocation_near(checker, address);
  site->cache_version = checker->version;
  pthread_mutex_unlock(&checker->lock);
  site->cache_may_change = launch->traits.stores_anywhere;
  for (size_t i = 0; i < launch->traits.target_count; i++) {
    site->cache_may_change |= launch->traits.targets[i] == site->cache;
  }
}

static check_object global_object(check_launch *launch, check_site *site, uint64_t address) {
  if (site->cache_version != launch->checker->version ||
      !check_allocation_holds(site->cache, address)) {
    refill_cache(launch, site, address);
  }
  check_object object = check_object_of(site->cache);
  if (site->cache != NULL && site->cache->kind == VM_REGION_HEAP && !site->cache->is_heap_block) {
    if (!site->cache->holds_unknown_blocks) object.size = 0; // Only its blocks may be used.
    site->cache = NULL;
  }
  return object;
}

static const vm_placed_variable *
placed_origin(const check_site *site, const vm_placed_variable *variables, uint32_t count) {
  for (uint32_t i = 0; site->origin.variable != NULL && i < count; i++) {
    if (variables[i].variable == site->origin.variable) return &variables[i];
  }
  return NULL;
}

static check_object shared_object(const check_launch *launch, const check_site *site,
                                  uint64_t address) {
  const vm_launch_event *layout = &launch->event;
  const vm_placed_variable *placed = placed_origin(site, layout->shared, layout->shared_count);
  if (placed == NULL && address < VM_SHARED_RESERVED_BYTES && launch->traits.uses_reserved_shared) {
    return (check_object){PTX_SPACE_SHARED, 0, VM_SHARED_RESERVED_BYTES, "reserved memory", NULL};
  }
  for (uint32_t i = layout->shared_count; placed == NULL && i-- > 0;) {
    if (layout->shared[i].offset <= address || i == 0) placed = &layout->shared[i];
  }
  uint32_t dynamic = layout->dynamic_shared_offset;
  bool is_unnamed =
      placed == NULL || (site->origin.kind != CHECK_ORIGIN_VARIABLE && placed->size != 0 &&
                         address >= dynamic && address < layout->shared_bytes);
  if (!is_unnamed && placed->size != 0) {
    return (check_object){PTX_SPACE_SHARED, placed->offset, placed->size, placed->variable->name,
                          NULL};
  }
  return (check_object){PTX_SPACE_SHARED, dynamic, layout->shared_bytes - dynamic,
                        is_unnamed ? "dynamic shared memory" : placed->variable->name, NULL};
}

static check_object local_object(const check_site *site, const vm_access_event *event) {
  const vm_placed_variable *placed = placed_origin(site, event->locals, event->local_count);
  if (placed == NULL)
    return (check_object){PTX_SPACE_LOCAL, 0, event->frame_end, "the stack", NULL};
  uint64_t start = (uint64_t)event->frame_start + placed->offset;
  if (site->origin.kind != CHECK_ORIGIN_SLOT) {
    return (check_object){PTX_SPACE_LOCAL, start, placed->size, placed->variable->name, NULL};
  }
  return (check_object){PTX_SPACE_LOCAL, start + site->origin.offset, site->slot_bytes,
                        "a local array", NULL};
}

check_object check_object_at(check_launch *launch, check_site *site, const vm_access_event *event,
                             uint64_t address) {
  switch (event->space) {
  case PTX_SPACE_SHARED: return shared_object(launch, site, address);
  case PTX_SPACE_LOCAL: return local_object(site, event);
  case PTX_SPACE_PARAM:
    return (check_object){PTX_SPACE_PARAM, 0,
                          vm_kernel_function(launch->event.kernel)->parameter_bytes,
                          "the parameters", NULL};
  default: return global_object(launch, site, address);
  }
}
