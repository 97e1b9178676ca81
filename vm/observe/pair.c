// The pair's launch and block states each hold the two members' own.
#include "vm/observe/pair.h"

#include "base/mem.h"

typedef struct paired_state {
  observer_pair *pair;
  void *of[2];
} paired_state;

static paired_state *new_state(observer_pair *pair) {
  paired_state *state = mem_calloc(1, sizeof *state);
  if (state)
    state->pair = pair;
  else
    pair->ran_out_of_memory = true;
  return state;
}

static void *own(const void *state, int member) {
  return state ? ((const paired_state *)state)->of[member] : NULL;
}

// The member with its view of the site, or NULL if memory ran out for the site's states.
static const vm_observer *member_at(const vm_site *site, int member, vm_site *view) {
  const paired_state *launch = site->launch_state;
  if (!launch || launch->pair->ran_out_of_memory) return NULL;
  *view = *site;
  view->launch_state = own(site->launch_state, member);
  view->block_state = own(site->block_state, member);
  return launch->pair->members[member];
}

static void *begin_launch(void *user, const vm_launch_event *event) {
  paired_state *launch = new_state(user);
  for (int i = 0; launch && i < 2; i++)
    launch->of[i] = launch->pair->members[i]->launch_begin(launch->pair->members[i]->user, event);
  return launch;
}

static void end_launch(void *state, const vm_fault *fault) {
  paired_state *launch = state;
  for (int i = 0; launch && i < 2; i++) launch->pair->members[i]->launch_end(launch->of[i], fault);
  mem_free(launch);
}

static void *begin_block(const vm_block_event *event) {
  const paired_state *launch = event->launch_state;
  paired_state *block = launch ? new_state(launch->pair) : NULL;
  for (int i = 0; block && i < 2; i++) {
    vm_block_event view = *event;
    view.launch_state = launch->of[i];
    block->of[i] = launch->pair->members[i]->block_begin(&view);
  }
  return block;
}

static void end_block(void *launch, void *state) {
  paired_state *block = state;
  for (int i = 0; block && i < 2; i++)
    block->pair->members[i]->block_end(own(launch, i), block->of[i]);
  mem_free(block);
}

static void pass_instruction(const vm_site *site, const uint32_t reached[VM_EVENT_WARPS],
                             uint32_t count) {
  for (int i = 0; i < 2; i++) {
    vm_site view;
    const vm_observer *member = member_at(site, i, &view);
    if (member && member->instruction) member->instruction(&view, reached, count);
  }
}

static void pass_scatter(const vm_site *site, uint32_t divergent_warps) {
  for (int i = 0; i < 2; i++) {
    vm_site view;
    const vm_observer *member = member_at(site, i, &view);
    if (member && member->scatter) member->scatter(&view, divergent_warps);
  }
}

static void pass_access(const vm_site *site, const vm_access_event *event) {
  for (int i = 0; i < 2; i++) {
    vm_site view;
    const vm_observer *member = member_at(site, i, &view);
    vm_access_event access = *event;
    access.shared_block_state = own(event->shared_block_state, i);
    if (member && member->access) member->access(&view, &access);
  }
}

static void pass_sync(const vm_site *site, const vm_sync_event *event) {
  for (int i = 0; i < 2; i++) {
    vm_site view;
    const vm_observer *member = member_at(site, i, &view);
    vm_sync_event sync = *event;
    sync.shared_block_state = own(event->shared_block_state, i);
    if (member && member->sync) member->sync(&view, &sync);
  }
}

static void pass_heap(const vm_site *site, uint64_t address, uint64_t size, bool is_free) {
  for (int i = 0; i < 2; i++) {
    vm_site view;
    const vm_observer *member = member_at(site, i, &view);
    if (member && member->heap) member->heap(&view, address, size, is_free);
  }
}

void observer_pair_init(observer_pair *pair, const vm_observer *first, const vm_observer *second) {
  pair->members[0] = first;
  pair->members[1] = second;
  pair->observer = (vm_observer){
      .user = pair,
      .survive_faults = first->survive_faults || second->survive_faults,
      .parallel = first->parallel && second->parallel,
      .takes_forms = first->takes_forms && second->takes_forms,
      .launch_begin = begin_launch,
      .launch_end = end_launch,
      .block_begin = begin_block,
      .block_end = end_block,
      .instruction = pass_instruction,
      .scatter = pass_scatter,
      .access = pass_access,
      .sync = pass_sync,
      .heap = pass_heap,
  };
}
