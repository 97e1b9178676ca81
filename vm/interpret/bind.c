// Makes the interpreter's image of a kernel's IR: rows for its values, and steps and handlers for
// its ops.
#include <string.h>

#include "base/error.h"
#include "vm/interpret/allocate.h"
#include "vm/interpret/plain.h"
#include "vm/interpret/steps.h"
#include "vm/ir/linked.h"

#define MAX_CONSTANT_BYTES (UINT32_C(1) << 30)

static ptxvm_status bind_constants(vm_image *image) {
  const vm_ir *ir = image->ir;
  image->constant_refs = arena_array(&image->pool, ir->constant_count + 1, sizeof(vm_ref));
  if (image->constant_refs == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  uint32_t bytes = 0;
  for (uint32_t i = 0; i < ir->constant_count; i++) {
    if (bytes > MAX_CONSTANT_BYTES) return error_no_memory();
    image->constant_refs[i] =
        bytes | VM_REF_CONSTANT | (ir->constant_is_wide[i] ? VM_VALUE_WIDE : 0);
    bytes += (uint32_t)vm_register_bytes(image->constant_refs[i]);
  }
  image->constants = mem_aligned_alloc(VM_REF_UNIT, bytes + VM_REF_UNIT);
  if (image->constants == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (uint32_t i = 0; i < ir->constant_count; i++) {
    vm_register *reg = (vm_register *)image->constants + image->constant_refs[i] / VM_REF_UNIT;
    *reg = (vm_register){.form.base = ir->constants[i], .shape = VM_UNIFORM};
    size_t size = vm_lane_bytes(image->constant_refs[i]);
    for (size_t lane = 0; lane < VM_WARP_LANES; lane++) {
      memcpy((char *)(reg + 1) + lane * size, &ir->constants[i], size);
    }
  }
  return PTXVM_OK;
}

static bool bind_atomics(vm_image *image, vm_op *op) {
  vm_atomic_function **functions = arena_array(&image->pool, 2, sizeof *functions);
  if (functions == NULL) return false;
  functions[false] = vm_ops_atomic(op->instruction, false);
  functions[true] = vm_ops_atomic(op->instruction, true);
  op->atomics = functions;
  return true;
}

static bool bind_targets(vm_image *image, const vm_code *code, const vm_ir_op *source, vm_op *op) {
  op->targets = arena_array(&image->pool, op->target_count, sizeof(const vm_op *));
  for (uint32_t i = 0; op->targets != NULL && i < op->target_count; i++) {
    op->targets[i] = &code->ops[code->starts[code->ir->blocks[source->targets[i]].first]];
  }
  return op->targets != NULL;
}

static vm_lane_function *best_of(const vm_lane_handler *handler) {
  return vm_fast_target_usable() ? handler->fast : handler->portable;
}

static void bind_handler(const vm_ir_op *source, vm_op *op) {
  vm_binding binding = {.lanes = vm_plain_handler(source), .detail = op->detail};
  if (binding.lanes == NULL && op->instruction->opcode != PTX_OP_BAR_WARP_SYNC) {
    vm_ops_bind(op->instruction, &binding);
  }
  op->detail = binding.detail;
  for (uint32_t r = 0; op->kind == VM_OP_WARP && r < op->result_count; r++) {
    for (uint32_t s = 0; s < op->source_count; s++) {
      const bool is_addend = binding.addends != 0 && s == 1 + binding.addends + r;
      op->rereads |= (uint8_t)((op->sources[s] == op->results[r] && !is_addend) << r);
    }
  }
  if (binding.lanes == NULL) {
    op->warp = binding.warp;
    op->warps = binding.warps != NULL ? best_of(binding.warps) : NULL;
  } else {
    op->lanes = best_of(binding.lanes);
  }
}

// Finds what an op needs beside its operands. False if memory runs out.
static bool bind_meaning(vm_image *image, const vm_code *code, const vm_ir_op *source, vm_op *op) {
  if (op->target_count > 0) return bind_targets(image, code, source, op);
  if (vm_is_lanewise(op->kind) || op->kind == VM_OP_WARP) bind_handler(source, op);
  bool combines = op->kind == VM_OP_ATOMIC && op->instruction->type != PTX_TYPE_B128;
  return !combines || bind_atomics(image, op);
}

static vm_step *step_for(const vm_op *op) {
#define STEP_OF(kind, step) [VM_OP_##kind] = vm_step_##step,
  static vm_step *const steps[VM_OP_KIND_COUNT] = {VM_STEPS(STEP_OF)};
  if (op->kind == VM_OP_MOVE && op->results[0] == op->sources[0]) return vm_step_nothing;
  if (op->kind == VM_OP_LOAD || op->kind == VM_OP_STORE) return vm_access_step_for(op);
  return op->kind == VM_OP_LANES || steps[op->kind] == NULL ? vm_lanes_step_for(op)
                                                            : steps[op->kind];
}

static bool feeds_branch(const vm_ir_function *ir, uint32_t index) {
  const vm_ir_op *op = &ir->ops[index];
  if (op->kind != VM_OP_COMPARE || op->is_guarded || op[1].kind != VM_OP_BRANCH) return false;
  const vm_lifetime *life = &ir->lifetimes[vm_number_of(op->results[0])];
  return op[1].sources[0] == op->results[0] && life->start == 2 * index + 1 &&
         life->end == life->start + 1;
}

static bool bind_op(vm_image *image, const vm_code *code, uint32_t index) {
  const vm_ir_op *source = &code->ir->ops[index];
  uint32_t count = source->result_count + source->source_count;
  vm_ref *refs = arena_array(&image->pool, count + 1, sizeof *refs);
  if (refs == NULL) return false;
  vm_op *op = &code->ops[code->starts[index]];
  if (source->is_guarded) {
    refs[count] = vm_ref_of(image, code, source->guard);
    *op = (vm_op){.step = vm_step_guard,
                  .sources = &refs[count],
                  .source_count = 1,
                  .detail = source->guard_negated,
                  .live = op->live,
                  .inlined_local_bytes = source->inlined_local_bytes,
                  .instruction = source->instruction};
    op++;
  }
  *op = (vm_op){.results = refs,
                .sources = refs + source->result_count,
                .detail = source->detail,
                .writes = op->writes,
                .live = op->live,
                .kind = source->kind,
                .variant = source->variant,
                .space = source->space,
                .element = source->element,
                .is_signed = source->is_signed,
                .feeds_branch = feeds_branch(code->ir, index),
                .result_count = source->result_count,
                .source_count = source->source_count,
                .target_count = source->target_count,
                .inlined_local_bytes = source->inlined_local_bytes,
                .instruction = source->instruction};
  for (uint32_t i = 0; i < op->result_count; i++)
    op->results[i] = vm_ref_of(image, code, source->results[i]);
  for (uint32_t i = 0; i < op->source_count; i++)
    op->sources[i] = vm_ref_of(image, code, source->sources[i]);
  op->step = step_for(op);
  return bind_meaning(image, code, source, op);
}

static ptxvm_status bind_function(vm_image *image, const vm_ir_function *ir, vm_code **bound) {
  vm_code *code = *bound = arena_alloc(&image->pool, sizeof *code);
  uint32_t *starts = arena_array(&image->pool, ir->op_count, sizeof *starts);
  if (code == NULL || starts == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  *code = (vm_code){.ir = ir, .starts = starts};
  for (uint32_t i = 0; i < ir->op_count; i++) {
    starts[i] = code->op_count;
    code->op_count += 1 + ir->ops[i].is_guarded;
  }
  code->ops = arena_array(&image->pool, code->op_count, sizeof *code->ops);
  if (code->ops == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  TRY(vm_allocate_rows(code, &image->pool));
  for (uint32_t i = 0; i < ir->op_count; i++) {
    if (!bind_op(image, code, i)) return PTXVM_ERROR_OUT_OF_MEMORY;
  }
  if (ir == image->ir->entry) image->entry = code;
  return PTXVM_OK;
}

static ptxvm_status bind_image(vm_image *image) {
  const vm_ir *ir = image->ir;
  image->codes = arena_array(&image->pool, ir->function_count, sizeof(vm_code *));
  image->attachment = arena_alloc(&image->pool, sizeof *image->attachment);
  if (image->codes == NULL || image->attachment == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  TRY(bind_constants(image));
  for (uint32_t i = 0; i < ir->function_count; i++) {
    if (ir->functions[i] != NULL) TRY(bind_function(image, ir->functions[i], &image->codes[i]));
  }
  return PTXVM_OK;
}

static void free_image(void *executable) {
  vm_image *image = executable;
  const vm_attachment *attachment = image->attachment;
  if (attachment != NULL && attachment->state != NULL) attachment->release(attachment->state);
  mem_aligned_free(image->constants);
  arena_free(&image->pool);
  mem_free(image);
}

static ptxvm_status make_image(vm_ir *ir) {
  vm_image *image = mem_calloc(1, sizeof *image);
  if (image == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  image->ir = ir;
  ptxvm_status status = bind_image(image);
  if (status != PTXVM_OK) {
    free_image(image);
    return status;
  }
  ir->release_executable = free_image;
  atomic_store(&ir->executable, image);
  return PTXVM_OK;
}

ptxvm_status vm_kernel_image(vm_kernel *kernel, vm_lowering lowering, const vm_image **image) {
  vm_ir *ir = NULL;
  TRY(vm_kernel_ir(kernel, lowering, &ir));
  ptxvm_status status = PTXVM_OK;
  if (atomic_load(&ir->executable) == NULL) {
    pthread_mutex_lock(&kernel->program->lowering_lock);
    if (atomic_load(&ir->executable) == NULL) status = make_image(ir);
    pthread_mutex_unlock(&kernel->program->lowering_lock);
  }
  *image = atomic_load(&ir->executable);
  return status;
}
