// Poseidon2's S-box in a field of 31 bits. The state is in Montgomery form.
#ifndef HASH_POSEIDON2_WORD31_SBOX_H
#define HASH_POSEIDON2_WORD31_SBOX_H

#include "cl/field/element.cl"

#if LANES == 1
#define sign_extend(word) ((i64)(i32)(word))
#else
#define sign_extend(word) (as_signed_lanes((word) << 32) >> 32)
#endif

// Computes (a * b + addend) / R by signed Montgomery reduction (Seiler, 2018), on words in two's
// complement. If a and b are from -p to p, the result differs from addend / R by less than p. So a
// chain of products needs no corrections.
FUNCTION fe signed_mad(fe a, fe b, u64 addend) {
#if USE_PTX
    // From C, NVIDIA's compiler makes several unsigned products of each signed one.
    asm("{ .reg .s32 low, high, quotient;"
        "mad.lo.cc.s32 low, %0, %1, %2;"
        "madc.hi.s32 high, %0, %1, %3;"
        "mul.lo.s32 quotient, low, %4;"
        "mad.lo.cc.s32 low, quotient, %5, low;"
        "madc.hi.s32 %0, quotient, %5, high; }"
        : "+r"(a)
        : "r"(b), "r"((u32)addend), "r"((u32)(addend >> 32)), "n"((i32)NEGATIVE_INVERSE),
          "n"((i32)SMALL_MODULUS));
    return a;
#else
    lanes64 sum = as_unsigned_lanes(sign_extend(a) * sign_extend(b)) + addend;
    signed_lanes quotient = sign_extend((fe)sum * (u32)NEGATIVE_INVERSE);
    return (fe)((sum + as_unsigned_lanes(quotient * (i32)SMALL_MODULUS)) >> 32);
#endif
}

// An addend has two parts. p * R makes the result positive. The rest is the value to add, times R
// and reduced modulo p, because the reduction divides by R.
#define NO_ADDEND ((u64)SMALL_MODULUS << 32)

// `x` is signed, and the result is below 2p.
FUNCTION fe sbox(fe x, u64 addend) {
    fe square = signed_mad(x, x, 0);
    if (SBOX_DEGREE == 7) {
        x = signed_mad(square, x, 0);
        square = signed_mad(square, square, 0);
    }
    return signed_mad(square, x, addend);
}

#endif
