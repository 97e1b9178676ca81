// Finding a kernel's bugs on the built-in machine: bad addresses, unwritten memory, leaks, races,
// and barriers or warp operations that the wrong threads reach. Thread-safe.
#ifndef PTXVM_CHECK_H
#define PTXVM_CHECK_H

#include <ptxvm/report.h>

#ifdef __cplusplus
extern "C" {
#endif

// The values are stable. Later versions may add more.
typedef enum ptxvm_finding_kind {
  PTXVM_FINDING_OUT_OF_BOUNDS = 1,
  PTXVM_FINDING_MISALIGNED = 2,
  PTXVM_FINDING_USE_AFTER_FREE = 3,
  PTXVM_FINDING_INVALID_FREE = 4, // A kernel frees what device malloc did not give it.
  PTXVM_FINDING_LEAK = 5,
  PTXVM_FINDING_UNINITIALIZED_READ = 6,
  PTXVM_FINDING_RACE = 7,
  PTXVM_FINDING_BARRIER_DIVERGENCE = 8,
  PTXVM_FINDING_WARP_MASK = 9,
  PTXVM_FINDING_MBARRIER_BYTES = 10, // expect_tx does not match what the copies bring.
  PTXVM_FINDING_HOST_ACCESS = 11,    // The host dereferences device memory.
  PTXVM_FINDING_IGNORED_ERROR = 12,
} ptxvm_finding_kind;

// One thread at one instruction. No string is NULL; one that does not apply is empty.
typedef struct ptxvm_finding_site {
  const char *action;      // Such as "read", "write", "atomic", "barrier", "use" or "free".
  const char *instruction; // Such as "st.shared.f32".
  uint32_t block[3];
  uint32_t thread[3];
  uint32_t ptx_line;
  uint32_t source_line; // 0 without line information.
  const char *source_file;
  // Where no one thread is meant: a kernel, a copy or a fill with its stream, or the host. `block`
  // and `thread` are then zeros, and for all but a kernel so is `ptx_line`.
  const char *task;
} ptxvm_finding_site;

// A bug, as it first occurred. No string is NULL. Later versions may add fields at the end.
typedef struct ptxvm_finding {
  ptxvm_finding_kind kind;
  const char *message;
  const char *kernel;     // Demangled; empty for a leak of the host's.
  uint64_t count;         // How many occurrences were folded into this one.
  const char *space;      // "global", "shared", "local", "const", or empty.
  const char *allocation; // A variable's name, or such as "allocation 2"; or empty.
  uint64_t allocation_bytes;
  int64_t offset;                  // In the allocation; with none, the address.
  uint32_t parameter;              // The kernel's parameter that points into it, from 1; or 0.
  uint32_t access_bytes;           // For each thread.
  const ptxvm_finding_site *site;  // NULL for a leak of the host's.
  const ptxvm_finding_site *other; // A race's earlier side, or where other threads were; or NULL.
} ptxvm_finding;

// The findings of a report that has ended, in order of first occurrence. The report owns them.
PTXVM_API ptxvm_status ptxvm_report_get_findings(ptxvm_report report,
                                                 const ptxvm_finding *const **findings,
                                                 size_t *count);

#ifdef __cplusplus
}
#endif

#endif
