# shellcheck shell=bash
# Lays out the installed tree, and packs it. Nothing in the tree names its own place, so it can be
# moved. Sourced by ./dev.

: "${root:?}" "${stage:?}"

version() {
  sed -n 's/^#define PTXVM_VERSION_[A-Z]* //p' "$root/include/ptxvm/core.h" | paste -sd.
}

# install_template SOURCE TARGET
install_template() {
  sed "s/@VERSION@/$(version)/g" "$1" | install -Dm644 /dev/stdin "$2"
}

install_manuals() {
  local share=$1 ptxvm=$2
  install -CDm644 -t "$share/doc/ptxvm" "$root/LICENSE"
  "$ptxvm" help --man | install -Dm644 /dev/stdin "$share/man/man1/ptxvm.1"
  "$ptxvm" completion bash | install -Dm644 /dev/stdin "$share/bash-completion/completions/ptxvm"
  "$ptxvm" completion zsh | install -Dm644 /dev/stdin "$share/zsh/site-functions/_ptxvm"
  "$ptxvm" completion fish | install -Dm644 /dev/stdin "$share/fish/vendor_completions.d/ptxvm.fish"
}

install_tree() {
  local prefix=$1 bin=$root/bazel-bin progress=--show_progress file
  need_build_tools
  need_nvrtc_for_driver
  [[ -e $bin/tools/ptxvm ]] || say "building, which takes a few minutes the first time"
  [[ -t 2 ]] || progress=--noshow_progress
  bazel build --ui_event_filters=-info "$progress" //:installed >&2
  install -CD -t "$prefix/bin" "$bin/tools/ptxvm"
  install -CD -t "$prefix/lib" "$bin/libptxvm.so.0"
  ln -sf libptxvm.so.0 "$prefix/lib/libptxvm.so"
  install -CDm644 -t "$prefix/lib" "$bin/libptxvm.a"
  install -CD -t "$prefix/lib/ptxvm" "$bin/vm/libcuda/libcuda.so.1"
  ln -sf libcuda.so.1 "$prefix/lib/ptxvm/libcuda.so"
  install -CD -t "$prefix/lib/ptxvm/cudart" "$bin"/runtime/cudart/libcudart.so.1{2,3}
  install -CD -t "$prefix/lib/ptxvm" "$bin"/runtime/cublas/libcublas{,Lt}.so.1{2,3}
  ln -sf libcudart.so.13 "$prefix/lib/ptxvm/cudart/libcudart.so"
  install -CD -t "$prefix/lib/ptxvm/exec" "$bin/tools/exec/audit/libptxvm-audit.so" \
    "$bin/tools/exec/hooks/libptxvm-hooks.so"
  install -CDm644 -t "$prefix/include/ptxvm" "$root"/include/ptxvm/*.h
  install_template "$root/scripts/packaging/ptxvm.pc" "$prefix/lib/pkgconfig/ptxvm.pc"
  for file in "$root"/scripts/packaging/cmake/*.cmake; do
    install_template "$file" "$prefix/lib/cmake/ptxvm/${file##*/}"
  done
  install_manuals "$prefix/share" "$bin/tools/ptxvm"
}

build_stage() { install_tree "$stage"; }
