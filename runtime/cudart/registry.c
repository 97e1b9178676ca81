// Takes the registrations of nvcc's generated code, and loads what is used.
#include "runtime/cudart/registry.h"

#include <dlfcn.h>
#include <pthread.h>

#include "loader/image/find_ptx.h"

// One for each source file, or for each device link.
typedef struct cudart_binary {
  const __fatBinC_Wrapper_t *wrapper; // NULL once it is unregistered. nvcc's handle points here.
  CUlibrary library;                  // NULL until it is loaded.
  cudart_symbol *symbols;
  struct cudart_binary *next;
} cudart_binary;

CUDART_EXPORT void **__cudaRegisterFatBinary(void *wrapper);
CUDART_EXPORT void __cudaRegisterFatBinaryEnd(void **handle);
CUDART_EXPORT void __cudaUnregisterFatBinary(void **handle);
CUDART_EXPORT char __cudaInitModule(void **handle);

// nvcc passes more arguments to these three, which say nothing that the fatbin does not.
CUDART_EXPORT void __cudaRegisterFunction(void **handle, const void *host, const char *device,
                                          const char *name);
CUDART_EXPORT void __cudaRegisterVar(void **handle, const void *host, const char *device,
                                     const char *name);
CUDART_EXPORT void __cudaRegisterManagedVar(void **handle, void **pointer, const char *device,
                                            const char *name);

// `loading` is taken first. It is apart so that a slow load does not hold up other launches.
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static cudart_binary *binaries;
static cudart_symbol *by_host;

void **__cudaRegisterFatBinary(void *wrapper) {
  cudart_binary *binary = mem_calloc(1, sizeof *binary);
  if (!binary) return NULL;
  binary->wrapper = wrapper;
  pthread_rwlock_wrlock(&lock);
  LL_PREPEND(binaries, binary);
  pthread_rwlock_unlock(&lock);
  return (void **)binary;
}

void __cudaRegisterFatBinaryEnd(void **handle) { (void)handle; }

static void publish(cudart_symbol *symbol, const void *host) {
  pthread_rwlock_wrlock(&lock);
  symbol->host = host;
  HASH_ADD_PTR(by_host, host, symbol);
  if (!HASH_ADDED(symbol)) symbol->host = NULL;
  pthread_rwlock_unlock(&lock);
}

// A symbol that there is no memory for stays unknown, and using it is an error.
static void add_symbol(void **handle, cudart_symbol_kind kind, const char *name, const void *host,
                       void **managed_pointer) {
  cudart_binary *binary = (cudart_binary *)handle;
  cudart_symbol *symbol = binary ? mem_alloc(sizeof *symbol) : NULL;
  if (!symbol) return;
  *symbol = (cudart_symbol){
      .kind = kind, .name = name, .binary = binary, .managed_pointer = managed_pointer};
  LL_PREPEND(binary->symbols, symbol);
  if (host) publish(symbol, host);
}

void __cudaRegisterFunction(void **handle, const void *host, const char *device, const char *name) {
  (void)device;
  add_symbol(handle, SYMBOL_KERNEL, name, host, NULL);
}

void __cudaRegisterVar(void **handle, const void *host, const char *device, const char *name) {
  (void)device;
  add_symbol(handle, SYMBOL_VARIABLE, name, host, NULL);
}

void __cudaRegisterManagedVar(void **handle, void **pointer, const char *device, const char *name) {
  (void)device;
  add_symbol(handle, SYMBOL_MANAGED, name, NULL, pointer);
}

static void withdraw_symbols(const cudart_binary *binary) {
  pthread_rwlock_wrlock(&lock);
  for (cudart_symbol *symbol = binary->symbols; symbol && by_host; symbol = symbol->next) {
    if (symbol->host) HASH_DEL(by_host, symbol);
    symbol->kernel = NULL;
  }
  pthread_rwlock_unlock(&lock);
}

// It runs at exit, and when a shared library is closed.
void __cudaUnregisterFatBinary(void **handle) {
  cudart_binary *binary = (cudart_binary *)handle;
  if (!binary || driver_is_forked) return;
  pthread_mutex_lock(&loading);
  withdraw_symbols(binary);
  if (binary->library) cudart_driver->cuLibraryUnload_raw(binary->library);
  binary->wrapper = NULL;
  pthread_mutex_unlock(&loading);
}

cudart_symbol *cudart_symbol_find(const void *host) {
  cudart_symbol *symbol = NULL;
  pthread_rwlock_rdlock(&lock);
  HASH_FIND_PTR(by_host, &host, symbol);
  pthread_rwlock_unlock(&lock);
  return symbol;
}

static cudaError_t library_of(cudart_binary *binary, CUlibrary *library) {
  pthread_mutex_lock(&loading);
  cudaError_t result = binary->wrapper ? cudaSuccess : cudaErrorCudartUnloading;
  if (result == cudaSuccess && !binary->library)
    result = cudart_library_load(binary->wrapper, &binary->library);
  *library = binary->library;
  pthread_mutex_unlock(&loading);
  return result;
}

cudaError_t cudart_symbol_load(cudart_symbol *symbol, CUkernel *kernel) {
  if (!symbol || symbol->kind != SYMBOL_KERNEL) return cudaErrorInvalidDeviceFunction;
  *kernel = symbol->kernel;
  if (*kernel) return cudaSuccess;
  CUlibrary library = NULL;
  CHECK(library_of(symbol->binary, &library));
  const cudaError_t result = DRIVER(cuLibraryGetKernel, kernel, library, symbol->name);
  // After a device link, the machine has only the objects that had PTX.
  if (result == cudaErrorSymbolNotFound && cudart_driver->extras &&
      !atomic_exchange(&symbol->was_missed, true))
    cudart_explain("the kernel %s has no PTX; " IMAGE_PTX_REMEDY, symbol->name);
  CHECK(result);
  symbol->kernel = *kernel;
  return cudaSuccess;
}

cudaError_t cudart_kernel_of(const void *func, CUkernel *kernel) {
  cudart_symbol *symbol = cudart_symbol_find(func);
  if (!func || (symbol && symbol->kind == SYMBOL_KERNEL)) return cudart_symbol_load(symbol, kernel);
  // The driver trusts a handle, so an address in the program itself must not pass for one.
  Dl_info image;
  if (symbol || dladdr(func, &image)) return cudaErrorInvalidResourceHandle;
  *kernel = pointer_to(address_of(func));
  return cudaSuccess;
}

cudaError_t cudart_function_of(const void *func, CUfunction *function) {
  CUkernel kernel = NULL;
  CHECK(cudart_kernel_of(func, &kernel));
  return DRIVER(cuKernelGetFunction, function, kernel);
}

static bool is_loaded_as(const cudart_symbol *symbol, CUfunction function) {
  CUkernel kernel = symbol->kernel;
  CUfunction own = NULL;
  return kernel && ((CUfunction)kernel == function ||
                    (!cudart_driver->cuKernelGetFunction_raw(&own, kernel) && own == function));
}

const void *cudart_host_function_of(CUfunction function) {
  pthread_rwlock_rdlock(&lock);
  const cudart_symbol *symbol = by_host;
  while (symbol && !is_loaded_as(symbol, function)) symbol = symbol->hh.next;
  pthread_rwlock_unlock(&lock);
  return symbol ? symbol->host : NULL;
}

static cudaError_t locate(const cudart_symbol *variable, CUdeviceptr *address, size_t *size) {
  CUlibrary library = NULL;
  CHECK(library_of(variable->binary, &library));
  if (variable->kind == SYMBOL_MANAGED)
    return DRIVER(cuLibraryGetManaged, address, size, library, variable->name);
  return DRIVER(cuLibraryGetGlobal, address, size, library, variable->name);
}

cudaError_t cudart_variable_of(const void *host, CUdeviceptr *address, size_t *size) {
  const cudart_symbol *symbol = cudart_symbol_find(host);
  if (!symbol || symbol->kind == SYMBOL_KERNEL) return cudaErrorInvalidSymbol;
  return locate(symbol, address, size);
}

static cudaError_t place_managed_variables(const cudart_binary *binary) {
  CHECK(cudart_enter(NEEDS_CONTEXT));
  for (cudart_symbol *symbol = binary->symbols; symbol; symbol = symbol->next) {
    if (symbol->kind != SYMBOL_MANAGED || symbol->host) continue;
    CUdeviceptr address = 0;
    size_t size = 0;
    CHECK(locate(symbol, &address, &size));
    *symbol->managed_pointer = pointer_to(address);
    publish(symbol, *symbol->managed_pointer);
  }
  return cudaSuccess;
}

// Host code calls it before it first touches a __managed__ variable.
char __cudaInitModule(void **handle) {
  static pthread_mutex_t placing = PTHREAD_MUTEX_INITIALIZER;
  if (!handle) return false;
  trace_call trace;
  trace_begin(&trace, __func__);
  pthread_mutex_lock(&placing);
  cudaError_t result = cudart_leave(__func__, place_managed_variables((cudart_binary *)handle));
  pthread_mutex_unlock(&placing);
  trace_end(&trace, cudaGetErrorName(result), "handle=%p", (void *)handle);
  return (char)(result == cudaSuccess);
}
