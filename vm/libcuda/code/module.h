// Modules and their functions, and the libraries and kernels that stand for them in every context.
#ifndef VM_LIBCUDA_CODE_MODULE_H
#define VM_LIBCUDA_CODE_MODULE_H

#include "vm/libcuda/code/code.h"
#include "vm/libcuda/context.h"

// The attributes that the program has set.
typedef struct vmd_settings {
  uint32_t given; // A bit for each attribute.
  int values[CU_FUNC_ATTRIBUTE_MAX];
} vmd_settings;

typedef struct vmd_module {
  vmd_object object;
  vmd_code *code; // Counted.
  vm_program *program;
  unsigned max_registers;         // From the JIT's options; 0 for no limit.
  struct vmd_function *functions; // Those asked for so far, by name.
  struct vmd_library *library;    // NULL unless it is a library's.
  struct vmd_module *next_of_library;
  struct vmd_module *managed_from; // Counted. The one whose managed variables it uses, or NULL.
} vmd_module;

typedef struct vmd_function {
  vmd_object object;
  vmd_module *module; // Counted.
  vm_kernel *kernel;
  const ptx_function *ptx;
  bool measured; // Whether `needs` is known.
  bool runnable;
  vm_kernel_needs needs;
  vmd_settings settings;
  const vmd_settings *inherited; // From its library's kernel, where `settings` is silent. Or NULL.
  UT_hash_handle hh;
} vmd_function;

extern const vmd_class vmd_module_class;
extern const vmd_class vmd_function_class;

// A module with a handle. Only a library's may have no context.
CUresult vmd_module_new(vmd_context *context, CUdevice device, vmd_code *code,
                        unsigned max_registers, vmd_module *managed_from, vmd_module **made);
CUresult vmd_module_function(vmd_module *module, const char *name, vmd_function **function);

// Either of `address` and `size` may be NULL, but not both.
CUresult vmd_module_variable(const vmd_module *module, const char *name, CUdeviceptr *address,
                             size_t *size);

// cuModuleLoadDataEx for an image of known size.
CUresult vmd_module_load(CUmodule *handle, const void *image, size_t size, const char *name,
                         const vmd_jit *jit);

// For a module that is going, and was its library's.
void vmd_library_forget(vmd_module *module);

// The settings that a library's kernel passes to its function on a device, or NULL.
const vmd_settings *vmd_library_settings(struct vmd_library *library, const char *name,
                                         CUdevice device);

// Takes a function's handle, or a library's kernel, which is loaded into `context` if need be. The
// function is measured.
CUresult vmd_function_resolve(CUfunction handle, vmd_context *context, vmd_function **function);

// Lowers the kernel once, to learn its needs. One that cannot run can still be described.
CUresult vmd_function_measure(vmd_function *function);

// These take a measured function.
int vmd_function_attribute(const vmd_function *function, CUfunction_attribute attribute);
CUresult vmd_settings_put(vmd_settings *settings, const vmd_function *function,
                          CUfunction_attribute attribute, int value);
unsigned vmd_function_resident_blocks(const vmd_function *function, unsigned block_threads,
                                      size_t dynamic_bytes);
unsigned vmd_function_largest_cluster(const vmd_function *function);

CUresult vmd_parameter_info(const ptx_function *ptx, size_t index, size_t *offset, size_t *size);

#endif
