// Writes the expression as a function, and a kernel that instantiates one of the loops for it.
#include "runtime/kernels/map/source.h"

#include "base/dtype.h"
#include "runtime/kernels/map/sources.h"

static const ptxvm_header headers[] = {
    {"geometry.h", embedded_geometry_h}, {"elements.cuh", embedded_elements_cuh},
    {"flat.cuh", embedded_flat_cuh},     {"runs.cuh", embedded_runs_cuh},
    {"tiled.cuh", embedded_tiled_cuh},
};

const kernel_family map_family = {"ptxvm_map", "map.cu", headers, COUNT_OF(headers)};

static const char *const step_names[] = {
    [MAP_STEP_UNIT] = "MAP_STEP_UNIT",
    [MAP_STEP_ZERO] = "MAP_STEP_ZERO",
    [MAP_STEP_ANY] = "MAP_STEP_ANY",
    [MAP_STEP_ACROSS] = "MAP_STEP_ACROSS",
};

// Its name in elements.cuh.
static const char *type_name(ptxvm_dtype dtype) {
  return dtype == PTXVM_DTYPE_BOOL ? "boolean" : ptxvm_dtype_name(dtype);
}

static bool uses_complex(const map_call *call, ptxvm_dtype output) {
  for (size_t i = 0; i < call->input_count; i++)
    if (dtype_kind_of(map_input_dtype(&call->inputs[i])) == DTYPE_KIND_COMPLEX) return true;
  return dtype_kind_of(output) == DTYPE_KIND_COMPLEX;
}

void map_write_expression(strbuf *source, const map_call *call, ptxvm_dtype output) {
  if (uses_complex(call, output)) strbuf_puts(source, "#define MAP_USES_COMPLEX\n");
  strbuf_puts(source, "#include \"elements.cuh\"\n__device__ inline auto expression(");
  for (size_t i = 0; i < call->input_count; i++)
    strbuf_printf(source, "%s\n    [[maybe_unused]] const ptxvm::Value<ptxvm::%s> %s", i ? "," : "",
                  type_name(map_input_dtype(&call->inputs[i])), call->inputs[i].name);
  strbuf_printf(source, ") { return (\n#line 1 \"expression\"\n%s\n); }\n#line 1 \"map.cu\"\n",
                call->expression);
  strbuf_puts(source, "constexpr int result_code = ptxvm::type_code<decltype(expression(");
  for (size_t i = 0; i < call->input_count; i++) strbuf_puts(source, i ? ", {}" : "{}");
  strbuf_puts(source, "))>(nullptr);\n");
}

// Adds one operand to the kernel's parameters and to the loop's arguments.
static void write_operand(strbuf *parameters, strbuf *arguments, size_t number, ptxvm_dtype dtype,
                          const map_access *access) {
  const char *type = type_name(dtype);
  if (!access) {
    strbuf_printf(parameters, ", Scalar<%s> scalar%zu", type, number);
    strbuf_printf(arguments, ", scalar%zu", number);
    return;
  }
  strbuf_printf(parameters, ", Axes<%u> axes%zu, char *data%zu", access->rank, number, number);
  strbuf_printf(arguments, ",\n    Array<%s, %u, %s, %u, %u>{axes%zu, data%zu}", type, access->rank,
                step_names[access->step], access->align, access->run_align, number, number);
}

static void write_loop(strbuf *source, const map_plan *plan) {
  if (plan->tiled)
    strbuf_printf(source, "Tiled<%u, %u, %u, %u, %u>", plan->threads, plan->run, plan->width,
                  plan->height, plan->halo);
  else
    strbuf_printf(source, "Flat<%s, %u, %u, %u, %s>", plan->wide_index ? "u64" : "u32",
                  plan->threads, plan->run, plan->passes, plan->splits ? "true" : "false");
}

void map_write_kernel(strbuf *source, const map_call *call, ptxvm_dtype output,
                      const map_plan *plan) {
  const char *loop = plan->tiled ? "tiled" : "flat";
  strbuf_printf(source,
                "#include \"%s.cuh\"\nusing namespace ptxvm;\n"
                "extern \"C\" __global__ void __launch_bounds__(%u, %u) %s(map_%s_domain domain",
                loop, plan->threads, plan->resident_blocks, map_family.kernel, loop);
  strbuf arguments = {0};
  const map_access *access = plan->accesses;
  write_operand(source, &arguments, 0, output, access++);
  for (size_t i = 0; i < call->input_count; i++)
    write_operand(source, &arguments, i + 1, map_input_dtype(&call->inputs[i]),
                  call->inputs[i].array ? access++ : NULL);
  strbuf_puts(source, ") {\n  ");
  write_loop(source, plan);
  strbuf_printf(source, "::run(domain%s);\n}\n", strbuf_text(&arguments));
  source->failed |= arguments.failed;
  strbuf_free(&arguments);
}
