# shellcheck shell=bash
# The formatters, linters and type checker, over the given files or all of them. Sourced by ./dev.

: "${root:?}" "${venv:?}"

need_lint_tools() {
  need_packages clang-tidy git libopenmpi-dev shellcheck
  # Pinned, since their verdicts change between versions.
  need_python_packages clang-format==14.0.6 ruff==0.14.0 mypy==1.18.2
}

# choose_files [FILE...]: sets `files`, relative to the root, and goes there.
choose_files() {
  if (($#)); then
    mapfile -t files < <(realpath --relative-to="$root" -- "$@")
  else
    mapfile -t files < <(git -C "$root" ls-files --cached --others --exclude-standard)
  fi
  cd "$root" || exit
}

# on_files PATTERN COMMAND...: runs COMMAND on those of `files` that match, if there are any.
on_files() {
  local pattern=$1
  shift
  printf '%s\n' "${files[@]}" | { grep -P "$pattern" || true; } | xargs -r -d '\n' "$@"
}

c_family='\.(c|h|cc|cu|cuh)$'

format() {
  need_lint_tools
  choose_files "$@"
  on_files "$c_family" "$venv/bin/clang-format" -i
  on_files '\.py$' "$venv/bin/ruff" format -q
  "$venv/bin/python" scripts/api_index.py >docs/api/README.md
}

lint() {
  need_test_tools
  need_lint_tools
  choose_files "$@"
  local status=0
  on_files "$c_family" "$venv/bin/clang-format" --dry-run --Werror || status=1
  on_files '\.py$' "$venv/bin/ruff" format -q --check || status=1
  on_files '\.py$' "$venv/bin/ruff" check -q || status=1
  on_files '^(?!tests/).*\.py$' "$venv/bin/mypy" --no-error-summary || status=1
  on_files '\.(sh|bash)$|^dev$|^\.ci/run$' shellcheck -x || status=1

  # clang-tidy needs the generated headers, and each file's flags.
  mkdir -p build
  bazel query --ui_event_filters=-info --noshow_progress 'filter("\.h$", kind("generated file", //...:*))' >build/headers.txt
  echo //base >>build/headers.txt # So that the list is never empty.
  bazel build --ui_event_filters=-info --target_pattern_file=build/headers.txt
  bazel aquery --ui_event_filters=-info --noshow_progress --define=fuzz=1 --output=jsonproto \
    --noinclude_artifacts 'mnemonic(CppCompile, //...)' |
    "$venv/bin/python" scripts/compile_commands.py "$CUDA_HOME" >build/compile_commands.json
  if [[ ! -f $CUDA_HOME/include/cublas_v2.h ]]; then
    say "not linting the cuBLAS example: this toolkit has no cuBLAS"
    mapfile -t files < <(printf '%s\n' "${files[@]}" | grep -v 'cublas\.c$')
  fi
  # Without address randomisation, the analyser takes the same paths on every run.
  local fixed=()
  if setarch -R true 2>/dev/null; then fixed=(setarch -R); fi
  on_files '\.c$' -n 1 -P "$(nproc)" "${fixed[@]}" clang-tidy --quiet -p build \
    "--extra-arg=-isystem$(mpicc --showme:incdirs | cut -d' ' -f1)" \
    2> >(grep -v ' warnings\? generated' >&2) || status=1

  ((status == 0)) || die "lint found problems"
  say "lint is clean"
}
