// The adapter's view of a stopped launch: warps, frames and variables.
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/mem.h"
#include "tools/debug/adapter.h"

// A frame's id is 1 plus its number, and this many for each warp before its own.
enum { FRAMES_PER_WARP = 1024 };

static json_t *ask_in_frame(adapter *a, int frame_id, const char *verb, const char *text) {
  bool is_focus = frame_id <= 0;
  return debuggee_ask(&a->debuggee, verb, is_focus ? -1 : (frame_id - 1) / FRAMES_PER_WARP,
                      is_focus ? -1 : (frame_id - 1) % FRAMES_PER_WARP, text);
}

// While it runs there is one thread, so that a client has something to pause.
ptxvm_status adapter_threads(adapter *a, const json_t *arguments, json_t **body) {
  (void)arguments;
  json_t *answer =
      debuggee_is_stopped(&a->debuggee) ? debuggee_ask(&a->debuggee, "warps", -1, -1, "") : NULL;
  const json_t *warps = json_object_get(answer, "warps");
  json_t *list = json_array();
  for (size_t i = 0; i < json_array_size(warps); i++) {
    const json_t *warp = json_array_get(warps, i);
    json_array_append_new(list, json_pack("{si ss}", "id", answer_number(warp, "id") + 1, "name",
                                          answer_text(warp, "name")));
  }
  if (!answer) json_array_append_new(list, json_pack("{si ss}", "id", 1, "name", "warp 0"));
  json_decref(answer);
  *body = json_pack("{so}", "threads", list);
  return PTXVM_OK;
}

static json_t *describe_frame(const adapter *a, const json_t *frame, int id) {
  const char *file = answer_text(frame, "file");
  char *path = *file ? realpath(file, NULL) : NULL;
  json_t *described =
      json_pack("{si ss si si}", "id", id, "name", answer_text(frame, "name"), "line",
                path ? answer_number(frame, "line") - a->line_shift : 0, "column", path != NULL);
  if (path)
    json_object_set_new(described, "source",
                        json_pack("{so so}", "name", wire_string(basename(file)), "path",
                                  wire_string(*file == '/' ? file : path)));
  if (json_is_true(json_object_get(frame, "is_library")))
    json_object_set_new(described, "presentationHint", json_string("subtle"));
  free(path);
  return described;
}

ptxvm_status adapter_stack(adapter *a, const json_t *arguments, json_t **body) {
  int warp = answer_number(arguments, "threadId") - 1;
  if (warp < 0) return refuse("there is no such thread");
  json_t *answer = debuggee_ask(&a->debuggee, "backtrace", warp, 0, "");
  if (!answer) return error_current_status();
  const json_t *frames = json_object_get(answer, "frames");
  size_t first = (unsigned)answer_number(arguments, "startFrame");
  size_t levels = (unsigned)answer_number(arguments, "levels");
  json_t *list = json_array();
  for (size_t i = first; i < json_array_size(frames) && (levels == 0 || i < first + levels); i++)
    json_array_append_new(
        list, describe_frame(a, json_array_get(frames, i), warp * FRAMES_PER_WARP + (int)i + 1));
  *body = json_pack("{so si}", "stackFrames", list, "totalFrames", (int)json_array_size(frames));
  json_decref(answer);
  return PTXVM_OK;
}

// A reference stands for some requests, whose values together are its variables.
static int add_reference(adapter *a, int frame_id, const char *verb, const char *also,
                         const char *text) {
  json_array_append_new(a->references, json_pack("{si ss ss ss}", "frame", frame_id, "verb", verb,
                                                 "also", also, "text", text));
  return (int)json_array_size(a->references);
}

ptxvm_status adapter_scopes(adapter *a, const json_t *arguments, json_t **body) {
  int frame = answer_number(arguments, "frameId");
  *body =
      json_pack("{s[{ss ss si sb} {ss si sb} {ss ss si sb}]}", "scopes", "name", "Locals",
                "presentationHint", "locals", "variablesReference",
                add_reference(a, frame, "arguments", "locals", ""), "expensive", 0, "name",
                "Thread", "variablesReference", add_reference(a, frame, "indices", "", ""),
                "expensive", 0, "name", "Registers", "presentationHint", "registers",
                "variablesReference", add_reference(a, frame, "registers", "", ""), "expensive", 1);
  return PTXVM_OK;
}

static json_t *describe_value(adapter *a, int frame_id, const json_t *value, const char *key,
                              const char *expression) {
  bool has_parts = json_is_true(json_object_get(value, "has_parts"));
  return json_pack("{ss ss si}", key, answer_text(value, "value"), "type",
                   answer_text(value, "type"), "variablesReference",
                   has_parts ? add_reference(a, frame_id, "parts", "", expression) : 0);
}

static ptxvm_status add_variables(adapter *a, const json_t *reference, const char *verb,
                                  json_t *list) {
  int frame = answer_number(reference, "frame");
  json_t *answer = ask_in_frame(a, frame, verb, answer_text(reference, "text"));
  if (!answer) return error_current_status();
  const json_t *values = json_object_get(answer, "values");
  for (size_t i = 0; i < json_array_size(values); i++) {
    const json_t *value = json_array_get(values, i);
    json_t *variable = describe_value(a, frame, value, "value", answer_text(value, "expression"));
    json_object_set(variable, "name", json_object_get(value, "name"));
    json_object_set(variable, "evaluateName", json_object_get(value, "expression"));
    json_array_append_new(list, variable);
  }
  json_decref(answer);
  return PTXVM_OK;
}

static const json_t *reference_of(const adapter *a, const json_t *arguments) {
  return json_array_get(a->references, (size_t)answer_number(arguments, "variablesReference") - 1);
}

ptxvm_status adapter_variables(adapter *a, const json_t *arguments, json_t **body) {
  const json_t *reference = reference_of(a, arguments);
  if (!reference) return refuse("those variables are from an earlier stop");
  json_t *list = json_array();
  *body = json_pack("{so}", "variables", list);
  if (!*body) return error_no_memory();
  TRY(add_variables(a, reference, answer_text(reference, "verb"), list));
  const char *also = answer_text(reference, "also");
  return *also ? add_variables(a, reference, also, list) : PTXVM_OK;
}

char *adapter_expression_of(adapter *a, const json_t *arguments) {
  const char *parent = answer_text(reference_of(a, arguments), "text");
  const char *name = answer_text(arguments, "name");
  return *parent ? mem_format("(%s)%s%s", parent, *name == '[' ? "" : ".", name) : mem_strdup(name);
}

// In the console, what is not an expression may be a command, such as `lanes x` or `block 3`.
ptxvm_status adapter_evaluate(adapter *a, const json_t *arguments, json_t **body) {
  const char *text = answer_text(arguments, "expression");
  int frame = answer_number(arguments, "frameId");
  json_t *answer = ask_in_frame(a, frame, "print", text);
  if (answer) *body = describe_value(a, frame, answer, "result", text);
  json_decref(answer);
  if (answer) return PTXVM_OK;
  if (strcmp(answer_text(arguments, "context"), "repl") != 0 || !console_is_command(text))
    return error_current_status();
  strbuf_clear(&a->console.out);
  TRY(console_execute(&a->console, text));
  *body = json_pack("{so si}", "result", wire_string(strbuf_text(&a->console.out)),
                    "variablesReference", 0);
  return PTXVM_OK;
}
