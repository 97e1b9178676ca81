// For nvcc --default-stream per-thread, under which stream 0 is each thread's own.
#include <atomic>
#include <thread>

#include "report.cuh"

static __device__ int amount;
static __global__ void add(int *x) { *x += amount; }

static std::atomic<bool> released;
static void hold(void *) {
  while (!released) std::this_thread::yield();
}

static void work(int *x, int by) {
  SHOW(cudaMemcpyToSymbol(amount, &by, sizeof by));
  SHOW(cudaMemset(x, 0, sizeof *x));
  LAUNCH(add<<<1, 1>>>(x));
  cudaLaunchConfig_t config = {1, 1};
  SHOW(cudaLaunchKernelEx(&config, add, x)), VALUE(fetch(x));
}

int main() {
  int *x = zeros<int>(1);
  work(x, 1);

  // On the legacy stream, the other thread would wait for ever behind this.
  SHOW(cudaLaunchHostFunc(0, hold, nullptr));
  std::thread(work, x, 2).join();
  SHOW(cudaStreamQuery(0));
  released = true;
  SHOW(cudaStreamSynchronize(0));

  // Nor could that be captured.
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  SHOW(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
  add<<<1, 1>>>(x);
  SHOW(cudaStreamEndCapture(0, &graph)), VALUE(fetch(x));
  SHOW(cudaGraphInstantiate(&exec, graph));
  SHOW(cudaGraphLaunch(exec, 0)), VALUE(fetch(x));
}
