// Reads the options that `inspect` and `diff` share.
#include "tools/inspect/request.h"

#include <string.h>

bool request_read(const cli_args *args, inspect_request *request) {
  *request = (inspect_request){.query.kernel = cli_value(args, "kernel")};
  if (!cli_bytes(args, "max-image", 1, INT64_MAX, &request->options.max_image_bytes)) return false;
  const char *gpu = cli_value(args, "for");
  if (!gpu) return true;
  image_arch arch;
  if (!image_arch_parse(gpu, &arch)) {
    cli_usage_error(args, "--for takes an architecture such as sm_86, not '%s'", gpu);
    return false;
  }
  // A suffix describes code: the GPU that runs sm_90a is sm_90.
  request->gpu = image_arch_format((image_arch){.sm = arch.sm});
  request->query.gpu = request->gpu.text;
  return true;
}

int report_no_code(const char *path, const ptxvm_artifact_info *info) {
  if (info->problem_count > 0) return cli_fail("%s: no GPU code is intact", path);
  if (info->file_bytes == 0) return cli_fail("%s: no GPU code: the file is empty", path);
  if (strcmp(info->format, "unknown") != 0)
    return cli_fail("%s: no GPU code in this %s file", path, info->format);
  return cli_fail("%s: no GPU code: it is not PTX, a cubin, a fatbin, an ELF file or an archive",
                  path);
}
