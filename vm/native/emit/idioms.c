// The functions of formulas that LLVM lacks. Those of floats restate vm/ops/float.h for whole
// vectors, and tests hold the two to the same bits.
#include <string.h>

#include "vm/native/emit/formula.h"
#include "vm/ops/handler.h"

enum { LANES = VM_WARP_LANES, HALF = LANES / 2 };

// Calls an intrinsic of 16 lanes on each half of those arguments that have 32.
static ll by_halves(ll_writer *w, const char *name, const ll *arguments, unsigned count) {
  ll halves[2];
  for (unsigned h = 0; h < 2; h++) {
    ll parts[LL_MOST_ARGUMENTS] = {0};
    for (unsigned i = 0; i < count; i++) {
      parts[i] = arguments[i].type.lanes == LANES ? ll_slice(w, arguments[i], h * HALF, 1, HALF)
                                                  : arguments[i];
    }
    halves[h] = ll_call(w, parts[0].type, parts, count, name);
  }
  return ll_concatenate(w, halves, 2);
}

ll ll_permute(ll_writer *w, ll lanes, ll index) {
  ll arguments[] = {ll_slice(w, lanes, 0, 1, HALF), index, ll_slice(w, lanes, HALF, 1, HALF)};
  return by_halves(w, "x86.avx512.vpermi2var.d.512", arguments, COUNT_OF(arguments));
}

ll ll_gather(ll_writer *w, ll_type element, ll base, ll index, unsigned unit, ll mask) {
  ll_type type = {element.bits, false, LANES};
  ll pointers = ll_define(w, type, "getelementptr [$u x i8], ptr $n, $v", unit,
                          ll_pointer(w, base, 0), index);
  mask = ll_coerce(w, mask, ll_integers(1, LANES));
  ll_declare(w, "declare $t @llvm.masked.gather.$m.v32p0(<32 x ptr>, i32, <32 x i1>, $t)", type,
             type, type);
  return ll_define(
      w, type, "call $t @llvm.masked.gather.$m.v32p0(<32 x ptr> $n, i32 1, $v, $t zeroinitializer)",
      type, type, pointers, mask, type);
}

static ll canonical(ll_writer *w, const ll *a) {
  return LL(w, "select(funo(a,a),b,a)", a[0], ll_gpu_nan(w));
}

// a * b + c in f32, rounded down. Elsewhere the sum of doubles and its error tell which way it
// went.
static ll fma_down(ll_writer *w, const ll *a) {
  enum { DOWN_WITHOUT_EXCEPTIONS = 9 };
  ll_type type = {32, true, (uint16_t)(a[0].type.lanes | a[1].type.lanes | a[2].type.lanes)};
  ll arguments[] = {ll_coerce(w, a[0], type), ll_coerce(w, a[1], type), ll_coerce(w, a[2], type),
                    ll_literal(32, DOWN_WITHOUT_EXCEPTIONS)};
  if (has_avx512(w) && type.lanes != 0)
    return by_halves(w, "x86.avx512.vfmadd.ps.512", arguments, 4);
  return ll_evaluate(w,
                     "p=fmul(f64(fneg(a)),f64(b));q=f64(fneg(c));s=fadd(p,q);v=fsub(s,p);"
                     "e=fadd(fsub(p,fsub(s,v)),fsub(q,v));r=f64_to_f32(s);"
                     "fneg(select(fogt(fadd(fsub(s,f64(r)),e),0),add(r,or(sshr(r,31),1)),r))",
                     false, arguments, 3);
}

// Unsigned, with junk for a divisor of 0. Doubles are exact for 32 bits, and have vector division.
static ll quotient(ll_writer *w, const ll *a) {
  bool is_plain = a[1].is_literal || (a[0].type.lanes | a[1].type.lanes) == 0;
  return ll_evaluate(
      w, is_plain ? "udiv(a,umax(b,1))" : "f_to_u32(fdiv(u_to_f64(a),u_to_f64(umax(b,1))))", false,
      a, 2);
}

static ll magnitude(ll_writer *w, const ll *a) {
  bool is_known = a[0].is_literal && a[0].number >> (a[0].type.bits - 1) == 0;
  return is_known ? a[0] : LL(w, "smax(a,sub(0,a))", a[0]);
}

static ll leading_zeros(ll_writer *w, const ll *a) {
  return ll_call(w, a[0].type, (ll[]){a[0], ll_literal(1, false)}, 2, "ctlz.$m", a[0].type);
}

static ll trailing_zeros(ll_writer *w, const ll *a) {
  return ll_call(w, a[0].type, (ll[]){a[0], ll_literal(1, false)}, 2, "cttz.$m", a[0].type);
}

// The word that has a bit for each lane of a mask.
static ll ballot(ll_writer *w, const ll *a) {
  if (a[0].type.lanes == 0) return ll_resize(w, a[0], LANES, true);
  return ll_cast(w, a[0], ll_integers(LANES, 0));
}

static const ll_idiom IDIOMS[] = {
    {"ballot", NULL, ballot},
    {"any", "ne(ballot(a),0)", NULL},
    {"all", "eq(ballot(a),-1)", NULL},
    {"not", "xor(a,-1)", NULL},

    {"ctlz", NULL, leading_zeros},
    {"cttz", NULL, trailing_zeros},
    {"magnitude", NULL, magnitude},
    {"uquotient", NULL, quotient},
    {"squotient", "n=sshr(xor(a,b),31);sub(xor(uquotient(magnitude(a),magnitude(b)),n),n)", NULL},
    {"left32", "select(ult(b,32),shl(a,and(b,31)),0)", NULL},
    {"uright32", "select(ult(b,32),ushr(a,and(b,31)),0)", NULL},
    {"sright32", "sshr(a,umin(b,31))", NULL},
    {"left64", "select(ult(b,64),shl(a,and(b,63)),0)", NULL},
    {"uright64", "select(ult(b,64),ushr(a,and(b,63)),0)", NULL},
    {"uhigh64",
     "l=and(a,0xFFFFFFFF);h=ushr(a,32);m=and(b,0xFFFFFFFF);n=ushr(b,32);"
     "x=add(mul(h,m),ushr(mul(l,m),32));y=add(mul(l,n),and(x,0xFFFFFFFF));"
     "add(add(mul(h,n),ushr(x,32)),ushr(y,32))",
     NULL},
    {"shigh64", "sub(sub(uhigh64(a,b),and(sshr(a,63),b)),and(sshr(b,63),a))", NULL},
    {"uhigh32", "u32(ushr(mul(u64(a),u64(b)),32))", NULL},
    {"shigh32", "u32(ushr(mul(s64(a),s64(b)),32))", NULL},
    {"uquotient64", "udiv(a,umax(b,1))", NULL},
    {"squotient64", "n=sshr(xor(a,b),63);sub(xor(uquotient64(magnitude(a),magnitude(b)),n),n)",
     NULL},
    {"carry", "x=add(a,b);or(ult(x,a),ult(add(x,c),x))", NULL}, // Out of a + b + c.
    {"ones", "not(left32(-1,a))", NULL},
    {"bits", "or(and(a,b),and(not(a),c))", NULL}, // Those of b where a has ones, and else of c.
    {"by_table", "bits(a,sub(0,and(ushr(b,add(c,1)),1)),sub(0,and(ushr(b,c),1)))", NULL},
    {"ubyte", "ushr(shl(a,b),24)", NULL}, // The one that a shift by b brings to the top.
    {"sbyte", "sshr(shl(a,b),24)", NULL},
    {"dot4",
     "add(add(mul(a,#byte(e,24)),mul(b,#byte(e,16))),add(mul(c,#byte(e,8)),mul(d,#byte(e,0))))",
     NULL},
    {"picked_byte",
     "x=ushr(select(and(c,4),b,a),shl(and(c,3),3));and(select(and(c,8),sshr(shl(x,24),31),x),0xFF)",
     NULL},

    {"canonical", NULL, canonical},
    {"is_tiny", "folt(fabs(a),1p-126)", NULL},
    {"flush", "select(is_tiny(a),and(a,0x80000000),a)", NULL},
    {"flush_rounded", "select(folt(fabs(b),1p-125),and(a,0x80000000),a)", NULL}, // b is a doubled.
    // Whether the least normal number is flushed depends on how it was reached. A NaN leaves that
    // to the handler.
    {"flush_or_escape", "select(eq(and(a,0x7FFFFFFF),0x800000),-1,flush(a))", NULL},
    {"saturate", "select(fogt(a,0),select(folt(a,1p0),a,1p0),0)", NULL},
    {"fma_down", NULL, fma_down},
    {"fma_up", "fneg(fma_down(fneg(a),b,fneg(c)))", NULL},
    {"fma_to_zero", "x=fma_up(a,b,c);select(fogt(x,0),fma_down(a,b,c),x)", NULL},
    // The next two truncate, and set the last bit if anything was lost. The first needs a * b
    // exact.
    {"small_fma_to_odd",
     "p=fmul(a,b);s=fadd(p,c);v=fsub(s,p);e=fadd(fsub(p,fsub(s,v)),fsub(c,v));"
     "select(fone(e,0),or(add(s,sshr(xor(s,e),31)),1),s)",
     NULL},
    {"fma_to_odd", "x=fma_down(a,b,c);select(and(x,1),x,fma_up(a,b,c))", NULL},
    {"least", "select(foeq(a,b),or(a,b),select(or(folt(b,a),funo(a,a)),b,a))", NULL},
    {"greatest", "select(foeq(a,b),and(a,b),select(or(fogt(b,a),funo(a,a)),b,a))", NULL},
    {"from_f16", "f16_to_f32(u16(a))", NULL},
    {"to_f16", "select(funo(a,a),0x7FFF,u32(f16(a)))", NULL},
    // a to fp8, which drops b bits, and has c as its least normal number and d as its last code.
    {"to_fp8",
     "m=and(a,0x7FFFFFFF);p=add(c,shl(b,23));"
     "n=ushr(add(add(sub(m,sub(c,0x800000)),ones(sub(b,1))),and(ushr(m,b),1)),b);"
     "select(funo(a,a),0x7F,or(select(ult(m,c),sub(fadd(m,p),p),umin(n,d)),shl(ushr(a,31),7)))",
     NULL},
    {"to_e4m3", "to_fp8(a,u32(20),u32(0x3C800000),u32(0x7E))", NULL},
    {"to_e5m2", "to_fp8(a,u32(21),u32(0x38800000),u32(0x7B))", NULL},
    {"e5m2_to_f16", "select(ugt(and(a,0x7F),0x7C),0x7FFF,shl(and(a,0xFF),8))", NULL},
    {"e4m3_to_f16",
     "m=and(a,0x7F);"
     "select(eq(m,0x7F),0x7FFF,or(u32(f16(fmul(from_f16(shl(m,7)),1p8))),shl(and(a,0x80),8)))",
     NULL},
    {"to_bf16", "select(funo(a,a),0x7FFF,ushr(add(add(a,0x7FFF),and(ushr(a,16),1)),16))", NULL},
};

static const ll_idiom *find_among(const ll_idiom *idioms, size_t count, const char *name) {
  for (const ll_idiom *idiom = idioms; idiom < idioms + count; idiom++) {
    if (idiom->name[0] == name[0] && strcmp(idiom->name, name) == 0) return idiom;
  }
  return NULL;
}

const ll_idiom *ll_find_idiom(const char *name) {
  const ll_idiom *idiom = find_among(IDIOMS, COUNT_OF(IDIOMS), name);
  return idiom != NULL ? idiom : find_among(ll_unit_idioms, ll_unit_idiom_count, name);
}
