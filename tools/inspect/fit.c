// A kernel runs if the driver picks an image of its module that has it. A library may hold one name
// in several modules, and each of those counts.
#include "tools/inspect/fit.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "tools/inspect/figures.h"
#include "tools/inspect/names.h"

typedef struct misfit {
  const char *name;
  struct misfit *next;
} misfit;

typedef struct reason {
  named head;
  misfit *first, *last;
  size_t count;
} reason;

typedef struct candidate {
  named head;
  bool is_picked, is_compiled;
  const char *why_too_large; // Or NULL.
} candidate;

typedef struct survey {
  size_t module;
  name_table candidates; // That module's kernels, ...
  strbuf no_fit;         // ... and why none of its images runs, if so.
  name_table reasons;
  size_t kernel_count, compiled_count, misfit_count;
} survey;

static ptxvm_status add_misfit(survey *all, const char *why, const char *name) {
  reason *cause = name_table_get(&all->reasons, why, strlen(why), sizeof *cause);
  misfit *entry = arena_alloc(&all->reasons.pool, sizeof *entry);
  if (entry) entry->name = arena_strdup(&all->reasons.pool, name);
  if (!cause || !entry || !entry->name) return error_no_memory();
  *(cause->last ? &cause->last->next : &cause->first) = entry;
  cause->last = entry;
  cause->count++;
  all->misfit_count++;
  return PTXVM_OK;
}

static ptxvm_status end_module(survey *all) {
  TRY(strbuf_status(&all->no_fit));
  for (const candidate *kernel = (candidate *)all->candidates.first; kernel;
       kernel = kernel->head.hh.next) {
    const char *why = all->no_fit.length > 0 ? strbuf_text(&all->no_fit)
                      : !kernel->is_picked   ? "not in the image that the driver picks"
                                             : kernel->why_too_large;
    all->kernel_count++;
    all->compiled_count += !why && kernel->is_compiled;
    if (why) TRY(add_misfit(all, why, kernel->head.name));
  }
  name_table_free(&all->candidates);
  strbuf_clear(&all->no_fit);
  return PTXVM_OK;
}

static candidate *candidate_named(survey *all, const char *name) {
  return name_table_get(&all->candidates, name, strlen(name), sizeof(candidate));
}

#define NO_ROOM "a multiprocessor cannot hold one such block"

static const char *why_no_block(const ptxvm_artifact_occupancy *occupancy) {
  const char *limit = occupancy->limit_count > 0 ? occupancy->limits[0] : "";
  if (strcmp(limit, "launch_bounds") == 0) return "such a block is outside the launch bounds";
  if (strcmp(limit, "registers") == 0) return NO_ROOM ", for want of registers";
  return strcmp(limit, "shared_memory") == 0 ? NO_ROOM ", for want of shared memory" : NO_ROOM;
}

static ptxvm_status take_image(void *user, const ptxvm_artifact_image *image) {
  survey *all = user;
  if (image->module != all->module) TRY(end_module(all));
  all->module = image->module;
  if (image->no_fit && all->no_fit.length == 0) strbuf_puts(&all->no_fit, image->no_fit);
  if (image->no_fit && strcmp(image->kind, "ltoir") == 0 &&
      !candidate_named(all, "(the kernels of an LTO-IR image)"))
    return error_no_memory();
  for (size_t i = 0; i < image->kernel_count; i++) {
    const ptxvm_artifact_occupancy *occupancy = image->kernels[i]->occupancy;
    candidate *kernel = candidate_named(all, image->kernels[i]->demangled);
    if (!kernel) return error_no_memory();
    if (!image->selected) continue;
    kernel->is_picked = true;
    kernel->is_compiled = strcmp(image->kind, "ptx") == 0;
    kernel->why_too_large = occupancy && occupancy->blocks == 0 ? why_no_block(occupancy) : NULL;
  }
  return PTXVM_OK;
}

static void append_reason(strbuf *out, const reason *cause, size_t most_named) {
  strbuf_printf(out, "  %zu will not: ", cause->count);
  text_append_printable(out, cause->head.name);
  strbuf_putc(out, '\n');
  size_t left = most_named;
  for (const misfit *kernel = cause->first; kernel && left > 0; kernel = kernel->next, left--) {
    strbuf_puts(out, "    ");
    text_append_printable(out, kernel->name);
    strbuf_putc(out, '\n');
  }
  if (cause->count > most_named)
    strbuf_printf(out, "    and %zu more (--verbose names all)\n", cause->count - most_named);
}

static void append_answer(strbuf *out, const survey *all, const char *gpu, size_t most_named) {
  if (all->kernel_count == 0) return;
  strbuf_printf(out, "on %s: %zu of %zu kernel%s will run", gpu,
                all->kernel_count - all->misfit_count, all->kernel_count,
                plural(all->kernel_count));
  if (all->compiled_count > 0)
    strbuf_printf(out, ", %zu of them once the driver has compiled PTX", all->compiled_count);
  strbuf_putc(out, '\n');
  for (const reason *cause = (reason *)all->reasons.first; cause; cause = cause->head.hh.next)
    append_reason(out, cause, most_named);
}

ptxvm_status fit_judge(const inspect_input *input, const ptxvm_artifact_query *query,
                       size_t most_named, strbuf *out, size_t *misfit_count) {
  survey all = {0};
  ptxvm_status status = ptxvm_artifact_visit(input->artifact, query, take_image, &all);
  if (status == PTXVM_OK) status = end_module(&all);
  if (status == PTXVM_OK && out) append_answer(out, &all, query->gpu, most_named);
  *misfit_count = all.misfit_count;
  name_table_free(&all.candidates);
  name_table_free(&all.reasons);
  strbuf_free(&all.no_fit);
  return status;
}
