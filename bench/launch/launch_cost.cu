// What one launch costs the host: bare, through ptxvm's two layers, through NVIDIA's runtime (which
// is linked in) and through the stand-in for it (which chevrons.so gets). It needs a GPU. With
// ptxvm installed:
//
//   nvcc -O2 launch_cost.cu $(pkg-config --cflags --libs ptxvm) -lcuda -o launch_cost
//   nvcc -O2 -cudart shared -shared -Xcompiler -fPIC chevrons.cu -o chevrons.so
//   ptxvm exec ./launch_cost
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cuda.h>
#include <dlfcn.h>
#include <ptxvm/runtime.h>
#include <vector>

constexpr int rounds = 301;
constexpr int launches_per_round = 200; // Few enough that the driver's queue never fills.

static const char source[] =
    "__global__ void count(unsigned *total, const unsigned *step, int times) {\n"
    "  *total += *step * times;\n"
    "}\n";
__global__ void count(unsigned *total, const unsigned *step, int times) { *total += *step * times; }

static void check(ptxvm_status status) {
  if (status == PTXVM_OK) return;
  std::fprintf(stderr, "%s\n", ptxvm_last_error()->message);
  std::exit(1);
}

static ptxvm_buffer make_counter(ptxvm_context context, unsigned value, unsigned **pointer) {
  ptxvm_buffer_options options = {};
  options.data = &value;
  ptxvm_buffer buffer;
  const ptxvm_buffer_info *info;
  check(ptxvm_buffer_create(context, sizeof value, &options, &buffer));
  check(ptxvm_buffer_get_info(buffer, &info));
  *pointer = reinterpret_cast<unsigned *>(info->address);
  return buffer;
}

template <class Launch> static double time_round(Launch launch) {
  auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < launches_per_round; i++) launch();
  std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
  check(ptxvm_runtime_synchronize());
  return taken.count() / launches_per_round;
}

static double median(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

using launcher = void(cudaStream_t, unsigned *, const unsigned *, int);

static launcher *load_chevrons() {
  void *library = dlopen("./chevrons.so", RTLD_NOW);
  if (library) return reinterpret_cast<launcher *>(dlsym(library, "launch_count"));
  std::fprintf(stderr, "%s\n", dlerror());
  std::exit(1);
}

// With any argument, it launches on the default stream.
int main(int argc, char **) {
  ptxvm_context context;
  ptxvm_function function;
  ptxvm_launch_options shape = {};
  shape.grid.x = shape.block.x = 1;
  const ptxvm_function_info *function_info;
  const ptxvm_stream_info *stream_info = nullptr;
  check(ptxvm_runtime_set_device("gpu"));
  check(ptxvm_runtime_get_context(&context));
  check(ptxvm_function_compile(context, source, "count", nullptr, &function));
  check(ptxvm_function_get_info(function, &function_info));
  if (argc == 1) {
    check(ptxvm_stream_create(context, nullptr, &shape.stream));
    check(ptxvm_stream_get_info(shape.stream, &stream_info));
  }
  cudaSetDevice(0); // Makes the same primary context current, for the bare calls too.

  unsigned *total, *step;
  int times = 1;
  ptxvm_buffer total_buffer = make_counter(context, 0, &total);
  ptxvm_buffer step_buffer = make_counter(context, 1, &step);
  auto raw_function = static_cast<CUfunction>(function_info->raw);
  auto raw_stream = static_cast<CUstream>(stream_info ? stream_info->raw : nullptr);

  auto bare = [&] {
    void *params[] = {&total, &step, &times};
    cuLaunchKernel(raw_function, 1, 1, 1, 1, 1, 1, 0, raw_stream, params, nullptr);
  };
  auto driver_layer = [&] {
    ptxvm_arg args[] = {ptxvm_arg_buffer(total_buffer), ptxvm_arg_buffer(step_buffer),
                        ptxvm_arg_i32(times)};
    check(ptxvm_function_launch(function, &shape, args, 3));
  };
  auto runtime_layer = [&] {
    ptxvm_arg args[] = {ptxvm_arg_pointer(total), ptxvm_arg_pointer(step), ptxvm_arg_i32(times)};
    check(ptxvm_runtime_launch(source, "count", &shape, args, 3));
  };
  auto chevrons = [&] { count<<<1, 1, 0, raw_stream>>>(total, step, times); };
  auto stand_in = [&, launch = load_chevrons()] { launch(raw_stream, total, step, times); };

  // The five take turns, so that a drift in the machine's speed falls on all.
  const char *names[] = {"cuLaunchKernel", "ptxvm_function_launch", "ptxvm_runtime_launch",
                         "NVIDIA's <<<>>>", "the stand-in's <<<>>>"};
  std::vector<double> results[5];
  for (int round = 0; round < rounds; round++) {
    results[0].push_back(time_round(bare));
    results[1].push_back(time_round(driver_layer));
    results[2].push_back(time_round(runtime_layer));
    results[3].push_back(time_round(chevrons));
    results[4].push_back(time_round(stand_in));
  }
  for (int i = 0; i < 5; i++)
    std::printf("%-22s %6.3f us  %.3f\n", names[i], median(results[i]),
                median(results[i]) / median(results[0]));

  unsigned counted = 0;
  check(ptxvm_buffer_read(total_buffer, 0, &counted, sizeof counted, PTXVM_NO_STREAM));
  if (counted == 5u * rounds * launches_per_round) return 0;
  std::fprintf(stderr, "only %u launches ran\n", counted);
  return 1;
}
