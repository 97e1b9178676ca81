// GPU architectures: their names, and which GPUs run the code that was built for each.
// All functions are pure and thread-safe.
#ifndef LOADER_IMAGE_ARCH_H
#define LOADER_IMAGE_ARCH_H

#include <stdbool.h>

typedef struct image_arch {
  unsigned sm; // 10 * major + minor: 90 for sm_90; 0 if not known
  char suffix; // 0, 'a' (this GPU only) or 'f' (this GPU's family)
} image_arch;

typedef struct image_arch_name {
  char text[16];
} image_arch_name;

// "sm_90a". The text is returned by value: printf("%s", image_arch_format(arch).text).
image_arch_name image_arch_format(image_arch arch);

// Accepts "sm_90a", "compute_90", "90" and "9.0".
bool image_arch_parse(const char *text, image_arch *arch);

// Whether a GPU of compute capability `sm` runs a cubin, or can compile PTX, built for `arch`.
bool image_cubin_runs_on(image_arch arch, unsigned sm);
bool image_ptx_runs_on(image_arch arch, unsigned sm);

#endif
