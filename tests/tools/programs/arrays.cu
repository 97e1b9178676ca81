// Which arrays, copies, and texture and surface objects are allowed, and what they say of
// themselves.
#include <cuda.h>

#include <initializer_list>

#include "report.cuh"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#define DRIVER(...) printf("%s -> %d\n", #__VA_ARGS__, (int)(__VA_ARGS__))

static const cudaChannelFormatDesc floats = cudaCreateChannelDesc<float>();
enum { LAYERED = 1, SURFACE = 2, CUBE = 4, GATHER = 8 };

static cudaArray_t make(cudaExtent extent, unsigned flags = 0,
                        cudaChannelFormatDesc format = floats) {
  cudaArray_t array = nullptr;
  cudaMalloc3DArray(&array, &format, extent, flags);
  return array;
}

static void describe(cudaArray_t array) {
  cudaChannelFormatDesc f{};
  cudaExtent e{};
  unsigned flags = 0;
  cudaError_t result = cudaArrayGetInfo(&f, &e, &flags, array);
  printf("  %d: %d %d %d %d kind %d, %zu x %zu x %zu, flags %u\n", result, f.x, f.y, f.z, f.w, f.f,
         e.width, e.height, e.depth, flags);
  cudaGetLastError();
}

SECTION(array_shapes) {
  const cudaChannelFormatDesc bytes = cudaCreateChannelDesc<char>();
  const cudaExtent extents[] = {
      {0, 0, 0},      {0, 4, 0},     {4, 0, 0},      {4, 4, 0},      {4, 0, 6},     {4, 4, 1},
      {4, 4, 6},      {4, 5, 6},     {4, 4, 12},     {32768, 0, 0},  {32769, 0, 0}, {131072, 0, 0},
      {131073, 0, 0}, {32769, 1, 0}, {131072, 1, 0}, {131073, 1, 0}, {1, 32769, 0}, {1, 65536, 0},
      {1, 65537, 0},  {16384, 1, 1}, {16385, 1, 1},  {1, 16385, 1},  {1, 1, 16385}, {1, 1, 32768},
      {1, 1, 32769},  {32768, 0, 1}, {32769, 0, 1},  {32769, 1, 1},  {1, 0, 2048},  {1, 0, 2049},
      {1, 1, 2046},   {1, 1, 2049},  {1, 1, 2052}};
  for (cudaExtent e : extents) {
    printf("%zu x %zu x %zu:", e.width, e.height, e.depth);
    for (unsigned levels : {0, 2}) {
      for (unsigned flags : {0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 256}) {
        cudaArray_t array = nullptr;
        cudaMipmappedArray_t chain = nullptr;
        printf(" %d", levels ? cudaMallocMipmappedArray(&chain, &bytes, e, levels, flags)
                             : cudaMalloc3DArray(&array, &bytes, e, flags));
        cudaFreeArray(array), cudaFreeMipmappedArray(chain);
      }
      printf(levels ? "\n" : ";");
    }
  }
}

SECTION(array_formats) {
  const cudaChannelFormatDesc widths[] = {
      {8},      {8, 8},       {8, 8, 8},        {8, 8, 8, 8}, {16},
      {16, 16}, {16, 16, 16}, {16, 16, 16, 16}, {32},         {32, 32, 32, 32},
      {64},     {8, 16},      {10, 10, 10, 2}};
  for (int kind = 0; kind < 33; kind++) {
    for (cudaChannelFormatDesc format : widths) {
      cudaArray_t array = nullptr;
      format.f = (cudaChannelFormatKind)kind;
      cudaError_t result = kind == cudaChannelFormatKindNV12
                               ? cudaErrorInvalidChannelDescriptor
                               : cudaMallocArray(&array, &format, 8, 8);
      if (result != cudaErrorInvalidChannelDescriptor)
        printf("kind %d of %d %d %d %d: %d\n", kind, format.x, format.y, format.z, format.w,
               result);
      if (array) describe(array);
    }
  }
  const auto bc1 = cudaCreateChannelDesc<cudaChannelFormatKindUnsignedBlockCompressed1>();
  describe(make({6, 7, 0}, 0, bc1)), describe(make({8, 0, 0}, 0, bc1)),
      describe(make({8, 8, 3}, 0, bc1)), describe(make({8, 8, 0}, SURFACE, bc1));
  CUarray array;
  for (CUarray_format format :
       {CU_AD_FORMAT_FLOAT, CU_AD_FORMAT_UNORM_INT8X2, CU_AD_FORMAT_BC1_UNORM,
        CU_AD_FORMAT_BC6H_UF16, CU_AD_FORMAT_UNORM_INT_101010_2, (CUarray_format)7}) {
    for (unsigned channels = 0; channels < 6; channels++) {
      const CUDA_ARRAY_DESCRIPTOR shape = {8, 8, format, channels};
      printf(channels < 5 ? "%d " : "%d\n", cuArrayCreate(&array, &shape));
    }
  }
  CUDA_ARRAY_DESCRIPTOR flat;
  DRIVER(cuArrayGetDescriptor(&flat, (CUarray)make({4, 4, 4})));
  DRIVER(cuArrayGetDescriptor(&flat, (CUarray)make({4, 0, 0}))), VALUE(flat.Height);
  DRIVER(cuArrayDestroy(nullptr));
  size_t width = 0;
  SHOW(cudaDeviceGetTexture1DLinearMaxWidth(&width, &floats, 0)), VALUE(width);
}

SECTION(mipmaps) {
  cudaMipmappedArray_t chain;
  cudaArray_t level, again;
  for (unsigned levels : {0, 3, 99}) {
    for (unsigned flags : {0, 1}) {
      SHOW(cudaMallocMipmappedArray(&chain, &floats, {10, 3, 40}, levels, flags));
      for (unsigned i = 0; cudaGetMipmappedArrayLevel(&level, chain, i) == cudaSuccess; i++)
        describe(level);
      SHOW(cudaPeekAtLastError());
    }
  }
  SHOW(cudaGetMipmappedArrayLevel(&again, chain, 1)),
      SHOW(cudaGetMipmappedArrayLevel(&level, chain, 1)), VALUE(level == again);
  SHOW(cudaFreeMipmappedArray(nullptr));
  SHOW(cudaFreeArray(level));
  describe(level);
  SHOW(cudaFreeMipmappedArray(chain));
}

static void dump(const int *values, int count) {
  for (int i = 0; i < count; i++) printf(i + 1 < count ? "%d " : "%d\n", values[i]);
}

SECTION(array_copies) {
  int host[64], back[64] = {}, *device = zeros<int>(64);
  for (int i = 0; i < 64; i++) host[i] = i;
  cudaArray_t a = make({4, 3, 0}), b = make({6, 2, 0}), line = make({16, 0, 0}),
              other = make({16, 0, 0}), layers = make({4, 0, 3}, LAYERED);
  cudaArray_t shorts = make({8, 3, 0}, 0, cudaCreateChannelDesc<short>());
  const auto in = cudaMemcpyHostToDevice, out = cudaMemcpyDeviceToHost,
             across = cudaMemcpyDeviceToDevice;
  SHOW(cudaMemcpy2DToArray(a, 0, 0, host, 16, 16, 3, in)),
      SHOW(cudaMemcpyToArray(b, 0, 0, host + 20, 48, in));
  SHOW(cudaMemcpy2DToArray(a, 4, 0, host, 16, 16, 3, in));
  SHOW(cudaMemcpy2DToArray(a, 0, 1, host, 16, 16, 3, in));
  SHOW(cudaMemcpy2DToArray(a, 0, 0, host, 8, 16, 3, in));
  SHOW(cudaMemcpy2DFromArray(back, 16, a, 2, 0, 4, 1, out));
  SHOW(cudaMemcpy2DFromArray(back, 16, a, 0, 0, 6, 1, out));
  SHOW(cudaMemcpy2DToArray(nullptr, 0, 0, host, 16, 16, 3, in));
  SHOW(cudaMemcpyFromArray(back, a, 0, 0, 52, out));
  SHOW(cudaMemcpy2DArrayToArray(b, 4, 0, a, 4, 1, 8, 2, across));
  SHOW(cudaMemcpy2DArrayToArray(b, 4, 0, a, 4, 1, 8, 2, in));
  SHOW(cudaMemcpy2DArrayToArray(shorts, 0, 0, a, 0, 0, 16, 3, cudaMemcpyDefault));
  SHOW(cudaMemcpyFromArray(back, b, 0, 0, 48, out)), dump(back, 12);
  SHOW(cudaMemcpyArrayToArray(b, 8, 0, a, 4, 0, 36, across));
  SHOW(cudaMemcpyFromArray(back, b, 0, 0, 48, out)), dump(back, 12);
  DRIVER(cuMemcpyHtoA((CUarray)line, 0, host, 64));
  DRIVER(cuMemcpyHtoA((CUarray)line, 4, host, 64));
  DRIVER(cuMemcpyHtoA((CUarray)a, 0, host, 16));
  DRIVER(cuMemcpyHtoA((CUarray)a, 0, host, 32));
  DRIVER(cuMemcpyAtoH(back, (CUarray)line, 2, 4));
  DRIVER(cuMemcpyAtoD((CUdeviceptr)device, (CUarray)line, 8, 56));
  DRIVER(cuMemcpyDtoA((CUarray)other, 0, (CUdeviceptr)device, 64));
  DRIVER(cuMemcpyAtoA((CUarray)other, 4, (CUarray)line, 40, 8));
  DRIVER(cuMemcpyHtoAAsync((CUarray)other, 60, host + 50, 4, nullptr));
  DRIVER(cuMemcpyAtoHAsync(back, (CUarray)other, 0, 64, nullptr)), cudaDeviceSynchronize(),
      dump(back, 16);
  cudaMemcpy3DParms box = {nullptr, {}, {host, 16, 4, 1}, layers, {}, {}, {4, 1, 3}, in};
  SHOW(cudaMemcpy3D(&box));
  box.extent = {4, 3, 1}, box.srcPtr.ysize = 3;
  SHOW(cudaMemcpy3D(&box));
  box = {a, {}, {}, shorts, {}, {}, {4, 3, 1}, across};
  SHOW(cudaMemcpy3D(&box));

  cudaGraph_t graph;
  cudaGraphNode_t first, second;
  cudaGraphExec_t exec;
  cudaGraphCreate(&graph, 0);
  box = {layers, {1, 0, 1}, {}, a, {2, 2, 0}, {}, {2, 1, 1}, across};
  SHOW(cudaGraphAddMemcpyNode(&first, graph, nullptr, 0, &box));
  box = {a, {}, {}, nullptr, {}, {device, 16, 4, 3}, {4, 3, 1}, across};
  SHOW(cudaGraphAddMemcpyNode(&second, graph, &first, 1, &box));
  SHOW(cudaGraphMemcpyNodeGetParams(first, &box)), VALUE(box.dstArray == a), VALUE(box.dstPos.x),
      VALUE(box.extent.width);
  SHOW(cudaGraphInstantiate(&exec, graph)), SHOW(cudaGraphLaunch(exec, 0));
  SHOW(cudaMemcpy(back, device, 48, out)), dump(back, 12);

  cudaArray_t blocks =
      make({16, 8, 0}, 0, cudaCreateChannelDesc<cudaChannelFormatKindUnsignedBlockCompressed1>());
  SHOW(cudaMemcpy2DToArray(blocks, 0, 0, host, 32, 32, 2, in));
  SHOW(cudaMemcpy2DFromArray(back, 32, blocks, 0, 0, 32, 8, out));
  SHOW(cudaMemcpy2DFromArray(back, 16, blocks, 8, 1, 16, 1, out)), dump(back, 4);
  for (cudaExtent extent : {cudaExtent{4, 2, 1}, {8, 4, 1}, {16, 8, 1}, {2, 1, 1}}) {
    memset(back, 0, sizeof back);
    box = {blocks, {}, {}, nullptr, {}, {back, 32, 32, 8}, extent, out};
    SHOW(cudaMemcpy3D(&box)), dump(back, 16);
  }
}

static cudaResourceDesc of_array(cudaArray_t array) {
  cudaResourceDesc resource = {cudaResourceTypeArray};
  resource.res.array.array = array;
  return resource;
}

static cudaResourceDesc of_line(void *at, size_t bytes) {
  cudaResourceDesc resource = {cudaResourceTypeLinear};
  resource.res.linear = {at, floats, bytes};
  return resource;
}

static cudaResourceDesc of_rows(void *at, size_t width, size_t height, size_t pitch) {
  cudaResourceDesc resource = {cudaResourceTypePitch2D};
  resource.res.pitch2D = {at, floats, width, height, pitch};
  return resource;
}

static cudaResourceDesc of_chain(cudaExtent extent, unsigned levels, unsigned flags = 0) {
  cudaResourceDesc resource = {cudaResourceTypeMipmappedArray};
  cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &floats, extent, levels, flags);
  return resource;
}

static cudaTextureObject_t texture;
static cudaSurfaceObject_t surface;

static cudaError_t sampled(cudaResourceDesc resource, cudaTextureDesc how = {}) {
  return cudaCreateTextureObject(&texture, &resource, &how, nullptr);
}

static cudaError_t viewed(cudaResourceDesc resource, cudaResourceViewDesc view) {
  const cudaTextureDesc how = {};
  return cudaCreateTextureObject(&texture, &resource, &how, &view);
}

static cudaError_t written(cudaResourceDesc resource) {
  return cudaCreateSurfaceObject(&surface, &resource);
}

SECTION(texture_objects) {
  char *memory = zeros<char>(4096), local[1024];
  SHOW(sampled(of_line(memory, 4096))), VALUE(texture);
  SHOW(sampled(of_line(memory + 512, 8192))), VALUE(texture);
  SHOW(sampled(of_line(memory + 256, 64))), SHOW(sampled(of_line(memory + 4, 64)));
  SHOW(sampled(of_line(memory, 0))), SHOW(sampled(of_line(memory, 6))),
      SHOW(sampled(of_line(nullptr, 64))), SHOW(sampled(of_line(nullptr, 0)));
  SHOW(sampled(of_line(local + -(size_t)local % 512, 64))),
      SHOW(sampled(of_line(memory, size_t(1) << 33)));
  SHOW(sampled(of_rows(memory, 8, 4, 32))), SHOW(sampled(of_rows(memory, 9, 4, 32))),
      SHOW(sampled(of_rows(memory, 8, 4, 48)));
  SHOW(sampled(of_rows(memory + 32, 8, 4, 32))), SHOW(sampled(of_rows(memory, 8, 400, 32))),
      SHOW(sampled(of_rows(memory, 0, 4, 32))), SHOW(sampled(of_rows(memory, 8, 0, 32)));
  SHOW(sampled(of_array(nullptr)));
  const cudaResourceDesc flat = of_array(make({8, 8, 0})), chain = of_chain({8, 8, 4}, 3, LAYERED);
  SHOW(sampled(flat, {{(cudaTextureAddressMode)7}})),
      SHOW(sampled(flat, {{}, (cudaTextureFilterMode)2}));
  cudaTextureDesc how = {};
  how.seamlessCubemap = 1;
  SHOW(sampled(flat, how)), SHOW(sampled(chain));
  for (cudaChannelFormatDesc format :
       {cudaCreateChannelDesc<uchar4>(), cudaCreateChannelDesc<int>(), cudaCreateChannelDescHalf(),
        cudaCreateChannelDesc<cudaChannelFormatKindUnsignedNormalized8X1>(),
        cudaCreateChannelDesc<cudaChannelFormatKindUnsignedBlockCompressed1>(),
        cudaCreateChannelDesc<cudaChannelFormatKindUnsignedBlockCompressed1SRGB>(),
        cudaCreateChannelDesc<cudaChannelFormatKindUnsignedBlockCompressed6H>(),
        cudaCreateChannelDesc<cudaChannelFormatKindUnsignedNormalized1010102>()}) {
    for (int bits = 0; bits < 16; bits++) {
      how = {
          {}, cudaTextureFilterMode(bits & 1), cudaTextureReadMode(bits >> 1 & 1), bits >> 2 & 1};
      how.mipmapFilterMode = cudaTextureFilterMode(bits >> 3);
      cudaTextureDesc got = {};
      printf("%d", sampled(of_array(make({8, 8, 0}, 0, format)), how));
      if (cudaGetLastError() == cudaSuccess)
        cudaGetTextureObjectTextureDesc(&got, texture), printf("/%d", got.readMode);
      printf(bits < 15 ? " " : "\n");
    }
  }
  const auto as_float = cudaResViewFormatFloat1;
  SHOW(viewed(flat, {as_float, 8, 8})), SHOW(viewed(flat, {cudaResViewFormatNone, 8, 8})),
      SHOW(viewed(flat, {cudaResViewFormatFloat2, 8, 8})),
      SHOW(viewed(flat, {cudaResViewFormatFloat2, 4, 8}));
  SHOW(viewed(flat, {as_float, 4, 8})), SHOW(viewed(flat, {as_float, 8, 8, 1})),
      SHOW(viewed(flat, {as_float, 8, 8, 0, 0, 1})),
      SHOW(viewed(flat, {as_float, 8, 8, 0, 0, 0, 0, 1}));
  SHOW(viewed(flat, {cudaResViewFormatUnsignedBlockCompressed1, 32, 32})),
      SHOW(viewed(of_line(memory, 64), {as_float, 16}));
  SHOW(viewed(chain, {as_float, 8, 8, 4, 2, 1})), SHOW(viewed(chain, {as_float, 8, 8, 4, 0, 3})),
      SHOW(viewed(chain, {as_float, 8, 8, 4, 0, 0, 1, 4})),
      SHOW(viewed(chain, {as_float, 8, 8, 4, 1, 2, 1, 3}));
  cudaResourceViewDesc view = {};
  cudaResourceDesc got = {};
  SHOW(cudaGetTextureObjectResourceViewDesc(&view, texture)), VALUE(view.format), VALUE(view.depth),
      VALUE(view.lastLayer);
  SHOW(cudaGetTextureObjectResourceDesc(&got, texture)), VALUE(got.resType),
      VALUE(got.res.mipmap.mipmap == chain.res.mipmap.mipmap);
  SHOW(sampled(of_rows(memory, 8, 4, 64), {{cudaAddressModeMirror, cudaAddressModeBorder},
                                           cudaFilterModeLinear,
                                           cudaReadModeElementType,
                                           0,
                                           {1, 2, 3, 4},
                                           0,
                                           40,
                                           cudaFilterModeLinear,
                                           1.5f,
                                           2,
                                           3,
                                           1}));
  SHOW(cudaGetTextureObjectResourceViewDesc(&view, texture));
  SHOW(cudaGetTextureObjectResourceDesc(&got, texture)), VALUE(got.res.pitch2D.pitchInBytes),
      VALUE(got.res.pitch2D.desc.f);
  SHOW(cudaGetTextureObjectTextureDesc(&how, texture)), VALUE(how.addressMode[0]),
      VALUE(how.addressMode[1]), VALUE(how.maxAnisotropy), VALUE(how.mipmapLevelBias * 2),
      VALUE(how.disableTrilinearOptimization);
  SHOW(cudaDestroyTextureObject(texture)), SHOW(cudaGetTextureObjectResourceDesc(&got, texture)),
      SHOW(cudaDestroyTextureObject(0));
  SHOW(sampled(flat));
  SHOW(written(flat)), SHOW(written(chain)), SHOW(written(of_line(memory, 64))),
      SHOW(written(of_rows(memory, 8, 4, 32)));
  SHOW(written(of_array(make({8, 8, 0}, SURFACE))));
  SHOW(cudaGetSurfaceObjectResourceDesc(&got, surface)), VALUE(got.resType);
  SHOW(cudaDestroySurfaceObject(surface)), SHOW(cudaDestroySurfaceObject(0)),
      SHOW(cudaDestroySurfaceObject(surface));
  SHOW(cudaDestroyTextureObject(texture)), SHOW(cudaDestroyTextureObject(texture)),
      SHOW(cudaDestroyTextureObject(99999));
}

static __global__ void sample(cudaTextureObject_t from, float *to) {
  *to = tex1Dfetch<float>(from, 0);
}

SECTION(texture_of_freed_memory) {
  float *memory = zeros<float>(1 << 22), *to = zeros<float>(1);
  sampled(of_line(memory, 64));
  cudaFree(memory);
  sample<<<1, 1>>>(texture, to);
  SHOW(cudaDeviceSynchronize());
}

SECTION(destroyed_texture) {
  float *memory = zeros<float>(16), *to = zeros<float>(1);
  cudaMemset(memory, 0x42, 4);
  sampled(of_line(memory, 64));
  cudaDestroyTextureObject(texture);
  sample<<<1, 1>>>(texture, to);
  SHOW(cudaDeviceSynchronize()), VALUE(fetch(to));
}
