// Describes each instruction the first time that a launch runs it.
#include "vm/observe/check/site.h"

#include "base/mem.h"
#include "ptx/cfg.h"
#include "ptx/place.h"
#include "vm/observe/check/order.h"
#include "vm/observe/check/traits.h"
#include "vm/observe/check/uses.h"

ptx_location check_site_location(const check_site *site) {
  return ptx_users_location(site->module, site->instruction->location);
}

static uint64_t place_of(const check_site *site) {
  ptx_location location = check_site_location(site);
  uint64_t line = location.line != 0 ? (uint64_t)(location.file + 1) << 32 | location.line
                                     : site->instruction->line;
  return line << 1 | site->writes;
}

static const char *action_of(const ptx_instruction *instruction, bool stores) {
  switch (ptx_instruction_class(instruction)) {
  case PTX_CLASS_ATOMIC: return "atomic";
  case PTX_CLASS_WARP: return "warp";
  case PTX_CLASS_SYNC: return instruction->opcode == PTX_OP_BAR_WARP_SYNC ? "warp" : "barrier";
  default: return stores ? "write" : "read";
  }
}

static void describe_strength(check_site *site) {
  const ptx_instruction *instruction = site->instruction;
  const ptx_modifiers *modifiers = instruction->modifiers;
  ptx_order order = modifiers->order;
  bool has_result = instruction->opcode == PTX_OP_LD || instruction->opcode == PTX_OP_ATOM;
  site->is_atomic = site->writes && check_is_atomic(instruction);
  site->is_strong = site->is_atomic || check_is_strong(instruction);
  site->is_volatile = order == PTX_ORDER_VOLATILE;
  site->scope = check_scope_of(instruction, CHECK_DEVICE);
  site->is_system_scope = check_is_system_scope(instruction);
  site->acquires = has_result && (order == PTX_ORDER_ACQUIRE || order == PTX_ORDER_ACQ_REL);
  site->observes = site->acquires || (site->is_strong && has_result &&
                                      check_result_is_used(site->facts, &instruction->operands[0]));
  site->releases = site->writes && order >= PTX_ORDER_RELEASE;
  site->compares = modifiers->combine == PTX_COMBINE_CAS;
  site->element_bytes = (uint8_t)check_element_bytes(instruction);
}

static void describe(check_site *site, bool stores) {
  const ptx_instruction *instruction = site->instruction;
  const ptx_operand *address = check_address_operand(instruction, stores);
  site->action = action_of(instruction, stores);
  site->writes = stores;
  site->place = place_of(site);
  if (address != NULL) site->origin = check_origin_of(site->facts, address);
  if (site->origin.kind == CHECK_ORIGIN_SLOT) {
    site->slot_bytes = check_slot_end(site->facts, site->origin) - site->origin.offset;
  }
  describe_strength(site);
  site->uses_async_proxy = check_uses_async_proxy(instruction);
  if (!site->acquires) site->unused_bytes = check_unused_bytes(site->facts, instruction);

  // The first guess of a compare-and-swap loop may be stale.
  bool seeds_compare = !stores && address != NULL && address->base == PTX_OPERAND_REGISTER &&
                       site->facts->is_swapped[address->index];
  bool is_strong = (site->is_strong && site->scope == CHECK_DEVICE) || seeds_compare;
  site->use = (stores ? CHECK_WRITES : CHECK_READS) | (site->observes ? CHECK_READS : 0) |
              (is_strong ? CHECK_STRONG : 0) | (site->is_system_scope ? CHECK_SYSTEM : 0);
}

static bool make_room(check_launch *launch, size_t number) {
  size_t item = sizeof(check_site *);
  size_t before = launch->number_capacity;
  if (mem_reserve(&launch->by_number, &launch->number_capacity, number + 1, item) != PTXVM_OK) {
    return false;
  }
  memset(launch->by_number + before, 0, (launch->number_capacity - before) * item);
  return mem_reserve(&launch->sites, &launch->site_capacity, launch->site_count + 1, item) ==
         PTXVM_OK;
}

check_site *check_add_site(const vm_site *where, bool stores) {
  check_launch *launch = check_launch_of(where);
  if (where->instruction == NULL) return NULL;
  if (launch->site_count == CHECK_MAX_SITES) {
    check_lose_order(launch, PTXVM_ERROR_LIMIT);
    return NULL;
  }
  uint32_t number = where->serial * 2 + stores;
  check_site *site = arena_alloc(&launch->pool, sizeof *site);
  if (site == NULL || !make_room(launch, number)) return check_needed(launch, NULL);
  *site = (check_site){.module = where->module,
                       .facts = check_facts_of(&launch->traits, where->function),
                       .instruction = where->instruction,
                       .index = (uint32_t)launch->site_count,
                       .number = number};
  describe(site, stores);
  launch->sites[launch->site_count++] = site;
  return launch->by_number[number] = site;
}

static uint32_t position_of(const check_site *site) {
  return (uint32_t)(site->instruction - site->facts->function->instructions);
}

static bool find_followers(arena *pool, check_site *site, const ptx_cfg *cfg) {
  bool *reaches = arena_array(pool, cfg->block_count, sizeof *reaches);
  uint32_t *pending = arena_array(pool, cfg->block_count + 1, sizeof *pending);
  site->block_of =
      arena_dup(pool, cfg->block_of, site->facts->function->instruction_count * sizeof(uint32_t));
  if (reaches == NULL || pending == NULL || site->block_of == NULL) return false;
  size_t count = 0;
  pending[count++] = cfg->block_of[position_of(site)];
  while (count > 0) {
    const ptx_block *block = &cfg->blocks[pending[--count]];
    for (uint32_t i = 0; i < block->successor_count; i++) {
      if (!reaches[block->successors[i]]) pending[count++] = block->successors[i];
      reaches[block->successors[i]] = true;
    }
  }
  site->reaches = reaches;
  return true;
}

bool check_site_reaches(check_launch *launch, check_site *from, const check_site *to) {
  if (from->facts != to->facts) return false;
  if (from->reaches == NULL) {
    ptx_cfg *cfg = ptx_cfg_build(from->facts->function);
    bool found = cfg != NULL && find_followers(&launch->pool, from, cfg);
    ptx_cfg_free(cfg);
    if (!found) return check_allocated(launch->checker, NULL) != NULL;
  }
  uint32_t block = from->block_of[position_of(to)];
  return from->reaches[block] ||
         (block == from->block_of[position_of(from)] && position_of(to) > position_of(from));
}
