// Copies and fills within one context, checked against the buffers' bounds.
#include "base/options.h"
#include "runtime/driver/buffer.h"
#include "runtime/driver/peer.h"
#include "runtime/driver/staging.h"

// Pins the stream and checks the range that the work will touch. Sets *open as capture_find does.
static ptxvm_status prepare(api_call *call, ptxvm_stream stream, size_t offset, size_t size,
                            capture_id *open) {
  TRY(call_add_stream(call, stream));
  TRY(buffer_check_range(call->subject, offset, size, "the buffer"));
  TRY(capture_find(call->context, call->stream, open));
  return buffer_note_use(call->subject, call->stream, *open);
}

// Work that names no stream is done when its call returns.
static ptxvm_status finish(api_call *call, ptxvm_status status) {
  if (status == PTXVM_OK && !call->stream) status = stream_synchronize(call->context, NULL);
  return call_end(call, status);
}

static ptxvm_status move(const rt_buffer *buffer, const host_transfer *transfer,
                         const rt_stream *stream, bool capturing) {
  rt_context *context = buffer->base.context;
  if (transfer->size == 0) return PTXVM_OK;
  bool staged = false;
  if (!capturing && !buffer->info.host) TRY(staging_try_copy(context, transfer, stream, &staged));
  if (staged) return PTXVM_OK;
  if (transfer->from_host)
    return CU(context, cuMemcpyHtoDAsync, transfer->address, transfer->from_host, transfer->size,
              stream_raw(stream));
  return CU(context, cuMemcpyDtoHAsync, transfer->to_host, transfer->address, transfer->size,
            stream_raw(stream));
}

static ptxvm_status transfer_checked(ptxvm_buffer handle, size_t offset, host_transfer transfer,
                                     ptxvm_stream stream) {
  api_call call;
  TRY(call_begin(&call, HANDLE_BUFFER, handle.bits));
  const rt_buffer *buffer = call.subject;
  capture_id open = 0;
  ptxvm_status status = prepare(&call, stream, offset, transfer.size, &open);
  if (status != PTXVM_OK) return call_end(&call, status);
  transfer.address = buffer->info.address + offset;
  return finish(&call, move(buffer, &transfer, call.stream, open != 0));
}

ptxvm_status ptxvm_buffer_write(ptxvm_buffer buffer, size_t offset, const void *data, size_t size,
                                ptxvm_stream stream) {
  if (size) REQUIRE_ARGUMENT(data);
  return transfer_checked(buffer, offset, (host_transfer){.from_host = data, .size = size}, stream);
}

ptxvm_status ptxvm_buffer_read(ptxvm_buffer buffer, size_t offset, void *data, size_t size,
                               ptxvm_stream stream) {
  if (size) REQUIRE_ARGUMENT(data);
  return transfer_checked(buffer, offset, (host_transfer){.to_host = data, .size = size}, stream);
}

ptxvm_status buffer_set_contents(rt_buffer *buffer, const void *data, const rt_stream *stream) {
  rt_context *context = buffer->base.context;
  const ptxvm_buffer_info *info = &buffer->info;
  if (data) {
    host_transfer transfer = {.address = info->address, .from_host = data, .size = info->size};
    TRY(move(buffer, &transfer, stream, false));
  } else {
    TRY(CU(context, cuMemsetD8Async, info->address, 0, info->size, stream_raw(stream)));
    if (info->kind == PTXVM_MEMORY_POOLED) return PTXVM_OK;
  }
  return stream_synchronize(context, stream);
}

static ptxvm_status fill(const api_call *call, uint64_t address, size_t size, const void *pattern,
                         size_t pattern_size) {
  if (address % pattern_size || size % pattern_size)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                     "a fill's place and size must be multiples of its %zu-byte pattern",
                     pattern_size);
  if (size == 0) return PTXVM_OK;
  uint32_t value = 0;
  memcpy(&value, pattern, pattern_size);
  CUstream stream = stream_raw(call->stream);
  if (pattern_size == 4)
    return CU(call->context, cuMemsetD32Async, address, value, size / 4, stream);
  if (pattern_size == 2)
    return CU(call->context, cuMemsetD16Async, address, (uint16_t)value, size / 2, stream);
  return CU(call->context, cuMemsetD8Async, address, (uint8_t)value, size, stream);
}

ptxvm_status ptxvm_buffer_fill(ptxvm_buffer buffer, size_t offset, size_t size, const void *pattern,
                               size_t pattern_size, ptxvm_stream stream) {
  REQUIRE_ARGUMENT(pattern);
  if (pattern_size != 1 && pattern_size != 2 && pattern_size != 4)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "a fill's pattern has 1, 2 or 4 bytes, not %zu",
                     pattern_size);
  api_call call;
  TRY(call_begin(&call, HANDLE_BUFFER, buffer.bits));
  const rt_buffer *target = call.subject;
  capture_id open = 0;
  ptxvm_status status = prepare(&call, stream, offset, size, &open);
  if (status == PTXVM_OK)
    status = fill(&call, target->info.address + offset, size, pattern, pattern_size);
  return finish(&call, status);
}

static ptxvm_status refuse_overlap(void) {
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "a copy's source and destination overlap");
}

static ptxvm_status copy_within(api_call *call, const buffer_copy *copy, ptxvm_stream stream) {
  capture_id open = 0;
  TRY(call_add_stream(call, stream));
  TRY(capture_find(call->context, call->stream, &open));
  TRY(buffer_note_use(copy->to, call->stream, open));
  TRY(buffer_note_use(copy->from, call->stream, open));
  if (copy->size == 0) return PTXVM_OK;
  uint64_t to = copy->to->info.address + copy->to_offset;
  uint64_t from = copy->from->info.address + copy->from_offset;
  if (max_u64(to, from) < min_u64(to, from) + copy->size) return refuse_overlap();
  TRY(CU(call->context, cuMemcpyAsync, to, from, copy->size, stream_raw(call->stream)));
  return call->stream ? PTXVM_OK : stream_synchronize(call->context, NULL);
}

static ptxvm_status copy_checked(api_call *call, size_t to_offset, rt_buffer *from,
                                 size_t from_offset, size_t size, ptxvm_stream stream) {
  rt_buffer *to = call->subject;
  TRY(buffer_check_range(to, to_offset, size, "the destination"));
  TRY(buffer_check_range(from, from_offset, size, "the source"));
  buffer_copy copy = {
      .to = to, .to_offset = to_offset, .from = from, .from_offset = from_offset, .size = size};
  return to->base.context == from->base.context ? copy_within(call, &copy, stream)
                                                : peer_copy(call, &copy, stream);
}

ptxvm_status ptxvm_buffer_copy(ptxvm_buffer to, size_t to_offset, ptxvm_buffer from,
                               size_t from_offset, size_t size, ptxvm_stream stream) {
  api_call source;
  api_call call;
  if (call_pin(&source, HANDLE_BUFFER, from.bits)) return error_prefix("the copy's source");
  ptxvm_status status = call_begin(&call, HANDLE_BUFFER, to.bits);
  if (status == PTXVM_OK)
    status =
        call_end(&call, copy_checked(&call, to_offset, source.subject, from_offset, size, stream));
  return call_end(&source, status);
}

// One side of a 2-D copy.
typedef struct rows {
  const char *role;
  ptxvm_buffer handle;
  uint64_t address; // Of the first row, once resolved; the host's pointer before.
  size_t offset;
  size_t pitch;
  CUmemorytype type;
} rows;

static ptxvm_status resolve_rows(api_call *call, rows *side, const ptxvm_copy_2d *copy,
                                 capture_id open) {
  if (!side->handle.bits == !side->address)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%s must be either a buffer or host memory",
                     side->role);
  if (!side->pitch) side->pitch = copy->width;
  if (side->pitch < copy->width)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the pitch of %s, %zu, is under the width, %zu",
                     side->role, side->pitch, copy->width);
  size_t extent = 0;
  if (copy->width && copy->height &&
      (__builtin_mul_overflow(copy->height - 1, side->pitch, &extent) ||
       __builtin_add_overflow(extent, copy->width, &extent)))
    return error_set(PTXVM_ERROR_OUT_OF_BOUNDS, "the rows of %s overflow a size_t", side->role);
  side->type = side->address ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_UNIFIED;
  if (side->handle.bits) {
    rt_buffer *buffer = NULL;
    TRY(call_add(call, HANDLE_BUFFER, side->handle.bits, side->role, (void **)&buffer));
    TRY(buffer_check_range(buffer, side->offset, extent, side->role));
    TRY(buffer_note_use(buffer, call->stream, open));
    side->address = buffer->info.address;
  }
  side->address += side->offset;
  return PTXVM_OK;
}

// Rows of two pitches are not compared: that would take a pass over them.
static bool rows_overlap(const rows *a, const rows *b, const ptxvm_copy_2d *copy) {
  if (a->type != b->type || a->pitch != b->pitch) return false;
  uint64_t distance = max_u64(a->address, b->address) - min_u64(a->address, b->address);
  uint64_t row = distance / a->pitch;
  uint64_t column = distance % a->pitch;
  return (row < copy->height && column < copy->width) ||
         (row + 1 < copy->height && a->pitch - column < copy->width);
}

// The driver refuses a pitch past 2 GiB, and on the device may refuse one that it did not choose.
static ptxvm_status copy_row_by_row(const api_call *call, const rows *to, const rows *from,
                                    const ptxvm_copy_2d *copy) {
  for (size_t row = 0; row < copy->height; row++)
    TRY(CU(call->context, cuMemcpyAsync, to->address + row * to->pitch,
           from->address + row * from->pitch, copy->width, stream_raw(call->stream)));
  return PTXVM_OK;
}

static ptxvm_status copy_rows(api_call *call, const ptxvm_copy_2d *copy, ptxvm_stream stream) {
  rows to = {"the destination", copy->to,       (uintptr_t)copy->to_host,
             copy->to_offset,   copy->to_pitch, CU_MEMORYTYPE_HOST};
  rows from = {"the source",      copy->from,       (uintptr_t)copy->from_host,
               copy->from_offset, copy->from_pitch, CU_MEMORYTYPE_HOST};
  capture_id open = 0;
  TRY(call_add_stream(call, stream));
  TRY(capture_find(call->context, call->stream, &open));
  TRY(resolve_rows(call, &to, copy, open));
  TRY(resolve_rows(call, &from, copy, open));
  if (copy->width == 0 || copy->height == 0) return PTXVM_OK;
  if (rows_overlap(&to, &from, copy)) return refuse_overlap();
  CUDA_MEMCPY2D request = {.srcMemoryType = from.type,
                           .srcHost = (const void *)(uintptr_t)from.address,
                           .srcDevice = from.address,
                           .srcPitch = from.pitch,
                           .dstMemoryType = to.type,
                           .dstHost = (void *)(uintptr_t)to.address,
                           .dstDevice = to.address,
                           .dstPitch = to.pitch,
                           .WidthInBytes = copy->width,
                           .Height = copy->height};
  CUresult result = drv_cuMemcpy2DAsync(call->context->driver, &request, stream_raw(call->stream));
  if (result == CUDA_ERROR_INVALID_VALUE) return copy_row_by_row(call, &to, &from, copy);
  return context_check(call->context, "cuMemcpy2DAsync", result);
}

ptxvm_status ptxvm_buffer_copy_2d(const ptxvm_copy_2d *copy, ptxvm_stream stream) {
  REQUIRE_ARGUMENT(copy);
  ptxvm_copy_2d chosen;
  TRY(OPTIONS_READ(&chosen, copy, ptxvm_copy_2d, height));
  if (!chosen.to.bits && !chosen.from.bits)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "one side of a 2-D copy must be a buffer");
  api_call call;
  TRY(call_begin(&call, HANDLE_BUFFER, chosen.to.bits ? chosen.to.bits : chosen.from.bits));
  return finish(&call, copy_rows(&call, &chosen, stream));
}
