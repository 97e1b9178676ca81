// A message is a Content-Length header, an empty line, and that much JSON.
#include "tools/debug/wire.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

enum { MOST_MESSAGE_BYTES = 1 << 24 };

// Gives where the first message ends, which may be past what has come; or 0 if its head has not.
static size_t measure(const wire *w, size_t *start) {
  const char *text = strbuf_text(&w->received);
  const char *blank = memmem(text, w->received.length, "\r\n\r\n", 4);
  if (!blank) return 0;
  const char *field = strcasestr(text, "Content-Length:");
  uint64_t length = field && field < blank ? strtoull(strchr(field, ':') + 1, NULL, 10) : 0;
  *start = (size_t)(blank - text) + 4;
  return *start + min_u64(length, MOST_MESSAGE_BYTES);
}

bool wire_has_message(const wire *w) {
  size_t start = 0;
  size_t end = measure(w, &start);
  return end > 0 && end <= w->received.length;
}

json_t *wire_receive(wire *w) {
  size_t start = 0;
  while (!wire_has_message(w)) {
    if (w->received.failed || max_u64(measure(w, &start), w->received.length) > MOST_MESSAGE_BYTES)
      return NULL;
    char piece[4096];
    ssize_t size = read(STDIN_FILENO, piece, sizeof piece);
    if (size < 0 && errno == EINTR) continue;
    if (size <= 0) return NULL;
    strbuf_append(&w->received, piece, (size_t)size);
  }
  size_t end = measure(w, &start);
  json_t *message = json_loadb(w->received.data + start, end - start, 0, NULL);
  w->received.length -= end;
  memmove(w->received.data, w->received.data + end, w->received.length + 1);
  return message ? message : json_null();
}

static void send_message(wire *w, json_t *message, json_t *body) {
  if (body) json_object_set_new(message, "body", body);
  json_object_set_new(message, "seq", json_integer(++w->sequence));
  char *text = json_dumps(message, JSON_COMPACT);
  if (text) printf("Content-Length: %zu\r\n\r\n%s", strlen(text), text);
  fflush(stdout);
  free(text);
  json_decref(message);
}

void wire_respond(wire *w, const json_t *request, const char *error, json_t *body) {
  const char *command = json_string_value(json_object_get(request, "command"));
  json_t *response = json_pack("{ss sI ss sb}", "type", "response", "request_seq",
                               json_integer_value(json_object_get(request, "seq")), "command",
                               command ? command : "", "success", error == NULL);
  if (error) json_object_set_new(response, "message", wire_string(error));
  send_message(w, response, body);
}

void wire_notify(wire *w, const char *event, json_t *body) {
  send_message(w, json_pack("{ss ss}", "type", "event", "event", event), body);
}

json_t *wire_string(const char *text) {
  strbuf quoted = {0};
  text_append_json(&quoted, text);
  json_t *string = json_loads(strbuf_text(&quoted), JSON_DECODE_ANY, NULL);
  strbuf_free(&quoted);
  return string;
}
