// The fixture's kernel, for the images that only nvcc can make.
extern "C" __global__ void k(unsigned *word, unsigned amount) { atomicAdd(word, amount); }
