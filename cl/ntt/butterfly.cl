// The butterfly of each field: (a, b) = (a + w * b, a - w * b), where the twiddle factor w is the
// root of order RADIX to a constant `power`. In Goldilocks the root of order 64 is 2^ROOT_SHIFT, so
// the product is a shift.
//
// Butterflies work on `Unreduced` values. to_unreduced converts each input of a transform to that
// type, and from_unreduced converts each result back.
#ifndef NTT_BUTTERFLY_H
#define NTT_BUTTERFLY_H

#include "cl/field/element.cl"

// One element of a table, in every lane.
#if LANES == 1
#define fe_broadcast(offset) (*(offset))
#else
#define fe_broadcast(offset) ((fe)(*(offset)))
#endif

#if FIELD_BITS < 32
// Between butterflies, a value in a 31-bit field is below 2p, and need not be below p. A product
// accepts it without a reduction (Harvey, "Faster arithmetic for number-theoretic transforms",
// 2014).
FUNCTION fe fe_reduce_lazy(fe a) {
    return min(a, a - SMALL_MODULUS);
}

// A Montgomery product with no final subtraction. `b` must be below p, and the result is below 2p.
FUNCTION fe fe_mul_lazy(fe a, fe b) {
    lanes64 product = (a & 0xffffffffUL) * (b & 0xffffffffUL);
    fe quotient = (fe)((product & 0xffffffffUL) * (u32)NEGATIVE_INVERSE);
    return (fe)((product + (quotient & 0xffffffffUL) * SMALL_MODULUS) >> 32);
}
#else
#define fe_reduce_lazy(a) (a)
#define fe_mul_lazy fe_mul
#endif

#if FIELD_BITS == 64 && USE_PTX
#include "cuda/ntt/goldilocks.cuh"
#else
typedef fe Unreduced;
#define to_unreduced(a, is_first_input) (a)
#define from_unreduced(a) (a)

#if FIELD_BITS < 32
// The product is Shoup's, with floor(w * 2^32 / p) worked out beforehand.
FUNCTION void butterfly(fe *a, fe *b, u32 power, GLOBAL const stored_fe *roots) {
    const u32 powers[] = {ROOT_POWERS};
    fe first = fe_reduce_lazy(*a), term = *b;
    if (power > 0) {
        u32 scaled = (u32)(((u64)powers[power] << 32) / SMALL_MODULUS);
        fe quotient = (fe)((term & 0xffffffffUL) * scaled >> 32);
        term = (term & 0xffffffffU) * powers[power] - quotient * SMALL_MODULUS;
    }
    term = fe_reduce_lazy(term);
    *a = first + term;
    *b = first - term + SMALL_MODULUS;
}
#else
// `roots` starts with the powers of the root.
FUNCTION void butterfly(fe *a, fe *b, u32 power, GLOBAL const stored_fe *roots) {
#if FIELD_BITS == 64
    u32 shift = ROOT_SHIFT * (64 / RADIX) * power % 192;
    fe term = gl_shift_unsigned(*b, shift);
    bool is_negated = gl_shift_is_negative(shift);
#else
    fe term = *b;
#ifdef QUARTER_ROOT_MULTIPLES
    const fe multiples[FE_DIGITS] = {QUARTER_ROOT_MULTIPLES};
    if (power > 0 && 4 * power == RADIX) {
        term = fe_reduce_once(digits_times_constant(term, multiples));
        power = 0;
    }
#endif
    if (power > 0) {
        term = fe_mul(term, fe_broadcast(roots + power));
    }
    bool is_negated = false;
#endif
    fe sum = fe_add(*a, term), difference = fe_sub(*a, term);
    *a = is_negated ? difference : sum;
    *b = is_negated ? sum : difference;
}
#endif
#endif

#endif
