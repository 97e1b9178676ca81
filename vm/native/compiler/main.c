// The program that runs LLVM, which the library carries within it:
//     ptxvm-llvm LIBRARY idle|urgent draft|final
// It reads a module from standard input, and writes an object to standard output or else a reason
// to standard error. Descriptor 3 is a pipe, to which it writes its process id: the library sees it
// close when this ends, and this ends when the library closes it.
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#if defined(__x86_64__)
#define TARGET "X86"
#define TRIPLE "x86_64-unknown-linux-gnu"
#else
#define TARGET "AArch64"
#define TRIPLE "aarch64-unknown-linux-gnu"
#endif

#define PASSES                                                                                     \
  "function(sroa,early-cse,instcombine,simplifycfg,loop-mssa(licm),early-cse<memssa>,adce)"
// From release 18, a request for instcombine alone aborts unless one pass reaches a fixed point.
#define LATER_PASSES                                                                               \
  "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),early-cse<" \
  "memssa>,adce)"

enum { LIFELINE = 3, MOST_SECONDS = 120, STACK_BYTES = 64 << 20 };
#define MOST_BYTES ((rlim_t)4 << 30)

// Values of LLVM's own enumerations.
enum {
  LEVEL_NONE = 0,
  LEVEL_DEFAULT = 2,
  RELOCATION_PIC = 2,
  CODE_MODEL_SMALL = 3,
  OBJECT_FILE = 1,
  RETURN_STATUS = 2
};

static void *library;
static bool is_draft;

static _Noreturn void fail(const char *reason) {
  (void)fputs(reason != NULL ? reason : "LLVM failed", stderr);
  _exit(EXIT_FAILURE);
}

typedef void any_function(void);

static any_function *find(const char *name) {
  void *symbol = dlsym(library, name);
  if (symbol == NULL) fail(dlerror());
  any_function *function = NULL;
  memcpy(&function, &symbol, sizeof function);
  return function;
}

// A function of LLVM's C API, by its name, result and parameters. Every handle is a pointer.
#define LLVM(name, result, ...) ((result(*)(__VA_ARGS__))find("LLVM" #name))

static void *read_module(void) {
  struct stat info;
  if (fstat(STDIN_FILENO, &info) != 0) fail("there is no module to read");
  size_t size = (size_t)info.st_size;
  const char *text = mmap(NULL, size, PROT_READ, MAP_PRIVATE, STDIN_FILENO, 0);
  if (text == MAP_FAILED) fail("cannot read the module");
  void *buffer = LLVM(CreateMemoryBufferWithMemoryRangeCopy, void *, const char *, size_t,
                      const char *)(text, size, "kernel");
  void *module = NULL;
  char *message = NULL;
  if (LLVM(ParseIRInContext, int, void *, void *, void **,
           char **)(LLVM(ContextCreate, void *, void)(), buffer, &module, &message) ||
      LLVM(VerifyModule, int, void *, int, char **)(module, RETURN_STATUS, &message)) {
    fail(message);
  }
  return module;
}

static void *make_machine(void) {
  find("LLVMInitialize" TARGET "TargetInfo")();
  find("LLVMInitialize" TARGET "Target")();
  find("LLVMInitialize" TARGET "TargetMC")();
  find("LLVMInitialize" TARGET "AsmPrinter")();
  // The fast selector gives up at every wide vector, which makes it the slower one here.
  static const char *const options[] = {"ptxvm-llvm", "-fast-isel=false", "-global-isel=false"};
  LLVM(ParseCommandLineOptions, void, int, const char *const *, const char *)(3, options, "");
  void *target = NULL;
  char *message = NULL;
  if (LLVM(GetTargetFromTriple, int, const char *, void **, char **)(TRIPLE, &target, &message))
    fail(message);
  return LLVM(CreateTargetMachine, void *, void *, const char *, const char *, const char *, int,
              int, int)(target, TRIPLE, "generic", "", is_draft ? LEVEL_NONE : LEVEL_DEFAULT,
                        RELOCATION_PIC, CODE_MODEL_SMALL);
}

static void optimise(void *module, void *machine) {
  void *(*run)(void *, const char *, void *, void *) =
      LLVM(RunPasses, void *, void *, const char *, void *, void *);
  void *options = LLVM(CreatePassBuilderOptions, void *, void)();
  void *error = run(module, LATER_PASSES, machine, options) != NULL
                    ? run(module, PASSES, machine, options)
                    : NULL;
  if (error != NULL) fail(LLVM(GetErrorMessage, char *, void *)(error));
}

static void *compile(void *path) {
  library = dlopen(path, RTLD_LAZY);
  if (library == NULL) fail(dlerror());
  void *machine = make_machine();
  void *module = read_module();
  LLVM(SetTarget, void, void *, const char *)(module, TRIPLE);
  LLVM(SetModuleDataLayout, void, void *, void *)
  (module, LLVM(CreateTargetDataLayout, void *, void *)(machine));
  optimise(module, machine);
  void *object = NULL;
  char *message = NULL;
  if (LLVM(TargetMachineEmitToMemoryBuffer, int, void *, void *, int, char **,
           void **)(machine, module, OBJECT_FILE, &message, &object)) {
    fail(message);
  }
  size_t size = LLVM(GetBufferSize, size_t, void *)(object);
  if (write(STDOUT_FILENO, LLVM(GetBufferStart, const char *, void *)(object), size) !=
      (ssize_t)size)
    fail("cannot write the object");
  _exit(EXIT_SUCCESS);
}

// On top of what is mapped already, which is terabytes where a sanitizer's runtime is linked in.
static void limit_memory(void) {
  char pages[32] = {0};
  FILE *sizes = fopen("/proc/self/statm", "re");
  if (sizes != NULL) {
    if (fgets(pages, sizeof pages, sizes) == NULL) pages[0] = '\0';
    fclose(sizes);
  }
  rlim_t most = strtoull(pages, NULL, 10) * (rlim_t)getpagesize() + MOST_BYTES;
  setrlimit(RLIMIT_DATA, &(struct rlimit){most, most});
}

int main(int argc, char **argv) {
  if (argc != 4) fail("usage: ptxvm-llvm LIBRARY idle|urgent draft|final");
  is_draft = strcmp(argv[3], "draft") == 0;
  // It must hold none of the host program's files open, and be no child for that program to wait
  // on.
  closefrom(LIFELINE + 1);
  const pid_t child = fork();
  if (child != 0) return write(LIFELINE, &child, sizeof child) < 0;
  if (strcmp(argv[2], "idle") == 0) sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
  setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_SECONDS, MOST_SECONDS});
  limit_memory();
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  if (pthread_create(&thread, &attributes, compile, argv[1]) != 0) fail("cannot start a thread");
  while (poll(&(struct pollfd){.fd = LIFELINE}, 1, -1) < 0) continue;
  _exit(EXIT_FAILURE);
}
