# shellcheck shell=bash
# Installs the frameworks that the tests of `ptxvm exec` run, in the user's data folder. Sourced by
# ./dev.

: "${root:?}"

triton=triton==3.9.0

frameworks=(
  cuda-bindings==13.5.1 cuda-core==1.3.1 cupy-cuda13x==14.3.0 kernel-tuner==1.5.0
  numba-cuda==0.30.4 numba==0.68.1 'numpy<2.5' pytest==9.2.0 tinygrad==0.14.0 "$triton"
)

install_venv() {
  python3 -m venv "$1"
  "$1/bin/pip" install -q "${@:2}"
}

# PyPI's PyTorch brings gigabytes of NVIDIA's libraries.
install_pytorch() {
  conda_install "$1" "$2" python=3.11 numpy pip
  "$1/bin/pip" install -q "${@:3}"
}

need_clients() {
  need_packages python3-dev # Triton compiles its launcher.
  need_folder frameworks install_venv "${frameworks[@]}"
  need_folder pytorch install_pytorch 'pytorch=2.13.0=cpu_*' "$triton"
}
