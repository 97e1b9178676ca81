// What the steps for textures and for surfaces share.
#ifndef VM_INTERPRET_IMAGE_H
#define VM_INTERPRET_IMAGE_H

#include "vm/interpret/registers.h"
#include "vm/texture/texture.h"

// Serves the lanes that name one object, and leaves each result in its row of the worker's scratch.
typedef void vm_image_function(vm_bundle *bundle, const vm_op *op, const vm_texture *image,
                               const vm_mask *lanes);

const vm_op *vm_step_image(vm_bundle *bundle, const vm_op *op, vm_image_function *serve);

// Where an op's vm_texture_operands are.
typedef struct vm_operand_rows {
  uint32_t count;
  struct {
    const uint32_t *lanes;
    uint32_t mask; // Of a lane's number.
    uint32_t word;
  } rows[sizeof(vm_texture_operands) / sizeof(uint32_t)];
} vm_operand_rows;

void vm_find_operand_rows(const vm_bundle *bundle, const vm_op *op, vm_operand_rows *found);

// The words that the op lacks stay as they are.
static inline void vm_read_operands(const vm_operand_rows *found, uint32_t lane,
                                    vm_texture_operands *operands) {
  for (uint32_t i = 0; i < found->count; i++)
    operands->words[found->rows[i].word] = found->rows[i].lanes[lane & found->rows[i].mask];
}

#endif
