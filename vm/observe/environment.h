// The report that the environment asks for, of a program that knows nothing of ptxvm's API.
//
// PTXVM_CHECK=1 and PTXVM_PROFILE=1 choose the tools. The text goes to stderr unless
// PTXVM_REPORT_DIR names a folder. There each process writes PID.txt, PID.json and PID.html, and an
// empty PID.found if the checker found anything.
#ifndef VM_OBSERVE_ENVIRONMENT_H
#define VM_OBSERVE_ENVIRONMENT_H

#include "vm/observe/report.h"

// Brings the ledger up to date, and leaves any new findings in the folder: a program whose kernel
// is wrong may well crash before it exits. Thread-safe.
void vm_report_publish(vm_checker *checker);

// Finishes the report and writes it out. It says on stderr if it cannot.
void vm_report_deliver(vm_report *report);

#endif
