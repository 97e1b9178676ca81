// Reads numbers, files and lists from the command line.
#include "tools/arrays/operands.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/text.h"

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

static int open_array(const cli_args *args, binding *value) {
  const npy_header *header = &value->file.file.header;
  const int code = input_open(args, value->text, &value->file);
  if (code != CLI_OK) return code;
  if (npy_element_size(header) > ptxvm_dtype_size(header->dtype))
    cli_note("%s holds long doubles, which are rounded to double", value->text);
  value->array = (ptxvm_array){.dtype = header->dtype, .rank = value->file.view.rank};
  memcpy(value->array.shape, value->file.view.shape, sizeof value->array.shape);
  return CLI_OK;
}

static int bind(const cli_args *args, char *operand, binding *value) {
  char *equals = strchr(operand, '=');
  if (!equals || equals == operand || !equals[1])
    return cli_usage_error(args, "'%s' is not NAME=FILE.npy or NAME=NUMBER", operand);
  *equals = '\0';
  *value = (binding){.name = operand, .text = equals + 1};
  ptxvm_dtype stated = stated_type(value->text);
  if (!stated) return store_bare_scalar(value, PTXVM_DTYPE_F64) ? CLI_OK : open_array(args, value);
  const char *number = strchr(value->text, ':') + 1;
  if (store_scalar(value, stated, number)) return CLI_OK;
  return cli_usage_error(args, "%s: '%s' is not a value of type %s", value->name, number,
                         ptxvm_dtype_name(stated));
}

static bool is_plain(const binding *value) {
  return value->scalar_type && !stated_type(value->text);
}

static bool is_past_single(double number) {
  return isfinite(number) && fabs(number) > (double)FLT_MAX;
}

// As in NumPy, a bare 0.5 is as precise as the float arrays beside it, and no more.
static void narrow_bare_reals(operands *all) {
  bool any_single = false;
  for (size_t i = 0; i < all->count; i++) {
    ptxvm_dtype dtype = all->at[i].array.dtype;
    if (dtype == PTXVM_DTYPE_F64 || dtype == PTXVM_DTYPE_C128) return;
    any_single |= dtype_kind_of(dtype) == DTYPE_KIND_FLOAT || dtype == PTXVM_DTYPE_C64;
  }
  for (binding *value = all->at; any_single && value < all->at + all->count; value++)
    if (is_plain(value) && !is_past_single(dtype_load(value->scalar_type, value->scalar)))
      store_bare_scalar(value, PTXVM_DTYPE_F32);
}

static void print_warning(void *unused, ptxvm_log_level level, const char *message) {
  (void)unused;
  if (level == PTXVM_LOG_WARNING) cli_note("warning: %s", message);
}

int operands_open(const cli_args *args, size_t first, operands *all) {
  const char *type_name = cli_value(args, "dtype");
  *all = (operands){.dtype = type_name ? dtype_from_name(type_name) : PTXVM_DTYPE_NONE};
  if (!cli_flag(args, "output")) return cli_usage_error(args, "name the output file with -o");
  if (type_name && !all->dtype)
    return cli_usage_error(args,
                           "--dtype takes bool, i8 to i64, u8 to u64, f16, bf16, f32, f64, "
                           "c64 or c128, not '%s'",
                           type_name);
  if (args->operand_count > first + PTXVM_MAX_MAP_INPUTS)
    return cli_usage_error(args, "a map has at most %d inputs", PTXVM_MAX_MAP_INPUTS);
  for (size_t i = first; i < args->operand_count; i++) {
    const int code = bind(args, args->operands[i], &all->at[all->count++]);
    if (code != CLI_OK) return code;
  }
  narrow_bare_reals(all);
  ptxvm_set_log_callback(print_warning, NULL);
  return CLI_OK;
}

void operands_close(operands *all) {
  for (size_t i = 0; i < all->count; i++) input_close(&all->at[i].file);
}

void operands_list(const operands *all, const pipeline_job *job, const pipeline_part *part,
                   ptxvm_map_input inputs[PTXVM_MAX_MAP_INPUTS], map_call *call) {
  call->inputs = inputs;
  call->input_count = all->count;
  call->is_quiet = part != NULL;
  call->whole_shape = part ? job->shape : NULL;
  call->origin = part ? part->origin : NULL;
  for (size_t i = 0, arrays = 0; i < all->count; i++) {
    const binding *value = &all->at[i];
    inputs[i] = (ptxvm_map_input){.name = value->name, .dtype = value->scalar_type};
    call->plain_scalars |= (uint32_t)is_plain(value) << i;
    if (value->scalar_type)
      inputs[i].scalar = value->scalar;
    else
      inputs[i].array = part ? &part->inputs[arrays++] : &value->array;
  }
}

void operands_start_job(const operands *all, const ptxvm_array *whole, pipeline_job *job) {
  job->rank = whole->rank;
  memcpy(job->shape, whole->shape, sizeof job->shape);
  for (const binding *value = all->at; value < all->at + all->count; value++) {
    if (value->scalar_type) continue;
    pipeline_input *input = &job->inputs[job->input_count++];
    input->file = &value->file;
    for (uint32_t axis = 0; axis < value->array.rank; axis++)
      input->work_axes[axis] = whole->rank - value->array.rank + axis;
  }
}

// A picture that is made from one of 16 bits has 16 too, unless the result's type has only 8.
void operands_add_output(const operands *all, const char *path, ptxvm_dtype natural,
                         pipeline_job *job) {
  array_output *output = &job->outputs[job->output_count++];
  *output = (array_output){.path = path, .header.dtype = all->dtype ? all->dtype : natural};
  for (const binding *value = all->at; value < all->at + all->count; value++)
    output->is_deep |= value->file.pixels && value->array.dtype == PTXVM_DTYPE_U16 &&
                       ptxvm_dtype_size(output->header.dtype) > 1;
}

// Reads "0,3,1,2", or the same as Python prints it: "(0, 3, 1, 2)".
static bool parse_list(const char *text, number_list *list) {
  for (text += strspn(text, "([ "); *text && !strchr(")]", *text); list->count++) {
    char *end;
    if (list->count == PTXVM_MAX_AXES) return false;
    list->numbers[list->count] = strtol(text, &end, 10);
    if (end == text) return false;
    text = end + strspn(end, " ");
    if (*text == ',') text += 1 + strspn(text + 1, " ");
  }
  return text[strspn(text, ")] ")] == '\0';
}

bool operands_read_list(const cli_args *args, const char *option, const char *what,
                        number_list *list) {
  const char *text = cli_value(args, option);
  *list = (number_list){0};
  if (!text || parse_list(text, list)) return true;
  cli_usage_error(args, "--%s takes up to %d %s, not '%s'", option, PTXVM_MAX_AXES, what, text);
  return false;
}
