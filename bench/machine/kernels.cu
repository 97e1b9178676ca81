// The five kernels on which watch_bench times the checker and the profiler.
#define KERNEL(name) extern "C" __global__ void name(const float *in, float *out, int n)

KERNEL(saxpy) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n * n) out[i] = 2.5f * in[i] + out[i];
}

KERNEL(transpose) {
  __shared__ float tile[16][17];
  int tx = threadIdx.x, ty = threadIdx.y;
  tile[ty][tx] = in[(blockIdx.y * 16 + ty) * n + blockIdx.x * 16 + tx];
  __syncthreads();
  out[(blockIdx.x * 16 + ty) * n + blockIdx.y * 16 + tx] = tile[tx][ty];
}

KERNEL(reduce) {
  __shared__ float sums[256];
  int t = threadIdx.x;
  sums[t] = in[blockIdx.x * blockDim.x + t];
  for (int stride = 128; stride > 0; stride /= 2) {
    __syncthreads();
    if (t < stride) sums[t] += sums[t + stride];
  }
  if (t == 0) out[blockIdx.x] = sums[0];
}

KERNEL(matmul) {
  __shared__ float left[16][16], right[16][16];
  int tx = threadIdx.x, ty = threadIdx.y;
  int x = blockIdx.x * 16 + tx, y = blockIdx.y * 16 + ty;
  float sum = 0;
  for (int k = 0; k < n; k += 16) {
    left[ty][tx] = in[y * n + k + tx];
    right[ty][tx] = in[(k + ty) * n + x];
    __syncthreads();
    for (int i = 0; i < 16; i++) sum += left[ty][i] * right[i][tx];
    __syncthreads();
  }
  out[y * n + x] = sum;
}

KERNEL(mandelbrot) {
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  float c_re = 3.f * x / n - 2, c_im = 3.f * y / n - 1.5f, re = 0, im = 0;
  int steps = 0;
  for (; steps < 256 && re * re + im * im < 4; steps++) {
    float next = re * re - im * im + c_re;
    im = 2 * re * im + c_im;
    re = next;
  }
  out[y * n + x] = steps;
}

KERNEL(empty) {}
