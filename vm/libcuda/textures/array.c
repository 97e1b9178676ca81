// Making, describing and destroying arrays and mipmapped arrays.
#include "vm/libcuda/textures/array.h"

#include "vm/libcuda/graphs/capture.h"

enum { CUBE_FACES = 6, ROW_ALIGNMENT = 32 /* That of the widest access to a surface. */ };

static void retire_array(void *object) {
  const vmd_array *array = object;
  for (size_t i = 0; i < VM_MAX_TEXTURE_LEVELS; i++) vmd_retire(array->levels[i]);
  vmd_retire(array->allocation);
}

static void destroy_array(void *object) {
  const vmd_array *array = object;
  for (size_t i = 0; i < VM_MAX_TEXTURE_LEVELS; i++) vmd_release(array->levels[i]);
  vmd_release(array->allocation);
}

#define ARRAY_CLASS(called)                                                                        \
  { called, sizeof(vmd_array), CUDA_ERROR_INVALID_HANDLE, retire_array, destroy_array }
const vmd_class vmd_array_class = ARRAY_CLASS("array");
const vmd_class vmd_mipmapped_class = ARRAY_CLASS("mipmapped array");

static vm_texture_shape shape_of(const CUDA_ARRAY3D_DESCRIPTOR *shape) {
  const bool is_layered = (shape->Flags & CUDA_ARRAY3D_LAYERED) != 0;
  if (shape->Width == 0 || (is_layered && shape->Depth == 0)) return VM_SHAPE_NONE;
  if (shape->Flags & CUDA_ARRAY3D_TEXTURE_GATHER && (shape->Height == 0 || shape->Depth != 0))
    return VM_SHAPE_NONE;
  if (shape->Flags & CUDA_ARRAY3D_CUBEMAP) {
    const bool has_faces = is_layered ? shape->Depth % CUBE_FACES == 0 : shape->Depth == CUBE_FACES;
    return has_faces && shape->Width == shape->Height ? VM_SHAPE_CUBES : VM_SHAPE_NONE;
  }
  if (is_layered) return shape->Height == 0 ? VM_SHAPE_LINES : VM_SHAPE_PLANES;
  if (shape->Depth == 0) return VM_SHAPE_PLANES;
  return shape->Height != 0 ? VM_SHAPE_VOLUME : VM_SHAPE_NONE;
}

#define MOST(name) ((size_t)vmd_attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_##name))

static bool within(const CUDA_ARRAY3D_DESCRIPTOR *shape, size_t width, size_t height,
                   size_t depth) {
  return shape->Width <= width && shape->Height <= height && shape->Depth <= depth;
}

// Limits that are equal on every GPU are not told apart.
static bool fits(const CUDA_ARRAY3D_DESCRIPTOR *shape, vm_texture_shape kind, bool is_mipmapped) {
  const bool is_surface = (shape->Flags & CUDA_ARRAY3D_SURFACE_LDST) != 0;
  if (kind == VM_SHAPE_VOLUME)
    return within(shape, MOST(TEXTURE3D_WIDTH), MOST(TEXTURE3D_HEIGHT), MOST(TEXTURE3D_DEPTH)) ||
           (!is_surface &&
            within(shape, MOST(TEXTURE3D_WIDTH_ALTERNATE), MOST(TEXTURE3D_HEIGHT_ALTERNATE),
                   MOST(TEXTURE3D_DEPTH_ALTERNATE)));
  if (shape->Depth != 0 || is_mipmapped || (shape->Flags & CUDA_ARRAY3D_TEXTURE_GATHER))
    return within(shape, MOST(TEXTURE2D_LAYERED_WIDTH), MOST(TEXTURE2D_LAYERED_HEIGHT),
                  MOST(TEXTURE2D_LAYERED_LAYERS));
  if (shape->Height == 0 && is_surface) return shape->Width <= MOST(SURFACE1D_WIDTH);
  return within(shape, MOST(TEXTURE2D_WIDTH), MOST(TEXTURE2D_HEIGHT), 0);
}

// The number of levels is brought between 1 and that of a whole chain.
static void lay_out_levels(const CUDA_ARRAY3D_DESCRIPTOR *shape, unsigned count,
                           vm_texture *layout) {
  const size_t block = (size_t)1 << vm_block_shift(layout->format);
  const size_t depth = layout->shape == VM_SHAPE_VOLUME ? shape->Depth : 0;
  for (unsigned i = 0; i == 0 || (i < count && (shape->Width | shape->Height | depth) >> i != 0);
       i++) {
    const size_t width = max_u64(shape->Width >> i, 1);
    const size_t height = max_u64(shape->Height >> i, 1);
    const size_t slices = max_u64(depth != 0 ? depth >> i : shape->Depth, 1);
    vm_texture_level *level = &layout->levels[layout->level_count++];
    *level = (vm_texture_level){.offset = layout->bytes,
                                .row_pitch = (uint32_t)round_up(
                                    ceil_div(width, block) * layout->format.bytes, ROW_ALIGNMENT),
                                .size = {(int32_t)width, (int32_t)height, (int32_t)slices}};
    level->slice_pitch = level->row_pitch * ceil_div(height, block);
    layout->bytes = level->offset + level->slice_pitch * slices;
  }
}

static CUresult lay_out(const CUDA_ARRAY3D_DESCRIPTOR *shape, bool is_mipmapped, unsigned levels,
                        vm_texture *layout) {
  *layout =
      (vm_texture){.shape = shape_of(shape), .is_layered = shape->Flags & CUDA_ARRAY3D_LAYERED};
  CHECK(vmd_format_of(shape->Format, shape->NumChannels, &layout->format));
  if (shape->Flags & (CUDA_ARRAY3D_SPARSE | CUDA_ARRAY3D_DEFERRED_MAPPING))
    return vmd_fail(CUDA_ERROR_NOT_SUPPORTED, "the machine lacks sparse and deferred arrays");
  if (layout->shape == VM_SHAPE_NONE || !fits(shape, layout->shape, is_mipmapped))
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "an array with flags 0x%x cannot be %zu x %zu x %zu",
                    shape->Flags, shape->Width, shape->Height, shape->Depth);
  if (vm_block_shift(layout->format) != 0 &&
      (shape->Height == 0 || (shape->Flags & CUDA_ARRAY3D_SURFACE_LDST)))
    return vmd_fail(CUDA_ERROR_INVALID_VALUE,
                    "a compressed array needs a height, and is no surface");
  lay_out_levels(shape, levels, layout);
  return CUDA_SUCCESS;
}

static CUresult create(const vmd_class *class, const CUDA_ARRAY3D_DESCRIPTOR *shape,
                       unsigned levels, void *handle) {
  vmd_context *context = vmd_current();
  vm_texture layout;
  if (handle == NULL || shape == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(lay_out(shape, class == &vmd_mipmapped_class, levels, &layout));
  CHECK(vmd_capture_check_unsafe());
  vmd_allocation *allocation = NULL;
  const vm_region region = {.size = layout.bytes, .device = (uint32_t)context->device};
  CHECK(vmd_allocate(context, region, &allocation));
  vmd_array *array = vmd_new_published(class, context);
  if (array == NULL) {
    vmd_retire(allocation);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  array->descriptor = *shape;
  array->layout = layout;
  array->layout.address = allocation->region.address;
  array->allocation = vmd_retain(allocation);
  *(void **)handle = vmd_handle(array);
  return CUDA_SUCCESS;
}

CUresult vm_cuArray3DCreate_v2(CUarray *handle, const CUDA_ARRAY3D_DESCRIPTOR *shape) {
  return create(&vmd_array_class, shape, 1, handle);
}

CUresult vm_cuArrayCreate_v2(CUarray *handle, const CUDA_ARRAY_DESCRIPTOR *shape) {
  if (shape == NULL) return CUDA_ERROR_INVALID_VALUE;
  return vm_cuArray3DCreate_v2(handle,
                               &(CUDA_ARRAY3D_DESCRIPTOR){shape->Width, shape->Height, 0,
                                                          shape->Format, shape->NumChannels, 0});
}

CUresult vm_cuMipmappedArrayCreate(CUmipmappedArray *handle, const CUDA_ARRAY3D_DESCRIPTOR *shape,
                                   unsigned levels) {
  return create(&vmd_mipmapped_class, shape, levels, handle);
}

// A level goes only with its mipmapped array.
static CUresult destroy(const vmd_class *class, const void *handle) {
  vmd_array *array = NULL;
  CHECK(vmd_find(class, handle, &array));
  if (array->allocation == NULL) return CUDA_SUCCESS;
  CHECK(vmd_free_when_idle(array->allocation));
  vmd_retire(vmd_lookup(class, handle));
  return CUDA_SUCCESS;
}

CUresult vm_cuArrayDestroy(CUarray handle) { return destroy(&vmd_array_class, handle); }

CUresult vm_cuMipmappedArrayDestroy(CUmipmappedArray handle) {
  return destroy(&vmd_mipmapped_class, handle);
}

static vmd_array *new_level(const vmd_array *chain, unsigned index) {
  vmd_array *array = vmd_new_published(&vmd_array_class, chain->object.context);
  if (array == NULL) return NULL;
  const vm_texture_level *level = &chain->layout.levels[index];
  CUDA_ARRAY3D_DESCRIPTOR *shape = &array->descriptor;
  *shape = chain->descriptor;
  shape->Width = (size_t)level->size[0];
  if (shape->Height != 0) shape->Height = (size_t)level->size[1];
  if (shape->Depth != 0) shape->Depth = (size_t)level->size[2];
  array->layout = chain->layout;
  array->layout.level_count = 1;
  array->layout.levels[0] = *level;
  return vmd_retain(array);
}

CUresult vm_cuMipmappedArrayGetLevel(CUarray *level, CUmipmappedArray handle, unsigned index) {
  vmd_array *chain = NULL;
  CHECK(vmd_find(&vmd_mipmapped_class, handle, &chain));
  if (level == NULL || index >= chain->layout.level_count) return CUDA_ERROR_INVALID_VALUE;
  if (chain->levels[index] == NULL) chain->levels[index] = new_level(chain, index);
  *level = vmd_handle(chain->levels[index]);
  return *level != NULL ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult vm_cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *shape, CUarray handle) {
  vmd_array *array = NULL;
  CHECK(vmd_find(&vmd_array_class, handle, &array));
  if (shape == NULL) return CUDA_ERROR_INVALID_VALUE;
  *shape = array->descriptor;
  return CUDA_SUCCESS;
}

CUresult vm_cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR *shape, CUarray handle) {
  CUDA_ARRAY3D_DESCRIPTOR whole;
  CHECK(vm_cuArray3DGetDescriptor_v2(shape != NULL ? &whole : NULL, handle));
  *shape = (CUDA_ARRAY_DESCRIPTOR){whole.Width, whole.Height, whole.Format, whole.NumChannels};
  return CUDA_SUCCESS;
}

CUresult vmd_array_box(CUarray handle, const uint64_t at[3], const CUDA_MEMCPY3D *copy,
                       vmd_box *box) {
  vmd_array *array = NULL;
  CHECK(vmd_find(&vmd_array_class, handle, &array));
  const vm_texture_level *level = array->layout.levels;
  const uint64_t size[3] = {copy->WidthInBytes, copy->Height, copy->Depth};
  const vm_texel_format format = array->layout.format;
  const uint64_t room[3] = {ceil_div((uint64_t)level->size[0], 1U << vm_block_shift(format)) *
                                format.bytes,
                            level->slice_pitch / level->row_pitch, (uint64_t)level->size[2]};
  const uint64_t pitches[3] = {1, level->row_pitch, level->slice_pitch};
  *box = (vmd_box){array->layout.address + level->offset,
                   pitches[1],
                   pitches[2],
                   .span = 1,
                   .known_memory = true,
                   .on_device = true};
  for (unsigned axis = 0; axis < 3; axis++) {
    if (size[axis] > room[axis] || at[axis] > room[axis] - size[axis])
      return vmd_fail(CUDA_ERROR_INVALID_VALUE,
                      "the copy overruns an array of %zu bytes by %zu by %zu", (size_t)room[0],
                      (size_t)room[1], (size_t)room[2]);
    box->address += at[axis] * pitches[axis];
    box->span += (size[axis] - 1) * pitches[axis];
  }
  return CUDA_SUCCESS;
}

CUresult vm_cuDeviceGetTexture1DLinearMaxWidth(size_t *width, CUarray_format code,
                                               unsigned channels, CUdevice device) {
  vm_texel_format format;
  CHECK(vmd_device_check(device));
  CHECK(vmd_format_of(code, channels, &format));
  if (width == NULL) return CUDA_ERROR_INVALID_VALUE;
  *width = VMD_MOST_LINEAR_BYTES / max_u64(format.bytes, 4);
  return CUDA_SUCCESS;
}
