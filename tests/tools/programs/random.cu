// cuRAND's host API fills device memory with what its device API gives a kernel.
#include <curand.h>
#include <curand_kernel.h>

#include <cstdio>

enum { COUNT = 64, SEED = 5 };

// In the default order, each of the first numbers starts a subsequence of its own.
__global__ void compare(const unsigned *bits, int *equal) {
  curandState state;
  curand_init(SEED, threadIdx.x, 0, &state);
  atomicAdd(equal, bits[threadIdx.x] == curand(&state));
}

template <class T> bool lie_around(const T *numbers, T mean, T reach) {
  T copy[COUNT], sum = 0;
  cudaMemcpy(copy, numbers, sizeof copy, cudaMemcpyDeviceToHost);
  for (T each : copy) sum += each;
  return copy[0] != copy[1] && copy[COUNT - 1] != 0 && fabs(1.0 * sum / COUNT - mean) < reach;
}

int main() {
  curandGenerator_t generator;
  cudaStream_t stream;
  void *numbers;
  int *equal;
  cudaMalloc(&numbers, COUNT * sizeof(double));
  cudaMallocManaged(&equal, sizeof *equal);
  *equal = 0;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  if (curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_XORWOW)) return 1;
  curandSetPseudoRandomGeneratorSeed(generator, SEED);
  curandSetStream(generator, stream);
  curandGenerate(generator, (unsigned *)numbers, COUNT);
  compare<<<1, COUNT, 0, stream>>>((unsigned *)numbers, equal);
  cudaStreamSynchronize(stream);
  curandSetStream(generator, 0);
  printf("%d", *equal);
  curandGenerateNormal(generator, (float *)numbers, COUNT, 100, 0.5);
  printf(" %d", lie_around((float *)numbers, 100.f, 0.3f));
  curandGenerateNormalDouble(generator, (double *)numbers, COUNT, -7, 0.01);
  printf(" %d", lie_around((double *)numbers, -7., 0.01));
  curandGeneratePoisson(generator, (unsigned *)numbers, COUNT, 900);
  printf(" %d\n", lie_around((unsigned *)numbers, 900u, 20u));
  return curandDestroyGenerator(generator) || cudaStreamDestroy(stream) || cudaFree(numbers) ||
         cudaFree(equal);
}
