// What is in a PTX file, a cubin or a fatbin, or in an executable, library, object or archive that
// holds fatbins; what each kernel needs; and whether it will run on a GPU. Needs no GPU and no
// toolkit.
//
// An artifact is a file. It holds modules (one for each fatbin), and each module holds the same
// code as several images: cubins, PTX and LTO-IR for different GPUs. Opening an artifact only finds
// the images. They are expanded a few at a time as they are visited, so memory follows the largest
// image and not the file.
//
// All functions are thread-safe. Callbacks run on the calling thread, and may use the artifact but
// not release it. The library owns what they receive, which lasts until they return. Result structs
// may grow at the end. Strings are as the file has them: escape them before showing them.
#ifndef PTXVM_INSPECT_H
#define PTXVM_INSPECT_H

#include <ptxvm/core.h>

#ifdef __cplusplus
extern "C" {
#endif

// A figure that the image does not tell. A string that it does not tell is NULL.
#define PTXVM_UNKNOWN (-1)

typedef struct ptxvm_artifact {
  uint64_t bits;
} ptxvm_artifact;

typedef struct ptxvm_artifact_options {
  size_t size;
  uint64_t max_image_bytes; // The most that one image may expand to; 1 GiB by default.
} ptxvm_artifact_options;

// Finds a file's images without expanding any, and recognises it by its content. Damage is not a
// failure here, and neither is a file with no GPU code: see ptxvm_artifact_info. The file stays
// open until the artifact is released.
PTXVM_API ptxvm_status ptxvm_artifact_open(const char *path, const ptxvm_artifact_options *options,
                                           ptxvm_artifact *artifact);

// The same for bytes in memory, which must outlive the artifact.
PTXVM_API ptxvm_status ptxvm_artifact_open_memory(const void *data, size_t size,
                                                  const ptxvm_artifact_options *options,
                                                  ptxvm_artifact *artifact);

PTXVM_API ptxvm_status ptxvm_artifact_release(ptxvm_artifact artifact);

typedef struct ptxvm_artifact_problem {
  uint64_t offset; // In the file.
  const char *reason;
} ptxvm_artifact_problem;

typedef struct ptxvm_artifact_info {
  const char *format; // "ptx", "cubin", "fatbin", "ltoir", "elf", "archive" or "unknown".
  uint64_t file_bytes;
  size_t module_count;
  size_t image_count;
  const ptxvm_artifact_problem *const *problems; // Damage outside the images themselves.
  size_t problem_count;
} ptxvm_artifact_info;

// The format, the counts and any damage outside the images, for as long as the artifact lasts.
PTXVM_API ptxvm_status ptxvm_artifact_get_info(ptxvm_artifact artifact,
                                               const ptxvm_artifact_info **info);

typedef struct ptxvm_artifact_param {
  uint64_t offset;
  uint64_t size;
  const char *name; // This and `type` ("u64", "b8[24]") come from PTX only.
  const char *type;
} ptxvm_artifact_param;

typedef struct ptxvm_artifact_instructions {
  const char *name; // A class, such as "integer", "float", "load" or "control".
  uint64_t count;
} ptxvm_artifact_instructions;

typedef struct ptxvm_artifact_occupancy {
  const char *arch; // The GPU that it holds for.
  uint32_t blocks;  // On one multiprocessor; 0 if the kernel cannot be launched so.
  uint32_t warps;
  uint32_t max_warps;
  // "warps", "registers", "shared_memory", "blocks", "barriers" or "launch_bounds".
  const char *const *limits;
  size_t limit_count;
} ptxvm_artifact_occupancy;

// A kernel or a device function. Any signed figure may be PTXVM_UNKNOWN.
typedef struct ptxvm_artifact_function {
  const char *name;                          // The symbol as stored.
  const char *demangled;                     // Equal to `name` where that is not mangled.
  const ptxvm_artifact_param *const *params; // NULL if not known.
  size_t param_count;
  int64_t registers;             // For each thread.
  int64_t shared_bytes;          // Static, with reserved_shared_bytes.
  int64_t reserved_shared_bytes; // What a cubin sets aside for the system.
  int64_t stack_bytes;           // For each thread.
  int64_t local_bytes;
  int64_t constant_bytes;        // Of a cubin, bank 0; of PTX, the constant variables that it uses.
  int64_t pooled_constant_bytes; // Literals that the compiler put in a bank of their own.
  int64_t code_bytes;            // Of machine code, or of PTX text.
  int64_t barriers;
  int64_t instruction_count;
  const ptxvm_artifact_instructions *const *instruction_mix; // NULL if not known.
  size_t instruction_mix_count;                              // Classes that occur.
  uint32_t max_threads[3]; // Launch bounds. Each of these five is zero where not stated.
  uint32_t required_threads[3];
  uint32_t cluster_blocks[3];
  uint32_t min_blocks;
  uint32_t max_registers;
  const ptxvm_artifact_occupancy *occupancy; // NULL unless asked for and known.
  int64_t spill_bytes;                       // What ptxas reports as "spill stores".
} ptxvm_artifact_function;

typedef struct ptxvm_artifact_variable {
  const char *name;
  const char *demangled;
  const char *space; // "global", "constant" or "shared".
  uint64_t size;
} ptxvm_artifact_variable;

typedef struct ptxvm_artifact_image {
  size_t index;            // From 0, in the order of the file.
  size_t module;           // From 0.
  const char *kind;        // "ptx", "cubin", "ltoir" or "unknown".
  const char *arch;        // Such as "sm_90a".
  const char *member;      // Of an archive.
  const char *source;      // The source file's name.
  const char *compression; // "none", "lz4" or "zstd".
  uint64_t offset;         // Of its stored bytes in the file.
  uint64_t stored_bytes;
  uint64_t expanded_bytes;
  const char *ptx_version; // Such as "8.7".
  const char *toolkit;     // Such as "12.9".
  const char *compiler;
  const char *compiler_options;
  bool relocatable;   // It must be linked before it is loaded.
  bool selected;      // The driver would load this image of its module on the query's GPU.
  const char *no_fit; // Why no image of the module runs there; else NULL.
  const ptxvm_artifact_problem *problem; // NULL if the image is intact.
  int64_t global_bytes;
  int64_t constant_bytes;
  size_t total_kernel_count; // Before the query's pattern.
  const ptxvm_artifact_function *const *kernels;
  size_t kernel_count;
  const ptxvm_artifact_function *const *functions;
  size_t function_count;
  const ptxvm_artifact_variable *const *variables;
  size_t variable_count;
} ptxvm_artifact_image;

typedef struct ptxvm_artifact_query {
  size_t size;
  // Keeps the kernels and functions whose symbol or C++ name holds this text, or fits it as a shell
  // pattern. NULL keeps all.
  const char *kernel;
  const char *gpu;        // Such as "sm_86": decides `selected` and `no_fit`.
  uint32_t block_threads; // Asks for occupancy: on `gpu`, or else on each cubin's own architecture.
  uint64_t dynamic_shared_bytes;
} ptxvm_artifact_query;

// Callbacks return PTXVM_OK to go on. Any other status ends the call, which returns it.
typedef ptxvm_status (*ptxvm_artifact_image_callback)(void *user,
                                                      const ptxvm_artifact_image *image);

// Describes every image in order, the damaged ones too.
PTXVM_API ptxvm_status ptxvm_artifact_visit(ptxvm_artifact artifact,
                                            const ptxvm_artifact_query *query,
                                            ptxvm_artifact_image_callback callback, void *user);

// Receives a whole result in one call. A NUL follows the data.
typedef ptxvm_status (*ptxvm_artifact_writer)(void *user, const void *data, size_t size);

// An image's content, expanded. LTO-IR that a fatbin holds encoded comes as it is stored.
PTXVM_API ptxvm_status ptxvm_artifact_write_image(ptxvm_artifact artifact, size_t index,
                                                  ptxvm_artifact_writer writer, void *user);

// The flow graphs of a PTX image's functions that fit `kernel` (of its kernels, if that is NULL),
// as one DOT graph.
PTXVM_API ptxvm_status ptxvm_artifact_write_cfg(ptxvm_artifact artifact, size_t index,
                                                const char *kernel, ptxvm_artifact_writer writer,
                                                void *user);

// A cubin's machine code, for the functions that fit `kernel` or for all, with any source and PTX
// lines as comments. It runs NVIDIA's nvdisasm, and returns PTXVM_ERROR_UNAVAILABLE with how to get
// it where that is not installed.
PTXVM_API ptxvm_status ptxvm_artifact_write_sass(ptxvm_artifact artifact, size_t index,
                                                 const char *kernel, ptxvm_artifact_writer writer,
                                                 void *user);

// One kernel in two builds. For an added kernel the `before` fields are NULL; for a removed one,
// the `after` fields.
typedef struct ptxvm_artifact_change {
  const ptxvm_artifact_image *before_image;
  const ptxvm_artifact_function *before;
  const ptxvm_artifact_image *after_image;
  const ptxvm_artifact_function *after;
  bool differs; // In any figure, parameter or launch bound. True if added or removed.
} ptxvm_artifact_change;

typedef ptxvm_status (*ptxvm_artifact_change_callback)(void *user,
                                                       const ptxvm_artifact_change *change);

// Pairs the kernels of two artifacts by C++ name, kind and architecture, and those left over by
// name and kind, then by name. With a `gpu` in the query, only the selected images count. If either
// artifact is damaged, it reports the intact kernels and then fails with the first damage.
PTXVM_API ptxvm_status ptxvm_artifact_diff(ptxvm_artifact before, ptxvm_artifact after,
                                           const ptxvm_artifact_query *query,
                                           ptxvm_artifact_change_callback callback, void *user);

#ifdef __cplusplus
}
#endif

#endif
