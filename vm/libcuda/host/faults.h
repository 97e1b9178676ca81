// The host's faults on the machine's memory. Only a program that `ptxvm exec` started gets the
// handler, which passes on every signal that is not its own. None of this needs the lock.
#ifndef VM_LIBCUDA_HOST_FAULTS_H
#define VM_LIBCUDA_HOST_FAULTS_H

#include <stdbool.h>

bool vmd_faults_are_caught(void);

// Puts the handler in front of the program's own, unless it is there. Programs install theirs at
// any time, so this is called again before pages are guarded.
void vmd_faults_catch(void);

// Lets the calling thread, which is one of the machine's, take these signals.
void vmd_faults_unblock(void);

#endif
