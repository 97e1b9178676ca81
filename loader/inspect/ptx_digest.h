// Thins PTX down to its declarations, counting the instructions on the way.
//
// A library can hold hundreds of megabytes of PTX, nearly all of it instructions. By bench/ptx this
// counts them over ten times as fast as ptx_parse checks them, so only the declarations go to the
// parser. That also lets a file with a bad instruction, or a newer one, be listed.
#ifndef LOADER_INSPECT_PTX_DIGEST_H
#define LOADER_INSPECT_PTX_DIGEST_H

#include "base/strbuf.h"
#include "loader/image/source.h"
#include "loader/inspect/mix.h"
#include "ptx/span.h"

typedef struct ptx_body {
  ptx_span name;
  size_t text_bytes;
  instruction_mix mix;
  size_t first_mention, mention_count; // The symbols that its instructions name.
} ptx_body;

enum { DIGEST_MNEMONIC_BITS = 12 };

typedef struct known_mnemonic {
  uint64_t head, tail; // Its first and last 8 bytes.
  size_t length;
  ptx_class kind;
  bool may_name_symbols;
} known_mnemonic;

// Zero is empty. It can be filled again and again, which reuses its memory.
typedef struct ptx_digest {
  strbuf declarations; // PTX whose functions keep only their shared and local variables.
  ptx_body *bodies;
  size_t body_count, body_capacity;
  ptx_span *mentions;
  size_t mention_count, mention_capacity;
  uint32_t version; // 87 for .version 8.7. `declarations` claims none newer than the parser knows.
  bool truncated;   // The text ends inside a declaration, which is left out.
  known_mnemonic mnemonics[1 << DIGEST_MNEMONIC_BITS]; // A cache.
} ptx_digest;

// `text` ends at its first NUL. The only failure is memory.
ptxvm_status ptx_digest_read(ptx_digest *digest, const image_buffer *text);
void ptx_digest_free(ptx_digest *digest);

#endif
