// Moving matrices: ldmatrix, stmatrix, movmatrix, wmma.load and wmma.store.
#include <string.h>

#include "vm/ops/fragment.h"
#include "vm/ops/tensor_core.h"

// The host's address of `size` bytes, if they lie in the window and are aligned; otherwise NULL.
static char *within(const vm_window *window, uint64_t address, uint64_t size, uint32_t alignment) {
  uint64_t offset = address - window->start;
  bool fits = offset < window->size && size <= window->size - offset;
  return fits && (address & (alignment - 1)) == 0 ? window->host + offset : NULL;
}

// ---- 8 x 8 matrices of 16-bit elements. In a register's row of lanes one lies row after row. ----

static bool transposes(const vm_warp *warp) {
  return (warp->instruction->modifiers->flags & PTX_FLAG_TRANS) != 0;
}

static void copy_tile(const vm_warp *warp, void *to, const char *from) {
  const char *rows[TILE_LINES];
  for (size_t row = 0; row < TILE_LINES; row++) rows[row] = from + row * TILE_LINE_BYTES;
  tensor_gather(to, rows, transposes(warp));
}

// Lane 8 * i + r has the address of row r of matrix i. False after a fault.
VM_INLINE bool find_rows(const vm_warp *warp, unsigned matrices, char *rows[VM_WARP_LANES],
                         bool write) {
  const uint64_t *addresses = warp->sources[0];
  const vm_window window = vm_warp_window(warp, addresses[0], write);
  const uint64_t last = window.size - TILE_LINE_BYTES;
  uint64_t flaws = 0; // Negative if any row is not in the window, or is misaligned.
  for (unsigned lane = 0; lane < TILE_LINES * matrices; lane++) {
    const uint64_t offset = addresses[lane] - window.start;
    flaws |= offset | (last - offset) | -(addresses[lane] % TILE_LINE_BYTES);
    rows[lane] = (char *)((uintptr_t)window.host + offset);
  }
  for (unsigned lane = 0; (int64_t)(flaws | last) < 0 && lane < TILE_LINES * matrices; lane++) {
    rows[lane] =
        vm_warp_access(warp, lane, addresses[lane], TILE_LINE_BYTES, TILE_LINE_BYTES, write);
    if (rows[lane] == NULL) return false;
  }
  return true;
}

VM_INLINE void load_some_tiles(const vm_warp *warp, unsigned count) {
  char *rows[VM_WARP_LANES];
  if (!find_rows(warp, count, rows, false)) return;
  const bool is_transposed = transposes(warp);
  for (size_t i = 0; i < count; i++)
    tensor_gather(warp->results[i], (const char *const *)rows + i * TILE_LINES, is_transposed);
}

static void load_tiles(const vm_warp *warp) {
  const unsigned count = warp->instruction->modifiers->matrix_count;
  count == 4 ? load_some_tiles(warp, 4) : load_some_tiles(warp, count);
}

static void store_tiles(const vm_warp *warp) {
  const unsigned count = warp->instruction->modifiers->matrix_count;
  char *rows[VM_WARP_LANES];
  if (!find_rows(warp, count, rows, true)) return;
  char tiles[VM_WARP_LANES][TILE_LINE_BYTES];
  for (size_t i = 0; i < count; i++) copy_tile(warp, tiles[i * TILE_LINES], warp->sources[1 + i]);
  for (unsigned row = 0; row < TILE_LINES * count; row++)
    memcpy(rows[row], tiles[row], TILE_LINE_BYTES);
}

static void transpose_tile(const vm_warp *warp) {
  copy_tile(warp, warp->results[0], warp->sources[0]);
}

// ---- wmma. Each lane moves its own elements, in pieces that are contiguous in memory. ----

typedef struct {
  fragment layout;
  bool is_store;
  bool along_lines; // Memory is contiguous along the fragment's lines.
  unsigned registers;
  unsigned piece_elements;
  const uint32_t *strides; // NULL where the instruction has none.
} transfer;

// What is decoded beforehand.
typedef union {
  struct {
    uint8_t bits, lines, length, run, stack, runs, registers;
    bool is_store : 1, along_lines : 1, has_stride : 1;
  };
  uint64_t detail;
} decoded;

static decoded decode(const ptx_instruction *instruction) {
  ptx_opcode opcode = instruction->opcode;
  matrix_role role = opcode == PTX_OP_WMMA_LOAD_A   ? MATRIX_A
                     : opcode == PTX_OP_WMMA_LOAD_B ? MATRIX_B
                                                    : MATRIX_C;
  const fragment layout = fragment_of(instruction, role, instruction->type);
  const bool is_store = opcode == PTX_OP_WMMA_STORE_D;
  const bool column_major = instruction->modifiers->layouts[0] == PTX_LAYOUT_COL;
  return (decoded){{(uint8_t)layout.bits, (uint8_t)layout.lines, (uint8_t)layout.length,
                    (uint8_t)layout.run, (uint8_t)layout.stack, (uint8_t)layout.runs,
                    (uint8_t)operand_registers(&instruction->operands[is_store]), is_store,
                    column_major == layout.lines_are_columns, instruction->operand_count > 2}};
}

VM_INLINE transfer transfer_of(const vm_warp *warp, decoded d) {
  return (transfer){.layout = {.bits = d.bits,
                               .lines = d.lines,
                               .length = d.length,
                               .run = d.run,
                               .stack = d.stack,
                               .runs = d.runs},
                    .is_store = d.is_store,
                    .along_lines = d.along_lines,
                    .registers = d.registers,
                    .piece_elements = d.along_lines && d.bits < 32 ? d.run : 1,
                    .strides =
                        d.has_stride ? warp->sources[d.is_store ? 1 + d.registers : 1] : NULL};
}

static uint64_t load_bits(const void *memory, unsigned bits) {
  switch (bits) {
  case 8: return *(const uint8_t *)memory;
  case 16: return *(const uint16_t *)memory;
  case 32: return *(const uint32_t *)memory;
  default: return *(const uint64_t *)memory;
  }
}

// Only accumulators are stored, and none has bytes.
static void store_bits(void *memory, unsigned bits, uint64_t value) {
  switch (bits) {
  case 16: *(uint16_t *)memory = (uint16_t)value; break;
  case 32: *(uint32_t *)memory = (uint32_t)value; break;
  default: *(uint64_t *)memory = value; break;
  }
}

static bool move_piece(const vm_warp *warp, const transfer *move, unsigned lane, unsigned piece,
                       fragment_place place) {
  unsigned bits = move->piece_elements * move->layout.bits;
  uint64_t stride = move->along_lines ? move->layout.length : move->layout.lines;
  if (move->strides != NULL) stride = move->strides[lane];
  uint64_t element =
      move->along_lines ? place.line * stride + place.offset : place.offset * stride + place.line;
  uint64_t address = ((const uint64_t *)warp->sources[0])[lane] + element * move->layout.bits / 8;
  void *memory = vm_warp_access(warp, lane, address, bits / 8, bits / 8, move->is_store);
  if (memory == NULL) return false;

  if (move->is_store)
    store_bits(memory, bits, fragment_get(warp->sources + 1, bits, lane, piece));
  else
    fragment_put(warp->results, bits, lane, piece, load_bits(memory, bits));
  return true;
}

// ---- The same a block at a time, where one check serves for the whole matrix ----

// Whether a whole warp agrees on the address and the stride.
VM_INLINE bool is_uniform(const vm_warp *warp, const transfer *move) {
  const uint32_t *strides = move->strides;
  const unsigned stride_source = move->is_store ? 1 + move->registers : 1;
  const uint64_t *addresses = warp->sources[0];
  uint64_t differences = ~warp->members;
  uint32_t others = 0;
  const uint32_t both = 1U | (uint32_t)(strides != NULL) << stride_source;
  if ((warp->alike & both) == both) return differences == 0;
#pragma GCC unroll 16
  for (size_t lane = 0; lane < VM_WARP_LANES; lane++) differences |= addresses[lane] ^ addresses[0];
  if (strides == NULL) return differences == 0;
#pragma GCC unroll 8
  for (size_t lane = 0; lane < VM_WARP_LANES; lane++) others |= strides[lane] ^ strides[0];
  return (differences | others) == 0;
}

// Eight rows of memory, `pitch` apart, that make one register.
VM_INLINE void move_tile(const vm_warp *warp, const transfer *move, unsigned reg, char *memory,
                         size_t pitch) {
  const char *rows[TILE_LINES];
  if (!move->is_store) {
#pragma GCC unroll 8
    for (size_t row = 0; row < TILE_LINES; row++) rows[row] = memory + row * pitch;
    tensor_gather(warp->results[reg], rows, !move->along_lines);
    return;
  }
  char tile[TILE_LINES][TILE_LINE_BYTES];
  for (size_t row = 0; row < TILE_LINES; row++)
    rows[row] = (const char *)warp->sources[1 + reg] + row * TILE_LINE_BYTES;
  tensor_gather(tile, rows, !move->along_lines);
  for (size_t row = 0; row < TILE_LINES; row++)
    memcpy(memory + row * pitch, tile[row], TILE_LINE_BYTES);
}

// A block whose elements move one by one.
VM_INLINE void move_elements(const vm_warp *warp, const transfer *move, unsigned run, char *memory,
                             size_t pitch, unsigned bits) {
  const size_t line_step = move->along_lines ? pitch : bits / 8;
  const size_t step = move->along_lines ? bits / 8 : pitch;
  const unsigned count = move->layout.run;
  for (unsigned i = 0; i < count; i++) {
    for (unsigned lane = 0; lane < VM_WARP_LANES; lane++) {
      char *at = memory + lane / 4 * line_step + (lane % 4 * count + i) * step;
      if (move->is_store) {
        store_bits(at, bits, fragment_get(warp->sources + 1, bits, lane, run * count + i));
      } else {
        fragment_put(warp->results, bits, lane, run * count + i, load_bits(at, bits));
      }
    }
  }
}

VM_INLINE void move_block(const vm_warp *warp, const transfer *move, unsigned run, char *memory,
                          size_t pitch) {
  const unsigned bits = move->layout.bits;
  if (bits == 16 || (move->along_lines && bits * move->layout.run == 32)) {
    move_tile(warp, move, run, memory, pitch);
  } else if (move->along_lines && bits == 64 && move->layout.run == 1) {
    char *to = warp->results[run]; // Only factors have such runs, and they are never stored.
    for (size_t row = 0; row < TILE_LINES; row++)
      memcpy(to + row * 4 * sizeof(double), memory + row * pitch, 4 * sizeof(double));
  } else if (bits == 32) {
    move_elements(warp, move, run, memory, pitch, 32);
  } else {
    move_elements(warp, move, run, memory, pitch, bits);
  }
}

VM_INLINE bool move_blocks(const vm_warp *warp, const transfer *move) {
  const fragment *layout = &move->layout;
  const uint64_t address = *(const uint64_t *)warp->sources[0];
  const unsigned across = move->along_lines ? layout->length : layout->lines;
  const unsigned down = move->along_lines ? layout->lines : layout->length;
  const uint64_t pitch_bits = (uint64_t)(move->strides ? move->strides[0] : across) * layout->bits;
  const unsigned piece_bits = move->piece_elements * layout->bits;
  const size_t pitch = pitch_bits / 8;
  const vm_window window = vm_warp_window(warp, address, move->is_store);
  char *memory =
      within(&window, address, (down - 1) * pitch + across * layout->bits / 8, piece_bits / 8);
  if (memory == NULL || (pitch_bits & (piece_bits - 1)) != 0 || !is_uniform(warp, move))
    return false;

  const size_t line_bytes = move->along_lines ? pitch : layout->bits / 8;
  const size_t block_bytes =
      move->along_lines ? layout->run * layout->bits / 2 : 4 * pitch * layout->run;
  unsigned run = 0;
  for (unsigned line = 0; line < layout->lines; line += TILE_LINES * layout->stack) {
    char *block = memory + line * line_bytes;
    for (unsigned offset = 0; offset < layout->length; offset += 4 * layout->run) {
      for (unsigned i = 0; i < layout->stack; i++)
        move_block(warp, move, run++, block + (size_t)i * TILE_LINES * line_bytes, pitch);
      block += block_bytes;
    }
  }
  for (unsigned reg = run; layout->bits == 16 && reg < move->registers; reg++)
    memcpy(warp->results[reg], warp->results[reg - run], TILE_BYTES);
  return true;
}

static void move_fragment(const vm_warp *warp) {
  const transfer move = transfer_of(warp, (decoded){.detail = warp->detail});
  if (move_blocks(warp, &move)) return;
  const fragment *layout = &move.layout;
  unsigned elements = move.registers * (layout->bits < 32 ? 32 / layout->bits : 1);
  for (unsigned index = 0; index < elements; index += move.piece_elements) {
    fragment_place first = fragment_locate(layout, 0, index / layout->run);
    first.offset += index % layout->run;
    for (unsigned lane = 0; lane < VM_WARP_LANES; lane++) {
      fragment_place place = {first.line + lane / 4, first.offset + lane % 4 * layout->run};
      if (!(warp->members >> lane & 1)) continue;
      if (!move_piece(warp, &move, lane, index / move.piece_elements, place)) return;
    }
  }
}

// Nearly every load in a loop is of these factors, so each gets code of its own.
#define USUAL_FACTORS(X) X(16, 16, 16, 2) X(8, 16, 16, 4) X(32, 16, 8, 1) X(64, 8, 4, 1)

#define DEFINE_LOAD(bit_count, line_count, line_length, run_length)                                \
  static void load_factors_##bit_count(const vm_warp *warp) {                                      \
    decoded d = {.detail = warp->detail};                                                          \
    d.bits = bit_count;                                                                            \
    d.lines = line_count;                                                                          \
    d.length = line_length;                                                                        \
    d.run = run_length;                                                                            \
    d.is_store = false;                                                                            \
    const transfer move = transfer_of(warp, d);                                                    \
    if (!move_blocks(warp, &move)) move_fragment(warp);                                            \
  }
USUAL_FACTORS(DEFINE_LOAD)

static vm_warp_function *bind_fragment(const ptx_instruction *instruction, uint64_t *detail) {
  const decoded d = decode(instruction);
  *detail = d.detail;
#define CHOOSE_LOAD(bit_count, line_count, line_length, run_length)                                \
  if (!d.is_store && d.bits == (bit_count) && d.lines == (line_count) &&                           \
      d.length == (line_length) && d.run == (run_length))                                          \
    return load_factors_##bit_count;
  USUAL_FACTORS(CHOOSE_LOAD)
  return move_fragment;
}

static vm_warp_function *function_for(const ptx_instruction *instruction, uint64_t *detail) {
  bool is_tile = instruction->type == PTX_TYPE_B16 && instruction->modifiers->shape.n == TILE_LINES;
  switch (instruction->opcode) {
  case PTX_OP_LDMATRIX: return is_tile ? load_tiles : NULL;
  case PTX_OP_STMATRIX: return is_tile ? store_tiles : NULL;
  case PTX_OP_MOVMATRIX: return transpose_tile;
  case PTX_OP_WMMA_LOAD_A:
  case PTX_OP_WMMA_LOAD_B:
  case PTX_OP_WMMA_LOAD_C:
  case PTX_OP_WMMA_STORE_D: return bind_fragment(instruction, detail);
  default: return NULL;
  }
}

bool ops_bind_matrix_move(const ptx_instruction *instruction, vm_binding *binding) {
  binding->warp = function_for(instruction, &binding->detail);
  return binding->warp != NULL;
}
