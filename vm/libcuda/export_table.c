// NVIDIA's private interface to its own libraries, which the machine refuses. The compilers get by
// without it. CUDA's runtime, which the other libraries hold, asks at its first call.
#include <dlfcn.h>
#include <execinfo.h>
#include <string.h>

#include "vm/libcuda/gate.h"

// The nearest caller outside the machine's own file.
static const char *calling_file(void) {
  void *frames[16];
  const int count = backtrace(frames, COUNT_OF(frames));
  Dl_info own;
  Dl_info caller;
  bool was_inside = false;
  for (int i = 0; i < count && dladdr(&vmd_mutex, &own) && dladdr(frames[i], &caller); i++) {
    if (was_inside && caller.dli_fbase != own.dli_fbase) return caller.dli_fname;
    was_inside = caller.dli_fbase == own.dli_fbase;
  }
  return "the program";
}

CUresult vm_cuGetExportTable(const void **table, const CUuuid *id) {
  if (table == NULL || id == NULL) return CUDA_ERROR_INVALID_VALUE;
  *table = NULL;
  if (memcmp(id, &(CUuuid){0}, sizeof *id) == 0) return CUDA_ERROR_INVALID_VALUE;
  vmd_unlock(); // A library's constructor may hold the dynamic linker's lock, and want ours.
  const char *file = calling_file();
  vmd_lock();
  if (strstr(file, "libnvrtc") || strstr(file, "libnvJitLink")) return CUDA_ERROR_NOT_SUPPORTED;
  return vmd_fail(
      CUDA_ERROR_NOT_SUPPORTED,
      "%s has CUDA's static runtime, which cannot start on the built-in machine; "
      "'ptxvm exec' replaces that of CUDA 12 or 13 unless the file is stripped, so keep "
      "its symbols or build it with 'nvcc -cudart shared' (NVIDIA's own libraries need a GPU)",
      file);
}
