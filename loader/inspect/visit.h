// Describes an artifact's images on a few threads, and hands them over in order.
#ifndef LOADER_INSPECT_VISIT_H
#define LOADER_INSPECT_VISIT_H

#include "loader/inspect/describe.h"

// Runs on the caller's thread. To keep a description, copy it and zero the original's pool.
typedef ptxvm_status (*description_callback)(void *user, description *described);

ptxvm_status visit_images(const artifact *file, const inspect_query *query,
                          description_callback callback, void *user);

#endif
