// A warp's 32 threads share one instruction at a time. Where they branch apart, the warp runs both
// ways in turn with some threads idle; where whole warps branch apart, none is.
#include <initializer_list>

#include "check.cuh"

constexpr int threads = 64; // Two warps.

// Each thread notes which threads of its warp were running with it, in each of the two branches.
// `run` is how many neighbours go the same way.
__global__ void branch(int run, unsigned *in_if, unsigned *in_else) {
  if (threadIdx.x / run % 2 == 0)
    atomicOr(&in_if[threadIdx.x / warpSize], __activemask());
  else
    atomicAnd(&in_else[threadIdx.x / warpSize], ~__activemask());
}

static void draw(const char *label, unsigned active) {
  printf("  %s ", label);
  for (int lane = 0; lane < 32; lane++) putchar(active >> lane & 1 ? '#' : '.');
}

int main() {
  constexpr int warps = threads / 32;
  unsigned *masks;
  CHECK(cudaMallocManaged(&masks, 2 * warps * sizeof *masks));
  for (int run : {1, 16, 32}) {
    for (int warp = 0; warp < warps; warp++) masks[warp] = 0, masks[warps + warp] = ~0u;
    branch<<<1, threads>>>(run, masks, masks + warps);
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    printf("runs of %d\n", run);
    for (int warp = 0; warp < warps; warp++) {
      const unsigned in_if = masks[warp], in_else = ~masks[warps + warp];
      draw("if", in_if);
      draw("else", in_else);
      printf("  warp %d %s\n", warp, in_if && in_else ? "diverges" : "stays together");
    }
  }
  CHECK(cudaFree(masks));
}
