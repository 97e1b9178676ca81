// The part of the catalog that works on raw ranges of bytes; catalog.c finds the ranges.
#ifndef LOADER_IMAGE_CATALOG_SCAN_H
#define LOADER_IMAGE_CATALOG_SCAN_H

#include "loader/image/catalog.h"

typedef struct catalog_scan {
  const image_source *source;
  catalog *found;
  catalog_module next; // what the modules that are found now have in common
  image_buffer window;
  image_fault *fault; // each function returns false with this filled, to end the search
} catalog_scan;

typedef enum catalog_range {
  CATALOG_FATBINS_ONLY, // fatbins and zero padding: anything else is damage
  CATALOG_DAMAGED_FILE, // fatbins among other data; one that cannot be read is damage
  CATALOG_OTHER_DATA,   // fatbins among other data; one that cannot be read was never a fatbin
} catalog_range;

bool catalog_scan_range(catalog_scan *scan, uint64_t start, uint64_t end, catalog_range range);

// Adds a file, or an archive's member, that is itself one image.
bool catalog_add_bare(catalog_scan *scan, image_format format, uint64_t start, uint64_t size);

// Moves damage from scan->fault to the catalog. False for a fault that ends the search.
bool catalog_note_damage(catalog_scan *scan);

#endif
