// The geometry of boxes.
#include "tools/arrays/boxes.h"

#include "base/macros.h"

static file_layout layout_of(const npy_header *header, const uint32_t *output_axes) {
  file_layout file = {.element_size = npy_element_size(header)};
  for (uint32_t i = 0; i < header->rank; i++) {
    uint32_t axis = header->fortran_order ? i : header->rank - 1 - i;
    if (header->shape[axis] == 1) continue;
    file.output_axes[file.rank] = output_axes ? output_axes[axis] : axis;
    file.extents[file.rank++] = header->shape[axis];
  }
  return file;
}

uint64_t box_elements(const box *part, const file_layout *file) {
  uint64_t count = 1;
  for (uint32_t i = 0; i < file->rank; i++) count *= part->extents[file->output_axes[i]];
  return count;
}

// The first of the file's axes that the box does not span, or the file's rank.
static uint32_t first_cut_axis(const box *part, const file_layout *file) {
  uint32_t i = 0;
  while (i < file->rank && part->extents[file->output_axes[i]] == file->extents[i]) i++;
  return i;
}

uint64_t box_run_length(const box *part, const file_layout *file) {
  uint32_t cut = first_cut_axis(part, file);
  uint64_t length = 1;
  for (uint32_t i = 0; i < file->rank && i <= cut; i++)
    length *= part->extents[file->output_axes[i]];
  return length;
}

uint64_t box_place(const box *part, const file_layout *file, uint64_t index) {
  uint64_t place = 0;
  uint64_t stride = 1;
  for (uint32_t i = 0; i < file->rank; stride *= file->extents[i++]) {
    uint32_t axis = file->output_axes[i];
    place += (part->start[axis] + index % part->extents[axis]) * stride;
    index /= part->extents[axis];
  }
  return place;
}

void box_describe(const box_grid *grid, const box *part, const file_layout *file,
                  ptxvm_array *array) {
  array->rank = grid->output->rank;
  for (uint32_t axis = 0; axis < array->rank; axis++) {
    array->shape[axis] = 1;
    array->strides[axis] = 1;
  }
  uint64_t stride = 1;
  for (uint32_t i = 0; i < file->rank; i++) {
    uint32_t axis = file->output_axes[i];
    array->shape[axis] = part->extents[axis];
    array->strides[axis] = (int64_t)stride;
    stride *= part->extents[axis];
  }
}

static uint64_t box_bytes(const box_grid *grid, const box *part) {
  uint64_t bytes = 0;
  for (size_t i = 0; i < grid->file_count; i++)
    bytes += box_elements(part, &grid->files[i]) * grid->files[i].element_size;
  return bytes;
}

// Among the first `count` files, the one with the shortest runs that could be longer.
static const file_layout *neediest_file(const box_grid *grid, size_t count) {
  const file_layout *neediest = NULL;
  uint64_t shortest = UINT64_MAX;
  for (const file_layout *file = grid->files; file < grid->files + count; file++) {
    uint64_t bytes = box_run_length(&grid->largest, file) * file->element_size;
    if (bytes >= shortest || first_cut_axis(&grid->largest, file) == file->rank) continue;
    neediest = file;
    shortest = bytes;
  }
  return neediest;
}

void grid_plan(box_grid *grid, const pipeline_job *job, uint64_t budget, bool in_order) {
  const npy_header *output = &job->output;
  *grid = (box_grid){.output = output, .file_count = 1 + job->input_count, .box_count = 1};
  grid->files[0] = layout_of(output, NULL);
  for (size_t i = 0; i < job->input_count; i++)
    grid->files[1 + i] = layout_of(&job->inputs[i].file->header, job->inputs[i].output_axes);
  for (uint32_t axis = 0; axis < output->rank; axis++) grid->largest.extents[axis] = 1;

  for (const file_layout *file; (file = neediest_file(grid, in_order ? 1 : grid->file_count));) {
    box grown = grid->largest;
    uint32_t axis = file->output_axes[first_cut_axis(&grown, file)];
    grown.extents[axis] = min_u64(2 * grown.extents[axis], output->shape[axis]);
    if (box_bytes(grid, &grown) > budget) break;
    grid->largest = grown;
  }
  for (uint32_t axis = 0; axis < output->rank; axis++)
    grid->box_count *= ceil_div(output->shape[axis], grid->largest.extents[axis]);
}

box grid_box(const box_grid *grid, uint64_t number) {
  box part = {{0}, {0}};
  for (uint32_t axis = grid->output->rank; axis-- > 0;) {
    uint64_t extent = grid->output->shape[axis];
    uint64_t step = grid->largest.extents[axis];
    part.start[axis] = number % ceil_div(extent, step) * step;
    part.extents[axis] = min_u64(step, extent - part.start[axis]);
    number /= ceil_div(extent, step);
  }
  return part;
}
