#!/bin/bash
# Runs one test for Bazel. Criterion runs each case in a process of its own and overlooks what a
# sanitizer says as that process exits, so any sanitizer report fails the test here.
set -uo pipefail
[ -n "${TEST_TMPDIR:-}" ] || exec "$@" # Under "bazel run".
reports=$TEST_TMPDIR/sanitizer-reports
mkdir -p "$reports"
export ASAN_OPTIONS="log_path=$reports/asan:allocator_may_return_null=1:protect_shadow_gap=0"
export UBSAN_OPTIONS="log_path=$reports/ubsan:print_stacktrace=1"
# NVRTC is not instrumented, so TSan cannot see the atomics that guard its own data.
echo race:libnvrtc.so >"$TEST_TMPDIR/unseen"
export TSAN_OPTIONS="log_path=$reports/tsan:allocator_may_return_null=1:die_after_fork=0"
TSAN_OPTIONS+=":suppressions=$TEST_TMPDIR/unseen"
export CRITERION_VERBOSITY_LEVEL=1 # Names each test, and says why one is skipped.
export PTXVM_CACHE_DIR="$TEST_TMPDIR/cache" TMPDIR="$TEST_TMPDIR"

if [ -n "${FUZZ_SEEDS:-}" ]; then
  mkdir -p "$TEST_TMPDIR/corpus"
  # shellcheck disable=SC2086 # A list of paths, none with a space.
  cp $FUZZ_SEEDS "$TEST_TMPDIR/corpus"
  set -- "$@" "-artifact_prefix=$TEST_UNDECLARED_OUTPUTS_DIR/" "$TEST_TMPDIR/corpus"
fi

# Older sanitizer runtimes cannot start under newer kernels' address randomisation.
if setarch -R true 2>/dev/null; then set -- setarch -R "$@"; fi
"$@" 2>&1 | tee "$TEST_TMPDIR/output"
status=$?
if grep -q 'Synthesis: Tested: 0 | Passing: 0 | Failing: 0 | Crashing: 0 *$' "$TEST_TMPDIR/output" &&
  ! grep -qi 'skipped' "$TEST_TMPDIR/output"; then
  echo "no test ran"
  exit 1
fi
# Criterion only warns of this.
if grep -q 'crashed during its setup or teardown' "$TEST_TMPDIR/output"; then exit 1; fi
if grep -rqE 'SUMMARY: |runtime error: ' "$reports"; then
  cat "$reports"/*
  exit 1
fi
exit "$status"
