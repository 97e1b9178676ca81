// The rest of cuBLAS's exports.
#include "runtime/cublas/lacking.h"

// A name alone, with its 64-bit form, or as the first API had it beside both forms of the second.
#define WIDE(name) LACKING(name) LACKING(name##_64)
#define ALL(name) LACKING(name) WIDE(name##_v2)
#define XT(name) LACKING(Xt##name)

#define SD(form, name) form(S##name) form(D##name)
#define CZ(form, name) form(C##name) form(Z##name)
#define SDCZ(form, name) SD(form, name) CZ(form, name)

// clang-format off
// Level 2
SDCZ(ALL, gbmv) SDCZ(ALL, symv) SDCZ(ALL, syr) SDCZ(ALL, syr2) SDCZ(ALL, tbmv) SDCZ(ALL, tbsv)
SDCZ(ALL, tpmv) SDCZ(ALL, tpsv) SDCZ(ALL, trmv) SDCZ(ALL, trsv)
SD(ALL, ger) SD(ALL, sbmv) SD(ALL, spmv) SD(ALL, spr) SD(ALL, spr2)
CZ(ALL, gerc) CZ(ALL, geru) CZ(ALL, hbmv) CZ(ALL, hemv) CZ(ALL, her) CZ(ALL, her2) CZ(ALL, hpmv)
CZ(ALL, hpr) CZ(ALL, hpr2)

// Level 3
SDCZ(ALL, symm) SDCZ(ALL, syr2k) SDCZ(ALL, syrk) SDCZ(ALL, trmm) SDCZ(ALL, trsm)
CZ(ALL, hemm) CZ(ALL, her2k) CZ(ALL, herk)

// Extensions
SDCZ(WIDE, dgmm) SDCZ(WIDE, syrkx) SDCZ(WIDE, trsmBatched) CZ(WIDE, herkx)
SD(WIDE, gemmGroupedBatched) WIDE(GemmGroupedBatchedEx)
WIDE(Cherk3mEx) WIDE(CherkEx) WIDE(Csyrk3mEx) WIDE(CsyrkEx) LACKING(Uint8gemmBias)
SDCZ(LACKING, gelsBatched) SDCZ(LACKING, geqrfBatched) SDCZ(LACKING, tpttr) SDCZ(LACKING, trttp)

// Logs, and the settings of emulated arithmetic. cuSOLVER refers to the last.
LACKING(LoggerConfigure) LACKING(GetLoggerCallback) LACKING(SetLoggerCallback)
#define SETTING(name) LACKING(Get##name) LACKING(Set##name)
SETTING(EmulationSpecialValuesSupport) SETTING(FixedPointEmulationMantissaBitCountPointer)
SETTING(FixedPointEmulationMantissaBitOffset) SETTING(FixedPointEmulationMantissaControl)
SETTING(FixedPointEmulationMaxMantissaBitCount) SETTING(EnvironmentMode)

// cuBLASXt
SDCZ(XT, spmm) SDCZ(XT, symm) SDCZ(XT, syr2k) SDCZ(XT, syrk) SDCZ(XT, syrkx)
SDCZ(XT, trmm) SDCZ(XT, trsm) CZ(XT, hemm) CZ(XT, her2k) CZ(XT, herk) CZ(XT, herkx)
XT(GetNumBoards) XT(MaxBoards) XT(SetCpuRatio) XT(SetCpuRoutine)

// The first API, which has no handles
LACKING(Init) LACKING(Shutdown) LACKING(Alloc) LACKING(Free) LACKING(GetError) LACKING(GetVersion)
LACKING(SetKernelStream) LACKING(Xerbla)
SDCZ(LACKING, axpy) SDCZ(LACKING, copy) SDCZ(LACKING, gemm) SDCZ(LACKING, gemv) SDCZ(LACKING, rot)
SDCZ(LACKING, rotg) SDCZ(LACKING, scal) SDCZ(LACKING, swap)
SD(LACKING, asum) SD(LACKING, dot) SD(LACKING, nrm2) SD(LACKING, rotm) SD(LACKING, rotmg)
CZ(LACKING, dotc) CZ(LACKING, dotu)
LACKING(Csrot) LACKING(Csscal) LACKING(Zdrot) LACKING(Zdscal)
LACKING(Scasum) LACKING(Scnrm2) LACKING(Dzasum) LACKING(Dznrm2)
LACKING(Isamax) LACKING(Idamax) LACKING(Icamax) LACKING(Izamax)
LACKING(Isamin) LACKING(Idamin) LACKING(Icamin) LACKING(Izamin)
