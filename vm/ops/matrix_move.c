// Moving matrices: ldmatrix, stmatrix, movmatrix, wmma.load and wmma.store.
#include <string.h>

#include "vm/ops/fragment.h"

// ---- 8 x 8 matrices of 16-bit elements. In a register's row of lanes one lies row after row. ----

enum { SIDE = 8, ROW_BYTES = SIDE * sizeof(uint16_t), TILE_BYTES = SIDE * ROW_BYTES };

static void copy_tile(const vm_warp *warp, void *to, const void *from) {
  if (!(warp->instruction->modifiers->flags & PTX_FLAG_TRANS)) {
    memcpy(to, from, TILE_BYTES);
    return;
  }
  uint16_t straight[SIDE][SIDE];
  uint16_t turned[SIDE][SIDE];
  memcpy(straight, from, TILE_BYTES);
  for (unsigned row = 0; row < SIDE; row++) {
    for (unsigned column = 0; column < SIDE; column++) turned[row][column] = straight[column][row];
  }
  memcpy(to, turned, TILE_BYTES);
}

// Lane 8 * i + r has the address of row r of matrix i.
static void *tile_row(const vm_warp *warp, unsigned matrix, unsigned row, bool write) {
  unsigned lane = matrix * SIDE + row;
  uint64_t address = ((const uint64_t *)warp->sources[0])[lane];
  return vm_warp_access(warp, lane, address, ROW_BYTES, ROW_BYTES, write);
}

static void load_tiles(const vm_warp *warp) {
  for (unsigned matrix = 0; matrix < warp->instruction->modifiers->matrix_count; matrix++) {
    uint16_t tile[SIDE][SIDE];
    for (unsigned row = 0; row < SIDE; row++) {
      const void *memory = tile_row(warp, matrix, row, false);
      if (memory == NULL) return;
      memcpy(tile[row], memory, ROW_BYTES);
    }
    copy_tile(warp, warp->results[matrix], tile);
  }
}

static void store_tiles(const vm_warp *warp) {
  for (unsigned matrix = 0; matrix < warp->instruction->modifiers->matrix_count; matrix++) {
    uint16_t tile[SIDE][SIDE];
    copy_tile(warp, tile, warp->sources[1 + matrix]);
    for (unsigned row = 0; row < SIDE; row++) {
      void *memory = tile_row(warp, matrix, row, true);
      if (memory == NULL) return;
      memcpy(memory, tile[row], ROW_BYTES);
    }
  }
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

static transfer transfer_of(const vm_warp *warp) {
  const ptx_instruction *instruction = warp->instruction;
  ptx_opcode opcode = instruction->opcode;
  matrix_role role = opcode == PTX_OP_WMMA_LOAD_A   ? MATRIX_A
                     : opcode == PTX_OP_WMMA_LOAD_B ? MATRIX_B
                                                    : MATRIX_C;
  transfer move = {.layout = fragment_of(instruction, role, instruction->type),
                   .is_store = opcode == PTX_OP_WMMA_STORE_D};
  bool column_major = instruction->modifiers->layouts[0] == PTX_LAYOUT_COL;
  move.along_lines = column_major == move.layout.lines_are_columns;
  move.registers = operand_registers(&instruction->operands[move.is_store ? 1 : 0]);
  move.piece_elements = move.along_lines && move.layout.bits < 32 ? move.layout.run : 1;
  if (instruction->operand_count > 2)
    move.strides = warp->sources[move.is_store ? 1 + move.registers : 1];
  return move;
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

static void move_fragment(const vm_warp *warp) {
  transfer move = transfer_of(warp);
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

static vm_warp_function *function_for(const ptx_instruction *instruction) {
  bool is_tile = instruction->type == PTX_TYPE_B16 && instruction->modifiers->shape.n == SIDE;
  switch (instruction->opcode) {
  case PTX_OP_LDMATRIX: return is_tile ? load_tiles : NULL;
  case PTX_OP_STMATRIX: return is_tile ? store_tiles : NULL;
  case PTX_OP_MOVMATRIX: return transpose_tile;
  case PTX_OP_WMMA_LOAD_A:
  case PTX_OP_WMMA_LOAD_B:
  case PTX_OP_WMMA_LOAD_C:
  case PTX_OP_WMMA_STORE_D: return move_fragment;
  default: return NULL;
  }
}

bool ops_bind_matrix_move(const ptx_instruction *instruction, vm_binding *binding) {
  binding->warp = function_for(instruction);
  return binding->warp != NULL;
}
