// One access pattern to a kernel, chosen by the lane's index `i`, so that its cost is known.

template <class T> __device__ void read_global(const T *in, T *out, int i) {
  out[threadIdx.x] = in[i];
}

template <class T> __device__ void read_shared(const T *in, T *out, int i) {
  __shared__ T words[1024];
  for (int at = threadIdx.x; at < 1024; at += 32) words[at] = in[at];
  __syncthreads();
  out[threadIdx.x] = words[i];
}

// Lane l reads element (l / repeat * stride + offset) % period.
#define PATTERN(name, read, T)                                                                     \
  extern "C" __global__ void name(const T *in, T *out, int repeat, int stride, int offset,         \
                                  int period) {                                                    \
    read(in, out, (threadIdx.x / repeat * stride + offset) % period);                              \
  }

PATTERN(global_1, read_global, char)
PATTERN(global_4, read_global, int)
PATTERN(global_16, read_global, int4)
PATTERN(shared_1, read_shared, char)
PATTERN(shared_4, read_shared, int)
PATTERN(shared_8, read_shared, long long)
PATTERN(shared_16, read_shared, int4)
