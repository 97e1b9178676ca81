// Bugs with corrected twins.
//
//   PROGRAM               lists each case, and a part of the finding that its bug should give
//   PROGRAM CASE bug      runs it with the bug
//   PROGRAM CASE fixed    runs its twin; the case "all" runs each in turn
//
// A case whose finding is "" has no bug either way.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define T threadIdx.x
#define WRITER if (blockIdx.x == 0 && T == 0)
#define READER if (blockIdx.x == 1 && T == 0)

struct twin {
  const char *name;
  const char *finding;
  void (*run)(int *m, bool bug);
};

static std::vector<twin> twins;

// Host code, given 4,096 zeroed ints on the device.
#define HOST(name, finding)                                                                        \
  static void name(int *m, bool bug);                                                              \
  static twin &name##_twin = twins.emplace_back(twin{#name, finding, name});                       \
  static void name(int *m, bool bug)

#define SHAPED(name, blocks, threads, attribute, finding)                                          \
  template <bool bug> __global__ void attribute name##_kernel(int *m);                             \
  HOST(name, finding) {                                                                            \
    (bug ? name##_kernel<true> : name##_kernel<false>)<<<blocks, threads>>>(m);                    \
  }                                                                                                \
  template <bool bug> __global__ void attribute name##_kernel(int *m)

// A kernel with blocks of 64 threads; and one with a cluster of two such.
#define KERNEL(name, blocks, finding) SHAPED(name, blocks, 64, , finding)
#define CLUSTER(name, finding) SHAPED(name, 2, 64, __cluster_dims__(2), finding)

inline __device__ unsigned shared_address(const void *pointer) {
  return (unsigned)__cvta_generic_to_shared(pointer);
}

int main(int argc, char **argv) {
  for (const twin &each : twins) {
    if (argc != 3) printf("%s %s\n", each.name, each.finding);
    if (argc != 3 || (strcmp(argv[1], each.name) != 0 && strcmp(argv[1], "all") != 0)) continue;
    int *m = nullptr;
    cudaMalloc(&m, 4096 * sizeof *m);
    cudaMemset(m, 0, 4096 * sizeof *m);
    cudaDeviceSynchronize();
    each.run(m, strcmp(argv[2], "bug") == 0);
    cudaDeviceSynchronize();
    cudaFree(m);
  }
}
