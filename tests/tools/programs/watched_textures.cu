// Texture and surface accesses that are right, and some that are wrong, for --check and --profile.
#include "report.cuh"

static __global__ void blur(cudaTextureObject_t from, cudaSurfaceObject_t to, int shift) {
  const int x = threadIdx.x, y = threadIdx.y;
  surf2Dwrite(tex2D<float>(from, x + 0.75f, y + 0.75f), to, 4 * (x + shift), y);
}

static __global__ void collide(cudaSurfaceObject_t to) { surf2Dwrite(1.0f * blockIdx.x, to, 0, 0); }

static __global__ void fetch_each(cudaTextureObject_t from, float *to) {
  to[threadIdx.x] = tex1Dfetch<float>(from, threadIdx.x);
}

struct image {
  cudaResourceDesc resource = {cudaResourceTypeArray};
  cudaTextureObject_t texture;
  cudaSurfaceObject_t surface;

  explicit image(size_t written_rows) {
    static const float texels[8][16] = {};
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    const cudaTextureDesc how = {{}, cudaFilterModeLinear};
    cudaMallocArray(&resource.res.array.array, &format, 16, 8, cudaArraySurfaceLoadStore);
    cudaMemcpy2DToArray(resource.res.array.array, 0, 0, texels, 64, 64, written_rows,
                        cudaMemcpyHostToDevice);
    cudaCreateTextureObject(&texture, &resource, &how, nullptr);
    cudaCreateSurfaceObject(&surface, &resource);
  }
  ~image() { cudaFreeArray(resource.res.array.array); }
};

static const dim3 whole(16, 8);

SECTION(right) { blur<<<1, whole>>>(image(8).texture, image(0).surface, 0); }
SECTION(unwritten) { blur<<<1, whole>>>(image(7).texture, image(0).surface, 0); }
SECTION(outside) { blur<<<1, whole>>>(image(8).texture, image(0).surface, 1); }
SECTION(no_object) { blur<<<1, whole>>>(77, image(0).surface, 0); }
SECTION(race) { collide<<<2, 1>>>(image(0).surface); }

SECTION(past_the_allocation) {
  float *from = zeros<float>(16), *to = zeros<float>(32);
  cudaResourceDesc resource = {cudaResourceTypeLinear};
  resource.res.linear = {from, cudaCreateChannelDesc<float>(), 32 * sizeof(float)};
  const cudaTextureDesc how = {};
  cudaTextureObject_t texture;
  cudaCreateTextureObject(&texture, &resource, &how, nullptr);
  fetch_each<<<1, 32>>>(texture, to);
  cudaFree(from), cudaFree(to);
}
