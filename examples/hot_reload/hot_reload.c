// Runs a kernel twenty times a second, and swaps in its new code whenever the file is saved. The
// simulation goes on from where it was, because the module's variables are carried across.
//
//   cc hot_reload.c $(pkg-config --cflags --libs ptxvm) -o hot_reload && ./hot_reload ball.cu
#include <ptxvm/driver.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>

static void check(ptxvm_status status) {
  if (status == PTXVM_OK) return;
  (void)fprintf(stderr, "%s\n", ptxvm_last_error()->message);
  exit(1);
}

// After a mistake in the file, the old code runs on.
static void reload(ptxvm_context context, ptxvm_module module, const char *path) {
  ptxvm_module edited;
  if (ptxvm_module_load_file(context, path, NULL, &edited) == PTXVM_OK &&
      ptxvm_module_reload_keeping_globals(module, edited) == PTXVM_OK) {
    puts("reloaded");
    return;
  }
  printf("not reloaded: %s\n", ptxvm_last_error()->message);
  if (edited.bits) check(ptxvm_module_release(edited));
}

int main(int argc, char **argv) {
  const char *path = argc > 1 ? argv[1] : "ball.cu";
  ptxvm_context context;
  ptxvm_module module;
  ptxvm_function step;
  ptxvm_buffer time_step;
  ptxvm_buffer ball;
  uint64_t loaded = 0;
  check(ptxvm_context_create(NULL, &context));
  check(ptxvm_source_get_fingerprint(path, NULL, &loaded));
  check(ptxvm_module_load_file(context, path, NULL, &module));
  check(ptxvm_module_get_function(module, "step", &step));
  check(ptxvm_module_get_global(module, "time_step", &time_step));
  check(ptxvm_module_get_global(module, "ball", &ball));
  check(ptxvm_buffer_write(time_step, 0, &(float){0.05F}, sizeof(float), PTXVM_NO_STREAM));

  for (;;) {
    // An editor may take the file away for a moment while it saves.
    uint64_t saved = 0;
    if (ptxvm_source_get_fingerprint(path, NULL, &saved) == PTXVM_OK && saved != loaded) {
      loaded = saved;
      reload(context, module, path);
    }
    struct {
      float time, height, speed;
    } now;
    check(ptxvm_function_launch(step, &(ptxvm_launch_options){.grid = {1}, .block = {1}}, NULL, 0));
    check(ptxvm_buffer_read(ball, 0, &now, sizeof now, PTXVM_NO_STREAM));
    printf("%7.2f s %*s\n", (double)now.time, 1 + (int)(now.height * 6), "o");
    (void)fflush(stdout);
    thrd_sleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
  }
}
