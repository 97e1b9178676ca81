// Assembles a module's PTX for the H100, once, and reads its kernels' needs from the cubin.
#include "vm/observe/profile/estimate/shape.h"

#include <ptxvm/compile.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/mem.h"
#include "loader/image/cubin.h"
#include "vm/observe/profile/estimate/h100.h"
#include "vm/observe/profile/traffic.h"

// ptxas takes about ten seconds over so much.
enum { MOST_ASSEMBLED_BYTES = 4 << 20, MOST_REGISTERS = 255 };

typedef struct assembled_module {
  uint64_t serial;
  unsigned max_registers;
  struct assembled_module *next;
  kernel_figures kernels[]; // By the function's index.
} assembled_module;

void assembler_open(assembler *known) { pthread_mutex_init(&known->lock, NULL); }

void assembler_free(assembler *known) {
  for (assembled_module *next; known->modules; known->modules = next) {
    next = known->modules->next;
    mem_free(known->modules);
  }
  pthread_mutex_destroy(&known->lock);
}

static void read_figures(const ptx_module *module, const ptxvm_image_info *image,
                         kernel_figures *kernels) {
  cubin binary;
  image_fault fault;
  cubin_read(image->code, image->code_size, &binary, &fault);
  for (size_t i = 0; i < binary.function_count; i++) {
    const cubin_function *each = &binary.functions[i];
    const ptx_function *function = ptx_find_function(module, each->name);
    if (!function) continue;
    kernels[function->index] = (kernel_figures){each->registers, (uint32_t)each->spill_bytes,
                                                each->stack_bytes, .is_from_ptxas = true};
  }
  cubin_free(&binary);
}

// With no nvJitLink, or with PTX that it refuses, the kernels are left as they were.
static void assemble(const ptx_module *module, const vm_launch_source *source,
                     kernel_figures *kernels) {
  if (!source->text || source->size > MOST_ASSEMBLED_BYTES) return;
  const ptxvm_link_input input = {.data = source->text, .size = source->size};
  const ptxvm_compile_options options = {.arch = module->target.suffix ? "sm_90a" : "sm_90",
                                         .max_registers = source->max_registers};
  ptxvm_image image;
  ptxvm_image_info info = {0};
  error_hold();
  if (ptxvm_image_link(&input, 1, &options, &image) == PTXVM_OK) {
    if (ptxvm_image_get_info(image, &info) == PTXVM_OK) read_figures(module, &info, kernels);
    ptxvm_image_release(image);
  }
  error_unhold();
}

static const assembled_module *find_module(assembler *known, const ptx_module *module,
                                           const vm_launch_source *source) {
  assembled_module *found;
  LL_FOREACH (known->modules, found)
    if (found->serial == module->serial && found->max_registers == source->max_registers)
      return found;
  found = mem_calloc(1, sizeof *found + module->function_count * sizeof(kernel_figures));
  if (!found) return NULL;
  found->serial = module->serial;
  found->max_registers = source->max_registers;
  assemble(module, source, found->kernels);
  LL_PREPEND(known->modules, found);
  return found;
}

static ptxvm_status find_figures(assembler *known, const vm_launch_event *event,
                                 kernel_figures *figures) {
  const vm_launch_source *source = &event->launch->source;
  vm_kernel_needs needs;
  TRY(vm_kernel_prepare(event->kernel, &needs));
  pthread_mutex_lock(&known->lock);
  const assembled_module *module = find_module(known, vm_kernel_module(event->kernel), source);
  pthread_mutex_unlock(&known->lock);
  if (!module) return PTXVM_ERROR_OUT_OF_MEMORY;
  *figures = module->kernels[vm_kernel_function(event->kernel)->index];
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
