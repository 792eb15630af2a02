// The Poseidon2 permutation (Grassi, Khovratovich and Schofnegger, 2023), with Plonky3's matrices.
//
// The round constants of most full rounds are multiplied by the inverse of the linear layer, and
// are added in the S-boxes before that layer, where a multiply-add takes them for free. So the
// table has WIDTH such addends for each of the 8 full rounds, then the WIDTH constants of rounds 0
// and 4, and then one constant for each partial round.
//
// The linear layers work on a `Lazy`, which need not be reduced. Each arithmetic defines:
//   lazy_from_element(a), lazy_to_element(a)
//   lazy_add(a, b), lazy_mad(a, factor, addend)   for a constant factor from -4 to 4
//   lazy_shift_add(a, sign, bits, addend)         sign * a / 2^bits + addend
//   lazy_sbox(a, addend)                          a^d + addend, in limbs below 2^33; NO_ADDEND is 0
//   lazy_reduce(a)                                the same element, in limbs of about 32 bits
//   lazy_make_positive(a)                         the same element, from limbs below 2^42 in size
// lazy_to_element and lazy_sbox take no negative limbs.
#ifndef HASH_POSEIDON2_PERMUTATION_H
#define HASH_POSEIDON2_PERMUTATION_H

#include "cl/hash/state.cl"

#if FIELD_BITS == 64
#include "cl/hash/poseidon2/goldilocks.cl"
#elif FP64_LIMBS
#include "cl/hash/poseidon2/word31_fp64.cl"
#else
#include "cl/hash/poseidon2/word31.cl"
#endif

#define SLICE_ELEMENTS WIDTH
#define FULL_ROUNDS 8

// The diagonal's entries are at most 4, so this many partial rounds add 8 bits to a limb.
#define ROUNDS_PER_REDUCTION 4

// A partial round in a 31-bit field is so short that the loop and the loads of constants take a
// noticeable part of its time.
#if USE_PTX && FIELD_BITS < 32
#define PARTLY_UNROLLED _Pragma("unroll 4")
#else
#define PARTLY_UNROLLED ROLLED
#endif

// Multiplies each block of four elements by the circulant matrix (2 3 1 1). It then adds to each
// element the sum of those at the same position in all blocks. A limb grows by less than 6 bits.
FUNCTION void external_layer(Lazy *state) {
    Lazy sums[4];
    UNROLLED for (u32 block = 0; block < WIDTH; block += 4) {
        Lazy *x = state + block;
        Lazy front = lazy_add(x[0], x[1]), back = lazy_add(x[2], x[3]), all = lazy_add(front, back);
        Lazy with_second = lazy_add(all, x[1]), with_fourth = lazy_add(all, x[3]);
        x[1] = lazy_mad(x[2], 2, with_second);
        x[3] = lazy_mad(x[0], 2, with_fourth);
        x[0] = lazy_add(with_second, front);
        x[2] = lazy_add(with_fourth, back);
        UNROLLED for (u32 i = 0; i < 4; i++) {
            sums[i] = block == 0 ? x[i] : lazy_add(sums[i], x[i]);
        }
    }
    EACH_SLICE_ELEMENT(i) {
        state[i] = lazy_add(state[i], sums[i % 4]);
    }
}

FUNCTION Lazy add_constant(Lazy a, u64 round_constant) {
    return lazy_add(lazy_make_positive(a), lazy_from_element(fe_small(round_constant)));
}

// In each round, the internal matrix replaces element i with the sum of all elements, plus element
// i times factors[i] / 2^shifts[i]. Where the shift is not 0, the factor is 1 or -1.
FUNCTION void partial_rounds(Lazy *state, TABLE u64 *constants) {
    const i32 factors[WIDTH] = {DIAGONAL_FACTORS};
    const u32 shifts[WIDTH] = {DIAGONAL_SHIFTS};
    PARTLY_UNROLLED for (u32 round = 0; round < PARTIAL_ROUNDS; round++) {
        if (round % ROUNDS_PER_REDUCTION == 0) {
            UNROLLED for (u32 i = 1; i < WIDTH; i++) {
                if (factors[i] * factors[i] > 1) {
                    state[i] = lazy_reduce(state[i]);
                }
            }
        }
        state[0] = lazy_sbox(add_constant(state[0], constants[round]), NO_ADDEND);
        Lazy sum = state[1];
        UNROLLED for (u32 i = 2; i <= WIDTH; i++) {
            sum = lazy_add(sum, state[i % WIDTH]);
        }
        sum = lazy_reduce(sum);
        EACH_SLICE_ELEMENT(i) {
            state[i] = shifts[i] == 0 ? lazy_mad(state[i], factors[i], sum)
                                      : lazy_shift_add(state[i], factors[i], shifts[i], sum);
        }
    }
}

FUNCTION void poseidon2_permute(fe *elements, TABLE u64 *table) {
    Lazy state[WIDTH];
    EACH_SLICE_ELEMENT(i) {
        state[i] = lazy_from_element(elements[i]);
    }
    external_layer(state);
    EACH_SLICE_ELEMENT(i) {
        state[i] = lazy_add(state[i], lazy_from_element(fe_small(table[FULL_ROUNDS * WIDTH + i])));
    }
    ROLLED for (u32 round = 0; round < FULL_ROUNDS; round++) {
        if (round == FULL_ROUNDS / 2) {
            partial_rounds(state, table + (FULL_ROUNDS + 2) * WIDTH);
            EACH_SLICE_ELEMENT(i) {
                state[i] = add_constant(state[i], table[(FULL_ROUNDS + 1) * WIDTH + i]);
            }
        }
        EACH_SLICE_ELEMENT(i) {
            state[i] = lazy_sbox(state[i], table[round * WIDTH + i]);
        }
        external_layer(state);
    }
    EACH_SLICE_ELEMENT(i) {
        elements[i] = lazy_to_element(state[i]);
    }
}

#endif
