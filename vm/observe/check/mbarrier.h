// What mbarriers order, and whether their counts of bytes come out even.
#ifndef VM_OBSERVE_CHECK_MBARRIER_H
#define VM_OBSERVE_CHECK_MBARRIER_H

#include "vm/observe/check/state.h"

static inline bool check_is_mbarrier_event(const vm_sync_event *event) {
  return event->kind >= VM_SYNC_MBARRIER_INIT && event->kind <= VM_SYNC_MBARRIER_PASS;
}

void check_mbarrier_sync(const vm_site *where, const vm_sync_event *event);

// Applies the cluster's batch. Call it before any event but an mbarrier's.
void check_mbarrier_flush(check_cluster *cluster);

void check_mbarriers_end_block(check_block *block);

// After a deadlock. Returns whether an mbarrier's count of bytes explains it.
bool check_report_starved(check_launch *launch);

#endif
