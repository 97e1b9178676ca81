// `ptxvm map`: evaluates expressions over arrays and numbers.
#include "base/error.h"
#include "tools/arrays/operands.h"

typedef struct map_task {
  operands all;
  ptxvm_map_output outputs[PTXVM_MAX_MAP_OUTPUTS]; // Their expressions alone.
  const char *paths[PTXVM_MAX_MAP_OUTPUTS];
  size_t count;
  pipeline_job job;
} map_task;

static ptxvm_status map_box(const void *user, const pipeline_part *part) {
  const map_task *task = user;
  ptxvm_map_output outputs[PTXVM_MAX_MAP_OUTPUTS];
  ptxvm_map_input inputs[PTXVM_MAX_MAP_INPUTS];
  map_call call = {.outputs = outputs, .output_count = task->count};
  for (size_t i = 0; i < task->count; i++)
    outputs[i] = (ptxvm_map_output){&part->outputs[i], task->outputs[i].expression};
  operands_list(&task->all, &task->job, part, inputs, &call);
  return map_run(&call, part->stream);
}

static ptxvm_status map_files(map_task *task, const ptxvm_array *least) {
  ptxvm_map_input inputs[PTXVM_MAX_MAP_INPUTS];
  ptxvm_array results[PTXVM_MAX_MAP_OUTPUTS] = {*least};
  map_call call = {.outputs = task->outputs, .output_count = task->count};
  operands_list(&task->all, NULL, NULL, inputs, &call);
  TRY(map_get_results(&call, results));
  task->job = (pipeline_job){.step = map_box, .user = task};
  operands_start_job(&task->all, results, &task->job);
  for (size_t i = 0; i < task->count; i++)
    operands_add_output(&task->all, task->paths[i], results[i].dtype, &task->job);
  return pipeline_run(&task->job);
}

// NAME=VALUE, which a==b and a<=b are not.
static bool is_binding(const char *operand) {
  const size_t length = strcspn(operand, "=<>!");
  return operand[length] == '=' && operand[length + 1] != '=';
}

// Each expression has the next -o. A single expression has the last.
static int pair_outputs(const cli_args *args, map_task *task) {
  size_t given = 0, cursor = 0;
  for (const char *path; (path = cli_next_value(args, "output", &cursor)); given++)
    if (given < PTXVM_MAX_MAP_OUTPUTS) task->paths[given] = path;
  task->count = 1;
  while (given > 1 && args->operands[task->count] && !is_binding(args->operands[task->count]))
    task->count++;
  if (task->count == 1) task->paths[0] = cli_value(args, "output");
  if (task->count > PTXVM_MAX_MAP_OUTPUTS)
    return cli_usage_error(args, "a map has at most %d outputs", PTXVM_MAX_MAP_OUTPUTS);
  if (task->count > 1 && task->count != given)
    return cli_usage_error(args, "%zu expressions need as many -o, not %zu", task->count, given);
  for (size_t i = 0; i < task->count; i++) {
    task->outputs[i].expression = args->operands[i];
    for (size_t other = 0; other < i; other++)
      if (strcmp(task->paths[i], task->paths[other]) == 0)
        return cli_usage_error(args, "two outputs are named %s", task->paths[i]);
  }
  return CLI_OK;
}

static bool read_shape(const cli_args *args, ptxvm_array *shape) {
  number_list list;
  if (!operands_read_list(args, "shape", "extents, such as 480,640", &list)) return false;
  *shape = (ptxvm_array){.rank = list.count};
  int64_t bytes = 16;
  for (uint32_t axis = 0; axis < list.count; axis++) {
    shape->shape[axis] = (uint64_t)list.numbers[axis];
    if (list.numbers[axis] >= 0 && !__builtin_mul_overflow(bytes, list.numbers[axis], &bytes))
      continue;
    cli_usage_error(args, "no array has the --shape %s", cli_value(args, "shape"));
    return false;
  }
  return true;
}

static int run_map(const cli_args *args) {
  map_task task = {0};
  ptxvm_array least;
  int code = read_shape(args, &least) ? pair_outputs(args, &task) : CLI_USAGE;
  if (code == CLI_OK) code = operands_open(args, task.count, &task.all);
  if (code == CLI_OK) code = cli_report(map_files(&task, &least));
  operands_close(&task.all);
  return code;
}

static const cli_option options[] = {
    {"output", 'o', "OUT.npy", "where to write a result: a .npy file or a .png picture", false},
    {"dtype", 0, "TYPE", "the result's type, such as f32; by default, the expression's", false},
    {"shape", 0, "LIST", "a shape to broadcast the arrays with, for an expression of indices",
     false},
    {0},
};

const cli_command map_command = {
    .name = "map",
    .synopsis = "EXPRESSION... [NAME=FILE | NAME=NUMBER]... -o OUT.npy... [--dtype TYPE]",
    .summary = "evaluate a C expression over arrays, element by element",
    .description =
        "Fuses the expression into one kernel, and broadcasts the arrays as NumPy does.\n"
        "Each name has its array's C type. A number may state a type, as in n=u8:3.\n"
        "A FILE is a .npy file or a PNG picture, and may end in a slice. i0, i1, ... are\n"
        "the element's indices. Several expressions take an -o each, and read the arrays\n"
        "once. The arrays may be larger than the device's memory.\n"
        "\n"
        "  ptxvm map 'tanhf(a*b+c)' a=a.npy b=b.npy c=0.5 -o out.npy\n"
        "  ptxvm map 'clamp(1.2f*r, 0, 255)' r='photo.png[..., 0]' -o red.png\n"
        "  ptxvm map 'a+b' 'a-b' a='x.npy[::2]' b='x.npy[1::2]' -o low.npy -o high.npy\n",
    .options = options,
    .min_operands = 1,
    .max_operands = CLI_ANY_NUMBER,
    .dash_operands = true,
    .run = run_map,
};
