// Whether each of a file's kernels will run on the GPU of --for.
#ifndef TOOLS_INSPECT_FIT_H
#define TOOLS_INSPECT_FIT_H

#include "tools/inspect/input.h"

// Visits the file, and sets how many kernels will not run. Unless `out` is NULL, appends an answer
// that names them, up to `most_named` for each reason.
ptxvm_status fit_judge(const inspect_input *input, const ptxvm_artifact_query *query,
                       size_t most_named, strbuf *out, size_t *misfit_count);

#endif
