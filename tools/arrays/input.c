// Opens an input, and reads any strided part of it in bounded memory.
#include "tools/arrays/input.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/mem.h"
#include "tools/arrays/picture.h"

enum {
  WINDOW_BYTES = 128 << 10, // A part with gaps is read through so much, and picked out of it.
  WIDEST_READ_GAP = 4096,   // Skipping more is worth another system call.
};

static ptxvm_status open_file(array_input *input) {
  npy_header *header = &input->file.header;
  TRY(picture_is_at(input->path) ? picture_read(input->path, header, &input->pixels)
                                 : npy_open(&input->file, input->path));
  file_view *view = &input->view;
  uint64_t stride = 1;
  view->rank = header->rank;
  for (uint32_t i = 0; i < header->rank; i++) {
    const uint32_t axis = header->fortran_order ? i : header->rank - 1 - i;
    view->shape[axis] = header->shape[axis];
    view->strides[axis] = (int64_t)stride;
    stride *= header->shape[axis];
  }
  return PTXVM_OK;
}

int input_open(const cli_args *args, const char *text, array_input *input) {
  // A file whose own name ends in brackets is that file.
  const char *bracket = strrchr(text, '[');
  const bool is_sliced =
      bracket && bracket > text && text[strlen(text) - 1] == ']' && access(text, F_OK) != 0;
  *input =
      (array_input){.path = mem_strndup(text, is_sliced ? (size_t)(bracket - text) : strlen(text))};
  if (cli_report(input->path ? open_file(input) : PTXVM_ERROR_OUT_OF_MEMORY) != CLI_OK)
    return CLI_FAILURE;
  if (is_sliced && slice_apply(bracket + 1, &input->view) != PTXVM_OK)
    return cli_usage_error(args, "%s: %s", text, ptxvm_last_error()->message);
  return CLI_OK;
}

void input_close(array_input *input) {
  npy_close(&input->file);
  mem_free(input->pixels);
  mem_free(input->path);
  *input = (array_input){0};
}

// Copies the part's first `rank` axes, and returns the end of what it wrote.
static char *gather(const file_view *part, uint32_t rank, size_t size, const char *from, char *to) {
  if (rank == 0) return mempcpy(to, from, size);
  const uint64_t extent = part->shape[rank - 1];
  const int64_t step = part->strides[rank - 1] * (int64_t)size;
  if (rank == 1 && step == (int64_t)size) return mempcpy(to, from, extent * size);
  for (uint64_t i = 0; i < extent; i++) {
    const char *next = from + (int64_t)i * step;
    to = rank == 1 ? mempcpy(to, next, size) : gather(part, rank - 1, size, next, to);
  }
  return to;
}

// Halves the part along its slowest axis until it is one run, or fits the window with no wide gap.
static ptxvm_status read_part(const npy_reader *file, file_view part, char *window, char *data) {
  while (part.rank > 0 && part.shape[part.rank - 1] == 1) part.rank--;
  const size_t size = file->header.element_size;
  uint64_t count = 1, span = 1;
  int64_t lowest = part.first;
  bool is_run = true, is_close = true;
  for (uint32_t axis = 0; axis < part.rank; count *= part.shape[axis++]) {
    const int64_t reach = (int64_t)(part.shape[axis] - 1) * part.strides[axis];
    if (reach == 0) continue;
    is_run &= part.strides[axis] == (int64_t)count;
    is_close &= (uint64_t)llabs(part.strides[axis]) * size <= span * size + WIDEST_READ_GAP;
    span += (uint64_t)llabs(reach);
    if (reach < 0) lowest += reach;
  }
  if (is_run) return npy_read(file, (uint64_t)part.first, count, data);
  if (is_close && span * size <= WINDOW_BYTES) {
    TRY(npy_read(file, (uint64_t)lowest, span, window));
    gather(&part, part.rank, size, window + (part.first - lowest) * (int64_t)size, data);
    return PTXVM_OK;
  }
  const uint32_t slowest = part.rank - 1;
  const uint64_t extent = part.shape[slowest], half = extent / 2;
  part.shape[slowest] = half;
  TRY(read_part(file, part, window, data));
  part.shape[slowest] = extent - half;
  part.first += (int64_t)half * part.strides[slowest];
  return read_part(file, part, window, data + count / extent * half * size);
}

ptxvm_status input_read(const array_input *input, const file_view *part, char *data) {
  const size_t size = npy_element_size(&input->file.header);
  for (uint32_t axis = 0; axis < part->rank; axis++)
    if (part->shape[axis] == 0) return PTXVM_OK;
  if (input->pixels) {
    gather(part, part->rank, size, input->pixels + part->first * (int64_t)size, data);
    return PTXVM_OK;
  }
  char window[WINDOW_BYTES];
  return read_part(&input->file, *part, window, data);
}
