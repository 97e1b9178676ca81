// Finds the failures that a checked program never looks at. A call's counts if the code after it
// drops the result, and the thread never asks for its last error. These take the lock themselves.
#ifndef VM_LIBCUDA_HOST_ERRORS_H
#define VM_LIBCUDA_HOST_ERRORS_H

#include "vm/libcuda/api.h"
#include "vm/observe/check/checker.h"

// For a call that is about to return a failure, on the program's thread. `name` is the error's, and
// `library` is any address in the stand-in that the program called.
void vmd_errors_note_failure(const char *call, int code, const char *name, const void *library);

// The calling thread has asked for its last error, and got `code`.
void vmd_errors_note_look(int code);

// Reports what is left, and forgets it. The lock is held.
void vmd_errors_report(vm_checker *checker);

#endif
