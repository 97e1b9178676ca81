// Each context's planned launches and compiled kernels.
//
// Work that is new runs at once on a general kernel, which takes its plan as an argument. When it
// comes again a kernel of its own is compiled in the background, and a later call loads that.
#ifndef RUNTIME_KERNELS_LAUNCHES_H
#define RUNTIME_KERNELS_LAUNCHES_H

#include <ptxvm/driver.h>

#include "base/strbuf.h"

enum { LAUNCH_MOST_KERNELS = 4, LAUNCH_MOST_PLAN_BYTES = 24 << 10 };

// Less work than this is not worth a kernel for its shape.
enum { LAUNCH_SPECIALISED_BYTES = 64 << 10 };

typedef struct kernel_family {
  const char *file_name;                    // Of the generated source, in messages.
  const char *kernels[LAUNCH_MOST_KERNELS]; // The names of its extern "C" kernels.
  const ptxvm_header *headers;              // The fixed sources, which the generated one includes.
  size_t header_count;
} kernel_family;

typedef struct kernel_shape {
  uint32_t blocks, threads, shared_bytes; // A kernel with no blocks is left out.
  uint32_t cluster;                       // In blocks, or 0.
} kernel_shape;

typedef struct kernel_launch {
  ptxvm_function functions[LAUNCH_MOST_KERNELS];
  kernel_shape shapes[LAUNCH_MOST_KERNELS];
  uint64_t scratch_bytes; // Of device memory, which the caller provides.
  uint32_t plan_bytes;
  char plan[LAUNCH_MOST_PLAN_BYTES]; // The kernels' last argument, unless it is empty.
} kernel_launch;

// What a planner fills in. It starts empty.
typedef struct kernel_plan {
  const kernel_family *family;
  strbuf source; // A few lines that choose parameters. Equal text means the same kernels.
  kernel_launch launch;
} kernel_plan;

typedef ptxvm_status (*kernel_planner)(const void *work, const ptxvm_device_info *device,
                                       bool specialised, kernel_plan *plan);

typedef struct launch_request {
  const void *key; // Equal bytes mean the same launch.
  size_t key_bytes;
  kernel_planner planner;
  const void *work; // For the planner. NULL gives it the key, and lets it run in the background.
  uint64_t bytes;   // How much work it is.
  bool serves_many; // Its specialised kernel suits other shapes too, so any size is worth one.
} launch_request;

// How a context gets its specialised kernels: PTXVM_SPECIALISE's background, wait and never.
typedef enum launch_mode { LAUNCH_IN_BACKGROUND, LAUNCH_WAITS, LAUNCH_STAYS_GENERAL } launch_mode;

// Overrides the variable, for work that the context has not yet settled on a kernel for.
ptxvm_status launch_set_mode(ptxvm_context context, launch_mode mode);

// Thread-safe. It waits for the compiler only if the context lacks the general kernel, or in
// LAUNCH_WAITS.
ptxvm_status launch_find(ptxvm_context context, const launch_request *request,
                         kernel_launch *launch);

// Queues the kernels in order. `args` has room for one more, the plan.
ptxvm_status launch_queue(const kernel_launch *launch, ptxvm_arg *args, size_t count,
                          ptxvm_stream stream);

static inline void launch_add_to_plan(kernel_launch *launch, const void *data, size_t bytes) {
  memcpy(launch->plan + launch->plan_bytes, data, bytes);
  launch->plan_bytes += (uint32_t)bytes;
}

#endif
