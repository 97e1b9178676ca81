# shellcheck shell=bash
# Cross-builds for aarch64 and runs the machine's tests under qemu-user. Sourced by ./dev.
#
# The target's libraries are unpacked in a folder of their own. The system gains no foreign
# architecture and no binfmt handler.

: "${root:?}" "${data:?}" "${library_packages:?}"

sysroot=$data/aarch64

# fetch_arm_packages FOLDER PACKAGE...: downloads them, and all that they need, to FOLDER/archives.
fetch_arm_packages() {
  local folder=$1
  shift
  mkdir -p "$folder"/{lists,archives}/partial
  local apt=(apt-get -qq -oAPT::Architecture=arm64 -oAPT::Architectures=arm64 -oDebug::NoLocking=1
    -oAPT::Sandbox::User=root -oDir::State::status=/dev/null "-oDir::State::Lists=$folder/lists"
    "-oDir::Cache=$folder")
  "${apt[@]}" update >&2
  "${apt[@]}" install -y --download-only --no-install-recommends "$@" >/dev/null
}

need_sysroot() {
  local packages=("${library_packages[@]}" libc6-dev libcriterion-dev libllvm15 python3) file
  [[ -f $sysroot/packages.txt && $(<"$sysroot/packages.txt") == "${packages[*]}" ]] && return
  say "unpacking the arm64 packages of ${packages[*]} in $sysroot"
  rm -rf "$sysroot"
  fetch_arm_packages "$sysroot/apt" "${packages[@]}"
  mkdir -p "$sysroot/usr/lib"
  ln -s usr/lib "$sysroot/lib"
  for file in "$sysroot"/apt/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$file" | tar -C "$sysroot" --keep-directory-symlink -x
  done
  rm -rf "$sysroot/apt"
  find "$sysroot/usr/lib" -type l -lname '/*' | while read -r file; do
    ln -sfn "$sysroot$(readlink "$file")" "$file"
  done
  echo "${packages[*]}" >"$sysroot/packages.txt"
}

# The compiler's package has its version in its name, since the plain one would remove gcc-multilib.
need_cross_tools() {
  need_test_tools
  local version
  version=$(gcc -dumpversion)
  need_packages "gcc-$version-aarch64-linux-gnu" "g++-$version-aarch64-linux-gnu" qemu-user
  need_sysroot
  install -D /dev/stdin "$sysroot/cross/gcc" <<END
#!/bin/sh
exec /usr/bin/aarch64-linux-gnu-gcc-$version --sysroot='$sysroot' "\$@"
END
}

test_aarch64() {
  if [[ $(uname -m) == aarch64 ]]; then
    say "this machine is aarch64, so ./dev test runs those tests with no emulator"
    return
  fi
  need_cross_tools
  local built=build/aarch64-bin suite
  # Bazel takes the cross tools for the host's, which works because the build runs nothing it makes.
  bazel build --config=aarch64 "--repo_env=CC=$sysroot/cross/gcc" \
    "--repo_env=PATH=/usr/aarch64-linux-gnu/bin:/usr/bin:/bin" \
    //:installed //tests/vm/ops:ops_test //tests/vm/native:native_test //tests/support:qemu_exec.so
  cd "$root" || exit
  # The default processor has pointer authentication, which is very slow to emulate.
  export PTXVM_VM_TIER=interpret QEMU_LD_PREFIX=$sysroot QEMU_CPU=neoverse-n1 PYTHONHOME=$sysroot/usr
  {
    echo "-E LD_PRELOAD=$built/tests/support/qemu_exec.so $built/tests/vm/ops/ops_test -j1"
    echo "-E LD_PRELOAD=$built/tests/support/qemu_exec.so -E PTXVM_TEST_CASES=4" \
      "$built/tests/vm/native/native_test -j1 --filter '@(adoption/*|programs/*bits)'"
    for suite in forms kernels driver; do
      echo "'$sysroot/usr/bin/python3' tests/conformance/replay.py $suite --exact --timeout 300" \
        "--lib $built/vm/libcuda/libcuda.so.1"
    done
  } | xargs -L 1 -P "$(nproc)" qemu-aarch64 2>&1 | tee build/aarch64.log
  (($(grep -c 'Synthesis: Tested: [1-9]' build/aarch64.log) == 2)) || die "a suite of tests did not run"
}
