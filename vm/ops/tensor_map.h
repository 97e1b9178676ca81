// Tensor maps, and the pieces of memory that a copy through one moves. All of it is pure.
#ifndef VM_OPS_TENSOR_MAP_H
#define VM_OPS_TENSOR_MAP_H

#include "vm/ops/handler.h"

enum {
  VM_TENSOR_AXES = 5,
  VM_TENSOR_MAP_BYTES = 128,
  VM_TENSOR_MAP_ALIGNMENT = 64,
  VM_TENSOR_SHARED_ALIGNMENT = 128,
  VM_TENSOR_UNIT = 16, // Bytes that a swizzle keeps together.
};

// As tensormap.replace numbers them.
typedef enum __attribute__((packed)) vm_tensor_type {
  VM_TENSOR_U8,
  VM_TENSOR_U16,
  VM_TENSOR_U32,
  VM_TENSOR_S32,
  VM_TENSOR_U64,
  VM_TENSOR_S64,
  VM_TENSOR_F16,
  VM_TENSOR_F32,
  VM_TENSOR_F32_FTZ,
  VM_TENSOR_F64,
  VM_TENSOR_BF16,
  VM_TENSOR_TF32,
  VM_TENSOR_TF32_FTZ,
  VM_TENSOR_TYPES,
} vm_tensor_type;

// A CUtensorMap. As on the GPU, counts are kept less one, so that a kernel can make a map by
// editing zeros. Any bytes at all may be taken for one.
typedef struct vm_tensor_map {
  uint64_t address;
  uint64_t unused;                  // CUTLASS and Triton clear a bit of this.
  uint64_t strides[VM_TENSOR_AXES]; // In bytes, of the axes from 1.
  uint32_t last_indices[VM_TENSOR_AXES];
  uint8_t box_less_1[VM_TENSOR_AXES]; // For im2col, the first is the channels.
  uint8_t steps_less_1[VM_TENSOR_AXES];
  uint8_t rank_less_1;
  vm_tensor_type type;
  uint8_t interleave; // Slices of 8 << this bytes, or 0.
  uint8_t swizzle;    // Spans of 16 << this bytes.
  uint8_t fills_nan;
  ptx_tensor_mode mode;
  uint16_t pixels_less_1;
  int16_t lower[VM_TENSOR_AXES - 2]; // The corners of the pixels' box.
  int16_t upper[VM_TENSOR_AXES - 2];
} vm_tensor_map;

_Static_assert(sizeof(vm_tensor_map) <= VM_TENSOR_MAP_BYTES, "it must fit in a CUtensorMap");

// The type of its elements, which must be valid.
ptx_type vm_tensor_element(const vm_tensor_map *map);

// The bits that each axis has for im2col's corners and offsets.
static inline unsigned vm_tensor_corner_bits(unsigned rank) { return 16 / (rank - 2); }

// In im2col, the first axis along which pixels lie.
static inline unsigned vm_tensor_first_pixel_axis(const vm_tensor_map *map) {
  return map->interleave == 0;
}

// Of its address and its strides.
static inline unsigned vm_tensor_alignment(const vm_tensor_map *map) {
  return map->interleave == 2 ? 2 * VM_TENSOR_UNIT : VM_TENSOR_UNIT;
}

// What is wrong with a map, or NULL.
const char *vm_tensor_map_flaw(const vm_tensor_map *map);

void vm_tensor_map_replace(vm_tensor_map *map, ptx_map_field field, unsigned axis, uint64_t value);

// One thread's tensor instruction.
typedef struct vm_tensor_copy {
  vm_tensor_map map;
  unsigned rank;
  bool is_im2col;
  bool stores;
  ptx_combine combine;
  int32_t corner[VM_TENSOR_AXES];
  uint16_t offsets[VM_TENSOR_AXES - 2];
} vm_tensor_copy;

// Why the GPU takes the instruction as illegal, or NULL. The rest need that to be so.
const char *vm_tensor_copy_flaw(const vm_tensor_copy *copy);

typedef struct vm_tensor_size {
  uint64_t bytes;       // That it counts on an mbarrier.
  uint64_t extent;      // In shared memory, before the swizzle.
  uint64_t most_pieces; // Of a walk.
} vm_tensor_size;

vm_tensor_size vm_tensor_copy_size(const vm_tensor_copy *copy);

// Bytes that follow one another in the tensor, and before the swizzle in shared memory.
typedef struct vm_tensor_piece {
  uint64_t address;
  uint32_t offset; // From the box's start.
  uint32_t size;
  bool is_outside; // It has no address. A store has none such.
} vm_tensor_piece;

// Visits the pieces in order of offset, until a visit gives false. The extent must be below 2^32.
typedef bool vm_tensor_visitor(void *user, vm_tensor_piece piece);
bool vm_tensor_walk(const vm_tensor_copy *copy, vm_tensor_visitor *visit, void *user);

// Where a swizzle puts the byte at an offset in shared memory.
static inline uint32_t vm_tensor_swizzled(uint32_t offset, unsigned swizzle) {
  return offset ^ (offset >> 7 & ((1U << swizzle) - 1)) * VM_TENSOR_UNIT;
}

// The 16 bits that a load repeats outside the tensor.
static inline uint16_t vm_tensor_fill(const vm_tensor_map *map) {
  return map->fills_nan ? 0x7FF7 : 0;
}

// What a load does to the tf32 elements that it has read.
void vm_tensor_round(char *elements, size_t bytes);

// The arithmetic of a reduction; NULL if the GPU has none for the type.
vm_atomic_function *vm_tensor_reduction(const vm_tensor_copy *copy);

#endif
