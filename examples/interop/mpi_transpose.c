// Transposes a matrix whose rows are spread over MPI ranks, one device to a rank. Each rank ends up
// with its share of the result's rows. The shares need not be even, and may be empty.
//
//   mpicc mpi_transpose.c $(pkg-config --cflags --libs ptxvm) -o mpi_transpose
//   PTXVM_VM_DEVICES=4 mpirun -n 4 ./mpi_transpose 1001 703
#include <limits.h>
#include <mpi.h>
#include <ptxvm/kernels.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct team {
  int rank, size;
  ptxvm_context context;
} team;

// The rows that one rank holds.
typedef struct share {
  size_t first, count;
} share;

static void check(ptxvm_status status) {
  if (status == PTXVM_OK) return;
  fprintf(stderr, "%s\n", ptxvm_last_error()->message);
  MPI_Abort(MPI_COMM_WORLD, 1);
  exit(1);
}

static share share_of(const team *all, int rank, size_t rows) {
  size_t first = rows * rank / all->size;
  return (share){first, rows * (rank + 1) / all->size - first};
}

// The ranks on one machine take its devices in turn.
static team join_team(void) {
  team all;
  MPI_Comm machine;
  int local_rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &all.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &all.size);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &local_rank);
  MPI_Comm_free(&machine);

  const ptxvm_device_info *first;
  int devices;
  char name[32];
  check(ptxvm_device_get_info(NULL, &first));
  const char *kind = first->is_vm ? "vm" : "gpu";
  check(ptxvm_device_count(kind, &devices));
  snprintf(name, sizeof name, "%s:%d", kind, local_rank % devices);
  check(ptxvm_context_create(&(ptxvm_context_options){.device = name}, &all.context));
  printf("rank %d is on %s\n", all.rank, name);
  return all;
}

static ptxvm_array make_matrix(const team *all, size_t rows, size_t columns,
                               ptxvm_memory_kind kind) {
  ptxvm_buffer buffer;
  check(ptxvm_buffer_create(all->context, rows * columns * sizeof(uint32_t),
                            &(ptxvm_buffer_options){.kind = kind}, &buffer));
  return ptxvm_matrix(buffer, PTXVM_DTYPE_U32, rows, columns, 0);
}

static uint32_t *host_memory(const ptxvm_array *pinned) {
  const ptxvm_buffer_info *info;
  check(ptxvm_buffer_get_info(pinned->buffer, &info));
  return info->host;
}

static void copy_matrix(const ptxvm_array *to, const ptxvm_array *from) {
  size_t bytes = to->shape[0] * to->shape[1] * sizeof(uint32_t);
  check(ptxvm_buffer_copy(to->buffer, 0, from->buffer, 0, bytes, PTXVM_NO_STREAM));
}

// Counting in rows keeps MPI's int counts small, however large the block. MPI keeps the type for as
// long as a message uses it.
static MPI_Datatype row_type(size_t length) {
  MPI_Datatype type;
  MPI_Type_contiguous((int)length, MPI_UINT32_T, &type);
  MPI_Type_commit(&type);
  return type;
}

// Sends each rank its rows of `sent`. From each comes a dense block of this rank's rows, as wide as
// that rank's share of the input; the blocks lie one after another in `received`.
static void exchange(const team *all, const ptxvm_array *sent, const ptxvm_array *received) {
  size_t my_rows = received->shape[0];
  for (int step = 0; step < all->size; step++) {
    int to = (all->rank + step) % all->size;
    int from = (all->rank + all->size - step) % all->size;
    share rows = share_of(all, to, sent->shape[0]);
    share columns = share_of(all, from, received->shape[1]);
    MPI_Datatype sent_row = row_type(sent->shape[1]);
    MPI_Datatype received_row = row_type(columns.count);
    MPI_Sendrecv(host_memory(sent) + rows.first * sent->shape[1], (int)rows.count, sent_row, to, 0,
                 host_memory(received) + my_rows * columns.first, (int)my_rows, received_row, from,
                 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Type_free(&sent_row);
    MPI_Type_free(&received_row);
  }
}

// `in` is this rank's rows of the matrix, and `out` its rows of the transpose.
static void distributed_transpose(const team *all, const ptxvm_array *out, const ptxvm_array *in) {
  // After a local transpose, what each rank needs from this one is contiguous.
  ptxvm_array turned = make_matrix(all, in->shape[1], in->shape[0], PTXVM_MEMORY_DEVICE);
  ptxvm_array sent = make_matrix(all, in->shape[1], in->shape[0], PTXVM_MEMORY_PINNED);
  ptxvm_array received = make_matrix(all, out->shape[0], out->shape[1], PTXVM_MEMORY_PINNED);
  check(ptxvm_transpose(&turned, in, PTXVM_NO_STREAM));
  copy_matrix(&sent, &turned);
  exchange(all, &sent, &received);

  for (int rank = 0; rank < all->size; rank++) {
    share columns = share_of(all, rank, out->shape[1]);
    const ptxvm_copy_2d block = {
        .to = out->buffer,
        .to_offset = columns.first * sizeof(uint32_t),
        .to_pitch = out->shape[1] * sizeof(uint32_t),
        .from = received.buffer,
        .from_offset = out->shape[0] * columns.first * sizeof(uint32_t),
        .width = columns.count * sizeof(uint32_t),
        .height = out->shape[0],
    };
    if (block.width && block.height) check(ptxvm_buffer_copy_2d(&block, PTXVM_NO_STREAM));
  }
  check(ptxvm_buffer_release(turned.buffer));
  check(ptxvm_buffer_release(sent.buffer));
  check(ptxvm_buffer_release(received.buffer));
}

// Transposes a matrix whose elements are their own numbers, and counts this rank's wrong ones.
static long try_transpose(const team *all, size_t rows, size_t columns) {
  share mine = share_of(all, all->rank, rows);
  ptxvm_array given = make_matrix(all, mine.count, columns, PTXVM_MEMORY_PINNED);
  ptxvm_array in = make_matrix(all, mine.count, columns, PTXVM_MEMORY_DEVICE);
  uint32_t *values = host_memory(&given);
  for (size_t i = 0; i < mine.count * columns; i++)
    values[i] = (uint32_t)(mine.first * columns + i);
  copy_matrix(&in, &given);

  mine = share_of(all, all->rank, columns);
  ptxvm_array out = make_matrix(all, mine.count, rows, PTXVM_MEMORY_DEVICE);
  ptxvm_array result = make_matrix(all, mine.count, rows, PTXVM_MEMORY_PINNED);
  distributed_transpose(all, &out, &in);
  copy_matrix(&result, &out);

  long wrong = 0;
  values = host_memory(&result);
  for (size_t i = 0; i < mine.count * rows; i++)
    wrong += values[i] != (uint32_t)(i % rows * columns + mine.first + i / rows);
  return wrong;
}

int main(int argc, char **argv) {
  size_t rows = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;
  size_t columns = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
  if (rows < 1 || rows > INT_MAX || columns < 1 || columns > INT_MAX) {
    fputs("usage: mpi_transpose ROWS COLUMNS\n", stderr);
    return 2;
  }
  MPI_Init(&argc, &argv);
  team all = join_team();
  long wrong = try_transpose(&all, rows, columns);
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  if (all.rank == 0) printf("%ld of %zu elements are wrong\n", wrong, rows * columns);
  check(ptxvm_context_release(all.context));
  MPI_Finalize();
  return wrong != 0;
}
