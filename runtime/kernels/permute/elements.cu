// The permute for few elements: a thread for each element, in the target's order. Nothing in it is
// specialised, so one compile serves every shape and type. The host puts arguments.h ahead of it.

typedef unsigned char byte;

template <class T> __device__ void copy_as(byte *target, const byte *source) {
  *(T *)target = *(const T *)source;
}

extern "C" __global__ void permute_elements(byte *target, const byte *source,
                                            const permute_arguments arguments) {
  unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= arguments.index_count) return;
#pragma unroll
  for (int i = 0; i < PERMUTE_MAX_AXES; i++) {
    if (i == arguments.digit_count) break;
    const permute_digit &digit = arguments.digit[i];
    const unsigned step = take_digit(index, digit.base);
    source += step * digit.source_step;
    target += step * digit.target_step;
  }
  switch (arguments.element_bytes) {
  case 1: copy_as<unsigned char>(target, source); break;
  case 2: copy_as<unsigned short>(target, source); break;
  case 4: copy_as<unsigned>(target, source); break;
  case 8: copy_as<uint2>(target, source); break;
  default: copy_as<uint4>(target, source);
  }
}
