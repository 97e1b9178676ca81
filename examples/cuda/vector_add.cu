// c = a + b in three steps: one thread, one block, and a grid with a thread for each element.
#include <vector>

#include "check.cuh"

// Step 1: the host's loop, moved as it is.
__global__ void add_in_one_thread(const float *a, const float *b, float *c, int count) {
  for (int i = 0; i < count; i++) c[i] = a[i] + b[i];
}

// Step 2: a block's threads take turns, so that neighbours touch neighbouring elements.
__global__ void add_in_one_block(const float *a, const float *b, float *c, int count) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) c[i] = a[i] + b[i];
}

// Step 3: the grid is the loop. Its last block has threads to spare, which must do nothing.
__global__ void add_in_a_grid(const float *a, const float *b, float *c, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) c[i] = a[i] + b[i];
}

constexpr int count = 100000;
constexpr size_t bytes = count * sizeof(float);

static float *upload_multiples(float step) {
  std::vector<float> host(count);
  for (int i = 0; i < count; i++) host[i] = i * step;
  float *device;
  CHECK(cudaMalloc(&device, bytes));
  CHECK(cudaMemcpy(device, host.data(), bytes, cudaMemcpyHostToDevice));
  return device;
}

// Checks the sums, and wipes them for the next step.
static int count_wrong(const char *step, float *c) {
  std::vector<float> host(count);
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy(host.data(), c, bytes, cudaMemcpyDeviceToHost)); // It waits for the kernel.
  CHECK(cudaMemset(c, 0, bytes));
  int wrong = 0;
  for (int i = 0; i < count; i++) wrong += host[i] != 3.0f * i;
  printf("%s: %d of %d are wrong\n", step, wrong, count);
  return wrong;
}

int main() {
  float *a = upload_multiples(1), *b = upload_multiples(2), *c = upload_multiples(0);
  add_in_one_thread<<<1, 1>>>(a, b, c, count);
  int wrong = count_wrong("one thread", c);
  add_in_one_block<<<1, 256>>>(a, b, c, count);
  wrong += count_wrong("one block", c);
  add_in_a_grid<<<(count + 255) / 256, 256>>>(a, b, c, count);
  wrong += count_wrong("a grid", c);
  for (float *each : {a, b, c}) CHECK(cudaFree(each));
  return wrong != 0;
}
