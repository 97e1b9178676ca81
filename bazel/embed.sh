#!/bin/sh
# embed.sh HEADER SOURCE FILE...: writes C that holds each FILE as a NUL-terminated string.
set -eu
header=$1 source=$2
shift 2
printf '#pragma once\n#include <stddef.h>\n' >"$header"
printf '#include "%s"\n' "$(basename "$header")" >"$source"
for file; do
  name=embedded_$(printf %s "$(basename "$file")" | tr -c 'A-Za-z0-9' _)
  printf 'extern const char %s[];\nextern const size_t %s_size;\n' "$name" "$name" >>"$header"
  {
    printf '_Alignas(16) const char %s[] = ""\n' "$name"
    od -An -v -to1 "$file" | sed 's/ /\\/g; s/.*/"&"/'
    printf ';\nconst size_t %s_size = sizeof %s - 1;\n' "$name" "$name"
  } >>"$source"
done
