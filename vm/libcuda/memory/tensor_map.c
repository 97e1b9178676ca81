// The encoders of tensor maps. They refuse what NVIDIA's driver does, which is not quite what its
// reference lists.
#include "vm/ops/tensor_map.h"

#include <string.h>

#include "vm/device/model.h"
#include "vm/libcuda/api.h"
#include "vm/libcuda/gate.h"

enum { MOST_BOX = 256, MOST_PIXELS = 1024, MOST_STEP = 8, MOST_BOX_BYTES = 228 * 1024 };

enum { ADDRESS_BITS = 57, WIDE_PIXELS = 128 };

#define REQUIRE(condition, ...)                                                                    \
  do {                                                                                             \
    if (!(condition)) return vmd_fail(CUDA_ERROR_INVALID_VALUE, __VA_ARGS__);                      \
  } while (0)

// What all the encoders take.
typedef struct tensor {
  CUtensorMapDataType type;
  cuuint32_t rank;
  void *address;
  const cuuint64_t *sizes;
  const cuuint64_t *strides;
  const cuuint32_t *steps;
  CUtensorMapInterleave interleave;
  CUtensorMapSwizzle swizzle;
  CUtensorMapL2promotion promotion;
  CUtensorMapFloatOOBfill fill;
} tensor;

static CUresult check_target(const void *out) {
  if (vm_model_now()->sm < 90)
    return vmd_fail(CUDA_ERROR_NOT_SUPPORTED, "tensor maps need compute capability 9.0");
  REQUIRE(out != NULL, "there is no tensor map");
  return CUDA_SUCCESS;
}

static CUresult set_address(vm_tensor_map *map, const void *address, unsigned alignment) {
  map->address = (uintptr_t)address;
  REQUIRE(map->address % alignment == 0 && map->address >> ADDRESS_BITS == 0,
          "the tensor must start at a multiple of %u bytes, below 2^57", alignment);
  return CUDA_SUCCESS;
}

static CUresult describe(const void *out, const tensor *t, vm_tensor_map *map) {
  static const vm_tensor_type types[] = {
      VM_TENSOR_U8,      VM_TENSOR_U16,  VM_TENSOR_U32,     VM_TENSOR_S32, VM_TENSOR_U64,
      VM_TENSOR_S64,     VM_TENSOR_F16,  VM_TENSOR_F32,     VM_TENSOR_F64, VM_TENSOR_BF16,
      VM_TENSOR_F32_FTZ, VM_TENSOR_TF32, VM_TENSOR_TF32_FTZ};
  CHECK(check_target(out));
  REQUIRE(t->rank >= 1 && t->rank <= VM_TENSOR_AXES, "the rank must be from 1 to 5");
  REQUIRE(t->sizes != NULL && t->steps != NULL && t->strides != NULL, "an array is missing");
  REQUIRE((unsigned)t->promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B, "the promotion is unknown");
  memset(map, 0, sizeof *map);
  map->rank_less_1 = (uint8_t)(t->rank - 1);
  map->type = (unsigned)t->type < COUNT_OF(types) ? types[t->type] : VM_TENSOR_TYPES;
  map->interleave = (uint8_t)min_u64((unsigned)t->interleave, UINT8_MAX);
  map->swizzle = (uint8_t)min_u64((unsigned)t->swizzle, UINT8_MAX);
  map->fills_nan = (uint8_t)min_u64((unsigned)t->fill, UINT8_MAX);
  for (unsigned axis = 0; axis < t->rank; axis++) {
    REQUIRE(t->sizes[axis] - 1 <= UINT32_MAX, "dimension %u must be from 1 to 2^32", axis);
    REQUIRE(t->steps[axis] - 1 < MOST_STEP, "element stride %u must be from 1 to 8", axis);
    map->last_indices[axis] = (uint32_t)(t->sizes[axis] - 1);
    map->steps_less_1[axis] = (uint8_t)(t->steps[axis] - 1);
    if (axis + 1 == t->rank) break;
    REQUIRE(t->strides[axis] >> 40 == 0, "stride %u must be below 2^40", axis);
    map->strides[axis] = t->strides[axis];
  }
  return set_address(map, t->address, vm_tensor_alignment(map));
}

static CUresult write_map(void *out, const vm_tensor_map *map, uint64_t elements) {
  const char *flaw = vm_tensor_map_flaw(map);
  REQUIRE(flaw == NULL, "%s", flaw);
  REQUIRE(elements * ptx_type_size(vm_tensor_element(map)) <= MOST_BOX_BYTES,
          "the box is larger than a multiprocessor's shared memory");
  memset(out, 0, VM_TENSOR_MAP_BYTES);
  memcpy(out, map, sizeof *map);
  return CUDA_SUCCESS;
}

CUresult vm_cuTensorMapEncodeTiled(CUtensorMap *out, CUtensorMapDataType type, cuuint32_t rank,
                                   void *address, const cuuint64_t *sizes,
                                   const cuuint64_t *strides, const cuuint32_t *box,
                                   const cuuint32_t *steps, CUtensorMapInterleave interleave,
                                   CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                   CUtensorMapFloatOOBfill fill) {
  const tensor t = {type,  rank,       address, sizes,     strides,
                    steps, interleave, swizzle, promotion, fill};
  vm_tensor_map map;
  CHECK(describe(out, &t, &map));
  REQUIRE(box != NULL, "an array is missing");
  uint64_t elements = 1;
  for (unsigned axis = 0; axis < rank; axis++) {
    REQUIRE(box[axis] - 1 < MOST_BOX, "the box's dimension %u must be from 1 to 256", axis);
    map.box_less_1[axis] = (uint8_t)(box[axis] - 1);
    elements *= box[axis] / steps[axis];
  }
  return write_map(out, &map, elements);
}

static CUresult set_corners(vm_tensor_map *map, unsigned i, int lower, int upper, unsigned bits) {
  const int limit = 1 << (bits - 1);
  const uint32_t size = map->last_indices[vm_tensor_first_pixel_axis(map) + i] + 1;
  REQUIRE(lower >= -limit && lower < limit && upper >= -limit && upper < limit,
          "at this rank, corners must be from %d to %d", -limit, limit - 1);
  REQUIRE((int32_t)(size + (uint32_t)upper) > lower, "the box of pixels is empty");
  map->lower[i] = (int16_t)lower;
  map->upper[i] = (int16_t)upper;
  return CUDA_SUCCESS;
}

static CUresult write_column(void *out, vm_tensor_map *map, uint32_t channels, uint32_t pixels) {
  REQUIRE(channels - 1 < MOST_BOX, "the channels of a pixel must be from 1 to 256");
  REQUIRE(pixels - 1 < MOST_PIXELS, "the pixels of a column must be from 1 to 1024");
  map->box_less_1[0] = (uint8_t)(channels - 1);
  map->pixels_less_1 = (uint16_t)(pixels - 1);
  return write_map(out, map, (uint64_t)channels * pixels);
}

CUresult vm_cuTensorMapEncodeIm2col(CUtensorMap *out, CUtensorMapDataType type, cuuint32_t rank,
                                    void *address, const cuuint64_t *sizes,
                                    const cuuint64_t *strides, const int *lower, const int *upper,
                                    cuuint32_t channels, cuuint32_t pixels, const cuuint32_t *steps,
                                    CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                    CUtensorMapL2promotion promotion,
                                    CUtensorMapFloatOOBfill fill) {
  const tensor t = {type,  rank,       address, sizes,     strides,
                    steps, interleave, swizzle, promotion, fill};
  vm_tensor_map map;
  CHECK(describe(out, &t, &map));
  REQUIRE(lower != NULL && upper != NULL, "an array is missing");
  map.mode = PTX_TENSOR_IM2COL;
  for (unsigned i = 0; i + 2 < rank; i++)
    CHECK(set_corners(&map, i, lower[i], upper[i], vm_tensor_corner_bits(rank)));
  return write_column(out, &map, channels, pixels);
}

// The driver makes these for an H100 too, though only later GPUs have instructions that take them.
CUresult vm_cuTensorMapEncodeIm2colWide(CUtensorMap *out, CUtensorMapDataType type, cuuint32_t rank,
                                        void *address, const cuuint64_t *sizes,
                                        const cuuint64_t *strides, int lower, int upper,
                                        cuuint32_t channels, cuuint32_t pixels,
                                        const cuuint32_t *steps, CUtensorMapInterleave interleave,
                                        CUtensorMapIm2ColWideMode mode, CUtensorMapSwizzle swizzle,
                                        CUtensorMapL2promotion promotion,
                                        CUtensorMapFloatOOBfill fill) {
  const tensor t = {type,  rank,       address, sizes,     strides,
                    steps, interleave, swizzle, promotion, fill};
  vm_tensor_map map;
  CHECK(describe(out, &t, &map));
  REQUIRE((unsigned)mode <= CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128, "the mode is unknown");
  REQUIRE(swizzle >= CU_TENSOR_MAP_SWIZZLE_64B, "the swizzle must span 64 or 128 bytes");
  map.mode = PTX_TENSOR_IM2COL_W;
  if (rank > 2) CHECK(set_corners(&map, 0, lower, upper, vm_tensor_corner_bits(3)));
  return write_column(out, &map, channels,
                      mode == CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128 ? WIDE_PIXELS : pixels);
}

CUresult vm_cuTensorMapReplaceAddress(CUtensorMap *out, void *address) {
  vm_tensor_map map;
  CHECK(check_target(out));
  REQUIRE(address != NULL, "the address is null");
  memcpy(&map, out, sizeof map);
  CHECK(set_address(&map, address, VM_TENSOR_UNIT));
  memcpy(out, &map, sizeof map);
  return CUDA_SUCCESS;
}
