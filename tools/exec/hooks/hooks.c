#include "tools/exec/hooks/hooks.h"

#include "base/mem.h"

_Thread_local const exec_site *hook_site;

// nvJitLink also exports each function as __NAME_13_0.
static bool is_named(const exec_site *site, const char *name) {
  const char *stem = site->name + strspn(site->name, "_");
  return strcspn(stem, "_") == strlen(name) && strncmp(stem, name, strlen(name)) == 0;
}

void *hook_original(const exec_site *site, const char *name) {
  if (is_named(site, name)) return site->original;
  for (site = site->siblings; site->name[0]; site++)
    if (is_named(site, name)) return site->original;
  return NULL;
}

HOOK_EXPORT void *ptxvm_hook_call(const exec_site *site) {
  hook_site = site;
  if (strstr(site->name, "PyInit_")) return (void *)hook_python_module;
  const hook *each = strstr(site->name, "nvrtc")    ? nvrtc_hooks
                     : strstr(site->name, "curand") ? curand_hooks
                                                    : nvjitlink_hooks;
  while (each->name && !is_named(site, each->name)) each++;
  return each->name ? each->function : site->original;
}

bool hook_has_option(const char *const *options, size_t count, const char *wanted) {
  for (size_t i = 0; options && i < count; i++)
    if (options[i] && strcmp(options[i], wanted) == 0) return true;
  return false;
}

const char **hook_add_option(const char *const *options, size_t count, const char *added) {
  const char **all = options || !count ? mem_calloc(count + 1, sizeof *all) : NULL;
  if (!all) return NULL;
  for (size_t i = 0; i < count; i++) all[i] = options[i];
  all[count] = added;
  return all;
}
