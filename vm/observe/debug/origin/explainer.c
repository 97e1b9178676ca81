// Runs a launch to its end, and then goes back into it for each question.
#include "base/error.h"
#include "base/mem.h"
#include "vm/observe/debug/origin/chain.h"

typedef struct explainer {
  vm_inquiry inquiry;
  chain_names names;
  vm_question *questions;
  size_t question_count;
  bool has_answered;
} explainer;

static uint64_t address_of(const explainer *e, const vm_question *question, ptxvm_dtype *dtype) {
  const vm_argument *argument = &e->names.arguments[question->argument];
  size_t size = ptxvm_dtype_size(argument->dtype);
  *dtype = dtype_real_part(argument->dtype);
  return argument->address + question->element * size;
}

static ptxvm_status answer_all(explainer *e, timeline *t, arena *pool, vm_fault *fault) {
  const flow *flows = flow_describe(t, e->names.symbols, pool);
  uint64_t *finals = arena_array(pool, e->question_count + 1, sizeof *finals);
  if (!flows || !finals) return PTXVM_ERROR_OUT_OF_MEMORY;
  TRY(timeline_run(t, 0, &(timeline_listener){.is_silent = true}, fault));
  ptxvm_dtype dtype;
  for (size_t i = 0; i < e->question_count; i++) {
    const char *bytes =
        vm_memory_bytes(vm_kernel_memory(t->kernel), address_of(e, &e->questions[i], &dtype));
    memcpy(&finals[i], bytes, ptxvm_dtype_size(dtype));
  }
  for (size_t i = 0; i < e->question_count; i++) {
    history h = {.timeline = t, .flows = flows};
    chain_node *root = NULL;
    uint64_t address = address_of(e, &e->questions[i], &dtype);
    ptxvm_status status = chain_build(&h, pool, address, dtype, finals[i], &root);
    if (status == PTXVM_OK) chain_describe(&e->names, root, &e->questions[i]);
    history_free(&h);
    TRY(status);
  }
  return PTXVM_OK;
}

// The launches that it asks for from the device are dropped.
static ptxvm_status launch(vm_inquiry *inquiry, vm_kernel *kernel, const vm_launch *how,
                           const vm_checker *checker, vm_fault *fault) {
  (void)checker;
  explainer *e = (explainer *)inquiry;
  if (e->has_answered) return PTXVM_OK;
  e->has_answered = true;
  timeline t;
  arena pool = {0};
  debug_symbols symbols = {0};
  e->names.timeline = &t;
  e->names.symbols = &symbols;
  ptxvm_status status = timeline_open(&t, kernel, how, VM_LOWER_PLAIN, true);
  if (status == PTXVM_OK) status = answer_all(e, &t, &pool, fault);
  e->names.timeline = NULL;
  e->names.symbols = NULL;
  timeline_close(&t);
  debug_symbols_free(&symbols);
  arena_free(&pool);
  return status;
}

static void destroy(vm_inquiry *inquiry) { mem_free(inquiry); }

ptxvm_status vm_explainer_create(const vm_argument *arguments, size_t argument_count,
                                 vm_question *questions, size_t question_count,
                                 vm_inquiry **inquiry) {
  explainer made = {
      {launch, destroy}, {NULL, NULL, arguments, argument_count}, questions, question_count, false};
  *inquiry = mem_dup(&made, sizeof made);
  return *inquiry ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}
