// Gives each running block a tally, and hands a launch's tallies to the records when it ends.
#include "vm/observe/profile/profiler.h"

#include <pthread.h>

#include "base/error.h"
#include "vm/observe/profile/page.h"

struct vm_profiler {
  vm_observer in_order;
  vm_observer in_parallel;
  assembler assembled;
  pthread_mutex_t lock; // Guards the rest, and each launch's list of tallies.
  profile_records records;
  bool ran_out_of_memory;
};

typedef struct profiled_launch {
  vm_profiler *profiler;
  const vm_kernel *kernel;
  const uint32_t *block_shape;
  tally *idle; // Those that no block is using; at the end, all.
  launch_samples samples;
} profiled_launch;

static void *begin_launch(void *user, const vm_launch_event *event) {
  vm_profiler *profiler = user;
  launch_shape shape;
  const bool is_shaped = launch_shape_find(&profiler->assembled, event, &shape) == PTXVM_OK;
  profiled_launch *launch = is_shaped ? mem_calloc(1, sizeof *launch) : NULL;
  if (launch) {
    launch->profiler = profiler;
    launch->kernel = event->kernel;
    launch->block_shape = event->launch->block;
    samples_open(&launch->samples, shape);
  }
  pthread_mutex_lock(&profiler->lock);
  profiler->ran_out_of_memory |= !launch;
  pthread_mutex_unlock(&profiler->lock);
  return launch;
}

static void *begin_block(const vm_block_event *event) {
  profiled_launch *launch = event->launch_state;
  if (!launch) return NULL;
  pthread_mutex_lock(&launch->profiler->lock);
  tally *counts = launch->idle ? launch->idle : tally_create(launch->block_shape, &launch->samples);
  launch->profiler->ran_out_of_memory |= !counts;
  if (counts) launch->idle = counts->next;
  pthread_mutex_unlock(&launch->profiler->lock);
  if (!counts) return NULL;
  counts->block = event->number;
  sampler_begin_block(&counts->sampler, event->number);
  return counts;
}

static void end_block(void *launch_state, void *block_state) {
  profiled_launch *launch = launch_state;
  tally *counts = block_state;
  if (!counts) return;
  sampler_end_block(&counts->sampler);
  pthread_mutex_lock(&launch->profiler->lock);
  LL_PREPEND(launch->idle, counts);
  pthread_mutex_unlock(&launch->profiler->lock);
}

static void end_launch(void *launch_state, const vm_fault *fault) {
  (void)fault;
  profiled_launch *launch = launch_state;
  if (!launch) return;
  vm_profiler *profiler = launch->profiler;
  for (tally *counts = launch->idle; counts; counts = counts->next) tally_spread_runs(counts);
  time_estimate estimate;
  const ptxvm_status estimated = estimate_launch(launch->idle, &launch->samples, &estimate);
  pthread_mutex_lock(&profiler->lock);
  if (!profiler->ran_out_of_memory)
    profiler->ran_out_of_memory =
        estimated != PTXVM_OK ||
        records_add_launch(&profiler->records, launch->kernel, launch->idle, &estimate) != PTXVM_OK;
  pthread_mutex_unlock(&profiler->lock);
  for (tally *next; launch->idle; launch->idle = next) {
    next = launch->idle->next;
    tally_free(launch->idle);
  }
  samples_free(&launch->samples);
  mem_free(launch);
}

ptxvm_status vm_profiler_create(vm_profiler **profiler) {
  vm_profiler *made = *profiler = mem_calloc(1, sizeof *made);
  if (!made) return PTXVM_ERROR_OUT_OF_MEMORY;
  pthread_mutex_init(&made->lock, NULL);
  assembler_open(&made->assembled);
  made->in_parallel = made->in_order = (vm_observer){
      .user = made,
      .takes_forms = true,
      .launch_begin = begin_launch,
      .launch_end = end_launch,
      .block_begin = begin_block,
      .block_end = end_block,
      .instruction = tally_instruction,
      .scatter = tally_scatter,
      .access = tally_access,
      .sync = tally_sync,
      .async = tally_async,
  };
  made->in_parallel.parallel = true;
  return PTXVM_OK;
}

void vm_profiler_destroy(vm_profiler *profiler) {
  if (!profiler) return;
  records_free(&profiler->records);
  assembler_free(&profiler->assembled);
  pthread_mutex_destroy(&profiler->lock);
  mem_free(profiler);
}

// Whether the order of the blocks could change what they do: through an atomic, an access that
// orders or is volatile, or whatever a call does.
static bool depends_on_order(const ptx_instruction *instruction) {
  const ptx_modifiers *modifiers = instruction->modifiers;
  ptx_class kind = ptx_instruction_class(instruction);
  bool orders = kind == PTX_CLASS_ATOMIC || (kind == PTX_CLASS_LOAD && modifiers->order);
  return (orders && modifiers->space != PTX_SPACE_SHARED) || instruction->opcode == PTX_OP_CALL;
}

// Blocks that cannot influence each other give the same counts in any order.
const vm_observer *vm_profiler_observer(vm_profiler *profiler, const vm_kernel *kernel) {
  const ptx_function *entry = vm_kernel_function(kernel);
  for (uint32_t i = 0; i < entry->instruction_count; i++)
    if (depends_on_order(&entry->instructions[i])) return &profiler->in_order;
  return &profiler->in_parallel;
}

ptxvm_status vm_profiler_finish(vm_profiler *profiler) {
  return profiler->ran_out_of_memory ? error_no_memory() : records_summarise(&profiler->records);
}

const ptxvm_profile *vm_profiler_view(const vm_profiler *profiler) {
  return &profiler->records.view;
}

void vm_profiler_append_html(const vm_profiler *profiler, strbuf *out) {
  for (const kernel_record *kernel = profiler->records.kernels; kernel; kernel = kernel->next)
    page_append_kernel(kernel, out);
}
