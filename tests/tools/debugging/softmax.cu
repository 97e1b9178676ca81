__global__ void softmax(const float *x, float *y, int n) {
  __shared__ float partial[128];
  const float *row = x + blockIdx.x * n;
  int t = threadIdx.x;
  float e = expf(row[t]);
  partial[t] = e;
  __syncthreads();
  for (int step = blockDim.x / 2; step > 0; step /= 2) {
    if (t < step) partial[t] += partial[t + step];
    __syncthreads();
  }
  y[blockIdx.x * n + t] = e / partial[0];
}
