# shellcheck shell=bash
# Holds libptxvm.so's exports and types to scripts/packaging/abi/baseline.xml. Sourced by ./dev.

: "${root:?}" "${stage:?}"

# The library is built without type information. So this describes a probe that has a pointer to
# each of its exports, through which libabigail reaches every public type.
describe_abi() {
  local work=$1 name
  {
    printf '#include <ptxvm/%s>\n' "$stage"/include/ptxvm/*.h | sed "s|$stage/include/ptxvm/||"
    for name in $(nm -D --defined-only -j "$stage/lib/libptxvm.so"); do
      [[ $name == ptxvm_* ]] || die "libptxvm.so exports $name"
      echo "__typeof__($name) *export_$name;"
    done
  } >"$work/probe.c"
  (cd "$work" && cc -g -shared -fPIC "-I$stage/include" probe.c -o probe.so)
  abidw --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed --type-id-style hash \
    "$work/probe.so" >"$work/abi.xml"
}

check_abi() {
  local baseline=$root/scripts/packaging/abi/baseline.xml work=$root/build/abi
  build_stage
  need_packages abigail-tools
  mkdir -p "$work"
  describe_abi "$work"
  abidiff --no-architecture --no-added-syms --suppressions "$root/scripts/packaging/abi/growth.ini" \
    "$baseline" "$work/abi.xml" ||
    die "this breaks programs that were built against the baseline"
  # The suppression passes a struct that grew, whatever else happened to it.
  abidiff --no-architecture --leaf-changes-only "$baseline" "$work/abi.xml" >"$work/changes.txt" || true
  if grep -E -A4 'data member (change|deletion)' "$work/changes.txt"; then
    die "this changes a field that programs were built against"
  fi
  if [[ ${1:-} == --update ]]; then cp "$work/abi.xml" "$baseline"; fi
  abidiff --no-architecture "$baseline" "$work/abi.xml" || die "the interface grew; record that with ./dev abi --update"
  say "the interface matches the baseline"
}
