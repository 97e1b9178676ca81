// Whether the unwritten bits that an st copies are a record's padding.
#ifndef VM_OBSERVE_CHECK_PADDING_H
#define VM_OBSERVE_CHECK_PADDING_H

#include "vm/observe/check/registers.h"

enum { CHECK_RECORD_BYTES = 16 }; // No padding is this long.

// PTX has no types of records, so padding is told by its look. It shares a store with a field, or
// lies beside a wider one. Whole bytes missing from a lone word are not padding if the word was
// read as volatile, or if the same store writes other lanes' words in full.
bool check_is_padding(const vm_site *where, const vm_access_event *event, uint32_t lane,
                      check_taint taint, bool is_whole);

#endif
