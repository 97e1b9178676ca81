// CUB's reduction, scan and sort, which must get no report. They pass results between blocks.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <vector>

constexpr int COUNT = 30011;
constexpr size_t BYTES = COUNT * sizeof(int);

// Runs an algorithm with the scratch memory that it asks for, and gives element `index` of `out`.
template <typename Algorithm> static int result_of(Algorithm algorithm, const int *out, int index) {
  void *scratch = nullptr;
  size_t scratch_bytes = 0;
  algorithm(scratch, scratch_bytes);
  cudaMalloc(&scratch, scratch_bytes);
  algorithm(scratch, scratch_bytes);
  int result = -1;
  cudaMemcpy(&result, out + index, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(scratch);
  return result;
}

int main() {
  std::vector<int> shuffled(COUNT);
  for (int i = 0; i < COUNT; i++) shuffled[i] = i * 7919 % COUNT;
  int *in = nullptr, *out = nullptr;
  cudaMalloc(&in, BYTES);
  cudaMalloc(&out, BYTES);
  cudaMemcpy(in, shuffled.data(), BYTES, cudaMemcpyHostToDevice);

  auto reduce = [&](void *p, size_t &n) { cub::DeviceReduce::Sum(p, n, in, out, COUNT); };
  auto scan = [&](void *p, size_t &n) { cub::DeviceScan::InclusiveSum(p, n, in, out, COUNT); };
  auto sort = [&](void *p, size_t &n) { cub::DeviceRadixSort::SortKeys(p, n, in, out, COUNT); };
  const int total = COUNT * (COUNT - 1) / 2;
  bool is_right = result_of(reduce, out, 0) == total && result_of(scan, out, COUNT - 1) == total &&
                  result_of(sort, out, 12345) == 12345;
  cudaFree(in);
  cudaFree(out);
  return is_right ? 0 : 3;
}
