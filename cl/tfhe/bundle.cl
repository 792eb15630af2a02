// A multi-bit step's key for each job: the sum of 16 keys, each times the monomial for one subset
// of four mask words. A work-item holds one place of one row of all 16, and goes through the jobs.
#ifndef TFHE_BUNDLE_H
#define TFHE_BUNDLE_H

#include "cl/tfhe/bootstrap.cl"

#define SUBSETS 16

FUNCTION u32 reversed_five(u32 bits) {
    return (bits & 1) << 4 | (bits & 2) << 2 | (bits & 4) | (bits & 8) >> 2 | (bits & 16) >> 4;
}

// 32 neighbours' exponents differ by multiples of 128. ROOTS has such powers side by side.
KERNEL void tfhe_bundle(GLOBAL const Quad *switched, GLOBAL const Complex *keys,
                        GLOBAL const Complex *twiddles, u64 first_step, u64 steps,
                        GLOBAL Complex *bundles, u64 jobs) {
    u32 id = get_global_id(0), step = id / (2 * POINTS), row = id / POINTS % 2;
    if (step >= steps) {
        return;
    }
    u32 place = id / 32 % 32 * 32 + reversed_five(id % 32),
        exponent = 1 + 4 * (id % 32 * 32 + reversed_five(id / 32 % 32));
    u32 offset = TEAM * (place / 512 * 16 + place % 4 * 4 + 2 * row) + place / 4 % TEAM;
    Complex held[SUBSETS][2];
    UNROLLED for (u64 i = 0; i < (u64)2 * SUBSETS; i++) {
        held[i / 2][i % 2] =
            keys[((first_step + step) * SUBSETS + i / 2) * STEP_KEY + offset + i % 2 * TEAM];
    }
    switched += first_step + step;
    bundles += step * STEP_KEY + offset;
    Quad next = *switched;
    ROLLED for (u32 job = 1; job <= (u32)jobs; job++, bundles += steps * STEP_KEY) {
        Quad mask = next;
        next = switched[(u64)min(job, (u32)jobs - 1) * SWITCHED_QUADS];
        Complex first = held[0][0], second = held[0][1];
        UNROLLED for (u32 subset = 1; subset < SUBSETS; subset++) {
            u32 sum = 0;
            UNROLLED for (u32 word = 0; word < 4; word++) {
                sum += subset >> (3 - word) & 1 ? mask.words[word] : 0;
            }
            u32 power = switch_modulus(sum) * exponent;
            Complex monomial = (twiddles + ROOTS)[power % 128 * 32 + power / 128 % 32];
            first = plus_product(first, monomial, held[subset][0]);
            second = plus_product(second, monomial, held[subset][1]);
        }
        bundles[0] = first;
        bundles[TEAM] = second;
    }
}

#endif
