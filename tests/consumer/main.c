// The main job as another project would write it. It is valid C and C++.
#include <ptxvm/kernels.h>
#include <stdio.h>

// The library's internal names must not collide with a program's own.
int file_read(void);
int file_read(void) { return 0; }

int main(void) {
  float values[6] = {1, 2, 3, 4, 5, 6};
  const float wanted[6] = {2, 8, 4, 10, 6, 12};
  ptxvm_context context;
  ptxvm_buffer first = {0};
  ptxvm_buffer second = {0};
  bool failed = ptxvm_context_create(NULL, &context) ||
                ptxvm_buffer_create(context, sizeof values, NULL, &first) ||
                ptxvm_buffer_create(context, sizeof values, NULL, &second);

  const ptxvm_array in = ptxvm_matrix(first, PTXVM_DTYPE_F32, 2, 3, 0);
  const ptxvm_array out = ptxvm_matrix(second, PTXVM_DTYPE_F32, 3, 2, 0);
  const ptxvm_map_input input = {"x", &out, NULL, PTXVM_DTYPE_NONE};
  if (failed || ptxvm_buffer_write(first, 0, values, sizeof values, PTXVM_NO_STREAM) ||
      ptxvm_transpose(&out, &in, PTXVM_NO_STREAM) ||
      ptxvm_map(&out, "2 * x", &input, 1, PTXVM_NO_STREAM) ||
      ptxvm_buffer_read(second, 0, values, sizeof values, PTXVM_NO_STREAM)) {
    fprintf(stderr, "%s\n", ptxvm_last_error()->message);
    return 1;
  }
  for (int i = 0; i < 6; i++) failed = failed || values[i] != wanted[i];
  puts(failed ? "wrong" : "verified");
  return failed || ptxvm_context_release(context);
}
