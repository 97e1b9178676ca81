// The functions that the machine provides to kernels: printf, assert, malloc and free.
#include <inttypes.h>

#include "base/text.h"
#include "vm/device/heap.h"
#include "vm/interpret/events.h"
#include "vm/interpret/format.h"
#include "vm/interpret/registers.h"

static void print(vm_worker *worker, bool is_error, const strbuf *text) {
  vm_grid *grid = worker->grid;
  if (text->failed) vm_raise_out_of_memory(worker);
  if (worker->stopped || grid->launch->print == NULL || text->length == 0) return;
  pthread_mutex_lock(&grid->lock);
  grid->launch->print(grid->launch->print_user, is_error, text->data, text->length);
  pthread_mutex_unlock(&grid->lock);
}

static void give(const vm_bundle *bundle, const vm_op *op, uint32_t lane, uint64_t value) {
  if (op->result_count > 0) vm_put(bundle, op->results[0], lane, value);
}

const vm_op *vm_step_printf(vm_bundle *bundle, const vm_op *op) {
  strbuf text = {0};
  VM_FOR_EACH_LANE(lane, &bundle->active) {
    vm_reader reader = {.bundle = bundle, .op = op, .lane = lane};
    strbuf_clear(&text);
    int count = vm_format(&reader, vm_get(bundle, op->sources[0], lane),
                          vm_get(bundle, op->sources[1], lane), &text);
    print(bundle->worker, false, &text);
    if (bundle->worker->stopped) break;
    give(bundle, op, lane, (uint64_t)count);
  }
  strbuf_free(&text);
  return vm_next_unless_stopped(bundle, op);
}

static void append_argument(vm_reader *reader, unsigned index, strbuf *text) {
  uint64_t address = vm_get(reader->bundle, reader->op->sources[index], reader->lane);
  if (address != 0) vm_read_string(reader, address, SIZE_MAX, text);
}

// In the GPU's words.
static void describe_assertion(vm_reader *reader, strbuf *text) {
  enum { CONDITION, FILE_NAME, LINE, FUNCTION };
  const vm_bundle *bundle = reader->bundle;
  const uint32_t *block = bundle->block->index;
  const vm_geometry *geometry = bundle->geometry;
  uint32_t lane = reader->lane;
  append_argument(reader, FILE_NAME, text);
  strbuf_printf(text, ":%u: ", (uint32_t)vm_get(bundle, reader->op->sources[LINE], lane));
  append_argument(reader, FUNCTION, text);
  strbuf_printf(text, ": block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `", block[0], block[1],
                block[2], geometry->tids[0][lane], geometry->tids[1][lane],
                geometry->tids[2][lane]);
  append_argument(reader, CONDITION, text);
  strbuf_puts(text, "` failed.\n");
}

const vm_op *vm_step_assert(vm_bundle *bundle, const vm_op *op) {
  strbuf text = {0};
  vm_reader reader = {.bundle = bundle, .op = op};
  VM_FOR_EACH_LANE(lane, &bundle->active) {
    reader.lane = lane;
    strbuf_clear(&text);
    describe_assertion(&reader, &text);
    print(bundle->worker, true, &text);
  }
  strbuf condition = {0};
  reader.lane = vm_first_lane(&bundle->active);
  append_argument(&reader, 0, &condition);
  strbuf_clear(&text);
  text_append_printable(&text, strbuf_text(&condition));
  vm_raise(bundle, op, reader.lane, VM_FAULT_ASSERT, "assertion `%.300s` failed",
           strbuf_text(&text));
  strbuf_free(&condition);
  strbuf_free(&text);
  return NULL;
}

const vm_op *vm_step_malloc(vm_bundle *bundle, const vm_op *op) {
  vm_heap *heap = bundle->worker->grid->launch->heap;
  VM_FOR_EACH_LANE(lane, &bundle->active) {
    uint64_t size = vm_get(bundle, op->sources[0], lane);
    uint64_t alignment = vm_get(bundle, op->sources[1], lane);
    bool is_possible = heap != NULL && (alignment & (alignment - 1)) == 0;
    uint64_t address = is_possible ? vm_heap_allocate(heap, size, alignment) : 0;
    if (address != 0) vm_report_heap(bundle, op, lane, address, size, false);
    give(bundle, op, lane, address);
  }
  return op + 1;
}

const vm_op *vm_step_free(vm_bundle *bundle, const vm_op *op) {
  vm_heap *heap = bundle->worker->grid->launch->heap;
  bool survives = bundle->observers != NULL && bundle->observers->survive_faults;
  VM_FOR_EACH_LANE(lane, &bundle->active) {
    uint64_t address = vm_get(bundle, op->sources[0], lane);
    if (address == 0) continue;
    vm_report_heap(bundle, op, lane, address, 0, true);
    if ((heap != NULL && vm_heap_release(heap, address)) || survives) continue;
    return vm_raise(bundle, op, lane, VM_FAULT_TRAP,
                    "free of 0x%" PRIx64 ", which is not a live block from malloc", address);
  }
  return op + 1;
}
