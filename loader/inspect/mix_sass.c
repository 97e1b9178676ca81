// Classifies machine instructions by their opcode. From sm_70 on, each takes 16 bytes and has its
// opcode in the low 9 bits. NVIDIA does not document the numbers; these are the ones that nvdisasm
// decodes, and the tests compare the counts with its listing.
#include <string.h>

#include "base/macros.h"
#include "loader/image/bytes.h"
#include "loader/inspect/mix.h"

enum {
  INSTRUCTION_BYTES = 16,
  OPCODE_NOP = 0x118,
  FIRST_KNOWN_SM = 70,
  LAST_KNOWN_SM = 129,
};

typedef struct opcode_range {
  uint16_t first, last;
  ptx_class kind;
  uint16_t from_sm; // It replaces an earlier row from this architecture on.
} opcode_range;

static const opcode_range ranges[] = {
    {0x002, 0x005, PTX_CLASS_MOVE, 0},             // MOV P2R R2P CS2R
    {0x006, 0x006, PTX_CLASS_WARP, 0},             // VOTE
    {0x007, 0x00c, PTX_CLASS_COMPARE, 0},          // SEL FSEL FSET FSETP ISETP
    {0x009, 0x009, PTX_CLASS_FLOAT, 0},            // FMNMX
    {0x00f, 0x017, PTX_CLASS_INTEGER, 0},          // VIMNMX3 IADD3 LEA IABS VABSDIFF IMNMX
    {0x012, 0x012, PTX_CLASS_LOGIC, 0},            // LOP3
    {0x016, 0x016, PTX_CLASS_LOGIC, 0},            // PRMT
    {0x019, 0x01f, PTX_CLASS_LOGIC, 0},            // SHF SGXT BMSK PLOP3
    {0x020, 0x023, PTX_CLASS_FLOAT, 0},            // FMUL FADD FSWZADD FFMA
    {0x024, 0x027, PTX_CLASS_INTEGER, 0},          // IMAD IDP
    {0x028, 0x02b, PTX_CLASS_DOUBLE, 0},           // DMUL DADD DFMA
    {0x02a, 0x02a, PTX_CLASS_COMPARE, 0},          // DSETP
    {0x02f, 0x02f, PTX_CLASS_WARP, 0},             // ELECT
    {0x030, 0x035, PTX_CLASS_HALF, 0},             // HADD2 HFMA2 HMUL2
    {0x033, 0x034, PTX_CLASS_COMPARE, 0},          // HSET2 HSETP2
    {0x035, 0x035, PTX_CLASS_INTEGER, 120},        // IADD
    {0x036, 0x03f, PTX_CLASS_MATRIX, 0},           // HMMA IMMA MOVM LDSM BMMA DMMA
    {0x036, 0x036, PTX_CLASS_INTEGER, 90},         // VIADD
    {0x038, 0x039, PTX_CLASS_CONVERT, 0},          // I2I I2IP
    {0x03e, 0x03e, PTX_CLASS_CONVERT, 0},          // F2FP
    {0x040, 0x040, PTX_CLASS_HALF, 0},             // HMNMX2
    {0x043, 0x045, PTX_CLASS_CONVERT, 0},          // F2IP I2FP
    {0x044, 0x044, PTX_CLASS_MATRIX, 0},           // STSM
    {0x046, 0x048, PTX_CLASS_INTEGER, 0},          // VIADDMNMX VIMNMX
    {0x047, 0x047, PTX_CLASS_HALF, 0},             // VHMNMX
    {0x049, 0x04b, PTX_CLASS_FLOAT, 0},            // FFMA2 FMUL2 FADD2
    {0x049, 0x04d, PTX_CLASS_INTEGER, 120},        // UVIADD UVIMNMX UIABS
    {0x04e, 0x04f, PTX_CLASS_CONVERT, 0},          // UI2I UI2IP
    {0x050, 0x056, PTX_CLASS_FLOAT, 0},            // UFMNMX UFADD UFFMA UFMUL
    {0x051, 0x053, PTX_CLASS_COMPARE, 0},          // UFSEL UFSET UFSETP
    {0x059, 0x05e, PTX_CLASS_CONVERT, 0},          // UF2IP UI2F UF2I UFRND UI2FP
    {0x076, 0x076, PTX_CLASS_FLOAT, 0},            // FMNMX3
    {0x07a, 0x07a, PTX_CLASS_MATRIX, 0},           // QMMA
    {0x07f, 0x07f, PTX_CLASS_MATRIX, 0},           // OMMA
    {0x082, 0x084, PTX_CLASS_MOVE, 0},             // UMOV UP2UR UR2UP
    {0x085, 0x085, PTX_CLASS_INTEGER, 0},          // UIMNMX
    {0x086, 0x086, PTX_CLASS_WARP, 0},             // VOTEU
    {0x087, 0x08c, PTX_CLASS_COMPARE, 0},          // USEL UISETP
    {0x090, 0x0a6, PTX_CLASS_INTEGER, 0},          // UIADD3 ULEA UIMAD
    {0x092, 0x096, PTX_CLASS_LOGIC, 0},            // ULOP3 UPRMT
    {0x099, 0x09f, PTX_CLASS_LOGIC, 0},            // USHF USGXT UBMSK UPLOP3
    {0x0ab, 0x0bb, PTX_CLASS_LOAD, 0},             // ULDC
    {0x0ba, 0x0ba, PTX_CLASS_CONVERT, 0},          // UF2FP
    {0x0bd, 0x0bf, PTX_CLASS_LOGIC, 0},            // UFLO UBREV UPOPC
    {0x0ca, 0x0cb, PTX_CLASS_MOVE, 0},             // R2UR CS2UR
    {0x0cc, 0x0cc, PTX_CLASS_WARP, 0},             // CREDUX
    {0x100, 0x101, PTX_CLASS_LOGIC, 0},            // FLO BREV
    {0x102, 0x102, PTX_CLASS_FLOAT, 0},            // FCHK
    {0x104, 0x113, PTX_CLASS_CONVERT, 0},          // F2F F2I I2F FRND
    {0x108, 0x108, PTX_CLASS_SPECIAL_FUNCTION, 0}, // MUFU
    {0x109, 0x109, PTX_CLASS_LOGIC, 0},            // POPC
    {0x119, 0x119, PTX_CLASS_MOVE, 0},             // S2R
    {0x11a, 0x11d, PTX_CLASS_SYNC, 0},             // DEPBAR ENDCOLLECTIVE B2R BAR
    {0x13f, 0x140, PTX_CLASS_CACHE, 0},            // CCTL
    {0x141, 0x15c, PTX_CLASS_CONTROL, 0},          // BSYNC BREAK CALL BSSY BRA BRX EXIT RET BMOV
    {0x148, 0x148, PTX_CLASS_SYNC, 0},             // WARPSYNC
    {0x160, 0x174, PTX_CLASS_TEXTURE, 0},          // TEX TLD4 TLD TMML TXD TXQ
    {0x17e, 0x184, PTX_CLASS_LOAD, 0},             // LD LDG LDC LDL LDS
    {0x17f, 0x17f, PTX_CLASS_STORE, 0},            // STG
    {0x185, 0x188, PTX_CLASS_STORE, 0},            // ST STG STL STS
    {0x189, 0x189, PTX_CLASS_WARP, 0},             // SHFL
    {0x18a, 0x18e, PTX_CLASS_ATOMIC, 0},           // ATOM ATOMS RED
    {0x18f, 0x191, PTX_CLASS_CACHE, 0},            // CCTL CCTLL CCTLT
    {0x192, 0x192, PTX_CLASS_SYNC, 0},             // MEMBAR
    {0x193, 0x1a0, PTX_CLASS_TEXTURE, 0},          // SUATOM SULD SUST SURED
    {0x1a1, 0x1a1, PTX_CLASS_WARP, 0},             // MATCH
    {0x1a2, 0x1a9, PTX_CLASS_ATOMIC, 0},           // ATOM ATOMG REDG
    {0x1a7, 0x1a7, PTX_CLASS_SYNC, 0},             // SYNCS
    {0x1ab, 0x1ab, PTX_CLASS_SYNC, 0},             // ERRBAR
    {0x1ac, 0x1ac, PTX_CLASS_LOAD, 0},             // LDCU
    {0x1ae, 0x1bc, PTX_CLASS_ASYNC_COPY, 0},       // LDGSTS LDGDEPBAR UTMALDG UTMASTG UBLKCP
    {0x1b0, 0x1b2, PTX_CLASS_SYNC, 0},             // ARRIVES SYNCS
    {0x1b3, 0x1b3, PTX_CLASS_TEXTURE, 0},          // SUQUERY
    {0x1bd, 0x1bd, PTX_CLASS_STORE, 0},            // STAS
    {0x1be, 0x1be, PTX_CLASS_ATOMIC, 0},           // REDAS
    {0x1c2, 0x1c3, PTX_CLASS_MOVE, 0},             // R2UR S2UR
    {0x1c4, 0x1c4, PTX_CLASS_WARP, 0},             // REDUX
    {0x1c5, 0x1c7, PTX_CLASS_SYNC, 0},             // WARPGROUP FENCE UCGABAR
    {0x1e3, 0x1f3, PTX_CLASS_MATRIX, 0},           // UTCHMMA LDTM STTM HGMMA
};

bool sass_classes_init(sass_classes *classes, image_arch arch) {
  if (arch.sm < FIRST_KNOWN_SM || arch.sm > LAST_KNOWN_SM) return false;
  memset(classes->of_opcode, PTX_CLASS_OTHER, sizeof classes->of_opcode);
  for (size_t i = 0; i < COUNT_OF(ranges); i++) {
    const opcode_range *range = &ranges[i];
    if (arch.sm >= range->from_sm)
      memset(classes->of_opcode + range->first, (int)range->kind, range->last - range->first + 1U);
  }
  classes->of_opcode[OPCODE_NOP] = PTX_CLASS_COUNT;
  return true;
}

instruction_mix sass_count(const sass_classes *classes, const uint8_t *code, size_t size) {
  // Instructions come in runs of one class. Taking turns among tallies keeps each addition from
  // waiting for the one before.
  enum { TALLIES = 4 };
  uint32_t tallies[TALLIES][PTX_CLASS_COUNT + 1] = {0};
  for (size_t i = 0; i < size / INSTRUCTION_BYTES; i++)
    tallies[i % TALLIES]
           [classes->of_opcode[bytes_u16(code + i * INSTRUCTION_BYTES) % SASS_OPCODE_COUNT]]++;
  instruction_mix mix = {0};
  for (size_t kind = 0; kind < PTX_CLASS_COUNT; kind++)
    for (size_t tally = 0; tally < TALLIES; tally++) mix.counts[kind] += tallies[tally][kind];
  return mix;
}
