// Tensor maps as the H100 reads them. Where the manual is silent, this follows recordings.
//
// With an interleave, axis 0 counts slices of 16 or 32 bytes, the axis before the last chooses
// among the slices of a pixel, and a copy takes just one of those.
#include "vm/ops/tensor_map.h"

#include "vm/ops/float_format.h"

enum { MOST_STEP = 8, MOST_SWIZZLE = 3, MOST_INTERLEAVE = 2, STRIDE_BITS = 40 };

ptx_type vm_tensor_element(const vm_tensor_map *map) {
  static const ptx_type types[VM_TENSOR_TYPES] = {
      PTX_TYPE_U8,   PTX_TYPE_U16,  PTX_TYPE_U32, PTX_TYPE_S32, PTX_TYPE_U64,
      PTX_TYPE_S64,  PTX_TYPE_F16,  PTX_TYPE_F32, PTX_TYPE_F32, PTX_TYPE_F64,
      PTX_TYPE_BF16, PTX_TYPE_TF32, PTX_TYPE_TF32};
  return types[map->type];
}

static uint32_t element_bytes(const vm_tensor_map *map) {
  return ptx_type_size(vm_tensor_element(map));
}

static uint32_t row_bytes(const vm_tensor_map *map) {
  return (map->box_less_1[0] + 1U) * element_bytes(map);
}

const char *vm_tensor_map_flaw(const vm_tensor_map *map) {
  if (map->rank_less_1 >= VM_TENSOR_AXES) return "the rank is over 5";
  if (map->type >= VM_TENSOR_TYPES) return "the element type is not one of sm_90's";
  if (map->swizzle > MOST_SWIZZLE) return "the swizzle is not one of sm_90's";
  if (map->interleave > MOST_INTERLEAVE) return "the interleave is unknown";
  if (map->rank_less_1 < 2 && (map->interleave != 0 || map->mode != PTX_TENSOR_TILE))
    return "an interleaved or im2col tensor needs a rank of at least 3";
  if (map->fills_nan > 1 || (map->fills_nan && !type_is_float(vm_tensor_element(map))))
    return "the fill must be zero, or NaN for floats";
  for (unsigned axis = 0; axis <= map->rank_less_1; axis++) {
    if (map->steps_less_1[axis] >= MOST_STEP) return "an element stride is over 8";
    if (axis > 0 && map->strides[axis - 1] % vm_tensor_alignment(map) != 0)
      return "a stride is not a multiple of 16 bytes, or of 32 with slices of 32";
  }
  if (row_bytes(map) % VM_TENSOR_UNIT != 0) return "the box's rows are not a multiple of 16 bytes";
  if (map->interleave == 0 && map->swizzle != 0 &&
      row_bytes(map) > (uint32_t)VM_TENSOR_UNIT << map->swizzle) {
    return "the box's rows are longer than the swizzle's span";
  }
  return NULL;
}

// A value wraps to the bits that its field has on the GPU.
void vm_tensor_map_replace(vm_tensor_map *map, ptx_map_field field, unsigned axis, uint64_t value) {
  switch (field) {
  case PTX_FIELD_GLOBAL_ADDRESS: map->address = value; break;
  case PTX_FIELD_RANK: map->rank_less_1 = value & 7; break;
  case PTX_FIELD_BOX_DIM: map->box_less_1[axis] = (uint8_t)(value - 1); break;
  case PTX_FIELD_GLOBAL_DIM: map->last_indices[axis] = (uint32_t)(value - 1); break;
  case PTX_FIELD_GLOBAL_STRIDE:
    map->strides[axis] = value & low_mask(STRIDE_BITS) & -(uint64_t)VM_TENSOR_UNIT;
    break;
  case PTX_FIELD_ELEMENT_STRIDE: map->steps_less_1[axis] = (value - 1) % MOST_STEP; break;
  case PTX_FIELD_ELEMTYPE: map->type = (vm_tensor_type)value; break;
  case PTX_FIELD_INTERLEAVE_LAYOUT: map->interleave = (uint8_t)value; break;
  case PTX_FIELD_SWIZZLE_MODE: map->swizzle = (uint8_t)value; break;
  case PTX_FIELD_FILL_MODE: map->fills_nan = (uint8_t)value; break;
  case PTX_FIELD_NONE:
  case PTX_FIELD_SWIZZLE_ATOMICITY: break;
  }
}

vm_atomic_function *vm_tensor_reduction(const vm_tensor_copy *copy) {
  ptx_type type = vm_tensor_element(&copy->map);
  bool counts = copy->combine == PTX_COMBINE_INC || copy->combine == PTX_COMBINE_DEC;
  bool compares = copy->combine == PTX_COMBINE_MIN || copy->combine == PTX_COMBINE_MAX;
  if ((counts && type != PTX_TYPE_U32) || (!compares && type == PTX_TYPE_S64)) return NULL;
  bool flushes = copy->map.type == VM_TENSOR_F32_FTZ || copy->map.type == VM_TENSOR_TF32_FTZ;
  return vm_ops_reduction(copy->combine, type == PTX_TYPE_TF32 ? PTX_TYPE_F32 : type, flushes);
}

// Where the pixels' box ends on its i-th axis.
static int64_t pixels_end(const vm_tensor_map *map, unsigned i) {
  return (int64_t)map->last_indices[vm_tensor_first_pixel_axis(map) + i] + 1 + map->upper[i];
}

static const char *pixels_flaw(const vm_tensor_copy *copy) {
  const vm_tensor_map *map = &copy->map;
  for (unsigned i = 0; i < copy->rank - 2; i++) {
    int32_t corner = copy->corner[vm_tensor_first_pixel_axis(map) + i];
    if (corner < map->lower[i] || corner >= pixels_end(map, i))
      return "the first pixel is outside the map's box of pixels";
    if (copy->stores && (map->lower[i] < 0 || map->upper[i] > 0))
      return "a store's box of pixels reaches outside the tensor";
  }
  return NULL;
}

const char *vm_tensor_copy_flaw(const vm_tensor_copy *copy) {
  const vm_tensor_map *map = &copy->map;
  const char *flaw = vm_tensor_map_flaw(map);
  if (flaw != NULL) return flaw;
  if (map->rank_less_1 + 1U != copy->rank) return "the map has another rank than the instruction";
  if (map->mode != (copy->is_im2col ? PTX_TENSOR_IM2COL : PTX_TENSOR_TILE))
    return copy->is_im2col ? "the map is not for im2col" : "the map is not tiled";
  for (unsigned axis = 0; axis < copy->rank; axis++) {
    if (map->last_indices[axis] > INT32_MAX) return "a dimension is 0, or over 2^31";
    if (copy->stores && copy->corner[axis] < 0) return "a store has a negative coordinate";
  }
  if (map->interleave == 0 && (uint32_t)copy->corner[0] * element_bytes(map) % VM_TENSOR_UNIT != 0)
    return "the first coordinate is not at a multiple of 16 bytes";
  if (copy->combine != PTX_COMBINE_NONE && vm_tensor_reduction(copy) == NULL)
    return "the reduction does not exist for the map's element type";
  return copy->is_im2col ? pixels_flaw(copy) : NULL;
}

// A box is rows of `length` items along axis 0, one item after another in shared memory. Each of
// the other axes goes from the corner by `step` until `end`, and then starts again at `restart`.
typedef struct {
  uint32_t item_bytes;
  uint32_t length;
  uint32_t pitch; // From row to row.
  uint64_t rows;
  unsigned first_axis; // That moves between rows.
  int64_t step[VM_TENSOR_AXES];
  int64_t restart[VM_TENSOR_AXES];
  int64_t end[VM_TENSOR_AXES];
  int64_t offset[VM_TENSOR_AXES];
} course;

static course course_of(const vm_tensor_copy *copy) {
  const vm_tensor_map *map = &copy->map;
  const bool has_slices = map->interleave != 0;
  course c = {.item_bytes = has_slices ? 8U << map->interleave : element_bytes(map),
              .length = has_slices ? 1 : map->box_less_1[0] + 1U,
              .rows = 1,
              .first_axis = vm_tensor_first_pixel_axis(map)};
  c.pitch = c.length * c.item_bytes;
  if (!has_slices && map->swizzle != 0) c.pitch = VM_TENSOR_UNIT << map->swizzle;
  for (unsigned axis = c.first_axis; axis < copy->rank; axis++) {
    const bool is_of_slices = has_slices && axis == copy->rank - 2;
    const uint32_t box = is_of_slices ? 1 : map->box_less_1[axis] + 1U;
    c.step[axis] = map->steps_less_1[axis] + 1;
    c.restart[axis] = copy->corner[axis];
    c.end[axis] = axis == copy->rank - 1 ? INT64_MAX : c.restart[axis] + box;
    c.rows *= ceil_div(box, (uint64_t)c.step[axis]);
  }
  if (!copy->is_im2col) return c;
  c.rows = map->pixels_less_1 + 1U;
  for (unsigned i = 0; i < copy->rank - 2; i++) {
    c.restart[c.first_axis + i] = map->lower[i];
    c.end[c.first_axis + i] = pixels_end(map, i);
    c.offset[c.first_axis + i] =
        (int64_t)(copy->offsets[i] & low_mask(vm_tensor_corner_bits(copy->rank)));
  }
  return c;
}

vm_tensor_size vm_tensor_copy_size(const vm_tensor_copy *copy) {
  const course c = course_of(copy);
  const uint64_t row = (uint64_t)c.length * c.item_bytes;
  return (vm_tensor_size){c.rows * row, (c.rows - 1) * c.pitch + row, 3 * (uint64_t)c.rows};
}

static int64_t clamped(int64_t x, int64_t most) { return x < 0 ? 0 : x > most ? most : x; }

// A store is clipped only at the next multiple of 16 bytes after the end of a row.
static bool walk_row(const vm_tensor_copy *copy, const course *c, const int64_t at[],
                     uint32_t start, vm_tensor_visitor *visit, void *user) {
  const vm_tensor_map *map = &copy->map;
  const int64_t size = (int64_t)c->length * c->item_bytes;
  const int64_t from = (at[0] + c->offset[0]) * c->item_bytes;
  uint64_t limit = (map->last_indices[0] + UINT64_C(1)) * c->item_bytes;
  if (copy->stores) limit = round_up(limit, VM_TENSOR_UNIT);
  uint64_t address = map->address + (uint64_t)from;
  for (unsigned axis = 1; axis < copy->rank; axis++) {
    uint64_t index = (uint64_t)(at[axis] + c->offset[axis]);
    if (index > map->last_indices[axis]) limit = 0;
    address += index * map->strides[axis - 1];
  }
  if (from >= 0 && from + size <= (int64_t)limit)
    return visit(user, (vm_tensor_piece){address, start, (uint32_t)size, false});
  const uint32_t first = (uint32_t)clamped(-from, size);
  const uint32_t end = (uint32_t)clamped((int64_t)limit - from, size);
  const vm_tensor_piece pieces[] = {{0, start, first, true},
                                    {address + first, start + first, end - first, false},
                                    {0, start + end, (uint32_t)size - end, true}};
  for (size_t i = 0; i < COUNT_OF(pieces); i++) {
    bool is_void = pieces[i].size == 0 || (pieces[i].is_outside && copy->stores);
    if (!is_void && !visit(user, pieces[i])) return false;
  }
  return true;
}

bool vm_tensor_walk(const vm_tensor_copy *copy, vm_tensor_visitor *visit, void *user) {
  const course c = course_of(copy);
  int64_t at[VM_TENSOR_AXES] = {0};
  for (unsigned axis = 0; axis < copy->rank; axis++) at[axis] = copy->corner[axis];
  for (uint32_t row = 0; row < c.rows; row++) {
    if (!walk_row(copy, &c, at, row * c.pitch, visit, user)) return false;
    for (unsigned axis = c.first_axis; axis < copy->rank; axis++) {
      if ((at[axis] += c.step[axis]) < c.end[axis]) break;
      at[axis] = c.restart[axis];
    }
  }
  return true;
}

// To nearest, ties to even.
void vm_tensor_round(char *elements, size_t bytes) {
  const uint32_t dropped = 0x1FFF;
  for (size_t at = 0; at < bytes; at += sizeof(uint32_t)) {
    uint32_t x = 0;
    memcpy(&x, elements + at, sizeof x);
    x = (float_is_nan(FORMAT_F32, x) ? INT32_MAX : x + dropped / 2 + (x >> 13 & 1)) & ~dropped;
    memcpy(elements + at, &x, sizeof x);
  }
}
