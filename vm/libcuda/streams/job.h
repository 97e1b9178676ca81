// Work that a stand-in library does on the host in place of its kernels.
#ifndef VM_LIBCUDA_STREAMS_JOB_H
#define VM_LIBCUDA_STREAMS_JOB_H

#include "vm/libcuda/entry.h"

// For vm_extras. It takes the lock itself.
CUresult vmd_queue_job(CUstream on, const char *name, vm_job_function *run, const void *data,
                       size_t size);

#endif
