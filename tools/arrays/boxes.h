// Cuts the work's index space into boxes, and finds each box within the files.
#ifndef TOOLS_ARRAYS_BOXES_H
#define TOOLS_ARRAYS_BOXES_H

#include "tools/arrays/pipeline.h"

enum { MOST_FILES = PTXVM_MAX_MAP_OUTPUTS + PTXVM_MAX_MAP_INPUTS };

// How a file lies: its axes, the fastest first. Those of extent 1 are left out.
typedef struct file_layout {
  file_view view;
  uint32_t work_axes[PTXVM_MAX_AXES];
  size_t element_size;
} file_layout;

// In the work's axes.
typedef struct box {
  uint64_t start[PTXVM_MAX_AXES];
  uint64_t extents[PTXVM_MAX_AXES];
} box;

typedef struct box_grid {
  const pipeline_job *job;
  file_layout files[MOST_FILES]; // The outputs, then the inputs.
  size_t file_count;
  box largest;
  uint64_t output_boxes, reduced_boxes; // There are so many of the second for each of the first.
} box_grid;

// Chooses boxes whose parts of all the files fit in `budget` bytes, and lie in long runs in each.
// With `in_order`, the boxes follow each other in the outputs. Those are not empty.
void grid_plan(box_grid *grid, const pipeline_job *job, uint64_t budget, bool in_order);

box grid_box(const box_grid *grid, uint64_t output_number, uint64_t reduced_number);

uint64_t box_elements(const box *part, const file_layout *file);

// A file's part of a box.
file_view box_view(const box *part, const file_layout *file);

// An output's part is a number of runs of this length, in elements.
uint64_t box_run_length(const box *part, const file_layout *file);

// Where the part's element number `index` is in the file.
uint64_t box_place(const box *part, const file_layout *file, uint64_t index);

// Sets the shape and strides that the part has when it is packed.
void box_describe(const box_grid *grid, const box *part, const file_layout *file,
                  ptxvm_array *array);

#endif
