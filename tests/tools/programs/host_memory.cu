// A kernel that uses the heap, the stack and static data, as it may on a GH200. With an argument,
// it writes to a constant.
#include <cstdio>
#include <vector>

static const int factor[1] = {3};

__global__ void multiply(int *out, const int *in, const int *by, const int *extra) {
  out[threadIdx.x] = in[threadIdx.x] * *by + *extra;
}

int main(int argc, char **) {
  int stack[4] = {1, 2, 3, 4}, pageable = 0, *extra;
  std::vector<int> heap(1 << 20);
  cudaMalloc(&extra, sizeof *extra);
  cudaMemcpy(extra, stack, sizeof *extra, cudaMemcpyHostToDevice);
  cudaDeviceGetAttribute(&pageable, cudaDevAttrPageableMemoryAccess, 0);
  multiply<<<1, 4>>>(argc > 1 ? const_cast<int *>(factor) : &heap.back() - 3, stack, factor, extra);
  const char *result = cudaGetErrorName(cudaDeviceSynchronize());
  printf("%d %s %d\n", pageable, result, heap.back());
  cudaFree(extra);
}
