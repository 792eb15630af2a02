// A work-item's table of powers. With SECRET_EXPONENT, a look-up reads every entry and keeps one,
// so that no address depends on the exponent.
#ifndef FIXNUM_MONTGOMERY_TABLE_H
#define FIXNUM_MONTGOMERY_TABLE_H

#include "cl/common/constant_time.cl"
#include "cl/fixnum/montgomery/product.cl"

#define TABLE_ENTRIES (1U << WINDOW)

#if SECRET_EXPONENT && LANES == 1
// All work-items read the same entry at once. So the tables of this many neighbours are
// interleaved, and their loads coalesce.
#define INTERLEAVED_TABLES 32

#define ENTRY_WORDS (LIMBS * (LIMB_FP64 ? 2 : 1))
#define UNIT_WORDS (ENTRY_WORDS % 4 == 0 ? 4 : 2 - ENTRY_WORDS % 2)
#define ENTRY_UNITS (ENTRY_WORDS / UNIT_WORDS)
#define EACH_UNIT(i) EACH_LIMB(i) if ((i) < ENTRY_UNITS)

// What one load moves.
typedef struct __attribute__((aligned(4 * UNIT_WORDS))) {
    u32 words[UNIT_WORDS];
} TableUnit;

typedef union {
    limb limbs[LIMBS];
    TableUnit units[ENTRY_UNITS];
} TableEntry;

FUNCTION GLOBAL TableUnit *own_table(GLOBAL TableUnit *tables) {
    u64 place = get_global_id(0) % INTERLEAVED_TABLES;
    return tables + (get_global_id(0) - place) * TABLE_ENTRIES * ENTRY_UNITS + place;
}

FUNCTION void store_entry(GLOBAL TableUnit *table, u32 index, const limb *limbs) {
    TableEntry entry;
    EACH_LIMB(i) {
        entry.limbs[i] = limbs[i];
    }
    EACH_UNIT(i) {
        table[(index * ENTRY_UNITS + i) * INTERLEAVED_TABLES] = entry.units[i];
    }
}

// The tables of wider numbers do not fit a compute unit's cache. Their scans alternate in
// direction, so that each starts with the entries that the last one left there.
#define ALTERNATES (LIMBS > 10)

// `turn` goes up or down by one with each look-up.
FUNCTION void load_entry(limb *out, GLOBAL const TableUnit *table, lanes64 index, u32 turn) {
    TableEntry kept;
    u32 reversal = ALTERNATES ? turn % 2 * (TABLE_ENTRIES - 1) : 0;
    EACH_LIMB(i) {
        kept.limbs[i] = 0;
    }
    // With more entries in flight, narrow numbers would spill registers.
    _Pragma("unroll 2") for (u32 done = 0; done < TABLE_ENTRIES; done++) {
        u32 entry = done ^ reversal, mask = mask_of((u32)index == entry);
        EACH_UNIT(i) {
            TableUnit unit = table[(entry * ENTRY_UNITS + i) * INTERLEAVED_TABLES];
            UNROLLED for (u32 word = 0; word < UNIT_WORDS; word++) {
                kept.units[i].words[word] |= unit.words[word] & mask;
            }
        }
    }
    EACH_LIMB(i) {
        out[i] = kept.limbs[i];
    }
}
#else
// A whole entry. It is aligned, so that it moves 16 bytes at a time.
typedef struct __attribute__((aligned(16))) {
    limb limbs[LIMBS];
} TableUnit;

FUNCTION GLOBAL TableUnit *own_table(GLOBAL TableUnit *tables) {
    return tables + get_global_id(0) * TABLE_ENTRIES;
}

FUNCTION void store_entry(GLOBAL TableUnit *table, u32 index, const limb *limbs) {
    TableUnit entry;
    EACH_LIMB(i) {
        entry.limbs[i] = limbs[i];
    }
    table[index] = entry;
}

// Each SIMD lane may need a different entry, so a vector reads them all even for public exponents.
FUNCTION void load_entry(limb *out, GLOBAL const TableUnit *table, lanes64 index, u32 turn) {
#if LANES == 1 || SLIDING_WINDOWS
    TableUnit entry = table[FIRST_LANE(index)];
    EACH_LIMB(i) {
        out[i] = entry.limbs[i];
    }
#else
    EACH_LIMB(i) {
        out[i] = (limb)0;
    }
    for (u64 entry = 0; entry < TABLE_ENTRIES; entry++) {
        // This hides the mask from the compiler, as mask_of does.
        volatile lanes64 hidden = JOIN(as_ulong, LANES)(index == entry);
        lanes64 mask = hidden;
        EACH_LIMB(i) {
            out[i] |= table[entry].limbs[i] & mask;
        }
    }
#endif
}
#endif

#endif
