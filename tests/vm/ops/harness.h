// Runs a few PTX instructions in a kernel, on whichever device PTXVM_DEVICE chooses.
//
// The text finds source N in %hN, %rN, %lN or %pN (16, 32 or 64 bits, or a predicate), and puts
// result N in %dhN, %drN, %dlN or %dpN. "%r0..3" stands for "%r0, %r1, %r2, %r3". %memory is the
// address of `memory`, and %cell and %shared_cell are those of 16 bytes of the thread's own, in
// `memory` and in the shared array `tile`. %thread is its number.
#ifndef TESTS_VM_OPS_HARNESS_H
#define TESTS_VM_OPS_HARNESS_H

#include "base/macros.h"
#include "tests/support/support.h"

enum { THREADS = 128, WARP = 32, MAX_SOURCES = 24, MAX_RESULTS = 8, MEMORY_BYTES = 16384 };

typedef struct {
  uint8_t memory[MEMORY_BYTES];
  uint64_t sources[MAX_SOURCES][THREADS];
  uint64_t results[MAX_RESULTS][THREADS];
} operands;

// For a suite's .init; its .fini is ptxvm_shutdown.
void open_device(void);

void run_instructions(const char *text, operands *data);

// Every thread gets the same sources, and must give these results.
typedef struct {
  const char *text;
  uint64_t sources[6];
  uint64_t results[4];
} example;

void check_examples(const example *examples, size_t count);

#endif
