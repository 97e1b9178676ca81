// A checked map or reduction: its names, its operands, and the source and arguments of its kernel.
#ifndef RUNTIME_KERNELS_MAP_WORK_H
#define RUNTIME_KERNELS_MAP_WORK_H

#include "runtime/kernels/array.h"
#include "runtime/kernels/expression/expression.h"
#include "runtime/kernels/launches.h"
#include "runtime/kernels/layout.h"
#include "runtime/kernels/map/call.h"

enum {
  MAP_MOST_NAME_BYTES = 64,
  MAP_MOST_NAMES = PTXVM_MAX_MAP_INPUTS + PTXVM_MAX_AXES + 1,
  MAP_MOST_ARGUMENTS = LAYOUT_MOST_OPERANDS + 4,
};

// How messages name an array: "input 'a'".
typedef struct map_label {
  char text[MAP_MOST_NAME_BYTES + sizeof "input ''"];
} map_label;

map_label map_input_label(const ptxvm_map_input *input);

typedef struct map_work {
  const map_call *call;
  ptxvm_reduction reduction; // 0 for a map.
  // The inputs, then the indices that the expressions use.
  expression_name names[MAP_MOST_NAMES];
  expression_scope scope;
  int operand_of[MAP_MOST_NAMES]; // Negative for a scalar, and for a name that is not used.

  layout all;
  uint64_t addresses[LAYOUT_MOST_OPERANDS];
  checked_array arrays[LAYOUT_MOST_OPERANDS]; // An index has none.
  map_label labels[LAYOUT_MOST_OPERANDS];
} map_work;

// Checks the call, and lists its names. The indices are those of `rank` axes.
ptxvm_status work_start(map_work *work, const map_call *call);
void work_add_index_names(map_work *work, uint32_t rank);

// Each adds operands to the layout, which has been started. An output's axes are those that are not
// reduced, or else all.
ptxvm_status work_add_outputs(map_work *work);
ptxvm_status work_add_inputs(map_work *work);

// Adds an index that counts through the axes in `axes`, a bit for each, in C's order.
void work_add_index(map_work *work, uint32_t axes);

ptxvm_status work_find_launch(const map_work *work, kernel_planner planner, bool serves_many,
                              kernel_launch *launch);

// The kernel's arguments are each operand's address, then the scalars. Returns how many.
size_t work_list_arguments(const map_work *work, ptxvm_arg args[MAP_MOST_ARGUMENTS]);

// ---- source.c ----

extern const kernel_family map_family, reduce_family;

// Defines the functions expression0, ..., and gives their natural types.
ptxvm_status work_write_expressions(const map_work *work, bool warns, strbuf *source,
                                    ptxvm_dtype *dtypes);

// Writes a kernel up to its opening brace. `last` declares its last parameters.
void work_write_heading(const map_work *work, const char *kernel, const char *bounds,
                        const char *last, strbuf *source);

// Write "Box{...}", and a call of one expression on the element at the Cursor `at`.
void work_write_box(const map_work *work, strbuf *source);
void work_write_call(const map_work *work, size_t expression, strbuf *source);

// ---- flat.c ----

// Whether the flat loop suits the map better than boxes do.
bool flat_suits(const layout *all);

// Plans the launch, and writes the kernel.
ptxvm_status flat_plan_launch(const map_work *work, kernel_plan *plan);

#endif
