// The cache on disk: damage, limits, failing disks, killed writers and many users at once.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "loader/jit/cache.h"
#include "loader/jit/toolkit.h"
#include "tests/loader/jit/fixture.h"

TestSuite(cache, .init = use_scratch_cache, .fini = ptxvm_shutdown);

static const char WARNS[] = "#warning look here\n__global__ void k(int *p) { *p = 7; }\n";

enum { CODE_BYTES = 40000 };

static jit_digest key_of(uint64_t number) {
  jit_digest key = jit_cache_new_key("test");
  jit_digest_add_number(&key, number);
  return key;
}

static void make_code(uint64_t number, uint64_t code[CODE_BYTES / 8]) {
  for (size_t i = 0; i < CODE_BYTES / 8; i++) code[i] = random_next(&number);
}

// An entry that needs no compiler, and whose contents follow from its number.
static void store(uint64_t number) {
  uint64_t code[CODE_BYTES / 8];
  make_code(number, code);
  const ptxvm_image_info info = {.kind = PTXVM_OUTPUT_CUBIN,
                                 .arch = "sm_90",
                                 .code = code,
                                 .code_size = CODE_BYTES,
                                 .log = ""};
  jit_record record;
  if (jit_record_make(&info, "made.cu", key_of(number), &record) != PTXVM_OK) abort();
  jit_cache_store(&record);
  jit_record_free(&record);
}

// Whether the entry is there. One that is there and wrong ends the process.
static bool find(uint64_t number) {
  jit_record record;
  if (!jit_cache_find(key_of(number), &record)) return false;
  uint64_t code[CODE_BYTES / 8];
  make_code(number, code);
  if (record.info.code_size != CODE_BYTES || memcmp(record.info.code, code, CODE_BYTES) != 0)
    abort();
  jit_record_free(&record);
  return true;
}

static bool is_on_disk(uint64_t number) {
  ptxvm_shutdown();
  return find(number);
}

static const char *path_of(uint64_t number) {
  char name[64];
  snprintf(name, sizeof name, "cache/images/%s", jit_digest_format(key_of(number)).text);
  return scratch_path(name);
}

static ptxvm_cache_info cache_info(void) {
  ptxvm_cache_info info = {0};
  REQUIRE_OK(ptxvm_cache_get_info(&info));
  return info;
}

static void count_damaged(void *count, const ptxvm_cache_entry *entry) {
  *(int *)count += entry->damaged;
}

static int damaged_count(void) {
  int count = 0;
  REQUIRE_OK(ptxvm_cache_list(count_damaged, &count));
  return count;
}

static pid_t start_child(void (*work)(uint64_t), uint64_t seed) {
  pid_t pid = fork();
  cr_assert_geq(pid, 0);
  if (pid > 0) return pid;
  work(seed);
  _exit(0);
}

static int end_of(pid_t pid) {
  int status = 0;
  cr_assert_eq(waitpid(pid, &status, 0), pid);
  return status;
}

static void compile_in_child(uint64_t unused) {
  (void)unused;
  if (ptxvm_image_compile(WARNS, NULL, &(ptxvm_image){0}) != PTXVM_OK) _exit(1);
}

Test(cache, a_hit_from_another_process_keeps_the_log_and_loads_no_compiler) {
  cr_assert_eq(end_of(start_child(compile_in_child, 0)), 0);
  ptxvm_image_info hit = compiled(WARNS, (ptxvm_compile_options){0});
  cr_assert(hit.from_cache);
  REQUIRE_CONTAINS(hit.log, "look here");
  REQUIRE_CONTAINS(hit.log, "registers");
  const jit_tool *nvrtc = NULL;
  REQUIRE_OK(jit_tool_find(JIT_TOOL_NVRTC, "sm_90", &nvrtc));
  cr_assert_null(dlopen(nvrtc->path, RTLD_LAZY | RTLD_NOLOAD));

  ptxvm_image_info fresh = compiled(WARNS, (ptxvm_compile_options){.no_cache = true});
  cr_assert_not_null(dlopen(nvrtc->path, RTLD_LAZY | RTLD_NOLOAD));
  cr_assert_eq(hit.code_size, fresh.code_size);
  cr_assert_arr_eq(hit.code, fresh.code, fresh.code_size);
}

Test(cache, any_damage_is_a_miss) {
  store(1);
  char *whole = NULL;
  size_t size = 0;
  const char *path = path_of(1);
  REQUIRE_OK(file_read(path, SIZE_MAX, &whole, &size));
  uint64_t seed = 1;
  for (size_t round = 0; round < 200; round++) {
    size_t at = round < 120 ? round : random_between(&seed, 0, size - 1); // All of the header.
    whole[at] ^= 0x10;
    REQUIRE_OK(file_write(path, whole, size));
    cr_assert_not(is_on_disk(1), "a flipped bit in byte %zu", at);
    whole[at] ^= 0x10;
    REQUIRE_OK(file_write(path, whole, at));
    cr_assert_not(is_on_disk(1), "cut to %zu bytes", at);
  }
  REQUIRE_OK(file_write(path_of(2), whole, size));
  cr_assert_not(is_on_disk(2), "a whole entry under another's name");
  mem_free(whole);
  cr_assert_eq(damaged_count(), 2);
  store(1);
  cr_assert(is_on_disk(1));
}

static void limit_file_size(rlim_t bytes) {
  const struct rlimit limit = {bytes, RLIM_INFINITY};
  setrlimit(RLIMIT_FSIZE, &limit);
}

static void die_on_signal(int number) {
  (void)number;
  raise(SIGKILL);
}

// The kernel signals the write that passes the limit, when the bytes before it are in the file.
static void die_while_writing(uint64_t written) {
  signal(SIGXFSZ, die_on_signal);
  limit_file_size(written);
  store(1);
}

Test(cache, a_writer_that_is_killed_midway_leaves_nothing_half_written) {
  const uint64_t moments[] = {1, 100, CODE_BYTES / 2, CODE_BYTES};
  for (size_t i = 0; i < COUNT_OF(moments); i++) {
    int status = end_of(start_child(die_while_writing, moments[i]));
    cr_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    cr_assert_eq(cache_info().entry_count, 0);
  }
  store(1);
  cr_assert(WIFSIGNALED(end_of(start_child(die_while_writing, CODE_BYTES / 2))));
  cr_assert(is_on_disk(1), "the older entry survives");
}

Test(cache, a_full_disk_only_makes_it_slower) {
  signal(SIGXFSZ, SIG_IGN);
  limit_file_size(100);
  ptxvm_image image;
  ptxvm_status status = ptxvm_image_compile(WARNS, NULL, &image);
  limit_file_size(RLIM_INFINITY);
  REQUIRE_OK(status);
  cr_assert_eq(cache_info().entry_count, 0);
  cr_assert(compiled(WARNS, (ptxvm_compile_options){0}).from_cache, "memory still has it");
}

Test(cache, a_folder_that_cannot_be_made_only_makes_it_slower) {
  scratch_file("cache", "a file is in the way");
  cr_assert_not(compiled(WARNS, (ptxvm_compile_options){0}).from_cache);
  ptxvm_shutdown();
  cr_assert_not(compiled(WARNS, (ptxvm_compile_options){0}).from_cache);
}

static void set_age(uint64_t number, time_t seconds) {
  const struct timespec then = {.tv_sec = time(NULL) - seconds};
  cr_assert_eq(utimensat(AT_FDCWD, path_of(number), (struct timespec[]){then, then}, 0), 0);
}

Test(cache, the_least_recently_used_entries_go_first) {
  setenv("PTXVM_CACHE_LIMIT", "200K", 1); // Five entries.
  for (uint64_t number = 0; number < 5; number++) {
    store(number);
    set_age(number, 1000 - (time_t)number);
  }
  cr_assert(is_on_disk(0));
  store(5);
  cr_assert(is_on_disk(0) && is_on_disk(4) && is_on_disk(5));
  cr_assert_not(is_on_disk(1));
  for (uint64_t number = 6; number < 40; number++) {
    if (number == 20) unlink(scratch_path("cache/images/tally"));
    store(number);
    cr_assert_leq(cache_info().bytes, 200 << 10);
  }
  cr_assert_geq(cache_info().entry_count, 4);
}

Test(cache, limits_are_read_with_their_units) {
  setenv("PTXVM_CACHE_LIMIT", "3GiB", 1);
  cr_assert_eq(cache_info().limit_bytes, UINT64_C(3) << 30);
  setenv("PTXVM_CACHE_LIMIT", "0", 1);
  store(1);
  cr_assert_eq(cache_info().entry_count, 0);
  setenv("PTXVM_CACHE_LIMIT", "lots", 1);
  REQUIRE_ERROR(ptxvm_cache_get_info(&(ptxvm_cache_info){0}), PTXVM_ERROR_INVALID_ARGUMENT,
                "'lots'");
}

Test(cache, clearing_removes_entries_and_nothing_else) {
  store(1);
  const char *stranger = scratch_file("cache/images/notes.txt", "mine");
  REQUIRE_OK(ptxvm_cache_clear());
  cr_assert_not(find(1));
  cr_assert_eq(cache_info().entry_count, 0);
  cr_assert_eq(access(stranger, F_OK), 0);
}

static void churn(uint64_t seed) {
  for (int step = 0; step < 150; step++) {
    uint64_t number = random_between(&seed, 0, 12);
    if (!find(number)) store(number);
    if (step % 10 == 9 && ptxvm_cache_clear() != PTXVM_OK) abort();
  }
}

Test(cache, processes_share_it) {
  setenv("PTXVM_CACHE_LIMIT", "200K", 1);
  pid_t children[4];
  for (size_t i = 0; i < COUNT_OF(children); i++) children[i] = start_child(churn, i);
  for (int look = 0; look < 50; look++) cr_assert_eq(damaged_count(), 0);
  for (size_t i = 0; i < COUNT_OF(children); i++) cr_assert_eq(end_of(children[i]), 0);
}

static void *churn_on_thread(void *seed) {
  churn(*(uint64_t *)seed);
  return NULL;
}

Test(cache, threads_share_it) {
  uint64_t seeds[] = {1, 2, 3, 4};
  pthread_t threads[COUNT_OF(seeds)];
  for (size_t i = 0; i < COUNT_OF(seeds); i++)
    cr_assert_eq(pthread_create(&threads[i], NULL, churn_on_thread, &seeds[i]), 0);
  for (size_t i = 0; i < COUNT_OF(seeds); i++) pthread_join(threads[i], NULL);
  cr_assert_eq(damaged_count(), 0);
}
