// Runs PTX directly on the engine. Each kernel is `k(.param .u64 out)`.
#ifndef TESTS_VM_INTERPRET_FIXTURE_H
#define TESTS_VM_INTERPRET_FIXTURE_H

#include "base/strbuf.h"
#include "tests/support/support.h"
#include "vm/observe/observer.h"

#define PTX_HEADER ".version 8.5\n.target sm_90\n.address_size 64\n"

// With nothing before it, `body` starts on line 6. It has t = %tid.x, `out`, and spare registers.
#define KERNEL(body)                                                                               \
  ".visible .entry k(.param .u64 o) { .reg .pred p<4>; .reg .b32 t, r<8>; .reg .b64 out, d<8>;\n"  \
  "mov.u32 t, %tid.x; ld.param.u64 out, [o];\n" body "\n}\n"

#define SHAPE(blocks, threads, ...)                                                                \
  ((vm_launch){.grid = {blocks, 1, 1}, .block = {threads, 1, 1}, __VA_ARGS__})

enum { OUT_WORDS = 16384 };

typedef struct machine {
  vm_memory *memory;
  ptx_module *module;
  vm_program *program;
  vm_heap *heap;
  uint32_t *out; // OUT_WORDS of device memory.
  vm_fault fault;
  strbuf printed;
} machine;

// Loads one module, or two. Close the machine even after a failure.
ptxvm_status machine_open(machine *m, const char *text, const char *other_text);
ptxvm_status machine_launch(machine *m, vm_launch launch);
void machine_close(machine *m);

#endif
