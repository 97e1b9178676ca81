// NVRTC compiles with line information, and its cubins keep the whole of their PTX.
#include <nvrtc.h>

#include "base/mem.h"
#include "tools/exec/hooks/hooks.h"

static nvrtcResult compile(nvrtcProgram program, int count, const char *const *options) {
  static const char *const ENOUGH[] = {"-G", "--device-debug", "-lineinfo", "--generate-line-info"};
  __typeof__(compile) *original = ORIGINAL(hook_site, nvrtcCompileProgram);
  bool has_enough = count < 0;
  for (size_t i = 0; i < COUNT_OF(ENOUGH) && !has_enough; i++)
    has_enough = hook_has_option(options, (size_t)count, ENOUGH[i]);
  const char **all = has_enough ? NULL : hook_add_option(options, (size_t)count, "-lineinfo");
  const nvrtcResult result = original(program, count + (all != NULL), all ? all : options);
  mem_free((void *)all);
  return result;
}

// Leaves `cubin` empty where the program has none.
static void make_cubin(const exec_site *site, nvrtcProgram program, strbuf *cubin) {
  size_t size = 0;
  if (ORIGINAL(site, nvrtcGetCUBINSize)(program, &size) || !size || !strbuf_grow(cubin, size) ||
      ORIGINAL(site, nvrtcGetCUBIN)(program, cubin->data))
    return;
  cubin->length = size;
  char *ptx = ORIGINAL(site, nvrtcGetPTXSize)(program, &size) ? NULL : mem_calloc(size + 1, 1);
  if (ptx && !ORIGINAL(site, nvrtcGetPTX)(program, ptx)) cubin_restore_lines(cubin, ptx);
  mem_free(ptx);
}

static nvrtcResult get_cubin_size(nvrtcProgram program, size_t *size) {
  const exec_site *site = hook_site;
  strbuf cubin = {0};
  const nvrtcResult result = ORIGINAL(site, nvrtcGetCUBINSize)(program, size);
  if (result == NVRTC_SUCCESS) make_cubin(site, program, &cubin);
  if (cubin.length) *size = cubin.length;
  strbuf_free(&cubin);
  return result;
}

static nvrtcResult get_cubin(nvrtcProgram program, char *bytes) {
  const exec_site *site = hook_site;
  strbuf cubin = {0};
  const nvrtcResult result = ORIGINAL(site, nvrtcGetCUBIN)(program, bytes);
  if (result == NVRTC_SUCCESS) make_cubin(site, program, &cubin);
  if (cubin.length) memcpy(bytes, cubin.data, cubin.length);
  strbuf_free(&cubin);
  return result;
}

const hook nvrtc_hooks[] = {{"nvrtcCompileProgram", (void *)compile},
                            {"nvrtcGetCUBINSize", (void *)get_cubin_size},
                            {"nvrtcGetCUBIN", (void *)get_cubin},
                            {NULL, NULL}};
