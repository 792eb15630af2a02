// Poseidon2's S-box in a field of 31 bits. The state is in Montgomery form. Round constants are
// signed, and at most p / 2 in size.
#ifndef HASH_POSEIDON2_WORD31_SBOX_H
#define HASH_POSEIDON2_WORD31_SBOX_H

#include "cl/field/element.cl"

// The signed Montgomery product (Seiler, 2018), on words in two's complement. For factors of up to
// p + 2^18 in size, it is below p in size, so a chain of products needs no corrections.
FUNCTION fe signed_product(fe a, fe b) {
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
#if LANES == 1
#define sign_extend(word) ((i64)(i32)(word))
#else
#define sign_extend(word) (as_signed_lanes((word) << 32) >> 32)
#endif
    signed_lanes product = sign_extend(a) * sign_extend(b);
    signed_lanes quotient = sign_extend((fe)as_unsigned_lanes(product) * (u32)NEGATIVE_INVERSE);
    return (fe)as_unsigned_lanes((product + quotient * (i32)SMALL_MODULUS) >> 32);
#endif
}

// The operand and the result are signed, as for signed_product.
FUNCTION fe signed_sbox(fe x) {
    fe square = signed_product(x, x), cube = signed_product(square, x);
    return SBOX_DEGREE == 7 ? signed_product(cube, signed_product(square, square)) : cube;
}

#endif
