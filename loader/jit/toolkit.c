// The search for the CUDA toolkit. A place is a folder laid out as NVIDIA's installer, conda,
// Debian or pip lays it out; the first one that holds the library wins.
#include "loader/jit/toolkit.h"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "base/path.h"
#include "base/settings.h"
#include "base/shutdown.h"

#if defined(__aarch64__)
#define CUDA_TARGET "targets/sbsa-linux"
#define MULTIARCH "aarch64-linux-gnu"
#else
#define CUDA_TARGET "targets/x86_64-linux"
#define MULTIARCH "x86_64-linux-gnu"
#endif

typedef struct tool_names {
  const char *title;
  const char *files[2]; // The newest first.
} tool_names;

static const tool_names NAMES[JIT_TOOL_COUNT] = {
    [JIT_TOOL_NVRTC] = {"NVRTC", {"libnvrtc.so.13", "libnvrtc.so.12"}},
    [JIT_TOOL_NVJITLINK] = {"nvJitLink", {"libnvJitLink.so.13", "libnvJitLink.so.12"}},
};

// The last of each is for CUDA 12's wheels, which have a folder each, side by side.
static const char *const LIBRARY_DIRS[] = {"lib", "lib64", (CUDA_TARGET "/lib"), ("lib/" MULTIARCH),
                                           "../nvjitlink/lib"};

static const char *const INCLUDE_DIRS[] = {"include", (CUDA_TARGET "/include"),
                                           "../cuda_runtime/include"};

// ---- The places ----

// Called for each place in turn, until it returns true. `origin` says why the place is searched.
typedef bool (*place_visitor)(const char *folder, const char *origin, void *state);

typedef struct walk {
  place_visitor visit;
  void *state;
} walk;

static bool join(char path[PATH_MAX], const char *folder, const char *name) {
  return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

static void drop_last_name(char *path) {
  char *slash = strrchr(path, '/');
  if (slash) *slash = '\0';
}

static bool visit_variable(const walk *w, const char *name) {
  const char *folder = setting_text(name);
  return folder && w->visit(folder, name, w->state);
}

static bool visit_own_copy(const walk *w) {
  const char *data = setting_text("XDG_DATA_HOME");
  const char *base = data ? data : setting_text("HOME");
  char folder[PATH_MAX];
  return base && join(folder, base, data ? "ptxvm/cuda" : ".local/share/ptxvm/cuda") &&
         w->visit(folder, "where ./dev installs it", w->state);
}

// Takes the next folder from a list such as PATH.
static bool next_in_path(const char **cursor, char folder[PATH_MAX]) {
  while (*cursor && **cursor) {
    const char *start = *cursor;
    size_t length = strcspn(start, ":");
    *cursor = start + length + (start[length] == ':');
    if (length > 0 && snprintf(folder, PATH_MAX, "%.*s", (int)length, start) < PATH_MAX)
      return true;
  }
  return false;
}

// The folder above the bin/ of a program on PATH.
static bool find_prefix(const char *program, bool follow_links, char prefix[PATH_MAX]) {
  char folder[PATH_MAX];
  char path[PATH_MAX];
  for (const char *cursor = getenv("PATH"); next_in_path(&cursor, folder);) {
    if (!join(path, folder, program) || access(path, X_OK) != 0) continue;
    if (!follow_links || !realpath(path, prefix)) memcpy(prefix, path, PATH_MAX);
    drop_last_name(prefix);
    drop_last_name(prefix);
    return true;
  }
  return false;
}

static bool visit_nvcc(const walk *w) {
  char prefix[PATH_MAX];
  return find_prefix("nvcc", true, prefix) && w->visit(prefix, "the nvcc on PATH", w->state);
}

static bool visit_wheels_under(const walk *w, const char *prefix, const char *library_dir) {
  static const char *const WHEELS[] = {"cu13", "cuda_nvrtc", "nvjitlink"};
  bool done = false;
  for (size_t i = 0; prefix && i < COUNT_OF(WHEELS) && !done; i++) {
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/%s/python3*/*-packages/nvidia/%s", prefix, library_dir,
             WHEELS[i]);
    glob_t matches;
    if (glob(pattern, 0, NULL, &matches) != 0) continue;
    for (size_t m = 0; m < matches.gl_pathc && !done; m++)
      done = w->visit(matches.gl_pathv[m], "a pip wheel", w->state);
    globfree(&matches);
  }
  return done;
}

static bool visit_wheels(const walk *w) {
  char python[PATH_MAX];
  return visit_wheels_under(w, setting_text("VIRTUAL_ENV"), "lib") ||
         visit_wheels_under(w, setting_text("CONDA_PREFIX"), "lib") ||
         visit_wheels_under(w, setting_text("HOME"), ".local/lib") ||
         (find_prefix("python3", false, python) && visit_wheels_under(w, python, "lib")) ||
         visit_wheels_under(w, "/usr/local", "lib");
}

bool jit_toolkit_is_pinned(void) { return setting_text("PTXVM_CUDA_HOME") != NULL; }

static bool visit_places(place_visitor visit, void *state) {
  const walk w = {visit, state};
  if (jit_toolkit_is_pinned()) return visit_variable(&w, "PTXVM_CUDA_HOME");
  return visit_variable(&w, "CUDA_HOME") || visit_variable(&w, "CUDA_PATH") || visit_own_copy(&w) ||
         visit_nvcc(&w) || visit("/usr/local/cuda", "the usual place", state) ||
         visit_variable(&w, "CONDA_PREFIX") || visit_wheels(&w) ||
         visit("/usr", "a distribution's package", state);
}

static bool describe_place(const char *folder, const char *origin, void *out) {
  strbuf_printf(out, "\n  %s (%s)", folder, origin);
  return false;
}

void jit_toolkit_describe_search(strbuf *out) {
  visit_places(describe_place, out);
  if (!jit_toolkit_is_pinned())
    strbuf_puts(out, "\n  Python's site-packages, and the dynamic loader's path");
}

// ---- What a place holds ----

typedef struct search {
  const tool_names *names;
  jit_tool *tool;
  char place[PATH_MAX]; // Where the library is.
} search;

static bool stamp(jit_tool *tool, const char *path) {
  struct stat info;
  if (stat(path, &info) != 0) return false;
  jit_digest_add_stamp(&tool->identity, path, &info);
  return true;
}

static bool try_library_dir(search *s, const char *folder) {
  for (size_t i = 0; i < COUNT_OF(s->names->files); i++)
    if (join(s->tool->path, folder, s->names->files[i]) && stamp(s->tool, s->tool->path))
      return true;
  return false;
}

static bool try_place(const char *place, const char *origin, void *state) {
  (void)origin;
  search *s = state;
  if (access(place, F_OK) != 0) return false;
  snprintf(s->place, sizeof s->place, "%s", place);
  char folder[PATH_MAX];
  for (size_t i = 0; i < COUNT_OF(LIBRARY_DIRS); i++)
    if (join(folder, place, LIBRARY_DIRS[i]) && try_library_dir(s, folder)) return true;
  return false;
}

static bool try_library_path(search *s) {
  char folder[PATH_MAX];
  for (const char *cursor = getenv("LD_LIBRARY_PATH"); next_in_path(&cursor, folder);)
    if (try_library_dir(s, folder)) return join(s->place, folder, "..");
  return false;
}

// The last resort, since the loader tells where a library is only by loading it.
static bool try_loader(search *s) {
  for (size_t i = 0; i < COUNT_OF(s->names->files); i++) {
    void *library = dlopen(s->names->files[i], RTLD_LAZY | RTLD_LOCAL);
    struct link_map *map = NULL;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) != 0) continue;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", map->l_name);
    drop_last_name(folder);
    if (try_library_dir(s, folder)) return join(s->place, folder, "..");
  }
  return false;
}

// Adds `base`/`name` to the include path if it holds `witness`, whose stamp dates the whole folder.
static bool add_include_dir(jit_tool *tool, const char *base, const char *name,
                            const char *witness) {
  char folder[PATH_MAX];
  char path[PATH_MAX];
  if (!join(folder, base, name) || !join(path, folder, witness) || !stamp(tool, path)) return false;
  memcpy(tool->include_dirs[tool->include_dir_count++], folder, sizeof folder);
  return true;
}

static bool try_headers(const char *place, const char *origin, void *state) {
  (void)origin;
  jit_tool *tool = state;
  for (size_t i = 0; i < COUNT_OF(INCLUDE_DIRS); i++) {
    if (!add_include_dir(tool, place, INCLUDE_DIRS[i], "cuda_fp16.h")) continue;
    if (!add_include_dir(tool, tool->include_dirs[0], "cccl", "cuda/std/version")) {
      add_include_dir(tool, place, "../cuda_cccl/include", "cuda/std/version");
      add_include_dir(tool, place, "../cuda_nvcc/include", "crt/host_defines.h");
    }
    return true;
  }
  return false;
}

static ptxvm_status not_found(const tool_names *names) {
  strbuf places = {0};
  jit_toolkit_describe_search(&places);
  error_record(PTXVM_ERROR_UNAVAILABLE,
               "%s (%s or %s) was not found. Install CUDA's toolkit or NVIDIA's wheels, and set "
               "PTXVM_CUDA_HOME to their folder if need be. Looked in:%s",
               names->title, names->files[0], names->files[1], strbuf_text(&places));
  strbuf_free(&places);
  return PTXVM_ERROR_UNAVAILABLE;
}

static ptxvm_status locate(jit_tool_kind kind, jit_tool *tool) {
  search s = {.names = &NAMES[kind], .tool = tool};
  tool->include_dir_count = 0;
  tool->identity = (jit_digest){0};
  bool found = visit_places(try_place, &s) ||
               (!jit_toolkit_is_pinned() && (try_library_path(&s) || try_loader(&s)));
  if (!found) return not_found(s.names);
  if (kind == JIT_TOOL_NVRTC && !try_headers(s.place, "", tool)) visit_places(try_headers, tool);
  log_message(PTXVM_LOG_DEBUG, "%s is %s", s.names->title, tool->path);
  return PTXVM_OK;
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static jit_tool tools[JIT_TOOL_COUNT];
static bool located[JIT_TOOL_COUNT];

static void forget_tools(void) { memset(located, 0, sizeof located); }

ptxvm_status jit_tool_find(jit_tool_kind kind, const jit_tool **tool) {
  static shutdown_hook hook = {.run = forget_tools, .stage = SHUTDOWN_REST};
  shutdown_add(&hook);
  pthread_mutex_lock(&lock);
  ptxvm_status status = located[kind] ? PTXVM_OK : locate(kind, &tools[kind]);
  located[kind] = status == PTXVM_OK;
  pthread_mutex_unlock(&lock);
  *tool = &tools[kind];
  return status;
}

static ptxvm_status find_symbols(const jit_tool *tool, const jit_symbol *symbols, size_t count) {
  void *library = dlopen(tool->path, RTLD_LAZY | RTLD_LOCAL);
  if (!library) return error_set(PTXVM_ERROR_UNAVAILABLE, "cannot load %s", dlerror());
  for (size_t i = 0; i < count; i++) {
    void *address = dlsym(library, symbols[i].name);
    if (!address && symbols[i].older_name) address = dlsym(library, symbols[i].older_name);
    if (!address)
      return error_set(PTXVM_ERROR_UNAVAILABLE, "%s has no function %s", tool->path,
                       symbols[i].name);
    memcpy(symbols[i].address_holder, (void *)&address, sizeof address);
  }
  return PTXVM_OK;
}

ptxvm_status jit_library_load(jit_library *library, const jit_tool *tool, const jit_symbol *symbols,
                              size_t count, ptxvm_status (*prepare)(const jit_tool *tool)) {
  ptxvm_status status = PTXVM_OK;
  pthread_mutex_lock(&library->lock);
  if (!jit_digest_equal(library->identity, tool->identity)) {
    status = find_symbols(tool, symbols, count);
    if (status == PTXVM_OK && prepare) status = prepare(tool);
    library->identity = status == PTXVM_OK ? tool->identity : (jit_digest){0};
  }
  pthread_mutex_unlock(&library->lock);
  return status;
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
         (path_join(path, "bin", name) && visit_places(find_program_in, path));
}
