// The life of allocations: what the host and device malloc make, write, copy, free and leak.
#ifndef VM_OBSERVE_CHECK_MEMORY_H
#define VM_OBSERVE_CHECK_MEMORY_H

#include "vm/observe/check/state.h"

// Fills in the observer's callbacks about memory, and `heap`.
void check_observe_memory(vm_observer *observer);

// Reports it if `call` computes with bytes that nothing wrote.
void check_library_input(vm_checker *checker, const char *call, uint64_t address, uint64_t size);

// These need the checker's lock.

// Gives the allocation a bitmap that says all is written, unless it has one. NULL if it cannot.
uint64_t *check_make_bitmap(check_allocation *allocation);
void check_free_disposed(vm_checker *checker); // Once no launch is running.
void check_report_leaks(vm_checker *checker);
void check_free_allocations(vm_checker *checker);

#endif
