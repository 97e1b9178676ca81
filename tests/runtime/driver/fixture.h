// What the runtime's tests share: a context on the device that PTXVM_DEVICE names, and kernels.
#ifndef TESTS_RUNTIME_DRIVER_FIXTURE_H
#define TESTS_RUNTIME_DRIVER_FIXTURE_H

#include <ptxvm/driver.h>

#include "base/macros.h"
#include "runtime/cu/table.h"
#include "tests/support/support.h"

#define SHAPE(blocks, threads, ...)                                                                \
  (&(ptxvm_launch_options){.grid = {blocks}, .block = {threads}, __VA_ARGS__})

extern ptxvm_context context;
extern const ptxvm_device_info *device;
extern const driver_table *driver; // For what other CUDA code in the process would do.

// A suite's .init and .fini. The second fails the test if the library kept any memory.
void open_context(void);
void close_context(void);

// add(int *values, int amount, unsigned count), crash(int *pointer) and the variable `counter`.
// It is PTX, so that tests need no compiler.
extern const char basic_ptx[];

ptxvm_module load_ptx(ptxvm_context owner, const char *text);
ptxvm_function function_in(ptxvm_module module, const char *name);
ptxvm_function basic_kernel(const char *name);
ptxvm_function compile_kernel(const char *source, const char *name);

// A buffer of `count` zeroed ints.
ptxvm_buffer new_ints(size_t count, ptxvm_memory_kind kind);
int read_int(ptxvm_buffer buffer, size_t index);
const ptxvm_buffer_info *info_of(ptxvm_buffer buffer);
ptxvm_stream new_stream(void);
ptxvm_event new_event(void);

// Adds `amount` to the first `count` ints.
ptxvm_status launch_add(ptxvm_function add, ptxvm_buffer values, int amount, unsigned count,
                        ptxvm_stream stream);

// Holds up a stream, in a host callback, until it is opened.
typedef struct gate {
  atomic_bool is_open;
} gate;
void hold_stream(ptxvm_stream stream, gate *barrier);

#endif
