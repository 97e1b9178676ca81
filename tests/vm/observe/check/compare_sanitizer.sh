#!/bin/bash
# Runs compute-sanitizer on each bug of a program, and on all its twins, on a GPU.
# Prints "CASE bug|fixed TOOL reports|silent|hangs" for each run.
#
#   compare_sanitizer.sh PROGRAM [TOOL]...    PROGRAM is a .cu of this folder, built with -lineinfo
set -u

judge() {
  local program=$1 name=$2 variant=$3 tool=$4 options=() output verdict=silent
  [[ $tool == memcheck ]] && options=(--leak-check full)
  output=$(timeout -s KILL 15 compute-sanitizer --tool "$tool" "${options[@]}" "$program" "$name" "$variant" 2>&1)
  if [[ $? == 137 ]]; then
    verdict=hangs
  elif ! grep -Eq 'SUMMARY: 0 (errors|hazards)' <<<"$output"; then
    verdict="reports $(grep -Em1 '^========= [A-Z][a-z]' <<<"$output" | cut -c11-70)"
  fi
  echo "$name $variant $tool $verdict"
}
export -f judge

program=$1
shift
(($#)) || set -- memcheck initcheck racecheck synccheck
# A case with no finding has no bug, and the last kind would never end on a GPU.
cases=$("$program" | awk 'NF > 1 && !/went unchecked|bytes (more|fewer)/ { print $1 }')
for name in all $cases; do
  variant=$([[ $name == all ]] && echo fixed || echo bug)
  for tool; do echo "$name $variant $tool"; done
done | xargs -L1 -P"$(nproc)" bash -c 'judge "$@"' judge "$program"
