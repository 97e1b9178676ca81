// `ptxvm reduce`: reduces an expression of arrays over some of their axes.
#include <limits.h>

#include "base/error.h"
#include "tools/arrays/operands.h"

typedef struct reduce_task {
  operands all;
  const char *expression;
  int axes[PTXVM_MAX_AXES];
  reduce_call call; // All but its arrays.
  pipeline_job job;
} reduce_task;

static ptxvm_status reduce_box(const void *user, const pipeline_part *part) {
  const reduce_task *task = user;
  const ptxvm_map_output output = {part->outputs, task->expression};
  ptxvm_map_input inputs[PTXVM_MAX_MAP_INPUTS];
  reduce_call call = task->call;
  call.map = (map_call){.outputs = &output, .output_count = 1};
  operands_list(&task->all, &task->job, part, inputs, &call.map);
  call.carry = part->carry;
  call.has_earlier_parts = part->has_earlier;
  call.has_later_parts = part->has_later;
  return reduce_run(&call, part->stream);
}

static int reduce_files(const cli_args *args, reduce_task *task) {
  const ptxvm_map_output output = {NULL, task->expression};
  ptxvm_map_input inputs[PTXVM_MAX_MAP_INPUTS];
  ptxvm_array whole = {0}, result;
  reduce_call call = task->call;
  call.map = (map_call){.outputs = &output, .output_count = 1};
  operands_list(&task->all, NULL, NULL, inputs, &call.map);
  task->job = (pipeline_job){.step = reduce_box, .user = task};
  if (cli_report(map_broadcast(&call.map, &whole)) != CLI_OK) return CLI_FAILURE;
  if (reduce_get_axes(&call, whole.rank, &task->job.reduced) != PTXVM_OK)
    return cli_usage_error(args, "--axes %s: %s", cli_value(args, "axes"),
                           ptxvm_last_error()->message);
  if (cli_report(reduce_get_result(&call, &result)) != CLI_OK) return CLI_FAILURE;
  operands_start_job(&task->all, &whole, &task->job);
  operands_add_output(&task->all, cli_value(args, "output"), result.dtype, &task->job);
  return cli_report(pipeline_run(&task->job));
}

static int run_reduce(const cli_args *args) {
  reduce_task task = {.expression = args->operands[1], .call.reduction = PTXVM_REDUCE_SUM};
  reduce_call *call = &task.call;
  while (reduce_name(call->reduction) &&
         strcmp(reduce_name(call->reduction), args->operands[0]) != 0)
    call->reduction++;
  if (!reduce_name(call->reduction))
    return cli_usage_error(args,
                           "'%s' is not sum, prod, min, max, argmin, argmax, mean, any or all",
                           args->operands[0]);
  number_list list;
  if (!operands_read_list(args, "axes", "axis numbers, such as 0,2", &list)) return CLI_USAGE;
  if (cli_flag(args, "axes")) call->axes = task.axes;
  for (; call->axis_count < list.count; call->axis_count++) {
    const long axis = list.numbers[call->axis_count];
    task.axes[call->axis_count] = axis == (int)axis ? (int)axis : INT_MAX;
  }
  int code = operands_open(args, 2, &task.all);
  if (code == CLI_OK) code = reduce_files(args, &task);
  operands_close(&task.all);
  return code;
}

static const cli_option options[] = {
    {"output", 'o', "OUT.npy", "where to write the result: a .npy file or a .png picture", false},
    {"axes", 0, "LIST", "the axes to reduce; by default, all", false},
    {"dtype", 0, "TYPE", "the result's type, such as f32; by default, NumPy's", false},
    {0},
};

const cli_command reduce_command = {
    .name = "reduce",
    .synopsis = "REDUCTION EXPRESSION [NAME=FILE | NAME=NUMBER]... [--axes LIST] -o OUT.npy",
    .summary = "reduce a C expression of arrays over some axes",
    .description =
        "REDUCTION is sum, prod, min, max, argmin, argmax, mean, any or all, as in NumPy.\n"
        "The expression and its inputs are those of 'ptxvm map', and its values are never\n"
        "stored. The same files give the same bits on every run.\n"
        "\n"
        "  ptxvm reduce sum 'a*b' a=a.npy b=b.npy --axes 0,2 -o out.npy\n"
        "  ptxvm reduce mean p p=photo.png --axes -1 -o grey.png\n",
    .options = options,
    .min_operands = 2,
    .max_operands = CLI_ANY_NUMBER,
    .dash_operands = true,
    .run = run_reduce,
};
