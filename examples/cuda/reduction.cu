// Sums an array. Each block halves its share in shared memory until one number is left, and adds
// that to the total.
#include "check.cuh"

constexpr int threads = 256; // A power of two.

__global__ void sum(const int *values, int count, int *total) {
  __shared__ int partial[threads];
  int i = blockIdx.x * threads + threadIdx.x;
  partial[threadIdx.x] = i < count ? values[i] : 0;
  for (int half = threads / 2; half > 0; half /= 2) {
    __syncthreads(); // Every thread must get here, so it stands outside the `if`.
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(total, partial[0]);
}

int main() {
  const int count = 100003;
  int *values, *total, expected = 0;
  CHECK(cudaMallocManaged(&values, count * sizeof *values));
  CHECK(cudaMallocManaged(&total, sizeof *total));
  for (int i = 0; i < count; i++) expected += values[i] = i % 100;
  *total = 0;

  sum<<<(count + threads - 1) / threads, threads>>>(values, count, total);
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());

  printf("the device's sum is %d, and the host's is %d\n", *total, expected);
  const bool agree = *total == expected;
  CHECK(cudaFree(values));
  CHECK(cudaFree(total));
  return !agree;
}
