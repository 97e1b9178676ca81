// The one file that differs between the stand-ins for CUDA 12's and 13's libraries.
#include "runtime/cublas/cublas.h"

const int blas_version = BLAS_MAJOR == 12 ? 120900 : 130000;
