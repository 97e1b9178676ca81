// Explains a dereference of device memory, and brings faults on guarded pages to the checker.
#include "vm/libcuda/host/faults.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/settings.h"
#include "vm/libcuda/device.h"
#include "vm/libcuda/host/code.h"
#include "vm/libcuda/watch.h"

enum { MOST_STEPPED = 16 }; // The pages that one instruction may touch.

static struct sigaction earlier_segv;
static struct sigaction earlier_trap;

// The accesses of the instruction that this thread is stepping over.
static _Thread_local struct {
  unsigned count;
  vm_host_access accesses[MOST_STEPPED];
  bool is_passing_on;
} own;

#if defined(__x86_64__)
enum { WRITE_FAULT = 2, TRAP_FLAG = 0x100 };

static const void *code_of(const ucontext_t *context) {
  return vm_host_pointer((uint64_t)context->uc_mcontext.gregs[REG_RIP]);
}

static bool is_write(const ucontext_t *context) {
  return (context->uc_mcontext.gregs[REG_ERR] & WRITE_FAULT) != 0;
}

static bool set_stepping(ucontext_t *context, bool is_on) {
  greg_t *flags = &context->uc_mcontext.gregs[REG_EFL];
  *flags = is_on ? *flags | TRAP_FLAG : *flags & ~(greg_t)TRAP_FLAG;
  return true;
}
#else
static const void *code_of(const ucontext_t *context) {
  return vm_host_pointer(context->uc_mcontext.pc);
}

// Among loads and stores, bit 22 marks the loads.
static bool is_write(const ucontext_t *context) {
  return (*(const uint32_t *)code_of(context) >> 22 & 1) == 0;
}

// A process cannot step itself here, so a page is judged by its first access.
static bool set_stepping(ucontext_t *context, bool is_on) {
  (void)context, (void)is_on;
  return false;
}
#endif

// A handler of the program's may pass the signal back, to what it found installed.
static void pass_on(const struct sigaction *earlier, int number, siginfo_t *info, void *context) {
  static _Thread_local const siginfo_t *passed;
  const bool comes_again = number == SIGSEGV && info->si_code > 0;
  if (earlier->sa_handler == SIG_DFL || earlier->sa_handler == SIG_IGN ||
      (own.is_passing_on && passed == info)) {
    signal(number, SIG_DFL);
    if (!comes_again) raise(number);
    return;
  }
  own.is_passing_on = true;
  passed = info;
  if ((earlier->sa_flags & SA_RESETHAND) != 0) signal(number, SIG_DFL);
  if ((earlier->sa_flags & SA_SIGINFO) != 0) {
    earlier->sa_sigaction(number, info, context);
  } else {
    earlier->sa_handler(number);
  }
  own.is_passing_on = false;
}

static void explain(const vm_host_access *access, const vm_region *region) {
  static _Atomic uint64_t explained;
  if (atomic_exchange(&explained, access->address) == access->address) return;
  dprintf(STDERR_FILENO,
          "ptxvm: %s %s device memory (offset %" PRIu64 " in %" PRIu64 " bytes at 0x%" PRIx64
          "), which crashes beside a GPU too. Copy it with cudaMemcpy, or use managed memory; "
          "PTXVM_OPEN_DEVICE_MEMORY=1 lets it pass.\n",
          access->place, access->writes ? "writes" : "reads", access->address - region->address,
          region->size, region->address);
  vm_checker *checker = vmd_watch_guard();
  if (checker != NULL) vm_checker_note_dereference(checker, access);
}

// Returns whether the program can go on.
static bool handle(uint64_t address, ucontext_t *context) {
  vm_region region;
  if (vmd.memory == NULL || !vm_memory_find(vmd.memory, address & ~(uint64_t)0xFF, &region) ||
      (region.bytes == vm_host_pointer(region.address) && !vm_region_is_registered(&region))) {
    return false;
  }
  char place[VMD_PLACE_BYTES];
  vmd_host_place(code_of(context), place);
  vm_host_access access = {address, 1, is_write(context), place};
  vm_checker *checker = vmd_watch_guard();
  vm_host_verdict verdict = VM_HOST_UNGUARDED;
  if (!vm_region_is_hosts_too(&region) && !vm_region_is_registered(&region)) {
    explain(&access, &region);
  } else if (checker != NULL) {
    // An access that runs into a page faults at that page's start, so its length there is unknown.
    access.size = vmd_host_access_bytes(code_of(context));
    if (address % (uint64_t)sysconf(_SC_PAGESIZE) == 0 && access.size > sizeof(uint64_t))
      access.size = 1;
    verdict = vm_checker_host_fault(checker, &access);
  }
  access.place = NULL;
  if (verdict == VM_HOST_STEP && own.count < MOST_STEPPED && set_stepping(context, true)) {
    own.accesses[own.count++] = access;
  } else if (verdict == VM_HOST_STEP) {
    vm_checker_host_stepped(checker, &access, false);
  }
  vmd_watch_publish();
  return verdict != VM_HOST_UNGUARDED;
}

static void on_segv(int number, siginfo_t *info, void *context) {
  int saved = errno;
  bool is_ours = info->si_code == SEGV_ACCERR && info->si_addr != code_of(context) &&
                 handle((uintptr_t)info->si_addr, context);
  errno = saved;
  if (!is_ours) pass_on(&earlier_segv, number, info, context);
}

static void on_trap(int number, siginfo_t *info, void *context) {
  if (own.count == 0) {
    pass_on(&earlier_trap, number, info, context);
    return;
  }
  int saved = errno;
  set_stepping(context, false);
  vm_checker *checker = vmd_watch_guard();
  for (; own.count > 0; own.count--) {
    if (checker != NULL) vm_checker_host_stepped(checker, &own.accesses[own.count - 1], true);
  }
  errno = saved;
}

bool vmd_faults_are_caught(void) { return setting_text("PTXVM_EXEC") != NULL; }

static void install(int number, void (*handler)(int, siginfo_t *, void *),
                    struct sigaction *earlier) {
  struct sigaction found;
  if (sigaction(number, NULL, &found) != 0 || found.sa_sigaction == handler) return;
  *earlier = found;
  // A handler of stack overflows can only be reached on its own stack.
  const struct sigaction ours = {
      .sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_NODEFER | (found.sa_flags & SA_ONSTACK)};
  sigaction(number, &ours, NULL);
}

void vmd_faults_catch(void) {
  install(SIGSEGV, on_segv, &earlier_segv);
  if (vmd_watch_guard() != NULL) install(SIGTRAP, on_trap, &earlier_trap);
}

void vmd_faults_unblock(void) {
  if (!vmd_faults_are_caught()) return;
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGSEGV);
  sigaddset(&set, SIGTRAP);
  pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}
