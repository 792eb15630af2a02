// Key bundles for the multi-bit blind rotation (Joye and Paillier, 2022), which handles four mask
// words in each step. A job's key for a step is the sum of 16 keys, one for each subset of those
// words. Each is multiplied by X to the power of its subset's sum. A work-item holds one position
// of one row of all 16 keys, and loops over the jobs.
#ifndef TFHE_KEY_BUNDLE_H
#define TFHE_KEY_BUNDLE_H

#include "cl/common/bit_reverse.cl"
#include "cl/tfhe/blind_rotation.cl"

#define SUBSETS 16

// The table of sines covers 5/4 of a period, so that a cosine lies at a fixed distance from its
// sine. The exponents of 16 neighbouring work-items differ by multiples of 256, so padding after
// every 256 entries avoids bank conflicts.
#define SINE_COUNT (5 * 4 * 257)
#define COSINE_DISTANCE (4 * 257)

KERNEL void tfhe_bundle(GLOBAL const Words4 *switched, GLOBAL const Complex *keys,
                        GLOBAL const Complex *twiddles, u64 first_step, u64 steps,
                        GLOBAL Complex *bundles, u64 jobs) {
    u32 id = get_global_id(0), step = min(id / (2 * POINTS), (u32)steps - 1), row = id / POINTS % 2;
    // Positions are permuted among 16 work-items, so that neighbours store to neighbouring
    // addresses.
    u32 position = id % POINTS / 16 * 16 + id % 4 * 4 + id / 4 % 4,
        exponent = (1 + 4 * bit_reverse(position, 10)) << 20;
    u32 offset = ROTATION_THREADS * (position / 512 * 16 + position % 4 * 4 + 2 * row) +
                 position / 4 % ROTATION_THREADS;
    Complex subset_keys[SUBSETS][2];
    UNROLLED for (u64 i = 0; i < (u64)2 * SUBSETS; i++) {
        subset_keys[i / 2][i % 2] = keys[((first_step + step) * SUBSETS + i / 2) * GGSW_SIZE +
                                         offset + i % 2 * ROTATION_THREADS];
    }
    // Copying the sines here overlaps with the loads of the keys.
    LOCAL_ARRAY double __attribute__((aligned(16))) sines[SINE_COUNT];
    _Pragma("unroll 14") for (u32 i = 2 * get_local_id(0); i < SINE_COUNT;
                              i += 2 * get_local_size(0)) {
        Complex two = twiddles[SINES + i / 2];
        sines[i] = two.re;
        sines[i + 1] = two.im;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id >= steps * 2 * POINTS) {
        return;
    }
    switched += first_step + step;
    bundles += step * GGSW_SIZE + offset;
    Words4 next = *switched;
    ROLLED for (u32 job = 1; job <= (u32)jobs; job++, bundles += steps * GGSW_SIZE) {
        Words4 mask = next;
        next = switched[(u64)min(job, (u32)jobs - 1) * SWITCHED_VECTORS];
        Complex first = subset_keys[0][0], second = subset_keys[0][1];
        UNROLLED for (u32 subset = 1; subset < SUBSETS; subset++) {
            u32 sum = 0;
            UNROLLED for (u32 word = 0; word < 4; word++) {
                sum += subset >> (3 - word) & 1 ? mask.words[word] : 0;
            }
            u32 angle = switch_modulus(sum) * exponent, index = (angle >> 20) + (angle >> 28);
            Complex monomial = {sines[index + COSINE_DISTANCE], sines[index]};
            first = complex_mad(first, monomial, subset_keys[subset][0]);
            second = complex_mad(second, monomial, subset_keys[subset][1]);
        }
        bundles[0] = first;
        bundles[ROTATION_THREADS] = second;
    }
}

#endif
