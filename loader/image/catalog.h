// Finds every image in a file of any format, without expanding one. After damage it looks for the
// next thing that it can read, so that what is intact is still found. Thread-safe.
#ifndef LOADER_IMAGE_CATALOG_H
#define LOADER_IMAGE_CATALOG_H

#include "base/arena.h"
#include "loader/image/fatbin.h"

// The search ends at either limit, and the last fault says so.
enum { CATALOG_MAX_IMAGES = 1 << 20, CATALOG_MAX_FAULTS = 100 };

// A fatbin, or a bare image.
typedef struct catalog_module {
  const char *member; // of an archive, or NULL
  size_t first_entry;
  size_t entry_count;
  bool bare;        // its one entry stands for a whole file, and has no architecture yet
  bool relocatable; // from the section of code that awaits the device link
} catalog_module;

typedef struct catalog {
  image_format format;
  catalog_module *modules;
  size_t module_count, module_capacity;
  fatbin_entry *entries;
  size_t entry_count, entry_capacity;
  image_fault *faults;
  size_t fault_count;
  arena names;
} catalog;

// Damage goes into `faults`. It fails only if memory runs out or the file cannot be read.
// Call catalog_free() either way.
bool catalog_read(const image_source *source, catalog *found, image_fault *fault);
void catalog_free(catalog *found);

// The index of the module that holds an entry.
size_t catalog_module_of(const catalog *found, size_t entry);

#endif
