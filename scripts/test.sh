# shellcheck shell=bash
# Runs the tests. Sourced by ./dev.

: "${root:?}" "${data:?}" "${stage:?}" "${venv:?}"

run_pytest() {
  build_stage
  need_python_packages numpy pillow pytest
  need_packages cmake libopenmpi-dev locales openmpi-bin
  if grep -qsx ID=debian /etc/os-release; then need_packages chromium; fi # Ubuntu's is a snap.
  export PTXVM_TEST_RELEASES=$data/releases
  for release in 12.9 13.0 13.5; do need_release "releases/$release" "$release"; done
  if [[ $(uname -m) == x86_64 ]]; then need_release releases/12.1 12.1; fi # It has no other wheels.
  need_clients
  (cd "$root" && "$venv/bin/pytest" -q "${@:-tests/tools}")
}

# Bazel shows only the failures, so this lists the skips and adds up Criterion's counts.
print_criterion_totals() {
  bazel query --ui_event_filters=-info --noshow_progress 'tests(//...) except attr(tags, fuzz, //...)' |
    sed "s|^//|$root/bazel-testlogs/|; s|:|/|; s|\$|/test.log|" | xargs -d '\n' cat |
    awk -F'[:|]' '/^\[SKIP\]/ { skipped++; print } /Synthesis/ { passed += $5; failed += $7 }
      END { printf "library: %d passed, %d failed, %d skipped\n", passed, failed, skipped }'
}

run_all_tests() {
  need_test_tools
  bazel test --keep_going //...
  print_criterion_totals
  run_pytest tests/tools tests/conformance
}

run_sanitizers() {
  need_test_tools
  need_packages clang libclang-rt-dev
  bazel test --build_tests_only --config=asan --test_tag_filters=-no-asan //tests/...
  bazel test --build_tests_only --config=tsan --test_tag_filters=threads //tests/...
  bazel test --build_tests_only --config=fuzz --test_tag_filters=fuzz //tests/...
}

# Uses ptxvm as other projects do: from an unpacked release archive, and from Bazel through a clone.
test_consumers() (
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  need_packages git
  tar -C "$work" -xzf "$(build_package)"
  PTXVM_PREFIX=$(echo "$work"/ptxvm-*) run_pytest tests/tools/test_installed.py tests/consumer

  git clone -q "file://$root" "$work/ptxvm"
  cp -r "$work/ptxvm/tests/consumer" "$work/consumer"
  export other_workspace=$work/consumer
  trap 'bazel clean --expunge; rm -rf "$work"' EXIT
  bazel run //:main
)
