// Copies tallies into lasting records, and sums those by source line.
#include "vm/observe/profile/records.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "loader/image/demangle.h"
#include "ptx/place.h"
#include "ptx/print.h"

enum { MOST_TEXT_BYTES = 512 };

uint64_t counts_cost(const ptxvm_profile_counts *counts) {
  return counts->instructions + counts->global_sectors + counts->shared_wavefronts;
}

const char *traffic_kind_name(traffic_kind kind) {
  static const char *const names[] = {"load",        "store",        "atomic",
                                      "shared load", "shared store", "shared atomic"};
  return names[kind];
}

// A file of PTX with no line information is its own source.
static ptx_place place_of(const instruction_tally *seen) {
  return (ptx_is_file_name(seen->module->name) && seen->module->file_count == 0
              ? ptx_best_place
              : ptx_source_place)(seen->module, seen->function, seen->instruction);
}

static ptxvm_status describe(arena *pool, const instruction_tally *seen,
                             instruction_record *record) {
  const ptx_instruction *instruction = seen->instruction;
  const ptx_place place = place_of(seen);
  ptx_opcode opcode = instruction->opcode;
  char text[MOST_TEXT_BYTES];
  ptx_format_instruction(seen->function, instruction, text, sizeof text);
  *record = (instruction_record){
      .text = arena_strdup(pool, text),
      .file = arena_strdup(pool, place.file ? place.file : ""),
      .line = place.line,
      .ptx_line = instruction->line,
      .instruction_class = ptx_instruction_class(instruction),
      .is_branch = opcode == PTX_OP_BRA || opcode == PTX_OP_BRX_IDX ||
                   (opcode == PTX_OP_CALL && instruction->operands[1].kind == PTX_OPERAND_REGISTER),
      .is_barrier = opcode == PTX_OP_BAR_SYNC || opcode == PTX_OP_BAR_RED ||
                    opcode == PTX_OP_BARRIER_CLUSTER_WAIT,
  };
  return record->text && record->file ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

static ptxvm_status add_instruction(arena *pool, const instruction_tally *seen,
                                    instruction_record *record) {
  if (!record->text) TRY(describe(pool, seen, record));
  event_counts_add(&record->counts, &seen->counts);
  if (!seen->worst || !access_is_worse(seen->worst, record->worst)) return PTXVM_OK;
  if (!record->worst) record->worst = arena_alloc(pool, sizeof *record->worst);
  if (!record->worst) return PTXVM_ERROR_OUT_OF_MEMORY;
  *record->worst = *seen->worst;
  return PTXVM_OK;
}

static ptxvm_status add_tally(arena *pool, kernel_record *kernel, const tally *counts) {
  if (counts->ran_out_of_memory) return error_no_memory();
  size_t old = kernel->capacity;
  TRY(mem_reserve(&kernel->instructions, &kernel->capacity, counts->capacity,
                  sizeof(instruction_record)));
  for (size_t i = old; i < kernel->capacity; i++) kernel->instructions[i] = (instruction_record){0};
  for (size_t i = 0; i < counts->capacity; i++)
    if (counts->instructions[i].instruction)
      TRY(add_instruction(pool, &counts->instructions[i], &kernel->instructions[i]));
  return PTXVM_OK;
}

static kernel_record *find_kernel(profile_records *records, const vm_kernel *launched) {
  const ptx_function *entry = vm_kernel_function(launched);
  kernel_record *kernel;
  LL_FOREACH (records->kernels, kernel)
    if (kernel->instruction_count == entry->instruction_count &&
        strcmp(kernel->view.symbol, entry->name) == 0)
      return kernel;
  char name[IMAGE_DEMANGLED_SIZE];
  kernel = arena_alloc(&records->pool, sizeof *kernel);
  if (!kernel) return NULL;
  kernel->instruction_count = entry->instruction_count;
  kernel->view.symbol = arena_strdup(&records->pool, entry->name);
  kernel->view.name =
      arena_strdup(&records->pool, image_demangle_into(entry->name, name) ? name : entry->name);
  if (!kernel->view.symbol || !kernel->view.name) return NULL;
  LL_APPEND(records->kernels, kernel);
  records->view.kernel_count++;
  return kernel;
}

ptxvm_status records_add_launch(profile_records *records, const vm_kernel *kernel,
                                const tally *tallies, const time_estimate *estimate) {
  kernel_record *record = find_kernel(records, kernel);
  if (!record) return PTXVM_ERROR_OUT_OF_MEMORY;
  record->view.launches++;
  estimate_add(&record->estimate, estimate);
  for (; tallies; tallies = tallies->next) TRY(add_tally(&records->pool, record, tallies));
  return PTXVM_OK;
}

static const ptxvm_profile_counts *sum(arena *pool, const instruction_record *first, size_t count) {
  ptxvm_profile_counts *total = arena_alloc(pool, sizeof *total);
  uint64_t *by_class = arena_array(pool, PTX_CLASS_COUNT, sizeof *by_class);
  if (!total || !by_class) return NULL;
  event_counts events = {0};
  for (size_t i = 0; i < count; i++) {
    uint64_t executed = first[i].counts.executed;
    event_counts_add(&events, &first[i].counts);
    by_class[first[i].instruction_class] += executed;
    total->branches += first[i].is_branch ? executed : 0;
    total->barriers += first[i].is_barrier ? executed : 0;
  }
  total->by_class = by_class;
  total->instructions = events.executed;
  total->active_lanes = events.lanes;
  total->divergent_branches = events.divergent;
  for (int kind = GLOBAL_LOAD; kind < SHARED_LOAD; kind++) {
    const traffic_sum *global = &events.traffic[kind];
    const traffic_sum *shared = &events.traffic[SHARED_LOAD + kind];
    total->global_requests += global->requests;
    total->global_sectors += global->actual;
    total->ideal_global_sectors += global->ideal;
    total->shared_requests += shared->requests;
    total->shared_wavefronts += shared->actual;
    total->bank_conflicts += shared->actual - shared->ideal;
  }
  return total;
}

static int compare_lines(const instruction_record *a, const instruction_record *b) {
  int by_file = strcmp(a->file, b->file);
  return by_file ? by_file : (a->line > b->line) - (a->line < b->line);
}

static int compare_instructions(const void *left, const void *right) {
  const instruction_record *a = left;
  const instruction_record *b = right;
  int by_line = compare_lines(a, b);
  return by_line ? by_line : (a->ptx_line > b->ptx_line) - (a->ptx_line < b->ptx_line);
}

static ptxvm_status summarise_kernel(arena *pool, kernel_record *kernel) {
  instruction_record *all = kernel->instructions;
  size_t count = 0;
  for (size_t i = 0; i < kernel->capacity; i++)
    if (all[i].text) all[count++] = all[i];
  if (count) qsort(all, count, sizeof *all, compare_instructions);

  const ptxvm_line_profile **views = arena_array(pool, count, sizeof(ptxvm_line_profile *));
  kernel->lines = arena_array(pool, count, sizeof *kernel->lines);
  kernel->view.counts = sum(pool, all, count);
  kernel->view.lines = views;
  if (!views || !kernel->lines || !kernel->view.counts) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (size_t start = 0, end = 0; start < count; start = end) {
    while (end < count && compare_lines(&all[start], &all[end]) == 0) end++;
    line_record *line = &kernel->lines[kernel->view.line_count];
    *line = (line_record){{all[start].file, all[start].line, sum(pool, all + start, end - start)},
                          all + start,
                          end - start};
    if (!line->view.counts) return PTXVM_ERROR_OUT_OF_MEMORY;
    views[kernel->view.line_count++] = &line->view;
  }
  TRY(records_explain_estimate(pool, kernel));
  return records_find_costs(pool, kernel);
}

static int compare_kernels(const kernel_record *a, const kernel_record *b) {
  return strcmp(a->view.symbol, b->view.symbol);
}

ptxvm_status records_summarise(profile_records *records) {
  arena *pool = &records->pool;
  const char **names = arena_array(pool, PTX_CLASS_COUNT, sizeof *names);
  const ptxvm_kernel_profile **views =
      arena_array(pool, records->view.kernel_count, sizeof(ptxvm_kernel_profile *));
  if (!names || !views) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (int i = 0; i < PTX_CLASS_COUNT; i++) names[i] = ptx_class_name((ptx_class)i);
  records->view = (ptxvm_profile){records->view.kernel_count, views, PTX_CLASS_COUNT, names};
  LL_SORT(records->kernels, compare_kernels);
  kernel_record *kernel;
  LL_FOREACH (records->kernels, kernel) {
    *views++ = &kernel->view;
    TRY(summarise_kernel(pool, kernel));
  }
  return PTXVM_OK;
}

void records_free(profile_records *records) {
  kernel_record *kernel;
  LL_FOREACH (records->kernels, kernel) mem_free(kernel->instructions);
  arena_free(&records->pool);
}
