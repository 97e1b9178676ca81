// From a call to a layout, a launch's key and its arguments.
#include "runtime/kernels/map/work.h"

#include <stdio.h>

#include "base/dtype.h"
#include "base/error.h"

static bool is_mentioned(const map_call *call, const char *name) {
  for (size_t i = 0; i < call->output_count; i++)
    if (expression_mentions(call->outputs[i].expression, name)) return true;
  return false;
}

ptxvm_status work_start(map_work *work, const map_call *call) {
  TRY(map_check_call(call));
  work->call = call;
  work->reduction = 0;
  work->scope = (expression_scope){work->names, call->input_count};
  for (size_t i = 0; i < call->input_count; i++) {
    const ptxvm_map_input *input = &call->inputs[i];
    const bool is_plain = input->scalar && call->plain_scalars >> i & 1;
    work->names[i] = (expression_name){
        .text = input->name,
        .kind = input->array ? NAME_ARRAY
                : is_plain   ? NAME_PLAIN
                             : NAME_TYPED,
        .dtype = input->array ? input->array->dtype : input->dtype,
        .value = is_plain ? dtype_load(input->dtype, input->scalar) : 0,
        .used = is_mentioned(call, input->name),
    };
  }
  return PTXVM_OK;
}

void work_add_index_names(map_work *work, uint32_t rank) {
  static const char *const names[1 + PTXVM_MAX_AXES] = {"i",  "i0", "i1", "i2", "i3",
                                                        "i4", "i5", "i6", "i7"};
  for (uint32_t i = 0; i <= rank; i++) {
    bool is_wanted = is_mentioned(work->call, names[i]);
    for (size_t input = 0; is_wanted && input < work->call->input_count; input++)
      is_wanted = strcmp(work->names[input].text, names[i]) != 0;
    if (is_wanted)
      work->names[work->scope.count++] =
          (expression_name){names[i], NAME_INDEX, PTXVM_DTYPE_I64, .used = true};
  }
}

// The array's axes are the last of those that are not in `missing`.
static void add_array(map_work *work, operand_role role, uint32_t missing) {
  const checked_array *array = &work->arrays[work->all.count];
  work->addresses[work->all.count] = array->address;
  operand *added = layout_add(&work->all, role, array->element_size);
  uint32_t own = array->rank;
  for (int axis = work->all.rank - 1; axis >= 0 && own > 0; axis--)
    if (!(missing >> axis & 1) && array->shape[--own] > 1 && array->count > 0)
      added->strides[axis] = array->strides[own] * array->element_size;
}

ptxvm_status work_add_outputs(map_work *work) {
  for (size_t i = 0; i < work->call->output_count; i++) {
    checked_array *out = &work->arrays[i];
    ptxvm_status status = array_check_output(work->call->outputs[i].array, out);
    if (status != PTXVM_OK) return i ? error_prefix("output %zu", i + 1) : status;
    if (i) snprintf(work->labels[i].text, sizeof work->labels[i].text, "output %zu", i + 1);
    if (i) out->name = work->labels[i].text;
    for (size_t other = 0; other < i; other++)
      TRY(array_check_pair(&work->arrays[other], out, false));
    add_array(work, OPERAND_OUTPUT, (int)out->rank < work->all.rank ? work->all.reduced : 0);
  }
  return PTXVM_OK;
}

void work_add_index(map_work *work, uint32_t axes) {
  const map_call *call = work->call;
  uint64_t *start = &work->addresses[work->all.count], stride = 1;
  operand *index = layout_add(&work->all, OPERAND_INDEX, 1);
  *start = 0;
  for (int axis = work->all.rank - 1; axis >= 0; axis--) {
    if (!(axes >> axis & 1)) continue;
    index->strides[axis] = (int64_t)stride;
    if (call->origin) *start += call->origin[axis] * stride;
    stride *= call->whole_shape ? call->whole_shape[axis] : (uint64_t)work->all.extents[axis];
  }
}

ptxvm_status work_add_inputs(map_work *work) {
  const map_call *call = work->call;
  for (size_t i = 0; i < work->scope.count; i++) {
    const expression_name *name = &work->names[i];
    const int next = work->all.count;
    if (name->kind == NAME_INDEX) {
      work_add_index(work, name->text[1] ? 1U << (name->text[1] - '0') : UINT32_MAX);
    } else if (name->kind == NAME_ARRAY) {
      work->labels[next] = map_input_label(&call->inputs[i]);
      TRY(array_check(call->inputs[i].array, work->labels[next].text, &work->arrays[next]));
      for (size_t out = 0; out < call->output_count; out++)
        TRY(array_check_pair(&work->arrays[out], &work->arrays[next], !work->reduction));
      if (name->used) add_array(work, OPERAND_INPUT, 0);
    }
    work->operand_of[i] = work->all.count > next ? next : -1;
  }
  return PTXVM_OK;
}

static void append_text(strbuf *key, const char *text) {
  strbuf_append(key, text, strlen(text) + 1);
}

ptxvm_status work_find_launch(const map_work *work, kernel_planner planner, bool serves_many,
                              kernel_launch *launch) {
  strbuf key = {0};
  strbuf_putc(&key, (char)('A' + work->reduction)); // No permute's key starts with a letter.
  strbuf_append(&key, &work->all, layout_bytes(&work->all));
  for (size_t i = 0; i < work->call->output_count; i++) {
    strbuf_putc(&key, (char)work->arrays[i].dtype);
    append_text(&key, work->call->outputs[i].expression);
  }
  for (const expression_name *name = work->names; name < work->names + work->scope.count; name++) {
    strbuf_append(&key, (char[]){(char)name->kind, (char)name->dtype}, 2);
    strbuf_append(&key, &name->value, sizeof name->value);
    append_text(&key, name->text);
  }
  const launch_request request = {
      key.data, key.length, planner, work, layout_total_bytes(&work->all), serves_many};
  ptxvm_status status = strbuf_status(&key);
  if (status == PTXVM_OK) status = launch_find(work->arrays[0].context, &request, launch);
  strbuf_free(&key);
  return status;
}

size_t work_list_arguments(const map_work *work, ptxvm_arg args[MAP_MOST_ARGUMENTS]) {
  size_t count = 0;
  for (; count < (size_t)work->all.count; count++)
    args[count] = work->all.operands[count].role == OPERAND_INDEX
                      ? ptxvm_arg_u64(work->addresses[count])
                      : array_argument_at(&work->arrays[count], work->addresses[count]);
  for (size_t i = 0; i < work->call->input_count; i++) {
    const ptxvm_map_input *input = &work->call->inputs[i];
    if (input->scalar && work->names[i].used)
      args[count++] = ptxvm_arg_bytes(input->scalar, (uint32_t)ptxvm_dtype_size(input->dtype));
  }
  return count;
}
