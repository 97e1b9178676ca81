// Handle tables: stale, foreign and racing uses.
#include "base/handle.h"

#include "base/mem.h"
#include "tests/support/support.h"

static handle_table buffers = HANDLE_TABLE(HANDLE_BUFFER);
static handle_table streams = HANDLE_TABLE(HANDLE_STREAM);

static ptxvm_status use(handle_table *table, uint64_t bits) {
  if (!handle_pin(table, bits)) return ptxvm_last_error()->status;
  handle_unpin(table, bits);
  return PTXVM_OK;
}

Test(handle, a_reused_slot_does_not_revive_its_old_handle) {
  int first;
  int second;
  uint64_t old;
  uint64_t fresh;
  REQUIRE_OK(handle_create(&buffers, &first, &old));
  cr_assert_eq(handle_release(&buffers, old), &first);
  REQUIRE_OK(handle_create(&buffers, &second, &fresh));
  REQUIRE_ERROR(use(&buffers, old), PTXVM_ERROR_INVALID_HANDLE, "stale");
  cr_assert_null(handle_release(&buffers, old));
  cr_assert_eq(handle_release(&buffers, fresh), &second);
}

Test(handle, zero_foreign_and_random_handles_are_errors) {
  int object;
  uint64_t bits;
  REQUIRE_OK(handle_create(&buffers, &object, &bits));
  REQUIRE_ERROR(use(&buffers, 0), PTXVM_ERROR_INVALID_HANDLE, "zero");
  REQUIRE_ERROR(use(&streams, bits), PTXVM_ERROR_INVALID_HANDLE, "kind is buffer");
  uint64_t seed = 1;
  for (int i = 0; i < 10000; i++)
    REQUIRE_ERROR(use(&buffers, random_next(&seed)), PTXVM_ERROR_INVALID_HANDLE, "handle");
}

Test(handle, many_handles_keep_their_objects_and_die_at_a_reset) {
  static char objects[5000];
  static uint64_t handles[5000];
  for (size_t i = 0; i < 5000; i++) REQUIRE_OK(handle_create(&buffers, &objects[i], &handles[i]));
  size_t seen = 0;
  for (uint64_t bits = handle_next(&buffers, 0); bits; bits = handle_next(&buffers, bits))
    cr_assert_eq(handle_release(&buffers, bits), &objects[seen++]);
  cr_assert_eq(seen, 5000);

  handle_table_reset(&buffers);
  cr_assert_eq(mem_live_blocks(), 0);
  uint64_t fresh;
  REQUIRE_OK(handle_create(&buffers, objects, &fresh));
  REQUIRE_ERROR(use(&buffers, handles[0]), PTXVM_ERROR_INVALID_HANDLE, "stale");
}

static _Atomic uint64_t contested;
static atomic_bool finished;
static atomic_int dead_objects_seen;

static void *keep_using(void *unused) {
  while (!finished) {
    uint64_t bits = contested;
    const bool *alive = handle_pin(&buffers, bits);
    if (!alive) continue;
    dead_objects_seen += !*alive;
    handle_unpin(&buffers, bits);
  }
  return unused;
}

Test(handle, a_release_waits_for_users) {
  static bool alive[20000];
  pthread_t user;
  cr_assert_eq(pthread_create(&user, NULL, keep_using, NULL), 0);
  for (size_t i = 0; i < COUNT_OF(alive); i++) {
    uint64_t bits;
    alive[i] = true;
    REQUIRE_OK(handle_create(&buffers, &alive[i], &bits));
    contested = bits;
    *(bool *)handle_release(&buffers, bits) = false;
  }
  finished = true;
  pthread_join(user, NULL);
  cr_assert_eq(dead_objects_seen, 0);
}
