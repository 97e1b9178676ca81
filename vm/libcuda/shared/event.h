// Events that processes share. They count their records in a shared file, and those that have
// happened. These functions do nothing for any other event.
#ifndef VM_LIBCUDA_SHARED_EVENT_H
#define VM_LIBCUDA_SHARED_EVENT_H

#include "vm/libcuda/streams/stream.h"

// After a record: makes the event's mark a task that follows it and tells the other processes.
CUresult vmd_event_announce(vmd_event *event);

// Before a wait: if another process has recorded since, makes the mark a task that waits for that.
CUresult vmd_event_catch_up(vmd_event *event);

// Whether its latest record, in any process, is still to happen.
bool vmd_event_is_awaited(const vmd_event *event);

#endif
