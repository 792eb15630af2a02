// The bit-reversal permutation of row numbers.
#ifndef COMMON_BIT_REVERSE_H
#define COMMON_BIT_REVERSE_H

#include "cl/dialect.cl"

// `index` is below 2^bits, and `bits` is at most 32.
FUNCTION u32 bit_reverse(u32 index, u32 bits) {
    index = (index >> 1 & 0x55555555U) | (index & 0x55555555U) << 1;
    index = (index >> 2 & 0x33333333U) | (index & 0x33333333U) << 2;
    index = (index >> 4 & 0x0f0f0f0fU) | (index & 0x0f0f0f0fU) << 4;
    index = (index >> 8 & 0x00ff00ffU) | (index & 0x00ff00ffU) << 8;
    index = index >> 16 | index << 16;
    return (u32)((u64)index << bits >> 32);
}

#endif
