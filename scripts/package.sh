# shellcheck shell=bash
# Packs the installed tree as a release archive and as a wheel, which both need only glibc. Sourced by
# ./dev.

: "${root:?}" "${venv:?}"

elf_files() { find "$1" -type f \( -name ptxvm -o -name '*.so*' \) -perm -u+x; }

is_always_there() { [[ $1 =~ ^(ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so) ]]; }

# bundle_library PREFIX NAME PATH: copies in one of the system's libraries, with all that it needs.
# It gets another name, so that a program's own copy is never mistaken for it.
bundle_library() {
  local prefix=$1 copy=$1/lib/ptxvm/bundled/libptxvm-${2#lib} path package
  [[ -e $copy ]] && return
  path=$(realpath "$3")
  install -D "$path" "$copy"
  patchelf --set-soname "${copy##*/}" "$copy"
  package=$(dpkg-query -S "*/$(uname -m)-linux-gnu/${path##*/}" | cut -d: -f1)
  install -Dm644 "/usr/share/doc/$package/copyright" \
    "$prefix/share/doc/ptxvm/bundled/$(dpkg-query -Wf '${Package}_${Version}' "$package" | tr : _).txt"
  bundle_libraries "$prefix" "$copy"
}

# bundle_libraries PREFIX FILE: bundles the libraries that FILE needs, and points it at them.
bundle_libraries() {
  local prefix=$1 file=$2 folder=$1/lib/ptxvm/bundled name changes=()
  for name in $(patchelf --print-needed "$file"); do
    if is_always_there "$name"; then continue; fi
    changes+=(--replace-needed "$name" "libptxvm-${name#lib}")
    bundle_library "$prefix" "$name" "$(ldd "$file" | awk -v name="$name" '$1 == name { print $3 }')"
  done
  ((${#changes[@]})) || return 0
  patchelf "${changes[@]}" "$file"
  patchelf --set-rpath "\$ORIGIN/$(realpath --relative-to="${file%/*}" "$folder")" "$file"
}

# Such as 2_36.
needed_glibc() {
  elf_files "$1" | xargs -d '\n' objdump -p | grep -oP 'GLIBC_\K2\.\d+' | sort -V | tail -1 | tr . _
}

# pack_wheel TREE WORK: the tree becomes a Python package's folder.
pack_wheel() {
  local package=$2/ptxvm info link tag
  info=$2/ptxvm-$(version).dist-info
  tag=py3-none-manylinux_$(needed_glibc "$1")_$(uname -m)
  mkdir -p "$info"
  mv "$1" "$package"
  rm -r "$package"/lib/{libptxvm.a,cmake}
  # A wheel holds no links. Only linkers open these names, and they take a script too.
  find "$package" -type l | while read -r link; do
    echo "INPUT($(readlink "$link"))" >"$link.script"
    mv "$link.script" "$link"
  done
  cp "$root/scripts/packaging/wheel/launcher.py" "$package/__main__.py"
  touch "$package/__init__.py"
  install_template "$root/scripts/packaging/wheel/METADATA" "$info/METADATA"
  printf '[console_scripts]\nptxvm = ptxvm.__main__:main\n' >"$info/entry_points.txt"
  printf 'Wheel-Version: 1.0\nGenerator: ptxvm\nRoot-Is-Purelib: false\nTag: %s\n' "$tag" >"$info/WHEEL"
  rm -f "$root"/build/ptxvm-*.whl
  "$venv/bin/wheel" pack -d "$root/build" "$2" >/dev/null
  say "the wheel is $(echo "$root"/build/ptxvm-*.whl)"
}

# Prints the archive's path.
build_package() {
  local work=$root/build/package name files file
  name=ptxvm-$(version)-linux-$(uname -m)
  need_packages patchelf libedit2
  need_python_packages wheel
  rm -rf "$work"
  install_tree "$work/$name"
  mapfile -t files < <(elf_files "$work/$name")
  for file in "${files[@]}"; do bundle_libraries "$work/$name" "$file"; done
  for file in libdw.so.1 libedit.so.2; do # The debugger opens these at run time.
    bundle_library "$work/$name" "$file" "/usr/lib/$(uname -m)-linux-gnu/$file"
  done
  tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner -czf "$work/archive" "$name"
  mv "$work/archive" "$root/build/$name.tar.gz"
  pack_wheel "$work/$name" "$work/wheel"
  rm -rf "$work"
  echo "$root/build/$name.tar.gz"
}
