// y = a*x + y with <ptxvm/runtime.h>. The context and the module come about by themselves, and
// memory is plain pointers. PTXVM_TRACE=1 shows what each call does.
//
//   cc runtime_layer.c $(pkg-config --cflags --libs ptxvm) && ./a.out
#include <ptxvm/runtime.h>

#include "saxpy.h"

int main(void) {
  float x[COUNT], y[COUNT];
  saxpy_fill(x, y);

  void *device_x, *device_y;
  const ptxvm_launch_options shape = {.grid = {BLOCKS}, .block = {THREADS}};
  if (ptxvm_runtime_malloc(&device_x, sizeof x) || ptxvm_runtime_malloc(&device_y, sizeof y) ||
      ptxvm_runtime_memcpy(device_x, x, sizeof x) || ptxvm_runtime_memcpy(device_y, y, sizeof y) ||
      ptxvm_runtime_launch(saxpy_source, "saxpy", &shape,
                           PTXVM_ARGS(ptxvm_arg_f32(2), ptxvm_arg_pointer(device_x),
                                      ptxvm_arg_pointer(device_y), ptxvm_arg_i32(COUNT))) ||
      ptxvm_runtime_memcpy(y, device_y, sizeof y) || ptxvm_runtime_free(device_x) ||
      ptxvm_runtime_free(device_y)) {
    (void)fprintf(stderr, "%s\n", ptxvm_last_error()->message);
    return 1;
  }
  return saxpy_report(y);
}
