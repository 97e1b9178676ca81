// --html: one page with kernels' source, PTX and machine code. This writes the facts as JSON, and
// explorer.js draws them.
#ifndef TOOLS_INSPECT_PAGE_H
#define TOOLS_INSPECT_PAGE_H

#include "tools/inspect/input.h"
#include "tools/inspect/names.h"

// Zero but for the first three is empty.
typedef struct page {
  const inspect_input *builds; // One, or the two that are compared.
  size_t build_count;
  const char *pattern;
  strbuf entries; // In JSON, as is the next.
  strbuf images;
  name_table known_images;
  name_table sources;
  bool lacks_nvdisasm;
} page;

// Adds a kernel as each build has it; NULL where one does not. `status` may be NULL.
ptxvm_status page_add(page *out, const char *status, const ptxvm_artifact_image *const images[],
                      const ptxvm_artifact_function *const kernels[]);

// Returns an exit code.
int page_write(page *out, const char *path);
void page_free(page *out);

// For page.c: the members "ptx" and "sass" of an image.
ptxvm_status page_put_code(page *out, const inspect_input *build,
                           const ptxvm_artifact_image *image);

#endif
