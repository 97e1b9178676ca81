// Restates vm/ops/special_unit.h as formulas, in integers. Tests hold the two to the same bits.
#include "vm/ops/special_unit.h"

#include "vm/native/emit/formula.h"

enum { LANES = VM_WARP_LANES, HALF = LANES / 2 };

// Words of up to sixteen bits as halves, of which a warp's fit one register. With AVX-512 they are
// in the order that is cheapest to get there and back, so only from_halves may widen them.
static ll to_halves(ll_writer *w, const ll *a) {
  if (!has_avx512(w) || a[0].type.lanes == 0) return LL(w, "u16(a)", a[0]);
  ll arguments[] = {ll_slice(w, a[0], 0, 1, HALF), ll_slice(w, a[0], HALF, 1, HALF)};
  return ll_call(w, ll_integers(16, LANES), arguments, 2, "x86.avx512.packusdw.512");
}

static ll from_halves(ll_writer *w, const ll *a) {
  if (!has_avx512(w) || a[0].type.lanes == 0) return LL(w, "or(u32(a),shl(u32(b),16))", a[0], a[1]);
  int picks[2 * LANES];
  for (int i = 0; i < 2 * LANES; i++) {
    const int lane = i / 2;
    picks[i] = i % 2 * LANES + lane % HALF / 4 * 8 + lane / HALF * 4 + lane % 4;
  }
  return ll_cast(w, ll_shuffle(w, a[0], a[1], picks, COUNT_OF(picks)), ll_integers(32, LANES));
}

// ---- Tables ----

// Taking `trend` * 2^15 from a table's linear terms leaves them small enough for a half.
static const struct {
  const unit_segment *segments;
  unsigned count;
  int32_t trend;
} TABLES[] = {{UNIT_RCP, COUNT_OF(UNIT_RCP), -2},  {UNIT_RSQRT, COUNT_OF(UNIT_RSQRT), -2},
              {UNIT_SQRT, COUNT_OF(UNIT_SQRT), 4}, {UNIT_EX2, COUNT_OF(UNIT_EX2), 4},
              {UNIT_LG2, COUNT_OF(UNIT_LG2), 0},   {UNIT_SIN, COUNT_OF(UNIT_SIN), 0},
              {UNIT_TANH, COUNT_OF(UNIT_TANH), 0}};

// What can be looked up.
typedef enum column {
  CONSTANT,
  SLOPES, // Half the linear term without the trend, above twice the quadratic one.
  LINEAR,
  QUADRATIC,
  BINADE, // tanh's first position for a power of two, plus the bits of a fraction that it ignores.
  LEVEL,  // The constant without the trend.
  COLUMNS,
} column;

static unsigned padded_count(unsigned number) {
  return (unsigned)round_up(TABLES[number].count, 2 * LANES);
}

static uint32_t table_word(unsigned number, column which, unsigned index) {
  const unit_segment *s = &TABLES[number].segments[index % TABLES[number].count];
  const unit_binade *b = &UNIT_TANH_BINADES[index % COUNT_OF(UNIT_TANH_BINADES)];
  const int32_t trend = TABLES[number].trend;
  switch (which) {
  case CONSTANT: return (uint32_t)s->constant;
  case LINEAR: return (uint32_t)s->linear;
  case QUADRATIC: return (uint32_t)s->quadratic;
  case BINADE:
    return (uint32_t)((b->first_segment << T_BITS) + FRACTION_BITS - T_BITS - b->index_bits);
  case LEVEL: return (uint32_t)(s->constant - trend * (int32_t)(index << T_BITS));
  default: return (uint32_t)((s->linear - trend * 32768) / 2) << 16 | (uint16_t)(2 * s->quadratic);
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

// look_up_half(table, is_upper, index), in the slopes.
static ll look_up_half(ll_writer *w, const ll *a) {
  if (!has_avx512(w) || a[2].type.lanes == 0)
    return LL(w, "u16(ushr(look_up(a,1,c),shl(b,4)))", a[0], a[1], a[2]);
  unsigned count = padded_count((unsigned)a[0].number);
  ll table = declare_table(w, (unsigned)a[0].number, SLOPES, 16);
  return permute_halves(w, table, (unsigned)a[1].number * count, count, a[2]);
}

// ---- Arithmetic ----

// What the squarer keeps of the product of an index's three lowest bits and the next three.
static ll corner(ll_writer *w, ll index) {
  const ll_type bytes = ll_integers(8, 2 * LANES);
  strbuf entries = {0};
  for (int32_t i = 0; i < 2 * LANES; i++) {
    const int32_t high = i % 8 << 10;
    strbuf_printf(&entries, "%si8 %d", i == 0 ? "" : ",",
                  unit_square(high | i / 8 << 6) - unit_square(high));
  }
  ll arguments[] = {
      ll_define(w, bytes, "bitcast $t <$s> to $t", bytes, strbuf_text(&entries), bytes),
      ll_cast(w, index, bytes)};
  w->body.failed |= entries.failed;
  strbuf_free(&entries);
  return ll_cast(w, ll_call(w, bytes, arguments, 2, "x86.avx512.permvar.qi.512"), index.type);
}

// The squarer's cross products of the 8 bits `a` and the 9 below them, `b`, all as halves. Those
// that it keeps form a triangle, which is a square that is a plain product, and two corners.
static ll cross_products(ll_writer *w, const ll *a) {
  if (w->vectors < VM_VECTORS_AVX512_VBMI || a[0].type.lanes == 0) {
    return LL(
        w,
        "x=add(add(partial(a,b,2,8),partial(a,b,4,7)),add(partial(a,b,8,6),partial(a,b,16,5)));"
        "add(x,add(add(partial(a,b,32,4),partial(a,b,64,3)),partial(a,b,128,2)))",
        a[0], a[1]);
  }
  ll first = corner(w, LL(w, "or(and(ushr(a,1),7),and(ushr(b,3),-8))", a[0], a[1]));
  ll second = corner(w, LL(w, "or(and(ushr(b,2),7),and(ushr(a,2),-8))", a[0], a[1]));
  return LL(w, "add(add(c,d),mul(ushr(a,4),ushr(b,5)))", a[0], a[1], first, second);
}

// a * b + c * d in each lane, from signed halves to a word.
static ll multiply_pairs(ll_writer *w, const ll *a) {
  if (!has_avx512(w) || a[0].type.lanes == 0)
    return LL(w, "add(mul(s32(a),s32(b)),mul(s32(c),s32(d)))", a[0], a[1], a[2], a[3]);
  ll left = LL(w, "from_halves(a,b)", a[0], a[2]);
  ll right = LL(w, "from_halves(a,b)", a[1], a[3]);
  ll sums[2];
  for (unsigned h = 0; h < 2; h++) {
    const ll_type halves = ll_integers(16, LANES);
    ll arguments[] = {ll_cast(w, ll_slice(w, left, h * HALF, 1, HALF), halves),
                      ll_cast(w, ll_slice(w, right, h * HALF, 1, HALF), halves)};
    sums[h] = ll_call(w, ll_integers(32, HALF), arguments, 2, "x86.avx512.pmaddw.d.512");
  }
  return ll_concatenate(w, sums, 2);
}

// Sets k to the value of a table at position p in units of 2^-26, and m to the next 15 bits.
#define IN_FULL(table, bias)                                                                       \
  "h=to_halves(ushr(p,9));i=ushr(h,8);l=look_up(" #table ",2,i);q=look_up(" #table ",3,i);"        \
  "s=from_halves(unit_square(and(h,255),to_halves(and(p,511))),xor(h,h));"                         \
  "x=add(add(mul(l,and(p,511))," #bias "),mul(q,shl(and(s,127),2)));"                              \
  "y=add(add(mul(l,and(ushr(p,9),255)),mul(q,ushr(s,7))),sshr(x,9));"                              \
  "k=add(look_up(" #table ",0,i),sshr(y,6));m=or(shl(and(y,63),9),and(x,511));"

const ll_idiom ll_unit_idioms[] = {
    {"to_halves", NULL, to_halves},
    {"from_halves", NULL, from_halves},
    {"look_up", NULL, look_up},
    {"partial", "select(and(a,c),ushr(b,d),0)", NULL},
    // Of the bits from 9 up, and those below, as halves.
    {"cross_products", NULL, cross_products},
    {"multiply_pairs", NULL, multiply_pairs},
    {"look_up_half", NULL, look_up_half},
    {"unit_square", "add(cross_products(a,b),ushr(mul(a,a),1))", NULL},
    // Table a at position b with half-bias c, in units of 2^-26, rounded down; less its trend.
    {"unit_interpolate",
     "h=to_halves(ushr(b,9));i=ushr(h,8);t=and(h,255);u=to_halves(and(b,511));"
     "l=look_up_half(a,1,i);q=look_up_half(a,0,i);x=add(multiply_pairs(l,u,q,unit_square(t,u)),c);"
     "add(look_up(a,5,i),sshr(add(multiply_pairs(l,t,q,xor(t,t)),sshr(x,9)),5))",
     NULL},
    {"below_one", "add(ushr(a,2),0x3E800000)", NULL}, // Such a value from 1/2 to 1, as a float.
    {"exponent", "sub(and(a,0x7F800000),0x3F800000)", NULL},
    {"root_exponent", "sub(and(ushr(add(a,0x800000),1),0x7F800000),0x20000000)", NULL},
    {"root_position", "and(sub(a,0x3F800000),0xFFFFFF)", NULL},
    {"unit_rcp",
     "f=and(a,0x7FFFFF);y=sub(select(f,below_one(sub(unit_interpolate(0,shl(f,1),4046),shl(f,2))),"
     "1p0),exponent("
     "a));"
     "select(ule(sub(fabs(a),0x800000),0x7E000000),copysign(y,a),-1)",
     NULL},
    {"if_positive", "select(ult(sub(a,0x800000),0x7F000000),b,-1)", NULL}, // And normal.
    {"unit_rsqrt",
     "p=root_position(a);"
     "if_positive(a,sub(select(p,below_one(sub(unit_interpolate(1,p,16383),shl(p,1))),1p0),root_"
     "exponent(a)))",
     NULL},
    {"unit_sqrt",
     "p=root_position(a);y=select(p,add(ushr(add(unit_interpolate(2,p,16383),shl(p,2)),3),"
     "0x3F000000),1p0);"
     "select(a,if_positive(a,add(y,root_exponent(a))),0)",
     NULL},
    {"unit_ex2",
     "x=f_to_s32(fmul(a,1p23));x=sub(x,and(slt(x,0),ne(and(x,0x7FFFFF),0)));"
     "p=and(x,0x7FFFFF);y=add(below_one(add(unit_interpolate(3,p,12228),shl(p,2))),add(and(x,"
     "0xFF800000),0x800000));"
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
const size_t ll_unit_idiom_count = COUNT_OF(ll_unit_idioms);
