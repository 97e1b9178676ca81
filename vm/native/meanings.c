// One line for each form. Sources of 8 or 16 bits arrive extended by their type, and those of .ftz
// flushed. Halves are computed as f32.
#include "vm/native/meanings.h"

#include "vm/ops/ops.h"

typedef struct row {
  ptx_opcode opcode;
  ptx_mode mode;    // PTX_MODE_NONE matches any.
  uint64_t types;   // Of TYPE_BIT, for the instruction's first type.
  uint64_t sources; // For its last; 0 where that is the same.
  uint32_t needs;   // The flags that it must have, and those that it may.
  uint32_t allows;
  unsigned traits;
  const char *formula;
  const char *second; // The next result, or for f32 the `doubled`.
} row;

#define T(name) TYPE_BIT(name)
#define NARROW (T(U8) | T(S8) | ANY_16 | ANY_32)
#define WHOLE (NARROW | ANY_64)
enum {
  FTZ = PTX_FLAG_FTZ,
  SAT = PTX_FLAG_SAT,
  APPROX = PTX_FLAG_APPROX,
  FLOATING = VM_TAKES_ANY_NAN | VM_GIVES_ANY_NAN,
};

#define PLAIN(op, mode, types, formula)                                                            \
  { PTX_OP_##op, PTX_MODE_##mode, types, 0, 0, 0, 0, formula, NULL }
#define SLOW(op, mode, types, formula)                                                             \
  { PTX_OP_##op, PTX_MODE_##mode, types, 0, 0, 0, VM_SCALAR_ONLY, formula, NULL }
#define FLAGGED(op, mode, types, flag, ...)                                                        \
  { PTX_OP_##op, PTX_MODE_##mode, types, 0, PTX_FLAG_##flag, 0, 0, __VA_ARGS__ }
#define CARRYING(op, mode, types, terms, flag)                                                     \
  PLAIN(op, mode, types, "add(add(" terms ")," flag ")"),                                          \
      FLAGGED(op, mode, types, CC, "add(add(" terms ")," flag ")", "carry(" terms "," flag ")")
#define F32(op, ...)                                                                               \
  { PTX_OP_##op, PTX_MODE_NONE, T(F32), 0, 0, FTZ | SAT, FLOATING, __VA_ARGS__ }
#define F64(op, formula)                                                                           \
  { PTX_OP_##op, PTX_MODE_NONE, T(F64), 0, 0, 0, VM_ESCAPES_NANS, formula, NULL }
#define UNIT(op, flags, traits, formula)                                                           \
  { PTX_OP_##op, PTX_MODE_NONE, T(F32), 0, APPROX, flags, FLOATING | (traits), formula, NULL }
#define CVT(to, from, allows, traits, formula)                                                     \
  { PTX_OP_CVT, PTX_MODE_NONE, to, from, 0, allows, traits, formula, NULL }
#define FLAGGED_CVT(to, from, flag, traits, formula)                                               \
  { PTX_OP_CVT, PTX_MODE_NONE, to, from, PTX_FLAG_##flag, 0, traits, formula, NULL }
#define DOT(op, mode, a, b, formula)                                                               \
  { PTX_OP_##op, PTX_MODE_##mode, T(a), T(b), 0, 0, 0, formula, NULL }
#define HALF(op, types, formula) PLAIN(op, NONE, types, formula)
#define HALVES (ANY_F16 | ANY_BF16)

// The formula gives a NaN for a subnormal, huge or special operand, and so leaves it to the
// handler.
#define ORDINARY(op, flag, traits, ...)                                                            \
  {                                                                                                \
    PTX_OP_##op, PTX_MODE_NONE, T(F32), 0, flag, FTZ,                                              \
        VM_TAKES_ANY_NAN | VM_ESCAPES_NANS | (traits), __VA_ARGS__                                 \
  }
#define ORDINARY_F64(op, flags, formula)                                                           \
  { PTX_OP_##op, PTX_MODE_NONE, T(F64), 0, flags, 0, VM_ESCAPES_NANS, formula, NULL }

// clang-format off
static const row ROWS[] = {
    PLAIN(ADD, NONE, WHOLE, "add(a,b)"),
    PLAIN(SUB, NONE, WHOLE, "sub(a,b)"),
    PLAIN(NEG, NONE, WHOLE, "sub(0,a)"),
    PLAIN(ABS, NONE, WHOLE, "magnitude(a)"),
    PLAIN(MIN, NONE, WHOLE, "#min(a,b)"),
    PLAIN(MAX, NONE, WHOLE, "#max(a,b)"),
    PLAIN(MUL, LO, WHOLE, "mul(a,b)"),
    PLAIN(MAD, LO, WHOLE, "add(mul(a,b),c)"),
    PLAIN(MUL, WIDE, ANY_16, "mul(a,b)"),
    PLAIN(MAD, WIDE, ANY_16, "add(mul(a,b),c)"),
    PLAIN(MUL, HI, ANY_16, "#shr(mul(a,b),16)"),
    PLAIN(MUL, HI, ANY_32, "#high32(a,b)"),
    PLAIN(MAD, HI, ANY_32, "add(#high32(a,b),c)"),
    PLAIN(MUL, HI, ANY_64, "#high64(a,b)"),
    PLAIN(MAD, HI, ANY_64, "add(#high64(a,b),c)"),
    PLAIN(MUL24, LO, ANY_32, "mul(#shr(shl(a,8),8),#shr(shl(b,8),8))"),
    PLAIN(SAD, NONE, ANY_32, "add(sub(#max(a,b),#min(a,b)),c)"),
    DOT(DP4A, NONE, U32, U32, "add(c,dot4(ubyte(a,24),ubyte(a,16),ubyte(a,8),ubyte(a,0),b))"),
    DOT(DP4A, NONE, S32, S32, "add(c,dot4(sbyte(a,24),sbyte(a,16),sbyte(a,8),sbyte(a,0),b))"),
    DOT(DP2A, LO, U32, U32, "add(c,add(mul(and(a,0xFFFF),ubyte(b,24)),mul(ushr(a,16),ubyte(b,16))))"),
    DOT(DP2A, HI, U32, U32, "add(c,add(mul(and(a,0xFFFF),ubyte(b,8)),mul(ushr(a,16),ubyte(b,0))))"),
    PLAIN(DIV, NONE, NARROW, "select(b,#quotient(a,b),-1)"),
    PLAIN(REM, NONE, NARROW, "select(b,sub(a,mul(#quotient(a,b),b)),-1)"),
    SLOW(DIV, NONE, ANY_64, "select(b,#quotient64(a,b),-1)"),
    SLOW(REM, NONE, ANY_64, "select(b,sub(a,mul(#quotient64(a,b),b)),-1)"),
    FLAGGED(ADD, NONE, WHOLE, CC, "add(a,b)", "ult(add(a,b),a)"),
    FLAGGED(SUB, NONE, WHOLE, CC, "sub(a,b)", "uge(a,b)"),
    FLAGGED(MAD, LO, WHOLE, CC, "add(mul(a,b),c)", "ult(add(mul(a,b),c),c)"),
    FLAGGED(MAD, HI, ANY_32, CC, "add(#high32(a,b),c)", "ult(add(#high32(a,b),c),c)"),
    FLAGGED(MAD, HI, ANY_64, CC, "add(#high64(a,b),c)", "ult(add(#high64(a,b),c),c)"),
    CARRYING(ADDC, NONE, WHOLE, "a,b", "c"),
    CARRYING(SUBC, NONE, WHOLE, "a,not(b)", "c"),
    CARRYING(MADC, LO, WHOLE, "mul(a,b),c", "d"),
    CARRYING(MADC, HI, ANY_32, "#high32(a,b),c", "d"),
    CARRYING(MADC, HI, ANY_64, "#high64(a,b),c", "d"),

    PLAIN(AND, NONE, WHOLE | T(PRED), "and(a,b)"),
    PLAIN(OR, NONE, WHOLE | T(PRED), "or(a,b)"),
    PLAIN(XOR, NONE, WHOLE | T(PRED), "xor(a,b)"),
    PLAIN(NOT, NONE, WHOLE, "not(a)"),
    PLAIN(NOT, NONE, T(PRED), "eq(a,0)"),
    PLAIN(CNOT, NONE, WHOLE, "eq(a,0)"),
    PLAIN(SHL, NONE, NARROW, "left32(a,b)"),
    PLAIN(SHR, NONE, NARROW, "#right32(a,b)"),
    PLAIN(SHR, NONE, T(S64), "sshr(a,umin(b,63))"),
    PLAIN(SHR, NONE, ANY_64, "uright64(a,b)"),
    FLAGGED(SHF, WRAP, ANY_32, LEFT, "fshl(b,a,c)", NULL),
    FLAGGED(SHF, CLAMP, ANY_32, LEFT, "select(ult(c,32),fshl(b,a,c),a)", NULL),
    PLAIN(SHF, WRAP, ANY_32, "fshr(b,a,c)"),
    PLAIN(SHF, CLAMP, ANY_32, "select(ult(c,32),fshr(b,a,c),b)"),
    PLAIN(LOP3, NONE, ANY_32, "bits(a,bits(b,by_table(c,d,6),by_table(c,d,4)),"
                              "bits(b,by_table(c,d,2),by_table(c,d,0)))"),
    PLAIN(POPC, NONE, WHOLE, "u32(ctpop(a))"),
    PLAIN(CLZ, NONE, WHOLE, "u32(ctlz(a))"),
    PLAIN(BREV, NONE, WHOLE, "bitreverse(a)"),
    PLAIN(BFIND, NONE, T(U32), "sub(31,ctlz(a))"),
    FLAGGED(BFIND, NONE, T(U32), SHIFTAMT, "select(a,ctlz(a),-1)", NULL),
    PLAIN(BFE, NONE, T(U32), "and(uright32(a,and(b,0xFF)),ones(and(c,0xFF)))"),
    PLAIN(BFE, NONE, T(S32), "f=ones(and(c,0xFF));s=xor(f,ushr(f,1));"
                             "sub(xor(and(sright32(a,and(b,0xFF)),f),s),s)"),
    PLAIN(BFI, NONE, ANY_32, "p=and(c,0xFF);bits(left32(ones(and(d,0xFF)),p),shl(a,and(p,31)),b)"),
    PLAIN(BFE, NONE, T(U64), "and(uright64(a,b),not(left64(u64(-1),c)))"),
    PLAIN(BFI, NONE, ANY_64, "bits(left64(not(left64(u64(-1),d)),c),shl(a,and(c,63)),b)"),
    PLAIN(BMSK, CLAMP, ANY_32, "left32(ones(b),a)"),
    PLAIN(PRMT, NONE, ANY_32, "or(or(picked_byte(a,b,c),shl(picked_byte(a,b,ushr(c,4)),8)),"
                              "or(shl(picked_byte(a,b,ushr(c,8)),16),shl(picked_byte(a,b,ushr(c,12)),24)))"),
    {PTX_OP_SELP, PTX_MODE_NONE, UINT64_MAX, 0, 0, 0, VM_PASSES_NANS, "select(c,a,b)", NULL},

    F32(ADD, "fadd(a,b)", NULL),
    F32(SUB, "fsub(a,b)", NULL),
    F32(MUL, "fmul(a,b)", "fmul(fmul(a,2p0),b)"),
    F32(FMA, "fma(a,b,c)", "select(and(folt(fabs(a),1p126),folt(fabs(c),1p126)),"
                           "fma(fmul(a,2p0),b,fmul(c,2p0)),1p0)"),
    F32(DIV, "fdiv(a,b)", "fdiv(fmul(a,2p0),b)"),
    F32(RCP, "fdiv(1p0,a)", "fdiv(2p0,a)"),
    F32(SQRT, "sqrt(a)", NULL),
    F32(ABS, "fabs(a)", NULL),
    F32(NEG, "fneg(a)", NULL),
    F32(MIN, "least(a,b)", NULL),
    F32(MAX, "greatest(a,b)", NULL),
    PLAIN(COPYSIGN, NONE, T(F32), "bits(0x80000000,a,b)"),
    PLAIN(COPYSIGN, NONE, T(F64), "or(and(a,0x8000000000000000),and(b,0x7FFFFFFFFFFFFFFF))"),
    F64(ADD, "fadd(a,b)"),
    F64(SUB, "fsub(a,b)"),
    F64(MUL, "fmul(a,b)"),
    F64(FMA, "fma(a,b,c)"),
    F64(DIV, "fdiv(a,b)"),
    F64(RCP, "fdiv(1p0,a)"),
    F64(SQRT, "sqrt(a)"),
    F64(ABS, "fabs(a)"),
    F64(NEG, "fneg(a)"),
    F64(MIN, "least(a,b)"),
    F64(MAX, "greatest(a,b)"),
    HALF(ADD, HALVES, "fadd(a,b)"),
    HALF(SUB, HALVES, "fsub(a,b)"),
    HALF(MUL, HALVES, "fmul(a,b)"),
    HALF(FMA, ANY_F16, "small_fma_to_odd(a,b,c)"),
    HALF(FMA, ANY_BF16, "fma_to_odd(a,b,c)"),
    HALF(ABS, HALVES, "fabs(a)"),
    HALF(NEG, HALVES, "fneg(a)"),
    HALF(MIN, HALVES, "least(a,b)"),
    HALF(MAX, HALVES, "greatest(a,b)"),

    ORDINARY(RCP, APPROX, VM_IGNORES_FTZ, "unit_rcp(a)", NULL),
    ORDINARY(DIV, APPROX, 0, "fmul(a,unit_rcp(b))", "fmul(fmul(a,2p0),unit_rcp(b))"),
    ORDINARY(DIV, PTX_FLAG_FULL, 0, "fmul(a,unit_rcp(b))", "fmul(fmul(a,2p0),unit_rcp(b))"),
    ORDINARY(RSQRT, APPROX, VM_IGNORES_FTZ, "unit_rsqrt(a)", NULL),
    ORDINARY(SQRT, APPROX, VM_IGNORES_FTZ, "unit_sqrt(a)", NULL),
    ORDINARY(LG2, APPROX, VM_IGNORES_FTZ, "unit_lg2(a)", NULL),
    ORDINARY_F64(RCP, APPROX | FTZ, "unit_rcp_f64(a)"),
    ORDINARY_F64(RSQRT, APPROX | FTZ, "unit_rsqrt_f64(a)"),
    ORDINARY_F64(RSQRT, APPROX, "y=unit_rsqrt_f64(a);e=fma(a,fneg(fmul(y,y)),1p0);fma(fma(e,3p-3,1p-1),fmul(y,e),y)"),
    UNIT(EX2, 0, 0, "s=folt(a,-126p0);y=unit_ex2(select(s,fmul(a,1p-1),a));fmul(y,select(s,y,1p0))"),
    UNIT(EX2, FTZ, VM_IGNORES_FTZ, "unit_ex2(a)"),
    UNIT(SIN, FTZ, VM_IGNORES_FTZ, "xor(unit_wave(a,0),and(a,0x80000000))"),
    UNIT(COS, FTZ, VM_IGNORES_FTZ, "unit_wave(a,1)"),
    UNIT(TANH, 0, 0, "unit_tanh(a)"),

    CVT(ANY_64, WHOLE, 0, 0, "#64(a)"),
    CVT(NARROW, WHOLE, 0, 0, "u32(a)"),
    CVT(T(BF16), T(U8) | T(S8) | ANY_16, 0, 0, "to_bf16(#_to_f32(a))"),
    CVT(T(F32), WHOLE, FTZ, 0, "#_to_f32(a)"),
    CVT(T(F64), WHOLE, 0, 0, "#_to_f64(a)"),
    CVT(T(F16), NARROW, 0, 0, "to_f16(#_to_f32(a))"),
    CVT(T(S32), T(F32), FTZ | SAT, VM_TAKES_ANY_NAN,
        "select(foge(a,1p31),0x7FFFFFFF,select(fogt(a,-1p31),f_to_s32(a),select(funo(a,a),0,0x80000000)))"),
    CVT(T(U32), T(F32), FTZ | SAT, VM_TAKES_ANY_NAN, "select(foge(a,1p32),-1,select(fogt(a,0),f_to_u32(a),0))"),
    CVT(T(U16), T(F32), FTZ | SAT, VM_TAKES_ANY_NAN, "select(foge(a,1p16),-1,select(fogt(a,0),f_to_s32(a),0))"),
    CVT(T(U8), T(F32), FTZ | SAT, VM_TAKES_ANY_NAN, "select(foge(a,1p8),-1,select(fogt(a,0),f_to_s32(a),0))"),
    CVT(T(S32), T(F64), SAT, 0, "select(foge(a,1p31),0x7FFFFFFF,select(fogt(a,-1p31),f_to_s32(a),0x80000000))"),
    CVT(T(S64), T(F32) | T(F64), FTZ | SAT, 0,
        "select(foge(a,1p63),0x7FFFFFFFFFFFFFFF,select(fogt(a,-1p63),f_to_s64(a),0x8000000000000000))"),
    CVT(T(U32), T(F64), SAT, 0, "select(foge(a,1p32),-1,select(fogt(a,0),f_to_u32(a),select(funo(a,a),0x80000000,0)))"),
    CVT(T(U64), T(F32) | T(F64), FTZ | SAT, 0,
        "select(foge(a,1p64),-1,select(fogt(a,0),f_to_u64(a),select(funo(a,a),u64(0x8000000000000000),0)))"),
    CVT(T(F32), T(F32), FTZ | SAT, FLOATING, "a"),
    CVT(T(F64), T(F64), 0, VM_ESCAPES_NANS, "a"),
    CVT(T(F64), T(F32), FTZ, VM_ESCAPES_NANS, "f64(a)"),
    CVT(T(F32), T(F64), 0, VM_ESCAPES_NANS, "f64_to_f32(a)"),
    FLAGGED_CVT(T(F32), T(F64), FTZ, VM_ESCAPES_NANS | VM_IGNORES_FTZ, "flush_or_escape(f64_to_f32(a))"),
    CVT(T(F32), T(F16), 0, VM_GIVES_ANY_NAN, "from_f16(a)"),
    CVT(T(F32), T(BF16), 0, 0, "shl(a,16)"),
    CVT(T(F16), T(F32), 0, VM_TAKES_ANY_NAN, "to_f16(a)"),
    CVT(T(BF16), T(F32), 0, VM_TAKES_ANY_NAN, "to_bf16(a)"),
    CVT(T(F16X2), T(F32), 0, VM_TAKES_ANY_NAN, "or(shl(to_f16(a),16),to_f16(b))"),
    FLAGGED_CVT(T(E4M3X2), T(F32), SATFINITE, VM_TAKES_ANY_NAN, "or(shl(to_e4m3(a),8),to_e4m3(b))"),
    FLAGGED_CVT(T(E5M2X2), T(F32), SATFINITE, VM_TAKES_ANY_NAN, "or(shl(to_e5m2(a),8),to_e5m2(b))"),
    CVT(T(F16X2), T(E4M3X2), 0, 0, "or(shl(e4m3_to_f16(ushr(a,8)),16),e4m3_to_f16(a))"),
    CVT(T(F16X2), T(E5M2X2), 0, 0, "or(shl(e5m2_to_f16(ushr(a,8)),16),e5m2_to_f16(a))"),
    CVT(T(BF16X2), T(F32), 0, VM_TAKES_ANY_NAN, "or(shl(to_bf16(a),16),to_bf16(b))"),
};

// Integers, then floats.
static const char *const COMPARISONS[][2] = {
    [PTX_CMP_EQ] = {"eq(a,b)", "foeq(a,b)"},  [PTX_CMP_NE] = {"ne(a,b)", "fone(a,b)"},
    [PTX_CMP_LT] = {"#lt(a,b)", "folt(a,b)"}, [PTX_CMP_LE] = {"#le(a,b)", "fole(a,b)"},
    [PTX_CMP_GT] = {"#gt(a,b)", "fogt(a,b)"}, [PTX_CMP_GE] = {"#ge(a,b)", "foge(a,b)"},
    [PTX_CMP_LO] = {"#lt(a,b)"},              [PTX_CMP_LS] = {"#le(a,b)"},
    [PTX_CMP_HI] = {"#gt(a,b)"},              [PTX_CMP_HS] = {"#ge(a,b)"},
    [PTX_CMP_EQU] = {NULL, "fueq(a,b)"},      [PTX_CMP_NEU] = {NULL, "fune(a,b)"},
    [PTX_CMP_LTU] = {NULL, "fult(a,b)"},      [PTX_CMP_LEU] = {NULL, "fule(a,b)"},
    [PTX_CMP_GTU] = {NULL, "fugt(a,b)"},      [PTX_CMP_GEU] = {NULL, "fuge(a,b)"},
    [PTX_CMP_NUM] = {NULL, "ford(a,b)"},      [PTX_CMP_NAN] = {NULL, "funo(a,b)"},
};

// f32 with .rz, .rm and .rp. A product alone keeps the sign of its zero.
static const struct {
  ptx_opcode opcode;
  const char *formulas[3];
} DIRECTED[] = {
    {PTX_OP_ADD, {"fma_to_zero(a,1p0,b)", "fma_down(a,1p0,b)", "fma_up(a,1p0,b)"}},
    {PTX_OP_MUL, {"fma_to_zero(a,b,0x80000000)", "fma_down(a,b,0)", "fma_up(a,b,0x80000000)"}},
    {PTX_OP_FMA, {"fma_to_zero(a,b,c)", "fma_down(a,b,c)", "fma_up(a,b,c)"}},
};

static const char *const TO_WHOLE[] = {
    [PTX_ROUND_RNI] = "rint(a)", [PTX_ROUND_RZI] = "trunc(a)",
    [PTX_ROUND_RMI] = "floor(a)", [PTX_ROUND_RPI] = "ceil(a)", [PTX_ROUND_RS] = NULL,
};

static const char *const RESULTS[PTX_TYPE_COUNT] = {
    [PTX_TYPE_U8] = "u32(u8(a))", [PTX_TYPE_S8] = "s32(s8(a))",
    [PTX_TYPE_U16] = "u32(u16(a))", [PTX_TYPE_S16] = "s32(s16(a))",
};
// clang-format on

static const row *find_row(ops_form form) {
  for (const row *r = ROWS; r < ROWS + COUNT_OF(ROWS); r++) {
    bool mode_fits =
        r->mode == form.mode || (r->mode == PTX_MODE_NONE && form.opcode != PTX_OP_PRMT);
    bool types_fit =
        (r->types >> form.type & 1) &&
        (r->sources != 0 ? r->sources >> form.source_type & 1 : form.source_type == form.type);
    if (r->opcode == form.opcode && mode_fits && types_fit && (form.flags & ~r->allows) == r->needs)
      return r;
  }
  return NULL;
}

static vm_meaning of_packing(const vm_ir_op *op) {
  bool wide = ptx_type_bits(op->instruction->type) == 64;
  if (op->result_count + op->source_count != 3 || ptx_type_bits(op->instruction->type) < 32)
    return (vm_meaning){0};
  if (op->result_count == 2)
    return (vm_meaning){.formulas = {"u32(a)", wide ? "u32(ushr(a,32))" : "ushr(a,16)"}};
  return (vm_meaning){.formulas = {wide ? "or(shl(u64(b),32),a)" : "or(shl(b,16),and(a,0xFFFF))"}};
}

static vm_meaning of_directed(ops_form form) {
  if (form.type != PTX_TYPE_F32 || (form.flags & ~FTZ) != 0) return (vm_meaning){0};
  for (size_t i = 0; i < COUNT_OF(DIRECTED); i++) {
    if (DIRECTED[i].opcode != form.opcode) continue;
    const char *formula = DIRECTED[i].formulas[form.rounding - PTX_ROUND_RZ];
    if (form.flags == 0) return (vm_meaning){.formulas = {formula}, .traits = FLOATING};
    return (vm_meaning){.formulas = {formula},
                        .before = "flush(a)",
                        .after = "flush_or_escape(a)",
                        .traits = FLOATING | VM_ESCAPES_NANS};
  }
  return (vm_meaning){0};
}

static bool is_half(ptx_type type) { return (HALVES >> type & 1) != 0; }

static const char *truth_in(ptx_type type, bool is_pair) {
  if (is_half(type)) return ANY_F16 >> type & 1 ? "select(a,0x3C00,0)" : "select(a,0x3F80,0)";
  if (type == PTX_TYPE_F32) return "select(a,0x3F800000,0)";
  return is_pair ? "select(a,0xFFFF,0)" : "s32(a)";
}

static vm_meaning of_comparison(const vm_ir_op *op, ops_form form) {
  bool is_float = type_is_float(form.source_type);
  bool is_pair = form.source_type == PTX_TYPE_F16X2 || form.source_type == PTX_TYPE_BF16X2;
  if (op->result_count != 1 || (is_half(form.source_type) && form.flags != 0) ||
      (is_pair && form.opcode == PTX_OP_SETP))
    return (vm_meaning){0};
  return (vm_meaning){.formulas = {COMPARISONS[op->instruction->modifiers->compare][is_float]},
                      .after = form.opcode == PTX_OP_SET ? truth_in(form.type, is_pair) : NULL,
                      .traits = form.source_type == PTX_TYPE_F32 ? VM_TAKES_ANY_NAN : 0};
}

static vm_meaning of_row(const vm_ir_op *op, ops_form form) {
  const row *r = find_row(form);
  if (r == NULL || form.rounding > PTX_ROUND_RPI) return (vm_meaning){0};
  bool is_f32 = form.type == PTX_TYPE_F32;
  vm_meaning m = {.formulas = {r->formula, is_f32 ? NULL : r->second}, .traits = r->traits};
  if (form.opcode == PTX_OP_CVT) {
    bool is_copy =
        form.type == form.source_type && form.rounding == PTX_ROUND_NONE && form.flags == 0;
    if (is_copy && type_is_float(form.type))
      return (vm_meaning){.formulas = {"a"}, .traits = VM_PASSES_NANS};
    m.rounding = TO_WHOLE[form.rounding];
    m.after = RESULTS[form.type];
  }
  if (is_f32 && (form.flags & FTZ) != 0 && (m.traits & VM_IGNORES_FTZ) == 0) {
    m.doubled = r->second;
    m.after = "flush(a)";
  }
  if (is_half(form.type) && form.opcode != PTX_OP_CVT && form.opcode != PTX_OP_SELP)
    m.after = ANY_F16 >> form.type & 1 ? "to_f16(a)" : "to_bf16(a)";
  if (is_f32 && (form.flags & SAT) != 0)
    m.after = m.after != NULL ? "saturate(flush(a))" : "saturate(a)";
  return op->result_count == 1U + (m.formulas[1] != NULL) ? m : (vm_meaning){0};
}

// An f16 or a bf16 becomes the integer that the same f32 does.
static vm_meaning of_half_to_integer(const vm_ir_op *op, ops_form form) {
  const char *widened = form.source_type == PTX_TYPE_F16 ? "from_f16(a)" : "shl(a,16)";
  form.source_type = PTX_TYPE_F32;
  vm_meaning m = (form.flags & FTZ) == 0 ? of_row(op, form) : (vm_meaning){0};
  m.before = widened;
  m.traits &= ~(unsigned)VM_TAKES_ANY_NAN;
  return m;
}

static vm_meaning of_instruction(const vm_ir_op *op) {
  ops_form form = ops_form_of(op->instruction);
  if (form.opcode == PTX_OP_MAD && type_is_float(form.type)) form.opcode = PTX_OP_FMA;
  if (form.combine != PTX_COMBINE_NONE) return (vm_meaning){0};
  if (form.opcode == PTX_OP_MOV) return of_packing(op);
  if (form.rounding == PTX_ROUND_RNA && form.type == PTX_TYPE_TF32 && form.flags == 0)
    return (vm_meaning){.formulas = {"and(select(funo(a,a),a,add(a,0x1000)),0xFFFFE000)"}};
  if (form.rounding >= PTX_ROUND_RZ && form.rounding <= PTX_ROUND_RP) return of_directed(form);
  if (form.opcode == PTX_OP_CVT && is_half(form.source_type) && !type_is_float(form.type))
    return of_half_to_integer(op, form);
  bool compares = form.opcode == PTX_OP_SETP || form.opcode == PTX_OP_SET;
  vm_meaning m = compares ? of_comparison(op, form) : of_row(op, form);
  if (form.source_type == PTX_TYPE_F32 && (form.flags & FTZ) != 0 &&
      (m.traits & VM_IGNORES_FTZ) == 0)
    m.before = "flush(a)";
  if (is_half(form.source_type) && form.opcode != PTX_OP_CVT && form.opcode != PTX_OP_SELP) {
    m.before = ANY_F16 >> form.source_type & 1 ? "from_f16(a)" : "shl(a,16)";
    if (ptx_type_bits(form.source_type) == 32) m.traits |= VM_BY_HALVES;
  }
  m.is_signed = type_is_signed(form.source_type);
  return m;
}

// The last two are given their field's shift and width as further arguments.
static const char *of_kind(const vm_ir_op *op) {
  bool adds = op->source_count == 3;
  switch (op->kind) {
  case VM_OP_MOVE: return "a";
  case VM_OP_RESIZE: return vm_is_wide(op->results[0]) ? "#64(a)" : "u32(a)";
  case VM_OP_ADD: return "add(a,b)";
  case VM_OP_SUBTRACT: return "sub(a,b)";
  case VM_OP_MULTIPLY: return adds ? "add(mul(a,b),c)" : "mul(a,b)";
  case VM_OP_MULTIPLY_WIDE: return adds ? "add(mul(#64(a),#64(b)),c)" : "mul(#64(a),#64(b))";
  case VM_OP_SHIFT_LEFT: return vm_is_wide(op->results[0]) ? "left64(a,b)" : "left32(a,b)";
  case VM_OP_COMPARE: return COMPARISONS[op->variant][false];
  case VM_OP_SELECT: return "select(a,b,c)";
  case VM_OP_NEITHER: return "eq(or(a,b),0)";
  case VM_OP_IN_RANGE: return "ult(sub(a,b),c)";
  case VM_OP_EXTRACT: return "s=sub(32,c);#shr(shl(u32(ushr(a,b)),s),s)";
  case VM_OP_INSERT: return "bits(shl(u64(ones(d)),c),shl(u64(b),c),a)";
  default: return NULL;
  }
}

vm_meaning vm_meaning_of(const vm_ir_op *op) {
  if (op->kind == VM_OP_LANES) return of_instruction(op);
  vm_field field = {.detail = op->detail};
  return (vm_meaning){.formulas = {of_kind(op)},
                      .traits = op->kind == VM_OP_MOVE ? VM_PASSES_NANS : 0,
                      .is_signed = op->kind == VM_OP_EXTRACT ? field.is_signed : op->is_signed};
}
