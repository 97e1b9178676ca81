// Prints one image for people: a heading, a table of its kernels, and on request their details.
#ifndef TOOLS_INSPECT_LISTING_H
#define TOOLS_INSPECT_LISTING_H

#include <ptxvm/inspect.h>

typedef struct listing_style {
  bool details;    // Parameters, launch bounds, instruction mixes and variables too.
  bool occupancy;  // A block size was given.
  const char *gpu; // The GPU that the images were selected for, or NULL.
} listing_style;

ptxvm_status listing_print(const ptxvm_artifact_image *image, const listing_style *style);

#endif
