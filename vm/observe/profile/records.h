// What the profiler keeps of finished launches. It outlives their modules.
#ifndef VM_OBSERVE_PROFILE_RECORDS_H
#define VM_OBSERVE_PROFILE_RECORDS_H

#include <ptxvm/profile.h>

#include "base/arena.h"
#include "base/hash.h"
#include "vm/observe/profile/estimate/estimate.h"

typedef struct instruction_record {
  const char *text; // NULL if it never ran.
  const char *file;
  uint32_t line;
  uint32_t ptx_line;
  ptx_class instruction_class;
  bool is_branch;
  bool is_barrier;
  event_counts counts;
  worst_access *worst; // NULL unless it touched global or shared memory.
} instruction_record;

typedef struct line_record {
  ptxvm_line_profile view;
  const instruction_record *instructions;
  size_t instruction_count;
} line_record;

typedef struct kernel_record {
  ptxvm_kernel_profile view;
  uint32_t instruction_count;       // Of its entry function, to tell kernels of one name apart.
  instruction_record *instructions; // By serial; once summarised, those that ran, by line.
  size_t capacity;
  line_record *lines;
  time_estimate estimate; // Of all its launches.
  struct kernel_record *next;
} kernel_record;

typedef struct profile_records {
  arena pool;
  kernel_record *kernels; // Once summarised, by symbol.
  ptxvm_profile view;
} profile_records;

// Adds a launch of `kernel`, from the list of its blocks' tallies.
ptxvm_status records_add_launch(profile_records *records, const vm_kernel *kernel,
                                const tally *tallies, const time_estimate *estimate);

// Fills in the views. No launch may be added afterwards.
ptxvm_status records_summarise(profile_records *records);

void records_free(profile_records *records);

// Fills in a kernel's findings, from its lines.
ptxvm_status records_find_costs(arena *pool, kernel_record *kernel);

// Fills in the view of its estimate.
ptxvm_status records_explain_estimate(arena *pool, kernel_record *kernel);

// A rough share of the time: instructions issued, plus the sectors and turns that memory took.
uint64_t counts_cost(const ptxvm_profile_counts *counts);

// "store" or "shared load".
const char *traffic_kind_name(traffic_kind kind);

#endif
