// Vector loops for the forms of cvt that compilers emit all the time.
#include <math.h>

#include "vm/ops/convert.h"
#include "vm/ops/float.h"

// ---- From integers ----

// The detail of these loops: how each side of up to 32 bits extends, as shifts up and down again.
typedef union {
  struct {
    uint8_t source_unused; // Bits of the 32 above the type.
    uint8_t source_signed;
    uint8_t result_unused;
    uint8_t result_signed;
  };
  uint64_t detail;
} extensions;

VM_INLINE uint32_t extended(uint32_t raw, unsigned unused, uint32_t is_signed) {
  return extend_32(raw, UINT32_MAX >> unused, is_signed << 31 >> unused);
}

VM_INLINE uint32_t narrow_source(vm_lane at) {
  extensions sides = {.detail = at.rows->detail};
  return extended(vm_u32(at, 0), sides.source_unused, sides.source_signed);
}

VM_INLINE void set_narrow_result(vm_lane at, uint32_t value) {
  extensions sides = {.detail = at.rows->detail};
  vm_set_u32(at, 0, extended(value, sides.result_unused, sides.result_signed));
}

VM_VECTOR_HANDLER(narrow_to_narrow, set_narrow_result(at, narrow_source(at)));
VM_VECTOR_HANDLER(long_to_narrow, set_narrow_result(at, (uint32_t)vm_u64(at, 0)));
VM_VECTOR_HANDLER(long_to_long, vm_set_u64(at, 0, vm_u64(at, 0)));
VM_VECTOR_HANDLER(u32_to_long, vm_set_u64(at, 0, vm_u32(at, 0)));
VM_VECTOR_HANDLER(s32_to_long, vm_set_s64(at, 0, vm_s32(at, 0)));
VM_VECTOR_HANDLER(narrow_to_long, vm_set_s64(at, 0, (int32_t)narrow_source(at)));
VM_VECTOR_HANDLER(narrow_to_f16,
                  vm_set_u32(at, 0, f16_from_f32((float)(int32_t)narrow_source(at))));
VM_VECTOR_HANDLER(narrow_to_f32, vm_set_f32(at, 0, (float)(int32_t)narrow_source(at)));
VM_VECTOR_HANDLER(narrow_to_f64, vm_set_f64(at, 0, (int32_t)narrow_source(at)));
VM_VECTOR_HANDLER(u32_to_f32, vm_set_f32(at, 0, (float)vm_u32(at, 0)));
VM_VECTOR_HANDLER(u32_to_f64, vm_set_f64(at, 0, vm_u32(at, 0)));
VM_SCALAR_HANDLER(s64_to_f32, vm_set_f32(at, 0, (float)vm_s64(at, 0)));
VM_SCALAR_HANDLER(s64_to_f64, vm_set_f64(at, 0, (double)vm_s64(at, 0)));
VM_SCALAR_HANDLER(u64_to_f32, vm_set_f32(at, 0, (float)vm_u64(at, 0)));
VM_SCALAR_HANDLER(u64_to_f64, vm_set_f64(at, 0, (double)vm_u64(at, 0)));

// ---- From floats ----

VM_INLINE int32_t clamped_s32(float whole) {
  float inside = whole > -0x1p31F ? whole : -0x1p31F;
  int32_t value = (int32_t)(inside < 0x1p31F ? inside : 0);
  return whole != whole ? 0 : whole >= 0x1p31F ? INT32_MAX : value;
}

VM_INLINE uint32_t clamped_u32(float whole) {
  float positive = whole > 0 ? whole : 0;
  return (uint32_t)(positive < 0x1p32F ? positive : 0) | mask_if(positive >= 0x1p32F);
}

// From f64, a NaN gives the lowest value.
VM_INLINE int32_t clamped_s32_from_f64(double whole) {
  double inside = whole > INT32_MIN ? whole : INT32_MIN;
  return (int32_t)(inside < INT32_MAX ? inside : INT32_MAX);
}

VM_INLINE uint32_t clamped_u32_from_f64(double value) {
  double inside = value > 0 ? value : value != value ? 0x1p31 : 0;
  return (uint32_t)(int32_t)(trunc(inside < UINT32_MAX ? inside : UINT32_MAX) - 0x1p31) ^ 1U << 31;
}

// What is under the bound would round to less than the least normal number, even with all 24 bits.
VM_INLINE uint32_t narrowed_and_flushed(double value) {
  return f32_bits((float)(fabs(value) < 0x1.FFFFFFp-127 ? copysign(0, value) : value));
}

VM_INLINE uint32_t join_halves(uint32_t upper, uint32_t lower) { return upper << 16 | lower; }

VM_INLINE uint32_t to_fp8(float_format format, float value) {
  return float_narrow(format, value, (uint32_t)float_infinity(format) - 1);
}

VM_INLINE void set_fp8_pair(vm_lane at, float_format format) {
  vm_set_u32(at, 0, to_fp8(format, vm_f32(at, 0)) << 8 | to_fp8(format, vm_f32(at, 1)));
}

VM_INLINE void widen_fp8_pair(vm_lane at, float_format format) {
  uint32_t upper = f16_from_f32(float_widen(format, vm_u32(at, 0) >> 8));
  vm_set_u32(at, 0, join_halves(upper, f16_from_f32(float_widen(format, vm_u32(at, 0)))));
}

VM_INLINE uint32_t tf32_away(uint32_t bits) {
  return (bits + (float_is_nan(FORMAT_F32, bits) ? 0 : 0x1000)) & 0xFFFFE000;
}

VM_VECTOR_HANDLER(to_e4m3x2, set_fp8_pair(at, FORMAT_E4M3));
VM_VECTOR_HANDLER(to_e5m2x2, set_fp8_pair(at, FORMAT_E5M2));
VM_VECTOR_HANDLER(from_e4m3x2, widen_fp8_pair(at, FORMAT_E4M3));
VM_VECTOR_HANDLER(from_e5m2x2, widen_fp8_pair(at, FORMAT_E5M2));
VM_VECTOR_HANDLER(to_tf32, vm_set_u32(at, 0, tf32_away(vm_u32(at, 0))));
VM_VECTOR_HANDLER(f64_rni, vm_set_u64(at, 0, quieted(rint(vm_f64(at, 0)))));
VM_VECTOR_HANDLER(f64_rzi, vm_set_u64(at, 0, quieted(trunc(vm_f64(at, 0)))));
VM_VECTOR_HANDLER(f64_rmi, vm_set_u64(at, 0, quieted(floor(vm_f64(at, 0)))));
VM_INLINE int32_t clamped_under_32(vm_lane at, float whole) {
  uint64_t type = UINT64_C(1) << form_at(at).type;
  int32_t count = type & ANY_16 ? 65536 : 256;
  int32_t lowest = type & (TYPE_BIT(S8) | TYPE_BIT(S16)) ? -count / 2 : 0;
  int32_t value = clamped_s32(whole);
  value = value > lowest ? value : lowest;
  return value < lowest + count ? value : lowest + count - 1;
}

static int64_t clamped_s64(double value) {
  return value >= 0x1p63 ? INT64_MAX : value > -0x1p63 ? (int64_t)value : INT64_MIN;
}

VM_VECTOR_HANDLER(f32_rni_narrow, vm_set_s32(at, 0, clamped_under_32(at, rintf(vm_f32(at, 0)))));
VM_VECTOR_HANDLER(f32_rzi_narrow, vm_set_s32(at, 0, clamped_under_32(at, vm_f32(at, 0))));
VM_SCALAR_HANDLER(f32_rzi_s64, vm_set_s64(at, 0, clamped_s64((double)vm_f32(at, 0))));
VM_SCALAR_HANDLER(f64_rzi_s64, vm_set_s64(at, 0, clamped_s64(vm_f64(at, 0))));
VM_VECTOR_HANDLER(f32_rni_s32, vm_set_s32(at, 0, clamped_s32(rintf(vm_f32(at, 0)))));
VM_VECTOR_HANDLER(f32_rzi_s32, vm_set_s32(at, 0, clamped_s32(vm_f32(at, 0))));
VM_VECTOR_HANDLER(f32_rmi_s32, vm_set_s32(at, 0, clamped_s32(floorf(flushed_source(at, 0)))));
VM_VECTOR_HANDLER(f32_rzi_u32, vm_set_u32(at, 0, clamped_u32(vm_f32(at, 0))));
VM_VECTOR_HANDLER(f64_rni_s32, vm_set_s32(at, 0, clamped_s32_from_f64(rint(vm_f64(at, 0)))));
VM_VECTOR_HANDLER(f64_rzi_s32, vm_set_s32(at, 0, clamped_s32_from_f64(vm_f64(at, 0))));
VM_VECTOR_HANDLER(f32_rni, set_modified_f32(at, rintf(vm_f32(at, 0))));
VM_VECTOR_HANDLER(f32_rzi, set_modified_f32(at, truncf(vm_f32(at, 0))));
VM_VECTOR_HANDLER(f32_rmi, set_modified_f32(at, floorf(flushed_source(at, 0))));
VM_VECTOR_HANDLER(f32_rpi, set_modified_f32(at, ceilf(flushed_source(at, 0))));
VM_VECTOR_HANDLER(copy_32, vm_set_u32(at, 0, vm_u32(at, 0)));
VM_VECTOR_HANDLER(f32_to_f32, set_modified_f32(at, vm_f32(at, 0)));
VM_VECTOR_HANDLER(f32_to_f64, vm_set_f64(at, 0, (double)vm_f32(at, 0)));
VM_VECTOR_HANDLER(f64_to_f32, vm_set_f32(at, 0, (float)vm_f64(at, 0)));
VM_VECTOR_HANDLER(flushed_f32_to_f64,
                  vm_set_f64(at, 0, (double)f32_from_bits(f32_result(flushed_source(at, 0)))));
VM_VECTOR_HANDLER(f64_to_flushed_f32, vm_set_u32(at, 0, narrowed_and_flushed(vm_f64(at, 0))));
VM_VECTOR_HANDLER(f64_rzi_u32, vm_set_u32(at, 0, clamped_u32_from_f64(vm_f64(at, 0))));
VM_VECTOR_HANDLER(from_f16, vm_set_u32(at, 0, f32_result(f16_to_f32(vm_u32(at, 0)))));
VM_VECTOR_HANDLER(from_bf16, vm_set_f32(at, 0, bf16_to_f32(vm_u32(at, 0))));
VM_VECTOR_HANDLER(to_f16, vm_set_u32(at, 0, f16_from_f32(vm_f32(at, 0))));
VM_VECTOR_HANDLER(to_bf16, vm_set_u32(at, 0, bf16_from_f32(vm_f32(at, 0))));
VM_VECTOR_HANDLER(to_f16x2, vm_set_u32(at, 0,
                                       join_halves(f16_from_f32(vm_f32(at, 0)),
                                                   f16_from_f32(vm_f32(at, 1)))));
VM_VECTOR_HANDLER(to_bf16x2, vm_set_u32(at, 0,
                                        join_halves(bf16_from_f32(vm_f32(at, 0)),
                                                    bf16_from_f32(vm_f32(at, 1)))));

typedef struct {
  uint64_t results; // Of TYPE_BIT.
  uint64_t sources;
  ptx_rounding rounding;
  uint32_t flags; // That the loop can honour.
  const vm_lane_handler *handler;
} conversion;

#define UNDER_32 (TYPE_BIT(U8) | TYPE_BIT(S8) | ANY_16)
#define FITS_S32 (UNDER_32 | TYPE_BIT(S32))
#define FTZ_SAT (PTX_FLAG_FTZ | PTX_FLAG_SAT)

static const conversion CONVERSIONS[] = {
    {UNDER_32 | ANY_32, UNDER_32 | ANY_32, PTX_ROUND_NONE, 0, &narrow_to_narrow},
    {UNDER_32 | ANY_32, ANY_64, PTX_ROUND_NONE, 0, &long_to_narrow},
    {ANY_64, ANY_64, PTX_ROUND_NONE, 0, &long_to_long},
    {ANY_64, TYPE_BIT(U32), PTX_ROUND_NONE, 0, &u32_to_long},
    {ANY_64, TYPE_BIT(S32), PTX_ROUND_NONE, 0, &s32_to_long},
    {ANY_64, UNDER_32, PTX_ROUND_NONE, 0, &narrow_to_long},
    {TYPE_BIT(F16), FITS_S32, PTX_ROUND_RN, 0, &narrow_to_f16},
    {TYPE_BIT(F32), FITS_S32, PTX_ROUND_RN, PTX_FLAG_FTZ, &narrow_to_f32},
    {TYPE_BIT(F64), FITS_S32, PTX_ROUND_RN, 0, &narrow_to_f64},
    {TYPE_BIT(F32), TYPE_BIT(U32), PTX_ROUND_RN, PTX_FLAG_FTZ, &u32_to_f32},
    {TYPE_BIT(F64), TYPE_BIT(U32), PTX_ROUND_RN, 0, &u32_to_f64},
    {TYPE_BIT(F32), TYPE_BIT(S64), PTX_ROUND_RN, PTX_FLAG_FTZ, &s64_to_f32},
    {TYPE_BIT(F64), TYPE_BIT(S64), PTX_ROUND_RN, 0, &s64_to_f64},
    {TYPE_BIT(F32), TYPE_BIT(U64), PTX_ROUND_RN, PTX_FLAG_FTZ, &u64_to_f32},
    {TYPE_BIT(F64), TYPE_BIT(U64), PTX_ROUND_RN, 0, &u64_to_f64},
    {UNDER_32, TYPE_BIT(F32), PTX_ROUND_RNI, FTZ_SAT, &f32_rni_narrow},
    {UNDER_32, TYPE_BIT(F32), PTX_ROUND_RZI, FTZ_SAT, &f32_rzi_narrow},
    {TYPE_BIT(S64), TYPE_BIT(F32), PTX_ROUND_RZI, FTZ_SAT, &f32_rzi_s64},
    {TYPE_BIT(S64), TYPE_BIT(F64), PTX_ROUND_RZI, PTX_FLAG_SAT, &f64_rzi_s64},
    {TYPE_BIT(S32), TYPE_BIT(F32), PTX_ROUND_RNI, FTZ_SAT, &f32_rni_s32},
    {TYPE_BIT(S32), TYPE_BIT(F32), PTX_ROUND_RZI, FTZ_SAT, &f32_rzi_s32},
    {TYPE_BIT(S32), TYPE_BIT(F32), PTX_ROUND_RMI, FTZ_SAT, &f32_rmi_s32},
    {TYPE_BIT(U32), TYPE_BIT(F32), PTX_ROUND_RZI, FTZ_SAT, &f32_rzi_u32},
    {TYPE_BIT(S32), TYPE_BIT(F64), PTX_ROUND_RNI, PTX_FLAG_SAT, &f64_rni_s32},
    {TYPE_BIT(S32), TYPE_BIT(F64), PTX_ROUND_RZI, PTX_FLAG_SAT, &f64_rzi_s32},
    {TYPE_BIT(F32), TYPE_BIT(F32), PTX_ROUND_RNI, FTZ_SAT, &f32_rni},
    {TYPE_BIT(F32), TYPE_BIT(F32), PTX_ROUND_RZI, FTZ_SAT, &f32_rzi},
    {TYPE_BIT(F32), TYPE_BIT(F32), PTX_ROUND_RMI, FTZ_SAT, &f32_rmi},
    {TYPE_BIT(F32), TYPE_BIT(F32), PTX_ROUND_RPI, FTZ_SAT, &f32_rpi},
    {TYPE_BIT(F32), TYPE_BIT(F32), PTX_ROUND_NONE, 0, &copy_32},
    {TYPE_BIT(F32), TYPE_BIT(F32), PTX_ROUND_NONE, FTZ_SAT, &f32_to_f32},
    {TYPE_BIT(F64), TYPE_BIT(F64), PTX_ROUND_NONE, 0, &long_to_long},
    {TYPE_BIT(F64), TYPE_BIT(F32), PTX_ROUND_NONE, 0, &f32_to_f64},
    {TYPE_BIT(F32), TYPE_BIT(F64), PTX_ROUND_RN, 0, &f64_to_f32},
    {TYPE_BIT(F64), TYPE_BIT(F32), PTX_ROUND_NONE, PTX_FLAG_FTZ, &flushed_f32_to_f64},
    {TYPE_BIT(F32), TYPE_BIT(F64), PTX_ROUND_RN, PTX_FLAG_FTZ, &f64_to_flushed_f32},
    {TYPE_BIT(U32), TYPE_BIT(F64), PTX_ROUND_RZI, PTX_FLAG_SAT, &f64_rzi_u32},
    {TYPE_BIT(F32), TYPE_BIT(F16), PTX_ROUND_NONE, PTX_FLAG_FTZ, &from_f16},
    {TYPE_BIT(F32), TYPE_BIT(BF16), PTX_ROUND_NONE, 0, &from_bf16},
    {TYPE_BIT(F16), TYPE_BIT(F32), PTX_ROUND_RN, PTX_FLAG_FTZ, &to_f16},
    {TYPE_BIT(BF16), TYPE_BIT(F32), PTX_ROUND_RN, 0, &to_bf16},
    {TYPE_BIT(F16X2), TYPE_BIT(F32), PTX_ROUND_RN, 0, &to_f16x2},
    {TYPE_BIT(BF16X2), TYPE_BIT(F32), PTX_ROUND_RN, 0, &to_bf16x2},
    {TYPE_BIT(E4M3X2), TYPE_BIT(F32), PTX_ROUND_RN, PTX_FLAG_SATFINITE, &to_e4m3x2},
    {TYPE_BIT(E5M2X2), TYPE_BIT(F32), PTX_ROUND_RN, PTX_FLAG_SATFINITE, &to_e5m2x2},
    {TYPE_BIT(F16X2), TYPE_BIT(E4M3X2), PTX_ROUND_RN, 0, &from_e4m3x2},
    {TYPE_BIT(F16X2), TYPE_BIT(E5M2X2), PTX_ROUND_RN, 0, &from_e5m2x2},
    {TYPE_BIT(TF32), TYPE_BIT(F32), PTX_ROUND_RNA, 0, &to_tf32},
    {TYPE_BIT(F64), TYPE_BIT(F64), PTX_ROUND_RNI, 0, &f64_rni},
    {TYPE_BIT(F64), TYPE_BIT(F64), PTX_ROUND_RZI, 0, &f64_rzi},
    {TYPE_BIT(F64), TYPE_BIT(F64), PTX_ROUND_RMI, 0, &f64_rmi},
};

static uint8_t unused_bits(ptx_type type) {
  return (uint8_t)(32 - min_u64(ptx_type_bits(type), 32));
}

static bool serves(const conversion *entry, ops_form form) {
  return (entry->results >> form.type & 1) && (entry->sources >> form.source_type & 1) &&
         entry->rounding == form.rounding && (form.flags & ~entry->flags) == 0;
}

bool ops_bind_vector_convert(ops_form form, vm_binding *binding) {
  // Widening a bf16 is a shift, whatever rounding is named.
  if (form.type == PTX_TYPE_F32 && form.source_type == PTX_TYPE_BF16 &&
      form.rounding <= PTX_ROUND_RP)
    form.rounding = PTX_ROUND_NONE;
  for (size_t i = 0; i < COUNT_OF(CONVERSIONS); i++) {
    if (!serves(&CONVERSIONS[i], form)) continue;
    if (!type_is_float(form.source_type)) {
      extensions sides = {.detail = 0};
      sides.source_unused = unused_bits(form.source_type);
      sides.source_signed = type_is_signed(form.source_type);
      sides.result_unused = unused_bits(form.type);
      sides.result_signed = type_is_signed(form.type);
      binding->detail = sides.detail;
    }
    return bind_lanes(binding, CONVERSIONS[i].handler);
  }
  return false;
}
