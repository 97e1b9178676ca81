// Compiling and linking device code, and the cache that makes the second time instant.
//
// Nothing here needs a GPU or a driver. NVRTC and nvJitLink are opened when a call first needs
// them, which a cache hit never does. Every function may be called from any thread, and calls on
// different threads run in parallel. No function keeps a pointer that it was given.
#ifndef PTXVM_COMPILE_H
#define PTXVM_COMPILE_H

#include <ptxvm/core.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Compiled device code, with its log and names. It never changes once made.
typedef struct ptxvm_image {
  uint64_t bits;
} ptxvm_image;

typedef enum ptxvm_output {
  PTXVM_OUTPUT_DEFAULT = 0, // A cubin; when compiling for a device, what that device runs.
  PTXVM_OUTPUT_CUBIN = 1,   // Machine code for one architecture, with its PTX beside it.
  PTXVM_OUTPUT_PTX = 2,
  PTXVM_OUTPUT_LTO_IR = 3 // An input for a later link with `lto`.
} ptxvm_output;

// How hard ptxas optimises. The default is level 3, or level 0 with `debug`.
typedef enum ptxvm_optimization {
  PTXVM_OPTIMIZATION_DEFAULT = 0,
  PTXVM_OPTIMIZATION_O0 = 1,
  PTXVM_OPTIMIZATION_O1 = 2,
  PTXVM_OPTIMIZATION_O2 = 3,
  PTXVM_OPTIMIZATION_O3 = 4
} ptxvm_optimization;

// A header held in memory. `#include "NAME"` and `#include <NAME>` find it before any file.
typedef struct ptxvm_header {
  const char *name;
  const char *text;
} ptxvm_header;

// Zero, or a null pointer in place of the struct, means the defaults.
typedef struct ptxvm_compile_options {
  size_t size;           // sizeof this struct, or 0 for its first version.
  const char *file_name; // Shown in messages; `#include "x"` looks beside it. "kernel.cu".
  const char *arch;      // "sm_86", "sm_90a", ... "sm_90", or the device's if there is one.
  ptxvm_output output;
  ptxvm_optimization optimization;

  const char *const *defines; // "NAME" or "NAME=VALUE".
  size_t define_count;
  const char *const *include_dirs;
  size_t include_dir_count;
  const ptxvm_header *headers;
  size_t header_count;
  const char *const *names; // C++ names to instantiate and lower: "scale<float, 4>".
  size_t name_count;
  const char *const *flags; // Passed to NVRTC as they are, one option each: "--std=c++20".
  size_t flag_count;

  unsigned max_registers; // For each thread; 0 leaves it to ptxas.
  bool line_info;         // Source lines for profilers and checkers.
  bool debug;             // Full debug information and no optimisation, as nvcc -G.
  bool fast_math;
  bool relocatable; // Leave external symbols for a later link.
  bool lto;         // When linking, optimise across the inputs.
  bool no_cache;    // Neither read nor write the cache.
} ptxvm_compile_options;

// Compiles NUL-terminated CUDA C++. The caller releases the image. After a compile error, the
// error's detail holds the compiler's log.
PTXVM_API ptxvm_status ptxvm_image_compile(const char *source, const ptxvm_compile_options *options,
                                           ptxvm_image *image);

// The same for a file of CUDA C++, or of PTX, which is assembled. `file_name` is not used.
PTXVM_API ptxvm_status ptxvm_image_compile_file(const char *path,
                                                const ptxvm_compile_options *options,
                                                ptxvm_image *image);

// One input of a link: CUDA C++, PTX, a relocatable cubin, a fatbin or LTO IR, known by its
// content. Give `image`, or `data` and its `size` (0 for NUL-terminated text), or only `path`.
typedef struct ptxvm_link_input {
  const char *path; // The file to read; beside `data`, only the name for messages.
  const void *data;
  size_t size;
  ptxvm_image image;
} ptxvm_link_input;

// Links the inputs into one image, which the caller releases. Sources are compiled with `options`,
// whose `names` are looked up in the first source. To link to PTX, every input needs PTX.
PTXVM_API ptxvm_status ptxvm_image_link(const ptxvm_link_input *inputs, size_t input_count,
                                        const ptxvm_compile_options *options, ptxvm_image *image);

// What an image holds. The image owns all of it, until it is released.
typedef struct ptxvm_image_info {
  size_t size;       // Set by the caller: sizeof this struct, or 0 for its first version.
  ptxvm_output kind; // What `code` is; never PTXVM_OUTPUT_DEFAULT.
  const char *arch;
  const void *code;
  size_t code_size; // For PTX, without the NUL that follows it.
  const char *ptx;  // NUL-terminated; null where the image has no PTX.
  size_t ptx_size;
  const char *log; // Warnings, and ptxas's registers and spills. Never null.

  const char *const *names;         // The options' `names`, ...
  const char *const *lowered_names; // ... and the symbol of each.
  size_t name_count;
  const char *const *header_paths; // The user's header files that it may depend on.
  size_t header_path_count;

  bool from_cache;
} ptxvm_image_info;

PTXVM_API ptxvm_status ptxvm_image_get_info(ptxvm_image image, ptxvm_image_info *info);

PTXVM_API ptxvm_status ptxvm_image_release(ptxvm_image image);

// A number that changes whenever the file at `path`, or a header that it includes under `options`,
// is edited, added or removed. It compiles nothing, so it also works while the file has errors:
// poll it to know when to reload.
PTXVM_API ptxvm_status ptxvm_source_get_fingerprint(const char *path,
                                                    const ptxvm_compile_options *options,
                                                    uint64_t *fingerprint);

// The cache lives in PTXVM_CACHE_DIR, or else in ${XDG_CACHE_HOME:-~/.cache}/ptxvm.

typedef struct ptxvm_cache_info {
  size_t size;          // Set by the caller: sizeof this struct, or 0 for its first version.
  char directory[2048]; // Empty where there is no place for one.
  uint64_t entry_count;
  uint64_t bytes;
  uint64_t limit_bytes; // PTXVM_CACHE_LIMIT; past it the least recently used entries go.
} ptxvm_cache_info;

PTXVM_API ptxvm_status ptxvm_cache_get_info(ptxvm_cache_info *info);

// One entry on disk. Its strings last until the visitor returns.
typedef struct ptxvm_cache_entry {
  size_t size; // sizeof this struct in the library.
  const char *key;
  const char *file_name; // Empty, like `arch`, where the entry is damaged.
  const char *arch;
  ptxvm_output kind;
  uint64_t bytes;
  int64_t last_used; // Seconds since 1970.
  bool damaged;      // Or written by another version: it would be compiled again.
} ptxvm_cache_entry;

typedef void (*ptxvm_cache_visitor)(void *user, const ptxvm_cache_entry *entry);

// Calls `visit` for each entry on disk, the most recently used first.
PTXVM_API ptxvm_status ptxvm_cache_list(ptxvm_cache_visitor visit, void *user);

// Empties the cache, in memory and on disk. Images stay valid, and tuning records are kept.
PTXVM_API ptxvm_status ptxvm_cache_clear(void);

#ifdef __cplusplus
}
#endif

#endif
