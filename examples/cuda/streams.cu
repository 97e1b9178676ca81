// Overlaps copies with kernels. Work on one stream runs in order and streams run side by side, so
// one chunk can be copied while another is computed. To see it, open the timeline in Perfetto:
//
//   ptxvm exec --trace=streams.json ./streams
#include <chrono>

#include "check.cuh"

constexpr int chunks = 4;
constexpr int chunk_size = 1 << 20;
constexpr size_t chunk_bytes = chunk_size * sizeof(unsigned);

__host__ __device__ unsigned scramble(unsigned x) {
  for (int round = 0; round < 8; round++) x = (x ^ x >> 15) * 2654435761u;
  return x;
}

__global__ void scramble_all(unsigned *values) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  values[i] = scramble(values[i]);
}

static int run(int stream_count, const cudaStream_t *streams, unsigned *host, unsigned *device) {
  for (int i = 0; i < chunks * chunk_size; i++) host[i] = i;
  const auto start = std::chrono::steady_clock::now();
  for (int chunk = 0; chunk < chunks; chunk++) {
    cudaStream_t stream = streams[chunk % stream_count];
    unsigned *here = host + chunk * chunk_size, *there = device + chunk * chunk_size;
    CHECK(cudaMemcpyAsync(there, here, chunk_bytes, cudaMemcpyHostToDevice, stream));
    scramble_all<<<chunk_size / 256, 256, 0, stream>>>(there);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpyAsync(here, there, chunk_bytes, cudaMemcpyDeviceToHost, stream));
  }
  CHECK(cudaDeviceSynchronize());
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;

  int wrong = 0;
  for (int i = 0; i < chunks * chunk_size; i++) wrong += host[i] != scramble(i);
  printf("%d at a time: %d are wrong, %.2f ms\n", stream_count, wrong, taken.count());
  return wrong;
}

int main() {
  unsigned *host, *device;
  cudaStream_t streams[chunks];
  // Only pinned memory can be copied while the host goes on.
  CHECK(cudaMallocHost(&host, chunks * chunk_bytes));
  CHECK(cudaMalloc(&device, chunks * chunk_bytes));
  for (cudaStream_t &stream : streams) CHECK(cudaStreamCreate(&stream));
  cudaFuncAttributes attributes; // Asking for them loads the kernel, which is not to be timed.
  CHECK(cudaFuncGetAttributes(&attributes, scramble_all));

  int wrong = run(1, streams, host, device);
  wrong += run(chunks, streams, host, device);

  for (cudaStream_t stream : streams) CHECK(cudaStreamDestroy(stream));
  CHECK(cudaFree(device));
  CHECK(cudaFreeHost(host));
  return wrong != 0;
}
