// Computes the twiddle factors of each block of a pass of columns.cl, in Montgomery form and in the
// order that it reads them. There can be as many as the matrix has rows, so computing them on the
// device is faster than uploading them.
#include "cl/common/bit_reverse.cl"
#include "cl/field/power.cl"

// `generators` holds a scale, a shift and a root. Factor j of block b is
// scale * (shift * root^bit_reverse(b))^j. A work-item makes those of one row of one block.
KERNEL void ntt_twiddles(GLOBAL const stored_fe *generators, GLOBAL stored_fe *twiddles,
                         u64 log_blocks, u64 log_rows, u64 log_radix, u64 run_length) {
    u64 block = get_global_id(0) >> log_rows;
    u32 row = (u32)get_global_id(0) & ((1U << log_rows) - 1), run = (u32)run_length;
    if (block >> log_blocks != 0) {
        return;
    }
    u32 exponent = bit_reverse((u32)block, (u32)log_blocks);
    fe base = fe_mul_power(generators[1], generators[2], exponent);
    fe factor = fe_mul_power(generators[0], base, row);
    fe ratio = fe_mul_power(base, base, (1U << log_rows) - 1);
    twiddles += (block << (log_rows + log_radix)) + row * run;
    ROLLED for (u32 i = 0; i < 1U << log_radix; i++) {
        twiddles[((i & ~(run - 1)) << log_rows) + (i & (run - 1))] = factor;
        factor = fe_mul(factor, ratio);
    }
}
