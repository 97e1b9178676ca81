// The table of legal instruction forms, and the reader of its notation. The parser, the checker,
// the tests' generator and the coverage page all work from this table. All of it is thread-safe.
//
// SYNTAX is the instruction's name and then its slots, each filled by one modifier:
//   a|b|$set   one of these; ptx_form_sets names the sets
//   [a|b]      one of these, or none
//   a@NEEDS    a modifier that needs more than the form does
//   m64n*k16   any number in place of the star
// Modifiers may be written in any order, except among types, among spaces and among layouts.
//
// NEEDS is "TARGET/VERSION", either of which may be empty. The target "80" is sm_80 or newer, "90a"
// is that alone, and "100f" is the a and f targets of that family. Commas separate alternatives.
//
// OPERANDS is a list. Each is a value, with '=' before it if it is written:
//   t0 ... t4  of the instruction's first ... fifth type
//   wide       of twice the size of t0
//   u32, ...   of that type
// or one of:
//   [a]        an address in the instruction's space
//   [source]   an address in its second space
//   [shared]   an address in shared memory
//   [tmem]     an address in tensor memory
//   [image]    a texture or surface, and any coordinates
//   [tensor]   a tensor map and coordinates
//   label, targets, call, sink
// and then any of these marks:
//   +          the register may be wider than the type
//   !          a register only
//   #          a constant only
//   (1,4..8)   a constant must be one of these; (0..64:8) goes in steps of 8
//   &          also the address of a variable or function
//   %          also a special register
//   _          also the sink
//   |  ||      a second destination, a predicate, may or must follow
//   .  -       takes a video selector; may be negated
//   *N         a vector of N. N is a number; v for .v2 and its kin; x, 2x or 4x for .x1 and its
//   kin;
//              A, B or C for a matrix fragment; d for a tensor's dimensions; i for two fewer; or
//              g for a texture's coordinates
//   ?          may be left out
//   ?modifier  is there just when the modifier is
#ifndef PTX_FORMS_H
#define PTX_FORMS_H

#include "ptx/module.h"
#include "ptx/span.h"

typedef struct {
  ptx_opcode opcode;
  const char *syntax;
  const char *operands;
  const char *needs;
} ptx_form;

typedef struct {
  const char *name;
  const char *choices;
} ptx_form_set;

extern const ptx_form ptx_forms[];
extern const size_t ptx_form_count;
extern const ptx_form_set ptx_form_sets[];
extern const size_t ptx_form_set_count;

typedef struct {
  ptx_span choices;
  bool optional;
} ptx_slot;

// Returns the form's name, and sets *slots for ptx_next_slot.
ptx_span ptx_form_name(const ptx_form *form, ptx_span *slots);
bool ptx_next_slot(ptx_span *slots, ptx_slot *slot);

// Walks the modifiers that can fill a slot. Start with `{.rest = slot.choices}`.
typedef struct {
  ptx_span rest;
  ptx_span rest_of_set;
  ptx_span word;  // the current modifier, without its dot
  ptx_span needs; // and what it needs
} ptx_choices;

bool ptx_next_choice(ptx_choices *choices);

bool ptx_target_meets(ptx_span needs, ptx_target target);
uint32_t ptx_version_needed(ptx_span needs);

// Writes the target of `needs` in words, such as "sm_80 or newer".
void ptx_describe_target(ptx_span needs, char *buffer, size_t size);

#endif
