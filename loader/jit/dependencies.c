// Follows includes from a source. A name counts in every folder that has it, not only the first,
// so the result does not rest on matching the order of NVRTC's own search.
//
// The toolkit's headers are stamped and not read. That is exact unless one of them can reach a
// user's header, which takes a name that both have; only then are they followed too.
#include "loader/jit/dependencies.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "loader/jit/directives.h"
#include "loader/jit/raw_flags.h"
#include "loader/jit/std_additions.h"
#include "loader/jit/std_headers.h"

_Static_assert(JIT_STD_HEADER_COUNT <= 64, "replaced_std_headers has a bit for each");

typedef struct set_item {
  jit_digest key;
  UT_hash_handle hh;
} set_item;

// A text whose own includes are still to be followed.
typedef struct pending_text {
  char *text;
  const char *path;
  bool from_toolkit;
  struct pending_text *next;
} pending_text;

// The slower ways to search, which few sources need.
typedef struct scan_mode {
  bool follow_toolkit;
  bool follow_macros; // Take each macro that looks like a header's name for one.
} scan_mode;

typedef struct scan {
  const ptxvm_compile_options *options;
  const jit_preprocessing *preprocessing;
  const jit_tool *nvrtc;
  scan_mode mode;
  jit_dependencies *result;

  arena pool;
  set_item *seen;
  pending_text *pending;
  const pending_text *current;
  jit_marked_headers marked;
  const char *unresolved; // The name that is being looked for, until something has it.
  bool used_toolkit;
  bool met_computed_include;
  bool out_of_memory;
} scan;

static jit_digest tagged(const char *tag, const void *data, size_t size) {
  jit_digest key = {0};
  jit_digest_add_text(&key, tag);
  jit_digest_add(&key, data, size);
  return key;
}

static bool was_seen(const scan *s, jit_digest key) {
  set_item *item = NULL;
  HASH_FIND(hh, s->seen, &key, sizeof key, item);
  return item != NULL;
}

static bool first_sight(scan *s, jit_digest key) {
  if (was_seen(s, key)) return false;
  set_item *item = arena_alloc(&s->pool, sizeof *item);
  if (item) {
    item->key = key;
    HASH_ADD(hh, s->seen, key, sizeof key, item);
  }
  s->out_of_memory |= !item || !HASH_ADDED(item);
  return !s->out_of_memory;
}

static void follow_later(scan *s, const char *text, const char *path, bool from_toolkit) {
  pending_text *next = arena_alloc(&s->pool, sizeof *next);
  char *copy = arena_strdup(&s->pool, text + text_bom_length(text, strnlen(text, 3)));
  const char *path_copy = arena_strdup(&s->pool, path);
  if (!next || !copy || !path_copy) {
    s->out_of_memory = true;
    return;
  }
  text_mend_line_ends(copy);
  *next = (pending_text){copy, path_copy, from_toolkit, s->pending};
  s->pending = next;
  if (!from_toolkit) jit_digest_add_text(&s->result->contents, copy);
}

static int folder_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (int)(slash - path) + 1 : 0;
}

// A path can grow without end through ".." and links, so a file is known by its inode. Its folder
// counts too, since that is where its own includes are looked for.
static jit_digest place_of(const char *path, const struct stat *file) {
  char folder_path[PATH_MAX];
  snprintf(folder_path, sizeof folder_path, "%.*s.", folder_length(path), path);
  struct stat folder = {0};
  stat(folder_path, &folder);
  const uint64_t inodes[] = {file->st_dev, file->st_ino, folder.st_dev, folder.st_ino};
  return tagged("file", inodes, sizeof inodes);
}

// The first place that has a name is the one that the compiler takes.
static void resolve_to(scan *s, jit_digest place) {
  if (s->unresolved) jit_marked_add_name(&s->marked, s->unresolved, place);
  s->unresolved = NULL;
}

static void read_header(scan *s, const char *path, jit_digest place, bool from_toolkit) {
  char *text = NULL;
  size_t size = 0;
  ptxvm_status status = file_read(path, JIT_MOST_INPUT_BYTES, &text, &size);
  s->out_of_memory |= status == PTXVM_ERROR_OUT_OF_MEMORY;
  s->result->incomplete |= status != PTXVM_OK || strlen(text) != size;
  if (status != PTXVM_OK) return;
  jit_digest_add(&s->result->digest, text, size);
  size_t mark = text_bom_length(text, size);
  if (text_mend_line_ends(text) || mark > 0)
    jit_marked_add_file(&s->marked, place, path, text + mark);
  follow_later(s, text, path, from_toolkit);
  mem_free(text);
}

// Returns whether there is such a header.
static bool try_file(scan *s, const char *path, bool from_toolkit) {
  struct stat info;
  if (stat(path, &info) != 0 || S_ISDIR(info.st_mode)) return false;
  if (!S_ISREG(info.st_mode)) {
    s->result->incomplete = true; // A pipe can be read only once, and that is for the compiler.
    return true;
  }
  jit_digest_add_text(&s->result->digest, path);
  s->used_toolkit |= from_toolkit;
  bool only_stamped = from_toolkit && !s->mode.follow_toolkit;
  jit_digest place = only_stamped ? (jit_digest){0} : place_of(path, &info);
  resolve_to(s, place);
  if (only_stamped) {
    jit_digest_add_stamp(&s->result->digest, path, &info);
  } else if (first_sight(s, place)) {
    if (!from_toolkit) jit_list_add(&s->result->files, path);
    jit_digest_add_stamp(&s->result->stamps, path, &info);
    read_header(s, path, place, from_toolkit);
  }
  return true;
}

static bool try_folder(scan *s, const char *folder, const char *name, bool from_toolkit) {
  char path[PATH_MAX];
  return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX &&
         try_file(s, path, from_toolkit);
}

static bool try_beside_current(scan *s, const char *name) {
  const char *includer = s->current->path;
  char path[PATH_MAX];
  return snprintf(path, sizeof path, "%.*s%s", folder_length(includer), includer, name) <
             PATH_MAX &&
         try_file(s, path, s->current->from_toolkit);
}

static void use_memory_header(scan *s, const ptxvm_header *header) {
  resolve_to(s, (jit_digest){0});
  if (!first_sight(s, tagged("memory", (const void *)&header, sizeof(void *)))) return;
  jit_digest_add_text(&s->result->digest, header->name);
  jit_digest_add_text(&s->result->digest, header->text);
  follow_later(s, header->text, header->name, false);
}

static bool try_user_memory(scan *s, const char *name) {
  for (size_t i = 0; i < s->options->header_count; i++) {
    if (strcmp(s->options->headers[i].name, name) != 0) continue;
    use_memory_header(s, &s->options->headers[i]);
    return true;
  }
  return false;
}

static bool is_toolkit_dir(const scan *s, const char *folder) {
  for (size_t i = 0; i < s->nvrtc->include_dir_count; i++)
    if (strcmp(s->nvrtc->include_dirs[i], folder) == 0) return true;
  return false;
}

static bool try_user_dirs(scan *s, const char *name) {
  const jit_list *dirs = &s->preprocessing->include_dirs;
  bool found = false;
  for (size_t i = 0; i < dirs->count; i++)
    if (!is_toolkit_dir(s, dirs->items[i])) found |= try_folder(s, dirs->items[i], name, false);
  return found;
}

static void try_everywhere(scan *s, const char *name, bool quoted) {
  bool user_has_it = try_user_memory(s, name);
  if (name[0] == '/') {
    try_file(s, name, false);
    return;
  }
  if (quoted) user_has_it |= try_beside_current(s, name) && !s->current->from_toolkit;
  // The toolkit's headers ask for the same few names thousands of times.
  if (s->current->from_toolkit && !first_sight(s, tagged("name", name, strlen(name)))) return;
  user_has_it |= try_user_dirs(s, name);
  int std = jit_std_header_find(name);
  if (std >= 0 && user_has_it) s->result->replaced_std_headers |= UINT64_C(1) << std;
  if (std >= 0 && !user_has_it) {
    use_memory_header(s, &jit_std_headers[std]);
    if (first_sight(s, tagged("added", &std, sizeof std)))
      jit_std_additions_digest(std, &s->result->digest);
    return;
  }
  for (size_t i = 0; i < s->nvrtc->include_dir_count; i++)
    try_folder(s, s->nvrtc->include_dirs[i], name, true);
}

static void follow_name(scan *s, const char *name, bool quoted) {
  s->unresolved = name;
  try_everywhere(s, name, quoted);
  s->unresolved = NULL;
}

static void follow_mention(const jit_mention *mention, void *state) {
  scan *s = state;
  if (mention->kind == JIT_MENTION_COMPUTED) {
    s->met_computed_include |= !s->current->from_toolkit;
  } else if (mention->kind == JIT_MENTION_HEADER || s->mode.follow_macros) {
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%.*s", (int)mention->length, mention->name);
    follow_name(s, name, mention->quoted);
  }
}

static void follow_command_line(scan *s) {
  const jit_list *pre_includes = &s->preprocessing->pre_includes;
  for (size_t i = 0; i < pre_includes->count; i++) {
    try_file(s, pre_includes->items[i], false);
    follow_name(s, pre_includes->items[i], true);
  }
  for (size_t i = 0; i < s->preprocessing->defines.count; i++) {
    const char *equals = strchr(s->preprocessing->defines.items[i], '=');
    jit_mention mention = {.kind = JIT_MENTION_MACRO};
    if (equals && jit_read_header_name(equals + 1, &mention)) follow_mention(&mention, s);
  }
}

static void follow_source(scan *s, const char *source) {
  jit_digest_add_text(&s->result->digest, source);
  follow_later(s, source, s->options->file_name, false);
  s->current = s->pending;
  if (s->current) follow_command_line(s);
  while (s->pending && !s->out_of_memory) {
    pending_text *next = s->pending;
    s->pending = next->next;
    s->current = next;
    jit_join_lines(next->text);
    jit_find_mentions(next->text, follow_mention, s);
  }
}

// ---- Whether the toolkit's headers can reach the user's ----

static jit_digest toolkit_name(const char *name) {
  return tagged("toolkit", name, strcspn(name, "/"));
}

static bool note_toolkit_name(scan *s, const char *name) {
  first_sight(s, toolkit_name(name));
  return false;
}

static bool is_toolkit_name(scan *s, const char *name) {
  return jit_std_header_find(name) >= 0 || was_seen(s, toolkit_name(name));
}

static bool any_entry(scan *s, const char *folder, bool (*test)(scan *s, const char *name)) {
  DIR *listing = opendir(folder);
  if (!listing) return false;
  bool found = false;
  for (const struct dirent *entry = readdir(listing); entry && !found; entry = readdir(listing))
    found = entry->d_name[0] != '.' && test(s, entry->d_name);
  closedir(listing);
  return found;
}

static bool toolkit_can_reach_user(scan *s) {
  const jit_list *dirs = &s->preprocessing->include_dirs;
  if (!s->used_toolkit || dirs->count + s->options->header_count == 0) return false;
  for (size_t i = 0; i < s->nvrtc->include_dir_count; i++)
    any_entry(s, s->nvrtc->include_dirs[i], note_toolkit_name);
  for (size_t i = 0; i < s->options->header_count; i++)
    if (is_toolkit_name(s, s->options->headers[i].name)) return true;
  for (size_t i = 0; i < dirs->count; i++)
    if (!is_toolkit_dir(s, dirs->items[i]) && any_entry(s, dirs->items[i], is_toolkit_name))
      return true;
  return false;
}

// Searches once, and gives the mode that this source turned out to need.
static ptxvm_status search_once(scan s, const char *source, scan_mode *needed) {
  jit_dependencies_free(s.result);
  follow_source(&s, source);
  needed->follow_macros = s.met_computed_include;
  needed->follow_toolkit = s.mode.follow_toolkit || toolkit_can_reach_user(&s);
  s.result->incomplete |= s.met_computed_include || s.preprocessing->uses_other_files;
  HASH_CLEAR(hh, s.seen);
  arena_free(&s.pool);
  TRY(jit_marked_finish(&s.marked, &s.result->overrides));
  return s.out_of_memory ? error_no_memory() : jit_list_status(&s.result->files);
}

static ptxvm_status search(scan start, const char *source) {
  for (;;) {
    scan_mode needed;
    TRY(search_once(start, source, &needed));
    if (needed.follow_macros <= start.mode.follow_macros &&
        needed.follow_toolkit <= start.mode.follow_toolkit)
      return PTXVM_OK;
    start.mode.follow_macros |= needed.follow_macros;
    start.mode.follow_toolkit |= needed.follow_toolkit;
  }
}

ptxvm_status jit_dependencies_find(const char *source, const jit_settings *settings,
                                   const jit_tool *nvrtc, jit_dependencies *result) {
  *result = (jit_dependencies){0};
  jit_preprocessing preprocessing;
  ptxvm_status status = jit_preprocessing_read(&settings->options, &preprocessing);
  const scan start = {.options = &settings->options,
                      .preprocessing = &preprocessing,
                      .nvrtc = nvrtc,
                      .result = result};
  if (status == PTXVM_OK) status = search(start, source);
  jit_preprocessing_free(&preprocessing);
  return status;
}

void jit_dependencies_free(jit_dependencies *dependencies) {
  jit_list_free(&dependencies->files);
  jit_list_free(&dependencies->overrides.names);
  jit_list_free(&dependencies->overrides.texts);
  *dependencies = (jit_dependencies){0};
}
