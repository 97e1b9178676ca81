// Every thread of a launch runs the same function, and knows only its own place in the grid.
#include "check.cuh"

__global__ void hello() { printf("hello from block %u, thread %u\n", blockIdx.x, threadIdx.x); }

int main() {
  hello<<<2, 4>>>(); // Two blocks of four threads. The blocks may run in any order.
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize()); // The launch only queues work; the lines appear here.
}
