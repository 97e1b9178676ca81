// The order of the search for a toolkit, and the calls that need no more than that.
#include "loader/jit/places.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "base/path.h"
#include "base/settings.h"
#include "loader/jit/toolkit.h"

typedef struct walk {
  jit_place_visitor visit;
  void *state;
} walk;

static bool visit_variable(const walk *w, const char *name) {
  const char *folder = setting_text(name);
  return folder && w->visit(folder, name, w->state);
}

// `pattern` has wildcards, and `folder`, which may be NULL, is taken as it is.
static bool visit_matches(const walk *w, const char *folder, const char *pattern,
                          const char *origin) {
  char quoted[PATH_MAX];
  char whole[PATH_MAX];
  size_t length = 0;
  for (const char *at = folder; at && *at && length < PATH_MAX - 2; at++) {
    if (strchr("*?[\\", *at)) quoted[length++] = '\\';
    quoted[length++] = *at;
  }
  quoted[length] = '\0';
  glob_t matches;
  if (!folder || !path_join(whole, quoted, pattern) || glob(whole, 0, NULL, &matches) != 0)
    return false;
  bool done = false;
  for (size_t i = matches.gl_pathc; i > 0 && !done; i--) // Later names are mostly newer.
    done = w->visit(matches.gl_pathv[i - 1], origin, w->state);
  globfree(&matches);
  return done;
}

// `packages` is the pattern of a site-packages folder within `folder`, with its slash.
static bool visit_wheels_in(const walk *w, const char *folder, const char *packages) {
  static const char *const WHEELS[] = {"cu13", "cuda_nvrtc", "nvjitlink"};
  for (size_t i = 0; i < COUNT_OF(WHEELS); i++) {
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%snvidia/%s", packages, WHEELS[i]);
    if (visit_matches(w, folder, pattern, "a pip wheel")) return true;
  }
  return false;
}

static bool visit_python_prefix(const walk *w, const char *prefix) {
  return visit_wheels_in(w, prefix, "lib/python3*/*-packages/");
}

// PREFIX, of PREFIX/bin/NAME.
static const char *prefix_of(char program[PATH_MAX]) {
  path_drop_name(program);
  path_drop_name(program);
  return program;
}

// Where ptxvm itself is installed from a wheel, NVIDIA's are in the same site-packages.
static bool visit_wheels_beside_self(const walk *w) {
  static const char ANCHOR = 0;
  char path[PATH_MAX];
  Dl_info self;
  struct link_map *map = NULL;
  if (!dladdr1(&ANCHOR, &self, (void **)&map, RTLD_DL_LINKMAP) ||
      !realpath(map->l_name[0] ? map->l_name : "/proc/self/exe", path))
    return false;
  for (char *name; (name = strrchr(path, '/'));) {
    *name = '\0';
    if (strcmp(name + 1, "ptxvm") == 0 && visit_wheels_in(w, path, "")) return true;
  }
  return false;
}

static bool visit_own_copies(const walk *w) {
  static const char *const COPIES[] = {"cuda", "cuda12/nvidia/cuda_nvrtc", "nvdisasm/nvidia/cu13"};
  const char *data = setting_text("XDG_DATA_HOME");
  const char *base = data ? data : setting_text("HOME");
  for (size_t i = 0; base && i < COUNT_OF(COPIES); i++) {
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s/ptxvm/%s", base, data ? "" : "/.local/share",
                 COPIES[i]) < PATH_MAX &&
        w->visit(folder, "where ./dev installs it", w->state))
      return true;
  }
  return false;
}

static bool visit_nvcc(const walk *w) {
  char found[PATH_MAX];
  char real[PATH_MAX];
  return path_find_program("nvcc", found) && realpath(found, real) &&
         w->visit(prefix_of(real), "the nvcc on PATH", w->state);
}

// An environment's Python, or a script of its, may be running though nobody activated it.
static bool visit_running_python(const walk *w) {
  char program[PATH_MAX];
  const char *started = (const char *)getauxval(AT_EXECFN);
  snprintf(program, sizeof program, "%s%s", started[0] == '/' ? "" : "./", started);
  return visit_python_prefix(w, prefix_of(program));
}

static bool visit_wheels(const walk *w) {
  char path[PATH_MAX];
  for (const char *rest = setting_text("PYTHONPATH"); path_next(&rest, path);)
    if (visit_wheels_in(w, path, "")) return true;
  return visit_python_prefix(w, setting_text("VIRTUAL_ENV")) ||
         visit_python_prefix(w, setting_text("CONDA_PREFIX")) || visit_running_python(w) ||
         visit_wheels_in(w, setting_text("HOME"), ".local/lib/python3*/*-packages/") ||
         (path_find_program("python3", path) && visit_python_prefix(w, prefix_of(path))) ||
         visit_python_prefix(w, "/usr/local");
}

bool jit_toolkit_is_pinned(void) { return setting_text("PTXVM_CUDA_HOME") != NULL; }

bool jit_visit_places(jit_place_visitor visit, void *state) {
  const walk w = {visit, state};
  if (jit_toolkit_is_pinned()) return visit_variable(&w, "PTXVM_CUDA_HOME");
  return visit_variable(&w, "CUDA_HOME") || visit_variable(&w, "CUDA_PATH") ||
         visit_wheels_beside_self(&w) || visit_own_copies(&w) || visit_nvcc(&w) ||
         visit("/usr/local/cuda", "the usual place", state) || visit_variable(&w, "CONDA_PREFIX") ||
         visit_wheels(&w) || visit_matches(&w, "/usr/local", "cuda-*", "another toolkit") ||
         visit("/usr", "a distribution's package", state);
}

static bool describe_place(const char *folder, const char *origin, void *out) {
  strbuf_printf(out, "\n  %s (%s)", folder, origin);
  return false;
}

void jit_toolkit_describe_search(strbuf *out) {
  jit_visit_places(describe_place, out);
  if (!jit_toolkit_is_pinned())
    strbuf_puts(out, "\n  Python's site-packages, and the dynamic loader's path");
}

static bool find_program_in(const char *folder, const char *origin, void *state) {
  (void)origin;
  char *path = state; // It holds "bin/NAME" until the program is found.
  char candidate[PATH_MAX];
  if (!path_join(candidate, folder, path) || !path_is_program(candidate)) return false;
  memcpy(path, candidate, PATH_MAX);
  return true;
}

bool jit_toolkit_find_program(const char *name, char path[PATH_MAX]) {
  return path_find_program(name, path) ||
         (path_join(path, "bin", name) && jit_visit_places(find_program_in, path));
}
