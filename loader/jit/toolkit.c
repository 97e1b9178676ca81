// Chooses among the compilers that the places hold, and finds the headers of the same release.
#include "loader/jit/toolkit.h"

#include <dirent.h>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/path.h"
#include "base/settings.h"
#include "base/shutdown.h"
#include "loader/jit/places.h"
#include "loader/jit/release.h"

#if defined(__aarch64__)
#define CUDA_TARGET "targets/sbsa-linux"
#define MULTIARCH "aarch64-linux-gnu"
#else
#define CUDA_TARGET "targets/x86_64-linux"
#define MULTIARCH "x86_64-linux-gnu"
#endif

enum { NEWEST_MAJOR = 13, OLDEST_MAJOR = 12, UNKNOWN_MINOR = 99 };

static const struct {
  const char *title, *stem;
} NAMES[JIT_TOOL_COUNT] = {[JIT_TOOL_NVRTC] = {"NVRTC", "libnvrtc.so"},
                           [JIT_TOOL_NVJITLINK] = {"nvJitLink", "libnvJitLink.so"}};

// The last of each is for CUDA 12's wheels, which have a folder each, side by side.
static const char *const LIBRARY_DIRS[] = {"lib", "lib64", (CUDA_TARGET "/lib"), ("lib/" MULTIARCH),
                                           "../nvjitlink/lib"};

static const char *const INCLUDE_DIRS[] = {"include", (CUDA_TARGET "/include"),
                                           "../cuda_runtime/include"};

// What was asked for, and the best answer so far.
typedef struct choice {
  jit_tool_kind kind;
  image_arch arch;
  int driver;
  int partner; // For nvJitLink: the release of NVRTC, or 0.
  int merit;   // 0 until something is found.
  char place[PATH_MAX];
  jit_tool tool;
  struct choice *next;
} choice;

static bool stamp(jit_tool *tool, const char *path) {
  struct stat info;
  if (stat(path, &info) != 0) return false;
  jit_digest_add_stamp(&tool->identity, path, &info);
  return true;
}

// ---- The library ----

// NVRTC's builtins lie beside it, and have the whole release in their name.
static int release_in(const char *folder, int major) {
  char start[32];
  size_t length = (size_t)snprintf(start, sizeof start, "libnvrtc-builtins.so.%d.", major);
  long minor = -1;
  DIR *listing = opendir(folder);
  for (const struct dirent *entry; listing && (entry = readdir(listing));) {
    long named =
        strncmp(entry->d_name, start, length) == 0 ? strtol(entry->d_name + length, NULL, 10) : -1;
    if (named > minor && named < UNKNOWN_MINOR) minor = named;
  }
  if (listing) closedir(listing);
  return 100 * major + (minor < 0 ? UNKNOWN_MINOR : (int)minor);
}

enum { SUITS_DRIVER = 1 << 12, SUITS_PARTNER = 1 << 13, SUITS_ARCH = 1 << 14, FOUND = 1 << 15 };
enum { SUITS_ALL = FOUND | SUITS_ARCH | SUITS_PARTNER | SUITS_DRIVER };

// For an architecture that is not known here, the newest release is the likeliest to know it.
static int merit_of(const choice *wanted, int release) {
  bool suits_partner =
      !wanted->partner || (release / 100 == wanted->partner / 100 && release >= wanted->partner);
  return FOUND | (jit_release_compiles_for(release, wanted->arch) ? SUITS_ARCH : 0) |
         (suits_partner ? SUITS_PARTNER : 0) |
         (jit_release_suits_driver(release, wanted->driver) ? SUITS_DRIVER : 0) |
         (jit_release_first_for(wanted->arch) ? 0 : release);
}

// Returns whether the search is over.
static bool try_library_dir(choice *best, const char *folder, const char *place) {
  for (int major = NEWEST_MAJOR; major >= OLDEST_MAJOR && best->merit != SUITS_ALL; major--) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s.%d", folder, NAMES[best->kind].stem, major) >=
            PATH_MAX ||
        access(path, F_OK) != 0)
      continue;
    int release = release_in(folder, major);
    if (merit_of(best, release) <= best->merit) continue;
    best->merit = merit_of(best, release);
    best->tool.release = release;
    memcpy(best->tool.path, path, sizeof path);
    snprintf(best->place, sizeof best->place, "%s", place);
  }
  return best->merit == SUITS_ALL;
}

static bool try_place(const char *place, const char *origin, void *best) {
  (void)origin;
  if (access(place, F_OK) != 0) return false;
  char folder[PATH_MAX];
  for (size_t i = 0; i < COUNT_OF(LIBRARY_DIRS); i++)
    if (path_join(folder, place, LIBRARY_DIRS[i]) && try_library_dir(best, folder, place))
      return true;
  return false;
}

static bool try_bare_folder(choice *best, const char *folder) {
  char place[PATH_MAX];
  return path_join(place, folder, "..") && try_library_dir(best, folder, place);
}

static void try_loader(choice *best) {
  char folder[PATH_MAX];
  for (const char *rest = setting_text("LD_LIBRARY_PATH"); path_next(&rest, folder);)
    if (try_bare_folder(best, folder)) return;
  // The last resort, since the loader tells where a library is only by loading it.
  for (int major = NEWEST_MAJOR; major >= OLDEST_MAJOR && best->merit < SUITS_ALL; major--) {
    snprintf(folder, sizeof folder, "%s.%d", NAMES[best->kind].stem, major);
    void *library = dlopen(folder, RTLD_LAZY | RTLD_LOCAL);
    struct link_map *map = NULL;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) != 0) continue;
    snprintf(folder, sizeof folder, "%s", map->l_name);
    path_drop_name(folder);
    try_bare_folder(best, folder);
  }
}

// ---- The headers ----

// 0 if they do not say.
static int release_of_headers(const char *folder) {
  static const char MACRO[] = "#define CUDART_VERSION";
  char path[PATH_MAX];
  char text[16384];
  FILE *file = path_join(path, folder, "cuda_runtime_api.h") ? fopen(path, "re") : NULL;
  if (!file) return 0;
  text[fread(text, 1, sizeof text - 1, file)] = '\0';
  fclose(file);
  const char *at = strstr(text, MACRO);
  int version = at ? (int)strtol(at + strlen(MACRO), NULL, 10) : 0;
  return version / 1000 * 100 + version % 1000 / 10;
}

typedef struct header_search {
  int release;
  int distance; // Of the best so far, in minor releases.
  char place[PATH_MAX];
  const char *dir;
} header_search;

// Another major release's headers do not serve. Those that name none serve if no others do.
static bool try_headers(const char *place, const char *origin, void *state) {
  (void)origin;
  header_search *best = state;
  for (size_t i = 0; i < COUNT_OF(INCLUDE_DIRS) && best->distance > 0; i++) {
    char folder[PATH_MAX];
    char witness[PATH_MAX];
    if (!path_join(folder, place, INCLUDE_DIRS[i]) || !path_join(witness, folder, "cuda_fp16.h") ||
        access(witness, F_OK) != 0)
      continue;
    int release = release_of_headers(folder);
    int distance = release ? abs(release - best->release) : UNKNOWN_MINOR + 1;
    if ((release && release / 100 != best->release / 100) || distance >= best->distance) continue;
    *best = (header_search){best->release, distance, .dir = INCLUDE_DIRS[i]};
    snprintf(best->place, sizeof best->place, "%s", place);
  }
  return best->distance == 0;
}

// Adds `base`/`name` to the include path if it holds `witness`, whose stamp dates the whole folder.
static bool add_include_dir(jit_tool *tool, const char *base, const char *name,
                            const char *witness) {
  char folder[PATH_MAX];
  char path[PATH_MAX];
  if (!path_join(folder, base, name) || !path_join(path, folder, witness) || !stamp(tool, path))
    return false;
  memcpy(tool->include_dirs[tool->include_dir_count++], folder, sizeof folder);
  return true;
}

static void find_headers(jit_tool *tool, const char *own_place) {
  header_search best = {.release = tool->release, .distance = INT_MAX};
  if (!try_headers(own_place, "", &best)) jit_visit_places(try_headers, &best);
  if (!best.dir || !add_include_dir(tool, best.place, best.dir, "cuda_fp16.h") ||
      add_include_dir(tool, tool->include_dirs[0], "cccl", "cuda/std/version"))
    return;
  add_include_dir(tool, best.place, "../cuda_cccl/include", "cuda/std/version");
  add_include_dir(tool, best.place, "../cuda_nvcc/include", "crt/host_defines.h");
}

// ---- The choices made ----

static ptxvm_status not_found(const choice *wanted) {
  const char *stem = NAMES[wanted->kind].stem;
  strbuf places = {0};
  jit_toolkit_describe_search(&places);
  error_record(PTXVM_ERROR_UNAVAILABLE,
               "%s (%s.13 or %s.12) was not found: %s, and set PTXVM_CUDA_HOME to its folder if "
               "need be. Looked in:%s",
               NAMES[wanted->kind].title, stem, stem,
               jit_release_remedy(wanted->arch, wanted->driver), strbuf_text(&places));
  strbuf_free(&places);
  return PTXVM_ERROR_UNAVAILABLE;
}

// `partner` is the choice of NVRTC, or NULL.
static ptxvm_status search(choice *best, const choice *partner) {
  if (partner) best->partner = partner->tool.release;
  if (!(partner && try_place(partner->place, "", best)) && !jit_visit_places(try_place, best) &&
      !jit_toolkit_is_pinned())
    try_loader(best);
  if (!best->merit || !stamp(&best->tool, best->tool.path)) return not_found(best);
  if (best->kind == JIT_TOOL_NVRTC) find_headers(&best->tool, best->place);
  log_message(PTXVM_LOG_DEBUG, "%s is %s", NAMES[best->kind].title, best->tool.path);
  return PTXVM_OK;
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static choice *choices;
static atomic_int driver_version;

static void forget_choices(void) {
  for (choice *first; (first = choices); mem_free(first)) choices = first->next;
  driver_version = 0;
}

static void forget_at_shutdown(void) {
  static shutdown_hook hook = {.run = forget_choices, .stage = SHUTDOWN_REST};
  shutdown_add(&hook);
}

void jit_toolkit_note_driver(int version) {
  forget_at_shutdown();
  driver_version = version;
}

int jit_toolkit_driver(void) { return driver_version; }

static ptxvm_status choose(jit_tool_kind kind, image_arch arch, const choice *partner,
                           choice **chosen) {
  int driver = driver_version;
  for (*chosen = choices; *chosen; *chosen = (*chosen)->next)
    if ((*chosen)->kind == kind && (*chosen)->driver == driver && (*chosen)->arch.sm == arch.sm &&
        (*chosen)->arch.suffix == arch.suffix)
      return PTXVM_OK;
  choice *best = mem_alloc(sizeof *best);
  if (!best) return PTXVM_ERROR_OUT_OF_MEMORY;
  *best = (choice){.kind = kind, .arch = arch, .driver = driver, .next = choices};
  ptxvm_status status = search(best, partner);
  if (status == PTXVM_OK)
    *chosen = choices = best;
  else
    mem_free(best);
  return status;
}

ptxvm_status jit_tool_find(jit_tool_kind kind, const char *arch, const jit_tool **tool) {
  image_arch target = {0};
  image_arch_parse(arch, &target);
  choice *chosen = NULL;
  forget_at_shutdown();
  pthread_mutex_lock(&lock);
  ptxvm_status status = choose(JIT_TOOL_NVRTC, target, NULL, &chosen);
  if (kind == JIT_TOOL_NVJITLINK && status != PTXVM_ERROR_OUT_OF_MEMORY)
    status = choose(kind, target, chosen, &chosen);
  pthread_mutex_unlock(&lock);
  if (status == PTXVM_OK) *tool = &chosen->tool;
  return status;
}

ptxvm_status jit_tool_load(const jit_tool *tool, const jit_symbol *symbols, size_t count) {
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
