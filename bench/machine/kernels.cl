// kernels.cu in OpenCL, for the peer.
#define KERNEL(name) kernel void name(global const float *in, global float *out, int n)

KERNEL(saxpy) {
  int i = get_global_id(0);
  if (i < n * n) out[i] = 2.5f * in[i] + out[i];
}

KERNEL(transpose) {
  local float tile[16][17];
  int tx = get_local_id(0), ty = get_local_id(1);
  tile[ty][tx] = in[(get_group_id(1) * 16 + ty) * n + get_group_id(0) * 16 + tx];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[(get_group_id(0) * 16 + ty) * n + get_group_id(1) * 16 + tx] = tile[tx][ty];
}

KERNEL(reduce) {
  local float sums[256];
  int t = get_local_id(0);
  sums[t] = in[get_global_id(0)];
  for (int stride = 128; stride > 0; stride /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < stride) sums[t] += sums[t + stride];
  }
  if (t == 0) out[get_group_id(0)] = sums[0];
}

KERNEL(matmul) {
  local float left[16][16], right[16][16];
  int tx = get_local_id(0), ty = get_local_id(1);
  int x = get_group_id(0) * 16 + tx, y = get_group_id(1) * 16 + ty;
  float sum = 0;
  for (int k = 0; k < n; k += 16) {
    left[ty][tx] = in[y * n + k + tx];
    right[ty][tx] = in[(k + ty) * n + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < 16; i++) sum += left[ty][i] * right[i][tx];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[y * n + x] = sum;
}

KERNEL(mandelbrot) {
  int x = get_global_id(0), y = get_global_id(1);
  float c_re = 3.f * x / n - 2, c_im = 3.f * y / n - 1.5f, re = 0, im = 0;
  int steps = 0;
  for (; steps < 256 && re * re + im * im < 4; steps++) {
    float next = re * re - im * im + c_re;
    im = 2 * re * im + c_im;
    re = next;
  }
  out[y * n + x] = steps;
}
