// One pass over PTX text that knows only where statements start and end. The closing NUL stops
// every loop, so none checks a length.
#include "loader/inspect/ptx_digest.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/mem.h"
#include "loader/image/bytes.h"
#include "loader/inspect/text_window.h"
#include "ptx/module.h"

enum {
  CHAR_SPACE = 1,
  CHAR_NAME = 2, // Of a symbol or a directive.
  CHAR_WORD = 4, // Of a name, a number, a register or a mnemonic.
  CHAR_LETTER = CHAR_NAME | CHAR_WORD,
};

enum { MAX_MNEMONIC_BYTES = 128 };

__extension__ static const uint8_t char_kinds[256] = {
    ['\t' ... '\r'] = CHAR_SPACE,          [' '] = CHAR_SPACE,  ['a' ... 'z'] = CHAR_LETTER,
    ['A' ... 'Z'] = CHAR_LETTER,           ['_'] = CHAR_LETTER, ['$'] = CHAR_LETTER,
    ['0' ... '9'] = CHAR_NAME | CHAR_WORD, ['.'] = CHAR_WORD,   ['%'] = CHAR_WORD,
};

static bool is_kind(char c, unsigned kind) { return (char_kinds[(unsigned char)c] & kind) != 0; }

static const char *skip_kind(const char *at, unsigned kind) {
  while (is_kind(*at, kind)) at++;
  return at;
}

static bool is_word(const char *start, const char *end, const char *word) {
  return ptx_span_is(ptx_span_between(start, end), word);
}

// Steps over the comment or string at `at`, or else over one character.
static const char *skip_unit(const char *at) {
  if (*at == '#' || (at[0] == '/' && at[1] == '/')) return strchrnul(at, '\n');
  if (at[0] == '/' && at[1] == '*') {
    const char *close = strstr(at + 2, "*/");
    return close ? close + 2 : at + strlen(at);
  }
  if (*at != '"') return at + 1;
  for (at++; *at != '\0' && *at != '"' && *at != '\n'; at++)
    if (at[0] == '\\' && at[1] != '\0') at++;
  return *at == '"' ? at + 1 : at;
}

// Returns the statement's semicolon, or the end of the text.
static const char *find_semicolon(const char *at) {
  for (;;) {
    at += strcspn(at, ";/\"");
    if (*at == ';' || *at == '\0') return at;
    at = skip_unit(at);
  }
}

static const char *past(const char *at) { return *at != '\0' ? at + 1 : at; }

typedef struct scanner {
  ptx_digest *digest;
  ptx_body body;
  bool out_of_memory;
} scanner;

// Variables and functions are named only by calls, moves and addresses. The branches' labels and
// the parameters would only be looked up in vain.
static bool may_name_symbols(const char *mnemonic) {
  return strncmp(mnemonic, "bra", 3) != 0 && strncmp(mnemonic, "ld.param", 8) != 0 &&
         strncmp(mnemonic, "st.param", 8) != 0;
}

__attribute__((noinline)) static void learn_mnemonic(known_mnemonic *known, const char *start) {
  char text[MAX_MNEMONIC_BYTES] = {0};
  memcpy(text, start, min_u64(known->length, sizeof text - 1));
  known->kind = mix_class_of_mnemonic(text);
  known->may_name_symbols = may_name_symbols(text);
}

// The class follows from the opcode, which opens a mnemonic, and from the type, which closes it, so
// a long one is known by its two ends.
static inline const known_mnemonic *look_up(ptx_digest *digest, const char *start, size_t length) {
  const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
  size_t part = min_u64(length, sizeof(uint64_t));
  uint64_t mask = UINT64_MAX >> (64 - 8 * part);
  uint64_t head = bytes_u64((const uint8_t *)start) & mask;
  uint64_t tail = bytes_u64((const uint8_t *)start + length - part) & mask;
  known_mnemonic *known =
      &digest->mnemonics[(head * odd + tail) * odd >> (64 - DIGEST_MNEMONIC_BITS)];
  if (known->head != head || known->tail != tail || known->length != length) {
    *known = (known_mnemonic){.head = head, .tail = tail, .length = length};
    learn_mnemonic(known, start);
  }
  return known;
}

static void add_mention(scanner *scan, const char *start, const char *end) {
  ptx_digest *digest = scan->digest;
  if (mem_reserve(&digest->mentions, &digest->mention_capacity, digest->mention_count + 1,
                  sizeof *digest->mentions) != PTXVM_OK)
    scan->out_of_memory = true;
  else
    digest->mentions[digest->mention_count++] = (ptx_span){start, (size_t)(end - start)};
}

// Notes the symbols among an instruction's operands, and returns its semicolon.
static const char *read_operands(scanner *scan, const char *at) {
  while (*at != ';' && *at != '\0') {
    const char *start = at;
    if (is_kind(*at, CHAR_NAME) && !isdigit((unsigned char)*at)) {
      at = skip_kind(at, CHAR_NAME);
      add_mention(scan, start, at);
    } else {
      at = is_kind(*at, CHAR_WORD) ? skip_kind(at, CHAR_WORD) : skip_unit(at);
    }
  }
  return at;
}

// statement: label ':' | mnemonic operands ';'
static const char *read_statement(scanner *scan, const char *start) {
  const char *end = skip_kind(start, CHAR_WORD);
  while (end[0] == ':' && end[1] == ':') end = skip_kind(end + 2, CHAR_WORD);
  const char *next = skip_kind(end, CHAR_SPACE);
  if (*next == ':') return next + 1;
  const known_mnemonic *known = look_up(scan->digest, start, (size_t)(end - start));
  scan->body.mix.counts[known->kind]++;
  return past(known->may_name_symbols ? read_operands(scan, next) : find_semicolon(next));
}

// The same, quicker for a short instruction with no comment and no symbol, as most are.
static const char *read_instruction(scanner *scan, const char *start) {
  text_window window = text_window_at(start);
  unsigned end = text_window_first(window.stops);
  uint64_t symbols = window.letters & ~(window.words << 1 | 1);
  if (end == TEXT_WINDOW_BYTES || start[end] != ';' || text_window_first(symbols) < end)
    return read_statement(scan, start);
  scan->body.mix.counts[look_up(scan->digest, start, text_window_first(~window.words))->kind]++;
  return start + end + 1;
}

// .loc FILE LINE COLUMN has no semicolon, and may go on with ", function_name ..., inlined_at ...".
static const char *skip_location(const char *at) {
  at += strspn(at, " \t0123456789");
  return *at == ',' ? strchrnul(at, '\n') : at;
}

static const char *read_body_directive(scanner *scan, const char *start) {
  const char *end = skip_kind(start + 1, CHAR_NAME);
  if (is_word(start, end, ".loc")) return skip_location(end);
  if (is_word(start, end, ".file")) return strchrnul(end, '\n');
  const char *next = past(find_semicolon(end));
  bool may_be_parameter = scan->digest->version < 14 && is_word(start, end, ".param");
  if (is_word(start, end, ".shared") || is_word(start, end, ".local") || may_be_parameter)
    strbuf_append(&scan->digest->declarations, start, (size_t)(next - start));
  return next;
}

// Reads from a body's opening brace, and returns what follows its closing one, or NULL.
static const char *read_body(scanner *scan, const char *at) {
  for (size_t depth = 0;;) {
    at = skip_kind(at, CHAR_SPACE);
    if (*at == '.')
      at = read_body_directive(scan, at);
    else if (is_kind(*at, CHAR_WORD))
      at = read_instruction(scan, at);
    else if (*at == '@')
      at = skip_kind(at + 1 + strspn(at + 1, "! \t"), CHAR_WORD);
    else if (*at == '\0')
      return NULL;
    else if (*at != '{' && *at != '}')
      at = skip_unit(at);
    else {
      strbuf_putc(&scan->digest->declarations, *at);
      depth = *at++ == '{' ? depth + 1 : depth - 1;
      if (depth == 0) return at;
    }
  }
}

static void add_body(scanner *scan) {
  ptx_digest *digest = scan->digest;
  scan->body.mention_count = digest->mention_count - scan->body.first_mention;
  if (mem_reserve(&digest->bodies, &digest->body_capacity, digest->body_count + 1,
                  sizeof *digest->bodies) != PTXVM_OK)
    scan->out_of_memory = true;
  else
    digest->bodies[digest->body_count++] = scan->body;
}

// Returns the brace or semicolon that ends a function's head. Its name is the first one outside
// parentheses.
static const char *read_head(const char *at, ptx_span *name) {
  for (long depth = 0; *at != '\0' && *at != '{' && (*at != ';' || depth > 0);) {
    if (is_word(at, skip_kind(at, CHAR_WORD), ".pragma")) {
      at = past(find_semicolon(at));
      continue;
    }
    const char *end = is_kind(*at, CHAR_WORD) ? skip_kind(at, CHAR_WORD) : skip_unit(at);
    if (depth == 0 && !name->start && *at != '.' && is_kind(*at, CHAR_WORD))
      *name = (ptx_span){at, (size_t)(end - at)};
    depth += (*at == '(') - (*at == ')');
    at = end;
  }
  return at;
}

static const char *read_function(scanner *scan, const char *start, const char *at) {
  scan->body = (ptx_body){.first_mention = scan->digest->mention_count};
  at = read_head(at, &scan->body.name);
  if (*at == '\0') return NULL;
  strbuf_append(&scan->digest->declarations, start, (size_t)(at - start) + (*at == ';'));
  if (*at == ';') return at + 1;
  const char *end = read_body(scan, at);
  if (!end) return NULL;
  scan->body.text_bytes = (size_t)(end - start);
  if (scan->body.name.start) add_body(scan);
  return end;
}

// Only an array of unstated length needs its initialiser, which gives its size.
static const char *read_variable(scanner *scan, const char *start, const char *at) {
  const char *end = find_semicolon(at);
  if (*end == '\0') return NULL;
  const char *equals = memchr(at, '=', (size_t)(end - at));
  bool plain = equals && !memchr(at, '/', (size_t)(equals - at)) &&
               !memmem(at, (size_t)(equals - at), "[]", 2);
  bool is_long = plain && equals[1 + strspn(equals + 1, " \t")] == '{' &&
                 memchr(at, '[', (size_t)(equals - at));
  strbuf_append(&scan->digest->declarations, start, (size_t)((is_long ? equals : end) - start));
  strbuf_putc(&scan->digest->declarations, ';');
  return end + 1;
}

static const char *read_version(scanner *scan, const char *at) {
  char *end = NULL;
  unsigned long major = strtoul(at, &end, 10);
  unsigned long minor = *end == '.' ? strtoul(end + 1, &end, 10) : 0;
  scan->digest->version = (uint32_t)(min_u64(major, 999) * 10 + min_u64(minor, 9));
  uint64_t claimed = min_u64(scan->digest->version, PTX_NEWEST_VERSION);
  strbuf_printf(&scan->digest->declarations, ".version %u.%u", (unsigned)(claimed / 10),
                (unsigned)(claimed % 10));
  return end;
}

static const char *skip_section(const char *at) {
  while (*at != '\0' && *at != '}') at = skip_unit(at);
  return *at == '}' ? at + 1 : NULL;
}

static bool is_linkage(const char *start, const char *end) {
  return is_word(start, end, ".visible") || is_word(start, end, ".extern") ||
         is_word(start, end, ".weak") || is_word(start, end, ".common");
}

// Reads one thing at module scope, and returns what follows it, or NULL if the text ends inside it.
static const char *read_item(scanner *scan, const char *start) {
  const char *word = start;
  const char *end = *word == '.' ? skip_kind(word + 1, CHAR_NAME) : skip_unit(word);
  if (is_linkage(word, end)) {
    word = skip_kind(end, CHAR_SPACE);
    if (*word == '\0') return NULL;
    end = skip_kind(word + 1, CHAR_NAME);
  }
  if (is_word(word, end, ".entry") || is_word(word, end, ".func"))
    return read_function(scan, start, end);
  if (is_word(word, end, ".global") || is_word(word, end, ".const"))
    return read_variable(scan, start, end);
  if (is_word(word, end, ".version")) return read_version(scan, end);
  if (is_word(word, end, ".section")) return skip_section(end);
  strbuf_append(&scan->digest->declarations, start, (size_t)(end - start));
  return end;
}

ptxvm_status ptx_digest_read(ptx_digest *digest, const image_buffer *text) {
  _Static_assert(IMAGE_BUFFER_PADDING >= TEXT_WINDOW_BYTES,
                 "a window may start just before the NUL");
  strbuf_clear(&digest->declarations);
  digest->body_count = digest->mention_count = 0;
  digest->version = 0;
  scanner scan = {.digest = digest};
  const char *at = (const char *)text->bytes;
  while (at && *at != '\0') {
    size_t complete = digest->declarations.length;
    at = read_item(&scan, at);
    if (!at) digest->declarations.length = complete;
  }
  digest->truncated = !at;
  return scan.out_of_memory ? error_no_memory() : strbuf_status(&digest->declarations);
}

void ptx_digest_free(ptx_digest *digest) {
  strbuf_free(&digest->declarations);
  mem_free(digest->bodies);
  mem_free(digest->mentions);
}
