// The texture unit, bit for bit as an H100's: pure functions of a description and of its memory.
#ifndef VM_TEXTURE_TEXTURE_H
#define VM_TEXTURE_TEXTURE_H

#include <stddef.h>

#include "ptx/isa.h"

// How a channel's bits read. The first two are not converted, and the rest give floats.
typedef enum __attribute__((packed)) vm_channel_kind {
  VM_CHANNEL_UNSIGNED,
  VM_CHANNEL_SIGNED,
  VM_CHANNEL_UNORM,
  VM_CHANNEL_SNORM,
  VM_CHANNEL_SRGB, // Its alpha is UNORM.
  VM_CHANNEL_FLOAT,
} vm_channel_kind;

// From BC1 on, an element is a block of 4 by 4 texels.
typedef enum __attribute__((packed)) vm_packing {
  VM_PACKING_PLAIN,
  VM_PACKING_1010102, // It unpacks to sixteen bits.
  VM_PACKING_BC1,
  VM_PACKING_BC2,
  VM_PACKING_BC3,
  VM_PACKING_BC4, // With two channels, BC5.
  VM_PACKING_BC6,
  VM_PACKING_BC6_SIGNED,
  VM_PACKING_BC7,
} vm_packing;

typedef struct vm_texel_format {
  vm_channel_kind kind;
  uint8_t bits; // Of a channel, once it is unpacked.
  uint8_t channels;
  uint8_t bytes; // Of an element.
  vm_packing packing;
  bool is_opaque; // It has no fourth channel, which reads as 1 and not as 0.
} vm_texel_format;

// The texels along each side of an element, as a power of two.
static inline unsigned vm_block_shift(vm_texel_format format) {
  return format.packing >= VM_PACKING_BC1 ? 2 : 0;
}

// An instruction of another shape than its texture's reads zeros.
typedef enum __attribute__((packed)) vm_texture_shape {
  VM_SHAPE_NONE,
  VM_SHAPE_BUFFER, // Linear memory.
  VM_SHAPE_PLANES, // Pitched memory, arrays of one or two dimensions, and layers of two.
  VM_SHAPE_LINES,  // Layers of one dimension.
  VM_SHAPE_VOLUME,
  VM_SHAPE_CUBES,
} vm_texture_shape;

// In the driver's order.
typedef enum __attribute__((packed)) vm_address_mode {
  VM_ADDRESS_WRAP,
  VM_ADDRESS_CLAMP,
  VM_ADDRESS_MIRROR,
  VM_ADDRESS_BORDER,
} vm_address_mode;

typedef struct vm_texture_level {
  uint64_t offset; // From the texture's address.
  uint64_t slice_pitch;
  uint32_t row_pitch;
  int32_t size[3]; // In texels. The last counts slices, layers or faces.
} vm_texture_level;

enum { VM_MAX_TEXTURE_LEVELS = 16 };

// A texture or surface object. Zeros are one that reads as zeros.
typedef struct vm_texture {
  uint64_t address;
  uint64_t bytes; // Up to the end of its last texel.
  vm_texel_format format;
  vm_texture_shape shape;
  bool is_layered;
  uint8_t level_count;

  vm_address_mode modes[3];
  bool is_normalized;
  bool blends_texels;
  bool blends_levels;
  bool is_seamless;
  uint8_t anisotropy; // The greatest ratio, up to 16.
  int32_t level_bias; // These three count 256ths of a level.
  int32_t least_level;
  int32_t greatest_level;
  uint32_t border[4]; // As an unpacked texel.

  vm_texture_level levels[VM_MAX_TEXTURE_LEVELS];
} vm_texture;

// These two make fields of the above from what a program gives.
void vm_texture_set_levels(vm_texture *texture, float bias, float least, float greatest);
void vm_texture_set_border(vm_texture *texture, const float color[4]);

// Where the sampler finds an element: at its offset in `bytes`, or if that is NULL by asking.
typedef struct vm_texel_reader {
  const char *bytes;
  const char *(*reach)(struct vm_texel_reader *reader, uint64_t offset); // Never NULL.
} vm_texel_reader;

// One thread's operands, as bits. Those that its instruction lacks are 0.
typedef union vm_texture_operands {
  struct {
    uint32_t layer;
    uint32_t at[3];
    uint32_t level;
    uint32_t offset[3];
    uint32_t slopes[2][3];
  };
  uint32_t words[14];
} vm_texture_operands;

// Each gives four words, which are floats or integers by the texture's format.
typedef void vm_sampler(const vm_texture *texture, const ptx_image_modifiers *how,
                        const vm_texture_operands *operands, vm_texel_reader *reader,
                        uint32_t result[4]);
vm_sampler *vm_texture_sampler(const vm_texture *texture,
                               const ptx_image_modifiers *how); // For tex.
vm_sampler vm_texture_fetch;  // tex with coordinates that are integers,
vm_sampler vm_texture_gather; // tld4,
vm_sampler vm_texture_query;  // and txq or suq, in the first word.

// One warp's tex, on a texture all of whose bytes can be read.
typedef struct vm_texture_warp {
  const uint32_t
      *operands[sizeof(vm_texture_operands) / sizeof(uint32_t)]; // 32 lanes of each word.
  uint32_t *results[4];
  uint32_t lanes; // Those that matter.
  bool fetches;   // Its coordinates are integers.
  const char *bytes;
} vm_texture_warp;

// Gives what a vm_sampler would in each lane. False, with the results spoilt, if it leaves the warp
// to one.
typedef bool vm_warp_sampler(const vm_texture *texture, const ptx_image_modifiers *how,
                             const vm_texture_warp *warp);
// The best for vectors of at most this width. From 256 on it needs VM_FAST_TARGET.
vm_warp_sampler *vm_texture_warp_sampler(unsigned vector_bits);

// Where `size` bytes of a surface lie, for coordinates whose x counts bytes. False if nowhere.
bool vm_surface_locate(const vm_texture *surface, const ptx_image_modifiers *how, int64_t x,
                       const vm_texture_operands *operands, uint32_t size, uint64_t *offset);

// For sust.p: the element that holds these four values.
void vm_texel_encode(vm_texel_format format, const uint32_t values[4], void *element);

#endif
