// Cooley-Tukey transforms of up to RADIX elements, in the registers of one work-item.
#ifndef NTT_REGISTERS_H
#define NTT_REGISTERS_H

#include "cl/common/bit_reverse.cl"
#include "cl/ntt/butterfly.cl"

// Where a work-item's RADIX values lie in memory, in elements: the offset of the first, and the
// step from each to the next.
typedef struct {
    u64 start, step;
} Placement;

// Treats RADIX elements as interleaved transforms of 2^log_size elements each, and does them all.
// Input and output are in natural order.
FUNCTION void transform_registers(fe *elements, u32 log_size, GLOBAL const stored_fe *roots) {
    u32 count = RADIX >> log_size;
    Unreduced sorted[RADIX];
    UNROLLED for (u32 i = 0; i < RADIX; i++) {
        sorted[i] =
            to_unreduced(elements[bit_reverse(i / count, log_size) * count + i % count], i < count);
    }
    UNROLLED for (u32 stage = 0; stage < LOG_RADIX; stage++) {
        UNROLLED for (u32 i = 0; i < RADIX; i++) {
            u32 distance = count << stage;
            if (stage < log_size && !(i & distance)) {
                u32 power = (i % distance / count) * (RADIX / 2 >> stage);
                butterfly(&sorted[i], &sorted[i + distance], power, roots);
            }
        }
    }
    UNROLLED for (u32 i = 0; i < RADIX; i++) {
        elements[i] = from_unreduced(sorted[i]);
    }
}

#endif
