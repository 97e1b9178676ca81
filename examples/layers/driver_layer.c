// y = a*x + y with <ptxvm/driver.h>. The program names each object, the arguments are checked
// against the kernel's parameters, and releasing the context releases all that it holds.
//
//   cc driver_layer.c $(pkg-config --cflags --libs ptxvm) && ./a.out
#include <ptxvm/driver.h>

#include "saxpy.h"

int main(void) {
  float x[COUNT], y[COUNT];
  saxpy_fill(x, y);

  ptxvm_context context;
  ptxvm_function saxpy;
  ptxvm_buffer device_x, device_y;
  const ptxvm_launch_options shape = {.grid = {BLOCKS}, .block = {THREADS}};
  if (ptxvm_context_create(NULL, &context) ||
      ptxvm_function_compile(context, saxpy_source, "saxpy", NULL, &saxpy) ||
      ptxvm_buffer_create(context, sizeof x, &(ptxvm_buffer_options){.data = x}, &device_x) ||
      ptxvm_buffer_create(context, sizeof y, &(ptxvm_buffer_options){.data = y}, &device_y) ||
      ptxvm_function_launch(saxpy, &shape,
                            PTXVM_ARGS(ptxvm_arg_f32(2), ptxvm_arg_buffer(device_x),
                                       ptxvm_arg_buffer(device_y), ptxvm_arg_i32(COUNT))) ||
      ptxvm_buffer_read(device_y, 0, y, sizeof y, PTXVM_NO_STREAM) ||
      ptxvm_context_release(context)) {
    (void)fprintf(stderr, "%s\n", ptxvm_last_error()->message);
    return 1;
  }
  return saxpy_report(y);
}
