// Demangles C++ symbols, and compares them with names as people write them.
#include "loader/image/demangle.h"

#include "base/mem.h"
#include <ctype.h>
#include <setjmp.h>
#include <stddef.h>
#include <string.h>

// The demangler behind __cxa_demangle, in libsupc++. This form hands over its output in pieces and
// allocates nothing, so it can be abandoned: a hostile symbol of 200 bytes expands to terabytes.
int demangle_in_pieces(const char *symbol, void (*receive)(const char *, size_t, void *),
                       void *context) __asm__("__gcclibcxx_demangle_callback");

typedef struct collector {
  char *text;
  size_t size;
  jmp_buf too_long;
} collector;

static void collect(const char *piece, size_t size, void *context) {
  collector *output = context;
  if (size >= IMAGE_DEMANGLED_SIZE - output->size) longjmp(output->too_long, 1);
  memcpy(output->text + output->size, piece, size);
  output->size += size;
  output->text[output->size] = '\0';
}

// Relocatable code gives a static function a prefix that makes it unique.
static const char *skip_static_prefix(const char *symbol) {
  static const char prefix[] = "__nv_static_";
  const char *mangled =
      strncmp(symbol, prefix, sizeof prefix - 1) == 0 ? strstr(symbol, "__Z") : NULL;
  return mangled ? mangled + 1 : symbol;
}

bool image_demangle_into(const char *symbol, char text[IMAGE_DEMANGLED_SIZE]) {
  const char *volatile mangled = skip_static_prefix(symbol);
  text[0] = '\0';
  if (strncmp(mangled, "_Z", 2) != 0) return false; // else "f" would be read as the type float
  collector output = {.text = text};
  if (setjmp(output.too_long) != 0) return false;
  return demangle_in_pieces(mangled, collect, &output) == 0;
}

char *image_demangle(const char *symbol) {
  char text[IMAGE_DEMANGLED_SIZE];
  return mem_strdup(image_demangle_into(symbol, text) ? text : symbol);
}

static bool is_word_char(char c) { return isalnum((unsigned char)c) || c == '_' || c == '$'; }

// Spellings that mean the same, the longer of two with a common start first.
static const struct {
  const char *written, *canonical;
} synonyms[] = {
    {"(anonymous namespace)::", ""},
    {"unsigned int", "unsigned"},
    {"uint32_t", "unsigned"},
    {"int32_t", "int"},
    {"uint64_t", "unsigned long"},
    {"size_t", "unsigned long"},
    {"int64_t", "long"},
    {"uint16_t", "unsigned short"},
    {"int16_t", "short"},
    {"uint8_t", "unsigned char"},
    {"int8_t", "signed char"},
    {"half", "__half"},
};

typedef struct normaliser {
  const char *at;
  char *text;
  size_t size;
} normaliser;

static void emit(normaliser *state, const char *token, size_t size) {
  if (size == 0 || size + 2 > IMAGE_DEMANGLED_SIZE - state->size) return;
  if (state->size > 0 && is_word_char(state->text[state->size - 1]) && is_word_char(token[0]))
    state->text[state->size++] = ' ';
  memcpy(state->text + state->size, token, size);
  state->size += size;
}

static bool take_synonym(normaliser *state) {
  for (size_t i = 0; i < sizeof synonyms / sizeof *synonyms; i++) {
    size_t size = strlen(synonyms[i].written);
    if (strncmp(state->at, synonyms[i].written, size) != 0) continue;
    if (is_word_char(state->at[size - 1]) && is_word_char(state->at[size])) continue;
    emit(state, synonyms[i].canonical, strlen(synonyms[i].canonical));
    state->at += size;
    return true;
  }
  return false;
}

// "(char)4" and "(Mode)1" are how literals of types without a suffix are demangled.
static bool skip_literal_cast(normaliser *state) {
  if (*state->at != '(') return false;
  const char *close = state->at + 1 + strcspn(state->at + 1, "()");
  if (*close != ')' || !(isdigit((unsigned char)close[1]) || close[1] == '-')) return false;
  state->at = close + 1;
  return true;
}

static void take_token(normaliser *state) {
  size_t size = 1;
  while (is_word_char(state->at[0]) && is_word_char(state->at[size])) size++;
  size_t kept = size;
  while (isdigit((unsigned char)state->at[0]) && strchr("uUlL", state->at[kept - 1])) kept--;
  emit(state, state->at, kept);
  state->at += size;
}

// Rewrites a name so that two spellings of it compare equal.
static void normalise(const char *name, char text[IMAGE_DEMANGLED_SIZE]) {
  normaliser state = {.at = name, .text = text};
  while (*state.at != '\0') {
    if (isspace((unsigned char)*state.at))
      state.at++;
    else if (!take_synonym(&state) && !skip_literal_cast(&state))
      take_token(&state);
  }
  text[state.size] = '\0';
}

// Cuts off a bracketed group that ends the text: the parameters, or the template arguments.
static void drop_last_group(char *text, char open, char close) {
  size_t at = strlen(text);
  if (at == 0 || text[at - 1] != close) return;
  for (size_t depth = 0; at > 0; at--) {
    if (text[at - 1] == close) depth++;
    if (text[at - 1] == open && --depth == 0) {
      text[at - 1] = '\0';
      return;
    }
  }
}

// Compares the end of `text` with `name`. What comes before is a return type or a namespace.
static image_name_match match_ending(const char *text, const char *name) {
  size_t text_size = strlen(text);
  size_t name_size = strlen(name);
  if (name_size == 0 || name_size > text_size) return IMAGE_NAME_DIFFERS;
  const char *ending = text + text_size - name_size;
  if (strcmp(ending, name) != 0) return IMAGE_NAME_DIFFERS;
  if (ending == text || ending[-1] == ' ' || ending[-1] == '*') return IMAGE_NAME_FULL;
  return ending[-1] == ':' ? IMAGE_NAME_PARTIAL : IMAGE_NAME_DIFFERS;
}

image_name_match image_match_name(const char *name, const char *symbol) {
  if (strcmp(name, symbol) == 0) return IMAGE_NAME_SYMBOL;
  char wanted[IMAGE_DEMANGLED_SIZE];
  char actual[IMAGE_DEMANGLED_SIZE];
  if (!image_demangle_into(symbol, wanted)) return IMAGE_NAME_DIFFERS;
  normalise(wanted, actual);
  normalise(strncmp(name, "::", 2) == 0 ? name + 2 : name, wanted);
  image_name_match match = match_ending(actual, wanted);
  if (match != IMAGE_NAME_DIFFERS) return match;
  drop_last_group(actual, '(', ')');
  match = match_ending(actual, wanted);
  if (match != IMAGE_NAME_DIFFERS) return match;
  drop_last_group(actual, '<', '>');
  return match_ending(actual, wanted) != IMAGE_NAME_DIFFERS ? IMAGE_NAME_PARTIAL
                                                            : IMAGE_NAME_DIFFERS;
}
