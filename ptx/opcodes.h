// The opcodes of the PTX instruction set, and the classes that an instruction mix counts.
#ifndef PTX_OPCODES_H
#define PTX_OPCODES_H

// X(enumerator, name, class). INTEGER becomes HALF, FLOAT or DOUBLE by the instruction's type.
#define PTX_OPCODES(X)                                                                             \
  /* Integer and floating-point arithmetic; the types tell them apart. */                          \
  X(ABS, "abs", INTEGER)                                                                           \
  X(ADD, "add", INTEGER)                                                                           \
  X(ADDC, "addc", INTEGER)                                                                         \
  X(BFIND, "bfind", INTEGER)                                                                       \
  X(DIV, "div", INTEGER)                                                                           \
  X(DP2A, "dp2a", INTEGER)                                                                         \
  X(DP4A, "dp4a", INTEGER)                                                                         \
  X(FMA, "fma", INTEGER)                                                                           \
  X(MAD, "mad", INTEGER)                                                                           \
  X(MAD24, "mad24", INTEGER)                                                                       \
  X(MADC, "madc", INTEGER)                                                                         \
  X(MAX, "max", INTEGER)                                                                           \
  X(MIN, "min", INTEGER)                                                                           \
  X(MUL, "mul", INTEGER)                                                                           \
  X(MUL24, "mul24", INTEGER)                                                                       \
  X(NEG, "neg", INTEGER)                                                                           \
  X(REM, "rem", INTEGER)                                                                           \
  X(SAD, "sad", INTEGER)                                                                           \
  X(SUB, "sub", INTEGER)                                                                           \
  X(SUBC, "subc", INTEGER)                                                                         \
  X(COPYSIGN, "copysign", INTEGER)                                                                 \
  X(TESTP, "testp", INTEGER)                                                                       \
  X(COS, "cos", SPECIAL_FUNCTION)                                                                  \
  X(EX2, "ex2", SPECIAL_FUNCTION)                                                                  \
  X(LG2, "lg2", SPECIAL_FUNCTION)                                                                  \
  X(RCP, "rcp", SPECIAL_FUNCTION)                                                                  \
  X(RSQRT, "rsqrt", SPECIAL_FUNCTION)                                                              \
  X(SIN, "sin", SPECIAL_FUNCTION)                                                                  \
  X(SQRT, "sqrt", SPECIAL_FUNCTION)                                                                \
  X(TANH, "tanh", SPECIAL_FUNCTION)                                                                \
  /* Bits and comparisons. */                                                                      \
  X(AND, "and", LOGIC)                                                                             \
  X(OR, "or", LOGIC)                                                                               \
  X(XOR, "xor", LOGIC)                                                                             \
  X(NOT, "not", LOGIC)                                                                             \
  X(CNOT, "cnot", LOGIC)                                                                           \
  X(LOP3, "lop3", LOGIC)                                                                           \
  X(SHF, "shf", LOGIC)                                                                             \
  X(SHL, "shl", LOGIC)                                                                             \
  X(SHR, "shr", LOGIC)                                                                             \
  X(BFE, "bfe", LOGIC)                                                                             \
  X(BFI, "bfi", LOGIC)                                                                             \
  X(BMSK, "bmsk", LOGIC)                                                                           \
  X(BREV, "brev", LOGIC)                                                                           \
  X(CLZ, "clz", LOGIC)                                                                             \
  X(FNS, "fns", LOGIC)                                                                             \
  X(POPC, "popc", LOGIC)                                                                           \
  X(PRMT, "prmt", LOGIC)                                                                           \
  X(SZEXT, "szext", LOGIC)                                                                         \
  X(SET, "set", COMPARE)                                                                           \
  X(SETP, "setp", COMPARE)                                                                         \
  X(SELP, "selp", COMPARE)                                                                         \
  X(SLCT, "slct", COMPARE)                                                                         \
  /* Moves and conversions. */                                                                     \
  X(MOV, "mov", MOVE)                                                                              \
  X(CVTA, "cvta", MOVE)                                                                            \
  X(ISSPACEP, "isspacep", MOVE)                                                                    \
  X(MAPA, "mapa", MOVE)                                                                            \
  X(GETCTARANK, "getctarank", MOVE)                                                                \
  X(CVT, "cvt", CONVERT)                                                                           \
  X(CVT_PACK, "cvt.pack", CONVERT)                                                                 \
  /* Memory. */                                                                                    \
  X(LD, "ld", LOAD)                                                                                \
  X(LDU, "ldu", LOAD)                                                                              \
  X(ST, "st", STORE)                                                                               \
  X(ST_ASYNC, "st.async", STORE)                                                                   \
  X(ST_BULK, "st.bulk", STORE)                                                                     \
  X(ATOM, "atom", ATOMIC)                                                                          \
  X(RED, "red", ATOMIC)                                                                            \
  X(RED_ASYNC, "red.async", ATOMIC)                                                                \
  X(MULTIMEM_LD_REDUCE, "multimem.ld_reduce", ATOMIC)                                              \
  X(MULTIMEM_ST, "multimem.st", ATOMIC)                                                            \
  X(MULTIMEM_RED, "multimem.red", ATOMIC)                                                          \
  X(PREFETCH, "prefetch", CACHE)                                                                   \
  X(PREFETCHU, "prefetchu", CACHE)                                                                 \
  X(APPLYPRIORITY, "applypriority", CACHE)                                                         \
  X(DISCARD, "discard", CACHE)                                                                     \
  X(CREATEPOLICY, "createpolicy", CACHE)                                                           \
  X(ALLOCA, "alloca", OTHER)                                                                       \
  X(STACKSAVE, "stacksave", OTHER)                                                                 \
  X(STACKRESTORE, "stackrestore", OTHER)                                                           \
  X(CP_ASYNC, "cp.async", ASYNC_COPY)                                                              \
  X(CP_ASYNC_COMMIT_GROUP, "cp.async.commit_group", ASYNC_COPY)                                    \
  X(CP_ASYNC_WAIT_GROUP, "cp.async.wait_group", ASYNC_COPY)                                        \
  X(CP_ASYNC_WAIT_ALL, "cp.async.wait_all", ASYNC_COPY)                                            \
  X(CP_ASYNC_MBARRIER_ARRIVE, "cp.async.mbarrier.arrive", ASYNC_COPY)                              \
  X(CP_ASYNC_BULK, "cp.async.bulk", ASYNC_COPY)                                                    \
  X(CP_ASYNC_BULK_PREFETCH, "cp.async.bulk.prefetch", ASYNC_COPY)                                  \
  X(CP_ASYNC_BULK_COMMIT_GROUP, "cp.async.bulk.commit_group", ASYNC_COPY)                          \
  X(CP_ASYNC_BULK_WAIT_GROUP, "cp.async.bulk.wait_group", ASYNC_COPY)                              \
  X(CP_ASYNC_BULK_TENSOR, "cp.async.bulk.tensor", ASYNC_COPY)                                      \
  X(CP_ASYNC_BULK_PREFETCH_TENSOR, "cp.async.bulk.prefetch.tensor", ASYNC_COPY)                    \
  X(CP_REDUCE_ASYNC_BULK, "cp.reduce.async.bulk", ASYNC_COPY)                                      \
  X(CP_REDUCE_ASYNC_BULK_TENSOR, "cp.reduce.async.bulk.tensor", ASYNC_COPY)                        \
  X(TENSORMAP_REPLACE, "tensormap.replace", ASYNC_COPY)                                            \
  X(TENSORMAP_CP_FENCEPROXY, "tensormap.cp_fenceproxy", ASYNC_COPY)                                \
  /* Control flow. */                                                                              \
  X(BRA, "bra", CONTROL)                                                                           \
  X(BRX_IDX, "brx.idx", CONTROL)                                                                   \
  X(CALL, "call", CONTROL)                                                                         \
  X(RET, "ret", CONTROL)                                                                           \
  X(EXIT, "exit", CONTROL)                                                                         \
  X(TRAP, "trap", CONTROL)                                                                         \
  /* Synchronisation. The BAR_ opcodes stand for both bar and barrier. */                          \
  X(BAR_SYNC, "bar.sync", SYNC)                                                                    \
  X(BAR_ARRIVE, "bar.arrive", SYNC)                                                                \
  X(BAR_RED, "bar.red", SYNC)                                                                      \
  X(BAR_WARP_SYNC, "bar.warp.sync", SYNC)                                                          \
  X(BARRIER_CLUSTER_ARRIVE, "barrier.cluster.arrive", SYNC)                                        \
  X(BARRIER_CLUSTER_WAIT, "barrier.cluster.wait", SYNC)                                            \
  X(MEMBAR, "membar", SYNC)                                                                        \
  X(FENCE, "fence", SYNC)                                                                          \
  X(GRIDDEPCONTROL, "griddepcontrol", SYNC)                                                        \
  X(MBARRIER_INIT, "mbarrier.init", SYNC)                                                          \
  X(MBARRIER_INVAL, "mbarrier.inval", SYNC)                                                        \
  X(MBARRIER_EXPECT_TX, "mbarrier.expect_tx", SYNC)                                                \
  X(MBARRIER_COMPLETE_TX, "mbarrier.complete_tx", SYNC)                                            \
  X(MBARRIER_ARRIVE, "mbarrier.arrive", SYNC)                                                      \
  X(MBARRIER_ARRIVE_DROP, "mbarrier.arrive_drop", SYNC)                                            \
  X(MBARRIER_TEST_WAIT, "mbarrier.test_wait", SYNC)                                                \
  X(MBARRIER_TRY_WAIT, "mbarrier.try_wait", SYNC)                                                  \
  X(MBARRIER_PENDING_COUNT, "mbarrier.pending_count", SYNC)                                        \
  X(CLUSTERLAUNCHCONTROL_TRY_CANCEL, "clusterlaunchcontrol.try_cancel", SYNC)                      \
  X(CLUSTERLAUNCHCONTROL_QUERY_CANCEL, "clusterlaunchcontrol.query_cancel", SYNC)                  \
  X(ACTIVEMASK, "activemask", WARP)                                                                \
  X(ELECT, "elect", WARP)                                                                          \
  X(MATCH, "match", WARP)                                                                          \
  X(REDUX, "redux", WARP)                                                                          \
  X(SHFL, "shfl", WARP)                                                                            \
  X(VOTE, "vote", WARP)                                                                            \
  /* Matrices. */                                                                                  \
  X(LDMATRIX, "ldmatrix", MATRIX)                                                                  \
  X(STMATRIX, "stmatrix", MATRIX)                                                                  \
  X(MOVMATRIX, "movmatrix", MATRIX)                                                                \
  X(MMA, "mma", MATRIX)                                                                            \
  X(MMA_SP, "mma.sp", MATRIX)                                                                      \
  X(WMMA_LOAD_A, "wmma.load.a", MATRIX)                                                            \
  X(WMMA_LOAD_B, "wmma.load.b", MATRIX)                                                            \
  X(WMMA_LOAD_C, "wmma.load.c", MATRIX)                                                            \
  X(WMMA_STORE_D, "wmma.store.d", MATRIX)                                                          \
  X(WMMA_MMA, "wmma.mma", MATRIX)                                                                  \
  X(WGMMA_MMA_ASYNC, "wgmma.mma_async", MATRIX)                                                    \
  X(WGMMA_FENCE, "wgmma.fence", MATRIX)                                                            \
  X(WGMMA_COMMIT_GROUP, "wgmma.commit_group", MATRIX)                                              \
  X(WGMMA_WAIT_GROUP, "wgmma.wait_group", MATRIX)                                                  \
  X(TCGEN05_ALLOC, "tcgen05.alloc", MATRIX)                                                        \
  X(TCGEN05_DEALLOC, "tcgen05.dealloc", MATRIX)                                                    \
  X(TCGEN05_RELINQUISH_ALLOC_PERMIT, "tcgen05.relinquish_alloc_permit", MATRIX)                    \
  X(TCGEN05_LD, "tcgen05.ld", MATRIX)                                                              \
  X(TCGEN05_ST, "tcgen05.st", MATRIX)                                                              \
  X(TCGEN05_WAIT, "tcgen05.wait", MATRIX)                                                          \
  X(TCGEN05_CP, "tcgen05.cp", MATRIX)                                                              \
  X(TCGEN05_SHIFT, "tcgen05.shift", MATRIX)                                                        \
  X(TCGEN05_MMA, "tcgen05.mma", MATRIX)                                                            \
  X(TCGEN05_FENCE, "tcgen05.fence", MATRIX)                                                        \
  X(TCGEN05_COMMIT, "tcgen05.commit", MATRIX)                                                      \
  /* Textures and surfaces. */                                                                     \
  X(TEX, "tex", TEXTURE)                                                                           \
  X(TLD4, "tld4", TEXTURE)                                                                         \
  X(TXQ, "txq", TEXTURE)                                                                           \
  X(ISTYPEP, "istypep", TEXTURE)                                                                   \
  X(SULD, "suld", TEXTURE)                                                                         \
  X(SUST, "sust", TEXTURE)                                                                         \
  X(SURED, "sured", TEXTURE)                                                                       \
  X(SUQ, "suq", TEXTURE)                                                                           \
  /* Video. */                                                                                     \
  X(VADD, "vadd", VIDEO)                                                                           \
  X(VSUB, "vsub", VIDEO)                                                                           \
  X(VABSDIFF, "vabsdiff", VIDEO)                                                                   \
  X(VMIN, "vmin", VIDEO)                                                                           \
  X(VMAX, "vmax", VIDEO)                                                                           \
  X(VSHL, "vshl", VIDEO)                                                                           \
  X(VSHR, "vshr", VIDEO)                                                                           \
  X(VMAD, "vmad", VIDEO)                                                                           \
  X(VSET, "vset", VIDEO)                                                                           \
  X(VADD2, "vadd2", VIDEO)                                                                         \
  X(VSUB2, "vsub2", VIDEO)                                                                         \
  X(VAVRG2, "vavrg2", VIDEO)                                                                       \
  X(VABSDIFF2, "vabsdiff2", VIDEO)                                                                 \
  X(VMIN2, "vmin2", VIDEO)                                                                         \
  X(VMAX2, "vmax2", VIDEO)                                                                         \
  X(VSET2, "vset2", VIDEO)                                                                         \
  X(VADD4, "vadd4", VIDEO)                                                                         \
  X(VSUB4, "vsub4", VIDEO)                                                                         \
  X(VAVRG4, "vavrg4", VIDEO)                                                                       \
  X(VABSDIFF4, "vabsdiff4", VIDEO)                                                                 \
  X(VMIN4, "vmin4", VIDEO)                                                                         \
  X(VMAX4, "vmax4", VIDEO)                                                                         \
  X(VSET4, "vset4", VIDEO)                                                                         \
  /* The rest. */                                                                                  \
  X(BRKPT, "brkpt", OTHER)                                                                         \
  X(NANOSLEEP, "nanosleep", OTHER)                                                                 \
  X(PMEVENT, "pmevent", OTHER)                                                                     \
  X(SETMAXNREG, "setmaxnreg", OTHER)

#define PTX_OPCODE_ENUMERATOR(enumerator, name, class) PTX_OP_##enumerator,
typedef enum { PTX_OPCODES(PTX_OPCODE_ENUMERATOR) PTX_OP_COUNT } ptx_opcode;
#undef PTX_OPCODE_ENUMERATOR

typedef enum {
  PTX_CLASS_INTEGER,
  PTX_CLASS_HALF,   // arithmetic on f16, bf16 and their pairs
  PTX_CLASS_FLOAT,  // arithmetic on f32
  PTX_CLASS_DOUBLE, // arithmetic on f64
  PTX_CLASS_SPECIAL_FUNCTION,
  PTX_CLASS_LOGIC,
  PTX_CLASS_COMPARE,
  PTX_CLASS_MOVE,
  PTX_CLASS_CONVERT,
  PTX_CLASS_LOAD,
  PTX_CLASS_STORE,
  PTX_CLASS_ATOMIC,
  PTX_CLASS_CACHE,
  PTX_CLASS_ASYNC_COPY,
  PTX_CLASS_CONTROL,
  PTX_CLASS_SYNC,
  PTX_CLASS_WARP,
  PTX_CLASS_MATRIX,
  PTX_CLASS_TEXTURE,
  PTX_CLASS_VIDEO,
  PTX_CLASS_OTHER,
  PTX_CLASS_COUNT
} ptx_class;

// Static strings, such as "cp.async.wait_group" and "special_function".
const char *ptx_opcode_name(ptx_opcode opcode);
const char *ptx_class_name(ptx_class instruction_class);

#endif
