// The kernel that is being tuned, on one device: its text, its key, and how to build a variant.
#ifndef RUNTIME_TUNE_TARGET_H
#define RUNTIME_TUNE_TARGET_H

#include <ptxvm/tune.h>

#include "loader/jit/digest.h"

typedef struct tune_target {
  ptxvm_context context;
  const ptxvm_device_info *device;
  const char *name;
  const char *label;             // Never NULL.
  ptxvm_compile_options compile; // With the device's architecture and kind of output.
  char *text;                    // Owned.
  size_t size;
  bool is_source; // Else it is PTX, a cubin or a fatbin, and only block shapes can vary.
  jit_digest key; // Names the winner's record.
} tune_target;

// Free the target whether or not this fails.
ptxvm_status tune_target_read(ptxvm_context context, const ptxvm_tune_kernel *kernel,
                              tune_target *target);
void tune_target_free(tune_target *target);

// Needs no device, and is thread-safe. A target that is not a source gives a zero image.
ptxvm_status tune_target_compile(const tune_target *target, const ptxvm_tune_variant *variant,
                                 ptxvm_image *image);

// The caller releases the module.
ptxvm_status tune_target_load(const tune_target *target, ptxvm_image image, ptxvm_module *module,
                              ptxvm_function *function);

#endif
