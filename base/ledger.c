// The ledger is an anonymous file, which other processes open through /proc.
#include "base/ledger.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/settings.h"

static const char VARIABLE[] = "PTXVM_LEDGER";
static ledger *shared;

void check_append_summary(strbuf *out, const check_totals *totals, bool is_whole) {
  strbuf_printf(out, "check: %" PRIu64 " launch%s checked", totals->checked,
                totals->checked == 1 ? "" : "es");
  if (totals->unchecked != 0) strbuf_printf(out, ", and %" PRIu64 " unchecked", totals->unchecked);
  strbuf_putc(out, '\n');
  if (totals->suppressed != 0)
    strbuf_printf(out, "check: %" PRIu64 " suppressed\n", totals->suppressed);
  if (totals->findings != 0) {
    strbuf_printf(out, "check: %" PRIu64 " finding%s\n", totals->findings,
                  totals->findings == 1 ? "" : "s");
  } else {
    strbuf_puts(out, is_whole ? "check: no findings\n" : "check: incomplete\n");
  }
}

static ledger *map(int file) {
  void *pages = mmap(NULL, sizeof(ledger), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  return pages != MAP_FAILED ? pages : NULL;
}

ptxvm_status ledger_create(ledger **made) {
  int file = memfd_create("ptxvm-ledger", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (file < 0 || ftruncate(file, sizeof **made) != 0 ||
      fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK) != 0 || (*made = map(file)) == NULL) {
    return error_from_errno(errno, "cannot share the checker's totals");
  }
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)getpid(), file);
  setenv(VARIABLE, path, 1);
  return PTXVM_OK;
}

// The seal tells a ledger from whatever a later process with the same id has open.
static void open_shared(void) {
  const char *path = setting_text(VARIABLE);
  int file = path != NULL ? open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK) : -1;
  if (file < 0) return;
  if (fcntl(file, F_GET_SEALS) == F_SEAL_SHRINK && lseek(file, 0, SEEK_END) == sizeof *shared) {
    shared = map(file);
  }
  close(file);
}

void ledger_add(ledger_count which, int64_t amount) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_shared);
  if (shared != NULL && amount != 0) shared->counts[which] += (uint64_t)amount;
}

void ledger_fail(ledger_count which, const char *reason) {
  static _Atomic pid_t counted[LEDGER_COUNTS];
  if (atomic_exchange(&counted[which], getpid()) == getpid()) return;
  ledger_add(which, 1);
  if (shared == NULL || atomic_exchange(&shared->has_reason, true)) return;
  snprintf(shared->reason, sizeof shared->reason, "%s: %s", program_invocation_short_name, reason);
}
