// When the array kernels compile, and that compiling in the background disturbs nothing.
#include <pthread.h>
#include <ptxvm/kernels.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/background.h"
#include "runtime/kernels/permute/choice.h"
#include "tests/support/support.h"

enum { BYTES = 1 << 20 };

static ptxvm_context context;
static ptxvm_buffer from, to;

static void open_context(void) {
  REQUIRE_OK(ptxvm_context_create(NULL, &context));
  REQUIRE_OK(ptxvm_buffer_create(context, BYTES, &(ptxvm_buffer_options){.zeroed = true}, &from));
  REQUIRE_OK(ptxvm_buffer_create(context, BYTES, NULL, &to));
}

static void open_with_empty_cache(void) {
  setenv("PTXVM_CACHE_DIR", scratch_path("cache"), 1);
  open_context();
}

TestSuite(launches, .init = open_with_empty_cache, .fini = ptxvm_shutdown);

// A transpose, a map and a reduction of one matrix.
static void use_shape(uint64_t rows, uint64_t columns, ptxvm_dtype moved, size_t offset) {
  ptxvm_array in = ptxvm_matrix(from, moved, rows, columns, 0);
  ptxvm_array out = ptxvm_matrix(to, moved, columns, rows, 0);
  in.offset = offset;
  REQUIRE_OK(ptxvm_transpose(&out, &in, PTXVM_NO_STREAM));
  const ptxvm_map_input input = {.name = "a", .array = &in};
  in.dtype = PTXVM_DTYPE_U8;
  out = ptxvm_matrix(to, PTXVM_DTYPE_F32, rows, columns, columns + offset);
  REQUIRE_OK(ptxvm_map(&out, "a + 1", &input, 1, PTXVM_NO_STREAM));
  out.shape[0] = 1;
  REQUIRE_OK(ptxvm_reduce(&out, PTXVM_REDUCE_MAX, "a", &input, 1, (int[]){0}, 1, PTXVM_NO_STREAM));
}

static uint64_t compiled(void) {
  ptxvm_cache_info info = {0};
  REQUIRE_OK(ptxvm_cache_get_info(&info));
  return info.entry_count;
}

static sem_t gate;

static void wait_at_gate(void *unused) {
  (void)unused;
  sem_wait(&gate);
}

static void do_nothing(void *unused) { (void)unused; }

static void wait_for_jobs(void) {
  background_job last = {.run = do_nothing};
  background_post(&last);
  while (!background_is_done(&last)) usleep(1000);
}

// The background is held up, so whatever is compiled meanwhile was waited for.
Test(launches, no_new_shape_type_or_alignment_waits_for_the_compiler) {
  background_job blocker = {.run = wait_at_gate};
  sem_init(&gate, 0, 0);
  use_shape(2, 3, PTXVM_DTYPE_F32, 0);
  const uint64_t general = compiled();
  background_post(&blocker);
  for (int round = 0; round < 2; round++) use_shape(300, 301, PTXVM_DTYPE_F16, 0);
  use_shape(3, 20011, PTXVM_DTYPE_C128, 5);
  use_shape(511, 200, PTXVM_DTYPE_U8, 1);
  cr_assert_eq(compiled(), general);
  sem_post(&gate);
  wait_for_jobs();
  cr_assert_geq(compiled(), general + 3, "the shape that recurred has its three kernels");
}

static ptxvm_function function_for_transpose(void) {
  static const permute_problem problem = {2, 4, {256, 256}, {{300, {1200, 4}}, {300, {4, 1200}}}};
  const launch_request request = {&problem, sizeof problem, permute_plan_launch, .bytes = 360000};
  kernel_launch launch;
  REQUIRE_OK(launch_find(context, &request, &launch));
  return launch.functions[0];
}

Test(launches, a_shape_that_recurs_gets_its_own_kernel) {
  const ptxvm_function general = function_for_transpose();
  cr_assert_eq(function_for_transpose().bits, general.bits);
  wait_for_jobs();
  const ptxvm_function_info *info;
  REQUIRE_OK(ptxvm_function_get_info(function_for_transpose(), &info));
  cr_assert_str_eq(info->name, "permute_tiles");
}

static void *use_shapes(void *unused) {
  for (int round = 0; round < 6; round++) use_shape(300, 290 + round % 2, PTXVM_DTYPE_U8, 0);
  return unused;
}

Test(launches, threads_a_fork_and_a_release_may_meet_a_compile) {
  pthread_t other;
  use_shape(2, 3, PTXVM_DTYPE_F32, 0);
  cr_assert_eq(pthread_create(&other, NULL, use_shapes, NULL), 0);
  use_shapes(NULL);
  pthread_join(other, NULL);
  int status = 1;
  const pid_t child = fork();
  if (child == 0) _exit(0);
  cr_assert(waitpid(child, &status, 0) == child && status == 0);
  REQUIRE_OK(ptxvm_context_release(context));
  open_context();
  use_shapes(NULL);
}

Test(launches, a_wrong_setting_is_named) {
  setenv("PTXVM_SPECIALISE", "always", 1);
  REQUIRE_ERROR(launch_set_mode(context, LAUNCH_WAITS), PTXVM_ERROR_INVALID_ARGUMENT, "'always'");
}
