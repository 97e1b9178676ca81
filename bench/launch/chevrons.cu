// A launch through whichever shared runtime the process has, for launch_cost to load.
static __global__ void count(unsigned *total, const unsigned *step, int times) {
  *total += *step * times;
}

extern "C" void launch_count(cudaStream_t stream, unsigned *total, const unsigned *step,
                             int times) {
  count<<<1, 1, 0, stream>>>(total, step, times);
}
