// Lowers a kernel: finds the functions that it may call, lays out the shared memory that they use,
// and lowers each of them.
#include <stdio.h>

#include "base/error.h"
#include "loader/image/demangle.h"
#include "ptx/place.h"
#include "vm/device/model.h"
#include "vm/device/windows.h"
#include "vm/ir/lower/builder.h"

enum { DYNAMIC_SHARED_ALIGNMENT = 16, MAX_CHAIN_LENGTH = 256 };

// The functions found so far, as indices among the program's.
typedef struct reach {
  vm_builder *b;
  uint32_t *functions;
  uint32_t count;
  uint32_t direct_count; // The first so many are reached without a pointer.
  bool *is_listed;
  bool calls_through_pointer;
} reach;

static void add_function(reach *r, const ptx_function *function) {
  if (function == NULL || function->kind != PTX_FUNCTION_DEVICE) return;
  uint32_t index = vm_function_definition(r->b->program, function);
  if (r->is_listed[index] || !r->b->program->functions[index].function->is_defined) return;
  r->is_listed[index] = true;
  r->functions[r->count++] = index;
}

static void note_use(void *user, const ptx_instruction *instruction, const ptx_operand *operand) {
  reach *r = user;
  const ptx_variable *variable = vm_named_variable(operand);
  if (variable != NULL && variable->space == PTX_SPACE_SHARED) {
    vm_place_of(r->b, variable)->in_memory = true;
  }
  if (instruction->opcode != PTX_OP_CALL || operand != &instruction->operands[1]) return;
  if (operand->kind == PTX_OPERAND_FUNCTION) {
    add_function(r, operand->function);
  } else {
    r->calls_through_pointer = true;
  }
}

static void follow_calls(reach *r, uint32_t first) {
  for (uint32_t i = first; i < r->count; i++) {
    const vm_linked_function *entry = &r->b->program->functions[r->functions[i]];
    vm_visit_operands(entry->function, note_use, r);
  }
}

static void note_pointer(void *user, const ptx_instruction *instruction,
                         const ptx_operand *operand) {
  reach *r = user;
  if (operand->kind == PTX_OPERAND_FUNCTION && instruction->opcode != PTX_OP_CALL) {
    add_function(r, operand->function);
  }
}

// A pointer may have come from any kernel or initialiser.
static void add_pointed_to(reach *r) {
  const vm_program *program = r->b->program;
  for (uint32_t i = 0; i < program->function_count; i++) {
    vm_visit_operands(program->functions[i].function, note_pointer, r);
  }
  for (uint32_t i = 0; i < program->variable_count; i++) {
    const vm_linked_variable *entry = &program->variables[i];
    for (uint32_t j = 0; j < entry->variable->relocation_count; j++) {
      add_function(r, entry->variable->relocations[j].function);
    }
  }
}

static void find_functions(reach *r, const vm_kernel *kernel) {
  r->functions[r->count++] = kernel->entry->definition;
  follow_calls(r, 0);
  r->direct_count = r->count;
  if (!r->calls_through_pointer) return;
  add_pointed_to(r);
  follow_calls(r, r->direct_count);
}

// Places either the static or the dynamic variables from `start`, and returns where they end.
static uint64_t place_shared(vm_builder *b, uint64_t start, bool dynamic) {
  for (uint32_t i = 0; i < b->program->variable_count && start >> VM_RANK_SHIFT == 0; i++) {
    const ptx_variable *variable = b->program->variables[i].variable;
    if (!b->places[i].in_memory || (variable->linkage == PTX_LINKAGE_EXTERN) != dynamic) continue;
    uint64_t size = dynamic ? 0 : variable->size;
    if (!dynamic) start = round_up(start, variable->alignment);
    b->places[i].offset = (uint32_t)start;
    b->ir->shared[b->ir->shared_count++] =
        (vm_placed_variable){variable, (uint32_t)start, (uint32_t)size};
    start += size;
  }
  return start;
}

static ptxvm_status lay_out_shared(vm_builder *b, const vm_kernel *kernel) {
  vm_ir *ir = b->ir;
  size_t count = 0;
  uint64_t dynamic_alignment = 1;
  for (uint32_t i = 0; i < b->program->variable_count; i++) {
    const ptx_variable *variable = b->program->variables[i].variable;
    count += b->places[i].in_memory;
    if (b->places[i].in_memory && variable->linkage == PTX_LINKAGE_EXTERN) {
      dynamic_alignment =
          max_u64(dynamic_alignment, max_u64(variable->alignment, DYNAMIC_SHARED_ALIGNMENT));
    }
  }
  ir->shared = vm_builder_array(b, &ir->pool, count, sizeof *ir->shared);
  if (ir->shared == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  uint64_t end = round_up(place_shared(b, VM_SHARED_RESERVED_BYTES, false), dynamic_alignment);
  if (end - VM_SHARED_RESERVED_BYTES > vm_model_limits()->shared_per_block) {
    return error_set(PTXVM_ERROR_LIMIT, "'%s' needs more than %u bytes of shared memory",
                     kernel->entry->function->name, vm_model_limits()->shared_per_block);
  }
  place_shared(b, end, true);
  ir->dynamic_shared_offset = (uint32_t)end;
  ir->needs.shared_bytes = (uint32_t)(end - VM_SHARED_RESERVED_BYTES);
  return PTXVM_OK;
}

static ptxvm_status refuse(vm_builder *b, const vm_kernel *kernel) {
  const ptx_instruction *instruction = b->unsupported;
  bool is_call = instruction->opcode == PTX_OP_CALL;
  const ptx_place place = ptx_best_place(b->code->module, b->code->function, instruction);
  const char *symbol = kernel->entry->function->name;
  char name[IMAGE_DEMANGLED_SIZE];
  char text[ERROR_MESSAGE_BYTES];
  char version[48] = "";
  if (instruction->modifiers->is_unknown)
    snprintf(version, sizeof version, " (the module is PTX %u.%u)", b->code->module->version / 10,
             b->code->module->version % 10);
  snprintf(
      text, sizeof text, "%s:%u: kernel '%.400s' uses %s%s, which the machine does not support%s",
      place.file, place.line, image_demangle_into(symbol, name) ? name : symbol,
      is_call ? "a call to " : "",
      is_call ? instruction->operands[1].function->name : instruction->modifiers->text, version);
  b->ir->refusal = arena_strdup(&b->ir->pool, text);
  return b->ir->refusal != NULL ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

static ptxvm_status lower_functions(const reach *r, const vm_kernel *kernel) {
  vm_builder *b = r->b;
  vm_ir *ir = b->ir;
  uint32_t serial = 0;
  for (uint32_t i = 0; i < r->count; i++) {
    vm_ir_function *code = arena_alloc(&ir->pool, sizeof *code);
    if (code == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
    code->number = ir->reached_count++;
    code->first_serial = serial;
    ir->functions[r->functions[i]] = code;
    TRY(vm_lower_function(b, &b->program->functions[r->functions[i]], code));
    if (b->unsupported != NULL && ir->refusal == NULL && i < r->direct_count) {
      TRY(refuse(b, kernel));
    }
    serial += code->function->instruction_count;
    ir->stack_bytes += code->local_bytes + code->local_alignment + VM_CALL_BYTES;
  }
  ir->entry = ir->functions[r->functions[0]];
  return PTXVM_OK;
}

// The local memory along the deepest chain of direct calls. `known` holds each answer plus 1.
static uint32_t chain_bytes(const vm_builder *b, uint32_t index, uint32_t *known, unsigned length) {
  const vm_ir_function *code = b->ir->functions[index];
  if (code == NULL || length == MAX_CHAIN_LENGTH) return 0;
  if (known[index] != 0) return known[index] - 1;
  known[index] = 1;
  uint64_t deepest = 0;
  for (uint32_t i = 0; i < code->function->instruction_count; i++) {
    const ptx_instruction *call = &code->function->instructions[i];
    if (call->opcode != PTX_OP_CALL || call->operands[1].kind != PTX_OPERAND_FUNCTION) continue;
    uint32_t callee = vm_function_definition(b->program, call->operands[1].function);
    deepest = max_u64(deepest, chain_bytes(b, callee, known, length + 1));
  }
  known[index] = (uint32_t)min_u64(code->local_bytes + deepest, INT32_MAX) + 1;
  return known[index] - 1;
}

static ptxvm_status lower(vm_builder *b, const vm_kernel *kernel) {
  vm_ir *ir = b->ir;
  uint32_t count = ir->function_count = b->program->function_count;
  reach r = {.b = b};
  r.functions = vm_builder_array(b, &b->scratch, count, sizeof *r.functions);
  r.is_listed = vm_builder_array(b, &b->scratch, count, sizeof *r.is_listed);
  uint32_t *known = vm_builder_array(b, &b->scratch, count, sizeof *known);
  b->places = vm_builder_array(b, &b->scratch, b->program->variable_count, sizeof *b->places);
  ir->functions = vm_builder_array(b, &ir->pool, count, sizeof(vm_ir_function *));
  if (b->failed) return PTXVM_ERROR_OUT_OF_MEMORY;

  find_functions(&r, kernel);
  TRY(lay_out_shared(b, kernel));
  TRY(lower_functions(&r, kernel));
  TRY(vm_inline_calls(b));
  ir->needs.local_bytes = chain_bytes(b, r.functions[0], known, 0);
  ir->needs.constant_bytes = b->program->constant_bytes;
  return vm_finish_constants(b) ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

ptxvm_status vm_lower_kernel(const vm_kernel *kernel, vm_lowering lowering, vm_ir **ir) {
  *ir = mem_calloc(1, sizeof **ir);
  if (*ir == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  vm_builder b = {.program = kernel->program, .ir = *ir};
  (*ir)->lowering = lowering;
  ptxvm_status status = lower(&b, kernel);
  vm_builder_free(&b);
  if (status != PTXVM_OK) {
    vm_ir_free(*ir);
    *ir = NULL;
  }
  return status;
}

void vm_ir_free(vm_ir *ir) {
  if (ir == NULL) return;
  if (ir->executable != NULL) ir->release_executable(ir->executable);
  arena_free(&ir->pool);
  mem_free(ir);
}
