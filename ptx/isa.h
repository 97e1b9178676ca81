// The vocabulary of PTX: types, state spaces, instruction modifiers and special registers.
// In every enumeration zero means that the instruction does not say.
#ifndef PTX_ISA_H
#define PTX_ISA_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
  PTX_KIND_NONE,
  PTX_KIND_PREDICATE,
  PTX_KIND_BITS,
  PTX_KIND_UNSIGNED,
  PTX_KIND_SIGNED,
  PTX_KIND_FLOAT,
  PTX_KIND_OPAQUE, // texture, sampler and surface references
} ptx_type_kind;

// X(enumerator, name, kind, bits). The bits of a packed type count all its elements.
#define PTX_TYPES(X)                                                                               \
  X(NONE, "", NONE, 0)                                                                             \
  X(PRED, "pred", PREDICATE, 1)                                                                    \
  X(B8, "b8", BITS, 8)                                                                             \
  X(B16, "b16", BITS, 16)                                                                          \
  X(B32, "b32", BITS, 32)                                                                          \
  X(B64, "b64", BITS, 64)                                                                          \
  X(B128, "b128", BITS, 128)                                                                       \
  X(U8, "u8", UNSIGNED, 8)                                                                         \
  X(U16, "u16", UNSIGNED, 16)                                                                      \
  X(U32, "u32", UNSIGNED, 32)                                                                      \
  X(U64, "u64", UNSIGNED, 64)                                                                      \
  X(S8, "s8", SIGNED, 8)                                                                           \
  X(S16, "s16", SIGNED, 16)                                                                        \
  X(S32, "s32", SIGNED, 32)                                                                        \
  X(S64, "s64", SIGNED, 64)                                                                        \
  X(F16, "f16", FLOAT, 16)                                                                         \
  X(F16X2, "f16x2", FLOAT, 32)                                                                     \
  X(F32, "f32", FLOAT, 32)                                                                         \
  X(F64, "f64", FLOAT, 64)                                                                         \
  X(TEXREF, "texref", OPAQUE, 64)                                                                  \
  X(SAMPLERREF, "samplerref", OPAQUE, 64)                                                          \
  X(SURFREF, "surfref", OPAQUE, 64)                                                                \
  /* The rest appear in instructions only, never in declarations. */                               \
  X(BF16, "bf16", FLOAT, 16)                                                                       \
  X(BF16X2, "bf16x2", FLOAT, 32)                                                                   \
  X(TF32, "tf32", FLOAT, 32)                                                                       \
  X(F32X2, "f32x2", FLOAT, 64)                                                                     \
  X(U16X2, "u16x2", UNSIGNED, 32)                                                                  \
  X(S16X2, "s16x2", SIGNED, 32)                                                                    \
  X(B1, "b1", BITS, 1)                                                                             \
  X(U2, "u2", UNSIGNED, 2)                                                                         \
  X(S2, "s2", SIGNED, 2)                                                                           \
  X(U4, "u4", UNSIGNED, 4)                                                                         \
  X(S4, "s4", SIGNED, 4)                                                                           \
  X(E4M3, "e4m3", FLOAT, 8)                                                                        \
  X(E5M2, "e5m2", FLOAT, 8)                                                                        \
  X(E4M3X2, "e4m3x2", FLOAT, 16)                                                                   \
  X(E5M2X2, "e5m2x2", FLOAT, 16)                                                                   \
  X(E4M3X4, "e4m3x4", FLOAT, 32)                                                                   \
  X(E5M2X4, "e5m2x4", FLOAT, 32)                                                                   \
  X(E2M1, "e2m1", FLOAT, 4)                                                                        \
  X(E2M3, "e2m3", FLOAT, 8)                                                                        \
  X(E3M2, "e3m2", FLOAT, 8)                                                                        \
  X(E2M1X2, "e2m1x2", FLOAT, 8)                                                                    \
  X(E2M3X2, "e2m3x2", FLOAT, 16)                                                                   \
  X(E3M2X2, "e3m2x2", FLOAT, 16)                                                                   \
  X(E2M1X4, "e2m1x4", FLOAT, 16)                                                                   \
  X(E2M3X4, "e2m3x4", FLOAT, 32)                                                                   \
  X(E3M2X4, "e3m2x4", FLOAT, 32)                                                                   \
  X(UE8M0, "ue8m0", FLOAT, 8)                                                                      \
  X(UE4M3, "ue4m3", FLOAT, 8)                                                                      \
  X(UE8M0X2, "ue8m0x2", FLOAT, 16)

#define PTX_TYPE_ENUMERATOR(enumerator, name, kind, bits) PTX_TYPE_##enumerator,
typedef enum __attribute__((packed)) { PTX_TYPES(PTX_TYPE_ENUMERATOR) PTX_TYPE_COUNT } ptx_type;
#undef PTX_TYPE_ENUMERATOR

typedef struct {
  const char *name; // without the dot
  ptx_type_kind kind;
  unsigned bits;
} ptx_type_facts;

extern const ptx_type_facts ptx_types[PTX_TYPE_COUNT];

static inline const char *ptx_type_name(ptx_type type) { return ptx_types[type].name; }
static inline ptx_type_kind ptx_type_kind_of(ptx_type type) { return ptx_types[type].kind; }
static inline unsigned ptx_type_bits(ptx_type type) { return ptx_types[type].bits; }
static inline unsigned ptx_type_size(ptx_type type) { return (ptx_types[type].bits + 7) / 8; }

typedef enum {
  PTX_SPACE_GENERIC, // no space was named
  PTX_SPACE_REG,
  PTX_SPACE_GLOBAL,
  PTX_SPACE_CONST,
  PTX_SPACE_LOCAL,
  PTX_SPACE_PARAM,          // also .param::entry and .param::func
  PTX_SPACE_SHARED,         // also .shared::cta
  PTX_SPACE_SHARED_CLUSTER, // in instructions only
  PTX_SPACE_COUNT
} ptx_space;

const char *ptx_space_name(ptx_space space); // without the dot

typedef enum {
  PTX_ROUND_NONE,
  PTX_ROUND_RN,
  PTX_ROUND_RZ,
  PTX_ROUND_RM,
  PTX_ROUND_RP,
  PTX_ROUND_RNI,
  PTX_ROUND_RZI,
  PTX_ROUND_RMI,
  PTX_ROUND_RPI,
  PTX_ROUND_RNA,
  PTX_ROUND_RS,
} ptx_rounding;

typedef enum {
  PTX_CMP_NONE,
  PTX_CMP_EQ,
  PTX_CMP_NE,
  PTX_CMP_LT,
  PTX_CMP_LE,
  PTX_CMP_GT,
  PTX_CMP_GE,
  PTX_CMP_LO,
  PTX_CMP_LS,
  PTX_CMP_HI,
  PTX_CMP_HS,
  PTX_CMP_EQU,
  PTX_CMP_NEU,
  PTX_CMP_LTU,
  PTX_CMP_LEU,
  PTX_CMP_GTU,
  PTX_CMP_GEU,
  PTX_CMP_NUM,
  PTX_CMP_NAN,
} ptx_compare;

// How values combine: in atom, red, redux, bar.red, set, setp, lop3, one-bit mma and video.
typedef enum {
  PTX_COMBINE_NONE,
  PTX_COMBINE_AND,
  PTX_COMBINE_OR,
  PTX_COMBINE_XOR,
  PTX_COMBINE_ADD,
  PTX_COMBINE_MIN,
  PTX_COMBINE_MAX,
  PTX_COMBINE_INC,
  PTX_COMBINE_DEC,
  PTX_COMBINE_CAS,
  PTX_COMBINE_EXCH,
} ptx_combine;

// The variant of an opcode that has several.
typedef enum {
  PTX_MODE_NONE,
  // mul, mad, mul24, mad24, madc, dp2a
  PTX_MODE_LO,
  PTX_MODE_HI,
  PTX_MODE_WIDE,
  // shf, szext, bmsk, vshl, vshr
  PTX_MODE_CLAMP,
  PTX_MODE_WRAP,
  // shfl
  PTX_MODE_UP,
  PTX_MODE_DOWN,
  PTX_MODE_BFLY,
  PTX_MODE_IDX,
  // vote, match (and .uni on bra, call and ret)
  PTX_MODE_ALL,
  PTX_MODE_ANY,
  PTX_MODE_UNI,
  PTX_MODE_BALLOT,
  // prmt
  PTX_MODE_F4E,
  PTX_MODE_B4E,
  PTX_MODE_RC8,
  PTX_MODE_ECL,
  PTX_MODE_ECR,
  PTX_MODE_RC16,
  // testp
  PTX_MODE_FINITE,
  PTX_MODE_INFINITE,
  PTX_MODE_NUMBER,
  PTX_MODE_NOTANUMBER,
  PTX_MODE_NORMAL,
  PTX_MODE_SUBNORMAL,
  // vmad
  PTX_MODE_SHR7,
  PTX_MODE_SHR15,
} ptx_mode;

typedef enum {
  PTX_ORDER_NONE,
  PTX_ORDER_WEAK,
  PTX_ORDER_VOLATILE,
  PTX_ORDER_RELAXED,
  PTX_ORDER_ACQUIRE,
  PTX_ORDER_RELEASE,
  PTX_ORDER_ACQ_REL,
  PTX_ORDER_SC,
} ptx_order;

typedef enum {
  PTX_SCOPE_NONE,
  PTX_SCOPE_CTA,
  PTX_SCOPE_CLUSTER,
  PTX_SCOPE_GPU, // also membar's .gl
  PTX_SCOPE_SYS,
} ptx_scope;

// The cache operator of a load, store or copy.
typedef enum {
  PTX_CACHE_NONE,
  PTX_CACHE_CA,
  PTX_CACHE_CG,
  PTX_CACHE_CS,
  PTX_CACHE_LU,
  PTX_CACHE_CV,
  PTX_CACHE_WB,
  PTX_CACHE_WT,
} ptx_cache;

typedef enum { PTX_LAYOUT_NONE, PTX_LAYOUT_ROW, PTX_LAYOUT_COL } ptx_layout;

// Modifiers that are either there or not.
typedef enum {
  PTX_FLAG_FTZ = 1 << 0,
  PTX_FLAG_SAT = 1 << 1,
  PTX_FLAG_APPROX = 1 << 2,
  PTX_FLAG_FULL = 1 << 3,
  PTX_FLAG_RELU = 1 << 4,
  PTX_FLAG_SATFINITE = 1 << 5,
  PTX_FLAG_NAN = 1 << 6,
  PTX_FLAG_XORSIGN = 1 << 7,
  PTX_FLAG_ABS = 1 << 8,
  PTX_FLAG_OOB = 1 << 9,
  PTX_FLAG_NOFTZ = 1 << 10,
  PTX_FLAG_CC = 1 << 11,
  PTX_FLAG_SHIFTAMT = 1 << 12,
  PTX_FLAG_LEFT = 1 << 13, // shf.l; shf.r has no flag
  PTX_FLAG_TO = 1 << 14,   // cvta.to
  PTX_FLAG_SYNC = 1 << 15,
  PTX_FLAG_ALIGNED = 1 << 16, // set for bar too, which implies it
  PTX_FLAG_POPC = 1 << 17,    // bar.red.popc, one-bit mma
  PTX_FLAG_TRANS = 1 << 18,
  PTX_FLAG_NC = 1 << 19,
  PTX_FLAG_MMIO = 1 << 20,
  PTX_FLAG_CACHE_HINT = 1 << 21, // .L2::cache_hint: the last operand is a cache policy
  PTX_FLAG_PARITY = 1 << 22,
  PTX_FLAG_NO_COMPLETE = 1 << 23,
  PTX_FLAG_EXPECT_TX = 1 << 24, // on mbarrier.arrive and mbarrier.arrive_drop
  PTX_FLAG_NOINC = 1 << 25,
  PTX_FLAG_PROXY = 1 << 26, // fence.proxy, membar.proxy
  PTX_FLAG_PO = 1 << 27,    // vmad
} ptx_flag;

// How a tensor copy walks its tensor. Those from GATHER4 on came after sm_90.
typedef enum __attribute__((packed)) {
  PTX_TENSOR_TILE,
  PTX_TENSOR_IM2COL,
  PTX_TENSOR_IM2COL_NO_OFFSETS,
  PTX_TENSOR_GATHER4,
  PTX_TENSOR_SCATTER4,
  PTX_TENSOR_IM2COL_W,
  PTX_TENSOR_IM2COL_W_128,
} ptx_tensor_mode;

// What tensormap.replace changes.
typedef enum __attribute__((packed)) {
  PTX_FIELD_NONE,
  PTX_FIELD_GLOBAL_ADDRESS,
  PTX_FIELD_RANK,
  PTX_FIELD_BOX_DIM,
  PTX_FIELD_GLOBAL_DIM,
  PTX_FIELD_GLOBAL_STRIDE,
  PTX_FIELD_ELEMENT_STRIDE,
  PTX_FIELD_ELEMTYPE,
  PTX_FIELD_INTERLEAVE_LAYOUT,
  PTX_FIELD_SWIZZLE_MODE,
  PTX_FIELD_FILL_MODE,
  PTX_FIELD_SWIZZLE_ATOMICITY,
} ptx_map_field;

// The proxy that a fence orders against the generic one.
typedef enum __attribute__((packed)) {
  PTX_PROXY_NONE,
  PTX_PROXY_ALIAS,
  PTX_PROXY_ASYNC,
  PTX_PROXY_TENSORMAP,
} ptx_proxy;

typedef struct {
  ptx_tensor_mode tensor_mode;
  ptx_map_field field;
  ptx_proxy proxy;
  bool multicast;
  bool byte_mask;  // .cp_mask
  bool reads_only; // cp.async.bulk.wait_group.read
  bool is_paired;  // .cta_group::2
  bool sparse;     // wgmma.mma_async.sp
} ptx_async_modifiers;

typedef enum __attribute__((packed)) {
  PTX_GEOMETRY_NONE,
  PTX_GEOMETRY_1D,
  PTX_GEOMETRY_2D,
  PTX_GEOMETRY_3D,
  PTX_GEOMETRY_A1D,
  PTX_GEOMETRY_A2D,
  PTX_GEOMETRY_CUBE,
  PTX_GEOMETRY_ACUBE,
  PTX_GEOMETRY_2DMS,
  PTX_GEOMETRY_A2DMS,
} ptx_geometry;

typedef enum __attribute__((packed)) { PTX_MIP_BASE, PTX_MIP_LEVEL, PTX_MIP_GRAD } ptx_mip;

// What a surface instruction does out of bounds.
typedef enum __attribute__((packed)) {
  PTX_OUTSIDE_TRAP,
  PTX_OUTSIDE_CLAMP,
  PTX_OUTSIDE_ZERO,
} ptx_outside;

typedef enum __attribute__((packed)) {
  PTX_QUERY_OTHER,
  PTX_QUERY_WIDTH,
  PTX_QUERY_HEIGHT,
  PTX_QUERY_DEPTH,
} ptx_query;

// Of the texture and surface instructions.
typedef struct {
  ptx_geometry geometry;
  ptx_mip mip;
  ptx_outside outside;
  ptx_query query;
  uint8_t component; // Of tld4: 0 for .r.
  bool formatted;    // sust.p and sured.p
} ptx_image_modifiers;

enum { PTX_MAX_TYPES = 5 };

// All that follows an opcode, decoded. Hints that cannot change a result (cache operators, eviction
// priorities) and the qualifiers of tcgen05 are checked, and kept in `text` only.
typedef struct ptx_modifiers {
  const char *text;              // the whole mnemonic as written: "ld.global.v4.f32"
  ptx_type types[PTX_MAX_TYPES]; // in written order: cvt has {destination, source}
  uint8_t type_count;
  uint8_t vector;         // .v2, .v4 or .v8; 1 for a scalar
  uint8_t matrix_count;   // .x1, .x2, .x4, ...
  uint32_t flags;         // of ptx_flag
  ptx_space space;        // of a copy: its destination
  ptx_space source_space; // of a copy
  ptx_rounding rounding;
  ptx_compare compare;
  ptx_combine combine;
  ptx_mode mode;
  ptx_order order;
  ptx_scope scope;
  ptx_cache cache;
  ptx_layout layouts[2]; // of A and B, or of the one matrix that wmma loads or stores
  struct {
    uint16_t m, n, k;
  } shape; // .m16n8k16; k is 0 in .m8n8
  ptx_async_modifiers async;
  ptx_image_modifiers image;
  bool is_unknown; // See ptx_parse_known. Only `text` is set beside it.
} ptx_modifiers;

// X(enumerator, name, type, components, count, first target, first PTX version). Registers with
// components take .x, .y and .z; those with a count are numbered where the name has a '#'.
#define PTX_SPECIALS(X)                                                                            \
  X(TID, "%tid", U32, true, 0, 0, 0)                                                               \
  X(NTID, "%ntid", U32, true, 0, 0, 0)                                                             \
  X(CTAID, "%ctaid", U32, true, 0, 0, 0)                                                           \
  X(NCTAID, "%nctaid", U32, true, 0, 0, 0)                                                         \
  X(LANEID, "%laneid", U32, false, 0, 0, 0)                                                        \
  X(WARPID, "%warpid", U32, false, 0, 0, 0)                                                        \
  X(NWARPID, "%nwarpid", U32, false, 0, 0, 0)                                                      \
  X(SMID, "%smid", U32, false, 0, 0, 0)                                                            \
  X(NSMID, "%nsmid", U32, false, 0, 0, 0)                                                          \
  X(GRIDID, "%gridid", U64, false, 0, 0, 0)                                                        \
  X(IS_EXPLICIT_CLUSTER, "%is_explicit_cluster", PRED, false, 0, 90, 78)                           \
  X(CLUSTERID, "%clusterid", U32, true, 0, 90, 78)                                                 \
  X(NCLUSTERID, "%nclusterid", U32, true, 0, 90, 78)                                               \
  X(CLUSTER_CTAID, "%cluster_ctaid", U32, true, 0, 90, 78)                                         \
  X(CLUSTER_NCTAID, "%cluster_nctaid", U32, true, 0, 90, 78)                                       \
  X(CLUSTER_CTARANK, "%cluster_ctarank", U32, false, 0, 90, 78)                                    \
  X(CLUSTER_NCTARANK, "%cluster_nctarank", U32, false, 0, 90, 78)                                  \
  X(LANEMASK_EQ, "%lanemask_eq", U32, false, 0, 0, 0)                                              \
  X(LANEMASK_LE, "%lanemask_le", U32, false, 0, 0, 0)                                              \
  X(LANEMASK_LT, "%lanemask_lt", U32, false, 0, 0, 0)                                              \
  X(LANEMASK_GE, "%lanemask_ge", U32, false, 0, 0, 0)                                              \
  X(LANEMASK_GT, "%lanemask_gt", U32, false, 0, 0, 0)                                              \
  X(CLOCK, "%clock", U32, false, 0, 0, 0)                                                          \
  X(CLOCK_HI, "%clock_hi", U32, false, 0, 0, 0)                                                    \
  X(CLOCK64, "%clock64", U64, false, 0, 0, 0)                                                      \
  X(PM, "%pm#", U32, false, 8, 0, 0)                                                               \
  X(PM_64, "%pm#_64", U64, false, 8, 0, 0)                                                         \
  X(ENVREG, "%envreg#", B32, false, 32, 0, 0)                                                      \
  X(GLOBALTIMER, "%globaltimer", U64, false, 0, 0, 0)                                              \
  X(GLOBALTIMER_LO, "%globaltimer_lo", U32, false, 0, 0, 0)                                        \
  X(GLOBALTIMER_HI, "%globaltimer_hi", U32, false, 0, 0, 0)                                        \
  X(RESERVED_SMEM_OFFSET_BEGIN, "%reserved_smem_offset_begin", B32, false, 0, 80, 76)              \
  X(RESERVED_SMEM_OFFSET_END, "%reserved_smem_offset_end", B32, false, 0, 80, 76)                  \
  X(RESERVED_SMEM_OFFSET_CAP, "%reserved_smem_offset_cap", B32, false, 0, 80, 76)                  \
  X(RESERVED_SMEM_OFFSET, "%reserved_smem_offset_#", B32, false, 2, 80, 76)                        \
  X(TOTAL_SMEM_SIZE, "%total_smem_size", U32, false, 0, 0, 0)                                      \
  X(AGGR_SMEM_SIZE, "%aggr_smem_size", U32, false, 0, 90, 81)                                      \
  X(DYNAMIC_SMEM_SIZE, "%dynamic_smem_size", U32, false, 0, 0, 0)                                  \
  X(CURRENT_GRAPH_EXEC, "%current_graph_exec", U64, false, 0, 50, 80)

#define PTX_SPECIAL_ENUMERATOR(enumerator, ...) PTX_SPECIAL_##enumerator,
typedef enum { PTX_SPECIALS(PTX_SPECIAL_ENUMERATOR) PTX_SPECIAL_COUNT } ptx_special;
#undef PTX_SPECIAL_ENUMERATOR

#endif
