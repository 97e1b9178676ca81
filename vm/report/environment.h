// The report that the environment asks for, of a program that knows nothing of ptxvm's API.
//
// PTXVM_CHECK=1 and PTXVM_PROFILE=1 choose the tools. The text goes to stderr unless
// PTXVM_REPORT_DIR names a folder. There each process writes PID.txt, PID.json and PID.html, and an
// empty PID.found if the checker found anything.
#ifndef VM_REPORT_ENVIRONMENT_H
#define VM_REPORT_ENVIRONMENT_H

#include "vm/report/report.h"

// Finishes the report and writes it out. It says on stderr if it cannot.
void vm_report_deliver(vm_report *report);

#endif
