#include "runtime/cublas/operands.h"

#include <inttypes.h>

blas_status blas_matrix(blas_call call, char name, blas_operand from, int operation, int64_t rows,
                        int64_t columns, blas_array *out) {
  int64_t stored_rows = operation == BLAS_OP_N ? rows : columns;
  if ((unsigned)operation > BLAS_OP_C)
    return blas_refuse(call.name, BLAS_INVALID_VALUE, "%d is not an operation", operation);
  if (rows < 0 || columns < 0)
    return blas_refuse(call.name, BLAS_INVALID_VALUE, "an extent is negative");
  if (from.leading < stored_rows || from.leading < 1)
    return blas_refuse(call.name, BLAS_INVALID_VALUE,
                       "ld%c is %" PRId64 ", but its matrix is stored with %" PRId64 " rows", name,
                       from.leading, stored_rows);
  *out = (blas_array){.address = from.address,
                      .type = blas_type(from.of),
                      .place = from.place,
                      .is_conjugated = operation == BLAS_OP_C,
                      .rows = rows,
                      .columns = columns,
                      .row_step = operation == BLAS_OP_N ? 1 : from.leading,
                      .column_step = operation == BLAS_OP_N ? from.leading : 1,
                      .batch_step = from.batch_step};
  return BLAS_SUCCESS;
}
