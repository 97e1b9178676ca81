// What takes over the machine's launches to answer a question about them: the debugger, the search
// for the first NaN, or the explanation of a value.
#ifndef VM_OBSERVE_DEBUG_INQUIRY_H
#define VM_OBSERVE_DEBUG_INQUIRY_H

#include "vm/observe/check/checker.h"

typedef struct vm_inquiry {
  // Stands in for vm_kernel_launch, on any thread. `checker` is among the launch's observers, or is
  // NULL.
  ptxvm_status (*launch)(struct vm_inquiry *inquiry, vm_kernel *kernel, const vm_launch *launch,
                         const vm_checker *checker, vm_fault *fault);
  void (*destroy)(struct vm_inquiry *inquiry);
} vm_inquiry;

// ---- The debugger ----

// It serves the command that listens on a Unix socket, as session/protocol.h describes. With
// `finds_nan` it stops where the first NaN arises.
ptxvm_status vm_debugger_create(const char *socket_path, bool finds_nan, vm_inquiry **inquiry);

// ---- The first NaN ----

// `text` is lines for people, and `json` one value.
typedef struct vm_answer {
  strbuf text;
  strbuf json;
} vm_answer;

static inline void vm_answer_free(vm_answer *answer) {
  strbuf_free(&answer->text);
  strbuf_free(&answer->json);
}

// Calls `found` at most once, after the launch that stored a NaN or a computed infinity.
typedef void vm_nan_handler(void *user, const vm_answer *answer);
ptxvm_status vm_nan_finder_create(vm_nan_handler *found, void *user, vm_inquiry **inquiry);

#define VM_NO_NAN_TEXT "no NaN or computed infinity was stored to global memory\n"

// ---- Explaining a value ----

// One of a kernel's parameters, in the user's words.
typedef struct vm_argument {
  const char *name; // Such as "a.npy"; or NULL.
  uint64_t address; // Of a buffer; or 0.
  ptxvm_dtype dtype;
  uint32_t rank;
  const uint64_t *shape;
} vm_argument;

typedef struct vm_question {
  size_t argument;
  uint64_t element; // In C order.
  uint64_t bits;    // What it held in the end; its first 8 bytes.
  vm_answer answer; // The caller frees it.
} vm_question;

// It answers the questions about the next launch, which prints nothing and leaves memory as it was
// at some time during it. Both lists must outlive the inquiry.
ptxvm_status vm_explainer_create(const vm_argument *arguments, size_t argument_count,
                                 vm_question *questions, size_t question_count,
                                 vm_inquiry **inquiry);

#endif
