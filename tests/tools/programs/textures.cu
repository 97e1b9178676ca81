// Arrays and textures.
#include "report.cuh"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" // Courses still use cudaMemcpyFromArray.

static __global__ void sample(cudaTextureObject_t texture, float *to) {
  *to = tex2D<float>(texture, 2.0f, 1.5f);
}

static __global__ void fetch_linear(cudaTextureObject_t texture, int *to) {
  *to = tex1Dfetch<int>(texture, 1);
}

static __global__ void paint(cudaSurfaceObject_t surface) { surf2Dwrite(42.0f, surface, 4, 0); }

SECTION(textures) {
  float host[3][4] = {{0, 1, 2, 3}, {10, 20, 30, 40}, {5, 6, 7, 8}}, back[12] = {};
  float *y = zeros<float>(1);
  int *x = zeros<int>(2);
  cudaArray_t array, wrong;
  cudaExtent extent;
  cudaChannelFormatDesc format = cudaCreateChannelDesc<float>(), three = {8, 8, 8, 0}, got;
  SHOW(cudaMallocArray(&wrong, &three, 4, 3));
  SHOW(cudaMallocArray(&array, &format, 4, 3, cudaArraySurfaceLoadStore));
  SHOW(cudaArrayGetInfo(&got, &extent, nullptr, array)), VALUE(got.x), VALUE(extent.height);
  SHOW(cudaMemcpy2DToArray(array, 0, 0, host, 16, 16, 3, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy2DToArray(array, 0, 0, host, 16, 16, 3, cudaMemcpyDeviceToHost));
  cudaResourceDesc resource = {cudaResourceTypeArray};
  cudaTextureDesc sampling = {};
  cudaTextureObject_t texture;
  cudaSurfaceObject_t surface;
  resource.res.array.array = array;
  sampling.filterMode = cudaFilterModeLinear;
  SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  LAUNCH(sample<<<1, 1>>>(texture, y)), VALUE(fetch(y));
  SHOW(cudaDestroyTextureObject(texture));
  SHOW(cudaCreateSurfaceObject(&surface, &resource));
  LAUNCH(paint<<<1, 1>>>(surface));
  SHOW(cudaMemcpyFromArray(back, array, 4, 0, 40, cudaMemcpyDeviceToHost));
  VALUE(back[0]), VALUE(back[4]), VALUE(back[9]), VALUE(back[10]);
  cudaMemcpy3DParms corner = {array, {1, 1, 0}, {}, nullptr, {}, {back, 8, 2, 2}, {2, 2, 1}};
  corner.kind = cudaMemcpyDeviceToHost;
  SHOW(cudaMemcpy3D(&corner)), VALUE(back[0]), VALUE(back[3]);
  SHOW(cudaDestroySurfaceObject(surface));
  SHOW(cudaFreeArray(array));
  cudaMemset(x + 1, 1, 4);
  resource = {cudaResourceTypeLinear};
  resource.res.linear = {x, cudaCreateChannelDesc<int>(), 8};
  SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  sampling = {}, sampling.readMode = cudaReadModeNormalizedFloat;
  SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  resource.res.linear.desc = format;
  SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  sampling = {}, resource.res.linear.desc = cudaCreateChannelDesc<int>();
  SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  LAUNCH(fetch_linear<<<1, 1>>>(texture, x)), VALUE(fetch(x));
}
