// cvt in every form, a lane at a time. convert_vector.c has loops for the common ones.
#include "vm/ops/convert.h"

#include <math.h>

#include "vm/ops/float.h"

static double rounded_to_integer(double value, ptx_rounding rounding) {
  switch (rounding) {
  case PTX_ROUND_RNI: return rint(value);
  case PTX_ROUND_RZI: return trunc(value);
  case PTX_ROUND_RMI: return floor(value);
  case PTX_ROUND_RPI: return ceil(value);
  default: return value;
  }
}

// .ftz touches only the side that is f32, and not even that on the way to f16.
static double float_source(ops_form form, uint64_t bits) {
  if (form.source_type == PTX_TYPE_F32 && form.type != PTX_TYPE_F16 && form.flags & PTX_FLAG_FTZ)
    bits = float_flush(FORMAT_F32, float_canonical(FORMAT_F32, (uint32_t)bits), UINT32_MAX);
  return rounded_to_integer(float_to_double(float_format_of(form.source_type), bits),
                            form.rounding);
}

// Applies the modifiers to a rounded result.
static uint64_t finished_float(ops_form form, uint64_t bits) {
  float_format format = float_format_of(form.type);
  uint64_t magnitude = bits & float_nan(format);
  if (form.flags & PTX_FLAG_SATFINITE && magnitude == float_infinity(format)) bits--;
  if (form.flags & PTX_FLAG_RELU && bits & float_sign(format)) return 0;
  if (form.flags & PTX_FLAG_SAT)
    bits = bits > float_infinity(format) ? 0 : min_u64(bits, float_one(format));
  return bits;
}

// A conversion to or from f64 keeps a NaN's sign and as much of its payload as fits.
static uint64_t converted_nan(ops_form form, double nan) {
  float_format format = float_format_of(form.type);
  if (form.flags & PTX_FLAG_SAT) return 0;
  if (form.type != PTX_TYPE_F64 && form.source_type != PTX_TYPE_F64) return float_nan(format);
  uint64_t payload = f64_bits(nan) >> (FORMAT_F64.fraction_bits - format.fraction_bits);
  uint64_t quiet = float_least_normal(format) >> 1;
  return (signbit(nan) ? float_sign(format) : 0) | (payload & float_nan(format)) | quiet;
}

static uint64_t float_to_float(ops_form form, uint64_t bits) {
  double value = float_source(form, bits);
  if (isnan(value)) return converted_nan(form, value);
  if (form.type == PTX_TYPE_F32 && form.flags & PTX_FLAG_FTZ)
    return finished_float(form, float_from_double_flushed(FORMAT_F32, value, form.rounding));
  return finished_float(form, float_from_double(float_format_of(form.type), value, form.rounding));
}

static uint64_t float_to_integer(ops_form form, uint64_t bits) {
  unsigned width = ptx_type_bits(form.type);
  bool is_signed = type_is_signed(form.type);
  double value = float_source(form, bits);
  if (isnan(value)) {
    bool gives_top_bit = width == 64 || form.source_type == PTX_TYPE_F64;
    return gives_top_bit ? (uint64_t)extend(UINT64_C(1) << (width - 1), width, is_signed) : 0;
  }
  wide_int whole = fabs(value) < 0x1p64 ? (wide_int)(uint64_t)fabs(value) : (wide_int)1 << 64;
  return (uint64_t)saturate(value < 0 ? -whole : whole, width, is_signed);
}

static uint64_t integer_to_float(ops_form form, wide_int value) {
  uint64_t magnitude = (uint64_t)(value < 0 ? -value : value);
  float_format format = float_format_of(form.type);
  return finished_float(form, float_encode(format, value < 0, magnitude, 0, form.rounding));
}

static uint64_t integer_to_integer(ops_form form, wide_int value) {
  unsigned width = ptx_type_bits(form.type);
  bool is_signed = type_is_signed(form.type);
  if (form.flags & PTX_FLAG_SAT) return (uint64_t)saturate(value, width, is_signed);
  return (uint64_t)extend((uint64_t)value, width, is_signed);
}

static uint64_t converted(vm_lane at) {
  ops_form form = form_at(at);
  if (type_is_float(form.source_type)) {
    uint64_t bits = source_bits(at, 0, ptx_type_bits(form.source_type));
    return type_is_float(form.type) ? float_to_float(form, bits) : float_to_integer(form, bits);
  }
  wide_int value = source_integer(at, 0, form.source_type);
  return type_is_float(form.type) ? integer_to_float(form, value) : integer_to_integer(form, value);
}

// The upper element comes from a and the lower from b, or both from the pair in a.
static uint32_t converted_pair(vm_lane at) {
  ops_form form = form_at(at);
  unsigned width = float_element_bits(form.source_type);
  uint64_t upper = width == 32 ? vm_u32(at, 0) : vm_u32(at, 0) >> width & low_mask(width);
  uint64_t lower = source_bits(at, width == 32 ? 1 : 0, width);
  return (uint32_t)(float_to_float(form, upper) << float_element_bits(form.type) |
                    float_to_float(form, lower));
}

// A tf32 is the top 19 bits of an f32. With .rna a NaN is only truncated, so it may become
// infinite, and .satfinite then steps it down as it would an infinity.
static uint32_t converted_tf32(vm_lane at) {
  const unsigned padding = 13;
  ops_form form = form_at(at);
  uint32_t bits = vm_u32(at, 0);
  if (form.rounding == PTX_ROUND_RNA && float_is_nan(FORMAT_F32, bits))
    return ((bits >> padding) - (form.flags & PTX_FLAG_SATFINITE ? 1 : 0)) << padding;
  return (uint32_t)float_to_float(form, bits) << padding;
}

VM_SCALAR_HANDLER(single, set_result(at, ptx_type_bits(form_at(at).type), converted(at)));
VM_SCALAR_HANDLER(pair, vm_set_u32(at, 0, converted_pair(at)));
VM_SCALAR_HANDLER(tf32, vm_set_u32(at, 0, converted_tf32(at)));

static bool is_convertible(ptx_type type) {
  return !type_is_float(type) || float_element_bits(type) != 0;
}

bool ops_bind_convert(const ptx_instruction *instruction, vm_binding *binding) {
  ops_form form = ops_form_of(instruction);
  if (!is_convertible(form.type) || !is_convertible(form.source_type)) return false;
  if (form.rounding == PTX_ROUND_RS) return false;
  if (ops_bind_vector_convert(form, binding)) return true;
  if (form.type == PTX_TYPE_TF32) return bind_lanes(binding, &tf32);
  bool is_pair =
      type_is_float(form.type) && float_element_bits(form.type) < ptx_type_bits(form.type);
  return bind_lanes(binding, is_pair ? &pair : &single);
}
