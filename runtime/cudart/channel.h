// The formats of an array's or a texture's elements, in the runtime's terms and the driver's.
#ifndef RUNTIME_CUDART_CHANNEL_H
#define RUNTIME_CUDART_CHANNEL_H

#include "runtime/cudart/cudart.h"

cudaError_t cudart_channel_convert(const struct cudaChannelFormatDesc *desc, CUarray_format *format,
                                   unsigned *channels);
cudaError_t cudart_channel_describe(CUarray_format format, unsigned channels,
                                    struct cudaChannelFormatDesc *desc);

#endif
