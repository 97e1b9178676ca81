// The functions of formulas that LLVM lacks. Those of floats restate vm/ops/float.h and
// special_unit.h for whole vectors, and tests hold the two to the same bits.
#include <string.h>

#include "vm/native/emit/formula.h"
#include "vm/ops/special_unit.h"

enum { LANES = VM_WARP_LANES, HALF = LANES / 2 };

static bool has_avx512(const ll_writer *w) { return w->vectors >= VM_VECTORS_AVX512; }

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

// Sixteen bits of each word: a warp's fit one register, and one permute gets them there or back.
static ll to_halves(ll_writer *w, const ll *a) {
  if (!has_avx512(w) || a[0].type.lanes == 0) return LL(w, "u16(a)", a[0]);
  ll_type type = ll_integers(16, LANES);
  ll arguments[] = {ll_cast(w, ll_slice(w, a[0], 0, 1, HALF), type), ll_ramp(w, type, 2, LANES),
                    ll_cast(w, ll_slice(w, a[0], HALF, 1, HALF), type)};
  return ll_call(w, type, arguments, COUNT_OF(arguments), "x86.avx512.vpermi2var.hi.512");
}

static ll from_halves(ll_writer *w, const ll *a) {
  if (!has_avx512(w) || a[0].type.lanes == 0) return LL(w, "or(u32(a),shl(u32(b),16))", a[0], a[1]);
  int picks[2 * LANES];
  for (int i = 0; i < 2 * LANES; i++) picks[i] = i % 2 * LANES + i / 2;
  return ll_cast(w, ll_shuffle(w, a[0], a[1], picks, COUNT_OF(picks)), ll_integers(32, LANES));
}

// ---- The special function unit's tables ----

enum { QUADRATIC_BITS = 13 };

static const struct {
  const unit_segment *segments;
  unsigned count;
} TABLES[] = {{UNIT_RCP, COUNT_OF(UNIT_RCP)},   {UNIT_RSQRT, COUNT_OF(UNIT_RSQRT)},
              {UNIT_SQRT, COUNT_OF(UNIT_SQRT)}, {UNIT_EX2, COUNT_OF(UNIT_EX2)},
              {UNIT_LG2, COUNT_OF(UNIT_LG2)},   {UNIT_SIN, COUNT_OF(UNIT_SIN)},
              {UNIT_TANH, COUNT_OF(UNIT_TANH)}};

// What can be looked up. SLOPES is the linear term above the quadratic, where the two fit. BINADE
// is tanh's first position for a power of two, plus the bits of a fraction that it does not use.
typedef enum column { CONSTANT, SLOPES, LINEAR, QUADRATIC, BINADE, COLUMNS } column;

static unsigned padded_count(unsigned number) {
  return (unsigned)round_up(TABLES[number].count, 2 * LANES);
}

static uint32_t table_word(unsigned number, column which, unsigned index) {
  const unit_segment *s = &TABLES[number].segments[index % TABLES[number].count];
  const unit_binade *b = &UNIT_TANH_BINADES[index % COUNT_OF(UNIT_TANH_BINADES)];
  switch (which) {
  case CONSTANT: return (uint32_t)s->constant;
  case LINEAR: return (uint32_t)s->linear;
  case QUADRATIC: return (uint32_t)s->quadratic;
  case BINADE:
    return (uint32_t)((b->first_segment << T_BITS) + FRACTION_BITS - T_BITS - b->index_bits);
  default:
    return (uint32_t)s->linear << QUADRATIC_BITS |
           ((uint32_t)s->quadratic & ((1U << QUADRATIC_BITS) - 1));
  }
}

// With AVX-512 a column is kept as two tables of halves.
static ll declare_table(ll_writer *w, unsigned number, column which, unsigned bits) {
  unsigned count = padded_count(number);
  strbuf entries = {0};
  for (unsigned i = 0; i < count * 32 / bits; i++) {
    uint32_t word = table_word(number, which, i % count);
    strbuf_puts(&entries, &(bits == 32 ? ",i32 " : ",i16 ")[i == 0]);
    strbuf_append_u64(&entries, bits == 32 ? word : (uint16_t)(word >> i / count * bits));
  }
  unsigned name = COLUMNS * number + which;
  ll_declare(w, "@table$u.$u = private constant\n[$u x i$u] [$s], align 64", name, bits,
             count * 32 / bits, bits, strbuf_text(&entries));
  w->globals.failed |= entries.failed;
  strbuf_free(&entries);
  return ll_define(w, ll_integers(64, 0), "ptrtoint ptr @table$u.$u to i64", name, bits);
}

// One permute serves a whole warp from 64 halves, in a small part of a gather's time.
static ll permute_halves(ll_writer *w, ll table, unsigned first, unsigned count, ll index) {
  if (count > 2 * LANES) {
    ll lower = permute_halves(w, table, first, count / 2, index);
    ll upper = permute_halves(w, table, first + count / 2, count / 2, index);
    return LL(w, "select(and(a,b),d,c)", index, ll_number(count / 2), lower, upper);
  }
  ll arguments[] = {ll_load(w, index.type, table, first * sizeof(uint16_t)), index,
                    ll_load(w, index.type, table, (first + LANES) * sizeof(uint16_t))};
  return ll_call(w, index.type, arguments, COUNT_OF(arguments), "x86.avx512.vpermi2var.hi.512");
}

// look_up(table, column, index), the first two being literals and the last of 16 bits.
static ll look_up(ll_writer *w, const ll *a) {
  bool permutes = has_avx512(w) && a[2].type.lanes != 0;
  ll table = declare_table(w, (unsigned)a[0].number, (column)a[1].number, permutes ? 16 : 32);
  if (permutes) {
    unsigned count = padded_count((unsigned)a[0].number);
    return LL(w, "from_halves(a,b)", permute_halves(w, table, 0, count, a[2]),
              permute_halves(w, table, count, count, a[2]));
  }
  ll index = LL(w, "u32(a)", a[2]);
  if (index.type.lanes == 0)
    return ll_load(w, index.type, LL(w, "add(a,shl(b,2))", table, index), 0);
  return ll_gather(w, index.type, table, index, sizeof(uint32_t), ll_literal(1, true));
}

// ---- Others ----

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

// Sets k to the value of a table at position p in units of 2^-26, and m to the next 15 bits.
#define IN_FULL(table, bias)                                                                       \
  "h=to_halves(ushr(p,9));i=ushr(h,8);l=look_up(" #table ",2,i);q=look_up(" #table ",3,i);"        \
  "s=unit_square(and(h,255),and(to_halves(p),511));"                                               \
  "x=add(add(mul(l,and(p,511))," #bias "),mul(q,shl(and(s,127),2)));"                              \
  "y=add(add(mul(l,and(ushr(p,9),255)),mul(q,ushr(s,7))),sshr(x,9));"                              \
  "k=add(look_up(" #table ",0,i),sshr(y,6));m=or(shl(and(y,63),9),and(x,511));"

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
    {"to_bf16", "select(funo(a,a),0x7FFF,ushr(add(add(a,0x7FFF),and(ushr(a,16),1)),16))", NULL},

    {"to_halves", NULL, to_halves},
    {"from_halves", NULL, from_halves},
    {"look_up", NULL, look_up},
    {"partial", "select(and(a,c),ushr(b,d),0)", NULL},
    // Of the bits from 9 up, and those below, as halves.
    {"unit_square",
     "x=add(add(partial(a,b,2,8),partial(a,b,4,7)),add(partial(a,b,8,6),partial(a,b,16,5)));"
     "y=add(add(partial(a,b,32,4),partial(a,b,64,3)),add(partial(a,b,128,2),ushr(mul(a,a),1)));"
     "from_halves(add(x,y),xor(a,a))",
     NULL},
    // Table a at position b with bias c, in units of 2^-26, rounded down.
    {"unit_interpolate",
     "h=to_halves(ushr(b,9));i=ushr(h,8);s=look_up(a,1,i);l=sshr(s,13);q=sshr(shl(s,19),17);"
     "x=add(add(mul(l,and(b,511)),c),mul(q,unit_square(and(h,255),and(to_halves(b),511))));"
     "add(look_up(a,0,i),sshr(add(mul(l,and(ushr(b,9),255)),sshr(x,9)),6))",
     NULL},
    {"below_one", "add(ushr(a,2),0x3E800000)", NULL}, // Such a value from 1/2 to 1, as a float.
    {"exponent", "sub(and(a,0x7F800000),0x3F800000)", NULL},
    {"root_exponent", "and(sshr(exponent(a),1),0xFF800000)", NULL},
    {"root_position", "and(sub(a,0x3F800000),0xFFFFFF)", NULL},
    {"unit_rcp",
     "f=and(a,0x7FFFFF);y=sub(select(f,below_one(unit_interpolate(0,shl(f,1),8092)),1p0),exponent("
     "a));"
     "select(ule(sub(fabs(a),0x800000),0x7E000000),copysign(y,a),-1)",
     NULL},
    {"if_positive", "select(ult(sub(a,0x800000),0x7F000000),b,-1)", NULL}, // And normal.
    {"unit_rsqrt",
     "p=root_position(a);"
     "if_positive(a,sub(select(p,below_one(unit_interpolate(1,p,32766)),1p0),root_exponent(a)))",
     NULL},
    {"unit_sqrt",
     "p=root_position(a);y=select(p,add(ushr(unit_interpolate(2,p,32766),3),0x3F000000),1p0);"
     "select(a,if_positive(a,add(y,root_exponent(a))),0)",
     NULL},
    {"unit_ex2",
     "x=f_to_s32(fmul(a,1p23));x=sub(x,and(slt(x,0),ne(and(x,0x7FFFFF),0)));"
     "y=add(below_one(unit_interpolate(3,and(x,0x7FFFFF),24456)),add(and(x,0xFF800000),0x800000));"
     "select(folt(a,1p7),select(folt(a,-126p0),0,y),fadd(a,0x7F800000))",
     NULL},
    // The whole number a plus b times c, which is under 1, truncated to f32.
    {"sum_down", "x=s_to_f32(a);y=fmul(s_to_f32(b),c);s=fadd(x,y);sub(s,fogt(fsub(s,x),y))", NULL},
    {"from_full", "fmul(sum_down(ushr(a,3),or(shl(and(a,7),15),b),1p-18),1p-23)", NULL},
    {"unit_lg2",
     "p=and(a,0x7FFFFF);" IN_FULL(4, 6696) "w=add(sshr(exponent(a),7),ushr(k,10));n=sshr(w,31);"
                                           "f=xor(or(shl(and(k,1023),10),ushr(m,5)),ushr(n,12));"
                                           "y=or(fmul(sum_down(xor(w,n),f,1p-20),1p-16),shl(n,31));"
                                           "if_positive(a,select(eq(a,0x3F800000),0,y))",
     NULL},
    // The sine of |a| radians and b quarters of a turn. The constant is 1 / 2 pi.
    {"unit_wave",
     "r=fabs(a);t=fmul(r,0x3E22F983);t=sub(t,folt(fma(r,0x3E22F983,fneg(t)),0));"
     "z=add(f_to_s32(fmul(fsub(t,trunc(t)),1p25)),shl(b,23));p=and(xor(z,sshr(shl(z,8),31)),"
     "0x7FFFFF);" IN_FULL(5,
                          0) "select(folt(r,0x7F800000),or(from_full(k,m),shl(ushr(z,24),31)),-1)",
     NULL},
    {"unit_tanh",
     "r=fabs(a);w=look_up(6,4,to_halves(umin(sub(ushr(r,23),119),10)));"
     "p=add(ushr(and(a,0x7FFFFF),and(w,7)),and(w,-8));" IN_FULL(
         6, 0) "select(foge(r,1p-8),copysign(select(folt(r,1p3),from_full(k,m),1p0),a),a)",
     NULL},
    // For f64 the unit works on the upper word. This is its result a, less exponent b, as an f64.
    {"as_upper_word", "shl(u64(sub(add(ushr(a,3),0x38000000),and(b,0xFFF00000))),32)", NULL},
    {"unit_rcp_f64",
     "h=and(u32(ushr(a,32)),0x7FFFFFFF);"
     "y=as_upper_word(unit_rcp(or(shl(and(h,0xFFFFF),3),0x3F800000)),sub(h,0x3FF00000));"
     "select(ult(sub(h,0x100000),0x7FC00000),copysign(y,a),-1)",
     NULL},
    {"unit_rsqrt_f64",
     "h=u32(ushr(a,32));e=sub(h,0x3FF00000);"
     "y=as_upper_word(unit_rsqrt(add(shl(and(e,0x1FFFFF),3),0x3F800000)),sshr(e,1));"
     "select(ult(sub(h,0x100000),0x7FE00000),y,-1)",
     NULL},
};

const ll_idiom *ll_find_idiom(const char *name) {
  for (const ll_idiom *idiom = IDIOMS; idiom < IDIOMS + COUNT_OF(IDIOMS); idiom++) {
    if (idiom->name[0] == name[0] && strcmp(idiom->name, name) == 0) return idiom;
  }
  return NULL;
}
