// The pieces of CUDA C++ that are particular to one map or reduction.
#include "base/dtype.h"
#include "base/error.h"
#include "runtime/kernels/headers.h"
#include "runtime/kernels/map/sources.h"
#include "runtime/kernels/map/work.h"

static const ptxvm_header headers[] = {
    COMMON_HEADERS,
    {"geometry.h", embedded_geometry_h},
    {"flat.cuh", embedded_flat_cuh},
    {"runs.cuh", embedded_runs_cuh},
    {"reduce.cuh", embedded_reduce_cuh},
    {"reducers.cuh", embedded_reducers_cuh},
};

const kernel_family map_family = {"map.cu", {"ptxvm_map"}, headers, COUNT_OF(headers)};
const kernel_family reduce_family = {
    "reduce.cu", {"ptxvm_reduce", "ptxvm_join"}, headers, COUNT_OF(headers)};

ptxvm_status work_write_expressions(const map_work *work, bool warns, strbuf *source,
                                    ptxvm_dtype *dtypes) {
  const map_call *call = work->call;
  bool uses_complex = expression_uses_complex(&work->scope);
  for (size_t i = 0; i < call->output_count; i++)
    if (call->outputs[i].array)
      uses_complex |= dtype_kind_of(call->outputs[i].array->dtype) == DTYPE_KIND_COMPLEX;
  expression_write_prelude(source, uses_complex);
  for (size_t i = 0; i < call->output_count; i++)
    TRY(expression_translate(call->outputs[i].expression, &work->scope, i, warns && !call->is_quiet,
                             source, &dtypes[i]));
  return PTXVM_OK;
}

static bool is_used_scalar(const map_work *work, size_t name) {
  return work->names[name].used && work->operand_of[name] < 0;
}

void work_write_heading(const map_work *work, const char *kernel, const char *bounds,
                        const char *last, strbuf *source) {
  strbuf_printf(source,
                "using namespace ptxvm;\nextern \"C\" __global__ void __launch_bounds__(%s)\n%s(",
                bounds, kernel);
  for (int i = 0; i < work->all.count; i++)
    strbuf_printf(source,
                  work->all.operands[i].role == OPERAND_INDEX ? "i64 start%d, " : "char *data%d, ",
                  i);
  for (size_t i = 0; i < work->scope.count; i++)
    if (is_used_scalar(work, i))
      strbuf_printf(source, "Scalar<%s> scalar%zu, ", expression_element_type(work->names[i].dtype),
                    i);
  strbuf_printf(source, "%s) {\n", last);
}

void work_write_box(const map_work *work, strbuf *source) {
  strbuf_puts(source, "Box{plan, {");
  for (int i = 0; i < work->all.count; i++)
    if (work->all.operands[i].role == OPERAND_INDEX)
      strbuf_puts(source, "nullptr, ");
    else
      strbuf_printf(source, "data%d, ", i);
  strbuf_puts(source, "}}");
}

void work_write_call(const map_work *work, size_t expression, strbuf *source) {
  const char *comma = "";
  strbuf_printf(source, "expression%zu(", expression);
  for (size_t i = 0; i < work->scope.count; i++) {
    const expression_name *name = &work->names[i];
    const int number = work->operand_of[i];
    if (!name->used) continue;
    if (name->kind == NAME_ARRAY)
      strbuf_printf(source, "%sat.read<%s>(%d)", comma, expression_element_type(name->dtype),
                    number);
    else if (name->kind == NAME_INDEX)
      strbuf_printf(source, "%sstart%d + at.offsets[%d]", comma, number, number);
    else
      strbuf_printf(source, "%swiden(scalar%zu.value)", comma, i);
    comma = ", ";
  }
  strbuf_putc(source, ')');
}
