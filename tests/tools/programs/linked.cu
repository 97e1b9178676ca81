// What mixed.cu's kernel uses from another source file.
__device__ int offset = 1;
__device__ int tripled(int value) { return 3 * value; }
