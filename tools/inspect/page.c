// The page's list of kernels, and its frame.
#include "tools/inspect/page.h"

#include <stdio.h>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "tools/inspect/json.h"
#include "tools/inspect/sass_text.h"
#include "tools/inspect_page.h"

enum { MOST_MIB = 64 };

typedef struct known_image {
  named head;
  bool is_written;
} known_image;

static ptxvm_status add_image(page *out, size_t build, const ptxvm_artifact_image *image) {
  char key[48];
  snprintf(key, sizeof key, "%zu/%zu", build, image->index);
  known_image *known = name_table_get(&out->known_images, key, strlen(key), sizeof *known);
  if (!known) return error_no_memory();
  json_put_text(&out->entries, "image", key);
  if (known->is_written) return PTXVM_OK;
  known->is_written = true;
  json_open(&out->images, key, '{');
  json_put_text(&out->images, "kind", image->kind);
  json_put_text(&out->images, "arch", image->arch);
  TRY(page_put_code(out, &out->builds[build], image));
  json_close(&out->images, '}');
  if (out->images.length >> 20 < MOST_MIB) return PTXVM_OK;
  return error_set(PTXVM_ERROR_UNSUPPORTED,
                   "%s: the page would hold over %d MiB of code; choose with --kernel and --for",
                   out->builds[build].path, MOST_MIB);
}

ptxvm_status page_add(page *out, const char *status, const ptxvm_artifact_image *const images[],
                      const ptxvm_artifact_function *const kernels[]) {
  json_open(&out->entries, NULL, '{');
  json_put_text(&out->entries, "status", status);
  json_open(&out->entries, "sides", '[');
  for (size_t i = 0; i < out->build_count; i++) {
    if (!kernels[i]) {
      json_put_null(&out->entries, NULL);
      continue;
    }
    json_open(&out->entries, NULL, '{');
    TRY(add_image(out, i, images[i]));
    json_put_function(&out->entries, "kernel", kernels[i]);
    json_close(&out->entries, '}');
  }
  json_close(&out->entries, ']');
  json_close(&out->entries, '}');
  return strbuf_status(&out->entries);
}

static void put_facts(strbuf *html, const page *out) {
  strbuf_printf(html, "{\"entries\": [%s], \"images\": {%s}", strbuf_text(&out->entries),
                strbuf_text(&out->images));
  html->failed |= out->images.failed;
  json_open(html, "builds", '[');
  for (size_t i = 0; i < out->build_count; i++) json_put_text(html, NULL, out->builds[i].path);
  json_close(html, ']');
  json_open(html, "sources", '[');
  for (const source_file *file = (source_file *)out->sources.first; file;
       file = file->head.hh.next) {
    json_open(html, NULL, '{');
    json_put_text(html, "path", file->head.name);
    json_put_text(html, "text", file->text);
    json_close(html, '}');
  }
  strbuf_puts(html, "]}");
}

int page_write(page *out, const char *path) {
  if (out->entries.length == 0) return cli_fail("there is no kernel to show in %s", path);
  for (size_t i = 0; i < out->build_count; i++) {
    if (path_is_same_file(path, out->builds[i].path))
      return cli_fail("the page would replace the input %s", path);
  }
  strbuf html = {0};
  strbuf_printf(&html,
                "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>ptxvm</title>\n"
                "<style>%s</style>\n<body><script type=\"application/json\" id=\"facts\">",
                embedded_explorer_css);
  put_facts(&html, out);
  strbuf_printf(&html, "</script>\n<script>%s</script></body></html>\n", embedded_explorer_js);
  ptxvm_status status = strbuf_status(&html);
  if (status == PTXVM_OK) status = file_write(path, html.data, html.length);
  strbuf_free(&html);
  return cli_report(status);
}

void page_free(page *out) {
  strbuf_free(&out->entries);
  strbuf_free(&out->images);
  name_table_free(&out->known_images);
  name_table_free(&out->sources);
}
