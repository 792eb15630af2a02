// Prime fields of several digits; element.cl specifies the interface. The modulus must leave the
// top bit of its last digit clear. R is 2^(FE_DIGITS * DIGIT_BITS).
#ifndef FIELD_WIDE_H
#define FIELD_WIDE_H

#if LONG_DIGITS
typedef u64 digit;
typedef unsigned __int128 double_digit;
#define DIGIT_BITS 64
#else
typedef u32 digit;
typedef u64 double_digit;
#define DIGIT_BITS 32
#endif

#define FE_DIGITS ((FIELD_BITS + DIGIT_BITS - 1) / DIGIT_BITS)
#define EACH_FE_DIGIT(i) UNROLLED for (u32 i = 0; i < FE_DIGITS; i++)

typedef struct __attribute__((aligned(16))) {
    digit digits[FE_DIGITS];
} fe;
typedef fe stored_fe;

#define fe_load(first, stride, valid) (*(first))
#define fe_store(first, stride, valid, value) (*(first) = (value))

FUNCTION fe fe_modulus(void) {
    fe modulus = {{MODULUS_DIGITS}};
    return modulus;
}

FUNCTION fe fe_r_squared(void) {
    fe r_squared = {{R_SQUARED_DIGITS}};
    return r_squared;
}

FUNCTION fe fe_small(u32 value) {
    fe small = {{value}};
    return small;
}

// The portable and the PTX implementation each define:
//   digits_add(a, b)              the sum modulo R
//   digits_sub(&difference, a, b) all ones if it borrows, or else 0
//   digits_montgomery(a, b)       a * b / R modulo p, below 2p
#if USE_PTX
#include "cuda/field/wide.cuh"
#else
FUNCTION fe digits_add(fe a, fe b) {
    double_digit sum = 0;
    EACH_FE_DIGIT(i) {
        sum = (sum >> DIGIT_BITS) + a.digits[i] + b.digits[i];
        a.digits[i] = (digit)sum;
    }
    return a;
}

FUNCTION digit digits_sub(fe *difference, fe a, fe b) {
    digit borrow = 0;
    EACH_FE_DIGIT(i) {
        double_digit rest = (double_digit)a.digits[i] - b.digits[i] - (borrow & 1);
        difference->digits[i] = (digit)rest;
        borrow = (digit)(rest >> DIGIT_BITS);
    }
    return borrow;
}

// Montgomery multiplication by coarsely integrated operand scanning (CIOS; Koc, Acar and Kaliski,
// 1996). The modulus's clear top bit keeps the sum below R after each row, so it needs no extra
// digit.
FUNCTION fe digits_montgomery(fe a, fe b) {
    fe sum = fe_small(0), modulus = fe_modulus();
    EACH_FE_DIGIT(row) {
        double_digit product = 0, reduced = 0;
        digit quotient = 0;
        EACH_FE_DIGIT(i) {
            product =
                (double_digit)a.digits[i] * b.digits[row] + sum.digits[i] + (product >> DIGIT_BITS);
            quotient = i == 0 ? (digit)product * (digit)NEGATIVE_INVERSE : quotient;
            reduced = (double_digit)modulus.digits[i] * quotient + (digit)product +
                      (reduced >> DIGIT_BITS);
            if (i > 0) {
                sum.digits[i - 1] = (digit)reduced;
            }
        }
        sum.digits[FE_DIGITS - 1] = (digit)(product >> DIGIT_BITS) + (digit)(reduced >> DIGIT_BITS);
    }
    return sum;
}
#endif

FUNCTION fe fe_select(bool condition, fe first, fe second) {
    EACH_FE_DIGIT(i) {
        first.digits[i] = condition ? first.digits[i] : second.digits[i];
    }
    return first;
}

// Reduces a value below 2p to one below p.
FUNCTION fe fe_reduce_once(fe value) {
    fe reduced;
    bool is_below = digits_sub(&reduced, value, fe_modulus());
    return fe_select(is_below, value, reduced);
}

FUNCTION fe fe_add(fe a, fe b) {
    return fe_reduce_once(digits_add(a, b));
}

FUNCTION fe fe_sub(fe a, fe b) {
    fe difference, correction = fe_modulus();
    digit borrow = digits_sub(&difference, a, b);
    EACH_FE_DIGIT(i) {
        correction.digits[i] &= borrow;
    }
    return digits_add(difference, correction);
}

// Inlining every product would make compilation too slow if it is the portable one on 32-bit
// digits, or if a program has as many as the curve's formulas (NOINLINE_PRODUCTS).
#if (USE_PTX || LONG_DIGITS) && !NOINLINE_PRODUCTS
#define PRODUCT_FUNCTION FUNCTION
#else
#define PRODUCT_FUNCTION ROUTINE
#endif

// NVIDIA's OpenCL passes a vector argument in registers, but a structure through memory. So an
// element crosses a call as a vector.
#if USE_PTX && NOINLINE_PRODUCTS && defined(__OPENCL_VERSION__)
typedef uint16 fe_argument;
typedef union {
    fe element;
    fe_argument argument;
} ArgumentUnion;

FUNCTION fe_argument to_argument(fe element) {
    ArgumentUnion both = {element};
    return both.argument;
}

FUNCTION fe from_argument(fe_argument argument) {
    ArgumentUnion both;
    both.argument = argument;
    return both.element;
}
#else
typedef fe fe_argument;
#define to_argument(element) (element)
#define from_argument(argument) (argument)
#endif

PRODUCT_FUNCTION fe_argument product_of(fe_argument a, fe_argument b) {
    return to_argument(fe_reduce_once(digits_montgomery(from_argument(a), from_argument(b))));
}

FUNCTION fe fe_mul(fe a, fe b) {
    return from_argument(product_of(to_argument(a), to_argument(b)));
}

// If the modulus leaves two bits spare, a CIOS row has room for a doubled factor. That makes a
// square cheaper.
#if USE_PTX && FIELD_BITS + 2 <= 32 * FE_DIGITS
PRODUCT_FUNCTION fe_argument square_of(fe_argument argument) {
    fe a = from_argument(argument);
    return to_argument(fe_reduce_once(montgomery_cios(a, a, true, a, a, false)));
}

FUNCTION fe fe_sqr(fe a) {
    return from_argument(square_of(to_argument(a)));
}
#else
FUNCTION fe fe_sqr(fe a) {
    return fe_mul(a, a);
}
#endif

FUNCTION u32 fe_bits(fe a, u32 position) {
    return a.digits[position / DIGIT_BITS] >> position % DIGIT_BITS & 15;
}

FUNCTION bool fe_is_zero(fe a) {
    digit any = 0;
    EACH_FE_DIGIT(i) {
        any |= a.digits[i];
    }
    return any == 0;
}

FUNCTION fe fe_where_zero(fe test, fe a, fe b) {
    return fe_select(fe_is_zero(test), a, b);
}

#endif
