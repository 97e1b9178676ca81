// Reads fatbins: containers that hold one module as cubins, PTX and LTO-IR for several GPUs.
//
//   image_source source = image_source_of_memory(bytes, size);
//   fatbin bin;
//   if (fatbin_read(&source, 0, size, &bin, &fault)) {
//     const fatbin_entry *entry = fatbin_pick(&bin, 90, FATBIN_PICK_ANY, why, sizeof why);
//     if (entry) fatbin_expand(&source, entry, FATBIN_EXPANSION_LIMIT, &buffer, &fault);
//   }
//   fatbin_free(&bin);
//
// All functions are thread-safe.
#ifndef LOADER_IMAGE_FATBIN_H
#define LOADER_IMAGE_FATBIN_H

#include "loader/image/arch.h"
#include "loader/image/image.h"
#include "loader/image/source.h"

#define FATBIN_MAGIC 0xba55ed50u
#define FATBIN_HEADER_SIZE 16u

// The default for the most bytes that one entry may expand to.
#define FATBIN_EXPANSION_LIMIT ((uint64_t)1 << 30)

typedef enum fatbin_compression { FATBIN_PLAIN, FATBIN_LZ4, FATBIN_ZSTD } fatbin_compression;

typedef struct fatbin_entry {
  image_format format; // IMAGE_PTX, IMAGE_CUBIN, IMAGE_LTOIR, or IMAGE_UNKNOWN for another kind
  image_arch arch;
  unsigned version_major, version_minor; // for PTX, the ISA version
  fatbin_compression compression;
  bool opaque;                     // stored in a private encoding (LTO-IR is): it expands to itself
  uint64_t header_offset;          // offsets count from the start of the source
  uint64_t payload_offset;         // follows the entry's header
  uint64_t stored_size;            // of the payload, without padding
  uint64_t expanded_size;          // as the header claims
  uint64_t name_offset, name_size; // the source file's name; size 0 if there is none
  uint64_t options_offset, options_size; // the compiler's options; size 0 if there are none
} fatbin_entry;

typedef struct fatbin {
  uint64_t offset;
  uint64_t size; // with its header, as the header claims; 0 if the header is damaged
  fatbin_entry *entries;
  size_t entry_count;
} fatbin;

// Lists the entries of the fatbin at `offset`, which must end at or before `end`. After a fault,
// `bin` holds the entries that came before it. Call fatbin_free() either way.
bool fatbin_read(const image_source *source, uint64_t offset, uint64_t end, fatbin *bin,
                 image_fault *fault);
void fatbin_free(fatbin *bin);

// For reading on after damage: lists the entries that follow one another from `offset`, up to `end`
// or to the first thing that does not start like an entry. bin->size is the bytes that they take.
bool fatbin_read_entries(const image_source *source, uint64_t offset, uint64_t end, fatbin *bin,
                         image_fault *fault);

// Whether a fatbin's header, or an entry's, could start with these bytes.
#define FATBIN_SIGNATURE_SIZE 8u
bool fatbin_is_header(const uint8_t bytes[FATBIN_SIGNATURE_SIZE]);
bool fatbin_is_entry_header(const uint8_t bytes[FATBIN_SIGNATURE_SIZE]);

// Puts an entry's content in `buffer`, which the caller frees. PTX comes without its padding.
// An entry that would expand to over `limit` bytes is refused before anything is allocated.
bool fatbin_expand(const image_source *source, const fatbin_entry *entry, uint64_t limit,
                   image_buffer *buffer, image_fault *fault);

// Keeps the decompressor's state and the stored bytes from one entry to the next, for callers that
// expand many. Zero is ready for use; one thread at a time.
typedef struct fatbin_expander {
  struct ZSTD_DCtx_s *zstd;
  image_buffer stored;
} fatbin_expander;

bool fatbin_expand_with(fatbin_expander *expander, const image_source *source,
                        const fatbin_entry *entry, uint64_t limit, image_buffer *buffer,
                        image_fault *fault);
void fatbin_expander_free(fatbin_expander *expander);

typedef enum fatbin_pick_mode {
  FATBIN_PICK_ANY, // as the driver does: the closest cubin that runs, else the closest PTX
  FATBIN_PICK_PTX, // as the built-in machine does
} fatbin_pick_mode;

// The entry for a GPU of compute capability `sm`, or NULL with the reason in `why`.
const fatbin_entry *fatbin_pick(const fatbin *bin, unsigned sm, fatbin_pick_mode mode, char *why,
                                size_t why_size);

#endif
