// Finds a function's loops by a depth-first search, and lays its blocks out around them.
#include "vm/ir/lower/order.h"

#define NONE UINT32_MAX

typedef struct node {
  uint32_t preorder; // From 1; 0 where nothing reaches the block.
  uint32_t header;   // Of the innermost loop around it, itself apart; or NONE.
  uint32_t merged;   // A loop found so far that it is part of; or itself.
  uint32_t size;     // In items, with its whole loop if it heads one.
  uint32_t cursor;   // Where the next member of its loop goes.
  bool heads_loop;
} node;

typedef struct graph {
  const ptx_cfg *cfg;
  node *nodes;
  uint32_t *ranks;
  uint32_t *by_rank;
  uint32_t first_rank;
  uint32_t *stack;
} graph;

// Taking the latest successor first keeps the text's order wherever the edges allow.
static uint32_t next_unvisited(const graph *g, uint32_t block) {
  const ptx_block *from = &g->cfg->blocks[block];
  uint32_t best = NONE;
  for (uint32_t i = 0; i < from->successor_count; i++) {
    uint32_t to = from->successors[i];
    if (g->nodes[to].preorder == 0 && (best == NONE || to > best)) best = to;
  }
  return best;
}

static void rank_blocks(graph *g) {
  uint32_t depth = 0;
  uint32_t visited = 0;
  g->first_rank = g->cfg->block_count;
  for (uint32_t block = 0; block != NONE || depth > 0;) {
    if (block != NONE) {
      g->nodes[block] = (node){.preorder = ++visited, .header = NONE, .merged = block, .size = 1};
      g->stack[depth++] = block;
    } else {
      uint32_t finished = g->stack[--depth];
      g->ranks[finished] = --g->first_rank;
      g->by_rank[g->first_rank] = finished;
    }
    block = depth > 0 ? next_unvisited(g, g->stack[depth - 1]) : NONE;
  }
}

static bool descends_from(const graph *g, uint32_t block, uint32_t ancestor) {
  return g->nodes[block].preorder >= g->nodes[ancestor].preorder &&
         g->ranks[block] >= g->ranks[ancestor];
}

static uint32_t outermost(graph *g, uint32_t block) {
  while (g->nodes[block].merged != block) {
    g->nodes[block].merged = g->nodes[g->nodes[block].merged].merged;
    block = g->nodes[block].merged;
  }
  return block;
}

// Walks back from the edges that return to `header`. Inner loops have been found already.
static void gather_loop(graph *g, uint32_t header) {
  node *head = &g->nodes[header];
  uint32_t depth = 0;
  g->stack[depth++] = header;
  while (depth > 0) {
    const ptx_block *block = &g->cfg->blocks[g->stack[--depth]];
    for (uint32_t i = 0; i < block->predecessor_count; i++) {
      if (!descends_from(g, block->predecessors[i], header)) continue;
      head->heads_loop = true;
      uint32_t member = outermost(g, block->predecessors[i]);
      if (member == header) continue;
      g->nodes[member].header = g->nodes[member].merged = header;
      head->size += g->nodes[member].size;
      g->stack[depth++] = member;
    }
  }
  head->size += head->heads_loop;
}

static void lay_out(graph *g, vm_order *order) {
  for (uint32_t rank = g->first_rank; rank < g->cfg->block_count; rank++) {
    uint32_t block = g->by_rank[rank];
    node *n = &g->nodes[block];
    uint32_t *cursor = n->header == NONE ? &order->count : &g->nodes[n->header].cursor;
    order->items[*cursor] = block;
    if (n->heads_loop) order->items[*cursor + n->size - 1] = g->cfg->block_count + block;
    n->cursor = *cursor + 1;
    *cursor += n->size;
  }
}

bool vm_order_blocks(const ptx_cfg *cfg, arena *pool, vm_order *order) {
  size_t count = cfg->block_count;
  *order = (vm_order){0};
  if (count == 0) return true;
  graph g = {.cfg = cfg, .nodes = arena_array(pool, count, sizeof(node))};
  g.ranks = order->ranks = arena_array(pool, count, sizeof(uint32_t));
  g.by_rank = arena_array(pool, count, sizeof(uint32_t));
  g.stack = arena_array(pool, count, sizeof(uint32_t));
  order->items = arena_array(pool, 2 * count, sizeof(uint32_t));
  if (!g.nodes || !g.ranks || !g.by_rank || !g.stack || !order->items) return false;

  rank_blocks(&g);
  for (uint32_t rank = cfg->block_count; rank > g.first_rank; rank--) {
    gather_loop(&g, g.by_rank[rank - 1]);
  }
  lay_out(&g, order);
  return true;
}
