// Texture sampling, for `ptxvm exec`. Each line is a name, nanoseconds of the process's CPU time
// for each sample, and a digest of the results.
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <vector>

constexpr int SIDE = 512, TAPS = 8;

// A turned and shrunken view, so that samples fall between texels.
template <class Sample>
__global__ void view(cudaTextureObject_t texture, float *out, Sample sample) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = i % SIDE, y = i / SIDE, sum = 0;
  for (int tap = 0; tap < TAPS; tap++)
    sum += sample(texture, (0.9f * x + 0.1f * y + tap) / SIDE, (0.9f * y - 0.1f * x) / SIDE);
  out[i] = sum;
}

template <class Texel> cudaResourceDesc array_of(size_t height, size_t depth, unsigned flags = 0) {
  const size_t width = flags != 0 ? height : SIDE;
  std::vector<float> values(width * height * (depth + !depth) * sizeof(Texel) / sizeof(float));
  for (size_t i = 0; i < values.size(); i++) values[i] = uint32_t(i * 2654435761u) * 0x1p-32f;
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<Texel>();
  cudaResourceDesc resource = {cudaResourceTypeArray};
  cudaMalloc3DArray(&resource.res.array.array, &format, {width, height, depth}, flags);
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = {values.data(), width * sizeof(Texel), width, height};
  copy.dstArray = resource.res.array.array;
  copy.extent = {width, height, depth + !depth};
  copy.kind = cudaMemcpyHostToDevice;
  cudaMemcpy3D(&copy);
  return resource;
}

template <class Sample>
void measure(const char *name, cudaResourceDesc resource, cudaTextureFilterMode filter,
             cudaTextureReadMode mode, Sample sample) {
  cudaTextureDesc how = {};
  how.filterMode = filter, how.readMode = mode, how.normalizedCoords = 1;
  cudaTextureObject_t texture;
  float *out;
  cudaMallocManaged(&out, SIDE * SIDE * sizeof *out);
  if (cudaCreateTextureObject(&texture, &resource, &how, nullptr)) exit(1);
  double best = 1e9;
  for (int round = 0; round < 5; round++) {
    clock_t start = clock();
    view<<<SIDE * SIDE / 256, 256>>>(texture, out, sample);
    if (cudaDeviceSynchronize()) exit(1);
    best = std::min(best, double(clock() - start) / CLOCKS_PER_SEC);
  }
  uint32_t digest = 0;
  for (int i = 0; i < SIDE * SIDE; i++) digest = digest * 16777619 ^ ((uint32_t *)out)[i];
  printf("%-18s %6.1f %08x\n", name, 1e9 * best / (SIDE * SIDE * TAPS), digest);
}

#define SAMPLE(value) [] __device__(cudaTextureObject_t t, float x, float y) { return value; }

int main() {
  const auto point = cudaFilterModePoint, linear = cudaFilterModeLinear;
  const auto plain = cudaReadModeElementType, unit = cudaReadModeNormalizedFloat;
  measure("nearest f32", array_of<float>(SIDE, 0), point, plain, SAMPLE(tex2D<float>(t, x, y)));
  measure("bilinear f32", array_of<float>(SIDE, 0), linear, plain, SAMPLE(tex2D<float>(t, x, y)));
  measure("bilinear 4 x u8", array_of<uchar4>(SIDE, 0), linear, unit,
          SAMPLE(tex2D<float4>(t, x, y).y));
  measure("bilinear 4 x f32", array_of<float4>(SIDE, 0), linear, plain,
          SAMPLE(tex2D<float4>(t, x, y).y));
  measure("trilinear f32", array_of<float>(32, 16), linear, plain,
          SAMPLE(tex3D<float>(t, x, y, x)));
  measure("cube f32", array_of<float>(128, 6, cudaArrayCubemap), linear, plain,
          SAMPLE(texCubemap<float>(t, x, y, 0.5f)));
}
