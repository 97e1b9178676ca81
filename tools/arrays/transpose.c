// `ptxvm transpose`: permutes the axes of an array.
#include "base/dtype.h"
#include "base/error.h"
#include "tools/arrays/operands.h"

// Fills in where each of the input's axes goes. False unless `list` names each axis once.
static bool place_axes(const number_list *list, uint32_t rank, uint32_t *output_axes) {
  bool placed[PTXVM_MAX_AXES] = {false};
  for (uint32_t i = 0; i < list->count; i++) {
    long axis = list->numbers[i] < 0 ? list->numbers[i] + rank : list->numbers[i];
    if (axis < 0 || axis >= rank || placed[axis]) return false;
    placed[axis] = true;
    output_axes[axis] = i;
  }
  return list->count == rank;
}

// The same elements as plain bits of their stored size. One wider than 16 bytes, a complex long
// double, is moved one 16-byte piece after another.
static ptxvm_array as_bits(const ptxvm_array *array, size_t size, size_t piece) {
  ptxvm_array bits = *array;
  bits.dtype = size < 16 ? dtype_with(DTYPE_KIND_UNSIGNED, size) : PTXVM_DTYPE_C128;
  bits.offset += piece * 16;
  for (uint32_t axis = 0; axis < bits.rank; axis++)
    bits.strides[axis] *= (int64_t)ceil_div(size, 16);
  return bits;
}

// The input comes with its axes already in the output's order, so only its strides differ.
static ptxvm_status permute_box(const void *header, const pipeline_part *part) {
  static const int same_order[PTXVM_MAX_AXES] = {0, 1, 2, 3, 4, 5, 6, 7};
  size_t size = npy_element_size(header);
  for (size_t piece = 0; piece * 16 < size; piece++) {
    ptxvm_array to = as_bits(part->outputs, size, piece);
    ptxvm_array from = as_bits(part->inputs, size, piece);
    TRY(ptxvm_permute(&to, &from, same_order, part->stream));
  }
  return PTXVM_OK;
}

static int transpose_file(const cli_args *args, const array_input *input, number_list *list) {
  const file_view *in = &input->view;
  for (; !cli_flag(args, "axes") && list->count < in->rank; list->count++)
    list->numbers[list->count] = in->rank - 1 - list->count;
  pipeline_job job = {
      .rank = in->rank,
      .outputs = {{.path = args->operands[1], .header = input->file.header}},
      .output_count = 1,
      .inputs = {{.file = input}},
      .input_count = 1,
      .as_stored = true,
      .step = permute_box,
      .user = &input->file.header,
  };
  uint32_t *output_axes = job.inputs[0].work_axes;
  if (!place_axes(list, in->rank, output_axes))
    return cli_usage_error(args, "--axes %s does not name each of the %u axes of %s once",
                           cli_value(args, "axes"), in->rank, args->operands[0]);
  job.outputs[0].header.fortran_order = false;
  for (uint32_t axis = 0; axis < in->rank; axis++) job.shape[output_axes[axis]] = in->shape[axis];
  return cli_report(pipeline_run(&job));
}

static int run_transpose(const cli_args *args) {
  number_list list;
  if (!operands_read_list(args, "axes", "axis numbers, such as 0,3,1,2", &list)) return CLI_USAGE;
  array_input input;
  int code = input_open(args, args->operands[0], &input);
  if (code == CLI_OK) code = transpose_file(args, &input, &list);
  input_close(&input);
  return code;
}

static const cli_option options[] = {
    {"axes", 0, "LIST", "the input's axis for each of the output's; by default, reversed", false},
    {0},
};

const cli_command transpose_command = {
    .name = "transpose",
    .synopsis = "IN.npy OUT.npy [--axes LIST]",
    .summary = "transpose an array, or permute its axes",
    .description = "Writes numpy.transpose(IN, axes) to OUT, in C order and with IN's dtype.\n"
                   "The array may be larger than the device's memory, and OUT may be IN.\n"
                   "Either may be a PNG picture, and IN may end in a slice.\n"
                   "\n"
                   "  ptxvm transpose nhwc.npy nchw.npy --axes 0,3,1,2\n",
    .options = options,
    .min_operands = 2,
    .max_operands = 2,
    .run = run_transpose,
};
