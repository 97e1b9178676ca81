// nvJitLink's cubins keep the whole of their PTX. Link-time optimisation gives either a cubin or
// PTX, so a second link runs beside such a one, and is completed if there are lines to restore.
#include <nvJitLink.h>
#include <pthread.h>

#include "base/file.h"
#include "base/hash.h"
#include "loader/image/find_ptx.h"
#include "tools/exec/hooks/hooks.h"

typedef struct linking {
  nvJitLinkHandle handle;
  nvJitLinkHandle to_ptx; // Or NULL.
  unsigned sm;
  strbuf inputs; // The PTX that went in, each text with its NUL.
  strbuf cubin;  // Once it has been asked for.
  UT_hash_handle hh;
} linking;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static linking *links;

static linking *find_link(nvJitLinkHandle handle, bool forget) {
  linking *found = NULL;
  pthread_mutex_lock(&lock);
  HASH_FIND_PTR(links, &handle, found);
  if (found && forget) HASH_DEL(links, found);
  pthread_mutex_unlock(&lock);
  return found;
}

static void free_link(const exec_site *site, linking *state) {
  if (state->to_ptx) ORIGINAL(site, nvJitLinkDestroy)(&state->to_ptx);
  strbuf_free(&state->inputs);
  strbuf_free(&state->cubin);
  mem_free(state);
}

static void follow(const exec_site *site, nvJitLinkHandle handle, uint32_t count,
                   const char **options) {
  linking *state = mem_calloc(1, sizeof *state);
  if (!state) return;
  state->handle = handle;
  image_arch arch = {0};
  for (uint32_t i = 0; i < count; i++)
    if (strncmp(options[i], "-arch=", 6) == 0) image_arch_parse(options[i] + 6, &arch);
  state->sm = arch.sm;
  const char **all =
      hook_has_option(options, count, "-lto") ? hook_add_option(options, count, "-ptx") : NULL;
  if (all) ORIGINAL(site, nvJitLinkCreate)(&state->to_ptx, count + 1, all);
  mem_free((void *)all);
  pthread_mutex_lock(&lock);
  HASH_ADD_PTR(links, handle, state);
  pthread_mutex_unlock(&lock);
  if (!HASH_ADDED(state)) free_link(site, state);
}

static nvJitLinkResult create(nvJitLinkHandle *handle, uint32_t count, const char **options) {
  const exec_site *site = hook_site;
  const bool has_enough =
      hook_has_option(options, count, "-g") || hook_has_option(options, count, "-lineinfo");
  const char **all = has_enough ? NULL : hook_add_option(options, count, "-lineinfo");
  if (all) options = all, count++;
  const nvJitLinkResult result = ORIGINAL(site, nvJitLinkCreate)(handle, count, options);
  if (result == NVJITLINK_SUCCESS && !hook_has_option(options, count, "-ptx"))
    follow(site, *handle, count, options);
  mem_free((void *)all);
  return result;
}

static nvJitLinkResult destroy(nvJitLinkHandle *handle) {
  const exec_site *site = hook_site;
  linking *state = handle ? find_link(*handle, true) : NULL;
  if (state) free_link(site, state);
  return ORIGINAL(site, nvJitLinkDestroy)(handle);
}

static void note_input(const exec_site *site, linking *state, nvJitLinkInputType type,
                       const void *data, size_t size) {
  const image_format format = image_recognise(data, size);
  image_buffer ptx = {0};
  image_fault fault;
  if (format == IMAGE_PTX) strbuf_append(&state->inputs, data, strnlen(data, size));
  if (format == IMAGE_FATBIN && image_find_ptx(data, size, state->sm, &ptx, &fault))
    strbuf_append(&state->inputs, ptx.bytes, ptx.size);
  strbuf_putc(&state->inputs, '\0');
  image_buffer_free(&ptx);
  if (state->to_ptx && format != IMAGE_PTX && format != IMAGE_CUBIN && format != IMAGE_ARCHIVE)
    ORIGINAL(site, nvJitLinkAddData)(state->to_ptx, type, data, size, "input");
}

static nvJitLinkResult add_data(nvJitLinkHandle handle, nvJitLinkInputType type, const void *data,
                                size_t size, const char *name) {
  const exec_site *site = hook_site;
  const nvJitLinkResult result = ORIGINAL(site, nvJitLinkAddData)(handle, type, data, size, name);
  linking *state = result == NVJITLINK_SUCCESS ? find_link(handle, false) : NULL;
  if (state) note_input(site, state, type, data, size);
  return result;
}

static nvJitLinkResult add_file(nvJitLinkHandle handle, nvJitLinkInputType type, const char *path) {
  const exec_site *site = hook_site;
  const nvJitLinkResult result = ORIGINAL(site, nvJitLinkAddFile)(handle, type, path);
  linking *state = result == NVJITLINK_SUCCESS ? find_link(handle, false) : NULL;
  char *data = NULL;
  size_t size = 0;
  if (state && file_read(path, FATBIN_EXPANSION_LIMIT, &data, &size) == PTXVM_OK)
    note_input(site, state, type, data, size + (type == NVJITLINK_INPUT_PTX));
  mem_free(data);
  return result;
}

static void restore_optimised_lines(const exec_site *site, linking *state) {
  size_t size = 0;
  if (!state->to_ptx || !cubin_has_source_lines(&state->cubin) ||
      ORIGINAL(site, nvJitLinkComplete)(state->to_ptx) ||
      ORIGINAL(site, nvJitLinkGetLinkedPtxSize)(state->to_ptx, &size))
    return;
  char *ptx = mem_calloc(size + 1, 1);
  if (ptx && !ORIGINAL(site, nvJitLinkGetLinkedPtx)(state->to_ptx, ptx))
    cubin_restore_lines(&state->cubin, ptx);
  mem_free(ptx);
}

static nvJitLinkResult get_cubin_size(nvJitLinkHandle handle, size_t *size) {
  const exec_site *site = hook_site;
  const nvJitLinkResult result = ORIGINAL(site, nvJitLinkGetLinkedCubinSize)(handle, size);
  linking *state = result == NVJITLINK_SUCCESS ? find_link(handle, false) : NULL;
  if (state && !state->cubin.length && strbuf_grow(&state->cubin, *size) &&
      !ORIGINAL(site, nvJitLinkGetLinkedCubin)(handle, state->cubin.data)) {
    state->cubin.length = *size;
    for (size_t at = 0; at < state->inputs.length; at += strlen(state->inputs.data + at) + 1)
      cubin_restore_lines(&state->cubin, state->inputs.data + at);
    restore_optimised_lines(site, state);
  }
  if (state && state->cubin.length) *size = state->cubin.length;
  return result;
}

static nvJitLinkResult get_cubin(nvJitLinkHandle handle, void *bytes) {
  const nvJitLinkResult result = ORIGINAL(hook_site, nvJitLinkGetLinkedCubin)(handle, bytes);
  const linking *state = result == NVJITLINK_SUCCESS ? find_link(handle, false) : NULL;
  if (state && state->cubin.length) memcpy(bytes, state->cubin.data, state->cubin.length);
  return result;
}

const hook nvjitlink_hooks[] = {{"nvJitLinkCreate", (void *)create},
                                {"nvJitLinkDestroy", (void *)destroy},
                                {"nvJitLinkAddData", (void *)add_data},
                                {"nvJitLinkAddFile", (void *)add_file},
                                {"nvJitLinkGetLinkedCubinSize", (void *)get_cubin_size},
                                {"nvJitLinkGetLinkedCubin", (void *)get_cubin},
                                {NULL, NULL}};
