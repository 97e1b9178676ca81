// The bytes of global memory that some threads have accessed, and how. Not thread-safe.
#ifndef VM_OBSERVE_CHECK_FOOTPRINT_H
#define VM_OBSERVE_CHECK_FOOTPRINT_H

#include "base/macros.h"
#include "vm/observe/check/map.h"

enum { CHECK_LINE_BYTES = 64, CHECK_PAGE_LINES = 64, CHECK_PAGE_BYTES = 4096 };

// A sum of these. Strong accesses reach the whole device, and with SYSTEM the host too.
typedef enum check_use {
  CHECK_READS = 1,
  CHECK_WRITES = 2,
  CHECK_STRONG = 4,
  CHECK_SYSTEM = 8,
  CHECK_SIGNAL = 16, // For history.h.
} check_use;

static inline bool check_uses_conflict(unsigned a, unsigned b) {
  return ((a | b) & CHECK_WRITES) != 0 && (a & b & CHECK_STRONG) == 0;
}

// One use of one page.
typedef struct check_layer {
  struct check_layer *next;      // Among a footprint's.
  struct check_layer *next_here; // Among the page's.
  uint64_t page;
  uint64_t lines; // A bit for each that has any byte. The arrays hold nothing for the rest.
  uint8_t use;
  bool is_whole;        // It has every byte, and no arrays.
  struct vm_task *task; // For history.h, as is the next.
  uint8_t *values;
  uint64_t bytes[CHECK_PAGE_LINES]; // For each line, a bit for each byte.
  uint32_t sites[CHECK_PAGE_LINES]; // For each line, the least number of a site that used it.
} check_layer;

// A zeroed one is empty.
typedef struct check_footprint {
  check_map pages;
  check_layer *layers;
  check_layer *spare;
  check_layer *latest;
  bool failed; // Memory ran out, so it lacks some bytes.
} check_footprint;

static inline uint64_t check_layer_bytes(const check_layer *layer, unsigned line) {
  if ((layer->lines >> line & 1) == 0) return 0;
  return layer->is_whole ? UINT64_MAX : layer->bytes[line];
}

// NULL if memory ran out.
check_layer *check_footprint_open(check_footprint *footprint, uint64_t page, unsigned use);

// Adds bytes of one line, and returns those that are new.
static inline uint64_t check_layer_add(check_layer *layer, unsigned line, uint64_t bytes,
                                       uint32_t site) {
  if ((layer->lines >> line & 1) == 0) {
    layer->lines |= UINT64_C(1) << line;
    layer->sites[line] = site;
    return layer->bytes[line] = bytes;
  }
  uint64_t fresh = bytes & ~layer->bytes[line];
  layer->bytes[line] |= bytes;
  if (site < layer->sites[line]) layer->sites[line] = site;
  return fresh;
}

static inline uint64_t check_footprint_add_line(check_footprint *footprint, uint64_t line,
                                                uint64_t bytes, unsigned use, uint32_t site) {
  check_layer *layer = footprint->latest;
  if (layer == NULL || layer->page != line / CHECK_PAGE_LINES || layer->use != use) {
    layer = check_footprint_open(footprint, line / CHECK_PAGE_LINES, use);
  }
  if (layer == NULL || layer->is_whole) return layer == NULL ? bytes : 0;
  return check_layer_add(layer, line % CHECK_PAGE_LINES, bytes, site);
}

// For a copy or a fill, which has no sites.
void check_footprint_add_range(check_footprint *footprint, uint64_t address, uint64_t size,
                               unsigned use);

// The offset in the page of the first byte that both have, or -1.
int check_layers_meet(const check_layer *a, const check_layer *b);

// Moves all of `from` into `to`. Returns whether they had conflicting uses of a byte.
bool check_footprint_merge(check_footprint *to, check_footprint *from);

// Whether a strong write and a weak access share a byte.
bool check_footprint_mixes(const check_footprint *footprint);

// Empties the footprint, and gives the caller its list of layers, each for mem_free.
check_layer *check_footprint_take(check_footprint *footprint);
void check_footprint_free(check_footprint *footprint);

#endif
