// The exact counts and estimated times in a report that was begun with `profile`. The structs
// belong to the report, and grow only at their end.
#ifndef PTXVM_PROFILE_H
#define PTXVM_PROFILE_H

#include <ptxvm/report.h>

#ifdef __cplusplus
extern "C" {
#endif

// An instruction, branch, request or barrier counts once for each warp that executes it.
typedef struct ptxvm_profile_counts {
  uint64_t instructions;
  uint64_t active_lanes; // Summed over the instructions.
  uint64_t branches;
  uint64_t divergent_branches;
  uint64_t global_requests;
  uint64_t global_sectors;       // The 32-byte sectors that they touched, ...
  uint64_t ideal_global_sectors; // ... and the fewest that would hold their bytes.
  uint64_t shared_requests;
  uint64_t shared_wavefronts; // The turns that the banks took to serve them, ...
  uint64_t bank_conflicts;    // ... and how many of those conflicts caused.
  uint64_t barriers;
  const uint64_t *by_class; // The instructions, in the order of the profile's `class_names`.
} ptxvm_profile_counts;

typedef struct ptxvm_line_profile {
  const char *file; // Empty, with a line of 0, for code that has no line information.
  uint32_t line;
  const ptxvm_profile_counts *counts;
} ptxvm_line_profile;

// All the launches of one kernel.
typedef struct ptxvm_kernel_profile {
  const char *name; // Demangled.
  const char *symbol;
  uint64_t launches;
  const ptxvm_profile_counts *counts;
  size_t line_count;
  const ptxvm_line_profile *const *lines; // By file, then by line.
  size_t finding_count;
  const char *const *findings; // What matters most, in plain words, the costliest first.

  // These are estimates, for an H100.
  double estimated_seconds; // The mean launch, as ptxvm_function_measure would time it there.
  // "memory", "cache", "shared_memory", "pipeline", "latency" or "too_few_blocks".
  const char *limiter;
  const char *estimate; // Both in plain words, with the times that the GPU's busiest parts need.
  uint32_t registers;   // For each thread there, by ptxas; 0 if it could not be asked.
} ptxvm_kernel_profile;

typedef struct ptxvm_profile {
  size_t kernel_count;
  const ptxvm_kernel_profile *const *kernels; // By symbol.
  size_t class_count;
  const char *const *class_names; // "integer", "load" and so on.
} ptxvm_profile;

// The kernels, lines and counts of a report that has ended.
PTXVM_API ptxvm_status ptxvm_report_get_profile(ptxvm_report report, const ptxvm_profile **profile);

#ifdef __cplusplus
}
#endif

#endif
