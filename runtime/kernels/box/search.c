// A second opinion on a map's box. Growing by steps goes astray among short, odd axes, so this
// tries output rows of many lengths, in boxes of three sizes, against a closer model of the time.
#include <math.h>

#include "runtime/kernels/box/draft.h"

// The time is the memory's or the instructions', whichever is more. Both are counted as bytes of
// traffic, with weights that were fitted to the general kernel's odd permutes on an H100.
enum { INPUT_ROW_COST = 12, OUTPUT_ROW_COST = 10, RAGGED_ROW_COST = 90 };
enum { CROWDED_ROW_BYTES = 220 }; // Ragged ends cost twice as much in rows this short.
enum { SHORT_ROW_BYTES = 64 };    // What L2 fetches for any row.
enum { INPUT_ROW_WORK = 38, THREAD_WORK = 30 };
#define REPEAT_COST 0.2 // Of an element that two boxes hold, beside its traffic.
#define ACCESS_WORK 0.18
#define BYTE_WORK 0.05
#define SPECIALISED_WORK 0.7
#define IDLE_BLOCKS 1.6 // Those of a multiprocessor's that are waiting, and do no work.
#define CLOSE_TO_A_COPY 1.05
#define WORTH_A_CHANGE 0.98 // Of the box, and again of each larger size.

static const int row_bytes[] = {96, 128, 192, 256, 384, 512, 768, 1024, 2048};

typedef struct verdict {
  double traffic, time; // For each element.
  double fill;          // Of the box's room: over 1 if it does not fit.
} verdict;

typedef struct box_search {
  box_draft *draft;
  const box_size *size;
  double best_time;
} box_search;

static double row_cost(const box_draft *draft, int number, const int *extents,
                       const footprint *print, double *growth) {
  if (draft->all.operands[number].role != OPERAND_OUTPUT)
    return fmax(INPUT_ROW_COST, (double)(SHORT_ROW_BYTES - print->span));
  const row_ends ends = box_find_ends(draft, number, extents, print);
  double share = ends.ragged;
  if (ends.halo) {
    share = extents[ends.axis] / (double)draft->all.extents[ends.axis];
    *growth = 1 + ends.halo / (double)extents[ends.axis];
  }
  return OUTPUT_ROW_COST +
         share * RAGGED_ROW_COST * (1 + share * CROWDED_ROW_BYTES / (double)print->span);
}

static verdict judge(const box_search *search, const int *extents) {
  const box_draft *draft = search->draft;
  const layout *all = &draft->all;
  double elements = 1, owned = 1, growth = 1, traffic = 0, ends = 0, shared = 0, work = 0;
  for (int axis = 0; axis < all->rank; axis++) {
    elements *= extents[axis];
    if (extents[axis] > 1)
      owned *= (double)all->extents[axis] / (double)ceil_div(all->extents[axis], extents[axis]);
  }
  for (int i = 0; i < all->count; i++) {
    if (draft->weights[i] == 0) continue;
    const footprint print = box_footprint(draft, i, extents);
    traffic += draft->weights[i] * (double)(print.rows * print.span);
    ends += draft->weights[i] * (double)print.rows * row_cost(draft, i, extents, &print, &growth);
    work += ACCESS_WORK * elements;
    if (all->operands[i].role == OPERAND_INPUT) work += INPUT_ROW_WORK * (double)print.rows;
    shared += (double)(print.rows * (print.span + BOX_ROW_PADDING));
  }
  const double repeats = elements * growth / owned;
  const double memory = (traffic * (1 + REPEAT_COST * (repeats - 1)) + ends) / elements;
  work = (work + BYTE_WORK * traffic) * repeats / elements +
         THREAD_WORK * search->size->threads / owned;
  work *= (draft->is_general ? 1 : SPECIALISED_WORK) * (1 + IDLE_BLOCKS / search->size->blocks);
  return (verdict){traffic / elements, sqrt(hypot(memory * memory, work * work)),
                   growth * fmax(shared / (draft->room * search->size->shared_bytes),
                                 elements / BOX_MOST_ELEMENTS)};
}

// The least box with so many bytes in each of the output's rows.
static void start_with_rows(const box_draft *draft, double bytes, int *extents) {
  const layout *all = &draft->all;
  double wanted = bytes / all->operands[0].size;
  for (int i = 0; i < all->rank; i++) {
    const int axis = draft->orders[0][i];
    const double whole = (double)all->extents[axis];
    extents[axis] = (int)ceil(whole / fmax(1, round(whole / fmax(1, round(wanted)))));
    wanted = extents[axis] < whole ? 1 : wanted / whole;
  }
}

// Lengthens one input's rows, and leaves as many others the room to grow by the same factor.
static verdict fill(const box_search *search, int input, int others, int *extents) {
  const layout *all = &search->draft->all;
  verdict kept = judge(search, extents);
  const double limit = pow(kept.fill, others / (others + 1.0));
  for (int i = 0; i < all->rank && kept.fill <= limit; i++) {
    const int axis = search->draft->orders[input][i], old = extents[axis];
    const int64_t whole = all->extents[axis];
    for (int64_t wanted = (int64_t)min_u64(whole, BOX_MOST_ELEMENTS); wanted > old;) {
      extents[axis] = (int)ceil_div(whole, ceil_div(whole, wanted));
      const verdict grown = judge(search, extents);
      if (grown.fill <= limit) {
        kept = grown;
        break;
      }
      wanted =
          old + (int64_t)((extents[axis] - old) * (limit - kept.fill) / (grown.fill - kept.fill));
      extents[axis] = old;
    }
    if (extents[axis] < whole) break;
  }
  return kept;
}

static bool is_major_input(const box_draft *draft, int number) {
  return draft->all.operands[number].role == OPERAND_INPUT && draft->weights[number] == 1;
}

// Other inputs whose rows are short take their shares of the room before this one takes the rest.
static verdict share_room(const box_search *search, int input, int *extents) {
  const box_draft *draft = search->draft;
  int needy[LAYOUT_MOST_OPERANDS], count = 0;
  for (int i = 0; i < draft->all.count; i++)
    if (i != input && is_major_input(draft, i) &&
        box_footprint(draft, i, extents).span < SHORT_ROW_BYTES)
      needy[count++] = i;
  for (int i = 0; i < count; i++) fill(search, needy[i], count - i, extents);
  return fill(search, input, 0, extents);
}

static void try_rows(box_search *search, int input) {
  box_draft *draft = search->draft;
  int extents[BOX_AXES] = {0};
  for (size_t i = 0; i < COUNT_OF(row_bytes); i++) {
    start_with_rows(draft, row_bytes[i], extents);
    const verdict found = share_room(search, input, extents);
    if (found.fill > 1 || found.time >= search->best_time) continue;
    search->best_time = found.time;
    memcpy(draft->extents, extents, sizeof extents);
    draft->size = search->size;
  }
}

void box_search_extents(box_draft *draft, int sizes) {
  const layout *all = &draft->all;
  box_search search = {.draft = draft, .size = box_sizes};
  const verdict grown = judge(&search, draft->extents);
  search.best_time = grown.time;
  for (; search.size < box_sizes + sizes; search.size++) {
    search.best_time *= WORTH_A_CHANGE;
    if (search.best_time < CLOSE_TO_A_COPY * grown.traffic) return;
    for (int i = 0; i < all->count; i++)
      if (is_major_input(draft, i)) try_rows(&search, i);
  }
}
