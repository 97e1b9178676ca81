// Picks the few things that cost a kernel most, and says them in plain words.
#include <string.h>

#include "base/strbuf.h"
#include "ptx/place.h"
#include "vm/observe/profile/records.h"

enum { MOST_FINDINGS = 5 };

// A finding must waste this share of the kernel's cost, and be this much worse than the ideal.
static const double least_share = 0.02;
static const double least_excess = 1.2;

typedef enum finding_kind { FINDING_TRAFFIC, FINDING_BRANCH, FINDING_IDLE_LANES } finding_kind;

typedef struct finding {
  double waste; // In the units of counts_cost.
  finding_kind kind;
  traffic_kind traffic;
  const instruction_record *place;
  event_counts counts;
} finding;

typedef struct ranking {
  const kernel_record *kernel;
  finding best[MOST_FINDINGS + 1];
  size_t count;
} ranking;

static void offer(ranking *list, finding candidate) {
  if (candidate.waste < least_share * (double)counts_cost(list->kernel->view.counts)) return;
  size_t at = list->count;
  for (; at > 0 && list->best[at - 1].waste < candidate.waste; at--)
    list->best[at] = list->best[at - 1];
  list->best[at] = candidate;
  list->count = min_u64(list->count + 1, MOST_FINDINGS);
}

// The instructions that would not have been issued, had every warp been full.
static double idle_cost(const ptxvm_profile_counts *counts) {
  return (double)counts->instructions - (double)counts->active_lanes / WARP_LANES;
}

static void judge_place(ranking *list, const instruction_record *first, size_t count) {
  const ptxvm_profile_counts *kernel = list->kernel->view.counts;
  event_counts all = {0};
  event_counts splitting = {0};
  for (size_t i = 0; i < count; i++) {
    event_counts_add(&all, &first[i].counts);
    if (first[i].counts.divergent) event_counts_add(&splitting, &first[i].counts);
  }
  for (int kind = 0; kind < TRAFFIC_KINDS; kind++) {
    const traffic_sum *sum = &all.traffic[kind];
    if (sum->requests && (double)sum->actual >= least_excess * (double)sum->ideal)
      offer(list, (finding){(double)(sum->actual - sum->ideal), FINDING_TRAFFIC, (traffic_kind)kind,
                            first, all});
  }
  // The idle lanes are charged to the branches, in proportion to how often each splits a warp.
  if (splitting.divergent) {
    double share = (double)splitting.divergent / (double)kernel->divergent_branches;
    offer(list,
          (finding){.waste = share * idle_cost(kernel), FINDING_BRANCH, .place = first, splitting});
  }
}

static void append_place(strbuf *text, const kernel_record *kernel,
                         const instruction_record *place) {
  const char *last_file = kernel->lines[kernel->view.line_count - 1].view.file;
  const line_record *first = &kernel->lines[kernel->lines[0].view.line == 0];
  const char *slash = strrchr(place->file, '/');
  if (!place->line)
    strbuf_printf(text, "PTX line %u: ", place->ptx_line);
  else if (strcmp(first->view.file, last_file) == 0)
    strbuf_printf(text, "%sline %u: ", ptx_is_file_name(place->file) ? "PTX " : "", place->line);
  else
    strbuf_printf(text, "%s line %u: ", slash ? slash + 1 : place->file, place->line);
}

static double ratio(uint64_t a, uint64_t b) { return (double)a / (double)b; }

static void append_finding(strbuf *text, const kernel_record *kernel, const finding *found) {
  const ptxvm_profile_counts *total = kernel->view.counts;
  const traffic_sum *sum = &found->counts.traffic[found->traffic];
  if (found->place) append_place(text, kernel, found->place);
  if (found->kind == FINDING_IDLE_LANES)
    strbuf_printf(text, "only %.3g of a warp's 32 lanes work: make blocks a multiple of 32 threads",
                  ratio(total->active_lanes, total->instructions));
  else if (found->kind == FINDING_BRANCH)
    strbuf_printf(text,
                  "the branch diverges in %.3g%% of the warps that reach it, and the kernel "
                  "keeps %.3g of 32 lanes busy",
                  100 * ratio(found->counts.divergent, found->counts.executed),
                  ratio(total->active_lanes, total->instructions));
  else if (found->traffic < SHARED_LOAD)
    strbuf_printf(text, "each warp's %s touches %.3g sectors where %.3g would do",
                  traffic_kind_name(found->traffic), ratio(sum->actual, sum->requests),
                  ratio(sum->ideal, sum->requests));
  else
    strbuf_printf(text, "each warp's %s has a %.3g-way bank conflict",
                  traffic_kind_name(found->traffic), ratio(sum->actual, sum->ideal));
}

ptxvm_status records_find_costs(arena *pool, kernel_record *kernel) {
  ranking list = {.kernel = kernel};
  for (size_t i = 0; i < kernel->view.line_count; i++) {
    const line_record *line = &kernel->lines[i];
    size_t step = line->view.line ? line->instruction_count : 1;
    for (size_t at = 0; at < line->instruction_count; at += step)
      judge_place(&list, line->instructions + at, step);
  }
  if (kernel->view.counts->instructions && !kernel->view.counts->divergent_branches)
    offer(&list, (finding){.waste = idle_cost(kernel->view.counts), FINDING_IDLE_LANES});

  const char **findings = arena_array(pool, list.count, sizeof *findings);
  if (!findings) return PTXVM_ERROR_OUT_OF_MEMORY;
  kernel->view.findings = findings;
  for (size_t i = 0; i < list.count; i++) {
    strbuf text = {0};
    append_finding(&text, kernel, &list.best[i]);
    findings[i] = strbuf_status(&text) == PTXVM_OK ? arena_strdup(pool, text.data) : NULL;
    strbuf_free(&text);
    if (!findings[i]) return PTXVM_ERROR_OUT_OF_MEMORY;
    kernel->view.finding_count++;
  }
  return PTXVM_OK;
}
