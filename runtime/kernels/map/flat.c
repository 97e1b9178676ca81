// Plans the flat loop, which needs no shared memory, for maps whose arrays all run the same way.
#include "base/error.h"
#include "runtime/kernels/map/geometry.h"
#include "runtime/kernels/map/work.h"

enum {
  VECTOR_BYTES = 16,
  LINE_BYTES = 128,
  THREADS = 256,
  BYTES_PER_THREAD = 32, // Read plus written: enough in flight to hide the memory's latency.
  SHORTEST_ROW = 256,    // In shorter ones too many runs would cross a row's end.
};

_Static_assert(LAYOUT_PERIOD % LINE_BYTES == 0, "a phase says where the lines start");

typedef struct flat_plan {
  uint32_t run, passes; // A thread takes `passes` runs of `run` elements.
  bool wide_index;
  bool splits; // Whether a run can cross a row's end.
  map_flat_domain domain;
} flat_plan;

bool flat_suits(const layout *all) {
  bool in_step = all->rank == 1 || all->extents[0] >= SHORTEST_ROW, is_aligned = true;
  for (int i = 0; i < all->count; i++) {
    const operand *one = &all->operands[i];
    if (i > 0 && one->role != OPERAND_INPUT) return false;
    in_step &= one->strides[0] == one->size || one->strides[0] == 0;
    is_aligned &= operand_is_aligned(one);
  }
  for (int axis = 1; axis < all->rank; axis++)
    in_step &= all->operands[0].strides[axis] ==
               all->operands[0].strides[axis - 1] * all->extents[axis - 1];
  return (in_step && !layout_far_repeats(all)) || !is_aligned;
}

static void set_divisor(map_axis *axis, bool wide_index) {
  axis->shift = axis->extent > 1 ? 64 - (uint32_t)__builtin_clzll(axis->extent - 1) : 0;
  unsigned __int128 excess = (UINT64_C(1) << axis->shift) - axis->extent;
  axis->magic = (uint64_t)((excess << (wide_index ? 64 : 32)) / axis->extent) + 1;
}

// The largest power of two, up to a vector, that divides all that was ORed into `bits`.
static uint32_t alignment(uint64_t bits) { return 1U << __builtin_ctzll(bits | VECTOR_BYTES); }

// Runs start where the output's flat index, less the head, is a multiple of their length.
static uint32_t run_alignment(const layout *all, const operand *one, const flat_plan *flat) {
  uint64_t bits = (one->phase + flat->domain.head * one->size) | (uint64_t)flat->run * one->size;
  int64_t dense_stride = one->size;
  for (int axis = 0; axis < all->rank; dense_stride *= all->extents[axis++])
    bits |= (uint64_t)(one->strides[axis] - dense_stride);
  return alignment(bits);
}

// Adds an array's axes, merged wherever its own strides allow, to the plan, its members to
// `members`, and its Array to `arguments`.
static void describe(const map_work *work, int number, flat_plan *flat, kernel_launch *launch,
                     strbuf *members, strbuf *arguments) {
  const layout *all = &work->all;
  const operand *one = &all->operands[number];
  map_axis axes[BOX_AXES] = {{.stride = one->strides[0], .extent = 1}};
  uint32_t rank = 1;
  for (int axis = 0; axis < all->rank; axis++) {
    if (one->strides[axis] != axes[rank - 1].stride * (int64_t)axes[rank - 1].extent)
      axes[rank++] = (map_axis){.stride = one->strides[axis], .extent = 1};
    axes[rank - 1].extent *= (uint64_t)all->extents[axis];
  }
  for (uint32_t axis = 0; axis < rank; axis++) set_divisor(&axes[axis], flat->wide_index);
  launch_add_to_plan(launch, axes, rank * sizeof *axes);
  flat->splits |= rank > 1 && (axes[0].extent | flat->domain.head) % flat->run != 0;

  const bool is_unit = one->strides[0] == one->size;
  const uint32_t align = alignment(one->phase | one->size);
  strbuf_printf(members, " ptxvm::Axes<%u> axes%d;", rank, number);
  strbuf_printf(arguments, ",\n    Array<%s, %u, MAP_STEP_%s, %u, %u>{plan.axes%d, data%d}",
                expression_element_type(work->arrays[number].dtype), rank,
                is_unit           ? "UNIT"
                : one->strides[0] ? "ANY"
                                  : "ZERO",
                align, is_unit ? run_alignment(all, one, flat) : align, number, number);
}

// A run of the widest type is one vector, so that every access of a warp is contiguous.
static flat_plan plan_loop(const layout *all, uint64_t count) {
  const operand *out = &all->operands[0];
  uint64_t widest = 1, streamed = 0;
  for (int i = 0; i < all->count; i++) {
    const uint64_t size = all->operands[i].size;
    widest = max_u64(widest, size);
    if (layout_operand_bytes(all, i) == count * size) streamed += size;
  }
  flat_plan flat = {.run = (uint32_t)(VECTOR_BYTES / widest), .wide_index = count > INT32_MAX};
  flat.passes =
      (uint32_t)ceil_div(BYTES_PER_THREAD, max_u64(flat.run * streamed, VECTOR_BYTES / 2));
  const uint64_t per_block = (uint64_t)THREADS * flat.run * flat.passes;
  const bool can_align = out->strides[0] == out->size && operand_is_aligned(out);
  map_flat_domain *domain = &flat.domain;
  domain->count = count;
  domain->head = can_align ? min_u64(-(uint64_t)out->phase % LINE_BYTES / out->size, count) : 0;
  domain->body = (count - domain->head) / per_block * per_block;
  domain->edge_blocks = ceil_div(count - domain->body, THREADS);
  return flat;
}

ptxvm_status flat_plan_launch(const map_work *work, kernel_plan *plan) {
  flat_plan flat = plan_loop(&work->all, work->arrays[0].count);
  const uint64_t blocks =
      flat.domain.edge_blocks + flat.domain.body / THREADS / flat.run / flat.passes;
  if (blocks > INT32_MAX)
    return error_set(PTXVM_ERROR_LIMIT, "the output is too large for one launch");
  plan->launch.shapes[0].blocks = (uint32_t)blocks;
  plan->launch.shapes[0].threads = THREADS;
  launch_add_to_plan(&plan->launch, &flat.domain, sizeof flat.domain);

  strbuf *source = &plan->source, arguments = {0};
  strbuf_puts(source, "#include \"flat.cuh\"\nstruct Plan { map_flat_domain domain;");
  describe(work, 0, &flat, &plan->launch, source, &arguments);
  for (size_t i = 0; i < work->scope.count; i++)
    if (work->operand_of[i] >= 0)
      describe(work, work->operand_of[i], &flat, &plan->launch, source, &arguments);
    else if (work->names[i].used)
      strbuf_printf(&arguments, ", scalar%zu", i);
  strbuf_printf(source, " };\nconstexpr int THREADS = %d;\n", THREADS);
  work_write_heading(work, map_family.kernels[0], "THREADS", "const Plan plan", source);
  strbuf_printf(source, "  Flat<%s, THREADS, %u, %u, %s>::run(plan.domain%s);\n}\n",
                flat.wide_index ? "u64" : "u32", flat.run, flat.passes,
                flat.splits ? "true" : "false", strbuf_text(&arguments));
  source->failed |= arguments.failed;
  strbuf_free(&arguments);
  return PTXVM_OK;
}
