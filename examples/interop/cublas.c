// Shares a context, buffers and a stream with cuBLAS: y = relu(x w + bias), where cuBLAS multiplies
// and ptxvm does the rest. It needs a GPU.
//
//   cc cublas.c $(pkg-config --cflags --libs ptxvm) -I$CUDA_HOME/include -L$CUDA_HOME/lib64
//   -lcublas
#include <cublas_v2.h>
#include <ptxvm/kernels.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 96, INNER = 64, COLUMNS = 80 };

static void check(ptxvm_status status) {
  if (status == PTXVM_OK) return;
  fprintf(stderr, "%s\n", ptxvm_last_error()->message);
  exit(1);
}

static void check_cublas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fprintf(stderr, "cuBLAS: %s\n", cublasGetStatusString(status));
  exit(1);
}

static ptxvm_array upload(ptxvm_context context, const void *data, size_t rows, size_t columns) {
  ptxvm_buffer buffer;
  check(ptxvm_buffer_create(context, rows * columns * sizeof(float),
                            &(ptxvm_buffer_options){.data = data}, &buffer));
  return ptxvm_matrix(buffer, PTXVM_DTYPE_F32, rows, columns, 0);
}

static float *address_of(const ptxvm_array *array) {
  const ptxvm_buffer_info *info;
  check(ptxvm_buffer_get_info(array->buffer, &info));
  return (float *)(uintptr_t)info->address;
}

static float x[ROWS][INNER], w[INNER][COLUMNS], bias[COLUMNS], y[ROWS][COLUMNS];

// Small whole numbers, so that every order of summing gives the same result.
static void fill(float *values, size_t count) {
  for (size_t i = 0; i < count; i++) values[i] = (float)(i * i % 7) - 2;
}

static int count_wrong(void) {
  int wrong = 0;
  for (int row = 0; row < ROWS; row++)
    for (int column = 0; column < COLUMNS; column++) {
      float sum = bias[column];
      for (int i = 0; i < INNER; i++) sum += x[row][i] * w[i][column];
      wrong += y[row][column] != (sum > 0 ? sum : 0);
    }
  return wrong;
}

int main(void) {
  fill(x[0], sizeof x / sizeof(float));
  fill(w[0], sizeof w / sizeof(float));
  fill(bias, COLUMNS);

  // cuBLAS works in the device's primary context.
  ptxvm_context context;
  ptxvm_stream stream;
  const ptxvm_stream_info *stream_info;
  check(ptxvm_context_create(&(ptxvm_context_options){.device = "gpu", .primary = true}, &context));
  check(ptxvm_stream_create(context, NULL, &stream));
  check(ptxvm_stream_get_info(stream, &stream_info));
  cublasHandle_t blas;
  check_cublas(cublasCreate(&blas));
  check_cublas(cublasSetStream(blas, stream_info->raw));

  const ptxvm_array device_x = upload(context, x, ROWS, INNER);
  const ptxvm_array device_w = upload(context, w, INNER, COLUMNS);
  const ptxvm_array device_bias = upload(context, bias, 1, COLUMNS);
  const ptxvm_array device_y = upload(context, NULL, ROWS, COLUMNS);
  ptxvm_array product = upload(context, NULL, ROWS, COLUMNS);

  // cuBLAS writes the product column by column, which the map reads through its strides.
  product.strides[0] = 1;
  product.strides[1] = ROWS;
  check_cublas(cublasSgemm(blas, CUBLAS_OP_T, CUBLAS_OP_T, ROWS, COLUMNS, INNER, &(float){1},
                           address_of(&device_x), INNER, address_of(&device_w), COLUMNS,
                           &(float){0}, address_of(&product), ROWS));
  const ptxvm_map_input inputs[] = {{.name = "product", .array = &product},
                                    {.name = "bias", .array = &device_bias}};
  check(ptxvm_map(&device_y, "fmaxf(product + bias, 0)", inputs, 2, stream));
  check(ptxvm_buffer_read(device_y.buffer, 0, y, sizeof y, stream));
  check(ptxvm_stream_synchronize(stream));

  check_cublas(cublasDestroy(blas));
  check(ptxvm_context_release(context));
  int wrong = count_wrong();
  printf("%d of %d elements are wrong\n", wrong, ROWS * COLUMNS);
  return wrong != 0;
}
