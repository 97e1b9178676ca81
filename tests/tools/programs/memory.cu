// Allocations, copies, fills and variables.
#include <cstdlib>

#include "report.cuh"

static __constant__ int table[4] = {1, 2, 3, 4};
static __device__ int counter = 10;
__managed__ int shared_total = 100;
static int not_a_symbol;

static __global__ void gather(int *to) { *to = table[0] + table[3] + counter++ + shared_total++; }
static __global__ void twice(int *x) { x[threadIdx.x] *= 2; }

constexpr auto to_device = cudaMemcpyHostToDevice;
constexpr auto to_host = cudaMemcpyDeviceToHost;
constexpr auto on_device = cudaMemcpyDeviceToDevice;

SECTION(allocation) {
  char *p = (char *)1, *q;
  size_t pitch = 1;
  const size_t huge = size_t{1} << 50;
  SHOW(cudaFree(nullptr));
  SHOW(cudaMalloc(&p, 0)), VALUE(p);
  p = (char *)1, SHOW(cudaMalloc(&p, huge)), VALUE(p);
  SHOW(cudaMalloc((void **)nullptr, 4));
  SHOW(cudaMalloc(&p, 100)), VALUE((size_t)p % 256);
  SHOW(cudaFree(p + 1));
  SHOW(cudaFreeHost(p));
  SHOW(cudaFree(p));
  SHOW(cudaFree(p));
  SHOW(cudaFree(&pitch));
  p = (char *)1, SHOW(cudaMallocHost(&p, 0)), VALUE(p);
  SHOW(cudaMallocHost((void **)nullptr, 4));
  SHOW(cudaHostAlloc(&p, 4, 0x100));
  SHOW(cudaMallocHost(&p, 100));
  SHOW(cudaFree(p));
  SHOW(cudaFreeHost(p));
  SHOW(cudaFreeHost(p));
  SHOW(cudaFreeHost(nullptr));
  SHOW(cudaFreeHost(&pitch));
  p = (char *)1, SHOW(cudaMallocManaged(&p, 0)), VALUE(p);
  SHOW(cudaMallocManaged(&p, 4, 0));
  SHOW(cudaMallocManaged(&p, 100));
  SHOW(cudaFreeHost(p));
  SHOW(cudaFree(p));
  SHOW(cudaMallocPitch(&p, &pitch, 100, 3)), VALUE(pitch);
  SHOW(cudaMallocPitch(&p, &pitch, 0, 3)), VALUE(p), VALUE(pitch);
  SHOW(cudaMallocPitch(&p, &pitch, 100, 0)), VALUE(p), VALUE(pitch);
  SHOW(cudaMallocPitch(&p, nullptr, 100, 3));
  SHOW(cudaMallocPitch(&p, &pitch, 1 << 20, 1 << 30));
  p = (char *)1, SHOW(cudaMallocAsync(&p, 0, 0)), VALUE(p);
  SHOW(cudaMallocAsync(&p, 100, 0));
  SHOW(cudaFreeAsync(p, 0));
  SHOW(cudaFreeAsync(nullptr, 0));
  SHOW(cudaMallocAsync(&p, 100, 0));
  SHOW(cudaFree(p));
  SHOW(cudaMalloc(&q, 100));
  SHOW(cudaFreeAsync(q, 0));
  cudaMemPool_t pool;
  cudaMemPoolProps wanted = {cudaMemAllocationTypePinned, {}, {cudaMemLocationTypeDevice, 0}};
  unsigned long long bytes = 1 << 20;
  SHOW(cudaDeviceGetDefaultMemPool(&pool, 99));
  SHOW(cudaDeviceGetDefaultMemPool(&pool, 0));
  SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes));
  SHOW(cudaMemPoolCreate(&pool, &wanted));
  SHOW(cudaMallocFromPoolAsync((void **)&p, 4096, pool, 0));
  SHOW(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes)), VALUE(bytes);
  SHOW(cudaFreeAsync(p, 0));
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaMemPoolTrimTo(pool, 0));
  SHOW(cudaMemPoolDestroy(pool));
}

SECTION(copies) {
  int host[4] = {1, 2, 3, 4}, back[4] = {}, *pinned, *x = zeros<int>(4), *y = zeros<int>(4);
  cudaMallocHost(&pinned, 16);
  SHOW(cudaMemcpy(x, host, 16, to_device));
  SHOW(cudaMemcpy(y, x, 16, on_device));
  SHOW(cudaMemcpy(pinned, y, 16, to_host));
  SHOW(cudaMemcpy(back, pinned, 16, cudaMemcpyHostToHost)), VALUE(back[3]);
  SHOW(cudaMemcpyAsync(back, host + 2, 4, cudaMemcpyHostToHost)), cudaDeviceSynchronize();
  VALUE(back[0]);
  SHOW(cudaMemcpyPeer(y, 0, x + 1, 0, 4)), VALUE(fetch(y));
  SHOW(cudaMemcpyPeerAsync(y, 0, x + 2, 0, 4)), VALUE(fetch(y));
  SHOW(cudaMemcpyPeer(y, 99, x, 0, 4));
  SHOW(cudaMemcpy(x, host, 16, to_host));
  SHOW(cudaMemcpy(back, x, 16, to_device));
  SHOW(cudaMemcpy(x, host, 16, on_device));
  SHOW(cudaMemcpy(back, x, 16, on_device));
  SHOW(cudaMemcpy(y, x, 16, to_device));
  SHOW(cudaMemcpy(y, x, 16, to_host));
  SHOW(cudaMemcpy(back, host, 16, to_device));
  SHOW(cudaMemcpy(back, host, 16, to_host));
  SHOW(cudaMemcpy(x, host, 16, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy(back, x, 16, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy(pinned, x, 16, to_device));
  SHOW(cudaMemcpy(x, pinned, 16, to_host));
  SHOW(cudaMemcpy(x, pinned, 16, on_device));
  SHOW(cudaMemcpyAsync(x, host, 16, to_host));
  SHOW(cudaMemcpyAsync(back, x, 16, to_device));
  SHOW(cudaMemcpy(x, host, 16, (cudaMemcpyKind)7));
  SHOW(cudaMemcpy(x, host, 0, (cudaMemcpyKind)7));
  SHOW(cudaMemcpyAsync(x, host, 16, (cudaMemcpyKind)7));
  SHOW(cudaMemcpy(nullptr, nullptr, 0, to_device));
  SHOW(cudaMemcpy(nullptr, host, 4, to_device));
  SHOW(cudaMemcpy(x, nullptr, 4, to_device));
  SHOW(cudaMemcpy(nullptr, x, 4, to_host));
  SHOW(cudaMemcpy(x + 1, host, 16, to_device));
  SHOW(cudaMemcpy(back, x + 1, 16, to_host));
  SHOW(cudaMemset(x, 0x101, 16)), VALUE(fetch(x + 3));
  SHOW(cudaMemsetAsync(x, 2, 3)), VALUE(fetch(x));
  SHOW(cudaMemset(x, 0, 17));
  SHOW(cudaMemset(back, 0, 4));
  SHOW(cudaMemset(pinned, 0, 4));
  SHOW(cudaMemset(nullptr, 0, 0));
  SHOW(cudaMemset(nullptr, 0, 4));
  cudaFree(x);
  SHOW(cudaMemcpy(back, x, 4, to_host));
}

SECTION(pitched) {
  char host[4][3][8], back[4][3][8] = {}, *p, *q;
  size_t pitch;
  for (size_t i = 0; i < sizeof host; i++) ((char *)host)[i] = (char)i;
  cudaMallocPitch(&p, &pitch, 8, 3), cudaMallocPitch(&q, &pitch, 8, 3);
  SHOW(cudaMemcpy2D(p, pitch, host, 8, 8, 3, to_device));
  SHOW(cudaMemset2D(p + 1, pitch, 77, 2, 2));
  SHOW(cudaMemcpy2DAsync(q, pitch, p, pitch, 8, 3, on_device));
  SHOW(cudaMemcpy2D(back, 8, q, pitch, 8, 3, cudaMemcpyDefault));
  VALUE(back[0][1][2]), VALUE(back[0][2][2]);
  SHOW(cudaMemcpy2D(back, 8, host[1], 8, 4, 3, cudaMemcpyHostToHost)), VALUE(back[0][2][2]);
  SHOW(cudaMemcpy2D(p, 4, host, 8, 8, 3, to_device));
  SHOW(cudaMemcpy2D(p, pitch, host, 4, 8, 3, to_device));
  SHOW(cudaMemcpy2D(p, 4, host, 4, 8, 1, to_device));
  SHOW(cudaMemcpy2D(p, pitch, host, 8, 8, 4, to_device));
  SHOW(cudaMemcpy2D(p, pitch, host, 8, 0, 3, to_device));
  SHOW(cudaMemcpy2D(p, pitch, host, 8, 8, 3, to_host));
  SHOW(cudaMemcpy2D(p, pitch, host, 8, 8, 3, (cudaMemcpyKind)7));
  SHOW(cudaMemset2D(p, 4, 0, 8, 2));
  SHOW(cudaMemset2D(p, pitch, 0, 0, 0));
  cudaPitchedPtr box;
  SHOW(cudaMalloc3D(&box, {8, 3, 0})), VALUE(box.ptr), VALUE(box.pitch);
  SHOW(cudaMalloc3D(&box, {8, 3, 4})), VALUE(box.pitch), VALUE(box.xsize), VALUE(box.ysize);
  cudaMemcpy3DParms in = {nullptr, {}, {host, 8, 8, 3}, nullptr, {}, box, {8, 3, 4}, to_device};
  cudaMemcpy3DParms out = {nullptr, {1, 1, 1},       box,       nullptr,
                           {},      {back, 8, 8, 3}, {4, 2, 3}, to_host};
  SHOW(cudaMemcpy3D(&in));
  SHOW(cudaMemset3D(box, 99, {2, 2, 3}));
  SHOW(cudaMemcpy3DAsync(&out)), cudaDeviceSynchronize();
  VALUE(back[1][0][0]), VALUE(back[1][1][0]), VALUE(back[2][1][3]);
  SHOW(cudaMemset3D(box, 0, {8, 4, 4}));
  SHOW(cudaMemcpy3D(nullptr));
  in.extent = {9, 3, 4}, SHOW(cudaMemcpy3D(&in));
  in.extent = {8, 4, 2}, SHOW(cudaMemcpy3D(&in));
  in.extent = {8, 3, 0}, SHOW(cudaMemcpy3D(&in));
  in.extent = {8, 3, 4}, in.kind = (cudaMemcpyKind)7, SHOW(cudaMemcpy3D(&in));
  in.kind = to_device, in.srcPtr.ptr = nullptr, SHOW(cudaMemcpy3D(&in));
}

SECTION(symbols) {
  int n = 40, *x = zeros<int>(4), *address;
  size_t size;
  VALUE(shared_total);
  SHOW(cudaMemcpyToSymbol(table, &n, 4, 12));
  LAUNCH(gather<<<1, 1>>>(x)), VALUE(fetch(x)), VALUE(shared_total);
  SHOW(cudaMemcpyFromSymbol(&n, counter, 4)), VALUE(n);
  SHOW(cudaMemcpyFromSymbol(&n, shared_total, 4)), VALUE(n);
  SHOW(cudaMemcpyToSymbolAsync(counter, x, 4, 0, on_device));
  SHOW(cudaMemcpyFromSymbolAsync(x + 1, counter, 4, 0, cudaMemcpyDefault)), VALUE(fetch(x + 1));
  SHOW(cudaGetSymbolSize(&size, table)), VALUE(size);
  SHOW(cudaGetSymbolAddress((void **)&address, table)), VALUE(fetch(address + 1));
  SHOW(cudaGetSymbolAddress((void **)&address, shared_total)), VALUE(address == &shared_total);
  SHOW(cudaGetSymbolAddress((void **)&address, not_a_symbol));
  SHOW(cudaGetSymbolSize(&size, not_a_symbol));
  SHOW(cudaMemcpyToSymbol(not_a_symbol, &n, 4));
  SHOW(cudaMemcpyToSymbol(not_a_symbol, &n, 0));
  SHOW(cudaMemcpyToSymbol("counter", &n, 4));
  SHOW(cudaMemcpyToSymbol((const void *)nullptr, &n, 4));
  SHOW(cudaMemcpyToSymbol(table, &n, 4, 13));
  SHOW(cudaMemcpyFromSymbol(&size, counter, 8));
  SHOW(cudaMemcpyToSymbol(counter, &n, 4, 0, to_host));
  SHOW(cudaMemcpyToSymbol(counter, &n, 4, 0, cudaMemcpyHostToHost));
  SHOW(cudaMemcpyFromSymbol(&n, counter, 4, 0, to_device));
  SHOW(cudaMemcpy(&counter, &n, 4, to_device));
  SHOW(cudaGetSymbolAddress((void **)&address, counter));
  SHOW(cudaFree(address));
}

static void describe(const char *name, void *pointer) {
  cudaPointerAttributes a = {};
  cudaError_t result = cudaPointerGetAttributes(&a, pointer);
  printf("%s: %d, type %d, device %d, device pointer %d, host pointer %d\n", name, result, a.type,
         a.device, a.devicePointer ? 1 + (a.devicePointer == pointer) : 0,
         a.hostPointer ? 1 + (a.hostPointer == pointer) : 0);
}

SECTION(pointers) {
  int *plain = (int *)aligned_alloc(4096, 4096), *pinned, *managed, *mapped, n = -1;
  unsigned flags;
  describe("plain", plain), describe("null", nullptr), describe("device", zeros<int>(4) + 1);
  SHOW(cudaPointerGetAttributes(nullptr, plain));
  SHOW(cudaHostAlloc(&pinned, 16, cudaHostAllocMapped)), describe("pinned", pinned + 1);
  SHOW(cudaHostGetFlags(&flags, pinned)), VALUE(flags);
  SHOW(cudaHostGetFlags(&flags, plain));
  SHOW(cudaHostGetDevicePointer(&mapped, plain, 0));
  SHOW(cudaHostGetDevicePointer(&mapped, pinned, 0));
  *pinned = 21, twice<<<1, 1>>>(mapped), cudaDeviceSynchronize(), VALUE(*pinned);
  SHOW(cudaHostRegister(plain, 4096, cudaHostRegisterMapped));
  SHOW(cudaHostRegister(plain, 4096, 0));
  SHOW(cudaHostGetDevicePointer(&mapped, plain, 0));
  *plain = 4, twice<<<1, 1>>>(mapped), cudaDeviceSynchronize(), VALUE(*plain);
  SHOW(cudaHostUnregister(plain));
  SHOW(cudaHostUnregister(plain));
  SHOW(cudaHostRegister(nullptr, 4096, 0));
  SHOW(cudaMallocManaged(&managed, 4096)), describe("managed", managed);
  const cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0}, cpu = {cudaMemLocationTypeHost, 0};
  *managed = 8;
  SHOW(cudaMemAdvise(managed, 4096, cudaMemAdviseSetReadMostly, gpu));
  SHOW(cudaMemRangeGetAttribute(&n, 4, cudaMemRangeAttributeReadMostly, managed, 4096)), VALUE(n);
  SHOW(cudaMemPrefetchAsync(managed, 4096, gpu, 0));
  twice<<<1, 1>>>(managed);
  SHOW(cudaMemPrefetchAsync(managed, 4096, cpu, 0));
  SHOW(cudaStreamAttachMemAsync(0, managed, 0, cudaMemAttachGlobal));
  SHOW(cudaDeviceSynchronize()), VALUE(*managed);
}

SECTION(managed_after_reset) {
  int *x = zeros<int>(1);
  shared_total = 7;
  SHOW(cudaDeviceReset());
  x = zeros<int>(1);
  VALUE(shared_total);
  LAUNCH(gather<<<1, 1>>>(x)), VALUE(fetch(x)), VALUE(shared_total);
}
