// Goldilocks arithmetic on doubles, with lazy reduction. It serves long runs of squarings. One
// takes 12 operations, against 20 on a processor's integers.
//
// A `gl_lazy` is low + high * w, with w = 2^32 and w^2 = w - 1. Its norm is
// sqrt(low^2 + low * high + high^2) / w. A reduced element has a norm below 0.9. Squaring an
// element of norm n gives a norm of at most n^2 + 0.9. All arithmetic is exact while a result's
// norm is at most 2^18. That allows five squarings and then a product with a reduced factor.
#ifndef FIELD_GOLDILOCKS_FP64_H
#define FIELD_GOLDILOCKS_FP64_H

#include "cl/field/goldilocks.cl"

#if LANES == 1
typedef double doubles;
#define as_doubles as_double
#define as_lanes as_ulong
#else
typedef JOIN(double, LANES) doubles;
#define as_doubles JOIN(as_double, LANES)
#define as_lanes JOIN(as_ulong, LANES)
#endif

typedef struct {
    doubles low, high;
} gl_lazy;

// Adding it rounds a value below 2^83 to a multiple of w.
#define ROUNDING_CONSTANT ((doubles)0x1.8p84)
#define INVERSE_W ((doubles)0x1p-32)

// From 2^52 on, a double's low bits are those of an integer.
#define INTEGER_OFFSET ((doubles)0x1p52)

// The result's norm is below 1.8.
FUNCTION gl_lazy gl_to_lazy(gl a) {
    gl_lazy lazy = {as_doubles((a & GL_EPSILON) | as_lanes(INTEGER_OFFSET)) - INTEGER_OFFSET,
                    as_doubles((a >> 32) | as_lanes(INTEGER_OFFSET)) - INTEGER_OFFSET};
    return lazy;
}

// `a` must be reduced. Adding p = (w + 1) + (w - 2) * w makes both halves positive.
FUNCTION gl gl_from_lazy(gl_lazy a) {
    lanes64 low = as_lanes(a.low + (INTEGER_OFFSET + 0x1p32 + 1)) ^ as_lanes(INTEGER_OFFSET);
    lanes64 high = as_lanes(a.high + (INTEGER_OFFSET + 0x1p32 - 2)) ^ as_lanes(INTEGER_OFFSET);
    return gl_from_halves(low, high);
}

FUNCTION gl_lazy gl_lazy_reduce(gl_lazy a) {
    doubles low_excess = (a.low + ROUNDING_CONSTANT) - ROUNDING_CONSTANT;
    doubles high = fma(low_excess, INVERSE_W, a.high),
            high_excess = (high + ROUNDING_CONSTANT) - ROUNDING_CONSTANT;
    gl_lazy reduced = {fma(high_excess, -INVERSE_W, a.low - low_excess),
                       fma(high_excess, INVERSE_W - 1, high)};
    return reduced;
}

// The exact product a * b = lower + upper, where `upper` is a multiple of w.
typedef struct {
    doubles lower, upper;
} ExactProduct;

FUNCTION ExactProduct exact_product(doubles a, doubles b) {
    doubles upper = fma(a, b, ROUNDING_CONSTANT) - ROUNDING_CONSTANT;
    ExactProduct product = {fma(a, b, -upper), upper};
    return product;
}

// first + second * w
FUNCTION gl_lazy gl_lazy_combine(ExactProduct first, ExactProduct second) {
    gl_lazy sum = {fma(second.upper, -INVERSE_W, first.lower),
                   fma(first.upper + second.upper, INVERSE_W, second.lower)};
    return sum;
}

FUNCTION gl_lazy gl_lazy_sqr(gl_lazy a) {
    doubles sum = a.low + a.high;
    return gl_lazy_combine(exact_product(a.low - a.high, sum), exact_product(sum + a.low, a.high));
}

// Karatsuba's product of three multiplications. The result is reduced.
FUNCTION gl_lazy gl_lazy_mul(gl_lazy a, gl_lazy b) {
    ExactProduct lows = exact_product(a.low, b.low), highs = exact_product(a.high, b.high);
    ExactProduct sums = exact_product(a.low + a.high, b.low + b.high);
    ExactProduct first = {lows.lower - highs.lower, lows.upper - highs.upper};
    ExactProduct second = {sums.lower - lows.lower, sums.upper - lows.upper};
    return gl_lazy_reduce(gl_lazy_combine(first, second));
}

#endif
