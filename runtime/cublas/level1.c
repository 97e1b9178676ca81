// The exports of level 1. Each typed function is its Ex form with the types filled in. The type
// that the caller asks the arithmetic to be in is not used.
#include "runtime/cublas/openblas.h"
#include "runtime/cublas/vectors.h"

typedef cudaDataType type;

#define QUEUE(function, ...) blas_queue(call, (blas_job){(function), 1, {__VA_ARGS__}})
#define SCALAR(address, of) blas_scalars(call, (address), (of), 1)
#define UPDATED(address, of) blas_updated(SCALAR(address, of))
#define RESULT(address, of) blas_output(SCALAR(address, of))

// The calls that take one vector take none with a step that is not positive.
static blas_array lone(const void *x, type of, int64_t n, int64_t step) {
  return blas_vector(x, of, step > 0 ? n : 0, step);
}

static blas_status move(blas_call call, blas_compute *function, blas_array x, blas_array y) {
  if (x.type != y.type) return blas_refuse(call.name, BLAS_NOT_SUPPORTED, "the types differ");
  return QUEUE(function, x, y);
}

static blas_status dot(blas_call call, blas_array x, blas_array y, bool conjugate, blas_array to) {
  x.is_conjugated = conjugate;
  return QUEUE(vector_dot, x, y, to);
}

static blas_status axpy(blas_call call, blas_array x, blas_array y, blas_array alpha) {
  x.factor = y.factor = 2;
  return QUEUE(vector_add_scaled, x, blas_updated(y), alpha);
}

static blas_status with_openblas(blas_call call, blas_job job) {
  BLAS_TRY(openblas_require(call.name));
  return blas_queue(call, job);
}

// clang-format off
#define X(of) blas_vector(x, (of), n, incx)
#define Y(of) blas_vector(y, (of), n, incy)
#define COPY(xt, yt) move(call, vector_copy, X(xt), blas_output(Y(yt)))
#define SWAP(xt, yt) move(call, vector_swap, blas_updated(X(xt)), blas_updated(Y(yt)))
#define SCAL(at, xt) QUEUE(vector_scale, blas_updated(lone(x, xt, n, incx)), SCALAR(alpha, at))
#define AXPY(at, xt, yt) axpy(call, X(xt), Y(yt), SCALAR(alpha, at))
#define DOT(xt, yt, rt, conjugate) dot(call, X(xt), Y(yt), conjugate, RESULT(result, rt))
#define REDUCE(function, xt, rt) QUEUE(function, lone(x, xt, n, incx), RESULT(result, rt))
#define ROT(xt, yt, ct, st) \
  QUEUE(vector_rotate, blas_updated(X(xt)), blas_updated(Y(yt)), SCALAR(c, ct), SCALAR(s, st))
#define ROTM(xt, yt, pt) \
  QUEUE(vector_transform, blas_updated(X(xt)), blas_updated(Y(yt)), blas_scalars(call, h, pt, 5))
#define ROTG(abt, ct, st) with_openblas(call, (blas_job){vector_plan_rotation, 1, \
  {UPDATED(a, abt), UPDATED(b, abt), RESULT(c, ct), RESULT(s, st)}})
#define ROTMG(d1t, d2t, xt, yt, pt) with_openblas(call, (blas_job){vector_plan_transform, 1, \
  {UPDATED(d1, d1t), UPDATED(d2, d2t), UPDATED(x1, xt), SCALAR(y1, yt), \
   blas_output(blas_scalars(call, h, pt, 5))}})

// W ends the name, and INT is the type of the extents, which IT is too.
#define ONE(INT) INT n, void *x, INT incx
#define TWO(INT) ONE(INT), void *y, INT incy

// Of any of the four types. R is its real type, and the lower-case letters are as in the names.
#define TYPED(W, INT, IT, L, l, Lr, T, R) \
  BLAS_DEFINE(cublas##L##copy_v2##W, (TWO(INT)), COPY(T, T)) \
  BLAS_DEFINE(cublas##L##swap_v2##W, (TWO(INT)), SWAP(T, T)) \
  BLAS_DEFINE(cublas##L##scal_v2##W, (INT n, void *alpha, void *x, INT incx), SCAL(T, T)) \
  BLAS_DEFINE(cublas##L##axpy_v2##W, (INT n, void *alpha, void *x, INT incx, void *y, INT incy), AXPY(T, T, T)) \
  BLAS_DEFINE(cublas##L##rot_v2##W, (TWO(INT), void *c, void *s), ROT(T, T, R, T)) \
  BLAS_DEFINE(cublas##Lr##nrm2_v2##W, (ONE(INT), void *result), REDUCE(vector_norm, T, R)) \
  BLAS_DEFINE(cublas##Lr##asum_v2##W, (ONE(INT), void *result), REDUCE(vector_sum_magnitudes, T, R)) \
  BLAS_DEFINE(cublasI##l##amax_v2##W, (ONE(INT), void *result), REDUCE(vector_find_largest, T, IT)) \
  BLAS_DEFINE(cublasI##l##amin_v2##W, (ONE(INT), void *result), REDUCE(vector_find_smallest, T, IT))

#define REAL(W, INT, IT, L, l, T) \
  TYPED(W, INT, IT, L, l, L, T, T) \
  BLAS_DEFINE(cublas##L##dot_v2##W, (TWO(INT), void *result), DOT(T, T, T, false)) \
  BLAS_DEFINE(cublas##L##rotm_v2##W, (TWO(INT), void *h), ROTM(T, T, T))

#define COMPLEX(W, INT, IT, L, l, Lr, r, T, R) \
  TYPED(W, INT, IT, L, l, Lr, T, R) \
  BLAS_DEFINE(cublas##L##dotu_v2##W, (TWO(INT), void *result), DOT(T, T, T, false)) \
  BLAS_DEFINE(cublas##L##dotc_v2##W, (TWO(INT), void *result), DOT(T, T, T, true)) \
  BLAS_DEFINE(cublas##L##r##scal_v2##W, (INT n, void *alpha, void *x, INT incx), SCAL(R, T)) \
  BLAS_DEFINE(cublas##L##r##rot_v2##W, (TWO(INT), void *c, void *s), ROT(T, T, R, R))

// Most Ex forms end with the arithmetic's type, which is left unread.
#define ONE_EX(INT) INT n, void *x, type xt, INT incx
#define TWO_EX(INT) ONE_EX(INT), void *y, type yt, INT incy
#define UNTYPED(W, INT, IT) \
  BLAS_DEFINE(cublasCopyEx##W, (TWO_EX(INT)), COPY(xt, yt)) \
  BLAS_DEFINE(cublasSwapEx##W, (TWO_EX(INT)), SWAP(xt, yt)) \
  BLAS_DEFINE(cublasScalEx##W, (INT n, void *alpha, type at, void *x, type xt, INT incx), SCAL(at, xt)) \
  BLAS_DEFINE(cublasAxpyEx##W, (INT n, void *alpha, type at, void *x, type xt, INT incx, void *y, type yt, INT incy), AXPY(at, xt, yt)) \
  BLAS_DEFINE(cublasDotEx##W, (TWO_EX(INT), void *result, type rt), DOT(xt, yt, rt, false)) \
  BLAS_DEFINE(cublasDotcEx##W, (TWO_EX(INT), void *result, type rt), DOT(xt, yt, rt, true)) \
  BLAS_DEFINE(cublasNrm2Ex##W, (ONE_EX(INT), void *result, type rt), REDUCE(vector_norm, xt, rt)) \
  BLAS_DEFINE(cublasAsumEx##W, (ONE_EX(INT), void *result, type rt), REDUCE(vector_sum_magnitudes, xt, rt)) \
  BLAS_DEFINE(cublasIamaxEx##W, (ONE_EX(INT), void *result), REDUCE(vector_find_largest, xt, IT)) \
  BLAS_DEFINE(cublasIaminEx##W, (ONE_EX(INT), void *result), REDUCE(vector_find_smallest, xt, IT)) \
  BLAS_DEFINE(cublasRotEx##W, (TWO_EX(INT), void *c, void *s, type st), ROT(xt, yt, st, st)) \
  BLAS_DEFINE(cublasRotmEx##W, (TWO_EX(INT), void *h, type pt), ROTM(xt, yt, pt))

#define LEVEL_1(W, INT, IT) \
  REAL(W, INT, IT, S, s, CUDA_R_32F) \
  REAL(W, INT, IT, D, d, CUDA_R_64F) \
  COMPLEX(W, INT, IT, C, c, Sc, s, CUDA_C_32F, CUDA_R_32F) \
  COMPLEX(W, INT, IT, Z, z, Dz, d, CUDA_C_64F, CUDA_R_64F) \
  UNTYPED(W, INT, IT)

LEVEL_1(, int, CUDA_R_32I)
LEVEL_1(_64, int64_t, CUDA_R_64I)

#define OF_ROTG void *a, void *b, void *c, void *s
#define OF_ROTMG void *d1, void *d2, void *x1, void *y1, void *h
BLAS_DEFINE(cublasSrotg_v2, (OF_ROTG), ROTG(CUDA_R_32F, CUDA_R_32F, CUDA_R_32F))
BLAS_DEFINE(cublasDrotg_v2, (OF_ROTG), ROTG(CUDA_R_64F, CUDA_R_64F, CUDA_R_64F))
BLAS_DEFINE(cublasCrotg_v2, (OF_ROTG), ROTG(CUDA_C_32F, CUDA_R_32F, CUDA_C_32F))
BLAS_DEFINE(cublasZrotg_v2, (OF_ROTG), ROTG(CUDA_C_64F, CUDA_R_64F, CUDA_C_64F))
BLAS_DEFINE(cublasRotgEx, (void *a, void *b, type abt, void *c, void *s, type st), ROTG(abt, st, st))
BLAS_DEFINE(cublasSrotmg_v2, (OF_ROTMG), ROTMG(CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, CUDA_R_32F))
BLAS_DEFINE(cublasDrotmg_v2, (OF_ROTMG), ROTMG(CUDA_R_64F, CUDA_R_64F, CUDA_R_64F, CUDA_R_64F, CUDA_R_64F))
BLAS_DEFINE(cublasRotmgEx, (void *d1, type d1t, void *d2, type d2t, void *x1, type xt, void *y1, type yt, void *h, type pt),
            ROTMG(d1t, d2t, xt, yt, pt))
