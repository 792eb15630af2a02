// Poseidon2's arithmetic in Goldilocks, with the interface that permutation.cl describes. Below, w
// is 2^32, so that w^2 = w - 1 modulo p.
//
// The state is canonical, although products are Montgomery products. A 7th power is then divided by
// R^6, which is 1 for R = 2^64.
#ifndef HASH_POSEIDON2_GOLDILOCKS_H
#define HASH_POSEIDON2_GOLDILOCKS_H

#include "cl/hash/poseidon2/limb.cl"

FUNCTION Lazy lazy_from_element(fe a) {
    Lazy lazy = {{limb_from_word(a & GL_EPSILON), limb_from_word(a >> 32)}};
    return lazy;
}

FUNCTION fe lazy_to_element(Lazy a) {
    return gl_from_halves(limb_to_word(a.limbs[0]), limb_to_word(a.limbs[1]));
}

FUNCTION Lazy lazy_reduce(Lazy a) {
    limb carry = limb_shift(a.limbs[0], 32), high = a.limbs[1] + carry;
    limb excess = limb_shift(high, 32);
    Lazy reduced = {{limb_mad(carry, -(1L << 32), a.limbs[0]) - excess,
                     limb_mad(excess, 1 - (1L << 32), high)}};
    return reduced;
}

// Adds 2^12 * p, written as p = (w + 1) + (w - 2) * w so that both limbs grow.
FUNCTION Lazy lazy_make_positive(Lazy a) {
    Lazy multiple = {{limb_from_word(0x100000001UL << 12), limb_from_word(0xfffffffeUL << 12)}};
    return lazy_add(a, multiple);
}

// Each limb is divided by 2^bits. The remainders are multiplied by the inverse of 2^bits modulo p,
// which is c - c * w for c = w / 2^bits.
FUNCTION Lazy lazy_shift_add(Lazy a, i32 sign, u32 bits, Lazy addend) {
    Lazy quotient = {{limb_shift(a.limbs[0], bits), limb_shift(a.limbs[1], bits)}};
    Lazy remainder = lazy_mad(quotient, -(1 << bits), a), sum = lazy_mad(quotient, sign, addend);
    i64 factor = sign * (1L << (32 - bits));
    sum.limbs[0] = limb_mad(remainder.limbs[0] + remainder.limbs[1], factor, sum.limbs[0]);
    sum.limbs[1] = limb_mad(remainder.limbs[0], -factor, sum.limbs[1]);
    return sum;
}

#define NO_ADDEND 0

FUNCTION Lazy lazy_sbox(Lazy a, u64 addend) {
    gl x = lazy_to_element(a), square = gl_sqr(x),
       power = gl_mul(gl_sqr(square), gl_mul(square, x));
    return lazy_add(lazy_from_element(power), lazy_from_element((gl)addend));
}

#endif
