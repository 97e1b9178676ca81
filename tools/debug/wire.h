// The Debug Adapter Protocol's messages, on standard input and output.
#ifndef TOOLS_DEBUG_WIRE_H
#define TOOLS_DEBUG_WIRE_H

#include <jansson.h>

#include "base/strbuf.h"

// Starts zeroed.
typedef struct wire {
  strbuf received;
  json_int_t sequence;
} wire;

// Whether a whole message has been read ahead.
bool wire_has_message(const wire *w);

// Waits for a message, for json_decref. One that is not JSON gives json_null(); the end gives NULL.
json_t *wire_receive(wire *w);

// These take `body`, which may be NULL. `error` is NULL for success.
void wire_respond(wire *w, const json_t *request, const char *error, json_t *body);
void wire_notify(wire *w, const char *event, json_t *body);

// A JSON string of any bytes.
json_t *wire_string(const char *text);

#endif
