// NumPy's .npy files, versions 1 to 3, of any numeric type. Errors name the file.
#ifndef TOOLS_NPY_H
#define TOOLS_NPY_H

#include <ptxvm/kernels.h>

#include "base/file.h"

// To describe a new array, set `dtype`, `rank` and `shape` and leave the rest zero.
typedef struct npy_header {
  ptxvm_dtype dtype; // After npy_make_native: long double counts as f64, and a time as i64.
  uint32_t rank;
  uint64_t shape[PTXVM_MAX_AXES];
  bool fortran_order;
  char descr[32];      // As stored, such as ">f4". Empty means NumPy's name for `dtype`.
  size_t element_size; // As stored. 0 means the size of `dtype`.
} npy_header;

uint64_t npy_count(const npy_header *header);
size_t npy_element_size(const npy_header *header);

// Whether reading rounds its elements, which are long doubles.
bool npy_is_rounded(const npy_header *header);

// Reads a whole array in C order, as the host's `dtype`. `descr` and `element_size` still say how
// it was stored. The caller frees `*data` with mem_free.
ptxvm_status npy_load(const char *path, npy_header *header, void **data);

// Appends all the elements of an array that is not rounded, in the byte order that `header` names.
ptxvm_status npy_write(output_file *file, const npy_header *header, const void *data);

// Opens `file` and writes the header, which ends at `*data_offset` (may be NULL). The caller writes
// the elements, then commits or discards the file.
ptxvm_status npy_create(output_file *file, const char *path, const npy_header *header,
                        uint64_t *data_offset);

// An open file that is known to hold all the elements that its header promises. A pipe is first
// copied to a temporary file.
typedef struct npy_reader {
  npy_header header;
  const char *path; // The caller's.
  int fd;
  uint64_t data_offset;
} npy_reader;

ptxvm_status npy_open(npy_reader *reader, const char *path);

// Reads elements as they are stored. Several threads may do so at once.
ptxvm_status npy_read(const npy_reader *reader, uint64_t first, uint64_t count, void *data);

// Harmless on a zeroed reader, or after a failed npy_open.
void npy_close(npy_reader *reader);

// Turns stored elements into the host's `dtype`, in place.
void npy_make_native(const npy_header *header, void *data, uint64_t count);

#endif
