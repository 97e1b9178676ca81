# shellcheck shell=bash
# Finds or installs the project's tools: Debian's packages through apt, and the rest in the user's
# data folder. Sourced by ./dev.

: "${root:?}"
data=${XDG_DATA_HOME:-$HOME/.local/share}/ptxvm
venv=$data/venv
bazel_prefix=$data/bazel-$(<"$root/.bazelversion")

library_packages=(
  uthash-dev libcapstone-dev libdlpack-dev libdw-dev libelf-dev libjansson-dev liblz4-dev
  libpng-dev libxxhash-dev libzstd-dev
)

cuda_wheels=(
  nvidia-cuda-cccl==13.0.85 nvidia-cuda-crt==13.0.88 nvidia-cuda-nvcc==13.0.88
  nvidia-cuda-nvrtc==13.0.88 nvidia-cuda-runtime==13.0.96 nvidia-nvjitlink==13.0.88
  nvidia-nvvm==13.0.88 nvidia-cuda-profiler-api==13.0.85
)

say() { echo "dev: $*" >&2; }
die() { say "$@" && exit 1; }

as_root() {
  if [[ $EUID == 0 ]]; then
    "$@"
  else
    command -v sudo >/dev/null || die "run this as root, then try again: $*"
    sudo "$@"
  fi
}

need_packages() {
  # Elsewhere than on Debian and Ubuntu, the user installs the equivalents.
  command -v dpkg-query >/dev/null || return 0
  local installed package missing=()
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null) || true
  for package; do
    grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]} with apt"
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends --no-remove "${missing[@]}" >/dev/null
}

need_venv() {
  [[ -x $venv/bin/pip ]] && return
  need_packages ca-certificates python3 python3-venv
  python3 -m venv --clear "$venv"
}

need_python_packages() {
  need_venv
  local stamp=$venv/installed.txt package missing=()
  for package; do
    grep -qsxF "$package" "$stamp" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]} from PyPI in $venv"
  "$venv/bin/pip" install -q "${missing[@]}" >&2
  printf '%s\n' "${missing[@]}" >>"$stamp"
}

# conda_install PREFIX SPEC...
conda_install() {
  if command -v micromamba >/dev/null; then
    micromamba create -y -q -p "$1" --override-channels -c conda-forge "${@:2}" >&2
  else
    need_python_packages py-rattler
    "$venv/bin/python" "$root/scripts/conda_install.py" "$@" >&2
  fi
}

# need_folder NAME INSTALLER PACKAGE...: runs `INSTALLER FOLDER PACKAGE...` unless it has been run.
need_folder() {
  local folder=$data/$1 installer=$2
  shift 2
  [[ $(cat "$folder/installed.txt" 2>/dev/null) == "$*" ]] && return
  say "installing $* in $folder"
  need_venv
  rm -rf "$folder"
  "$installer" "$folder" "$@" >&2
  echo "$*" >"$folder/installed.txt"
}

need_bazel() {
  [[ -x $bazel_prefix/bin/bazel ]] && return
  local spec
  spec=bazel=$(<"$root/.bazelversion")
  say "installing $spec from conda-forge in $bazel_prefix"
  conda_install "$bazel_prefix" "$spec" ||
    die "cannot install $spec for $(uname -m): put that Bazel, or Bazelisk, at $bazel_prefix/bin/bazel"
}

is_cuda_13() {
  [[ -x $1/bin/nvcc && -f $1/include/nvrtc.h && -f $1/include/nvJitLink.h ]] &&
    grep -qs 'define CUDA_VERSION 13' "$1/include/cuda.h"
}

install_cuda() {
  say "installing CUDA's headers, NVRTC and nvcc from NVIDIA's wheels in $data/cuda"
  need_venv
  local wheels=$data/cuda.partial
  rm -rf "$wheels" "$data/cuda"
  "$venv/bin/pip" install -q --no-deps --target "$wheels" "${cuda_wheels[@]}" >&2
  # The wheels lack two links that nvcc expects.
  ln -s lib "$wheels/nvidia/cu13/lib64"
  ln -s libcudart.so.13 "$wheels/nvidia/cu13/lib/libcudart.so"
  mv "$wheels/nvidia/cu13" "$data/cuda"
  rm -rf "$wheels"
}

need_cuda() {
  local home
  for home in "${CUDA_HOME:-}" "${CUDA_PATH:-}" "$data/cuda" /usr/local/cuda ""; do
    [[ -n $home ]] && is_cuda_13 "$home" && break
  done
  [[ -n $home ]] || install_cuda
  export CUDA_HOME=${home:-$data/cuda}
}

install_wheels() { "$venv/bin/pip" install -q --no-deps --no-compile --target "$@"; }

# need_release NAME RELEASE: that release's NVRTC, nvJitLink and headers, as pip lays them out.
need_release() {
  local wheels
  case $2 in
    12.1) wheels=({cuda-nvrtc,nvjitlink,cuda-nvcc,cuda-runtime}-cu12==12.1.105 cuda-cccl-cu12==12.1.109) ;;
    12.9) wheels=({cuda-nvrtc,nvjitlink,cuda-nvcc}-cu12==12.9.86 cuda-runtime-cu12==12.9.79 cuda-cccl-cu12==12.9.27) ;;
    13.0) wheels=({cuda-nvrtc,nvjitlink,cuda-crt}'=='13.0.88 cuda-runtime==13.0.96 cuda-cccl==13.0.85) ;;
    13.5) wheels=({cuda-nvrtc,nvjitlink,cuda-crt,nvvm}'=='13.5.79 cuda-runtime==13.5.76 cuda-cccl==13.3.5.0.6
      cuda-nvcc==13.5.79.post1) ;;
  esac
  need_folder "$1" install_wheels "${wheels[@]/#/nvidia-}"
}

# Building takes CUDA 13's headers on any machine, but an older driver or GPU needs NVRTC 12 to run.
need_nvrtc_for_driver() {
  need_venv
  local needed home
  needed=$("$venv/bin/python" "$root/scripts/needed_cuda.py")
  ((${needed:-13} < 13)) || return 0
  ((needed == 12)) || say "this driver is for CUDA $needed: kernels need 525 or later, or --device vm"
  for home in "${CUDA_PATH:-}" /usr/local/cuda*; do
    [[ -n $home && -e $home/lib64/libnvrtc.so.12 ]] && return
  done
  need_release cuda12 12.9
}

# The machine compiles hot kernels with any LLVM from 15 on, and runs more slowly without one.
need_llvm() {
  printf '%s\n' /usr/lib/*/libLLVM*.so* | grep -qE 'libLLVM(-|\.so\.)(1[5-9]|[23][0-9])\.' && return
  command -v apt-cache >/dev/null || return 0
  local package
  as_root apt-get update -qq >&2
  package=$(apt-cache pkgnames libllvm | grep -xE 'libllvm(1[5-9]|[23][0-9])' | sort -V | tail -1) || true
  if [[ -n $package ]]; then need_packages "$package"; else say "apt has no LLVM 15 or later"; fi
}

need_build_tools() {
  need_llvm
  need_packages build-essential pkg-config libopenblas0-pthread "${library_packages[@]}"
  need_bazel
  need_cuda
  need_folder nvdisasm install_wheels nvidia-cuda-nvdisasm==13.5.76
}

need_test_tools() {
  need_build_tools
  need_packages libcriterion-dev
}

# Runs Bazel in the project, or in `other_workspace` if that is set.
# The server outlives this script, so it must not hold a caller's pipe open: Bazel redirects the
# server's standard streams, and this closes every other descriptor.
bazel() (
  cd "${other_workspace:-$root}" || exit
  for fd in "/proc/$BASHPID/fd"/*; do
    fd=${fd##*/}
    ((fd < 3 || fd == 255)) || exec {fd}>&-
  done
  if [[ -n ${CI:-} && $1 =~ ^(build|test|run)$ ]]; then set -- "$1" --config=strict "${@:2}"; fi
  JAVA_HOME=$bazel_prefix/lib/jvm "$bazel_prefix/bin/bazel" "$@" </dev/null
)
