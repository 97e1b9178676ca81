// The row functions for any processor.
#define ROW_TARGET
#define ROW_TABLE vm_portable_rows
#include "vm/interpret/rows_body.h"
