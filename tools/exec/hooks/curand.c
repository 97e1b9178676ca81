// cuRAND's kernels have no PTX, but its generators on the host make the same sequences. So one of
// those serves for each that is asked for on the device, and its numbers are copied over. The types
// are cuRAND's own, by their values, so that building needs none of its headers.
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "base/hash.h"
#include "tools/exec/hooks/hooks.h"

enum { SUCCESS = 0, ALLOCATION_FAILED = 102, LAUNCH_FAILURE = 201 };

int curandCreateGeneratorHost(void **handle, int type);
int curandDestroyGenerator(void *handle);

typedef struct generator {
  void *handle;
  cudaStream_t stream;
  UT_hash_handle hh;
} generator;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static generator *generators;

// NULL for one that the program itself asked for on the host.
static generator *find_generator(void *handle, bool forget) {
  generator *found = NULL;
  pthread_mutex_lock(&lock);
  HASH_FIND_PTR(generators, &handle, found);
  if (found && forget) HASH_DEL(generators, found);
  pthread_mutex_unlock(&lock);
  return found;
}

static int create(void **handle, int type) {
  const exec_site *site = hook_site;
  const int status = ORIGINAL(site, curandCreateGeneratorHost)(handle, type);
  if (status != SUCCESS) return status;
  generator *made = mem_dup(&(generator){.handle = *handle}, sizeof *made);
  pthread_mutex_lock(&lock);
  if (made) HASH_ADD_PTR(generators, handle, made);
  pthread_mutex_unlock(&lock);
  if (made && HASH_ADDED(made)) return SUCCESS;
  mem_free(made);
  ORIGINAL(site, curandDestroyGenerator)(*handle);
  return ALLOCATION_FAILED;
}

static int destroy(void *handle) {
  mem_free(find_generator(handle, true));
  return ORIGINAL(hook_site, curandDestroyGenerator)(handle);
}

static int set_stream(void *handle, cudaStream_t stream) {
  generator *found = find_generator(handle, false);
  if (!found) return ((__typeof__(set_stream) *)hook_site->original)(handle, stream);
  found->stream = stream;
  return SUCCESS;
}

#define RUNTIME(name) ((__typeof__(name) *)dlsym(runtime, #name))

// The runtime finds the thread's context, as cuRAND's own would have.
static int copy_over(const char *call, void *to, const void *numbers, size_t size,
                     cudaStream_t stream) {
  void *runtime = dlopen("libcudart.so.13", RTLD_NOW | RTLD_LOCAL);
  enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  cudaError_t error =
      runtime ? RUNTIME(cudaStreamIsCapturing)(stream, &capture) : cudaErrorInitializationError;
  if (!error && !capture)
    error = RUNTIME(cudaMemcpyAsync)(to, numbers, size, cudaMemcpyHostToDevice, stream);
  if (!error && !capture) return SUCCESS;
  (void)fprintf(stderr, "ptxvm: %s: %s; it returns CURAND_STATUS_LAUNCH_FAILURE\n", call,
                capture   ? "on the built-in machine, a graph cannot capture it"
                : runtime ? RUNTIME(cudaGetErrorString)(error)
                          : dlerror());
  return LAUNCH_FAILURE;
}

// The variable arguments are those of the distribution.
#define GENERATE(function, type, parameters, ...)                                                  \
  static int function parameters {                                                                 \
    const exec_site *site = hook_site;                                                             \
    __typeof__(function) *original = site->original;                                               \
    const generator *found = count ? find_generator(handle, false) : NULL;                         \
    void *numbers = found ? mem_calloc(count, sizeof(type)) : to;                                  \
    if (found && !numbers) return ALLOCATION_FAILED;                                               \
    int status = original(handle, numbers, count __VA_OPT__(, ) __VA_ARGS__);                      \
    if (found && status == SUCCESS)                                                                \
      status = copy_over(site->name, to, numbers, count * sizeof(type), found->stream);            \
    if (found) mem_free(numbers);                                                                  \
    return status;                                                                                 \
  }

GENERATE(plain_32, uint32_t, (void *handle, void *to, size_t count))
GENERATE(plain_64, uint64_t, (void *handle, void *to, size_t count))
GENERATE(normal_32, float, (void *handle, void *to, size_t count, float mean, float spread), mean,
         spread)
GENERATE(normal_64, double, (void *handle, void *to, size_t count, double mean, double spread),
         mean, spread)
GENERATE(poisson, uint32_t, (void *handle, void *to, size_t count, double mean), mean)
GENERATE(poisson_by, uint32_t, (void *handle, void *to, size_t count, double mean, int method),
         mean, method)

const hook curand_hooks[] = {{"curandCreateGenerator", (void *)create},
                             {"curandDestroyGenerator", (void *)destroy},
                             {"curandSetStream", (void *)set_stream},
                             {"curandGenerate", (void *)plain_32},
                             {"curandGenerateUniform", (void *)plain_32},
                             {"curandGenerateLongLong", (void *)plain_64},
                             {"curandGenerateUniformDouble", (void *)plain_64},
                             {"curandGenerateNormal", (void *)normal_32},
                             {"curandGenerateLogNormal", (void *)normal_32},
                             {"curandGenerateNormalDouble", (void *)normal_64},
                             {"curandGenerateLogNormalDouble", (void *)normal_64},
                             {"curandGeneratePoisson", (void *)poisson},
                             {"curandGeneratePoissonMethod", (void *)poisson_by},
                             {NULL, NULL}};
