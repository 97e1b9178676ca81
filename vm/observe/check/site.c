// Describes each instruction the first time that a launch runs it.
#include "vm/observe/check/site.h"

#include "base/hash.h"
#include "ptx/cfg.h"

static const check_function *facts_of(check_launch *launch, const vm_site *where) {
  const ptx_function *function = where->function;
  check_function *facts = NULL;
  LL_SEARCH_SCALAR(launch->functions, facts, function, function);
  if (facts != NULL) return facts;
  facts = check_function_analyse(&launch->pool, function);
  if (facts == NULL) return NULL;
  LL_PREPEND(launch->functions, facts);
  launch->uses_reserved_shared |= facts->uses_reserved_shared;
  // Debug code passes values through memory, where they cannot be followed.
  launch->may_poll |= facts->may_poll || where->module->target.debug;
  return facts;
}

static bool file_has(const ptx_module *module, ptx_location location, const char *part) {
  const char *name = location.line != 0 ? ptx_file_name(module, location.file) : NULL;
  return name != NULL && strstr(name, part) != NULL;
}

static bool is_in_toolkit(const ptx_module *module, ptx_location location) {
  return file_has(module, location, "__nv_") || file_has(module, location, "/include/cccl/") ||
         (file_has(module, location, "/cuda") && file_has(module, location, "/include/"));
}

ptx_location check_site_location(const check_site *site) {
  const ptx_module *module = site->module;
  if (site->instruction->location == 0) return (ptx_location){0};
  ptx_location innermost = module->locations[site->instruction->location];
  ptx_location location = innermost;
  while (location.line == 0 || is_in_toolkit(module, location)) {
    if (location.inlined_at == 0) return innermost;
    location = module->locations[location.inlined_at];
  }
  return location;
}

static bool is_in_library(const check_site *site) {
  const ptx_module *module = site->module;
  if (site->instruction->location == 0) {
    const char *name = site->facts->function->name;
    return strncmp(name, "_ZN3cub", 7) == 0 || strncmp(name, "_ZN6thrust", 10) == 0;
  }
  ptx_location location = module->locations[site->instruction->location];
  return file_has(module, location, "/cub/") || file_has(module, location, "/thrust/");
}

static uint64_t place_of(const check_site *site) {
  ptx_location location = check_site_location(site);
  uint64_t line = location.line != 0 ? (uint64_t)(location.file + 1) << 32 | location.line
                                     : site->instruction->line;
  return line << 1 | site->writes;
}

// Of a copy's two addresses, the first is written and the second read.
static const ptx_operand *address_operand(const ptx_instruction *instruction, bool stores) {
  bool copies = ptx_instruction_class(instruction) == PTX_CLASS_ASYNC_COPY;
  for (unsigned i = copies && !stores ? 1 : 0; i < instruction->operand_count; i++) {
    if (instruction->operands[i].kind == PTX_OPERAND_ADDRESS) return &instruction->operands[i];
  }
  return NULL;
}

static const char *action_of(const ptx_instruction *instruction, bool stores) {
  switch (ptx_instruction_class(instruction)) {
  case PTX_CLASS_ATOMIC: return "atomic";
  case PTX_CLASS_WARP: return "warp";
  case PTX_CLASS_SYNC: return instruction->opcode == PTX_OP_BAR_WARP_SYNC ? "warp" : "barrier";
  default: return stores ? "write" : "read";
  }
}

static void describe(check_site *site, bool stores) {
  const ptx_instruction *instruction = site->instruction;
  const ptx_modifiers *modifiers = instruction->modifiers;
  const ptx_operand *address = address_operand(instruction, stores);
  bool is_atomic = ptx_instruction_class(instruction) == PTX_CLASS_ATOMIC ||
                   (instruction->opcode == PTX_OP_CP_REDUCE_ASYNC_BULK && stores);
  bool has_result = instruction->opcode == PTX_OP_LD || instruction->opcode == PTX_OP_ATOM;
  bool uses_result = has_result && check_result_is_used(site->facts, &instruction->operands[0]);

  site->action = action_of(instruction, stores);
  site->writes = stores;
  site->is_in_library = is_in_library(site);
  site->place = place_of(site);
  if (address != NULL) site->origin = check_origin_of(site->facts, address);
  if (site->origin.kind == CHECK_ORIGIN_SLOT) {
    site->slot_bytes = check_slot_end(site->facts, site->origin) - site->origin.offset;
  }
  site->is_strong = is_atomic || check_is_strong(instruction);
  site->is_volatile = modifiers->order == PTX_ORDER_VOLATILE;
  site->is_block_scope = modifiers->scope == PTX_SCOPE_CTA;
  site->acquires = site->is_strong && (uses_result || modifiers->order == PTX_ORDER_ACQUIRE ||
                                       modifiers->order == PTX_ORDER_ACQ_REL);
  site->releases = stores && modifiers->order >= PTX_ORDER_RELEASE;
  site->compares = modifiers->combine == PTX_COMBINE_CAS;
  site->needs_value = is_atomic ? modifiers->combine != PTX_COMBINE_EXCH || uses_result : !stores;
}

static bool make_room(check_launch *launch, size_t slot) {
  size_t item = sizeof(check_site *);
  size_t before = launch->serial_capacity;
  if (mem_reserve(&launch->by_serial, &launch->serial_capacity, slot + 1, item) != PTXVM_OK) {
    return false;
  }
  memset(launch->by_serial + before, 0, (launch->serial_capacity - before) * item);
  return mem_reserve(&launch->sites, &launch->site_capacity, launch->site_count + 1, item) ==
         PTXVM_OK;
}

static check_site *add_site(check_launch *launch, const vm_site *where, size_t slot, bool stores) {
  const check_function *facts = facts_of(launch, where);
  check_site *site = arena_alloc(&launch->pool, sizeof *site);
  if (facts == NULL || site == NULL || !make_room(launch, slot)) return NULL;
  *site = (check_site){.module = where->module,
                       .facts = facts,
                       .instruction = where->instruction,
                       .index = (uint32_t)launch->site_count};
  describe(site, stores);
  launch->uses_block_scope |= site->is_block_scope && stores;
  launch->sites[launch->site_count++] = site;
  launch->by_serial[slot] = site;
  return site;
}

check_site *check_site_of(const vm_site *where, bool stores) {
  check_launch *launch = where->launch_state;
  if (where->instruction == NULL) return NULL;
  size_t slot = (size_t)where->serial * 2 + stores;
  if (slot < launch->serial_capacity && launch->by_serial[slot] != NULL) {
    return launch->by_serial[slot];
  }
  if (launch->site_count == CHECK_MAX_SITES) {
    launch->checker->status = PTXVM_ERROR_LIMIT;
    launch->lost_order = true;
    return NULL;
  }
  return check_allocated(launch->checker, add_site(launch, where, slot, stores));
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
