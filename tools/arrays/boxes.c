// The geometry of boxes.
#include "tools/arrays/boxes.h"

#include <stdlib.h>

#include "base/macros.h"
#include "runtime/kernels/map/call.h"

static bool is_reduced(const box_grid *grid, uint32_t axis) {
  return grid->job->reduced >> axis & 1;
}

static file_layout layout_of(const file_view *view, const uint32_t *work_axes,
                             size_t element_size) {
  file_layout file = {.view.first = view->first, .element_size = element_size};
  for (uint32_t axis = view->rank; axis-- > 0;) {
    if (view->shape[axis] == 1) continue;
    uint32_t at = file.view.rank++;
    for (; at > 0 && llabs(file.view.strides[at - 1]) > llabs(view->strides[axis]); at--) {
      file.view.shape[at] = file.view.shape[at - 1];
      file.view.strides[at] = file.view.strides[at - 1];
      file.work_axes[at] = file.work_axes[at - 1];
    }
    file.view.shape[at] = view->shape[axis];
    file.view.strides[at] = view->strides[axis];
    file.work_axes[at] = work_axes[axis];
  }
  return file;
}

static file_layout output_layout(const box_grid *grid, const array_output *output) {
  static const uint32_t same_axes[PTXVM_MAX_AXES] = {0, 1, 2, 3, 4, 5, 6, 7};
  file_view view = {.rank = grid->job->rank};
  for (uint64_t axis = view.rank, stride = 1; axis-- > 0; stride *= view.shape[axis]) {
    view.shape[axis] = is_reduced(grid, (uint32_t)axis) ? 1 : grid->job->shape[axis];
    view.strides[axis] = (int64_t)stride;
  }
  return layout_of(&view, same_axes, npy_element_size(&output->header));
}

uint64_t box_elements(const box *part, const file_layout *file) {
  uint64_t count = 1;
  for (uint32_t i = 0; i < file->view.rank; i++) count *= part->extents[file->work_axes[i]];
  return count;
}

file_view box_view(const box *part, const file_layout *file) {
  file_view view = file->view;
  for (uint32_t i = 0; i < view.rank; i++) {
    view.shape[i] = part->extents[file->work_axes[i]];
    view.first += (int64_t)part->start[file->work_axes[i]] * view.strides[i];
  }
  return view;
}

// The first of the file's axes that the box does not span, or the file's rank.
static uint32_t first_cut_axis(const box *part, const file_layout *file) {
  uint32_t i = 0;
  while (i < file->view.rank && part->extents[file->work_axes[i]] == file->view.shape[i]) i++;
  return i;
}

uint64_t box_run_length(const box *part, const file_layout *file) {
  uint32_t cut = first_cut_axis(part, file);
  uint64_t length = 1;
  for (uint32_t i = 0; i < file->view.rank && i <= cut; i++)
    length *= part->extents[file->work_axes[i]];
  return length;
}

uint64_t box_place(const box *part, const file_layout *file, uint64_t index) {
  uint64_t place = 0;
  for (uint32_t i = 0; i < file->view.rank; i++) {
    uint32_t axis = file->work_axes[i];
    place += (part->start[axis] + index % part->extents[axis]) * (uint64_t)file->view.strides[i];
    index /= part->extents[axis];
  }
  return place;
}

void box_describe(const box_grid *grid, const box *part, const file_layout *file,
                  ptxvm_array *array) {
  array->rank = grid->job->rank;
  for (uint32_t axis = 0; axis < array->rank; axis++) {
    array->shape[axis] = 1;
    array->strides[axis] = 1;
  }
  uint64_t stride = 1;
  for (uint32_t i = 0; i < file->view.rank; i++) {
    uint32_t axis = file->work_axes[i];
    array->shape[axis] = part->extents[axis];
    array->strides[axis] = (int64_t)stride;
    stride *= part->extents[axis];
  }
}

static uint64_t box_bytes(const box_grid *grid, const box *part) {
  uint64_t bytes = grid->job->reduced ? box_elements(part, grid->files) * REDUCE_CARRY_BYTES : 0;
  for (size_t i = 0; i < grid->file_count; i++)
    bytes += box_elements(part, &grid->files[i]) * grid->files[i].element_size;
  return bytes;
}

// The axis that would lengthen the shortest runs, or PTXVM_MAX_AXES. To keep the outputs in order,
// an input has a say only about the reduced axes.
static uint32_t neediest_axis(const box_grid *grid, bool in_order, uint32_t full_axes) {
  uint32_t neediest = PTXVM_MAX_AXES;
  uint64_t shortest = UINT64_MAX;
  for (const file_layout *file = grid->files; file < grid->files + grid->file_count; file++) {
    const uint64_t bytes = box_run_length(&grid->largest, file) * file->element_size;
    const uint32_t cut = first_cut_axis(&grid->largest, file);
    if (bytes >= shortest || cut == file->view.rank) continue;
    const uint32_t axis = file->work_axes[cut];
    if (full_axes >> axis & 1 || (in_order && file > grid->files && !is_reduced(grid, axis)))
      continue;
    neediest = axis;
    shortest = bytes;
  }
  return neediest;
}

static uint64_t boxes_along(const box_grid *grid, uint32_t axis) {
  const uint64_t step = grid->largest.extents[axis];
  return step ? ceil_div(grid->job->shape[axis], step) : 1; // An empty axis has one empty box.
}

void grid_plan(box_grid *grid, const pipeline_job *job, uint64_t budget, bool in_order) {
  *grid = (box_grid){.job = job, .output_boxes = 1, .reduced_boxes = 1};
  for (size_t i = 0; i < job->output_count; i++)
    grid->files[grid->file_count++] = output_layout(grid, &job->outputs[i]);
  for (const pipeline_input *input = job->inputs; input < job->inputs + job->input_count; input++)
    grid->files[grid->file_count++] = layout_of(&input->file->view, input->work_axes,
                                                npy_element_size(&input->file->file.header));
  for (uint32_t axis = 0; axis < job->rank; axis++)
    grid->largest.extents[axis] = job->shape[axis] > 0;

  for (uint32_t axis, full = 0; (axis = neediest_axis(grid, in_order, full)) < PTXVM_MAX_AXES;) {
    box grown = grid->largest;
    grown.extents[axis] = min_u64(2 * grown.extents[axis], job->shape[axis]);
    if (box_bytes(grid, &grown) > budget)
      full |= 1U << axis;
    else
      grid->largest = grown;
  }
  for (uint32_t axis = 0; axis < job->rank; axis++)
    *(is_reduced(grid, axis) ? &grid->reduced_boxes : &grid->output_boxes) *=
        boxes_along(grid, axis);
}

box grid_box(const box_grid *grid, uint64_t output_number, uint64_t reduced_number) {
  box part = {{0}, {0}};
  for (uint32_t axis = grid->job->rank; axis-- > 0;) {
    uint64_t *number = is_reduced(grid, axis) ? &reduced_number : &output_number;
    const uint64_t step = grid->largest.extents[axis];
    part.start[axis] = *number % boxes_along(grid, axis) * step;
    part.extents[axis] = min_u64(step, grid->job->shape[axis] - part.start[axis]);
    *number /= boxes_along(grid, axis);
  }
  return part;
}
