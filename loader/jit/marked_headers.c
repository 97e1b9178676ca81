// A header in memory matches an include by its exact name, from any folder. So the text goes under
// a spelling of its path that nobody writes, which also tells NVRTC where to look for its own
// includes, and each name gets a header that includes that. A name that means several files is left
// alone.
#include "loader/jit/marked_headers.h"

#include "base/error.h"
#include "base/hash.h"
#include "base/strbuf.h"

typedef struct marked_file {
  jit_digest file;
  const char *path;
  const char *text;
  UT_hash_handle hh;
} marked_file;

typedef struct header_name {
  const char *name;
  jit_digest file;
  bool is_ambiguous;
  UT_hash_handle hh;
} header_name;

void jit_marked_add_file(jit_marked_headers *marked, jit_digest file, const char *path,
                         const char *text) {
  if (strchr(path, '\n') || (strchr(path, '"') && strchr(path, '>')))
    return; // No directive could name it.
  marked_file *added = arena_alloc(&marked->pool, sizeof *added);
  if (added) {
    added->file = file;
    added->path = arena_strdup(&marked->pool, path);
    added->text = arena_strdup(&marked->pool, text);
    if (added->path && added->text) HASH_ADD(hh, marked->files, file, sizeof file, added);
  }
  marked->out_of_memory |= !added || !HASH_ADDED(added);
}

void jit_marked_add_name(jit_marked_headers *marked, const char *name, jit_digest file) {
  header_name *known = NULL;
  HASH_FIND_STR(marked->names, name, known);
  if (known) {
    known->is_ambiguous |= !jit_digest_equal(known->file, file);
    return;
  }
  header_name *added = arena_alloc(&marked->pool, sizeof *added);
  if (added) {
    added->file = file;
    added->name = arena_strdup(&marked->pool, name);
    if (added->name) HASH_ADD_KEYPTR(hh, marked->names, added->name, strlen(name), added);
  }
  marked->out_of_memory |= !added || !HASH_ADDED(added);
}

static const char *odd_prefix(const char *path) { return path[0] == '/' ? "/././." : "./././"; }

static void add_overrides(const jit_marked_headers *marked, jit_overrides *overrides) {
  for (const marked_file *file = marked->files; file; file = file->hh.next) {
    jit_list_printf(&overrides->names, "%s%s", odd_prefix(file->path), file->path);
    strbuf path = {0};
    for (const char *at = file->path; *at; at++)
      strbuf_printf(&path, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    jit_list_printf(&overrides->texts, "#line 1 \"%s\"\n%s", strbuf_text(&path), file->text);
    overrides->texts.failed |= path.failed;
    strbuf_free(&path);
  }
  for (const header_name *name = marked->names; name; name = name->hh.next) {
    marked_file *file = NULL;
    HASH_FIND(hh, marked->files, &name->file, sizeof name->file, file);
    if (!file || name->is_ambiguous) continue;
    jit_list_add(&overrides->names, name->name);
    jit_list_printf(&overrides->texts,
                    strchr(file->path, '"') ? "#include <%s%s>\n" : "#include \"%s%s\"\n",
                    odd_prefix(file->path), file->path);
  }
}

ptxvm_status jit_marked_finish(jit_marked_headers *marked, jit_overrides *overrides) {
  add_overrides(marked, overrides);
  HASH_CLEAR(hh, marked->files);
  HASH_CLEAR(hh, marked->names);
  arena_free(&marked->pool);
  bool failed = marked->out_of_memory || overrides->names.failed || overrides->texts.failed;
  return failed ? error_no_memory() : PTXVM_OK;
}
