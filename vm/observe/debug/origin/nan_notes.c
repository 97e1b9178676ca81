#include "vm/observe/debug/origin/nan_notes.h"

nan_bundle *nan_notes_turn_to(nan_notes *n, const vm_probe *at) {
  nan_bundle *b = n->bundles;
  n->depth = at->depth;
  while (b && (b->block != at->block || b->first_thread != at->first_thread)) b = b->next;
  if (b && b == n->bundles) return b;
  if (b) LL_DELETE(n->bundles, b);
  if (!b && (b = mem_alloc(sizeof *b)))
    *b = (nan_bundle){at->block, at->first_thread,
                      timeline_block_of(n->timeline, at->block)->number, .rows = NULL};
  if (b) LL_PREPEND(n->bundles, b);
  return b;
}

static size_t row_index(const nan_notes *n, const ptx_operand *operand) {
  return (size_t)n->depth * n->most_registers + operand->index;
}

nan_row *nan_row_of(const nan_notes *n, const ptx_operand *operand) {
  const nan_bundle *b = n->bundles;
  if (operand->kind != PTX_OPERAND_REGISTER) return NULL;
  return row_index(n, operand) < b->row_count ? b->rows[row_index(n, operand)] : NULL;
}

nan_row *nan_add_row(nan_notes *n, const ptx_operand *operand) {
  nan_bundle *b = n->bundles;
  size_t index = row_index(n, operand);
  if (mem_reserve(&b->rows, &b->row_capacity, index + 1, sizeof(nan_row *)) != PTXVM_OK)
    return NULL;
  while (b->row_count <= index) b->rows[b->row_count++] = NULL;
  if ((b->rows[index] = mem_alloc(sizeof(nan_row))))
    memset(b->rows[index]->lanes, 0, sizeof b->rows[index]->lanes);
  return b->rows[index];
}

const nan_note *nan_note_of(const nan_notes *n, const ptx_operand *operand, uint32_t lane) {
  const nan_row *notes = nan_row_of(n, operand);
  return notes && vm_has_lane(notes->lanes, lane) ? &notes->notes[lane] : NULL;
}

nan_cell **nan_find_cell_key(nan_notes *n, uint64_t address, uint32_t lane, nan_cell_key *key) {
  timeline_span span;
  *key = (nan_cell_key){lane, address};
  if (!timeline_span_at(n->timeline, n->bundles->number, address, 1, &span))
    return &n->bundles->cells;
  *key = (nan_cell_key){span.block, span.address};
  return span.block == TIMELINE_NEVER ? NULL : &n->shared;
}

static nan_cell *find_cell(nan_cell *table, const nan_cell_key *key) {
  unsigned char bytes[sizeof *key];
  memcpy(bytes, key, sizeof bytes);
  nan_cell *found = NULL;
  HASH_FIND(hh, table, bytes, sizeof bytes, found);
  return found;
}

const nan_note *nan_note_at(nan_notes *n, uint64_t address, unsigned size, uint32_t lane) {
  nan_cell_key key;
  nan_cell **table = nan_find_cell_key(n, address, lane, &key);
  nan_cell *found = NULL;
  for (unsigned i = 0; table && i < size && !found;
       i += NAN_SMALLEST_FLOAT, key.address += NAN_SMALLEST_FLOAT)
    found = find_cell(*table, &key);
  return found ? &found->note : NULL;
}

void nan_set_cell(nan_notes *n, nan_cell **table, nan_cell_key key, const nan_note *note) {
  nan_cell *found = find_cell(*table, &key);
  if (found && !note) {
    HASH_DEL(*table, found);
    mem_free(found);
  } else if (found) {
    found->note = *note;
  } else if (note) {
    found = mem_dup(&(nan_cell){.key = key, .note = *note}, sizeof *found);
    if (found) HASH_ADD(hh, *table, key, sizeof key, found);
    if (found && HASH_ADDED(found)) return;
    mem_free(found);
    n->has_failed = true;
  }
}

static void free_cells(nan_cell **table) {
  nan_cell *each = *table;
  HASH_CLEAR(hh, *table);
  for (nan_cell *next; each; each = next) {
    next = each->hh.next;
    mem_free(each);
  }
}

void nan_notes_leave(nan_notes *n, const timeline_block *block) {
  for (nan_bundle **link = &n->bundles, *b; (b = *link);) {
    if (block && b->block != block->block) {
      link = &b->next;
      continue;
    }
    *link = b->next;
    for (size_t i = 0; i < b->row_count; i++) mem_free(b->rows[i]);
    free_cells(&b->cells);
    mem_free((void *)b->rows);
    mem_free(b);
  }
  if (!n->bundles) free_cells(&n->shared);
}
