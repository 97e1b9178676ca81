// Tells the checker, if one is watching, the order that the program asks for among its tasks.
//
// Checked tasks run one at a time, oldest first, so that their findings are the same on every run.
// One that seems to be waiting for something later is left to run beside the rest.
#ifndef VM_LIBCUDA_STREAMS_ORDER_H
#define VM_LIBCUDA_STREAMS_ORDER_H

#include "vm/libcuda/streams/stream.h"

// The scheduler's. The second waits for the task's turn, without the lock.
void vmd_order_new(vmd_task *task);
void vmd_order_begin(vmd_task *task);
void vmd_order_end(vmd_task *task);

// What the calling thread is running for the checker, or NULL.
vm_task *vmd_order_running(void);

// What has ended of the work that the stream's next task follows, or that a wait for it covers.
void vmd_order_follow_stream(vmd_task *task, const vmd_stream *stream);
void vmd_order_waited_stream(const vmd_stream *stream);
void vmd_order_waited_context(const vmd_context *context);

// Waits, without the lock, for the tasks that are queued and do not seem to wait for the caller.
// Only then does the checker know which bytes the host must leave alone.
void vmd_order_settle(bool is_exiting);

// The launches that are queued or running.
size_t vmd_order_unfinished_launches(void);

#endif
