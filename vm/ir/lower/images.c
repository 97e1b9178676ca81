// Lowers the texture and surface instructions.
#include <stddef.h>

#include "vm/ir/lower/builder.h"
#include "vm/texture/texture.h"

#define WORD_OF(field) (offsetof(vm_texture_operands, field) / sizeof(uint32_t))

// The operands that an instruction has, by their words.
typedef struct words {
  const ptx_operand *operands[sizeof(vm_texture_operands) / sizeof(uint32_t)];
} words;

static const ptx_operand *elements_of(const ptx_operand *operand) {
  return operand->kind == PTX_OPERAND_VECTOR ? operand->elements : operand;
}

static unsigned axes_of(ptx_geometry geometry) {
  if (geometry == PTX_GEOMETRY_1D || geometry == PTX_GEOMETRY_A1D) return 1;
  return geometry == PTX_GEOMETRY_3D || geometry == PTX_GEOMETRY_CUBE ||
                 geometry == PTX_GEOMETRY_ACUBE
             ? 3
             : 2;
}

static void place(words *found, size_t word, const ptx_operand *first, unsigned count) {
  for (unsigned i = 0; i < count; i++) found->operands[word + i] = &first[i];
}

// No texture that CUDA makes has a second sample, which reads as zeros as a missing level does.
static void place_coordinates(words *found, ptx_geometry geometry, const ptx_operand *first) {
  if (geometry == PTX_GEOMETRY_A1D || geometry == PTX_GEOMETRY_A2D ||
      geometry == PTX_GEOMETRY_ACUBE || geometry == PTX_GEOMETRY_A2DMS)
    place(found, WORD_OF(layer), first++, 1);
  if (geometry >= PTX_GEOMETRY_2DMS) place(found, WORD_OF(level), first++, 1);
  place(found, WORD_OF(at), first, axes_of(geometry));
}

// After the level or the gradients may come offsets, and then a depth to compare with. No texture
// that CUDA makes holds depths, so that one has no effect.
static void place_the_rest(words *found, const ptx_instruction *instruction) {
  const ptx_image_modifiers *how = &instruction->modifiers->image;
  const ptx_operand *next = &instruction->operands[2];
  const unsigned axes = axes_of(how->geometry);
  if (how->mip == PTX_MIP_LEVEL) place(found, WORD_OF(level), next++, 1);
  for (unsigned i = 0; how->mip == PTX_MIP_GRAD && i < 2; i++)
    place(found, WORD_OF(slopes) + 3 * i, elements_of(next++), axes);
  if (next < instruction->operands + instruction->operand_count && next->type != PTX_TYPE_F32)
    place(found, WORD_OF(offset), elements_of(next), axes);
}

static bool lower_access(vm_builder *b, vm_op_kind kind) {
  const ptx_instruction *instruction = b->instruction;
  const ptx_image_modifiers *how = &instruction->modifiers->image;
  const bool has_result = instruction->operands[0].written;
  const ptx_operand *image = &instruction->operands[has_result];
  // References and samplers are variables, which no call binds on the machine.
  if (image->count > 2 || image->elements[0].kind == PTX_OPERAND_VARIABLE) return false;
  words found = {0};
  if (image->count == 2) place_coordinates(&found, how->geometry, elements_of(&image->elements[1]));
  if (kind == VM_OP_TEXTURE) place_the_rest(&found, instruction);
  vm_values sources = VM_VALUES(vm_source_as(b, &image->elements[0], false));
  uint64_t present = 0;
  for (unsigned word = 0; word < COUNT_OF(found.operands); word++) {
    if (found.operands[word] == NULL) continue;
    vm_values_add(b, &sources, vm_source_as(b, found.operands[word], false));
    present |= 1U << word;
  }
  vm_results results = {0};
  if (has_result) {
    vm_add_results(b, &instruction->operands[0], &results);
  } else {
    vm_add_sources(b, &instruction->operands[1], &sources);
  }
  vm_emit(b, kind, &results.values, &sources)->detail = present;
  vm_finish_results(b, &results);
  if (instruction->pair != NULL) vm_assign(b, instruction->pair, vm_constant(b, true, false));
  return true;
}

bool vm_lower_image(vm_builder *b) {
  switch (b->instruction->opcode) {
  case PTX_OP_TEX:
  case PTX_OP_TLD4: return lower_access(b, VM_OP_TEXTURE);
  case PTX_OP_TXQ:
  case PTX_OP_SUQ: // An H100's driver refuses the other queries too.
    return b->instruction->modifiers->image.query != PTX_QUERY_OTHER &&
           lower_access(b, VM_OP_TEXTURE);
  case PTX_OP_SULD:
  case PTX_OP_SUST:
  case PTX_OP_SURED: return lower_access(b, VM_OP_SURFACE);
  case PTX_OP_ISTYPEP: // An object is none of the three.
    vm_assign(b, &b->instruction->operands[0], vm_constant(b, false, false));
    return b->instruction->operands[1].kind != PTX_OPERAND_VARIABLE;
  default: return false;
  }
}
