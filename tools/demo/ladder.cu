// The classic steps from a serial transpose to a fast one, for an n x n matrix.

extern "C" __global__ void one_thread(float *out, const float *in, int n) {
  for (int row = 0; row < n; row++)
    for (int column = 0; column < n; column++) out[column * n + row] = in[row * n + column];
}

// A thread writes one row. Its warp reads neighbouring addresses, but n threads cannot fill a GPU.
extern "C" __global__ void thread_per_row(float *out, const float *in, int n) {
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  for (int row = 0; row < n; row++) out[column * n + row] = in[row * n + column];
}

// Enough threads, but a warp's 32 stores land in 32 different sectors.
extern "C" __global__ void thread_per_element(float *out, const float *in, int n) {
  int column = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  out[column * n + row] = in[row * n + column];
}

// A block of 32 x 8 threads turns a 32 x 32 tile in shared memory, so that both its reads and its
// writes are contiguous.
template <int Padding> __device__ void turn_tile(float *out, const float *in, int n) {
  __shared__ float tile[32][32 + Padding];
  int left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int step = 0; step < 32; step += 8) {
    int y = threadIdx.y + step;
    tile[y][threadIdx.x] = in[(top + y) * n + left + threadIdx.x];
  }
  __syncthreads();
  for (int step = 0; step < 32; step += 8) {
    int y = threadIdx.y + step;
    out[(left + y) * n + top + threadIdx.x] = tile[threadIdx.x][y];
  }
}

// A column of this tile lies in one bank, so reading it takes 32 turns.
extern "C" __global__ void shared_tile(float *out, const float *in, int n) {
  turn_tile<0>(out, in, n);
}

// One more word in each row spreads a column over all the banks.
extern "C" __global__ void padded_tile(float *out, const float *in, int n) {
  turn_tile<1>(out, in, n);
}
