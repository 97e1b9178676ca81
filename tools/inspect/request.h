// The options and the opening of files that `inspect` and `diff` share.
#ifndef TOOLS_INSPECT_REQUEST_H
#define TOOLS_INSPECT_REQUEST_H

#include <ptxvm/inspect.h>

#include "loader/image/arch.h"
#include "tools/cli.h"

#define KERNEL_OPTION                                                                              \
  { "kernel", 'k', "PATTERN", "only kernels whose name holds or fits PATTERN", false }
#define JSON_OPTION                                                                                \
  { "json", 0, NULL, "print JSON", false }
#define MAX_IMAGE_OPTION                                                                           \
  { "max-image", 0, "BYTES", "the most that one image may expand to (1 GiB)", false }

typedef struct inspect_request {
  ptxvm_artifact_options options;
  ptxvm_artifact_query query;
  image_arch_name gpu; // What query.gpu points to.
} inspect_request;

// Reads --kernel, --for and --max-image. False after printing a usage error.
bool request_read(const cli_args *args, inspect_request *request);

// Says that a file has no GPU code, and returns CLI_FAILURE.
int report_no_code(const char *path, const ptxvm_artifact_info *info);

#endif
