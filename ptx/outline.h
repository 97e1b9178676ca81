// The statements at a module's top level, as spans of its text. It accepts any text, so it serves
// PTX that is newer than the parser. By bench/ptx it is over ten times as fast as ptx_parse, which
// keeps loading a cached kernel quick.
#ifndef PTX_OUTLINE_H
#define PTX_OUTLINE_H

#include "ptx/module.h"
#include "ptx/span.h"

// Takes the first token off `text`: a directive, a word with its dots, a string or one character.
// Comments and space are skipped. False at the end.
bool ptx_span_next(ptx_span *text, ptx_span *token);
bool ptx_span_is_name(ptx_span token);

typedef enum {
  PTX_ITEM_HEADER, // .version, .target or .address_size
  PTX_ITEM_FILE,
  PTX_ITEM_SECTION,
  PTX_ITEM_FUNCTION,
  PTX_ITEM_KERNEL,
  PTX_ITEM_VARIABLE,
  PTX_ITEM_OTHER, // .pragma or .alias
} ptx_item_kind;

typedef struct {
  ptx_item_kind kind;
  ptx_linkage linkage;
  ptx_span text;
  ptx_span head; // the text before a body's brace, or before the final semicolon
  bool has_body;
  bool is_shared;
} ptx_item;

// Takes the first statement off `text`. False at the end.
bool ptx_outline_next(ptx_span *text, ptx_item *item);

// Takes the next name that a function or variable declares off `head`. False when there is none.
bool ptx_outline_next_name(ptx_span *head, ptx_span *name);

#endif
