// Gathers the blocks' samples.
#include "vm/observe/profile/estimate/samples.h"

#include <string.h>

#include "base/mem.h"

enum { FIRST_RARITY = 6, LAST_RARITY = 63, MOST_L2_USES = 1 << 17 };

void samples_open(launch_samples *samples, launch_shape shape) {
  samples->shape = shape;
  samples->rarity = FIRST_RARITY;
  pthread_mutex_init(&samples->lock, NULL);
}

void samples_free(launch_samples *samples) {
  mem_free(samples->l1.items);
  mem_free(samples->l2.items);
  for (int i = 0; i < BLOCK_CLASSES; i++) mem_free(samples->classes[i].first.steps);
  pthread_mutex_destroy(&samples->lock);
}

static void move_uses(launch_samples *samples, line_uses *to, line_uses *from) {
  if (from->count == 0) return;
  if (mem_reserve(&to->items, &to->capacity, to->count + from->count, sizeof *to->items)) {
    samples->ran_out_of_memory = true;
  } else {
    memcpy(to->items + to->count, from->items, from->count * sizeof *to->items);
    to->count += from->count;
  }
  from->count = 0;
}

static void thin(line_uses *uses, unsigned rarity) {
  size_t kept = 0;
  for (size_t i = 0; i < uses->count; i++)
    if (line_is_sampled(uses->items[i].line, rarity)) uses->items[kept++] = uses->items[i];
  uses->count = kept;
}

// The rarity ends as the least at which the whole launch fits, whatever came first.
void samples_add_lines(launch_samples *samples, line_uses *l1, line_uses *l2) {
  if (l1->count + l2->count == 0) return;
  pthread_mutex_lock(&samples->lock);
  thin(l2, samples->rarity);
  move_uses(samples, &samples->l1, l1);
  move_uses(samples, &samples->l2, l2);
  while (samples->l2.count > MOST_L2_USES && samples->rarity < LAST_RARITY)
    thin(&samples->l2, ++samples->rarity);
  pthread_mutex_unlock(&samples->lock);
}

static bool copy_path(block_path *to, const block_path *from) {
  if (mem_reserve(&to->steps, &to->capacity, from->count, sizeof *to->steps)) return false;
  memcpy(to->steps, from->steps, from->count * sizeof *to->steps);
  *to = (block_path){to->steps, from->count, to->capacity, from->block, from->length};
  return true;
}

void samples_add_block(launch_samples *samples, const block_path *path, uint64_t length,
                       uint64_t work) {
  if (path->count == 0) return;
  const int top = 63 - __builtin_clzll(length | 2);
  block_class *class = &samples->classes[2 * top + (int)(length >> (top - 1) & 1)];
  pthread_mutex_lock(&samples->lock);
  if (class->blocks++ == 0 || path->block < class->first.block)
    samples->ran_out_of_memory |= !copy_path(&class->first, path);
  class->length += length;
  class->work += work;
  pthread_mutex_unlock(&samples->lock);
}
