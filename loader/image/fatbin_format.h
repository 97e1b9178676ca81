// The layout of a fatbin. NVIDIA does not document it; this is what fatbinary writes.
#ifndef LOADER_IMAGE_FATBIN_FORMAT_H
#define LOADER_IMAGE_FATBIN_FORMAT_H

// Offsets in the fatbin's header, which starts with FATBIN_MAGIC.
enum { HEADER_VERSION = 4, HEADER_OWN_SIZE = 6, HEADER_CONTENT_SIZE = 8 };

// Offsets in an entry's header. Optional strings follow the fixed part, and then the payload.
enum {
  ENTRY_KIND = 0,             // u16
  ENTRY_FORMAT_VERSION = 2,   // u16, 0x0101
  ENTRY_HEADER_SIZE = 4,      // u32
  ENTRY_PADDED_SIZE = 8,      // u64, of the payload
  ENTRY_COMPRESSED_SIZE = 16, // u32
  ENTRY_OPTIONS = 20,         // u32, the offset of a u32 offset and a u32 size
  ENTRY_VERSION_MINOR = 24,   // u16
  ENTRY_VERSION_MAJOR = 26,   // u16
  ENTRY_SM = 28,              // u32
  ENTRY_NAME_OFFSET = 32,     // u32
  ENTRY_NAME_SIZE = 36,       // u32
  ENTRY_FLAGS = 40,           // u64
  ENTRY_ENCODING_KEY = 48,    // u64, zero unless the payload is privately encoded
  ENTRY_EXPANDED_SIZE = 56,   // u64
  ENTRY_FIXED_SIZE = 64,
};

enum { KIND_PTX = 1, KIND_CUBIN = 2, KIND_LTOIR = 8 };

enum {
  FLAG_64_BIT_LINUX = 0x11,
  FLAG_LZ4 = 0x2000,
  FLAG_ZSTD = 0x8000,
  FLAG_ENCODED = 0x10000,
  FLAG_ARCH_SPECIFIC = 0x100000,
  FLAG_FAMILY_SPECIFIC = 0x200000,
};

#endif
