// Picks the fatbin entry that the driver would load on a GPU, or says why there is none.
#include "loader/image/fatbin.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_LISTED_ENTRIES = 16 };

static bool entry_runs_on(const fatbin_entry *entry, unsigned sm) {
  if (entry->format == IMAGE_CUBIN) return image_cubin_runs_on(entry->arch, sm);
  return entry->format == IMAGE_PTX && image_ptx_runs_on(entry->arch, sm);
}

// Later architectures win, and then the more specific code.
static uint64_t closeness(image_arch arch) {
  return (uint64_t)arch.sm * 4 + (arch.suffix == 'a' ? 2U : 0U) + (arch.suffix == 'f' ? 1U : 0U);
}

static const fatbin_entry *closest(const fatbin *bin, image_format format, unsigned sm) {
  const fatbin_entry *best = NULL;
  for (size_t i = 0; i < bin->entry_count; i++) {
    const fatbin_entry *entry = &bin->entries[i];
    if (entry->format != format || !entry_runs_on(entry, sm)) continue;
    if (!best || closeness(entry->arch) > closeness(best->arch)) best = entry;
  }
  return best;
}

__attribute__((format(printf, 3, 4))) static void append(char *text, size_t size,
                                                         const char *format, ...) {
  size_t used = strlen(text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text + used, size - used, format, arguments);
  va_end(arguments);
}

static const char *objection(const fatbin_entry *entry, unsigned sm, fatbin_pick_mode mode) {
  if (entry->format == IMAGE_LTOIR) return "must be linked first";
  if (entry->format == IMAGE_UNKNOWN) return "is of no kind that can be loaded";
  if (entry->format == IMAGE_CUBIN && mode == FATBIN_PICK_PTX) return "is machine code";
  if (entry->arch.suffix == 'a') return "runs on that GPU only";
  if (entry->arch.sm > sm) return "needs a newer GPU";
  return "is for another family of GPUs";
}

// Libraries have a cubin for each of a dozen GPUs, and one objection serves for all.
static bool explain_only_cubins(const fatbin *bin, char *why, size_t size) {
  for (size_t i = 0; i < bin->entry_count; i++)
    if (bin->entries[i].format != IMAGE_CUBIN) return false;
  append(why, size, ": the fatbin has only machine code, for");
  for (size_t i = 0; i < bin->entry_count; i++)
    append(why, size, "%s %s", i ? "," : "", image_arch_format(bin->entries[i].arch).text);
  return true;
}

static void explain(const fatbin *bin, unsigned sm, fatbin_pick_mode mode, char *why, size_t size) {
  snprintf(why, size, "no %s fits sm_%u", mode == FATBIN_PICK_PTX ? "PTX" : "image", sm);
  if (bin->entry_count == 0) append(why, size, ": the fatbin is empty");
  if (mode == FATBIN_PICK_PTX && bin->entry_count > 1 && explain_only_cubins(bin, why, size))
    return;
  bool has_ptx = false;
  for (size_t i = 0; i < bin->entry_count; i++) {
    const fatbin_entry *entry = &bin->entries[i];
    has_ptx |= entry->format == IMAGE_PTX;
    if (i == MAX_LISTED_ENTRIES) append(why, size, "; and %zu more", bin->entry_count - i);
    if (i >= MAX_LISTED_ENTRIES) continue;
    append(why, size, "%s the %s %s %s", i == 0 ? ":" : ";", image_arch_format(entry->arch).text,
           image_format_name(entry->format), objection(entry, sm, mode));
  }
  if (!has_ptx && bin->entry_count > 0) append(why, size, "; there is no PTX to compile");
}

const fatbin_entry *fatbin_pick(const fatbin *bin, unsigned sm, fatbin_pick_mode mode, char *why,
                                size_t why_size) {
  const fatbin_entry *entry = mode == FATBIN_PICK_ANY ? closest(bin, IMAGE_CUBIN, sm) : NULL;
  if (!entry) entry = closest(bin, IMAGE_PTX, sm);
  if (!entry && why_size > 0) explain(bin, sm, mode, why, why_size);
  return entry;
}
