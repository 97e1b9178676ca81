// The adapter's breakpoints. Each request replaces all those of one source, or of one kind.
#include "base/error.h"
#include "base/mem.h"
#include "base/text.h"
#include "tools/debug/adapter.h"

json_t *adapter_describe_point(const adapter *a, const point *p) {
  json_t *described = json_pack("{si sb}", "id", p->id, "verified", p->where != NULL);
  if (p->line) json_object_set_new(described, "line", json_integer(p->line - a->line_shift));
  if (!p->where)
    json_object_set_new(described, "message", json_string("pending until a kernel has this place"));
  return described;
}

static json_t *add(adapter *a, const json_t *wanted, char *owner, bool is_source) {
  const char *name = answer_text(wanted, json_object_get(wanted, "dataId") ? "dataId" : "name");
  const char *condition = answer_text(wanted, "condition");
  const char *count = answer_text(wanted, "hitCondition");
  point model = {
      .is_watch = json_object_get(wanted, "dataId") != NULL,
      .what = is_source ? mem_format("%s:%d", owner, answer_number(wanted, "line") + a->line_shift)
                        : mem_strdup(name),
      .condition = *condition ? mem_strdup(condition) : NULL,
      .owner = owner};
  const point *p = NULL;
  if (*count && !text_to_u64(count, &model.ignored))
    error_record(PTXVM_ERROR_INVALID_ARGUMENT, "a hit count is a number");
  else if (model.what)
    model.ignored -= model.ignored > 0, p = points_add(&a->debuggee, &model);
  mem_free(model.what);
  mem_free(model.condition);
  return p ? adapter_describe_point(a, p)
           : json_pack("{sb so}", "verified", 0, "message",
                       wire_string(ptxvm_last_error()->message));
}

static ptxvm_status replace(adapter *a, const json_t *arguments, const char *owner, bool is_source,
                            json_t **body) {
  for (point *p = a->debuggee.points, *next; p; p = next) {
    next = p->next;
    if (p->owner && !p->is_deleted && strcmp(p->owner, owner) == 0) points_delete(&a->debuggee, p);
  }
  char *copy = mem_strdup(owner);
  if (!copy) return PTXVM_ERROR_OUT_OF_MEMORY;
  const json_t *wanted = json_object_get(arguments, "breakpoints");
  json_t *list = json_array();
  for (size_t i = 0; i < json_array_size(wanted); i++)
    json_array_append_new(list, add(a, json_array_get(wanted, i), copy, is_source));
  mem_free(copy);
  *body = json_pack("{so}", "breakpoints", list);
  return PTXVM_OK;
}

ptxvm_status adapter_set_breakpoints(adapter *a, const json_t *arguments, json_t **body) {
  const char *path = answer_text(json_object_get(arguments, "source"), "path");
  return *path ? replace(a, arguments, path, true, body) : refuse("the source has no path");
}

ptxvm_status adapter_set_function_breakpoints(adapter *a, const json_t *arguments, json_t **body) {
  return replace(a, arguments, "<functions>", false, body);
}

ptxvm_status adapter_set_data_breakpoints(adapter *a, const json_t *arguments, json_t **body) {
  return replace(a, arguments, "<data>", false, body);
}

ptxvm_status adapter_describe_data(adapter *a, const json_t *arguments, json_t **body) {
  char *expression = adapter_expression_of(a, arguments);
  if (!expression) return error_current_status();
  *body = json_pack("{ss ss s[s]}", "dataId", expression, "description", expression, "accessTypes",
                    "write");
  mem_free(expression);
  return PTXVM_OK;
}
