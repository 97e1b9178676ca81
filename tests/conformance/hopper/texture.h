// For the texture cases: seeded images in every kind of storage, kernels that sample them, and a
// host reference.
#pragma once
#include "case.h"

enum Shape { LINEAR, PITCHED, D1, D2, D3, LAYERS_1D, LAYERS_2D, CUBE, CUBE_LAYERS };
enum Op { PLAIN, LOD, GRAD, GATHER };
constexpr auto WRAP = cudaAddressModeWrap, CLAMP = cudaAddressModeClamp,
               MIRROR = cudaAddressModeMirror, BORDER = cudaAddressModeBorder;

// `size[2]` counts slices, layers or faces.
struct Image {
  Type type;
  int channels, size[3], levels = 1, component = 0;
  bool onEdges = false;
  cudaTextureDesc desc{{CLAMP, CLAMP, CLAMP}};
  Image(Type t, int c, int w, int h = 1, int d = 1) : type(t), channels(c), size{w, h, d} {}
  using Mode = cudaTextureAddressMode;
  Image address(Mode x, Mode y = CLAMP, Mode z = CLAMP) {
    return desc.addressMode[0] = x, desc.addressMode[1] = y, desc.addressMode[2] = z, *this;
  }
  Image linear() { return desc.filterMode = cudaFilterModeLinear, *this; }
  Image normalized() { return desc.normalizedCoords = 1, *this; }
  Image asFloat() { return desc.readMode = cudaReadModeNormalizedFloat, *this; }
  Image srgb() { return desc.sRGB = 1, asFloat(); }
  Image borderColor(float x) {
    for (int c = 0; c < 4; c++) desc.borderColor[c] = x / (1 << c);
    return *this;
  }
  Image mipmaps(int n, bool blend) {
    return levels = n, desc.maxMipmapLevelClamp = n - 1,
           desc.mipmapFilterMode = cudaTextureFilterMode(blend), normalized();
  }
  Image lodLimits(float bias, float low, float high) {
    return desc.mipmapLevelBias = bias, desc.minMipmapLevelClamp = low,
           desc.maxMipmapLevelClamp = high, *this;
  }
  Image gather(int c) { return component = c, *this; }
  Image edges() { return onEdges = true, *this; } // Samples at and next to texel edges and centres.
};
constexpr int axes(Shape s) {
  return s == D3 ? 3 : s == LINEAR || s == D1 || s == LAYERS_1D ? 1 : 2;
}

// The image's texels on the host and the device. Floats lie within (-2, 2).
struct Storage : Image {
  Shape shape;
  int texel;
  std::vector<std::vector<uint8_t>> data;
  cudaResourceDesc resource{};
  int extent(int axis, int level) {
    return axis >= axes(shape) ? size[axis] : size[axis] >> level ? size[axis] >> level : 1;
  }
  uint8_t *at(const int *p, int level = 0) {
    return &data[level][((p[2] * extent(1, level) + p[1]) * extent(0, level) + p[0]) * texel];
  }
  void copy(cudaArray_t array, int level, bool toArray) {
    size_t w = extent(0, level), h = extent(1, level), row = w * texel;
    if (toArray && axes(shape) < 3 && shape <= D2)
      return CHECK(cudaMemcpy2DToArray(array, 0, 0, data[level].data(), row, row, h,
                                       cudaMemcpyHostToDevice));
    cudaMemcpy3DParms p{};
    (toArray ? p.dstArray : p.srcArray) = array;
    (toArray ? p.srcPtr : p.dstPtr) = make_cudaPitchedPtr(data[level].data(), row, w, h);
    p.extent = {w, h, (size_t)extent(2, level)};
    p.kind = toArray ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost;
    CHECK(cudaMemcpy3D(&p));
  }
  Storage(Image image, Shape s, unsigned flags = 0)
      : Image(image), shape(s), texel(channels * BYTES[type]), data(levels) {
    for (int l = 0; l < levels; l++) {
      data[l].resize(extent(0, l) * extent(1, l) * extent(2, l) * texel);
      for (size_t i = 0; i < data[l].size(); i += BYTES[type])
        put(type, &data[l][i],
            FRACTION[type] ? randomFloat(type, -4, 0) : rnd() >> (32 - 8 * BYTES[type]));
    }
    int bits = 8 * BYTES[type];
    cudaChannelFormatDesc format{
        bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0, channels > 2 ? bits : 0,
        FRACTION[type]                             ? cudaChannelFormatKindFloat
        : type == S8 || type == S16 || type == S32 ? cudaChannelFormatKindSigned
                                                   : cudaChannelFormatKindUnsigned};
    size_t w = size[0], h = size[1], row = w * texel, pitch;
    cudaExtent whole{w, axes(s) > 1 ? h : 0, s >= D3 ? (size_t)size[2] : 0};
    flags |= (s >= CUBE ? cudaArrayCubemap : 0) | (s > D3 && s != CUBE ? cudaArrayLayered : 0);
    if (s <= PITCHED) {
      void *p;
      CHECK(cudaMallocPitch(&p, &pitch, row, h)),
          CHECK(cudaMemcpy2D(p, pitch, data[0].data(), row, row, h, cudaMemcpyHostToDevice));
      if (s == LINEAR)
        resource.resType = cudaResourceTypeLinear, resource.res.linear = {p, format, row};
      else
        resource.resType = cudaResourceTypePitch2D, resource.res.pitch2D = {p, format, w, h, pitch};
    } else if (levels == 1) {
      CHECK(cudaMalloc3DArray(&resource.res.array.array, &format, whole, flags)),
          copy(resource.res.array.array, 0, true);
    } else {
      resource.resType = cudaResourceTypeMipmappedArray;
      CHECK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &format, whole, levels, flags));
      cudaArray_t array;
      for (int l = 0; l < levels; l++)
        CHECK(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, l)),
            copy(array, l, true);
    }
    CHECK(cudaDeviceSynchronize());
  }
  ~Storage() {
    if (shape <= PITCHED)
      CHECK(cudaFree(resource.res.linear.devPtr));
    else
      CHECK(levels == 1 ? cudaFreeArray(resource.res.array.array)
                        : cudaFreeMipmappedArray(resource.res.mipmap.mipmap));
  }

  // The reference: one texel after addressing, and a sample at `u`, which is in texels of level 0.
  double fetch(const int *where, int level, int c) {
    int p[3] = {where[0], where[1], where[2]};
    for (int i = 0; i < axes(shape); i++) {
      int n = extent(i, level), folded = (p[i] % (2 * n) + 2 * n) % (2 * n);
      if (desc.addressMode[i] == BORDER && (p[i] < 0 || p[i] >= n)) return desc.borderColor[c];
      if (desc.addressMode[i] == WRAP)
        p[i] = folded % n;
      else if (desc.addressMode[i] == MIRROR)
        p[i] = folded < n ? folded : 2 * n - 1 - folded;
      else
        p[i] = p[i] < 0 ? 0 : p[i] >= n ? n - 1 : p[i];
    }
    double x = decode(type, get(type, at(p, level) + c * BYTES[type]));
    return desc.readMode ? fmax(x / (signBit(type) * (type == U8 || type == U16 ? 2 : 1) - 1), -1)
                         : x;
  }
  double sample(const double *u, int level, int c) {
    double sum = 0;
    for (int corner = 0; corner < (desc.filterMode ? 1 << axes(shape) : 1); corner++) {
      int p[3] = {0, 0, (int)u[2]};
      double weight = 1;
      for (int i = 0; i < axes(shape); i++) {
        double x = u[i] * extent(i, level) / size[i] - (desc.filterMode ? 0.5 : 0);
        p[i] = (int)floor(x) + (corner >> i & 1);
        if (desc.filterMode) weight *= 1 - fabs(x - p[i]);
      }
      sum += weight * fetch(p, level, c);
    }
    return sum;
  }
};

struct Point {
  float x, y, z, lod;
  int layer;
};
template <Shape S, Op O, class T>
__global__ void sampleKernel(cudaTextureObject_t t, const Point *points, int component, T *out) {
  auto [x, y, z, lod, layer] = points[threadIdx.x];
  T &r = out[threadIdx.x];
  if constexpr (S == LINEAR)
    r = tex1Dfetch<T>(t, (int)x);
  else if constexpr (O == GATHER)
    r = tex2Dgather<T>(t, x, y, component);
  else if constexpr (O == GRAD && S == D1)
    r = tex1DGrad<T>(t, x, lod, 0);
  else if constexpr (O == GRAD && S == D2)
    r = tex2DGrad<T>(t, x, y, {lod, 0}, {0, lod});
  else if constexpr (S == D1)
    r = O == LOD ? tex1DLod<T>(t, x, lod) : tex1D<T>(t, x);
  else if constexpr (S == D2 || S == PITCHED)
    r = O == LOD ? tex2DLod<T>(t, x, y, lod) : tex2D<T>(t, x, y);
  else if constexpr (S == D3)
    r = O == LOD ? tex3DLod<T>(t, x, y, z, lod) : tex3D<T>(t, x, y, z);
  else if constexpr (S == LAYERS_1D)
    r = O == LOD ? tex1DLayeredLod<T>(t, x, layer, lod) : tex1DLayered<T>(t, x, layer);
  else if constexpr (S == LAYERS_2D)
    r = O == LOD ? tex2DLayeredLod<T>(t, x, y, layer, lod) : tex2DLayered<T>(t, x, y, layer);
  else if constexpr (S == CUBE)
    r = O == LOD ? texCubemapLod<T>(t, x, y, z, lod) : texCubemap<T>(t, x, y, z);
  else
    r = O == LOD ? texCubemapLayeredLod<T>(t, x, y, z, layer, lod)
                 : texCubemapLayered<T>(t, x, y, z, layer);
}

// Takes 256 samples in and around the image. The output is the channels that it has, or the four
// gathered texels.
template <Shape S, class T = float4, Op O = PLAIN> void textureCase(const char *name, Image image) {
  if (!begin(name)) return;
  Storage s(image, S, O == GATHER ? cudaArrayTextureGather : 0);
  Buffer<Point> points(256);
  Buffer<T> out(256);
  double where[256][3] = {};
  for (int n = 0; n < 256; n++) {
    double *u = where[n];
    float c[3] = {};
    if (S > D3) u[2] = rnd(0, s.size[2] - 1);
    for (int i = 0; i < axes(S); i++) {
      u[i] = S == LINEAR || S >= CUBE || n % 2 == 0 ? rnd(0, 2 * s.size[i] - 1) / 2.0
                                                    : rnd(-3 * s.size[i], 5 * s.size[i]) / 2.0;
      u[i] += s.onEdges ? rnd(-3, 3) / 1024.0 : rnd(16, 496) / 1024.0;
      c[i] = S >= CUBE                 ? (2 * u[i] - s.size[i]) / s.size[i]
             : s.desc.normalizedCoords ? u[i] / s.size[i]
                                       : u[i];
    }
    const float faces[6][3] = {{1, -c[1], -c[0]}, {-1, -c[1], c[0]}, {c[0], 1, c[1]},
                               {c[0], -1, -c[1]}, {c[0], -c[1], 1},  {-c[0], -c[1], -1}};
    if (S >= CUBE)
      for (int i = 0; i < 3; i++) c[i] = faces[(int)u[2] % 6][i] * (1 + n % 3);
    float lod = (2 * rnd(-16, 32 * s.levels) + 1) / 64.0f;
    points[n] = {c[0], c[1], c[2], O == GRAD ? ldexpf(1.0f / s.size[0], rnd(-1, s.levels)) : lod,
                 (int)u[2] / (S >= CUBE ? 6 : 1)};
  }
  cudaTextureObject_t texture;
  CHECK(cudaCreateTextureObject(&texture, &s.resource, &s.desc, nullptr));
  sampleKernel<S, O><<<1, 256>>>(texture, points.up(), s.component, out.dev);
  out.down();
  CHECK(cudaDestroyTextureObject(texture));

  std::vector<decltype(T::x)> values;
  bool ok = true, filtered = s.desc.filterMode || s.desc.mipmapFilterMode;
  for (int n = 0; n < 256; n++)
    for (int c = 0; c < (O == GATHER ? 4 : s.channels); c++) {
      const decltype(T::x) got[] = {out[n].x, out[n].y, out[n].z, out[n].w};
      double *u = where[n], lod = O == LOD    ? points[n].lod
                                  : O == GRAD ? log2(points[n].lod * s.size[0])
                                              : 0;
      lod = fmin(fmax(lod + s.desc.mipmapLevelBias, s.desc.minMipmapLevelClamp),
                 s.desc.maxMipmapLevelClamp);
      if (!s.desc.mipmapFilterMode) lod = round(lod);
      int corner[3] = {(int)floor(u[0] - 0.5) + (c == 1 || c == 2),
                       (int)floor(u[1] - 0.5) + (c < 2), 0};
      double part = lod - floor(lod);
      double want =
          O == GATHER ? s.fetch(corner, 0, s.component)
                      : (1 - part) * s.sample(u, floor(lod), c) + part * s.sample(u, ceil(lod), c);
      values.push_back(got[c]), ok &= fabs(got[c] - want) <= (filtered          ? 0.04
                                                              : s.desc.readMode ? 1e-4
                                                                                : 0);
    }
  char more[100] = "";
  if (filtered)
    snprintf(more, sizeof more, " %a %a %a", (double)out[0].x, (double)out[2].x, (double)out[4].x);
  finish(values, s.onEdges || s.desc.sRGB ? NO_REFERENCE : ok, more);
}

// Filters between two texels of 0 and `top` at eight places, `step` apart, which shows the weights
// themselves.
inline void ramp(const char *name, float top, float first, float step) {
  if (!begin(name)) return;
  Storage s(Image(F32, 1, 2).linear(), D1);
  const float texels[] = {0, top};
  memcpy(s.data[0].data(), texels, sizeof texels), s.copy(s.resource.res.array.array, 0, true);
  Buffer<Point> points(8);
  Buffer<float> out(8);
  for (int i = 0; i < 8; i++) points[i].x = fmaf(i, step, first);
  cudaTextureObject_t texture;
  CHECK(cudaCreateTextureObject(&texture, &s.resource, &s.desc, nullptr));
  sampleKernel<D1, PLAIN><<<1, 8>>>(texture, points.up(), 0, out.dev);
  char more[200] = "";
  for (float x : out.down()) snprintf(more + strlen(more), 24, " %a", x);
  CHECK(cudaDestroyTextureObject(texture));
  finish(out, NO_REFERENCE, more);
}

template <Shape S, class T, cudaSurfaceBoundaryMode M, bool Write>
__global__ void surfaceKernel(cudaSurfaceObject_t s, const int3 *points, T *values) {
  auto [column, y, z] = points[threadIdx.x];
  int x = column * (int)sizeof(T);
  T &v = values[threadIdx.x];
  if constexpr (S == D1) Write ? surf1Dwrite(v, s, x, M) : surf1Dread(&v, s, x, M);
  if constexpr (S == D2) Write ? surf2Dwrite(v, s, x, y, M) : surf2Dread(&v, s, x, y, M);
  if constexpr (S == D3) Write ? surf3Dwrite(v, s, x, y, z, M) : surf3Dread(&v, s, x, y, z, M);
  if constexpr (S == LAYERS_1D)
    Write ? surf1DLayeredwrite(v, s, x, z, M) : surf1DLayeredread(&v, s, x, z, M);
  if constexpr (S == LAYERS_2D)
    Write ? surf2DLayeredwrite(v, s, x, y, z, M) : surf2DLayeredread(&v, s, x, y, z, M);
  if constexpr (S == CUBE)
    Write ? surfCubemapwrite(v, s, x, y, z, M) : surfCubemapread(&v, s, x, y, z, M);
}

// Reads and then writes 48 places that reach different texels, some outside unless that would trap.
// The output is what was read, then the whole array.
template <Shape S, class T, cudaSurfaceBoundaryMode M>
void surfaceCase(const char *name, Image image) {
  if (!begin(name)) return;
  Storage s(image, S, cudaArraySurfaceLoadStore);
  Buffer<int3> points(48);
  Buffer<uint8_t> read(48 * sizeof(T), 0xee), written(48 * sizeof(T));
  std::vector<uint8_t> want(read.size()), taken(s.data[0].size());
  written.randomize();
  for (int n = 0; n < 48;) {
    int p[3], clamped[3];
    for (int i = 0; i < 3; i++) {
      int margin = i < axes(S) && M != cudaBoundaryModeTrap && n < 24 ? 2 + s.size[i] / 4 : 0;
      p[i] = rnd(-margin, s.size[i] - 1 + margin), clamped[i] = p[i] < 0            ? 0
                                                                : p[i] >= s.size[i] ? s.size[i] - 1
                                                                                    : p[i];
    }
    if (M == cudaBoundaryModeClamp || !memcmp(p, clamped, sizeof p)) {
      uint8_t *texel = s.at(clamped), &used = taken[texel - s.data[0].data()];
      if (used) continue;
      used = 1, memcpy(&want[n * sizeof(T)], texel, sizeof(T)),
      memcpy(texel, &written[n * sizeof(T)], sizeof(T));
    }
    points[n++] = {p[0], p[1], p[2]};
  }
  want.insert(want.end(), s.data[0].begin(), s.data[0].end());
  cudaSurfaceObject_t surface;
  CHECK(cudaCreateSurfaceObject(&surface, &s.resource));
  surfaceKernel<S, T, M, false><<<1, 48>>>(surface, points.up(), (T *)read.dev);
  surfaceKernel<S, T, M, true><<<1, 48>>>(surface, points.dev, (T *)written.dev);
  std::vector<uint8_t> got = read.down();
  s.data[0].assign(taken.size(), 0), s.copy(s.resource.res.array.array, 0, false);
  got.insert(got.end(), s.data[0].begin(), s.data[0].end());
  CHECK(cudaDestroySurfaceObject(surface));
  finish(got, got == want);
}
