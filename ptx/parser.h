// The state of one ptx_parse call, and what the parser's files offer each other.
//
// A function that returns false or NULL has recorded an error. Only the first error is kept.
// After an error of its own, the lexer gives nothing but the end of the text.
#ifndef PTX_PARSER_H
#define PTX_PARSER_H

#include "base/arena.h"
#include "base/macros.h"
#include "ptx/hash.h"
#include "ptx/match.h"

enum {
  PTX_MAX_OPERAND_PARTS = 4096, // in one instruction, counting the elements of vectors and lists
  PTX_MAX_DIMENSIONS = 32,
  PTX_SHORT_STEMS = 64,
};

// A one-character token's kind is that character.
enum {
  PTX_TOKEN_END = 256,
  PTX_TOKEN_NAME,
  PTX_TOKEN_WORD, // a dot and a name: a directive or a modifier
  PTX_TOKEN_NUMBER,
  PTX_TOKEN_STRING,
  PTX_TOKEN_SHIFT_LEFT,
  PTX_TOKEN_SHIFT_RIGHT,
  PTX_TOKEN_LESS_EQUAL,
  PTX_TOKEN_GREATER_EQUAL,
  PTX_TOKEN_EQUAL,
  PTX_TOKEN_NOT_EQUAL,
  PTX_TOKEN_AND,
  PTX_TOKEN_OR,
};

typedef enum {
  PTX_CONSTANT_SIGNED,
  PTX_CONSTANT_UNSIGNED,
  PTX_CONSTANT_DOUBLE,
  PTX_CONSTANT_SINGLE, // 0f3F800000
} ptx_constant_kind;

typedef struct {
  ptx_constant_kind kind;
  uint64_t bits;
} ptx_constant;

typedef struct {
  int kind;
  uint32_t line;
  ptx_span text;
  const char *line_start;
  const char *previous_end; // of the token before
  ptx_constant value;
} ptx_token;

typedef enum {
  PTX_SYMBOL_REGISTER,
  PTX_SYMBOL_VARIABLE,
  PTX_SYMBOL_FUNCTION,
  PTX_SYMBOL_RANGE, // %r<100>
  PTX_SYMBOL_LABEL,
  PTX_SYMBOL_TARGETS, // .branchtargets, .calltargets or .callprototype
} ptx_symbol_kind;

typedef struct ptx_symbol {
  struct ptx_symbol *shadowed;
  struct ptx_symbol *older; // in the same scope
  struct ptx_symbol **top;  // of the stack that it is on
  const char *declared_at;
  ptx_symbol_kind kind;
  uint32_t depth;
  union {
    struct {
      ptx_type type;
      uint8_t vector;
      uint32_t first; // PTX_NO_REGISTER until it is used
    } reg;
    struct {
      const ptx_variable *pattern;
      uint32_t count;
    } range;
    struct {
      ptx_function *function;
      uint32_t first_parameter; // in the parser's variables; the results are there too
    };
    ptx_variable *variable;
    uint32_t instruction;
    const ptx_operand *targets;
  };
} ptx_symbol;

// An identifier, stored once. It heads a stack of the declarations in view, innermost first.
typedef struct ptx_name {
  const char *text; // in the module's arena
  ptx_symbol *symbol;
  ptx_symbol *range;     // declared as NAME<count>
  struct ptx_name *stem; // "%r" for "%r12"
  uint32_t number;       // and 12
  uint32_t length;

  // Of a stem: its members by number, as far as they are not hashed.
  struct ptx_name **members;
  uint32_t member_capacity;
  uint32_t letters; // its text, if that is short
  bool is_full;
  // And the scope that last declared one of its members by name, and the lowest of those.
  uint32_t member_scope;
  uint32_t lowest_member;
} ptx_name;

typedef struct {
  ptx_symbol *newest;
  size_t first_jump; // in the parser's jumps
  uint32_t serial;
} ptx_block_scope;

// A use of a label, which waits for the end of the scope that has the label.
typedef struct {
  ptx_operand *operand;
  ptx_name *name;
  const char *at;
} ptx_jump;

// An operand as written, before a form gives it a type.
typedef struct ptx_raw_operand {
  ptx_operand operand; // of kind LABEL for any name that is not declared yet
  ptx_span text;
  ptx_name *name;
  ptx_type declared; // of a register, special register or variable
  ptx_constant_kind constant;
  bool minus; // negated with '-', not with '!'
  bool has_selector;
  bool is_element;            // array[index], which is an address or its value as the form pleases
  bool displaced;             // "+ constant" follows the name
  int64_t displacement;       // of a register
  const ptx_operand *targets; // what the name of a list of targets stands for
  struct ptx_raw_operand *elements;
  struct ptx_raw_operand *next;
  struct ptx_raw_operand *pair;
} ptx_raw_operand;

typedef struct ptx_candidate {
  struct ptx_candidate *next;
  ptx_lack lack;
  ptx_signature signature;
} ptx_candidate;

// A spelling of an instruction, matched with the table once for each module.
typedef struct {
  UT_hash_handle hh;
  ptx_opcode opcode;
  const ptx_modifiers *modifiers;
  ptx_candidate *candidates; // the forms that it may be, told apart by their operands
} ptx_mnemonic;

// The newest .loc for a position, which a later inlined_at may name.
typedef struct {
  UT_hash_handle hh;
  unsigned char position[offsetof(ptx_location, inlined_at)]; // its file, line and column
  uint32_t location;
} ptx_known_location;

#define PTX_LIST(type)                                                                             \
  struct {                                                                                         \
    type *items;                                                                                   \
    size_t count, capacity;                                                                        \
  }

// Appends to a PTX_LIST, or records an error and gives false.
#define PTX_PUSH(parser, list, item)                                                               \
  (((list).count < (list).capacity ||                                                              \
    ptx_grow((parser), (void *)&(list).items, &(list).capacity, (list).count + 1,                  \
             sizeof(__typeof__(*(list).items)))) &&                                                \
   ((list).items[(list).count++] = (item), true))

typedef struct {
  ptx_module *module;
  arena *kept; // the module's
  arena scratch;
  ptx_error *error;
  bool probing;        // errors are not recorded, since another form may fit
  bool passes_unknown; // for ptx_parse_known

  const char *text;
  const char *end;
  char newline; // a carriage return in text that has no line feed
  ptx_token token;

  struct ptx_hashed_name *names;
  ptx_name *short_stems[PTX_SHORT_STEMS]; // the latest for each hash of up to four characters
  uint64_t member_slots;                  // in the arrays of all stems
  ptx_mnemonic *mnemonics;
  ptx_known_location *known_locations;
  ptx_symbol *spare_symbols;
  ptx_block_scope scopes[PTX_MAX_NESTING + 1];
  uint32_t depth; // 0 at module scope
  uint32_t scope_count;
  uint32_t expression_depth;
  uint64_t initializer_bytes;
  uint64_t constant_bytes;     // of the .const variables defined so far
  uint64_t ranged_label_bytes; // of the names that .branchtargets ranges have stood for

  PTX_LIST(ptx_function *) functions;
  PTX_LIST(ptx_variable *) variables; // NULL for the parameters of a repeated declaration
  PTX_LIST(ptx_file) files;
  PTX_LIST(ptx_location) locations;
  PTX_LIST(ptx_section) sections;

  // The function being read.
  ptx_function *function;
  uint32_t location;
  PTX_LIST(ptx_register) registers;
  PTX_LIST(ptx_instruction) instructions;
  PTX_LIST(ptx_label) labels;
  PTX_LIST(ptx_jump) jumps;
  PTX_LIST(ptx_jump) targets; // of the .branchtargets or .calltargets being read

  // The initialiser or section being read.
  PTX_LIST(uint8_t) bytes;
  PTX_LIST(ptx_section_patch) patches;
  PTX_LIST(ptx_relocation) relocations;

  // The instruction being read.
  ptx_instruction instruction;
  bool saw_nounroll; // since the last one
  ptx_raw_operand *parts;
  size_t part_count;
} ptx_parser;

// diagnostic.c. `at` points into the text, or is NULL. The macros give false.
void ptx_report(ptx_parser *parser, ptx_error_kind kind, const char *at, const char *format, ...)
    PRINTF_LIKE(4, 5);
#define ptx_fail(parser, ...) (ptx_report((parser), PTX_ERROR_INVALID, __VA_ARGS__), false)
#define ptx_refuse(parser, ...) (ptx_report((parser), PTX_ERROR_LIMIT, __VA_ARGS__), false)
// For an instruction, directive or special register that a later version of PTX may have.
#define ptx_unknown(parser, ...)                                                                   \
  (ptx_report((parser), ptx_unknown_kind(parser), __VA_ARGS__), false)
ptx_error_kind ptx_unknown_kind(const ptx_parser *parser);
#define ptx_expected(parser, what) (ptx_report_expected((parser), (what)), false)
#define ptx_no_memory(parser)                                                                      \
  (ptx_report((parser), PTX_ERROR_MEMORY, NULL, "out of host memory"), false)
void ptx_report_expected(ptx_parser *parser, const char *what);
uint32_t ptx_line_of(const ptx_parser *parser, const char *at);

// storage.c. Zeroed memory that lasts as long as the module, or as the parser.
void *ptx_keep(ptx_parser *parser, size_t count, size_t size);
void *ptx_keep_copy(ptx_parser *parser, const void *items, size_t count, size_t size);
char *ptx_keep_text(ptx_parser *parser, ptx_span text);
void *ptx_borrow(ptx_parser *parser, size_t size);
bool ptx_grow(ptx_parser *parser, void *items_address, size_t *capacity, size_t needed,
              size_t size);
ptx_module *ptx_module_create(arena **pool);
bool ptx_module_finish(ptx_parser *parser);

// lexer.c and literal.c
void ptx_advance(ptx_parser *parser);
ptx_token ptx_peek(ptx_parser *parser);
void ptx_skip_line(ptx_parser *parser);
bool ptx_expect(ptx_parser *parser, char punctuation);
const char *ptx_scan_number(ptx_parser *parser, const char *start, ptx_constant *value);

static inline const char *ptx_here(const ptx_parser *parser) { return parser->token.text.start; }

static inline bool ptx_accept(ptx_parser *parser, int kind) {
  if (parser->token.kind != kind) return false;
  ptx_advance(parser);
  return true;
}

// Takes a directive, modifier or name with this exact text.
static inline bool ptx_accept_word(ptx_parser *parser, const char *word) {
  if (!ptx_span_is(parser->token.text, word)) return false;
  ptx_advance(parser);
  return true;
}

// The current token without its dot, or nothing if it is not a directive or modifier.
static inline ptx_span ptx_current_word(const ptx_parser *parser) {
  ptx_span text = parser->token.text;
  return (ptx_span){text.start + 1, parser->token.kind == PTX_TOKEN_WORD ? text.length - 1 : 0};
}

// Whether the current token is a number that no operator follows.
static inline bool ptx_at_lone_number(const ptx_parser *parser) {
  const char *next = parser->token.text.start + parser->token.text.length;
  return parser->token.kind == PTX_TOKEN_NUMBER && next < parser->end &&
         (*next == ',' || *next == ';' || *next == ']');
}

// expression.c
bool ptx_parse_constant(ptx_parser *parser, ptx_constant *value);
bool ptx_parse_integer(ptx_parser *parser, int64_t *value);
bool ptx_parse_literal(ptx_parser *parser, const char *what, uint64_t limit, uint64_t *value);
bool ptx_parse_count(ptx_parser *parser, const char *what, uint32_t *value);
uint64_t ptx_constant_bits(ptx_constant value, ptx_type type);

static inline bool ptx_is_integer(ptx_constant_kind kind) { return kind <= PTX_CONSTANT_UNSIGNED; }

// names.c
ptx_name *ptx_intern(ptx_parser *parser, ptx_span text);
ptx_name *ptx_parse_name(ptx_parser *parser, const char *what);
void ptx_forget_names(ptx_parser *parser);

// symbols.c
bool ptx_open_scope(ptx_parser *parser);
bool ptx_close_scope(ptx_parser *parser);
ptx_symbol *ptx_declare(ptx_parser *parser, ptx_name *name, ptx_symbol_kind kind, const char *at);
bool ptx_declare_range(ptx_parser *parser, ptx_name *stem, const ptx_variable *pattern,
                       uint32_t count, const char *at);
bool ptx_look_up(ptx_parser *parser, ptx_name *name, ptx_symbol **symbol); // NULL if undeclared
bool ptx_use_register(ptx_parser *parser, const ptx_name *name, ptx_symbol *symbol);
bool ptx_add_register(ptx_parser *parser, const char *name, ptx_type type, uint32_t *index);
ptx_variable *ptx_add_variable(ptx_parser *parser, const ptx_variable *pattern,
                               const ptx_name *name);

// declaration.c and initializer.c
typedef struct {
  uint64_t extents[PTX_MAX_DIMENSIONS + 1]; // a vector counts as the last; the first may be 0
  unsigned count;
} ptx_shape;

ptx_linkage ptx_parse_linkage(ptx_parser *parser);
bool ptx_at_declaration(const ptx_parser *parser);
bool ptx_parse_declaration(ptx_parser *parser, ptx_linkage linkage);
bool ptx_parse_parameter(ptx_parser *parser, ptx_function *function, ptx_role role);
bool ptx_parse_attributes(ptx_parser *parser, bool *is_managed);
bool ptx_parse_initializer(ptx_parser *parser, ptx_variable *variable, ptx_shape *shape);

// function.c and body.c
bool ptx_at_function(const ptx_parser *parser);
bool ptx_parse_function(ptx_parser *parser, ptx_linkage linkage);
bool ptx_parse_alias(ptx_parser *parser);
bool ptx_check_aliases(ptx_parser *parser);
bool ptx_has_inner_parameters(const ptx_parser *parser, const ptx_function *function);
const ptx_function *ptx_parse_prototype(ptx_parser *parser, const ptx_name *name);
bool ptx_same_shape(const ptx_variable *a, const ptx_variable *b);
bool ptx_parse_body(ptx_parser *parser);

// debug.c. Each starts after its directive.
bool ptx_parse_file(ptx_parser *parser);
bool ptx_parse_location(ptx_parser *parser);
bool ptx_parse_section(ptx_parser *parser);
bool ptx_parse_pragma(ptx_parser *parser);

// instruction.c, operand.c, check.c, build.c, call.c and synthetic.c
bool ptx_parse_instruction(ptx_parser *parser, const ptx_token *opcode);
bool ptx_parse_guarded_instruction(ptx_parser *parser);
const ptx_mnemonic *ptx_find_mnemonic(ptx_parser *parser, ptx_span text, const char *at);
ptx_raw_operand *ptx_parse_operand(ptx_parser *parser);
ptx_raw_operand *ptx_parse_list(ptx_parser *parser, char opening, char closing);
bool ptx_check_declared(ptx_parser *parser, const ptx_raw_operand *raw);
bool ptx_check_operand(ptx_parser *parser, const ptx_operand_rule *rule,
                       const ptx_raw_operand *raw);
bool ptx_build_operand(ptx_parser *parser, const ptx_operand_rule *rule, const ptx_raw_operand *raw,
                       ptx_operand *operand);
bool ptx_types_agree(ptx_type wanted, ptx_type declared, bool may_be_wider);
bool ptx_parse_call(ptx_parser *parser);
bool ptx_emit_helper(ptx_parser *parser, const char *mnemonic, const ptx_operand *sources,
                     uint8_t source_count, ptx_operand *result);
bool ptx_emit_element_address(ptx_parser *parser, const ptx_raw_operand *index,
                              ptx_raw_operand *array);

#endif
