// Reads simple declarations from the source's text. The DWARF has no macros and no template
// parameters, and NVRTC's lacks the __shared__ variables of functions. This is no C++ parser, so a
// type that it finds is used only if it has the size that the PTX gives.
#include <ctype.h>
#include <math.h>

#include "ptx/place.h"
#include "vm/observe/debug/expression/build.h"

enum { MOST_AXES = 8 };

static bool is_word(char c) { return isalnum((unsigned char)c) || c == '_'; }
static const char *skip_space(const char *at) { return at + strspn(at, " \t\n"); }

static bool starts_with_word(const char *at, const char *word) {
  return strncmp(at, word, strlen(word)) == 0 && !is_word(at[strlen(word)]);
}

// The next use of a whole word that is not in a // comment, in text that starts at `start`.
static const char *find_word(const char *start, const char *from, const char *word) {
  for (const char *at = from; *word && (at = strstr(at, word)); at++) {
    if ((at > start && is_word(at[-1])) || is_word(at[strlen(word)])) continue;
    const char *line = memrchr(start, '\n', (size_t)(at - start));
    line = line ? line : start;
    if (!memmem(line, (size_t)(at - line), "//", 2)) return at;
  }
  return NULL;
}

// Where the statement or directive that holds `at` begins.
static const char *statement_start(const char *start, const char *at) {
  while (at > start && !strchr(";{}\n", at[-1])) at--;
  return skip_space(at);
}

static bool has_word_between(const char *from, const char *end, const char *word) {
  const char *at = memmem(from, (size_t)(end - from), word, strlen(word));
  return at && starts_with_word(at, word);
}

// Where the first of `stops` stands outside brackets, or else the text's end.
static const char *find_outside(const char *at, const char *stops, const char *opening,
                                const char *closing) {
  for (int depth = 0; *at && (depth > 0 || !strchr(stops, *at)); at++)
    depth += (strchr(opening, *at) != NULL) - (strchr(closing, *at) != NULL);
  return at;
}

static const char *copy_span(debug_context *c, const char *from, const char *end) {
  const char *comment = memmem(from, (size_t)(end - from), "//", 2);
  if (!comment) comment = memmem(from, (size_t)(end - from), "/*", 2);
  return arena_strndup(c->pool, from, (size_t)((comment ? comment : end) - from));
}

// What one use of a name defines it as, if it is a #define, a constant or an alias.
static const char *defined_at(debug_context *c, const char *start, const char *at, size_t length) {
  const char *head = statement_start(start, at);
  const char *rest = skip_space(at + length);
  if (*head == '#') {
    const char *directive = skip_space(head + 1);
    bool defines = starts_with_word(directive, "define") && skip_space(directive + 6) == at;
    return defines && at[length] != '(' ? copy_span(c, at + length, strchr(at, '\n')) : NULL;
  }
  if (starts_with_word(head, "typedef")) return *rest == ';' ? copy_span(c, head + 7, at) : NULL;
  bool is_fixed = has_word_between(head, at, "constexpr") || has_word_between(head, at, "const") ||
                  starts_with_word(head, "using");
  if (!is_fixed || memchr(head, '(', (size_t)(at - head)) || rest[0] != '=') return NULL;
  return copy_span(c, rest + 1, find_outside(rest + 1, ";,", "(", ")"));
}

static const char *next_in_list(const char *at) { return find_outside(at, ",>", "(<", ")>"); }

// Matches the nearest `template <...>` before `here` with the arguments in the function's name.
static const char *template_argument(debug_context *c, const char *start, const char *here,
                                     const char *name) {
  const char *argument = strchr(debug_plain_name(c->symbols, c->place.symbol), '<');
  const char *parameter = NULL;
  for (const char *at = start; (at = find_word(start, at, "template")) && at < here; at++)
    parameter = skip_space(at + strlen("template"));
  while (argument && parameter && (*argument == '<' || *argument == ',') && *parameter) {
    const char *end = next_in_list(++parameter);
    const char *preset = memchr(parameter, '=', (size_t)(end - parameter));
    const char *use = find_word(parameter, parameter, name);
    if (use && use < (preset ? preset : end))
      return copy_span(c, argument + 1, next_in_list(argument + 1));
    argument = next_in_list(argument + 1);
    parameter = *end == ',' ? end : NULL;
  }
  return NULL;
}

// Whether no closing brace ends the scope of `at` before `here`. With no `here`, it must not be in
// a function, which its indent tells.
static bool is_in_view(const char *start, const char *at, const char *here) {
  const char *head = statement_start(start, at);
  if (*head == '#' || head == start || head[-1] == '\n') return true;
  return here && find_outside(at, "}", "{", "}") >= here;
}

// The last definition before `here`, or with no `here` the first.
static const char *definition_in(debug_context *c, const char *start, const char *here,
                                 const char *name) {
  const char *found = NULL;
  for (const char *at = start; (at = find_word(start, at, name)) && (here ? at < here : !found);
       at++) {
    const char *text = defined_at(c, start, at, strlen(name));
    if (text && is_in_view(start, at, here)) found = text;
  }
  return found;
}

// The end of the line in hand, within its file's text; or NULL.
static const char *find_here(const debug_context *c, const char **start) {
  *start = debug_has_lines(c->code.module) ? debug_source_text(c->symbols, c->place.file) : NULL;
  const char *line = *start ? debug_source_line(c->symbols, c->place.file, c->place.line) : NULL;
  return line ? strchr(line, '\n') : NULL;
}

static const char *users_text(const debug_context *c, uint32_t index) {
  const char *name = c->code.module->files[index].name;
  return ptx_file_is_toolkits(name) ? NULL : debug_source_text(c->symbols, name);
}

const char *debug_definition_of(debug_context *c, const char *name) {
  const char *start = NULL;
  const char *here = find_here(c, &start);
  const char *found = here ? template_argument(c, start, here, name) : NULL;
  if (here && !found) found = definition_in(c, start, here, name);
  for (uint32_t i = 0; i < c->code.module->file_count && !found; i++) {
    const char *text = users_text(c, i);
    if (text && text != start) found = definition_in(c, text, NULL, name);
  }
  return found;
}

// ---- Variables ----

// The type in a statement such as `__shared__ __align__(16) float a[4], b[8];`.
static const debug_type *element_type(debug_context *c, const char *head) {
  const char *end = find_outside(head, "[;,=", "(<", ")>");
  while (end > head && !is_word(end[-1])) end--;
  while (end > head && is_word(end[-1])) end--;
  strbuf words = {0};
  for (const char *at = head; at < end;) {
    const char *next = at + 1;
    while (is_word(*at) && is_word(*next)) next++;
    bool is_attribute =
        next - at > 4 && strncmp(at, "__", 2) == 0 && strncmp(next - 2, "__", 2) == 0;
    if (!is_attribute && !starts_with_word(at, "alignas"))
      strbuf_append(&words, at, (size_t)(next - at));
    else if (*next == '(')
      next = find_outside(next + 1, ")", "(", ")") + 1;
    at = next;
  }
  const debug_type *type = debug_compile_type(c, strbuf_text(&words));
  strbuf_free(&words);
  return type;
}

// An extent that cannot be worked out, such as a -D macro, follows from the size if it is the only
// one, or if it is written the same way twice.
static const debug_type *with_extents(debug_context *c, const debug_type *type, const char *at,
                                      uint64_t size) {
  uint64_t counts[MOST_AXES];
  unsigned axes = 0;
  unsigned unknown = 0;
  const char *mystery = NULL;
  uint64_t known = type->size;
  for (; *(at = skip_space(at)) == '[' && axes < MOST_AXES; axes++) {
    const char *end = find_outside(at + 1, "]", "[", "]");
    const char *text = copy_span(c, at + 1, end);
    if (!text || !*end) return NULL;
    at = end + 1;
    if (debug_constant(c, debug_compile(c, text), &counts[axes])) {
      known *= counts[axes];
      continue;
    }
    if (mystery && strcmp(mystery, text) != 0) return NULL;
    mystery = text;
    counts[axes] = 0;
    unknown++;
  }
  if (known == 0) return NULL;
  uint64_t rest = size / known;
  uint64_t each = unknown ? (uint64_t)llround(pow((double)rest, 1.0 / unknown)) : 0;
  for (; axes > 0; axes--)
    type = debug_array_of(c->pool, type, counts[axes - 1] ? counts[axes - 1] : each);
  return type && type->size == size ? type : NULL;
}

// The last declaration before `here` that fits, or else the first after it.
static const debug_type *declared_in(debug_context *c, const char *start, const char *here,
                                     const ptx_variable *variable) {
  const char *name = debug_short_name(c->symbols, variable->name);
  const char *marker = variable->space == PTX_SPACE_SHARED  ? "__shared__"
                       : variable->space == PTX_SPACE_CONST ? "__constant__"
                                                            : "__device__";
  const debug_type *found = NULL;
  for (const char *at = start; (at = find_word(start, at, name)) && (!found || at < here); at++) {
    const char *head = statement_start(start, at);
    const debug_type *type = has_word_between(head, at, marker) ? element_type(c, head) : NULL;
    if (type) type = with_extents(c, type, at + strlen(name), variable->size);
    if (type) found = type;
  }
  return found;
}

const debug_type *debug_declared_type(debug_context *c, const ptx_variable *variable) {
  const char *start = NULL;
  const char *here = find_here(c, &start);
  const debug_type *type = here ? declared_in(c, start, here, variable) : NULL;
  for (uint32_t i = 0; i < c->code.module->file_count && !type; i++) {
    const char *text = users_text(c, i);
    if (text && text != start) type = declared_in(c, text, text, variable);
  }
  if (type) return type;
  bool is_words =
      variable->type == PTX_TYPE_B8 && variable->alignment >= 4 && variable->size % 4 == 0;
  type = debug_number(is_words ? PTXVM_DTYPE_U32 : debug_dtype_of(variable->type));
  if (!variable->is_array && variable->size == type->size) return type;
  return debug_array_of(c->pool, type, variable->size / max_u64(type->size, 1));
}
