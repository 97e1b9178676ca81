// Experiments on a kernel: time it, check its results, and search for its fastest variant.
//
// Every function may be called from any thread, and none keeps a pointer that it was given.
// Launches go to the context's default stream, and times mean most while nothing else runs there.
#ifndef PTXVM_TUNE_H
#define PTXVM_TUNE_H

#include <ptxvm/driver.h>

#ifdef __cplusplus
extern "C" {
#endif

// ---- Timing ----

typedef struct ptxvm_measure_options {
  size_t size;
  uint32_t repeat; // How many launches, up to a million; 0 means 1.
  // Buffers that the kernel changes. Each launch finds them as they were when the call began.
  const ptxvm_buffer *restored;
  size_t restored_count;
} ptxvm_measure_options;

// The device's time for one launch.
typedef struct ptxvm_timing {
  size_t size; // Set by the caller: sizeof this struct, or 0 for its first version.
  uint32_t launches;
  double median_seconds;
  double min_seconds, max_seconds;
  double lower_quartile_seconds, upper_quartile_seconds;
} ptxvm_timing;

// Launches as ptxvm_function_launch does, on `launch`'s stream, and waits. It does not warm up.
PTXVM_API ptxvm_status ptxvm_function_measure(ptxvm_function function,
                                              const ptxvm_launch_options *launch,
                                              const ptxvm_arg *args, size_t arg_count,
                                              const ptxvm_measure_options *options,
                                              ptxvm_timing *timing);

// ---- Checking ----

// Two numbers agree if |got - expected| <= absolute + relative * |expected|, or both are NaN.
typedef struct ptxvm_tolerance {
  double relative;
  double absolute;
} ptxvm_tolerance;

typedef struct ptxvm_difference {
  size_t size;    // Set by the caller: sizeof this struct, or 0 for its first version.
  uint64_t count; // Of the elements that disagree. The rest is zero if none does.
  uint64_t first; // The index of the first.
  double largest_absolute, largest_relative; // Among them; infinite for a NaN against a number.
} ptxvm_difference;

// Compares `count` elements in host memory. The two types may differ, but for one being complex.
PTXVM_API ptxvm_status ptxvm_elements_compare(const void *got, ptxvm_dtype got_dtype,
                                              const void *expected, ptxvm_dtype expected_dtype,
                                              uint64_t count, ptxvm_tolerance tolerance,
                                              ptxvm_difference *difference);

// ---- Tuning ----

#define PTXVM_TUNE_MAX_AXES 16
#define PTXVM_TUNE_MAX_VARIANTS 65536

// What is tuned. A winner is stored for the device's model and for all of this: the text of the
// source and of its headers, the name, the compile options' defines, and the label.
typedef struct ptxvm_tune_kernel {
  size_t size;
  const char *source; // CUDA C++; or NULL, to read compile->file_name, which may hold PTX too.
  const char *name;   // May use the tuned macros: "scale<float, UNROLL>".
  const ptxvm_compile_options *compile; // What all variants share. May be NULL.
  const char *label; // Keeps winners apart, such as those for two problem sizes. May be NULL.
} ptxvm_tune_kernel;

typedef enum ptxvm_tune_outcome {
  PTXVM_TUNE_OK = 0,
  PTXVM_TUNE_COMPILE_FAILED = 1,
  PTXVM_TUNE_LAUNCH_FAILED = 2, // Refused: too many threads, too much shared memory, ...
  PTXVM_TUNE_FAULTED = 3,
  PTXVM_TUNE_TIMED_OUT = 4,
  PTXVM_TUNE_WRONG_RESULT = 5,
  PTXVM_TUNE_CHECK_FAILED = 6 // Only with `check`.
} ptxvm_tune_outcome;

// One choice of macros and block shape, and how it fared.
typedef struct ptxvm_tune_variant {
  size_t size; // Where the caller passes one in: sizeof this struct, or 0 for its first version.
  char defines[PTXVM_TUNE_MAX_AXES][96]; // "TILE=32".
  size_t define_count;
  ptxvm_dim3 grid, block;
  size_t shared_bytes;

  ptxvm_tune_outcome outcome;
  char reason[512]; // Why it was dropped.
  double seconds;   // The median launch.
  uint32_t registers;
  bool is_reference; // The others' results were checked against this one's.

  // On the built-in machine, where `seconds` is the CPU's: the launch's estimated time on an H100,
  // and its limiter, as in <ptxvm/profile.h>. Elsewhere, or while a report is watching, 0 and "".
  double estimated_seconds;
  char limiter[32];
  // For a wrong result that looks like rounding, a tolerance that would keep it; else zeros.
  ptxvm_tolerance suggested_tolerance;
} ptxvm_tune_variant;

// A macro and the values to try for it.
typedef struct ptxvm_tune_axis {
  const char *name;
  const char *const *values;
  size_t value_count;
} ptxvm_tune_axis;

// A buffer that the kernel writes, and that each variant must leave the same.
typedef struct ptxvm_tune_output {
  ptxvm_buffer buffer;
  ptxvm_dtype dtype;
  const void *expected; // On the host; or NULL for the result of the first variant that runs.
} ptxvm_tune_output;

typedef struct ptxvm_tune_progress {
  size_t size;
  size_t variant_count;
  size_t compiled_count;
  size_t finished_count;
  size_t resumed_count;               // Of the finished ones, those that an earlier call had done.
  const ptxvm_tune_variant *finished; // The one that has just finished, or NULL.
} ptxvm_tune_progress;

// A shape is one to three integer expressions with commas between: "TILE, 256 / TILE". They may use
// + - * / % ( ), ceil_div(a, b), min, max, and any macro of the axes or the compile options. All
// but a block's may use block.x, block.y and block.z.
typedef struct ptxvm_tune_options {
  size_t size; // sizeof this struct, or 0 for its first version, which ends with `rank`.
  const ptxvm_tune_axis *axes;
  size_t axis_count;
  const char *const *blocks; // The block shapes to try; at least one.
  size_t block_count;
  const char *grid;         // A shape in blocks; or ...
  const char *threads;      // ... one in threads, which the grid is made to cover.
  const char *shared_bytes; // An expression; NULL means 0.

  const ptxvm_arg *args;
  size_t arg_count;
  const ptxvm_tune_output *outputs; // With none, every buffer in `args`, compared byte by byte.
  size_t output_count;
  ptxvm_tolerance tolerance;

  uint32_t repeat;        // Timed launches of each variant; 0 means 3 to 25, as time allows.
  uint32_t jobs;          // Compiling threads; 0 means one for each processor.
  double timeout_seconds; // For a variant's first launch; 0 means 60.
  bool restart;           // Forget an unfinished search instead of resuming it.

  // Each may be NULL, and is called on the calling thread.
  void *user;
  // Changes a copy of `args` to suit one variant. A failure ends the search.
  ptxvm_status (*prepare)(void *user, const ptxvm_tune_variant *variant, ptxvm_function function,
                          ptxvm_arg *args);
  // Returning false ends the search with PTXVM_ERROR_CANCELLED.
  bool (*progress)(void *user, const ptxvm_tune_progress *progress);
  // Called for each variant once all have finished: the fastest first, the dropped ones last.
  void (*rank)(void *user, const ptxvm_tune_variant *variant);

  bool check; // Drop the variants in which <ptxvm/check.h> finds a bug. A GPU refuses this.
} ptxvm_tune_options;

// Tries every combination of the axes' values and the block shapes, stores the fastest that gives
// the right results, and leaves the outputs as it found them. `winner` may be NULL. If no variant
// is right, the result is PTXVM_ERROR_NOT_FOUND. Variants are ranked by `estimated_seconds` where
// all have it, and otherwise by `seconds`.
//
// Each finished variant is noted on disk, so the same call resumes a search that was interrupted.
// A variant that faults or never ends takes the context with it, and on a GPU the whole process's
// CUDA. It is noted as dropped and the call returns PTXVM_ERROR_FAULT: repeat it in a new process.
PTXVM_API ptxvm_status ptxvm_tune_search(ptxvm_context context, const ptxvm_tune_kernel *kernel,
                                         const ptxvm_tune_options *options,
                                         ptxvm_tune_variant *winner);

// Gives the stored winner for the context's device, or PTXVM_ERROR_NOT_FOUND. If `function` is not
// NULL the winner is also compiled and loaded; its module lasts as ptxvm_function_compile's does.
PTXVM_API ptxvm_status ptxvm_tune_find(ptxvm_context context, const ptxvm_tune_kernel *kernel,
                                       ptxvm_tune_variant *winner, ptxvm_function *function);

// "ok", "compile_failed", "launch_failed", "faulted", "timed_out", "wrong_result" or
// "check_failed".
PTXVM_API const char *ptxvm_tune_outcome_name(ptxvm_tune_outcome outcome);

#ifdef __cplusplus
}
#endif

#endif
