__device__ int twice(int x);
__global__ void call(int *x) { *x = twice(*x); }
