// Copies between contexts: by the driver if one driver serves both, else through host memory.
#include "runtime/driver/peer.h"

#include "base/mem.h"

enum { BOUNCE_BYTES = 4 << 20 };

static const char BETWEEN_CONTEXTS[] = "copy between two contexts on a stream";

// A place in one context's order of work.
typedef struct queue {
  rt_context *context;
  const rt_stream *stream;
} queue;

static ptxvm_status record_mark(queue place, CUevent *mark) {
  context_visit visit;
  TRY(context_enter(place.context, &visit));
  ptxvm_status status = capture_refuse(place.context, place.stream, BETWEEN_CONTEXTS);
  if (status == PTXVM_OK) status = CU(place.context, cuEventCreate, mark, CU_EVENT_DISABLE_TIMING);
  if (status == PTXVM_OK)
    status = CU(place.context, cuEventRecord, *mark, stream_raw(place.stream));
  return context_leave(place.context, visit, status);
}

static ptxvm_status wait_for_mark(queue place, CUevent mark) {
  context_visit visit;
  TRY(context_enter(place.context, &visit));
  return context_leave(place.context, visit,
                       CU(place.context, cuStreamWaitEvent, stream_raw(place.stream), mark, 0));
}

static ptxvm_status make_follow(queue later, queue earlier) {
  CUevent mark = NULL;
  ptxvm_status status = record_mark(earlier, &mark);
  if (status == PTXVM_OK) status = wait_for_mark(later, mark);
  if (mark) drv_cuEventDestroy(earlier.context->driver, mark);
  return status;
}

static bool is_on_host(const rt_buffer *buffer) {
  return buffer->info.kind == PTXVM_MEMORY_PINNED || buffer->info.kind == PTXVM_MEMORY_MANAGED;
}

// The second fence is also what orders a release in the other context after the copy.
static ptxvm_status copy_by_driver(const buffer_copy *copy, queue own, queue other) {
  CUstream stream = stream_raw(own.stream);
  uint64_t to = buffer_address(copy->to) + copy->to_offset;
  uint64_t from = buffer_address(copy->from) + copy->from_offset;
  TRY(make_follow(own, other));
  if (is_on_host(copy->to) || is_on_host(copy->from))
    TRY(CU(own.context, cuMemcpyAsync, to, from, copy->size, stream));
  else
    TRY(CU(own.context, cuMemcpyPeerAsync, to, copy->to->base.context->raw, from,
           copy->from->base.context->raw, copy->size, stream));
  TRY(make_follow(other, own));
  return own.stream ? PTXVM_OK : stream_synchronize(own.context, NULL);
}

static ptxvm_status bounce(queue place, uint64_t address, void *host, size_t size, bool to_host) {
  context_visit visit;
  CUstream stream = stream_raw(place.stream);
  TRY(context_enter(place.context, &visit));
  ptxvm_status status = capture_refuse(place.context, place.stream, BETWEEN_CONTEXTS);
  if (status == PTXVM_OK)
    status = to_host ? CU(place.context, cuMemcpyDtoHAsync, host, address, size, stream)
                     : CU(place.context, cuMemcpyHtoDAsync, address, host, size, stream);
  if (status == PTXVM_OK) status = stream_synchronize(place.context, place.stream);
  return context_leave(place.context, visit, status);
}

// Between a GPU and the built-in machine. It blocks, even on a stream.
static ptxvm_status copy_through_host(const buffer_copy *copy, queue to, queue from) {
  void *chunk = mem_alloc(min_u64(copy->size, BOUNCE_BYTES));
  ptxvm_status status = chunk ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
  for (size_t done = 0; status == PTXVM_OK && done < copy->size; done += BOUNCE_BYTES) {
    size_t size = min_u64(copy->size - done, BOUNCE_BYTES);
    status = bounce(from, buffer_address(copy->from) + copy->from_offset + done, chunk, size, true);
    if (status == PTXVM_OK)
      status = bounce(to, buffer_address(copy->to) + copy->to_offset + done, chunk, size, false);
  }
  mem_free(chunk);
  return status;
}

static ptxvm_status copy_on(const buffer_copy *copy, queue own) {
  rt_context *to = copy->to->base.context;
  rt_context *from = copy->from->base.context;
  queue other = {own.context == to ? from : to, NULL};
  if (own.context != to && own.context != from)
    return error_set(PTXVM_ERROR_WRONG_CONTEXT, "the stream belongs to neither buffer's context");
  if (fault_is_dead(&other.context->faults)) return fault_raise(other.context);
  TRY(capture_refuse(own.context, own.stream, BETWEEN_CONTEXTS));
  TRY(buffer_note_use(copy->to, own.stream, 0));
  TRY(buffer_note_use(copy->from, own.stream, 0));
  if (copy->size == 0) return PTXVM_OK;
  if (to->driver == from->driver) return copy_by_driver(copy, own, other);
  return own.context == to ? copy_through_host(copy, own, other)
                           : copy_through_host(copy, other, own);
}

ptxvm_status peer_copy(api_call *call, const buffer_copy *copy, ptxvm_stream stream) {
  if (!stream.bits) {
    call_hold_stream(call, NULL);
    return copy_on(copy, (queue){call->context, NULL});
  }
  api_call on_stream;
  TRY(call_begin(&on_stream, HANDLE_STREAM, stream.bits));
  call_hold_stream(&on_stream, on_stream.subject);
  return call_end(&on_stream, copy_on(copy, (queue){on_stream.context, on_stream.subject}));
}
