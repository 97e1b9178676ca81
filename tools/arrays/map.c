// `ptxvm map`: evaluates an expression over .npy files and numbers.
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/text.h"
#include "tools/arrays/pipeline.h"
#include "tools/cli.h"

// One NAME=VALUE.
typedef struct binding {
  const char *name;
  const char *text;
  npy_reader file;
  ptxvm_array array; // The file's shape and dtype.
  ptxvm_dtype scalar_type;
  uint64_t scalar[2];
} binding;

typedef struct map_command_state {
  const char *expression;
  binding bindings[PTXVM_MAX_MAP_INPUTS];
  size_t count;
} map_command_state;

static bool parse_real(const char *text, double *value) {
  char *end;
  *value = strtod(text, &end);
  return end != text && (*end == '\0' || strcmp(end, "f") == 0);
}

// Stores a whole number exactly, if the type holds it.
static bool store_integer(const char *text, ptxvm_dtype dtype, uint64_t *bits) {
  bool negative = text[0] == '-';
  bool is_signed = dtype_kind_of(dtype) == DTYPE_KIND_SIGNED;
  uint64_t largest = UINT64_MAX >> (64 - 8 * ptxvm_dtype_size(dtype) + is_signed);
  if (!text_to_u64(text + (negative || text[0] == '+'), bits)) return false;
  if (*bits > (negative ? is_signed * (largest + 1) : largest)) return false;
  if (negative) *bits = -*bits;
  return true;
}

static bool store_scalar(binding *value, ptxvm_dtype dtype, const char *text) {
  dtype_kind kind = dtype_kind_of(dtype);
  double real = strcasecmp(text, "true") == 0;
  value->scalar_type = dtype;
  if (kind == DTYPE_KIND_SIGNED || kind == DTYPE_KIND_UNSIGNED)
    return store_integer(text, dtype, value->scalar);
  if (kind == DTYPE_KIND_BOOL ? real == 0 && strcasecmp(text, "false") != 0
                              : !parse_real(text, &real))
    return false;
  dtype_store(dtype, value->scalar, real);
  return true;
}

// The type of "f32:1.5", if `text` starts so.
static ptxvm_dtype stated_type(const char *text) {
  char name[16] = {0};
  size_t length = strcspn(text, ":");
  if (!text[length] || length >= sizeof name) return PTXVM_DTYPE_NONE;
  return dtype_from_name(memcpy(name, text, length));
}

// A bare number takes the first of these types that holds it.
static bool store_bare_scalar(binding *value, ptxvm_dtype real_type) {
  const ptxvm_dtype types[] = {PTXVM_DTYPE_BOOL, PTXVM_DTYPE_I32, PTXVM_DTYPE_I64, PTXVM_DTYPE_U64,
                               real_type};
  for (size_t i = 0; i < COUNT_OF(types); i++)
    if (store_scalar(value, types[i], value->text)) return true;
  value->scalar_type = PTXVM_DTYPE_NONE;
  return false;
}

static int open_array(binding *value) {
  const npy_header *header = &value->file.header;
  if (cli_report(npy_open(&value->file, value->text)) != CLI_OK) return CLI_FAILURE;
  if (npy_element_size(header) > ptxvm_dtype_size(header->dtype))
    cli_note("%s holds long doubles, which are rounded to double", value->text);
  value->array = (ptxvm_array){.dtype = header->dtype, .rank = header->rank};
  memcpy(value->array.shape, header->shape, sizeof header->shape);
  return CLI_OK;
}

static int bind(const cli_args *args, char *operand, binding *value) {
  char *equals = strchr(operand, '=');
  if (!equals || equals == operand || !equals[1])
    return cli_usage_error(args, "'%s' is not NAME=FILE.npy or NAME=NUMBER", operand);
  *equals = '\0';
  *value = (binding){.name = operand, .text = equals + 1};
  ptxvm_dtype stated = stated_type(value->text);
  if (!stated) return store_bare_scalar(value, PTXVM_DTYPE_F64) ? CLI_OK : open_array(value);
  const char *number = strchr(value->text, ':') + 1;
  if (store_scalar(value, stated, number)) return CLI_OK;
  return cli_usage_error(args, "%s: '%s' is not a value of type %s", value->name, number,
                         ptxvm_dtype_name(stated));
}

// As in NumPy, a bare 0.5 is as precise as the float arrays beside it, and no more.
static void narrow_bare_reals(map_command_state *state) {
  bool any_single = false;
  for (size_t i = 0; i < state->count; i++) {
    ptxvm_dtype dtype = state->bindings[i].array.dtype;
    if (dtype == PTXVM_DTYPE_F64 || dtype == PTXVM_DTYPE_C128) return;
    any_single |= dtype_kind_of(dtype) == DTYPE_KIND_FLOAT || dtype == PTXVM_DTYPE_C64;
  }
  for (binding *value = state->bindings; any_single && value < state->bindings + state->count;
       value++)
    if (value->scalar_type && !stated_type(value->text)) store_bare_scalar(value, PTXVM_DTYPE_F32);
}

// `parts` stands in for the whole arrays, if it is not NULL.
static void list_inputs(const map_command_state *state, const ptxvm_array *parts,
                        ptxvm_map_input *inputs) {
  for (size_t i = 0; i < state->count; i++) {
    const binding *value = &state->bindings[i];
    inputs[i] = (ptxvm_map_input){.name = value->name, .dtype = value->scalar_type};
    if (value->scalar_type)
      inputs[i].scalar = value->scalar;
    else
      inputs[i].array = parts ? parts++ : &value->array;
  }
}

static ptxvm_status map_box(const void *user, const ptxvm_array *out, const ptxvm_array *parts,
                            ptxvm_stream stream) {
  const map_command_state *state = user;
  ptxvm_map_input inputs[PTXVM_MAX_MAP_INPUTS];
  list_inputs(state, parts, inputs);
  return ptxvm_map(out, state->expression, inputs, state->count, stream);
}

static ptxvm_status map_files(const map_command_state *state, const char *path, ptxvm_dtype dtype) {
  ptxvm_map_input inputs[PTXVM_MAX_MAP_INPUTS];
  ptxvm_array result;
  list_inputs(state, NULL, inputs);
  TRY(ptxvm_map_get_result(state->expression, inputs, state->count, &result));
  pipeline_job job = {
      .output_path = path,
      .output = {.dtype = dtype ? dtype : result.dtype, .rank = result.rank},
      .step = map_box,
      .user = state,
  };
  memcpy(job.output.shape, result.shape, sizeof result.shape);
  for (const binding *value = state->bindings; value < state->bindings + state->count; value++) {
    if (value->scalar_type) continue;
    pipeline_input *input = &job.inputs[job.input_count++];
    input->file = &value->file;
    for (uint32_t axis = 0; axis < value->array.rank; axis++)
      input->output_axes[axis] = result.rank - value->array.rank + axis;
  }
  return pipeline_run(&job);
}

static int run_map(const cli_args *args) {
  const char *path = cli_value(args, "output");
  const char *type_name = cli_value(args, "dtype");
  ptxvm_dtype dtype = type_name ? dtype_from_name(type_name) : PTXVM_DTYPE_NONE;
  if (!path) return cli_usage_error(args, "name the output file with -o");
  if (type_name && !dtype)
    return cli_usage_error(args,
                           "--dtype takes bool, i8 to i64, u8 to u64, f16, bf16, f32, f64, "
                           "c64 or c128, not '%s'",
                           type_name);
  if (args->operand_count > 1 + PTXVM_MAX_MAP_INPUTS)
    return cli_usage_error(args, "a map has at most %d inputs", PTXVM_MAX_MAP_INPUTS);

  map_command_state state = {.expression = args->operands[0]};
  int code = CLI_OK;
  for (; code == CLI_OK && state.count + 1 < args->operand_count; state.count++)
    code = bind(args, args->operands[state.count + 1], &state.bindings[state.count]);
  if (code == CLI_OK) {
    narrow_bare_reals(&state);
    code = cli_report(map_files(&state, path, dtype));
  }
  for (size_t i = 0; i < state.count; i++) npy_close(&state.bindings[i].file);
  return code;
}

static const cli_option options[] = {
    {"output", 'o', "OUT.npy", "where to write the result", false},
    {"dtype", 0, "TYPE", "the result's type, such as f32; by default, the expression's", false},
    {0},
};

const cli_command map_command = {
    .name = "map",
    .synopsis = "EXPRESSION [NAME=FILE.npy | NAME=NUMBER]... -o OUT.npy [--dtype TYPE]",
    .summary = "evaluate a C expression over arrays, element by element",
    .description =
        "Fuses the expression into one kernel, and broadcasts the arrays as NumPy does.\n"
        "Each name has its array's C type. A number may state a type, as in n=u8:3.\n"
        "The arrays may be larger than the device's memory.\n"
        "\n"
        "  ptxvm map 'tanhf(a*b+c)' a=a.npy b=b.npy c=0.5 -o out.npy\n",
    .options = options,
    .min_operands = 1,
    .max_operands = CLI_ANY_NUMBER,
    .dash_operands = true,
    .run = run_map,
};
