// Which thread gets which element, in grids of one, two and three dimensions. Each element is
// printed as BLOCK.THREAD, both counted with x changing fastest.
#include "check.cuh"

struct owner {
  unsigned block, thread;
};

// One kernel serves all three, since a dimension that is left out has size 1 and index 0.
__global__ void claim(owner *owners, dim3 size) {
  unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
  unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x >= size.x || y >= size.y || z >= size.z) return; // Blocks overhang the edges.
  owners[(z * size.y + y) * size.x + x] = {
      (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x,
      (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x};
}

static unsigned blocks_for(unsigned size, unsigned block) { return (size + block - 1) / block; }

static void show(dim3 size, dim3 block) {
  const unsigned count = size.x * size.y * size.z;
  const dim3 grid(blocks_for(size.x, block.x), blocks_for(size.y, block.y),
                  blocks_for(size.z, block.z));
  owner *owners;
  CHECK(cudaMallocManaged(&owners, count * sizeof *owners));
  claim<<<grid, block>>>(owners, size);
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());

  printf("%ux%ux%u elements in %ux%ux%u blocks of %ux%ux%u\n", size.x, size.y, size.z, grid.x,
         grid.y, grid.z, block.x, block.y, block.z);
  for (unsigned i = 1; i <= count; i++) {
    printf(" %u.%u", owners[i - 1].block, owners[i - 1].thread);
    if (i % size.x == 0) printf(i % (size.x * size.y) ? "\n" : "\n\n");
  }
  CHECK(cudaFree(owners));
}

int main() {
  show(10, 4);
  show({5, 3}, {2, 2});
  show({4, 2, 3}, {2, 2, 2});
}
