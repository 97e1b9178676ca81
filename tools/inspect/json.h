// The JSON of `inspect` and `diff`, which docs/inspect.md describes. It is written piece by piece,
// since a tree of a whole library's kernels would take more memory than any of its images.
#ifndef TOOLS_INSPECT_JSON_H
#define TOOLS_INSPECT_JSON_H

#include <ptxvm/inspect.h>

#include "base/json.h"

// PTXVM_UNKNOWN gives null.
void json_put_figure(strbuf *out, const char *key, int64_t value);
void json_put_problem(strbuf *out, const ptxvm_artifact_problem *problem, int64_t image);

// Objects, or null for NULL. Without `for_gpu`, an image's "selected" is null.
void json_put_function(strbuf *out, const char *key, const ptxvm_artifact_function *function);
void json_put_image(strbuf *out, const ptxvm_artifact_image *image, bool for_gpu);

// Prints all but the last character, which json_next needs.
ptxvm_status json_flush(strbuf *out);

// Prints the rest, and a newline.
ptxvm_status json_finish(strbuf *out);

#endif
