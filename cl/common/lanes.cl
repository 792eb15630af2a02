// SIMD lanes. A `lanes64` holds one 64-bit word from each of LANES independent items. On a GPU it
// is a plain word. On a processor it is a vector, because the compiler does not vectorise across
// work-items by itself.
#ifndef COMMON_LANES_H
#define COMMON_LANES_H

#include "cl/dialect.cl"

// The type of the words in memory.
#ifndef STORED_WORD
#define STORED_WORD u64
#endif

#if LANES == 1
typedef u64 lanes64;
typedef i64 signed_lanes;
#define as_signed_lanes(value) ((i64)(value))
#define as_unsigned_lanes(value) ((u64)(value))
#define FIRST_LANE(value) (value)

FUNCTION lanes64 lanes_gather(GLOBAL const STORED_WORD *first, u64 stride, u32 valid) {
    return *first;
}

FUNCTION void lanes_scatter(GLOBAL STORED_WORD *first, u64 stride, u32 valid, lanes64 value) {
    *first = (STORED_WORD)value;
}
#else
typedef JOIN(ulong, LANES) lanes64;
typedef JOIN(long, LANES) signed_lanes;
#define as_signed_lanes JOIN(as_long, LANES)
#define as_unsigned_lanes JOIN(as_ulong, LANES)
#define FIRST_LANE(value) (value).s0

// Loads lane i from first[i * stride]. Lanes from `valid` (1 to LANES) on repeat the last valid
// one, so that no read leaves the buffer.
FUNCTION lanes64 lanes_gather(GLOBAL const STORED_WORD *first, u64 stride, u32 valid) {
    if (stride == 1 && valid == LANES) {
        return JOIN(convert_ulong, LANES)(JOIN(vload, LANES)(0, first));
    }
    u64 words[LANES];
    ROLLED for (u32 lane = 0; lane < LANES; lane++) {
        words[lane] = first[min(lane, valid - 1) * stride];
    }
    return JOIN(vload, LANES)(0, words);
}

FUNCTION void lanes_scatter(GLOBAL STORED_WORD *first, u64 stride, u32 valid, lanes64 value) {
    u64 words[LANES];
    JOIN(vstore, LANES)(value, 0, words);
    if (stride == 1 && valid == LANES) {
        UNROLLED for (u32 lane = 0; lane < LANES; lane++) {
            first[lane] = (STORED_WORD)words[lane];
        }
        return;
    }
    ROLLED for (u32 lane = 0; lane < valid; lane++) {
        first[lane * stride] = (STORED_WORD)words[lane];
    }
}
#endif

#endif
