# shellcheck shell=bash
# Runs the tests. Sourced by ./dev.

: "${root:?}" "${stage:?}" "${venv:?}"

run_pytest() {
  build_stage
  need_packages pkg-config
  need_python_packages numpy pytest
  (cd "$root" && "$venv/bin/pytest" -q "${@:-tests/cli}")
}

# Bazel shows only the failures, so this adds up Criterion's own counts.
print_criterion_totals() {
  bazel query --ui_event_filters=-info --noshow_progress 'tests(//...)' |
    sed "s|^//|$root/bazel-testlogs/|; s|:|/|; s|\$|/test.log|" | xargs -d '\n' grep -hs 'Synthesis' |
    awk -F'[:|]' '{ tested += $3; passed += $5; failed += $7 }
      END { printf "library: %d passed, %d failed, %d skipped\n", passed, failed, tested - passed - failed }'
}

run_all_tests() {
  need_test_tools
  bazel test --keep_going //...
  print_criterion_totals || true
  run_pytest tests/cli
}

run_sanitizers() {
  need_test_tools
  need_packages clang libclang-rt-dev
  bazel test --build_tests_only --config=asan --test_tag_filters=-no-asan //tests/...
  bazel test --build_tests_only --config=tsan --test_tag_filters=threads //tests/...
  bazel test --build_tests_only --config=fuzz --test_tag_filters=fuzz //tests/...
}
