// A PTX module, parsed and checked: plain structs in one arena.
//
// Whatever ptx_parse returns is well formed: names are resolved, every instruction is a legal form
// for the module's target, and its operands have the count, kinds and types that the form asks
// for. A module never changes, refers neither to its text nor to anything outside itself, and may
// be read from any number of threads.
#ifndef PTX_MODULE_H
#define PTX_MODULE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "ptx/isa.h"
#include "ptx/opcodes.h"

// Past these, ptx_parse refuses with PTX_ERROR_LIMIT.
#define PTX_MAX_TEXT_BYTES (UINT64_C(1) << 30)
#define PTX_MAX_VARIABLE_BYTES (UINT64_C(1) << 40)
#define PTX_MAX_INITIALIZER_BYTES (UINT64_C(1) << 28) // in a whole module
#define PTX_MAX_REGISTERS (UINT32_C(1) << 22)         // that one function uses
#define PTX_MAX_CONSTANT_BYTES 65536                  // in a whole module
#define PTX_MAX_PARAMETER_BYTES 32764                 // of one kernel
#define PTX_MAX_NESTING 256                           // of braces, or of an expression

// The tables know the instructions of one version. Later ones are read, as far as they use no more.
#define PTX_KNOWN_VERSION 90
#define PTX_NEWEST_VERSION 109
#define PTX_NO_REGISTER UINT32_MAX

typedef struct ptx_variable ptx_variable;
typedef struct ptx_function ptx_function;
typedef struct ptx_operand ptx_operand;

typedef enum {
  PTX_LINKAGE_INTERNAL,
  PTX_LINKAGE_VISIBLE,
  PTX_LINKAGE_EXTERN, // defined in another module, or dynamic shared memory
  PTX_LINKAGE_WEAK,
  PTX_LINKAGE_COMMON,
} ptx_linkage;

// An address in an initialiser. Once memory is laid out, the `size` bytes at `offset` become the
// low bytes of (address + addend) >> shift.
typedef struct {
  uint64_t offset;
  int64_t addend;
  const ptx_variable *variable; // one of these two is set
  const ptx_function *function;
  uint8_t size;
  uint8_t shift; // from the mask operator: 0xFF00(x) has size 1 and shift 8
  bool generic;  // generic(x): the generic address, not the one within the variable's space
} ptx_relocation;

typedef enum { PTX_ROLE_PLAIN, PTX_ROLE_PARAMETER, PTX_ROLE_RESULT } ptx_role;

// Anything with an address, or a parameter. Other registers are ptx_register.
struct ptx_variable {
  const char *name;          // unique at module scope only
  const ptx_function *owner; // NULL at module scope
  uint32_t index;            // in ptx_module.variables
  uint32_t line;
  ptx_space space; // PTX_SPACE_REG for a device function's .reg parameters and results
  ptx_linkage linkage;
  ptx_role role;
  ptx_type type;  // of one element
  uint8_t vector; // 1, 2 or 4
  bool is_array;
  bool is_managed;
  uint32_t alignment; // stated, or else natural
  uint64_t size;      // bytes; 0 for an array of unstated length, such as dynamic shared memory
  uint64_t offset;    // of a .param parameter or result: its place in the packed list
  uint32_t first_register; // in PTX_SPACE_REG: `vector` registers from here hold it

  bool is_pointer; // a kernel parameter marked .ptr
  ptx_space pointee_space;
  uint32_t pointee_alignment;

  const uint8_t *initializer; // flattened and little-endian; zeros follow it up to `size`
  uint64_t initializer_size;
  const ptx_relocation *relocations; // in order of offset, all within initializer_size
  uint32_t relocation_count;
};

// One scalar register. A function lists only those that it uses, so `%r<1000000>` costs nothing.
// A vector register is split into one for each element.
typedef struct {
  const char *name; // "%r12" or "v.x"; not unique, since scopes nest
  ptx_type type;
} ptx_register;

typedef enum __attribute__((packed)) {
  PTX_OPERAND_NONE,
  PTX_OPERAND_REGISTER,  // index
  PTX_OPERAND_IMMEDIATE, // bits; WARP_SZ is the immediate 32
  PTX_OPERAND_SPECIAL,   // index is a ptx_special; component
  PTX_OPERAND_VARIABLE, // the address of variable, plus offset; in a call's list, the .param itself
  PTX_OPERAND_FUNCTION, // function
  PTX_OPERAND_LABEL,    // index of an instruction, which may be instruction_count: the end
  PTX_OPERAND_ADDRESS,  // [base + offset]
  PTX_OPERAND_VECTOR,   // {a, b} or a whole vector register: count, elements
  PTX_OPERAND_LIST,     // of a call or brx.idx, or [texture, coordinates]: count, elements
  PTX_OPERAND_SINK,     // _
} ptx_operand_kind;

struct ptx_operand {
  ptx_operand_kind kind;
  // The type that the instruction reads or writes, for a vector that of one element. The register
  // may be wider (ld, st, cvt). For an address, the declared type of its base register.
  ptx_type type;
  ptx_operand_kind base; // of an address: REGISTER (index), VARIABLE (variable) or NONE
  bool negated : 1;      // !p, or -a in vmad
  bool written : 1;      // a destination; set on the elements of a vector or list too
  union {
    uint32_t index;
    uint32_t count;
  };
  union {
    // A float has the format of `type`. An integer keeps the 64 bits that it was written with.
    uint64_t bits;
    int64_t offset;
    uint32_t component; // 0, 1, 2, 3 for .x, .y, .z, .w; or the number in %envreg3
    // On a register in a video instruction: .b3210 has letter 'b', 4 digits and value 0x3210.
    struct {
      char letter;
      uint8_t digits;
      uint16_t value;
    } selector;
  };
  union {
    const ptx_variable *variable;
    const ptx_function *function;
    const ptx_operand *elements;
  };
};

typedef struct {
  const char *name; // not unique, since scopes nest
  uint32_t instruction;
} ptx_label;

// A number in a debug section: `addend`, plus the address of one name, minus that of another. A
// name is a label, a variable or a section, and may be NULL. It is not checked, and may mean
// nothing.
typedef struct {
  const char *plus;
  const char *minus;
  uint64_t addend;
} ptx_datum;

typedef struct {
  ptx_datum datum;
  uint32_t offset;
  uint32_t size;
} ptx_section_patch;

// A .section, such as ".debug_info". Its bytes are zero where a datum has a name.
typedef struct {
  const char *name;
  const uint8_t *bytes;
  const ptx_section_patch *patches;
  const ptx_label *labels; // each at the byte that `instruction` counts
  uint32_t size;
  uint32_t patch_count;
  uint32_t label_count;
} ptx_section;

// A position in the CUDA source, from .loc.
typedef struct {
  uint32_t file; // see ptx_file_name
  uint32_t line;
  uint32_t column;
  uint32_t inlined_at;       // the call site in ptx_module.locations, or 0; always an earlier entry
  const ptx_datum *function; // where the inlined function's name is, or NULL
} ptx_location;

// Operands are in the manual's order, with optional ones left out. Two opcodes are regularised:
//   call     {LIST of results, FUNCTION or REGISTER, LIST of arguments}, and for an indirect call a
//            fourth: FUNCTION (a prototype), LIST of FUNCTION (.calltargets) or VARIABLE (a table)
//   brx.idx  {index, LIST of LABEL}
typedef struct {
  ptx_opcode opcode;
  ptx_type type; // modifiers->types[0]
  uint8_t operand_count;
  bool guard_negated;
  bool follows_nounroll;          // .pragma "nounroll" stands before it
  uint32_t guard;                 // a predicate register, or PTX_NO_REGISTER
  uint32_t line;                  // in the PTX text, from 1
  uint32_t column;                // from 1
  uint32_t location;              // in ptx_module.locations, or 0
  const ptx_modifiers *modifiers; // shared by instructions that are spelt alike
  const ptx_operand *operands;
  const ptx_operand *pair; // the p of a destination `d|p`, or NULL
} ptx_instruction;

typedef enum {
  PTX_FUNCTION_KERNEL,    // .entry
  PTX_FUNCTION_DEVICE,    // .func
  PTX_FUNCTION_PROTOTYPE, // .callprototype; not listed in ptx_module.functions
} ptx_function_kind;

// Performance and cluster directives. Zero where absent; a stated shape has no zero in it.
typedef struct {
  uint32_t maxntid[3];
  uint32_t reqntid[3];
  uint32_t reqnctapercluster[3];
  uint32_t maxnreg;
  uint32_t minnctapersm;
  uint32_t maxclusterrank;
  bool explicitcluster;
  bool blocksareclusters;
  bool noreturn;
} ptx_directives;

// A function appears once, however often it is declared.
struct ptx_function {
  const char *name;
  uint32_t index; // in ptx_module.functions
  uint32_t line;
  ptx_function_kind kind;
  ptx_linkage linkage;
  bool is_defined;           // it has a body here; vprintf and malloc do not
  const ptx_function *alias; // from .alias: the function whose body this one shares
  ptx_directives directives;

  const ptx_variable *const *parameters;
  const ptx_variable *const *results;
  const ptx_variable *const *variables; // declared in the body, in any scope; no registers
  uint32_t parameter_count;
  uint32_t result_count;
  uint32_t variable_count;
  uint64_t parameter_bytes; // where the last .param parameter ends

  const ptx_register *registers;
  const ptx_instruction *instructions; // running past the last one returns
  const ptx_label *labels;             // in order of instruction
  uint32_t register_count;
  uint32_t instruction_count;
  uint32_t label_count;
};

typedef struct {
  uint32_t number;
  const char *name;
} ptx_file;

typedef struct {
  uint32_t sm; // 90 for sm_90
  char suffix; // 'a', 'f' or 0
  bool debug;
  bool texmode_independent;
} ptx_target;

typedef struct ptx_module {
  const char *name;      // as given to ptx_parse
  uint64_t serial;       // no other module of the process has had it
  uint32_t version;      // 87 for .version 8.7
  uint32_t address_size; // 32 or 64
  ptx_target target;

  const ptx_function *const *functions; // in order of first declaration
  const ptx_variable *const *variables; // all: those at module scope, in bodies, and parameters
  const ptx_file *files;                // in order of number
  const ptx_location *locations;        // entry 0 is all zeros and means unknown
  const ptx_section *sections;          // in order; a name may come twice
  uint32_t function_count;
  uint32_t variable_count;
  uint32_t section_count;
  uint32_t file_count;
  uint32_t location_count;
} ptx_module;

typedef enum {
  PTX_ERROR_NONE,
  PTX_ERROR_INVALID, // the text is wrong
  PTX_ERROR_VERSION, // it is newer than PTX_NEWEST_VERSION, or uses what a later version may have
  PTX_ERROR_LIMIT,
  PTX_ERROR_MEMORY,
} ptx_error_kind;

// The first thing found wrong. Both strings are free of control codes but for message's newlines.
typedef struct {
  ptx_error_kind kind;
  uint32_t line; // from 1; 0 where no place is to blame
  uint32_t column;
  char reason[384];
  char message[1024]; // "name:line:column: error: reason", the source line, and a caret under it
} ptx_error;

// Parses and checks `size` bytes of text, which need no final NUL and end at the first one. `name`
// stands for the text in messages. Returns a module for ptx_module_free, or NULL with *error set.
// Thread-safe.
ptx_module *ptx_parse(const char *text, size_t size, const char *name, ptx_error *error);

// The same, but that in a module of a later version, an unknown instruction becomes a trap whose
// modifiers say so.
ptx_module *ptx_parse_known(const char *text, size_t size, const char *name, ptx_error *error);

// Frees the module and all that it points to. NULL is allowed.
void ptx_module_free(ptx_module *module);

// Look-ups at module scope, in constant time. NULL where there is no such name.
const ptx_function *ptx_find_function(const ptx_module *module, const char *name);
const ptx_variable *ptx_find_variable(const ptx_module *module, const char *name);

// The name that .file gave to a number, or NULL.
const char *ptx_file_name(const ptx_module *module, uint32_t number);

ptx_class ptx_instruction_class(const ptx_instruction *instruction);

#endif
