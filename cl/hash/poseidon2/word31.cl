// Poseidon2's arithmetic in a field of 31 bits, as permutation.cl specifies it. The state is in
// Montgomery form. Round constants are signed, and at most p / 2 in size.
#ifndef HASH_POSEIDON2_WORD31_H
#define HASH_POSEIDON2_WORD31_H

#include "cl/hash/poseidon2/limb.cl"

#if LANES == 1
typedef i32 signed_word;
#define low_word(value) ((i32)(value))
#else
typedef signed_lanes signed_word;
#define low_word(value) (as_signed_lanes((value) << 32) >> 32)
#endif

FUNCTION Lazy lazy_from_element(fe a) {
    Lazy lazy = {{limb_from_word(a)}};
    return lazy;
}

// A residue of little over p / 2 in size.
FUNCTION signed_word centred_residue(Lazy a) {
    fe quotient = (fe)limb_to_word(limb_quotient(a.limbs[0], SMALL_MODULUS));
    return low_word((fe)limb_to_word(a.limbs[0]) - quotient * SMALL_MODULUS);
}

FUNCTION fe lazy_to_element(Lazy a) {
    return add_modulus_if_negative((fe)as_unsigned_lanes((signed_lanes)centred_residue(a)));
}

FUNCTION Lazy lazy_reduce(Lazy a) {
    a.limbs[0] =
        limb_mad(limb_quotient(a.limbs[0], SMALL_MODULUS), -(i64)SMALL_MODULUS, a.limbs[0]);
    return a;
}

FUNCTION Lazy lazy_make_positive(Lazy a) {
    a.limbs[0] += limb_from_word((u64)SMALL_MODULUS << 12);
    return a;
}

// 1 / 2^bits is -(p - 1) / 2^bits, which is an integer.
FUNCTION Lazy lazy_shift_add(Lazy a, i32 sign, u32 bits, Lazy addend) {
    limb quotient = limb_shift(a.limbs[0], bits);
    limb remainder = limb_mad(quotient, -(1L << bits), a.limbs[0]);
    a.limbs[0] = limb_mad(remainder, -sign * (i64)(SMALL_MODULUS >> bits),
                          limb_mad(quotient, sign, addend.limbs[0]));
    return a;
}

// The signed Montgomery product (Seiler, 2018). For factors of up to p + 2^18 in size, it is below
// p in size, so a chain of products needs no corrections.
FUNCTION signed_word signed_product(signed_word a, signed_word b) {
#if USE_PTX
    // From C, NVIDIA's compiler makes several unsigned products of each signed one.
    asm("{ .reg .s32 low, high, quotient; .reg .s64 product;"
        "mul.wide.s32 product, %0, %1;"
        "mov.b64 {low, high}, product;"
        "mul.lo.s32 quotient, low, %2;"
        "mad.lo.cc.s32 low, quotient, %3, low;"
        "madc.hi.s32 %0, quotient, %3, high; }"
        : "+r"(a)
        : "r"(b), "n"((i32)NEGATIVE_INVERSE), "n"((i32)SMALL_MODULUS));
    return a;
#else
    signed_lanes product = (signed_lanes)a * b;
    signed_word quotient = low_word((fe)as_unsigned_lanes(product) * (u32)NEGATIVE_INVERSE);
    return (signed_word)((product + (signed_lanes)quotient * (i32)SMALL_MODULUS) >> 32);
#endif
}

FUNCTION Lazy lazy_sbox(Lazy a, u64 round_constant) {
    signed_word x = centred_residue(a) + (i32)round_constant;
    signed_word square = signed_product(x, x), power = signed_product(square, x);
    if (SBOX_DEGREE == 7) {
        power = signed_product(power, signed_product(square, square));
    }
    return lazy_from_element((fe)as_unsigned_lanes((signed_lanes)power) + SMALL_MODULUS);
}

#endif
