// The life of the process: long runs, fork and exit.
#include <malloc.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/runtime/driver/fixture.h"

TestSuite(process, .fini = close_context);

static _Thread_local size_t allocations_here;
static atomic_long bytes_held;

static void *count_allocation(void *user, size_t bytes) {
  (void)user;
  void *block = malloc(bytes);
  allocations_here++;
  bytes_held += (long)malloc_usable_size(block);
  return block;
}

static void count_release(void *user, void *block) {
  (void)user;
  bytes_held -= (long)malloc_usable_size(block);
  free(block);
}

static void *count_reallocation(void *user, void *block, size_t bytes) {
  void *moved = count_allocation(user, bytes);
  memcpy(moved, block, min_u64(bytes, malloc_usable_size(block)));
  count_release(user, block);
  return moved;
}

static void open_counted_context(void) {
  REQUIRE_OK(ptxvm_set_allocator(&(ptxvm_allocator){
      .allocate = count_allocation, .reallocate = count_reallocation, .release = count_release}));
  open_context();
}

static ptxvm_status cycle(unsigned number, ptxvm_buffer whole) {
  ptxvm_buffer buffer;
  ptxvm_event event;
  ptxvm_stream stream;
  ptxvm_module module;
  if (number % 5000 == 0)
    return ptxvm_module_load(context, basic_ptx, strlen(basic_ptx), NULL, &module) ||
           ptxvm_module_release(module);
  if (number % 500 == 0)
    return ptxvm_stream_create(context, NULL, &stream) || ptxvm_stream_release(stream);
  if (number % 250 == 0)
    return ptxvm_buffer_create(context, 256, NULL, &buffer) || ptxvm_buffer_release(buffer);
  if (number % 50 == 0)
    return ptxvm_buffer_create(context, 256, &(ptxvm_buffer_options){.kind = PTXVM_MEMORY_POOLED},
                               &buffer) ||
           ptxvm_buffer_release(buffer);
  if (number % 2) return ptxvm_event_create(context, NULL, &event) || ptxvm_event_release(event);
  return ptxvm_buffer_view(whole, 0, 4, &buffer) || ptxvm_buffer_release(buffer);
}

Test(process, a_million_cycles_hold_memory_flat) {
  open_counted_context();
  ptxvm_buffer whole = new_ints(1, PTXVM_MEMORY_DEVICE);
  long early = 0;
  for (unsigned number = 0; number < 1000000; number++) {
    if (cycle(number, whole)) cr_assert_fail("cycle %u: %s", number, ptxvm_last_error()->message);
    if (number != 20000) continue;
    REQUIRE_OK(ptxvm_context_synchronize(context));
    early = bytes_held;
  }
  REQUIRE_OK(ptxvm_context_synchronize(context));
  cr_assert_leq(bytes_held, early + 4096);
}

// The machine shares the allocator and copies each launch, so it is compared with a bare launch.
Test(process, a_checked_launch_allocates_nothing) {
  open_counted_context();
  ptxvm_function add = basic_kernel("add");
  ptxvm_buffer values = new_ints(1, PTXVM_MEMORY_DEVICE);
  const ptxvm_function_info *info = NULL;
  const ptxvm_context_info *owner = NULL;
  REQUIRE_OK(ptxvm_function_get_info(add, &info));
  REQUIRE_OK(ptxvm_context_get_info(context, &owner));
  REQUIRE_OK(launch_add(add, values, 1, 1, PTXVM_NO_STREAM));
  cr_assert(!drv_cuCtxSetCurrent(driver, owner->raw) && !drv_cuCtxSynchronize(driver));

  size_t before = allocations_here;
  void *params[] = {&(uint64_t){info_of(values)->address}, &(int){1}, &(int){1}};
  cr_assert(!drv_cuLaunchKernel(driver, info->raw, 1, 1, 1, 64, 1, 1, 0, NULL, params, NULL));
  size_t bare = allocations_here - before;
  REQUIRE_OK(ptxvm_context_synchronize(context));
  before = allocations_here;
  REQUIRE_OK(launch_add(add, values, 1, 1, PTXVM_NO_STREAM));
  cr_assert_eq(allocations_here - before, bare);
  cr_assert(device->is_vm || bare == 0);
  cr_assert_eq(read_int(values, 0), 3);
}

// Assertions cannot work in a child, so it answers with its exit code.
static void require_child_succeeds(int (*child)(void)) {
  pid_t process = fork();
  if (process == 0) exit(child());
  int status = -1;
  cr_assert_eq(waitpid(process, &status, 0), process);
  cr_assert_eq(status, 0, "the child's status is %#x", status);
}

static ptxvm_buffer inherited;

static bool blames_fork(ptxvm_status status) {
  return status == PTXVM_ERROR_INVALID_STATE && strstr(ptxvm_last_error()->message, "forked");
}

static int use_inherited_handles(void) {
  ptxvm_context fresh;
  bool refused = blames_fork(ptxvm_buffer_fill(inherited, 0, 4, "x", 1, PTXVM_NO_STREAM)) &&
                 blames_fork(ptxvm_buffer_release(inherited)) &&
                 blames_fork(ptxvm_context_release(context)) &&
                 blames_fork(ptxvm_context_create(NULL, &fresh));
  ptxvm_shutdown();
  _exit(!refused);
}

Test(process, a_forked_child_gets_errors_and_the_parent_carries_on) {
  open_context();
  inherited = new_ints(1, PTXVM_MEMORY_DEVICE);
  require_child_succeeds(use_inherited_handles);
  cr_assert_eq(read_int(inherited, 0), 0);
}

static ptxvm_module late_module;
static ptxvm_stream late_stream;

static void release_late(void) {
  _exit(ptxvm_buffer_release(inherited) || ptxvm_module_release(late_module) ||
        ptxvm_stream_release(late_stream) || ptxvm_context_release(context));
}

// The handler is registered first, so it runs after the driver's own has shut the driver down.
static int exit_with_handles(void) {
  ptxvm_function add;
  if (atexit(release_late) || ptxvm_context_create(NULL, &context) ||
      ptxvm_buffer_create(context, 4, NULL, &inherited) ||
      ptxvm_stream_create(context, NULL, &late_stream) ||
      ptxvm_module_load(context, basic_ptx, strlen(basic_ptx), NULL, &late_module) ||
      ptxvm_module_get_function(late_module, "add", &add) ||
      launch_add(add, inherited, 1, 1, late_stream))
    _exit(2);
  return 3;
}

Test(process, handles_can_be_released_during_exit) { require_child_succeeds(exit_with_handles); }
