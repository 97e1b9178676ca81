// Builds a function's flow graph.
#include "ptx/cfg.h"

#include "base/arena.h"
#include "base/mem.h"

typedef struct {
  ptx_cfg cfg;
  arena pool;
} stored_cfg;

typedef struct {
  const ptx_function *function;
  arena *pool;
  ptx_block *blocks;
  uint32_t *block_of; // with one more entry, for the function's end
  uint32_t block_count;
} builder;

// The labels that an instruction may jump to.
static uint32_t jump_targets(const ptx_instruction *instruction, const ptx_operand **labels) {
  *labels = instruction->operands;
  if (instruction->opcode != PTX_OP_BRX_IDX) return instruction->opcode == PTX_OP_BRA;
  *labels = instruction->operands[1].elements;
  return instruction->operands[1].count;
}

static bool leaves_function(const ptx_instruction *instruction) {
  ptx_opcode opcode = instruction->opcode;
  return opcode == PTX_OP_RET || opcode == PTX_OP_EXIT || opcode == PTX_OP_TRAP;
}

static bool ends_block(const ptx_instruction *instruction) {
  return instruction->opcode == PTX_OP_BRA || instruction->opcode == PTX_OP_BRX_IDX ||
         leaves_function(instruction);
}

// Marks the first instruction of each block, then turns the marks into block numbers.
static void number_blocks(builder *graph) {
  const ptx_function *function = graph->function;
  uint32_t *marks = graph->block_of;
  marks[0] = 1;
  for (uint32_t i = 0; i < function->instruction_count; i++) {
    const ptx_operand *labels = NULL;
    uint32_t count = jump_targets(&function->instructions[i], &labels);
    for (uint32_t j = 0; j < count; j++) marks[labels[j].index] = 1;
    if (ends_block(&function->instructions[i])) marks[i + 1] = 1;
  }
  for (uint32_t i = 0; i < function->instruction_count; i++) {
    graph->block_count += marks[i];
    marks[i] = graph->block_count - 1;
  }
  marks[function->instruction_count] = graph->block_count;
}

static void delimit_blocks(const builder *graph) {
  const ptx_function *function = graph->function;
  for (uint32_t i = 0; i < function->instruction_count; i++) {
    ptx_block *block = &graph->blocks[graph->block_of[i]];
    if (block->end == 0) block->first = i;
    block->end = i + 1;
  }
  for (uint32_t i = function->label_count; i-- > 0;) {
    const ptx_label *label = &function->labels[i];
    if (label->instruction == function->instruction_count) continue;
    ptx_block *block = &graph->blocks[graph->block_of[label->instruction]];
    if (block->first == label->instruction) block->label = label->name;
  }
}

// `latest_source` holds, for each block, one more than the last block that had an edge to it.
static bool find_successors(const builder *graph, uint32_t source, uint32_t *latest_source) {
  ptx_block *block = &graph->blocks[source];
  const ptx_instruction *last = &graph->function->instructions[block->end - 1];
  const ptx_operand *labels = NULL;
  uint32_t jumps = jump_targets(last, &labels);
  uint32_t edges = jumps + (!ends_block(last) || last->guard != PTX_NO_REGISTER);
  uint32_t *successors = arena_array(graph->pool, jumps + 1, sizeof *successors);
  if (!successors) return false;
  block->successors = successors;
  block->exits = leaves_function(last);
  for (uint32_t i = 0; i < edges; i++) {
    uint32_t target = i < jumps ? graph->block_of[labels[i].index] : source + 1;
    if (target == graph->block_count) {
      block->exits = true;
    } else if (latest_source[target] != source + 1) {
      latest_source[target] = source + 1;
      successors[block->successor_count++] = target;
      graph->blocks[target].predecessor_count++;
    }
  }
  return true;
}

static bool find_predecessors(const builder *graph) {
  uint32_t **next = (uint32_t **)arena_array(graph->pool, graph->block_count + 1, sizeof *next);
  if (!next) return false;
  for (uint32_t i = 0; i < graph->block_count; i++) {
    next[i] = arena_array(graph->pool, graph->blocks[i].predecessor_count + 1, sizeof **next);
    if (!next[i]) return false;
    graph->blocks[i].predecessors = next[i];
  }
  for (uint32_t i = 0; i < graph->block_count; i++)
    for (uint32_t j = 0; j < graph->blocks[i].successor_count; j++)
      *next[graph->blocks[i].successors[j]]++ = i;
  return true;
}

static bool build(builder *graph) {
  graph->block_of =
      arena_array(graph->pool, graph->function->instruction_count + 1, sizeof(uint32_t));
  if (!graph->block_of) return false;
  number_blocks(graph);
  graph->blocks = arena_array(graph->pool, graph->block_count + 1, sizeof(ptx_block));
  uint32_t *latest_source = arena_array(graph->pool, graph->block_count + 1, sizeof(uint32_t));
  if (!graph->blocks || !latest_source) return false;
  delimit_blocks(graph);
  for (uint32_t i = 0; i < graph->block_count; i++)
    if (!find_successors(graph, i, latest_source)) return false;
  return find_predecessors(graph);
}

ptx_cfg *ptx_cfg_build(const ptx_function *function) {
  stored_cfg *stored = mem_calloc(1, sizeof *stored);
  if (!stored) return NULL;
  builder graph = {.function = function, .pool = &stored->pool};
  if (!build(&graph)) {
    ptx_cfg_free(&stored->cfg);
    return NULL;
  }
  stored->cfg = (ptx_cfg){graph.blocks, graph.block_of, graph.block_count};
  return &stored->cfg;
}

void ptx_cfg_free(ptx_cfg *cfg) {
  stored_cfg *stored = (stored_cfg *)cfg;
  if (!stored) return;
  arena_free(&stored->pool);
  mem_free(stored);
}
