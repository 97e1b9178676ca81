// Splits a mnemonic into words, and decodes those that bear on what the instruction does.
#include "ptx/match.h"

// Each list is in the order of its enumeration, from 1; the flags, from bit 0.
static const char *const roundings[] = {"rn",  "rz",  "rm",  "rp", "rni", "rzi",
                                        "rmi", "rpi", "rna", "rs", NULL};
static const char *const compares[] = {"eq",  "ne",  "lt",  "le",  "gt",  "ge",  "lo",
                                       "ls",  "hi",  "hs",  "equ", "neu", "ltu", "leu",
                                       "gtu", "geu", "num", "nan", NULL};
static const char *const combines[] = {"and", "or",  "xor", "add",  "min", "max",
                                       "inc", "dec", "cas", "exch", NULL};
static const char *const modes[] = {
    "lo",     "hi",         "wide",   "clamp",     "wrap", "up",     "down",
    "bfly",   "idx",        "all",    "any",       "uni",  "ballot", "f4e",
    "b4e",    "rc8",        "ecl",    "ecr",       "rc16", "finite", "infinite",
    "number", "notanumber", "normal", "subnormal", "shr7", "shr15",  NULL};
static const char *const orders[] = {"weak",    "volatile", "relaxed", "acquire",
                                     "release", "acq_rel",  "sc",      NULL};
static const char *const caches[] = {"ca", "cg", "cs", "lu", "cv", "wb", "wt", NULL};
static const char *const scopes[] = {"cta", "cluster", "gpu", "sys", NULL};
static const char *const layouts[] = {"row", "col", NULL};
static const char *const flags[] = {"ftz",       "sat",
                                    "approx",    "full",
                                    "relu",      "satfinite",
                                    "NaN",       "xorsign",
                                    "abs",       "oob",
                                    "noftz",     "cc",
                                    "shiftamt",  "l",
                                    "to",        "sync",
                                    "aligned",   "popc",
                                    "trans",     "nc",
                                    "mmio",      "L2::cache_hint",
                                    "parity",    "noComplete",
                                    "expect_tx", "noinc",
                                    "proxy",     "po",
                                    NULL};
static const char *const tensor_modes[] = {
    "im2col", "im2col_no_offs", "tile::gather4", "tile::scatter4", "im2col::w", "im2col::w::128",
    NULL};
static const char *const map_fields[] = {
    "global_address", "rank",           "box_dim",           "global_dim",
    "global_stride",  "element_stride", "elemtype",          "interleave_layout",
    "swizzle_mode",   "fill_mode",      "swizzle_atomicity", NULL};
static const char *const proxies[] = {"alias", "async", "tensormap::generic", NULL};

static bool is_named(ptx_span word, const char *name) {
  return word.length > 0 && name[0] == word.start[0] && ptx_span_is(word, name);
}

// The word's position in `names`, from 1; or 0.
static unsigned position_in(const char *const *names, ptx_span word) {
  for (unsigned i = 0; names[i]; i++)
    if (is_named(word, names[i])) return i + 1;
  return 0;
}

ptx_type ptx_type_named(ptx_span name) {
  for (unsigned type = PTX_TYPE_PRED; type < PTX_TYPE_COUNT; type++)
    if (is_named(name, ptx_type_name((ptx_type)type))) return (ptx_type)type;
  return PTX_TYPE_NONE;
}

ptx_space ptx_space_named(ptx_span name) {
  for (ptx_space space = PTX_SPACE_REG; space < PTX_SPACE_COUNT; space++)
    if (is_named(name, ptx_space_name(space))) return space;
  if (is_named(name, "shared::cta")) return PTX_SPACE_SHARED;
  if (is_named(name, "param::entry") || is_named(name, "param::func")) return PTX_SPACE_PARAM;
  return PTX_SPACE_GENERIC;
}

// Takes `letter` and up to three digits from the start of `*word`. Returns the number, or 0.
static uint16_t take_number(ptx_span *word, char letter) {
  if (word->length == 0 || word->start[0] != letter) return 0;
  unsigned number = 0;
  size_t at = 1;
  for (; at < word->length && at < 4 && word->start[at] >= '0' && word->start[at] <= '9'; at++)
    number = number * 10 + (unsigned)(word->start[at] - '0');
  *word = (ptx_span){word->start + at, word->length - at};
  return (uint16_t)number;
}

// Decodes .v4, .x2 and .m16n8k16.
static bool decode_numbered(ptx_span word, ptx_modifiers *modifiers) {
  if (word.length < 2 || word.start[1] < '0' || word.start[1] > '9') return false;
  switch (word.start[0]) {
  case 'v': modifiers->vector = (uint8_t)take_number(&word, 'v'); return true;
  case 'x': modifiers->matrix_count = (uint8_t)take_number(&word, 'x'); return true;
  case 'm':
    modifiers->shape.m = take_number(&word, 'm');
    modifiers->shape.n = take_number(&word, 'n');
    modifiers->shape.k = take_number(&word, 'k');
    return true;
  default: return false;
  }
}

static ptx_word_group decode_ordered(ptx_span word, ptx_modifiers *modifiers) {
  ptx_type type = ptx_type_named(word);
  if (type) {
    if (modifiers->type_count < PTX_MAX_TYPES) modifiers->types[modifiers->type_count++] = type;
    return PTX_GROUP_TYPE;
  }
  ptx_space space = ptx_space_named(word);
  if (space) {
    *(modifiers->space ? &modifiers->source_space : &modifiers->space) = space;
    return PTX_GROUP_SPACE;
  }
  ptx_layout layout = position_in(layouts, word);
  if (!layout) return PTX_GROUP_ANY;
  modifiers->layouts[modifiers->layouts[0] != PTX_LAYOUT_NONE] = layout;
  return PTX_GROUP_LAYOUT;
}

// .lo and .hi are comparisons in set and setp, and modes everywhere else.
static void decode_unordered(ptx_span word, bool is_comparison, ptx_modifiers *modifiers) {
  if (!modifiers->rounding) modifiers->rounding = position_in(roundings, word);
  if (!modifiers->combine) modifiers->combine = position_in(combines, word);
  if (!modifiers->cache) modifiers->cache = position_in(caches, word);
  if (!modifiers->order) modifiers->order = position_in(orders, word);
  if (!modifiers->scope)
    modifiers->scope = is_named(word, "gl") ? PTX_SCOPE_GPU : position_in(scopes, word);
  if (is_comparison && !modifiers->compare) modifiers->compare = position_in(compares, word);
  if (!is_comparison && !modifiers->mode) modifiers->mode = position_in(modes, word);
  unsigned flag = position_in(flags, word);
  if (flag) modifiers->flags |= UINT32_C(1) << (flag - 1);
}

static void decode_async(ptx_span word, bool follows_proxy, ptx_async_modifiers *async) {
  if (!async->tensor_mode) async->tensor_mode = position_in(tensor_modes, word);
  if (!async->field) async->field = position_in(map_fields, word);
  if (follows_proxy && !async->proxy) async->proxy = position_in(proxies, word);
  if (is_named(word, "async::generic")) async->proxy = PTX_PROXY_ASYNC;
  async->multicast |= is_named(word, "multicast::cluster");
  async->byte_mask |= is_named(word, "cp_mask");
  async->reads_only |= is_named(word, "read");
  async->is_paired |= is_named(word, "cta_group::2");
  async->sparse |= is_named(word, "sp");
}

static void decode_image(ptx_span word, ptx_image_modifiers *image) {
  static const char *const geometries[] = {"1d",   "2d",    "3d",   "a1d",   "a2d",
                                           "cube", "acube", "2dms", "a2dms", NULL};
  static const char *const mips[] = {"level", "grad", NULL};
  static const char *const outsides[] = {"clamp", "zero", NULL};
  static const char *const queries[] = {"width", "height", "depth", NULL};
  static const char *const components[] = {"g", "b", "a", NULL};
  if (!image->geometry) image->geometry = position_in(geometries, word);
  if (!image->mip) image->mip = position_in(mips, word);
  if (!image->outside) image->outside = position_in(outsides, word);
  if (!image->query) image->query = position_in(queries, word);
  if (!image->component) image->component = (uint8_t)position_in(components, word);
  image->formatted |= is_named(word, "p");
}

bool ptx_read_spelling(ptx_span text, ptx_spelling *spelling) {
  static const char *const comparisons[] = {"set", "setp", "vset", "vset2", "vset4", NULL};
  *spelling = (ptx_spelling){.text = text, .word_count = 1, .modifiers.vector = 1};
  ptx_modifiers *modifiers = &spelling->modifiers;
  ptx_span root = spelling->words[0] = ptx_span_split(&text, '.');
  static const char *const asynchronous[] = {"cp", "tensormap", "wgmma", "fence", "membar", NULL};
  static const char *const images[] = {"tex", "tld4", "txq", "suld", "sust", "sured", "suq", NULL};
  bool is_image = position_in(images, root) != 0;
  bool is_comparison = position_in(comparisons, root) != 0;
  bool is_async = position_in(asynchronous, root) != 0;
  if (is_named(root, "bar")) modifiers->flags |= PTX_FLAG_ALIGNED;
  while (text.length > 0) {
    if (spelling->word_count == PTX_MAX_WORDS) return false;
    ptx_span word = ptx_span_split(&text, '.');
    ptx_word_group group = decode_ordered(word, modifiers);
    if (group == PTX_GROUP_ANY && !decode_numbered(word, modifiers))
      decode_unordered(word, is_comparison, modifiers);
    if (is_async) decode_async(word, modifiers->flags & PTX_FLAG_PROXY, &modifiers->async);
    if (is_image) decode_image(word, &modifiers->image);
    spelling->words[spelling->word_count] = word;
    spelling->groups[spelling->word_count++] = group;
  }
  return true;
}
