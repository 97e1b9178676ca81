// What the module tests load as nvcc's own fatbin.
extern "C" __global__ void store(float *out, float value) { *out = value; }
