// Runs the self-checking kernels, optimised and not, on the device that PTXVM_DEVICE names.
#include <ptxvm/driver.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/macros.h"
#include "tests/support/support.h"

typedef struct kernel_case {
  const char *name;
  ptxvm_launch_options shape;
} kernel_case;

#define SHAPE(blocks, ...) .grid = {blocks, 1, 1}, .block = {__VA_ARGS__}

static const kernel_case flow_cases[] = {
    {"reconverges_after_branches_and_loops", {SHAPE(2, 320, 1, 1)}},
    {"enters_a_loop_in_its_middle", {SHAPE(1, 77, 1, 1)}},
    {"jumps_through_a_table", {SHAPE(1, 300, 1, 1)}},
    {"locks_within_a_warp", {SHAPE(1, 264, 1, 1)}}, // The time grows as the square of the threads.
    {"locks_within_a_warp", {SHAPE(3, 40, 1, 1)}},
    {"hands_a_token_backwards", {SHAPE(2, 300, 1, 1)}},
    {"waits_for_a_later_block", {SHAPE(60, 64, 1, 1)}},
    {"recurses_and_calls_virtually", {SHAPE(2, 7, 6, 7)}},
    {"passes_structs_by_value", {SHAPE(2, 270, 1, 1)}},
    {"allocates_on_the_stack_and_heap", {SHAPE(3, 100, 1, 1)}},
    {"wraps_index_arithmetic", {SHAPE(1, 300, 1, 1)}},
    {"wraps_index_arithmetic", {SHAPE(1, 24, 13, 2)}},
    {"branches_on_thread_indices", {SHAPE(1, 330, 1, 1)}},
    {"reaches_each_space_generically", {SHAPE(2, 40, 3, 1)}},
};

static const kernel_case sync_cases[] = {
    {"shuffles_from_different_places", {SHAPE(2, 288, 1, 1)}},
    {"reduces_at_barriers", {SHAPE(2, 530, 1, 1)}},
    {"pairs_warps_at_named_barriers", {SHAPE(2, 64, 1, 1)}},
    {"pairs_warps_at_named_barriers", {SHAPE(2, 512, 1, 1)}},
    {"works_in_tiles_and_coalesced_groups", {SHAPE(3, 384, 1, 1)}},
    {"synchronises_the_grid", {SHAPE(100, 96, 1, 1), .cooperative = true}},
    {"shares_memory_in_a_cluster", {SHAPE(12, 288, 1, 1), .cluster = {4, 1, 1}}},
    {"copies_asynchronously", {SHAPE(2, 320, 1, 1)}},
};

static void run_case(ptxvm_context context, ptxvm_module module, const kernel_case *c) {
  uint32_t cells[64] = {0};
  ptxvm_buffer buffer;
  ptxvm_function function;
  REQUIRE_OK(
      ptxvm_buffer_create(context, sizeof cells, &(ptxvm_buffer_options){.zeroed = true}, &buffer));
  REQUIRE_OK(ptxvm_module_get_function(module, c->name, &function));
  REQUIRE_OK(ptxvm_function_launch(function, &c->shape, PTXVM_ARGS(ptxvm_arg_buffer(buffer))));
  REQUIRE_OK(ptxvm_buffer_read(buffer, 0, cells, sizeof cells, (ptxvm_stream){0}));
  const ptxvm_dim3 block = c->shape.block;
  cr_expect_eq(cells[0], 0, "%s failed its check at line %u", c->name, cells[0]);
  cr_expect_eq(cells[1], c->shape.grid.x * block.x * block.y * block.z, "%s: %u threads finished",
               c->name, cells[1]);
}

static void run_cases(const char *file, const kernel_case *cases, size_t count) {
  char path[128];
  snprintf(path, sizeof path, "tests/vm/interpret/%s.ptx", file);
  ptxvm_context context;
  ptxvm_module module;
  const ptxvm_context_info *info = NULL;
  REQUIRE_OK(ptxvm_context_create(NULL, &context));
  REQUIRE_OK(ptxvm_context_get_info(context, &info));
  if (info->device->compute_major < 9) cr_skip_test("these kernels need compute capability 9.0");
  REQUIRE_OK(ptxvm_module_load_file(context, path, NULL, &module));
  for (size_t i = 0; i < count; i++) run_case(context, module, &cases[i]);
  ptxvm_shutdown();
}

Test(kernels, control_flow) { run_cases("flow", flow_cases, COUNT_OF(flow_cases)); }
Test(kernels, control_flow_unoptimised) {
  run_cases("flow_debug", flow_cases, COUNT_OF(flow_cases));
}
Test(kernels, synchronisation) { run_cases("sync", sync_cases, COUNT_OF(sync_cases)); }
Test(kernels, synchronisation_unoptimised) {
  run_cases("sync_debug", sync_cases, COUNT_OF(sync_cases));
}

Test(kernels, without_vector_instructions) {
  setenv("PTXVM_VM_PORTABLE", "1", true);
  run_cases("flow", flow_cases, COUNT_OF(flow_cases));
  run_cases("sync", sync_cases, COUNT_OF(sync_cases));
}

Test(kernels, on_one_host_thread) {
  setenv("PTXVM_VM_THREADS", "1", true);
  run_cases("flow", flow_cases, COUNT_OF(flow_cases));
  run_cases("sync", sync_cases, COUNT_OF(sync_cases));
}
