// Checks what a texture or surface object is made from, and keeps each context's objects.
#include "vm/libcuda/textures/texture_object.h"

#include "vm/device/textures.h"
#include "vm/libcuda/textures/array.h"

enum { MOST_ANISOTROPY = 16, CUBE_FACES = 6 };

typedef enum object_kind { DESTROYED, TEXTURE, SURFACE } object_kind;

// What the program said. As on a GPU, kernels can use a destroyed object until its number is taken.
typedef struct record {
  object_kind kind;
  CUDA_RESOURCE_DESC resource;
  CUDA_TEXTURE_DESC sampling;
  CUDA_RESOURCE_VIEW_DESC view;
  uint64_t last_user;  // Once destroyed: the serial of the newest task that may use it,
  uint32_t next_spare; // and the number that was destroyed next, or 0.
} record;

typedef struct object_table {
  vmd_object object;
  vm_textures *textures;
  record *records; // The first is never used.
  size_t count;
  size_t capacity;
  uint32_t first_spare;
  uint32_t last_spare;
} object_table;

static void destroy_table(void *object) {
  const object_table *table = object;
  vm_textures_destroy(table->textures);
  mem_free(table->records);
}

static const vmd_class table_class = {.size = sizeof(object_table), .destroy = destroy_table};

static object_table *table_of(const vmd_context *context) {
  return vmd_lookup(&table_class, context->texture_table);
}

vm_textures *vmd_textures_of(const vmd_context *context) {
  const object_table *table = table_of(context);
  return table != NULL ? table->textures : NULL;
}

static CUresult make_table(vmd_context *context, object_table **table) {
  if ((*table = table_of(context)) != NULL) return CUDA_SUCCESS;
  if ((*table = vmd_new_published(&table_class, context)) == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  (*table)->count = 1;
  if (((*table)->textures = vm_textures_create()) == NULL) {
    vmd_retire(*table);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  context->texture_table = vmd_handle(*table);
  return CUDA_SUCCESS;
}

static CUresult add(const record *said, const vm_texture *texture, unsigned long long *handle) {
  vmd_context *context = vmd_current();
  object_table *table = NULL;
  CHECK(make_table(context, &table));
  uint32_t index = table->first_spare;
  const bool is_spare = index != 0 && (context->tasks == NULL ||
                                       context->tasks->serial > table->records[index].last_user);
  if (!is_spare) index = (uint32_t)table->count;
  if (index > VM_TEXTURE_INDEX_MASK ||
      mem_reserve(&table->records, &table->capacity, index + 1U, sizeof *said) != PTXVM_OK ||
      vm_textures_put(table->textures, index, texture) != PTXVM_OK)
    return CUDA_ERROR_OUT_OF_MEMORY;
  if (is_spare) table->first_spare = table->records[index].next_spare;
  table->count += !is_spare;
  table->records[index] = *said;
  *handle = index;
  return CUDA_SUCCESS;
}

static record *find(unsigned long long handle, object_kind kind) {
  const object_table *table = table_of(vmd_current());
  bool exists = table != NULL && handle != 0 && handle < table->count;
  return exists && table->records[handle].kind == kind ? &table->records[handle] : NULL;
}

// A GPU's driver passes over a handle that names nothing.
static CUresult destroy(unsigned long long handle, object_kind kind) {
  const vmd_context *context = vmd_current();
  object_table *table = table_of(context);
  record *gone = find(handle, kind);
  if (gone == NULL) return CUDA_SUCCESS;
  *gone = (record){.last_user = context->tasks != NULL ? context->tasks->prev->serial : 0};
  *(table->first_spare != 0 ? &table->records[table->last_spare].next_spare : &table->first_spare) =
      (uint32_t)handle;
  table->last_spare = (uint32_t)handle;
  return CUDA_SUCCESS;
}

#define LIMIT(name) ((size_t)vmd_attribute(CU_DEVICE_ATTRIBUTE_##name))

// Whether there is memory behind it shows only when a kernel reads it.
static CUresult describe_memory(const CUDA_RESOURCE_DESC *resource, vm_texture *texture) {
  const bool is_pitched = resource->resType == CU_RESOURCE_TYPE_PITCH2D;
  *texture = (vm_texture){.address = resource->res.linear.devPtr,
                          .shape = is_pitched ? VM_SHAPE_PLANES : VM_SHAPE_BUFFER};
  CHECK(vmd_format_of(resource->res.linear.format, resource->res.linear.numChannels,
                      &texture->format));
  const vm_texel_format format = texture->format;
  if (vm_block_shift(format) != 0 || resource->res.linear.format >= CU_AD_FORMAT_UNORM_INT8X1)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "only an array can have that format");
  if (texture->address == 0 || texture->address % LIMIT(TEXTURE_ALIGNMENT) != 0)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "a texture needs an address that is aligned to %zu",
                    LIMIT(TEXTURE_ALIGNMENT));
  const size_t width =
      is_pitched ? resource->res.pitch2D.width : resource->res.linear.sizeInBytes / format.bytes;
  const size_t height = is_pitched ? resource->res.pitch2D.height : 1;
  const size_t pitch = is_pitched ? resource->res.pitch2D.pitchInBytes : 0;
  const size_t widest = is_pitched ? LIMIT(MAXIMUM_TEXTURE2D_LINEAR_WIDTH)
                                   : VMD_MOST_LINEAR_BYTES / max_u64(format.bytes, 4);
  if (width > widest || height > LIMIT(MAXIMUM_TEXTURE2D_LINEAR_HEIGHT) ||
      pitch > LIMIT(MAXIMUM_TEXTURE2D_LINEAR_PITCH) || pitch % LIMIT(TEXTURE_PITCH_ALIGNMENT) != 0)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "a texture cannot be %zu x %zu with a pitch of %zu",
                    width, height, pitch);
  if (width == 0 || height == 0) {
    texture->shape = VM_SHAPE_BUFFER; // With no level, nothing is read.
    return CUDA_SUCCESS;
  }
  texture->level_count = 1;
  texture->levels[0] = (vm_texture_level){.row_pitch = (uint32_t)pitch,
                                          .size = {(int32_t)width, (int32_t)height, 1}};
  texture->bytes = (height - 1) * pitch + width * format.bytes;
  return CUDA_SUCCESS;
}

// Levels and layers past the array's last are left out.
static CUresult apply_view(const CUDA_RESOURCE_VIEW_DESC *view, const vmd_array *array,
                           vm_texture *texture) {
  const CUDA_ARRAY3D_DESCRIPTOR *shape = &array->descriptor;
  const vm_texture *whole = &array->layout;
  CHECK(vmd_format_of_view(view->format, &texture->format));
  const unsigned shift = vm_block_shift(texture->format) - vm_block_shift(whole->format);
  const int32_t faces = whole->shape == VM_SHAPE_CUBES ? CUBE_FACES : 1;
  const uint32_t layers = whole->is_layered ? (uint32_t)(whole->levels[0].size[2] / faces) : 1;
  if (texture->format.bytes != whole->format.bytes || shift > 2 ||
      view->width != shape->Width << shift || view->height != shape->Height << shift ||
      view->depth != shape->Depth)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE,
                    "the view's size or its texels' differs from the array's");
  if (view->firstMipmapLevel > min_u64(view->lastMipmapLevel, whole->level_count - 1U) ||
      view->firstLayer > min_u64(view->lastLayer, layers - 1) ||
      (view->lastMipmapLevel != 0 && array->object.class != &vmd_mipmapped_class) ||
      (view->lastLayer != 0 && !whole->is_layered))
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "the array lacks the view's levels or layers");
  texture->level_count = 0;
  for (unsigned i = view->firstMipmapLevel; i <= view->lastMipmapLevel && i < whole->level_count;
       i++) {
    vm_texture_level *level = &texture->levels[texture->level_count++];
    *level = whole->levels[i];
    for (unsigned axis = 0; shift != 0 && axis < 2; axis++)
      level->size[axis] =
          (int32_t)max_u64(min_u64((uint64_t)level->size[axis] << shift,
                                   (uint64_t)whole->levels[0].size[axis] << shift >> i),
                           1);
    if (!whole->is_layered) continue;
    level->offset += (uint64_t)view->firstLayer * (uint64_t)faces * level->slice_pitch;
    level->size[2] = (int32_t)(min_u64(view->lastLayer, layers - 1) - view->firstLayer + 1) * faces;
  }
  return CUDA_SUCCESS;
}

static CUresult describe(const CUDA_RESOURCE_DESC *resource, const CUDA_RESOURCE_VIEW_DESC *view,
                         vm_texture *texture) {
  if ((unsigned)resource->resType > CU_RESOURCE_TYPE_PITCH2D) return CUDA_ERROR_INVALID_VALUE;
  if (resource->resType >= CU_RESOURCE_TYPE_LINEAR) return describe_memory(resource, texture);
  vmd_array *array = NULL;
  CHECK(vmd_find(resource->resType == CU_RESOURCE_TYPE_ARRAY ? &vmd_array_class
                                                             : &vmd_mipmapped_class,
                 resource->res.array.hArray, &array));
  *texture = array->layout;
  return view != NULL ? apply_view(view, array, texture) : CUDA_SUCCESS;
}

static CUresult choose_reading(unsigned flags, vm_texel_format *format) {
  if (format->kind == VM_CHANNEL_SRGB && !(flags & CU_TRSF_SRGB))
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "an sRGB format needs the sRGB flag");
  if (format->kind <= VM_CHANNEL_SIGNED && format->bits < 32 && !(flags & CU_TRSF_READ_AS_INTEGER))
    format->kind = format->kind == VM_CHANNEL_SIGNED ? VM_CHANNEL_SNORM : VM_CHANNEL_UNORM;
  if (format->kind == VM_CHANNEL_UNORM && format->bits == 8 && (flags & CU_TRSF_SRGB))
    format->kind = VM_CHANNEL_SRGB;
  return CUDA_SUCCESS;
}

static CUresult set_sampling(const CUDA_TEXTURE_DESC *sampling, bool is_mipmapped,
                             vm_texture *texture) {
  const bool is_cube = texture->shape == VM_SHAPE_CUBES;
  const bool is_seamless = (sampling->flags & CU_TRSF_SEAMLESS_CUBEMAP) != 0;
  if ((unsigned)(sampling->filterMode | sampling->mipmapFilterMode) > CU_TR_FILTER_MODE_LINEAR ||
      (is_seamless && !is_cube))
    return CUDA_ERROR_INVALID_VALUE;
  CHECK(choose_reading(sampling->flags, &texture->format));
  texture->is_normalized =
      (sampling->flags & CU_TRSF_NORMALIZED_COORDINATES) || texture->level_count > 1 || is_cube;
  texture->blends_texels = sampling->filterMode == CU_TR_FILTER_MODE_LINEAR;
  texture->blends_levels = is_mipmapped && sampling->mipmapFilterMode == CU_TR_FILTER_MODE_LINEAR;
  texture->is_seamless = is_seamless;
  for (unsigned axis = 0; axis < 3; axis++) {
    const CUaddress_mode mode = sampling->addressMode[axis];
    if ((unsigned)mode > CU_TR_ADDRESS_MODE_BORDER) return CUDA_ERROR_INVALID_VALUE;
    const bool clamps =
        is_seamless || (!texture->is_normalized && mode != CU_TR_ADDRESS_MODE_BORDER);
    texture->modes[axis] = clamps ? VM_ADDRESS_CLAMP : (vm_address_mode)mode;
  }
  texture->anisotropy = (uint8_t)min_u64(sampling->maxAnisotropy, MOST_ANISOTROPY);
  vm_texture_set_levels(texture, sampling->mipmapLevelBias, sampling->minMipmapLevelClamp,
                        sampling->maxMipmapLevelClamp);
  vm_texture_set_border(texture, sampling->borderColor);
  return CUDA_SUCCESS;
}

CUresult vm_cuTexObjectCreate(CUtexObject *handle, const CUDA_RESOURCE_DESC *resource,
                              const CUDA_TEXTURE_DESC *sampling,
                              const CUDA_RESOURCE_VIEW_DESC *view) {
  vm_texture texture;
  if (handle == NULL || resource == NULL || sampling == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(describe(resource, view, &texture));
  CHECK(set_sampling(sampling, resource->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, &texture));
  record said = {.kind = TEXTURE, .resource = *resource, .sampling = *sampling};
  if (view != NULL) said.view = *view;
  return add(&said, &texture, handle);
}

CUresult vm_cuSurfObjectCreate(CUsurfObject *handle, const CUDA_RESOURCE_DESC *resource) {
  vm_texture surface;
  if (handle == NULL || resource == NULL || resource->resType != CU_RESOURCE_TYPE_ARRAY)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "a surface needs an array");
  CHECK(describe(resource, NULL, &surface));
  if (vm_block_shift(surface.format) != 0)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "a compressed array is no surface");
  // To a surface, a cube is six layers, and an array without a height is a line.
  surface.is_layered |= surface.shape == VM_SHAPE_CUBES;
  if (surface.shape == VM_SHAPE_CUBES) surface.shape = VM_SHAPE_PLANES;
  const vmd_array *array = vmd_lookup(&vmd_array_class, resource->res.array.hArray);
  if (array->descriptor.Height == 0) surface.shape = VM_SHAPE_LINES;
  return add(&(record){.kind = SURFACE, .resource = *resource}, &surface, handle);
}

CUresult vm_cuTexObjectDestroy(CUtexObject handle) { return destroy(handle, TEXTURE); }
CUresult vm_cuSurfObjectDestroy(CUsurfObject handle) { return destroy(handle, SURFACE); }

static CUresult give_resource(CUDA_RESOURCE_DESC *resource, const record *said) {
  if (resource == NULL || said == NULL) return CUDA_ERROR_INVALID_VALUE;
  *resource = said->resource;
  return CUDA_SUCCESS;
}

CUresult vm_cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUtexObject handle) {
  return give_resource(resource, find(handle, TEXTURE));
}

CUresult vm_cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUsurfObject handle) {
  return give_resource(resource, find(handle, SURFACE));
}

CUresult vm_cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC *sampling, CUtexObject handle) {
  const record *said = find(handle, TEXTURE);
  if (sampling == NULL || said == NULL) return CUDA_ERROR_INVALID_VALUE;
  *sampling = said->sampling;
  return CUDA_SUCCESS;
}

CUresult vm_cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC *view, CUtexObject handle) {
  const record *said = find(handle, TEXTURE);
  if (view == NULL || said == NULL) return CUDA_ERROR_INVALID_VALUE;
  *view = said->view;
  return CUDA_SUCCESS;
}
