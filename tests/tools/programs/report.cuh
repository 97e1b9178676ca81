// Prints what each runtime call answers, so that two runtimes can be compared line by line.
#pragma once
#include <cstdio>
#include <cstring>

// Shows the call's result, and the last error too where that differs. It clears the last error.
#define SHOW(...) show(#__VA_ARGS__, (__VA_ARGS__))
#define LAUNCH(...) ((__VA_ARGS__), show(#__VA_ARGS__, cudaPeekAtLastError()))
#define VALUE(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))

inline void show(const char *call, cudaError_t result) {
  cudaError_t last = cudaGetLastError();
  printf("%s -> %s", call, cudaGetErrorName(result));
  if (last != result) printf(", last %s", cudaGetErrorName(last));
  printf("\n");
}

template <class T> T fetch(const T *device) {
  T value{};
  cudaMemcpy(&value, device, sizeof value, cudaMemcpyDefault);
  return value;
}

template <class T> T *zeros(size_t count) {
  T *device = nullptr;
  cudaMalloc(&device, count * sizeof(T));
  cudaMemset(device, 0, count * sizeof(T));
  cudaDeviceSynchronize();
  return device;
}

// A part of the program, which runs in a process of its own when it is named as the argument.
struct section {
  section(const char *name, void (*run)()) : name(name), run(run), next(first) { first = this; }
  const char *name;
  void (*run)();
  const section *next;
  static inline const section *first;
};

#define SECTION(name)                                                                              \
  static void run_##name();                                                                        \
  static const section section_##name(#name, run_##name);                                          \
  static void run_##name()
