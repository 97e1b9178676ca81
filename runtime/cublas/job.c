// Queues a job, and when its turn comes finds its arrays in the machine's memory.
#include "runtime/cublas/job.h"

#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "runtime/cublas/machine.h"

ptxvm_dtype blas_type(cudaDataType type) {
  switch (type) {
  case CUDA_R_8I: return PTXVM_DTYPE_I8;
  case CUDA_R_32I: return PTXVM_DTYPE_I32;
  case CUDA_R_64I: return PTXVM_DTYPE_I64;
  case CUDA_R_16F: return PTXVM_DTYPE_F16;
  case CUDA_R_16BF: return PTXVM_DTYPE_BF16;
  case CUDA_R_32F: return PTXVM_DTYPE_F32;
  case CUDA_R_64F: return PTXVM_DTYPE_F64;
  case CUDA_C_32F: return PTXVM_DTYPE_C64;
  case CUDA_C_64F: return PTXVM_DTYPE_C128;
  default: return PTXVM_DTYPE_NONE;
  }
}

blas_array blas_vector(const void *address, cudaDataType type, int64_t count, int64_t step) {
  return (blas_array){.address = address,
                      .type = blas_type(type),
                      .rows = count < 0 ? 0 : count,
                      .columns = 1,
                      .row_step = step};
}

blas_array blas_scalars(blas_call call, const void *address, cudaDataType type, int64_t count) {
  blas_array scalars = blas_vector(address, type, count, 1);
  scalars.place = call.handle->pointer_mode ? BLAS_ON_DEVICE : BLAS_ON_HOST;
  return scalars;
}

static int64_t element_size(const blas_array *array) {
  return (int64_t)ptxvm_dtype_size(array->type);
}

static int64_t offset_of(const blas_array *array, int64_t row, int64_t column) {
  return (row * array->row_step + column * array->column_step) * element_size(array);
}

blas_number blas_load(const blas_array *array, int64_t row, int64_t column) {
  const char *element = array->first + offset_of(array, row, column);
  double real = dtype_load(array->type, element);
  if (!blas_is_complex(array->type)) return real;
  double imaginary = dtype_load(array->type, element + element_size(array) / 2);
  return __builtin_complex(real, array->is_conjugated ? -imaginary : imaginary);
}

void blas_store(const blas_array *array, int64_t row, int64_t column, blas_number value) {
  char *element = array->first + offset_of(array, row, column);
  dtype_store(array->type, element, creal(value));
  if (blas_is_complex(array->type))
    dtype_store(array->type == PTXVM_DTYPE_C64 ? PTXVM_DTYPE_F32 : PTXVM_DTYPE_F64,
                element + element_size(array) / 2, cimag(value));
}

static bool is_empty(const blas_array *array) { return array->rows <= 0 || array->columns <= 0; }

// From the array's lowest byte to past its highest, or more than any allocation has.
static uint64_t span_of(const blas_array *array) {
  double elements = (double)(array->rows - 1) * (double)llabs(array->row_step) +
                    (double)(array->columns - 1) * (double)array->column_step + 1;
  return elements < 0x1p52 ? (uint64_t)elements * (uint64_t)element_size(array) : UINT64_MAX / 2;
}

static bool is_copied(const blas_array *on_host) {
  return !on_host->is_output && span_of(on_host) <= sizeof on_host->copy;
}

// Sets `first`, and gives the device's address of that element. False after a fault.
static bool reach(vm_job *running, blas_array *array, int64_t member, uint64_t *first) {
  uint64_t address = (uintptr_t)array->address;
  if (array->place == BLAS_ON_HOST) {
    array->first = is_copied(array) ? array->copy : (char *)address;
    return true;
  }
  if (array->place == BLAS_IN_LIST) {
    address += (uint64_t)member * sizeof address;
    const void *entry = running->reach(running, address, sizeof address, false);
    if (!entry) return false;
    running->read(running, address, sizeof address);
    memcpy(&address, entry, sizeof address);
  }
  address += (uint64_t)member * (uint64_t)array->batch_step * (uint64_t)element_size(array);
  char *lowest = running->reach(running, address, span_of(array), array->is_output);
  if (!lowest) return false;
  int64_t skipped = array->row_step < 0 ? -offset_of(array, array->rows - 1, 0) : 0;
  array->first = lowest + skipped;
  *first = address + (uint64_t)skipped;
  return true;
}

typedef void note(vm_job *running, uint64_t address, uint64_t size);

// Tells the checker of each run of adjacent elements, and not of the gaps between them.
static void note_elements(vm_job *running, note *tell, const blas_array *array, uint64_t first) {
  const int64_t rows = array->row_step == 1 ? array->rows : 1;
  const int64_t columns = array->column_step == rows ? array->columns : 1;
  for (int64_t column = 0; column < array->columns; column += columns)
    for (int64_t row = 0; row < array->rows; row += rows)
      tell(running, first + (uint64_t)offset_of(array, row, column),
           (uint64_t)(rows * columns * element_size(array)));
}

static bool is_read(const blas_job *job, const blas_array *array) {
  if (array->is_overwritten) return false;
  return !array->factor || blas_load(&job->arrays[array->factor], 0, 0) != 0;
}

static const char *run_job(vm_job *running, const void *data) {
  blas_job job = *(const blas_job *)data;
  for (int64_t member = 0; member < job.batch; member++) {
    uint64_t firsts[BLAS_MOST_ARRAYS] = {0};
    for (size_t i = 0; i < BLAS_MOST_ARRAYS; i++)
      if (!is_empty(&job.arrays[i]) && !reach(running, &job.arrays[i], member, &firsts[i]))
        return NULL;
    for (size_t i = 0; i < BLAS_MOST_ARRAYS; i++)
      if (firsts[i] && is_read(&job, &job.arrays[i]))
        note_elements(running, running->read, &job.arrays[i], firsts[i]);
    const char *failure = job.compute(job.arrays);
    if (failure) return failure;
    for (size_t i = 0; i < BLAS_MOST_ARRAYS; i++)
      if (firsts[i] && job.arrays[i].is_output)
        note_elements(running, running->wrote, &job.arrays[i], firsts[i]);
  }
  return NULL;
}

blas_status blas_queue(blas_call call, blas_job job) {
  bool has_output = false;
  bool must_wait = call.waits;
  if (job.batch < 0)
    return blas_refuse(call.name, BLAS_INVALID_VALUE, "the batch's count is negative");
  for (blas_array *array = job.arrays; array < job.arrays + BLAS_MOST_ARRAYS; array++) {
    if (is_empty(array)) continue;
    if (array->type == PTXVM_DTYPE_NONE)
      return blas_refuse(call.name, BLAS_NOT_SUPPORTED, "the stand-in lacks one of its data types");
    has_output |= array->is_output;
    if (array->place != BLAS_ON_HOST) continue;
    if (!array->address)
      return blas_refuse(call.name, BLAS_INVALID_VALUE, "a pointer to the host's data is NULL");
    if (is_copied(array)) memcpy(array->copy, array->address, span_of(array));
    must_wait |= !is_copied(array);
  }
  if (!has_output || job.batch == 0) return BLAS_SUCCESS;
  return machine_queue(call, run_job, &job, sizeof job, must_wait);
}
