// The fixed CUDA sources that any family may include, as initialisers of ptxvm_header.
#ifndef RUNTIME_KERNELS_HEADERS_H
#define RUNTIME_KERNELS_HEADERS_H

#include "runtime/kernels/sources.h"

// clang-format off
#define COMMON_HEADERS                                                                             \
  {"elements.cuh", embedded_elements_cuh}, {"functions.cuh", embedded_functions_cuh},              \
  {"complex.cuh", embedded_complex_cuh}, {"shape.h", embedded_shape_h},                            \
  {"box.cuh", embedded_box_cuh}, {"rows.cuh", embedded_rows_cuh}, {"march.cuh", embedded_march_cuh}
// clang-format on

#endif
