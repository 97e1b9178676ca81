// From the images and JIT options that programs hand over, to parsed PTX.
#ifndef VM_LIBCUDA_CODE_CODE_H
#define VM_LIBCUDA_CODE_CODE_H

#include "loader/image/source.h"
#include "ptx/module.h"
#include "vm/libcuda/object.h"

// Parsed PTX, which a library shares among its modules.
typedef struct vmd_code {
  vmd_object object;
  ptx_module *ptx;
  char *text; // Kept for the profiler, which has ptxas assemble it.
  size_t text_size;
  uint32_t *registers; // From a cubin, for each function: a count, or 0. May be NULL.
  bool has_kernels_without_ptx;
} vmd_code;

// The result for a kernel that its PTX does not have.
CUresult vmd_code_lacks_kernel(const vmd_code *code, const char *name);

// The JIT's options, of which the machine acts on the logs, the timer and the register limit.
typedef struct vmd_jit {
  struct vmd_log {
    char *text;
    size_t capacity;
    void **length; // The caller's slot that gave the capacity.
  } info, error;
  void **wall_time;
  void **block_threads;
  unsigned max_registers; // 0 for no limit.
  bool verbose;
  uint64_t start_ns;
} vmd_jit;

// Keeps pointers into `values`.
CUresult vmd_jit_read(unsigned count, const CUjit_option *options, void **values, vmd_jit *jit);

// Fills the outputs for a step that gave `result`, with the thread's message as the error log.
// `code` may be NULL. Gives `result`.
CUresult vmd_jit_report(const vmd_jit *jit, CUresult result, const vmd_code *code);

// The PTX of an image, in `text`: the image itself, or what a fatbin or a cubin holds, in
// `expanded`, which the caller frees.
CUresult vmd_image_text(const void *image, size_t size, image_buffer *expanded, const char **text,
                        size_t *length);

// `name` stands for the image in messages, and may be NULL. It lets go of the lock to parse.
CUresult vmd_code_new(const void *image, size_t size, const char *name, vmd_code **made);

// The result for an error of the parser, whose message it takes over. `invalid` is the one for PTX
// that is wrong.
static inline CUresult vmd_from_ptx_error(const ptx_error *error, CUresult invalid) {
  vmd_explain("%s", error->message);
  if (error->kind == PTX_ERROR_MEMORY) return CUDA_ERROR_OUT_OF_MEMORY;
  return error->kind == PTX_ERROR_VERSION ? CUDA_ERROR_UNSUPPORTED_PTX_VERSION : invalid;
}

// The caller frees `data` with mem_free.
CUresult vmd_read_image_file(const char *path, char **data, size_t *size);

#endif
