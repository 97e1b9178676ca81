// Thrust's and CUB's device-wide sort, scan and reduce, checked against the host's.
#include <algorithm>
#include <cstdio>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <numeric>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <vector>

using numbers = std::vector<int>;
using device_numbers = thrust::device_vector<int>;

struct descending {
  __host__ __device__ bool operator()(int a, int b) const { return a > b; }
};

static void compare(const char *name, const device_numbers &got, const numbers &expected) {
  numbers host(got.size());
  thrust::copy(got.begin(), got.end(), host.begin());
  printf("%s of %zu: %s\n", name, got.size(), host == expected ? "right" : "WRONG");
}

// CUB's calls come in pairs: one asks for the size of the scratch memory, and one does the work.
template <class Call> static void with_scratch(Call call) {
  size_t bytes = 0;
  void *scratch = nullptr;
  call(nullptr, bytes);
  cudaMalloc(&scratch, bytes);
  if (cudaError_t error = call(scratch, bytes)) puts(cudaGetErrorName(error));
  cudaFree(scratch);
}

static void try_size(int n) {
  numbers input(n), sums(n);
  for (int i = 0; i < n; i++) input[i] = int(i * 2654435761u >> 20) - 2000;
  numbers sorted = input;
  std::sort(sorted.begin(), sorted.end());
  std::partial_sum(input.begin(), input.end(), sums.begin());

  device_numbers in = input, out = in, total(1);
  thrust::sort(out.begin(), out.end());
  compare("thrust::sort", out, sorted);
  thrust::sort(out.begin(), out.end(), descending());
  compare("thrust::sort with a comparison", out, numbers(sorted.rbegin(), sorted.rend()));
  thrust::inclusive_scan(in.begin(), in.end(), out.begin());
  compare("thrust::inclusive_scan", out, sums);
  total[0] = thrust::reduce(in.begin(), in.end());
  compare("thrust::reduce", total, {sums.back()});

  int *from = in.data().get(), *to = out.data().get(), *sum = total.data().get();
  total[0] = 0;
  with_scratch([=](void *p, size_t &bytes) {
    return cub::DeviceRadixSort::SortKeys(p, bytes, from, to, n);
  });
  compare("cub::DeviceRadixSort", out, sorted);
  with_scratch(
      [=](void *p, size_t &bytes) { return cub::DeviceScan::InclusiveSum(p, bytes, from, to, n); });
  compare("cub::DeviceScan", out, sums);
  with_scratch(
      [=](void *p, size_t &bytes) { return cub::DeviceReduce::Sum(p, bytes, from, sum, n); });
  compare("cub::DeviceReduce", total, {sums.back()});
}

int main() {
  try_size(1000);
  try_size(100003);
}
