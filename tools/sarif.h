// The checker's findings as SARIF 2.1.0, which code review tools show beside the source.
#ifndef TOOLS_SARIF_H
#define TOOLS_SARIF_H

#include <ptxvm/core.h>

// `reports` are in JSON, one from each process. `failure` says why the check was incomplete, or is
// NULL.
ptxvm_status sarif_write(const char *path, const char *const *reports, size_t count,
                         const char *failure);

#endif
