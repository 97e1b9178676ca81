// Walks the fatbins in a range of bytes, and finds its way back after damage.
#include "loader/image/catalog_scan.h"

#include "base/mem.h"

// Small, since the padding between two fatbins is searched too.
enum { WINDOW_BYTES = 16384 };

bool catalog_note_damage(catalog_scan *scan) {
  catalog *found = scan->found;
  if (scan->fault->kind != IMAGE_FAULT_DAMAGED) return false;
  if (found->fault_count + 1 >= CATALOG_MAX_FAULTS) {
    return image_fail(scan->fault, IMAGE_FAULT_LIMIT, scan->fault->offset,
                      "damaged in %d places; the rest of the file is not searched",
                      CATALOG_MAX_FAULTS);
  }
  found->faults[found->fault_count++] = *scan->fault;
  return true;
}

static bool add_entries(catalog_scan *scan, const fatbin *bin, bool continues_module) {
  catalog *found = scan->found;
  if (bin->entry_count == 0) return true;
  size_t total = found->entry_count + bin->entry_count;
  if (total > CATALOG_MAX_IMAGES) {
    return image_fail(scan->fault, IMAGE_FAULT_LIMIT, bin->offset,
                      "over the limit of %d images; the rest of the file is not searched",
                      CATALOG_MAX_IMAGES);
  }
  if (mem_reserve(&found->entries, &found->entry_capacity, total, sizeof *found->entries) !=
          PTXVM_OK ||
      mem_reserve(&found->modules, &found->module_capacity, found->module_count + 1,
                  sizeof *found->modules) != PTXVM_OK)
    return image_no_memory(scan->fault);
  if (!continues_module) {
    found->modules[found->module_count] = scan->next;
    found->modules[found->module_count++].first_entry = found->entry_count;
  }
  found->modules[found->module_count - 1].entry_count += bin->entry_count;
  for (size_t i = 0; i < bin->entry_count; i++)
    found->entries[found->entry_count++] = bin->entries[i];
  return true;
}

bool catalog_add_bare(catalog_scan *scan, image_format format, uint64_t start, uint64_t size) {
  fatbin_entry entry = {.format = format,
                        .header_offset = start,
                        .payload_offset = start,
                        .stored_size = size,
                        .expanded_size = size};
  if (!add_entries(scan, &(fatbin){.offset = start, .entries = &entry, .entry_count = 1}, false))
    return false;
  scan->found->modules[scan->found->module_count - 1].bare = true;
  return true;
}

typedef enum landmark { LANDMARK_NONE, LANDMARK_FATBIN, LANDMARK_ENTRY } landmark;

typedef struct walk {
  uint64_t at, end;
  catalog_range range;
  bool lost;       // since damage: an entry is as good a place to go on from as a fatbin
  bool has_module; // such an entry belongs to the catalog's last module
} walk;

// Where only fatbins belong, whatever follows the padding is taken for one.
static landmark landmark_at(const walk *state, const uint8_t *bytes, size_t available) {
  if (state->range == CATALOG_FATBINS_ONLY && !state->lost)
    return bytes[0] ? LANDMARK_FATBIN : LANDMARK_NONE;
  if (available < FATBIN_SIGNATURE_SIZE) return LANDMARK_NONE;
  if (bytes[0] == (FATBIN_MAGIC & 0xff) && fatbin_is_header(bytes)) return LANDMARK_FATBIN;
  return state->lost && fatbin_is_entry_header(bytes) ? LANDMARK_ENTRY : LANDMARK_NONE;
}

// Moves state->at to the next landmark, or to the end.
static bool find_landmark(catalog_scan *scan, walk *state, landmark *kind) {
  *kind = LANDMARK_NONE;
  while (state->at < state->end) {
    size_t size = min_u64(state->end - state->at, WINDOW_BYTES + FATBIN_SIGNATURE_SIZE);
    if (!image_source_load(scan->source, state->at, size, &scan->window, scan->fault)) return false;
    for (size_t i = 0; i < min_u64(size, WINDOW_BYTES); i++, state->at++) {
      *kind = landmark_at(state, scan->window.bytes + i, size - i);
      if (*kind != LANDMARK_NONE) return true;
    }
  }
  return true;
}

// The search goes on just past the fault, and never inside an entry that was read.
static uint64_t resume_after(const walk *state, const fatbin *bin, const image_fault *fault) {
  uint64_t at = max_u64(state->at, fault->offset) + 1;
  if (bin->entry_count == 0) return at;
  const fatbin_entry *last = &bin->entries[bin->entry_count - 1];
  return max_u64(at, last->payload_offset + last->stored_size);
}

static bool read_at_landmark(catalog_scan *scan, walk *state, landmark kind) {
  fatbin bin;
  bool intact = kind == LANDMARK_FATBIN
                    ? fatbin_read(scan->source, state->at, state->end, &bin, scan->fault)
                    : fatbin_read_entries(scan->source, state->at, state->end, &bin, scan->fault);
  bool mistaken = !intact && scan->fault->kind == IMAGE_FAULT_DAMAGED &&
                  state->range == CATALOG_OTHER_DATA && bin.entry_count == 0;
  state->at = intact ? state->at + bin.size : resume_after(state, &bin, scan->fault);
  state->lost = intact ? kind == LANDMARK_ENTRY : !mistaken;
  if (kind == LANDMARK_FATBIN) state->has_module = false;
  bool go_on = add_entries(scan, &bin, state->has_module) &&
               (intact || mistaken || catalog_note_damage(scan));
  state->has_module |= bin.entry_count > 0;
  fatbin_free(&bin);
  return go_on;
}

bool catalog_scan_range(catalog_scan *scan, uint64_t start, uint64_t end, catalog_range range) {
  walk state = {.at = start, .end = end, .range = range};
  for (;;) {
    landmark kind;
    if (!find_landmark(scan, &state, &kind)) return false;
    if (kind == LANDMARK_NONE) return true;
    if (!read_at_landmark(scan, &state, kind)) return false;
  }
}
