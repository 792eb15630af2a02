// Poseidon2's arithmetic in a 31-bit field, with the interface that permutation.cl describes. The
// linear layers hold each element in one FP64 limb of limb.cl.
#ifndef HASH_POSEIDON2_WORD31_FP64_H
#define HASH_POSEIDON2_WORD31_FP64_H

#include "cl/hash/poseidon2/limb.cl"
#include "cl/hash/poseidon2/word31_sbox.cl"

FUNCTION Lazy lazy_from_element(fe a) {
    Lazy lazy = {{limb_from_word(a)}};
    return lazy;
}

// a / p, rounded to the nearest integer.
FUNCTION limb modulus_quotient(Lazy a) {
    return fma(a.limbs[0], 1.0 / SMALL_MODULUS, 0.0);
}

// The residue modulo p whose absolute value is at most (p + 1) / 2, in two's complement.
FUNCTION fe centred_residue(Lazy a) {
    return (fe)limb_to_word(a.limbs[0]) - (fe)limb_to_word(modulus_quotient(a)) * SMALL_MODULUS;
}

FUNCTION fe lazy_to_element(Lazy a) {
    return add_modulus_if_negative(centred_residue(a));
}

FUNCTION Lazy lazy_reduce(Lazy a) {
    a.limbs[0] = limb_mad(modulus_quotient(a), -(i64)SMALL_MODULUS, a.limbs[0]);
    return a;
}

FUNCTION Lazy lazy_make_positive(Lazy a) {
    a.limbs[0] += limb_from_word((u64)SMALL_MODULUS << 12);
    return a;
}

// Modulo p, the inverse of 2^bits is -(p - 1) / 2^bits. That is an integer, because 2^bits divides
// p - 1.
FUNCTION Lazy lazy_shift_add(Lazy a, i32 sign, u32 bits, Lazy addend) {
    limb quotient = limb_shift(a.limbs[0], bits);
    limb remainder = limb_mad(quotient, -(1L << bits), a.limbs[0]);
    a.limbs[0] = limb_mad(remainder, -sign * (i64)(SMALL_MODULUS >> bits),
                          limb_mad(quotient, sign, addend.limbs[0]));
    return a;
}

FUNCTION Lazy lazy_sbox(Lazy a, u64 addend) {
    return lazy_from_element(sbox(centred_residue(a), addend));
}

#endif
