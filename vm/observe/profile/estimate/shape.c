// Assembles a kernel's PTX for the H100, once, and reads its needs from the cubin.
#include "vm/observe/profile/estimate/shape.h"

#include <ptxvm/compile.h>
#include <string.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/mem.h"
#include "base/strbuf.h"
#include "loader/image/cubin.h"
#include "ptx/outline.h"
#include "vm/observe/profile/estimate/h100.h"
#include "vm/observe/profile/traffic.h"

enum {
  MOST_ASSEMBLED_BYTES = 4 << 20, // ptxas takes many seconds over so much.
  MOST_REGISTERS = 255,
  FIRST_H100_VERSION = 80, // Of PTX for sm_90a.
};

typedef struct assembled_kernel {
  struct kernel_key {
    uint64_t module;
    uint32_t function;
    uint32_t max_registers;
  } key;
  kernel_figures figures;
  struct assembled_kernel *next;
} assembled_kernel;

void assembler_open(assembler *known) { pthread_mutex_init(&known->lock, NULL); }

void assembler_free(assembler *known) {
  for (assembled_kernel *next; known->kernels; known->kernels = next) {
    next = known->kernels->next;
    mem_free(known->kernels);
  }
  pthread_mutex_destroy(&known->lock);
}

static bool is_another_kernel(const ptx_item *item, const char *name) {
  ptx_span head = item->head;
  ptx_span own;
  return item->kind == PTX_ITEM_KERNEL && ptx_outline_next_name(&head, &own) &&
         !ptx_span_is(own, name);
}

// The module under a new header, since its own may be newer than ptxas or name another GPU. Other
// kernels are left out, unless debug information refers to them.
static void write_alone(strbuf *out, const vm_launch_event *event, unsigned version) {
  const ptx_target *target = &vm_kernel_module(event->kernel)->target;
  const char *name = vm_kernel_function(event->kernel)->name;
  const vm_launch_source *source = &event->launch->source;
  strbuf_printf(out, ".version %u.%u\n.target sm_90a%s\n.address_size 64\n", version / 10,
                version % 10, target->debug ? ", debug" : "");
  ptx_span rest = {source->text, source->size};
  for (ptx_item item; ptx_outline_next(&rest, &item);)
    if (item.kind != PTX_ITEM_HEADER && (target->debug || !is_another_kernel(&item, name)))
      strbuf_printf(out, "%.*s\n", (int)item.text.length, item.text.start);
}

static void read_figures(const ptxvm_image_info *image, const char *name, kernel_figures *figures) {
  cubin binary;
  image_fault fault;
  cubin_read(image->code, image->code_size, &binary, &fault);
  for (size_t i = 0; i < binary.function_count; i++) {
    const cubin_function *each = &binary.functions[i];
    if (strcmp(each->name, name) == 0)
      *figures = (kernel_figures){each->registers, (uint32_t)each->spill_bytes, each->stack_bytes,
                                  .is_from_ptxas = true};
  }
  cubin_free(&binary);
}

// With no nvJitLink, or with PTX that it refuses, the figures are left as they were.
static void assemble(const vm_launch_event *event, unsigned version, kernel_figures *figures) {
  const ptxvm_compile_options options = {.arch = "sm_90a",
                                         .max_registers = event->launch->source.max_registers};
  strbuf text = {0};
  ptxvm_image image;
  ptxvm_image_info info = {0};
  error_hold();
  write_alone(&text, event, version);
  const ptxvm_link_input input = {.data = text.data, .size = text.length};
  if (!text.failed && text.length <= MOST_ASSEMBLED_BYTES &&
      ptxvm_image_link(&input, 1, &options, &image) == PTXVM_OK) {
    if (ptxvm_image_get_info(image, &info) == PTXVM_OK)
      read_figures(&info, vm_kernel_function(event->kernel)->name, figures);
    ptxvm_image_release(image);
  }
  error_unhold();
  strbuf_free(&text);
}

static const assembled_kernel *find_kernel(assembler *known, const vm_launch_event *event) {
  const ptx_module *module = vm_kernel_module(event->kernel);
  const struct kernel_key key = {module->serial, vm_kernel_function(event->kernel)->index,
                                 event->launch->source.max_registers};
  assembled_kernel *found;
  LL_FOREACH (known->kernels, found)
    if (memcmp(&found->key, &key, sizeof key) == 0) return found;
  found = mem_calloc(1, sizeof *found);
  if (!found) return NULL;
  found->key = key;
  LL_PREPEND(known->kernels, found);
  if (!event->launch->source.text) return found;
  const uint64_t version = max_u64(min_u64(module->version, PTX_KNOWN_VERSION), FIRST_H100_VERSION);
  assemble(event, (unsigned)version, &found->figures);
  if (!found->figures.is_from_ptxas && version > FIRST_H100_VERSION)
    assemble(event, FIRST_H100_VERSION, &found->figures);
  return found;
}

static ptxvm_status find_figures(assembler *known, const vm_launch_event *event,
                                 kernel_figures *figures) {
  vm_kernel_needs needs;
  TRY(vm_kernel_prepare(event->kernel, &needs));
  pthread_mutex_lock(&known->lock);
  const assembled_kernel *kernel = find_kernel(known, event);
  pthread_mutex_unlock(&known->lock);
  if (!kernel) return PTXVM_ERROR_OUT_OF_MEMORY;
  *figures = kernel->figures;
  if (!figures->is_from_ptxas)
    figures->registers = (uint32_t)min_u64(needs.registers, MOST_REGISTERS);
  if (!figures->is_from_ptxas || figures->stack_bytes == CUBIN_STACK_UNKNOWN)
    figures->stack_bytes = needs.local_bytes;
  return PTXVM_OK;
}

ptxvm_status launch_shape_find(assembler *known, const vm_launch_event *event,
                               launch_shape *shape) {
  const unsigned threads = (unsigned)vm_volume(event->launch->block);
  *shape = (launch_shape){.blocks = vm_volume(event->launch->grid),
                          .warps = (uint32_t)ceil_div(threads, WARP_LANES)};
  TRY(find_figures(known, event, &shape->kernel));
  const sm_limits *limits = sm_limits_find(H100_SM);
  const occupancy_request request = {threads, shape->kernel.registers, event->shared_bytes, 0};
  shape->resident = (uint32_t)max_u64(occupancy_calculate(limits, &request).blocks, 1);
  shape->together =
      (uint32_t)min_u64(shape->resident, ceil_div(shape->blocks, H100_MULTIPROCESSORS));
  const uint64_t shared =
      (uint64_t)shape->resident * (event->shared_bytes + sm_reserved_shared(limits));
  shape->l1_bytes = H100_L1_BYTES - (uint32_t)min_u64(shared, limits->shared_per_sm);
  return PTXVM_OK;
}
