// Each thread has a lane: a stream and two pinned chunks. It fills or empties one chunk while the
// device works on the other, and takes the next piece of the copy from a shared counter.
#include "runtime/driver/staging.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include "base/mem.h"
#include "base/settings.h"
#include "base/text.h"
#include "base/thread.h"
#include "runtime/driver/buffer.h"

enum {
  MOST_LANES = 32,
  USUAL_LANES = 12,
  CHUNKS_PER_LANE = 2,
  CHUNK_BYTES = 2 << 20,
  BYTES_WORTH_A_LANE = 4 << 20,
};

typedef struct chunk {
  char *memory;
  CUevent done;
  size_t offset, size; // The piece that is on its way, if `size` is not 0.
} chunk;

typedef struct lane {
  CUstream stream;
  chunk chunks[CHUNKS_PER_LANE];
  struct staging *owner;
} lane;

typedef struct staging {
  rt_context *context;
  lane lanes[MOST_LANES];
  size_t lane_count; // That are ready.

  // The copy under way.
  host_transfer transfer;
  atomic_size_t next_offset;
  atomic_int failure; // The first CUresult that was not a success.
  const char *failed_call;
} staging;

// Stores that bypass the cache save reading the destination first, a third of the traffic. The
// other direction is better without, since the device then finds the chunk in the cache.
static void copy_past_cache(char *to, const char *from, size_t size) {
#if defined(__SSE2__)
  size_t head = min_u64(size, -(uintptr_t)to % 64);
  memcpy(to, from, head);
  size_t done = head;
  for (; size - done >= 64; done += 64)
    for (size_t i = done; i < done + 64; i += 16)
      _mm_stream_si128((void *)(to + i), _mm_loadu_si128((const void *)(from + i)));
  _mm_sfence();
  memcpy(to + done, from + done, size - done);
#else
  memcpy(to, from, size);
#endif
}

// Workers keep the result, and leave recording the error to the calling thread.
#define WORKER_CALL(state, name, ...)                                                              \
  succeeded((state), #name, drv_##name((state)->context->driver, __VA_ARGS__))

static bool succeeded(staging *state, const char *call, CUresult result) {
  int none = CUDA_SUCCESS;
  if (result != CUDA_SUCCESS && atomic_compare_exchange_strong(&state->failure, &none, (int)result))
    state->failed_call = call;
  return result == CUDA_SUCCESS;
}

static bool start_piece(const lane *worker, chunk *slot) {
  staging *state = worker->owner;
  const host_transfer *transfer = &state->transfer;
  size_t offset = atomic_fetch_add(&state->next_offset, CHUNK_BYTES);
  if (offset >= transfer->size || state->failure) return false;
  size_t size = min_u64(CHUNK_BYTES, transfer->size - offset);
  uint64_t address = transfer->address + offset;
  bool queued = false;
  if (transfer->from_host) {
    memcpy(slot->memory, (const char *)transfer->from_host + offset, size);
    queued = WORKER_CALL(state, cuMemcpyHtoDAsync, address, slot->memory, size, worker->stream);
  } else {
    queued = WORKER_CALL(state, cuMemcpyDtoHAsync, slot->memory, address, size, worker->stream);
  }
  if (!queued || !WORKER_CALL(state, cuEventRecord, slot->done, worker->stream)) return false;
  slot->offset = offset;
  slot->size = size;
  return true;
}

static void finish_piece(staging *state, chunk *slot) {
  char *to_host = state->transfer.to_host;
  if (slot->size && WORKER_CALL(state, cuEventSynchronize, slot->done) && to_host)
    copy_past_cache(to_host + slot->offset, slot->memory, slot->size);
  slot->size = 0;
}

static void run_lane(lane *worker) {
  staging *state = worker->owner;
  size_t turn = 0;
  while (start_piece(worker, &worker->chunks[turn % CHUNKS_PER_LANE]))
    finish_piece(state, &worker->chunks[++turn % CHUNKS_PER_LANE]);
  for (size_t i = 1; i < CHUNKS_PER_LANE; i++)
    finish_piece(state, &worker->chunks[(turn + i) % CHUNKS_PER_LANE]);
  // After a failure a piece may be on its way with no event behind it.
  if (state->failure) drv_cuStreamSynchronize(state->context->driver, worker->stream);
}

static void *run_thread(void *argument) {
  lane *worker = argument;
  driver_swap_capture_mode(worker->owner->context->driver, CU_STREAM_CAPTURE_MODE_RELAXED);
  if (WORKER_CALL(worker->owner, cuCtxSetCurrent, worker->owner->context->raw)) run_lane(worker);
  return NULL;
}

static void free_lane(const driver_table *driver, lane *worker) {
  if (worker->stream) drv_cuStreamDestroy(driver, worker->stream);
  if (worker->chunks[0].memory) drv_cuMemFreeHost(driver, worker->chunks[0].memory);
  for (size_t i = 0; i < CHUNKS_PER_LANE; i++)
    if (worker->chunks[i].done) drv_cuEventDestroy(driver, worker->chunks[i].done);
  *worker = (lane){0};
}

static ptxvm_status equip_lane(rt_context *context, lane *worker) {
  void *memory = NULL;
  TRY(CU(context, cuMemHostAlloc, &memory, CHUNKS_PER_LANE * CHUNK_BYTES, 0));
  for (size_t i = 0; i < CHUNKS_PER_LANE; i++) {
    worker->chunks[i].memory = (char *)memory + i * CHUNK_BYTES;
    TRY(CU(context, cuEventCreate, &worker->chunks[i].done, CU_EVENT_DISABLE_TIMING));
  }
  return CU(context, cuStreamCreateWithPriority, &worker->stream, CU_STREAM_NON_BLOCKING, 0);
}

// With too little memory to pin, it makes do with the lanes that there are.
static ptxvm_status add_lanes(staging *state, size_t wanted) {
  for (; state->lane_count < wanted; state->lane_count++) {
    lane *worker = &state->lanes[state->lane_count];
    worker->owner = state;
    ptxvm_status status = equip_lane(state->context, worker);
    if (status == PTXVM_OK) continue;
    free_lane(state->context->driver, worker);
    return status == PTXVM_ERROR_OUT_OF_MEMORY ? PTXVM_OK : status;
  }
  return PTXVM_OK;
}

static ptxvm_status copy_in_lanes(rt_context *context, const host_transfer *transfer,
                                  size_t lane_count, bool *staged) {
  if (!context->staging) context->staging = mem_calloc(1, sizeof *context->staging);
  staging *state = context->staging;
  if (!state) return PTXVM_ERROR_OUT_OF_MEMORY;
  state->context = context;
  TRY(add_lanes(state, lane_count));
  if (state->lane_count == 0) return PTXVM_OK;
  state->transfer = *transfer;
  state->next_offset = 0;
  state->failure = CUDA_SUCCESS;
  thread_group helpers = {0};
  for (size_t i = 1; i < min_u64(lane_count, state->lane_count); i++)
    thread_start(&helpers, "ptxvm-copy", run_thread, &state->lanes[i]);
  run_lane(&state->lanes[0]);
  thread_join_all(&helpers);
  *staged = true;
  return context_check(context, state->failed_call, (CUresult)state->failure);
}

// The built-in machine's memory is host memory, so there it only pays in tests.
static size_t thread_limit(const rt_context *context) {
  uint64_t chosen = 0;
  const char *setting = setting_text("PTXVM_COPY_THREADS");
  if (setting && text_to_u64(setting, &chosen)) return min_u64(chosen, MOST_LANES);
  return context->device->info.is_vm ? 0 : min_u64(thread_processor_count(), USUAL_LANES);
}

ptxvm_status staging_try_copy(rt_context *context, const host_transfer *transfer,
                              const rt_stream *stream, bool *staged) {
  *staged = false;
  if (transfer->size < (size_t)2 * BYTES_WORTH_A_LANE) return PTXVM_OK;
  size_t lane_count = min_u64(transfer->size / BYTES_WORTH_A_LANE, thread_limit(context));
  if (lane_count < 2) return PTXVM_OK;
  bool pageable = false;
  TRY(buffer_is_pageable(context, transfer->from_host ? transfer->from_host : transfer->to_host,
                         &pageable));
  if (!pageable) return PTXVM_OK;
  TRY(stream_synchronize(context, stream));
  pthread_mutex_lock(&context->staging_lock);
  ptxvm_status status = copy_in_lanes(context, transfer, lane_count, staged);
  pthread_mutex_unlock(&context->staging_lock);
  return status;
}

void staging_free(rt_context *context) {
  staging *state = context->staging;
  for (size_t i = 0; state && i < state->lane_count; i++)
    free_lane(context->driver, &state->lanes[i]);
  mem_free(state);
}
