// Poseidon2's integer arithmetic in a 31-bit field, with the interface that permutation.cl
// describes. A 32-bit word has no room for lazy reduction, so every sum is reduced.
#ifndef HASH_POSEIDON2_WORD31_H
#define HASH_POSEIDON2_WORD31_H

#include "cl/hash/poseidon2/word31_sbox.cl"

typedef fe Lazy;

#define lazy_from_element(a) (a)
#define lazy_to_element(a) (a)
#define lazy_reduce(a) (a)
#define lazy_make_positive(a) (a)
#define lazy_add fe_add

FUNCTION fe lazy_mad(fe a, i32 factor, fe addend) {
    i32 size = factor < 0 ? -factor : factor;
    fe twice = fe_add(a, a);
    fe multiple = size == 1 ? a : size == 2 ? twice : fe_add(twice, size == 3 ? a : twice);
    return factor < 0 ? fe_sub(addend, multiple) : fe_add(addend, multiple);
}

// Modulo p, the inverse of 2^bits is -(p - 1) / 2^bits. That is an integer, because 2^bits divides
// p - 1.
FUNCTION fe lazy_shift_add(fe a, i32 sign, u32 bits, fe addend) {
    fe negated = (a & ((1U << bits) - 1)) * (SMALL_MODULUS >> bits) - (a >> bits);
    return lazy_mad(add_modulus_if_negative(negated), -sign, addend);
}

FUNCTION fe lazy_sbox(fe a, u64 addend) {
    return add_modulus_if_negative(sbox(a, addend) - SMALL_MODULUS);
}

#endif
