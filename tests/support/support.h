// What every Criterion test shares: checks on statuses, scratch files, seeded random numbers and an
// allocator that fails on request.
#ifndef TESTS_SUPPORT_SUPPORT_H
#define TESTS_SUPPORT_SUPPORT_H

#include <criterion/criterion.h>
#include <ptxvm/core.h>

// Ends the test unless `call` succeeds.
#define REQUIRE_OK(call) require_status((call), PTXVM_OK, "", #call, __FILE__, __LINE__)

// Ends the test unless `call` fails with `status` and a message that contains `text`.
#define REQUIRE_ERROR(call, status, text)                                                          \
  require_status((call), (status), (text), #call, __FILE__, __LINE__)

void require_status(ptxvm_status got, ptxvm_status wanted, const char *text, const char *call,
                    const char *file, int line);

// A path in this test's own folder, which is removed when the test ends. The string lasts as long.
const char *scratch_path(const char *name);

// Writes `text` there, and returns the path.
const char *scratch_file(const char *name, const char *text);

// The next number of the sequence that `*state` seeds.
uint64_t random_next(uint64_t *state);

// A number from `low` to `high`, both included.
uint64_t random_between(uint64_t *state, uint64_t low, uint64_t high);

// How many cases a property test tries: PTXVM_TEST_CASES, or else `usual`.
uint64_t test_cases(uint64_t usual);

// Runs `job` again and again, failing its first allocation, then its second, and so on, until it
// meets no failure. Each run must succeed or report that memory ran out, and after ptxvm_shutdown
// must have leaked nothing. Returns the number of allocations that were failed.
size_t fail_each_allocation(ptxvm_status (*job)(void *user), void *user);

#endif
