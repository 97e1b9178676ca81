// The formats of an array's or a texture's elements, in the runtime's terms and the driver's.
#ifndef RUNTIME_CUDART_CHANNEL_H
#define RUNTIME_CUDART_CHANNEL_H

#include "runtime/cudart/cudart.h"

cudaError_t cudart_channel_convert(const struct cudaChannelFormatDesc *desc, CUarray_format *format,
                                   unsigned *channels);
cudaError_t cudart_channel_describe(CUarray_format format, unsigned channels,
                                    struct cudaChannelFormatDesc *desc);

// An element is one texel, or in a compressed format a square of them.
typedef struct cudart_element {
  size_t bytes;
  size_t side;
} cudart_element;

cudart_element cudart_element_of(const struct cudaChannelFormatDesc *desc);

// For NULL, that of plain memory, which is counted in bytes.
cudaError_t cudart_array_element(cudaArray_t array, cudart_element *element);

#endif
