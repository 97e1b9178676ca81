// Finds the first NaN or computed infinity that a launch stores to global memory. Each such value
// carries a note of where it arose through registers and memory, so one that is thrown away, as
// inside tanhf, takes its note with it.
#ifndef VM_OBSERVE_DEBUG_ORIGIN_NAN_H
#define VM_OBSERVE_DEBUG_ORIGIN_NAN_H

#include "vm/observe/debug/inquiry.h"
#include "vm/observe/debug/origin/flow.h"

typedef struct nan_tracker nan_tracker;

// The timeline must have VM_LOWER_WHOLE. NULL if memory ran out; destroying that is allowed.
nan_tracker *nan_tracker_create(const timeline *t, debug_symbols *symbols);
void nan_tracker_destroy(nan_tracker *n);

// Give it every step, and the end of every block. False if memory ran out.
bool nan_tracker_step(nan_tracker *n, const vm_step_event *event);
void nan_tracker_leave(nan_tracker *n, const timeline_block *block);

bool nan_tracker_has_found(const nan_tracker *n);

// Describes what it found, and gives the moment before that arose. False if there is nothing.
bool nan_tracker_answer(const nan_tracker *n, vm_answer *answer, uint64_t *moment,
                        timeline_thread *who);

// ---- Between its files ----

enum { NAN_MOST_OPERANDS = 3 };

typedef enum nan_class { NAN_FINITE, NAN_INFINITE, NAN_NAN } nan_class;

// The worst among the elements of `dtype` in the low `bytes` of `bits`, and that element.
nan_class nan_class_of(ptxvm_dtype dtype, uint64_t bits, unsigned bytes, uint64_t *element);

// NONE for what is not a float of 16 bits or more.
ptxvm_dtype nan_dtype_of(ptx_type type);

// An instruction that made or stored such a value.
typedef struct nan_event {
  const flow *flow; // NULL if there is none.
  const flow *user; // Where the user's code stood.
  uint64_t moment;
  timeline_thread who;
  ptxvm_dtype dtype;
  uint64_t bits;
  uint64_t address;                     // Of a load, a store or an atomic.
  uint64_t operands[NAN_MOST_OPERANDS]; // For an atomic, what memory held is the second.
  uint64_t inputs[NAN_MOST_OPERANDS];
} nan_event;

typedef struct nan_note {
  nan_event birth;
  nan_event cause;   // For a NaN, the birth of an infinity that it came from.
  ptxvm_dtype dtype; // That it has now.
  nan_class kind;
} nan_note;

// The float operands through which values enter the line that an instruction is part of, since its
// own may be a library's and mean nothing to the user. Gives how many.
uint32_t nan_line_inputs(const flow *f, const ptx_operand *inputs[NAN_MOST_OPERANDS]);

// Whether the instruction is how CUDA's math library gives an infinity for a finite argument.
bool nan_is_librarys_infinity(const flow *f);

void nan_describe(const timeline *t, debug_symbols *symbols, const nan_event *store,
                  const nan_note *note, vm_answer *answer);

#endif
