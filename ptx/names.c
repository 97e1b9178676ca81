// Identifiers, each stored once.
//
// Most names in compilers' output are a stem and a number, such as %r12. Those are found through an
// array on their stem, which is far quicker than hashing them since neighbours are used together.
#include "ptx/parser.h"

enum { FEWEST_MEMBERS = 64 };

typedef struct ptx_hashed_name {
  UT_hash_handle hh;
  ptx_name name;
} hashed_name;

// Splits "%r12" into "%r" and 12. A number too large for any range is given as UINT32_MAX.
static ptx_span split_number(ptx_span text, uint32_t *number) {
  size_t stem = text.length;
  while (text.start[stem - 1] >= '0' && text.start[stem - 1] <= '9') stem--;
  uint64_t value = 0;
  for (size_t i = stem; i < text.length; i++)
    value = min_u64(value * 10 + (uint64_t)(text.start[i] - '0'), UINT32_MAX);
  *number = (uint32_t)value;
  return (ptx_span){text.start, stem};
}

static bool fill_in(ptx_parser *parser, ptx_name *name, ptx_span text, ptx_name *stem,
                    uint32_t number) {
  name->text = ptx_keep_text(parser, text);
  name->length = (uint32_t)text.length;
  name->stem = stem;
  name->number = number;
  return name->text != NULL;
}

static ptx_name *intern_by_hash(ptx_parser *parser, ptx_span text, ptx_name *stem,
                                uint32_t number) {
  hashed_name *entry = NULL;
  HASH_FIND(hh, parser->names, text.start, text.length, entry);
  if (entry) return &entry->name;
  entry = ptx_borrow(parser, sizeof *entry);
  if (!entry || !fill_in(parser, &entry->name, text, stem, number)) return NULL;
  HASH_ADD_KEYPTR(hh, parser->names, entry->name.text, text.length, entry);
  return HASH_ADDED(entry) || ptx_no_memory(parser) ? &entry->name : NULL;
}

// The arrays together stay in proportion to the text. A stem that is once refused never grows
// again, so that each name has one home.
static bool grow_members(ptx_parser *parser, ptx_name *stem, uint32_t number) {
  uint64_t capacity = max_u64(2 * (uint64_t)number, FEWEST_MEMBERS);
  stem->is_full |= parser->member_slots + capacity > (uint64_t)(parser->end - parser->text) / 2;
  if (stem->is_full) return true;
  ptx_name **members = (ptx_name **)ptx_borrow(parser, capacity * sizeof(ptx_name *));
  if (!members) return false;
  for (uint32_t i = 0; i < stem->member_capacity; i++) members[i] = stem->members[i];
  parser->member_slots += capacity;
  stem->members = members;
  stem->member_capacity = (uint32_t)capacity;
  return true;
}

static ptx_name *intern_stem(ptx_parser *parser, ptx_span text) {
  uint32_t letters = 0;
  if (text.length > sizeof letters) return intern_by_hash(parser, text, NULL, 0);
  for (size_t i = 0; i < text.length; i++) letters = letters << 8 | (unsigned char)text.start[i];
  ptx_name **latest =
      &parser->short_stems[(letters * UINT32_C(0x9E3779B1) >> 24) % PTX_SHORT_STEMS];
  if (*latest && (*latest)->letters == letters) return *latest;
  *latest = intern_by_hash(parser, text, NULL, 0);
  if (*latest) (*latest)->letters = letters;
  return *latest;
}

ptx_name *ptx_intern(ptx_parser *parser, ptx_span text) {
  uint32_t number = 0;
  ptx_span stem_text = split_number(text, &number);
  ptx_name *stem = intern_stem(parser, stem_text);
  if (!stem || stem_text.length == text.length) return stem;
  if (number >= stem->member_capacity && !grow_members(parser, stem, number)) return NULL;
  bool has_leading_zero = text.start[stem_text.length] == '0' && text.length > stem_text.length + 1;
  if (number >= stem->member_capacity || has_leading_zero)
    return intern_by_hash(parser, text, stem, number);
  ptx_name **member = &stem->members[number];
  if (*member) return *member;
  *member = ptx_borrow(parser, sizeof **member);
  return *member && fill_in(parser, *member, text, stem, number) ? *member : NULL;
}

ptx_name *ptx_parse_name(ptx_parser *parser, const char *what) {
  ptx_span text = parser->token.text;
  return ptx_accept(parser, PTX_TOKEN_NAME) || ptx_expected(parser, what) ? ptx_intern(parser, text)
                                                                          : NULL;
}

void ptx_forget_names(ptx_parser *parser) { HASH_CLEAR(hh, parser->names); }
