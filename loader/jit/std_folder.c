// The folder is named by the headers' text, so that versions of ptxvm never disturb each other.
#include "loader/jit/std_folder.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/mem.h"
#include "loader/jit/disk_cache.h"
#include "loader/jit/std_additions.h"
#include "loader/jit/std_headers.h"

static ptxvm_status prepare_file(const char *folder, const char *name, const strbuf *whole) {
  char path[PATH_MAX + NAME_MAX];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  TRY(strbuf_status(whole));
  size_t wanted = whole->length;
  char *text = NULL;
  size_t size = 0;
  bool is_right = file_read(path, wanted, &text, &size) == PTXVM_OK && size == wanted &&
                  memcmp(text, whole->data, size) == 0;
  mem_free(text);
  if (is_right) return PTXVM_OK;
  TRY(file_make_folders(folder));
  return file_write(path, whole->data, wanted);
}

bool jit_std_folder_prepare(char folder[PATH_MAX]) {
  jit_digest digest = {0};
  for (int i = 0; i < JIT_STD_HEADER_COUNT; i++) {
    strbuf whole = {0};
    jit_std_header_write(i, &whole);
    jit_digest_add_text(&digest, strbuf_text(&whole));
    strbuf_free(&whole);
  }
  char suffix[64];
  snprintf(suffix, sizeof suffix, "/include/%s", jit_digest_format(digest).text);
  bool ready = jit_cache_path(suffix, folder);
  for (int i = 0; i < JIT_STD_HEADER_COUNT && ready; i++) {
    strbuf whole = {0};
    jit_std_header_write(i, &whole);
    ready = prepare_file(folder, jit_std_headers[i].name, &whole) == PTXVM_OK;
    strbuf_free(&whole);
  }
  return ready;
}
