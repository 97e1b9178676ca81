// User objects: the program's own resources, kept alive by graphs.
#include <limits.h>

#include "vm/libcuda/graphs/graph.h"

typedef struct user_object {
  vmd_object object;
  uint64_t count; // The program's references and the graphs' together.
  CUhostFn destroy;
  void *pointer;
  struct user_object *next_due;
} user_object;

// A graph's share of one.
typedef struct vmd_keepsake {
  user_object *of; // Counted.
  uint64_t count;
  struct vmd_keepsake *next;
} vmd_keepsake;

static const vmd_class user_class = {
    .name = "user object", .size = sizeof(user_object), .not_found = CUDA_ERROR_INVALID_VALUE};

static user_object *due; // Counted.

static void drop(user_object *user, uint64_t count) {
  if (user->count == 0) return;
  user->count -= min_u64(count, user->count);
  if (user->count > 0) return;
  LL_PREPEND2(due, user, next_due);
  vmd_retire(vmd_retain(user));
}

void vmd_user_objects_collect(void) {
  while (due != NULL) {
    user_object *user = due;
    due = user->next_due;
    vmd_unlock();
    vmd_set_in_callback(true);
    user->destroy(user->pointer);
    vmd_set_in_callback(false);
    vmd_lock();
    vmd_release(user);
  }
}

static vmd_keepsake *share_of(const vmd_graph *graph, const user_object *user) {
  vmd_keepsake *keepsake = NULL;
  LL_SEARCH_SCALAR(graph->keepsakes, keepsake, of, user);
  return keepsake;
}

static CUresult keep(vmd_graph *graph, user_object *user, uint64_t count) {
  vmd_keepsake *keepsake = share_of(graph, user);
  if (keepsake == NULL) {
    keepsake = mem_calloc(1, sizeof *keepsake);
    if (keepsake == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
    keepsake->of = vmd_retain(user);
    LL_PREPEND(graph->keepsakes, keepsake);
  }
  keepsake->count += count;
  user->count += count;
  return CUDA_SUCCESS;
}

CUresult vmd_keepsakes_copy(vmd_graph *to, const vmd_graph *from) {
  for (const vmd_keepsake *each = from->keepsakes; each != NULL; each = each->next)
    if (each->count > 0 && each->of->count > 0) CHECK(keep(to, each->of, each->count));
  return CUDA_SUCCESS;
}

void vmd_keepsakes_drop(vmd_graph *graph) {
  while (graph->keepsakes != NULL) {
    vmd_keepsake *keepsake = graph->keepsakes;
    graph->keepsakes = keepsake->next;
    drop(keepsake->of, keepsake->count);
    vmd_release(keepsake->of);
    mem_free(keepsake);
  }
}

static CUresult check_count(unsigned count) {
  return count >= 1 && count <= INT_MAX ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult find_user(CUuserObject handle, unsigned count, user_object **user) {
  CHECK(check_count(count));
  return vmd_find(&user_class, handle, user);
}

CUresult vm_cuUserObjectCreate(CUuserObject *handle, void *pointer, CUhostFn destroy,
                               unsigned count, unsigned flags) {
  if (handle == NULL || destroy == NULL || flags != CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
    return CUDA_ERROR_INVALID_VALUE;
  CHECK(check_count(count));
  user_object *user = vmd_new_published(&user_class, NULL);
  if (user == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  user->count = count;
  user->destroy = destroy;
  user->pointer = pointer;
  *handle = vmd_handle(user);
  return CUDA_SUCCESS;
}

CUresult vm_cuUserObjectRetain(CUuserObject handle, unsigned count) {
  user_object *user = NULL;
  CHECK(find_user(handle, count, &user));
  user->count += count;
  return CUDA_SUCCESS;
}

CUresult vm_cuUserObjectRelease(CUuserObject handle, unsigned count) {
  user_object *user = NULL;
  CHECK(find_user(handle, count, &user));
  drop(user, count);
  vmd_user_objects_collect();
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphRetainUserObject(CUgraph in, CUuserObject handle, unsigned count,
                                    unsigned flags) {
  vmd_graph *graph = NULL;
  user_object *user = NULL;
  CHECK(vmd_find(&vmd_graph_class, in, &graph));
  CHECK(find_user(handle, count, &user));
  if (flags > CU_GRAPH_USER_OBJECT_MOVE) return CUDA_ERROR_INVALID_VALUE;
  CHECK(keep(graph, user, count));
  if (flags == CU_GRAPH_USER_OBJECT_MOVE) user->count -= count;
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphReleaseUserObject(CUgraph in, CUuserObject handle, unsigned count) {
  vmd_graph *graph = NULL;
  user_object *user = NULL;
  CHECK(vmd_find(&vmd_graph_class, in, &graph));
  CHECK(find_user(handle, count, &user));
  vmd_keepsake *keepsake = share_of(graph, user);
  if (keepsake == NULL || keepsake->count < count) return CUDA_ERROR_INVALID_VALUE;
  keepsake->count -= count;
  return vm_cuUserObjectRelease(handle, count);
}
