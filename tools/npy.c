// Reads and writes .npy files: the preamble, the size checks and the elements.
#include "tools/npy.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/mem.h"
#include "tools/npy_header.h"

enum { MOST_HEADER_BYTES = 1 << 20 };

uint64_t npy_count(const npy_header *header) {
  uint64_t count = 1;
  for (uint32_t axis = 0; axis < header->rank; axis++) count *= header->shape[axis];
  return count;
}

size_t npy_element_size(const npy_header *header) {
  return header->element_size ? header->element_size : ptxvm_dtype_size(header->dtype);
}

bool npy_is_rounded(const npy_header *header) {
  return npy_element_size(header) > ptxvm_dtype_size(header->dtype);
}

static ptxvm_status read_at(int fd, uint64_t offset, void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t count = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));
    if (count == 0)
      return error_set(PTXVM_ERROR_BAD_FORMAT, "it is cut short: truncated at byte %" PRIu64,
                       offset + done);
    if (count < 0 && errno != EINTR) return error_from_errno(errno, "cannot read it");
    if (count > 0) done += (size_t)count;
  }
  return PTXVM_OK;
}

static ptxvm_status copy_to_end(int from, FILE *to) {
  char block[1 << 16];
  for (ssize_t count; (count = read(from, block, sizeof block)) != 0;) {
    if (count < 0 && errno != EINTR) return error_from_errno(errno, "cannot read it");
    if (count > 0 && fwrite(block, (size_t)count, 1, to) != 1) break;
  }
  if (fflush(to) != 0 || ferror(to)) return error_from_errno(errno, "cannot keep a copy of it");
  return PTXVM_OK;
}

static ptxvm_status replace_pipe_with_copy(int *fd) {
  FILE *copy = tmpfile();
  if (!copy) return error_from_errno(errno, "cannot keep a copy of it");
  ptxvm_status status = copy_to_end(*fd, copy);
  if (status == PTXVM_OK && dup3(fileno(copy), *fd, O_CLOEXEC) < 0)
    status = error_from_errno(errno, "cannot keep a copy of it");
  fclose(copy);
  return status;
}

// preamble := "\x93NUMPY" major minor length, of 2 bytes in version 1 and of 4 after it
static ptxvm_status read_preamble(const npy_reader *reader, uint64_t *text_at, uint32_t *length) {
  unsigned char start[8] = {0};
  if (pread(reader->fd, start, sizeof start, 0) < 0)
    return error_from_errno(errno, "cannot read it");
  if (memcmp(start, "PK\3\4", 4) == 0)
    return error_set(PTXVM_ERROR_BAD_FORMAT, "it is a .npz archive; unzip it to get .npy files");
  if (memcmp(start, "\x93NUMPY", 6) != 0)
    return error_set(PTXVM_ERROR_BAD_FORMAT,
                     "it is not a .npy file: the magic \\x93NUMPY is missing");
  size_t length_bytes = start[6] == 1 ? 2 : 4;
  *length = 0;
  *text_at = sizeof start + length_bytes;
  TRY(read_at(reader->fd, sizeof start, length, length_bytes));
  if (start[6] < 1 || start[6] > 3)
    return error_set(PTXVM_ERROR_UNSUPPORTED, "its format version is %d.%d; 1 to 3 are known",
                     start[6], start[7]);
  if (*length > MOST_HEADER_BYTES)
    return error_set(PTXVM_ERROR_LIMIT, "its header is larger than the limit of 1 MiB");
  return PTXVM_OK;
}

static ptxvm_status check_size(const npy_reader *reader) {
  uint64_t needed = reader->header.element_size;
  for (uint32_t axis = 0; axis < reader->header.rank; axis++)
    if (__builtin_mul_overflow(needed, reader->header.shape[axis], &needed))
      return error_set(PTXVM_ERROR_LIMIT, "its shape needs more than 2^64 bytes");
  struct stat info;
  if (fstat(reader->fd, &info) != 0) return error_from_errno(errno, "cannot read it");
  uint64_t present = (uint64_t)info.st_size - reader->data_offset;
  if (present < needed)
    return error_set(PTXVM_ERROR_BAD_FORMAT,
                     "it is cut short: truncated after %" PRIu64 " of its %" PRIu64
                     " bytes of data",
                     present, needed);
  return PTXVM_OK;
}

static ptxvm_status read_header(npy_reader *reader) {
  if (lseek(reader->fd, 0, SEEK_CUR) < 0) TRY(replace_pipe_with_copy(&reader->fd));
  uint64_t text_at;
  uint32_t length;
  TRY(read_preamble(reader, &text_at, &length));
  reader->data_offset = text_at + length;
  char *text = mem_calloc(length + 1, 1);
  if (!text) return PTXVM_ERROR_OUT_OF_MEMORY;
  ptxvm_status status = read_at(reader->fd, text_at, text, length);
  if (status == PTXVM_OK) status = npy_parse_header(text, &reader->header);
  mem_free(text);
  return status == PTXVM_OK ? check_size(reader) : status;
}

ptxvm_status npy_open(npy_reader *reader, const char *path) {
  *reader = (npy_reader){.fd = open(path, O_RDONLY | O_CLOEXEC)};
  if (reader->fd < 0) return error_from_errno(errno, "cannot open %s", path);
  reader->path = path;
  if (read_header(reader) == PTXVM_OK) return PTXVM_OK;
  npy_close(reader);
  return error_prefix("%s", path);
}

void npy_close(npy_reader *reader) {
  if (reader->path) close(reader->fd);
  reader->path = NULL;
}

ptxvm_status npy_read(const npy_reader *reader, uint64_t first, uint64_t count, void *data) {
  size_t size = reader->header.element_size;
  ptxvm_status status = read_at(reader->fd, reader->data_offset + first * size, data, count * size);
  return status == PTXVM_OK ? status : error_prefix("%s", reader->path);
}

static void reverse_bytes(char *number, size_t size) {
  for (char *last = number + size - 1; number < last; number++, last--) {
    char byte = *number;
    *number = *last;
    *last = byte;
  }
}

void npy_make_native(const npy_header *header, void *data, uint64_t count) {
  size_t parts = dtype_kind_of(header->dtype) == DTYPE_KIND_COMPLEX ? 2 : 1;
  size_t size = npy_element_size(header) / parts;
  char *bytes = data;
  for (uint64_t i = 0; header->descr[0] == '>' && i < count * parts; i++)
    reverse_bytes(bytes + i * size, size);
  for (uint64_t i = 0; size > sizeof(double) && i < count * parts; i++) {
    long double wide;
    memcpy(&wide, bytes + i * size, sizeof wide);
    dtype_store(PTXVM_DTYPE_F64, bytes + i * sizeof(double), (double)wide);
  }
}

static void *copy_in_c_order(const npy_header *header, const char *fortran) {
  size_t size = ptxvm_dtype_size(header->dtype);
  uint64_t count = npy_count(header);
  char *copy = mem_calloc(count, size);
  for (uint64_t from = 0; copy && from < count; from++) {
    uint64_t to = 0;
    uint64_t rest = from;
    for (uint32_t axis = 0; axis < header->rank; rest /= header->shape[axis++])
      to = to * header->shape[axis] + rest % header->shape[axis];
    memcpy(copy + to * size, fortran + from * size, size);
  }
  return copy;
}

static ptxvm_status read_whole(const npy_reader *reader, void **data) {
  uint64_t count = npy_count(&reader->header);
  *data = mem_calloc(count, reader->header.element_size);
  if (!*data) return PTXVM_ERROR_OUT_OF_MEMORY;
  TRY(npy_read(reader, 0, count, *data));
  npy_make_native(&reader->header, *data, count);
  if (!reader->header.fortran_order) return PTXVM_OK;
  void *stored = *data;
  *data = copy_in_c_order(&reader->header, stored);
  mem_free(stored);
  return *data ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

ptxvm_status npy_load(const char *path, npy_header *header, void **data) {
  npy_reader reader;
  *data = NULL;
  TRY(npy_open(&reader, path));
  ptxvm_status status = read_whole(&reader, data);
  npy_close(&reader);
  *header = reader.header;
  header->fortran_order = false;
  if (status != PTXVM_OK) {
    mem_free(*data);
    *data = NULL;
  }
  return status;
}

ptxvm_status npy_create(output_file *file, const char *path, const npy_header *header,
                        uint64_t *data_offset) {
  TRY(output_open(file, path));
  strbuf text = {0};
  npy_format_header(&text, header);
  if (data_offset) *data_offset = text.length;
  ptxvm_status status = strbuf_status(&text);
  if (status == PTXVM_OK) status = output_write(file, text.data, text.length);
  strbuf_free(&text);
  if (status != PTXVM_OK) output_discard(file);
  return status;
}

ptxvm_status npy_write(output_file *file, const npy_header *header, const void *data) {
  size_t bytes = npy_count(header) * npy_element_size(header);
  if (header->descr[0] != '>') return output_write(file, data, bytes);
  void *swapped = mem_dup(data, bytes);
  if (!swapped) return PTXVM_ERROR_OUT_OF_MEMORY;
  npy_make_native(header, swapped, npy_count(header));
  ptxvm_status status = output_write(file, swapped, bytes);
  mem_free(swapped);
  return status;
}
