// Races between streams and with the host, and the host's own mistakes.
#include <cuda/atomic>
#include <unistd.h>

#include "twins.cuh"

__global__ void add(int *to, const int *from) { to[T] = from[T] + 1; }
__global__ void set(int *to, int value) { to[T] = value; }
__global__ void set_bytes(char *to, int value) { to[2 * T] = value; }
__global__ void count(int *counter) { atomicAdd(counter, 1); }
__global__ void count_for_all(int *counter) { atomicAdd_system(counter, 1); }
__global__ void fail(int *nothing) { __trap(); }

struct streams {
  cudaStream_t a, b;
  cudaEvent_t event;

  explicit streams(unsigned flags = 0) {
    cudaStreamCreateWithFlags(&a, flags);
    cudaStreamCreateWithFlags(&b, flags);
    cudaEventCreate(&event);
  }

  void b_follows_a() const {
    cudaEventRecord(event, a);
    cudaStreamWaitEvent(b, event);
  }
};

struct both_sides {
  int *p = nullptr;
  bool is_managed;

  explicit both_sides(bool is_managed, size_t bytes = 16384) : is_managed(is_managed) {
    is_managed ? cudaMallocManaged(&p, bytes) : cudaMallocHost(&p, bytes);
    memset(p, 0, bytes);
  }
  ~both_sides() { is_managed ? cudaFree(p) : cudaFreeHost(p); }
};

static void use(const int &value) { (void)*(const volatile int *)&value; }

// ---- Between streams ----

HOST(no_event, "read by a kernel after write by a kernel") {
  streams s;
  add<<<1, 64, 0, s.a>>>(m + 64, m);
  usleep(20000); // It is long over, and that orders nothing.
  if (!bug) s.b_follows_a();
  add<<<1, 64, 0, s.b>>>(m + 128, m + 64);
}

HOST(event_too_early, "race") {
  streams s;
  if (bug) s.b_follows_a();
  add<<<1, 64, 0, s.a>>>(m + 64, m);
  if (!bug) s.b_follows_a();
  set<<<1, 64, 0, s.b>>>(m, 5);
}

HOST(by_the_byte, "write by a kernel after write") {
  streams s;
  set_bytes<<<1, 64, 0, s.a>>>((char *)m, 1);
  set_bytes<<<1, 64, 0, s.b>>>((char *)m + (bug ? 126 : 1), 2);
}

HOST(same_value_in_two_streams, "write by a kernel after write") {
  streams s;
  set<<<4, 64, 0, s.a>>>(m, 1);
  set<<<4, 64, 0, s.b>>>(m, bug ? 2 : 1);
}

HOST(non_blocking_stream, "after write by a memset") {
  streams s(bug ? cudaStreamNonBlocking : 0);
  cudaMemset(m, 1, 256);
  add<<<1, 64, 0, s.a>>>(m + 64, m);
}

HOST(default_stream_between, "race") {
  streams s;
  add<<<1, 64, 0, s.a>>>(m + 64, m);
  if (!bug) set<<<1, 64>>>(m + 512, 1);
  add<<<1, 64, 0, s.b>>>(m + 128, m + 64);
}

HOST(wrong_stream_awaited, "read by a copy after write by a kernel") {
  streams s;
  add<<<1, 64, 0, s.a>>>(m + 64, m);
  cudaStreamSynchronize(bug ? s.b : s.a);
  cudaMemcpyAsync(m + 128, m + 64, 256, cudaMemcpyDeviceToDevice, s.b);
}

HOST(atomics_in_two_streams, "race") {
  streams s;
  count<<<2, 64, 0, s.a>>>(m);
  bug ? set<<<1, 1, 0, s.b>>>(m, 0) : count<<<2, 64, 0, s.b>>>(m);
}

__constant__ int factor;
__global__ void scale(int *to) { to[T] *= factor; }

HOST(constant_changed_early, "write by a copy after read") {
  streams s;
  int value = 3;
  scale<<<1, 64, 0, s.a>>>(m);
  cudaMemcpyToSymbolAsync(factor, &value, sizeof value, 0, cudaMemcpyHostToDevice, bug ? s.b : s.a);
}

HOST(freed_in_another_stream, "free by cudaFreeAsync") {
  streams s;
  int *scratch;
  cudaMallocAsync(&scratch, 256, s.a);
  set<<<1, 64, 0, s.a>>>(scratch, 1);
  cudaMemcpyAsync(m + 512, m, 4, cudaMemcpyDeviceToDevice, s.b);
  if (!bug) s.b_follows_a();
  cudaFreeAsync(scratch, s.b);
}

static void launch_captured(cudaStream_t stream, int times) {
  cudaGraph_t graph;
  static cudaGraphExec_t kept;
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&kept, graph);
  while (times-- > 0) cudaGraphLaunch(kept, stream);
}

HOST(graph_branches, "branch of a graph") {
  streams s;
  cudaStreamBeginCapture(s.a, cudaStreamCaptureModeGlobal);
  s.b_follows_a();
  add<<<1, 64, 0, s.a>>>(m + 64, m);
  add<<<1, 64, 0, s.b>>>(m + 128, m + (bug ? 64 : 0));
  cudaEventRecord(s.event, s.b);
  cudaStreamWaitEvent(s.a, s.event);
  add<<<1, 64, 0, s.a>>>(m, m + 128);
  launch_captured(s.a, 3);
}

HOST(graph_frees_its_memory, "leak") {
  streams s;
  int *scratch;
  cudaStreamBeginCapture(s.a, cudaStreamCaptureModeGlobal);
  cudaMallocAsync(&scratch, 256, s.a);
  set<<<1, 64, 0, s.a>>>(scratch, 1);
  if (!bug) cudaFreeAsync(scratch, s.a);
  launch_captured(s.a, bug ? 1 : 2);
}

__global__ void produce(int *data, volatile int *flag, bool fences) {
  data[0] = 42;
  if (fences) __threadfence_system();
  *flag = 1;
}

__global__ void consume(int *data, volatile int *flag) {
  while (*flag == 0) continue;
  __threadfence_system();
  data[1] = data[0];
}

HOST(flag_between_streams, "race") {
  streams s;
  consume<<<1, 1, 0, s.a>>>(m, m + 64);
  produce<<<1, 1, 0, s.b>>>(m, m + 64, !bug);
}

// ---- With the host ----

HOST(managed_read_early, "read by the host after write by a kernel in managed") {
  both_sides data(true);
  add<<<1, 64>>>(data.p, m);
  usleep(20000);
  if (!bug) cudaDeviceSynchronize();
  use(data.p[5]);
}

__managed__ int total;
__global__ void count_total() { atomicAdd(&total, 1); }

HOST(managed_variable_read_early, "read by the host after atomic") {
  count_total<<<2, 64>>>();
  if (!bug) cudaStreamSynchronize(0);
  use(total);
}

HOST(pinned_source_reused, "write by the host after read by a copy in pinned") {
  streams s;
  both_sides source(false);
  cudaMemcpyAsync(m, source.p, 256, cudaMemcpyHostToDevice, s.a);
  use(source.p[0]);
  source.p[bug ? 63 : 64] = 1;
}

HOST(result_read_before_query, "read by the host after write by a copy") {
  streams s;
  both_sides result(false);
  cudaMemcpyAsync(result.p, m, 4, cudaMemcpyDeviceToHost, s.a);
  while (!bug && cudaStreamQuery(s.a) != cudaSuccess) continue;
  use(result.p[0]);
}

HOST(registered_read_early, "read by the host after write by a copy in pinned") {
  streams s;
  int *own = (int *)aligned_alloc(65536, 65536);
  cudaHostRegister(own, 65536, 0);
  cudaMemcpyAsync(own, m, 256, cudaMemcpyDeviceToHost, s.a);
  cudaMemcpyAsync(own + 64, m, 256, cudaMemcpyDeviceToHost, s.a);
  own[bug ? 200 : 128] = own[bug ? 3 : 129];
  cudaHostUnregister(own);
  free(own);
}

HOST(event_covers_the_first_half, "read by the host") {
  streams s;
  both_sides data(true);
  set<<<1, 64, 0, s.a>>>(data.p, 1);
  cudaEventRecord(s.event, s.a);
  set<<<1, 64, 0, s.a>>>(data.p + 64, 2);
  while (cudaEventQuery(s.event) != cudaSuccess) continue;
  for (int i = 0; i < 64 + bug; i++) use(data.p[i]);
}

HOST(word_over_a_written_byte, "read by the host") {
  both_sides data(false);
  set_bytes<<<1, 1>>>((char *)data.p + 7, 1);
  use(data.p[bug ? 1 : 2]);
}

HOST(polled_flag, "read by the host") {
  both_sides data(false);
  produce<<<1, 1>>>(data.p, data.p + 16, !bug);
  while (*(volatile int *)(data.p + 16) == 0) continue;
  use(data.p[0]);
}

HOST(kernel_polls_the_host, "") {
  both_sides data(false);
  consume<<<1, 1>>>(data.p, data.p + 16);
  data.p[0] = 42;
  __atomic_store_n(data.p + 16, 1, __ATOMIC_RELEASE);
}

HOST(system_atomics, "by the host after atomic") {
  both_sides data(true);
  (bug ? count : count_for_all)<<<2, 64>>>(data.p);
  __atomic_fetch_add(data.p, 1, __ATOMIC_RELAXED);
}

HOST(callback_reads, "read by the host") {
  streams s;
  both_sides data(false);
  set<<<1, 64, 0, s.a>>>(data.p, 1);
  cudaLaunchHostFunc(
      bug ? s.b : s.a, [](void *p) { use(*(int *)p); }, data.p);
}

// ---- Mistakes ----

HOST(dereferences_device_memory, "host-access") {
  int value;
  if (bug) use(m[3]);
  cudaMemcpy(&value, m + 3, sizeof value, cudaMemcpyDeviceToHost);
}

HOST(launch_error_ignored, "a launch failed") {
  add<<<1, 2048>>>(m + 64, m);
  if (!bug && cudaGetLastError() == cudaSuccess) puts("it ran");
}

HOST(call_error_ignored, "cudaMemset failed") {
  if (bug) cudaMemset(m, 0, 1 << 20);
  if (!bug && cudaMemset(m, 0, 1 << 20) == cudaSuccess) puts("it fits");
  add<<<1, 64>>>(m + 64, m);
}

HOST(wrapped_error_ignored, "cudaMalloc failed") {
  char *huge;
  if (bug) cudaMalloc(&huge, 1ULL << 60);
  if (!bug && cudaMalloc(&huge, 1ULL << 60) == cudaSuccess) puts("it fits");
  add<<<1, 64>>>(m + 64, m);
}

HOST(expected_failures, "") {
  int plain[1024];
  cudaHostRegister(plain, sizeof plain, 0);
  cudaHostRegister(plain, sizeof plain, 0);
  cudaHostUnregister(plain);
  cudaHostUnregister(plain);
}

HOST(fault_ignored, "ignored-error") {
  if (bug) fail<<<1, 1>>>(m);
}

__global__ void spin(volatile int *never) {
  while (*never == 0) continue;
}

HOST(endless, "a launch went unchecked") {
  if (!bug) return;
  spin<<<1, 1>>>(m);
  _exit(0);
}
