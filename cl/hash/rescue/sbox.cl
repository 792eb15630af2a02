// The S-boxes of the Rescue family: x^7, its inverse, and x^7 in a cubic extension.
#ifndef HASH_RESCUE_SBOX_H
#define HASH_RESCUE_SBOX_H

#include "cl/field/goldilocks.cl"

// The S-boxes work on SBOX_INTERLEAVE elements at once, so that independent products hide each
// other's latency.
#define EACH_INTERLEAVED UNROLLED for (u32 k = 0; k < SBOX_INTERLEAVE; k++)

FUNCTION void sbox(gl *x) {
    EACH_INTERLEAVED {
        gl square = gl_sqr(x[k]);
        x[k] = gl_mul(gl_sqr(square), gl_mul(square, x[k]));
    }
}

// The inverse S-box computes the first FP64_ELEMENTS of its elements on doubles, and the others on
// integers. A GPU has a unit for each kind, and runs them side by side. Doubles ignore Montgomery
// form, which does no harm: R^7 = R for R = 2^64, so (x * R)^(1/7) = x^(1/7) * R.
#if FP64_ELEMENTS
#include "cl/field/goldilocks_fp64.cl"
#define LAZY_SQUARINGS 5
#else
typedef gl gl_lazy;
#define LAZY_SQUARINGS 2
#define gl_to_lazy(a) (a)
#define gl_from_lazy(a) (a)
#define gl_lazy_reduce(a) (a)
#define gl_lazy_sqr gl_sqr
#define gl_lazy_mul gl_mul
#endif

// Each element is written both as a double and as an integer. Only one of the two reaches the
// result, so the compiler removes the other.
typedef struct {
    gl_lazy lazy[SBOX_INTERLEAVE];
    gl integers[SBOX_INTERLEAVE];
} Powers;

FUNCTION Powers multiply(Powers a, Powers b) {
    EACH_INTERLEAVED {
        a.lazy[k] = gl_lazy_mul(a.lazy[k], b.lazy[k]);
        a.integers[k] = gl_mul(a.integers[k], b.integers[k]);
    }
    return a;
}

FUNCTION Powers square_repeatedly(Powers x, u32 squarings) {
    UNROLLED for (u32 done = 0; done < squarings; done++) {
        EACH_INTERLEAVED {
            x.lazy[k] = gl_lazy_sqr(x.lazy[k]);
            x.integers[k] = gl_sqr(x.integers[k]);
        }
    }
    return x;
}

// power^(2^squarings) * factor. Doubles need a reduction after every LAZY_SQUARINGS squarings.
FUNCTION Powers square_and_multiply(Powers power, u32 squarings, Powers factor) {
    ROLLED for (u32 run = 0; run < squarings / LAZY_SQUARINGS; run++) {
        power = square_repeatedly(power, LAZY_SQUARINGS);
        EACH_INTERLEAVED {
            power.lazy[k] = gl_lazy_reduce(power.lazy[k]);
        }
    }
    return multiply(square_repeatedly(power, squarings % LAZY_SQUARINGS), factor);
}

// x^(1/7), by an addition chain of 62 squarings and 9 products. The exponent is
// 16 * u * (2^32 + 3) + 7, where u is 1111111111 in octal. `ones2` holds x to the power of octal
// 11, and `ones` grows from there to x^u.
FUNCTION void inverse_sbox(gl *x) {
    Powers first;
    EACH_INTERLEAVED {
        first.lazy[k] = gl_to_lazy(x[k]);
        first.integers[k] = x[k];
    }
    Powers square = square_repeatedly(first, 1);
    Powers seventh = square_and_multiply(square, 1, multiply(square, first));
    Powers ones2 = multiply(seventh, square), ones = square_and_multiply(ones2, 6, ones2);
    ones = square_and_multiply(ones, 12, ones);
    ones = square_and_multiply(ones, 6, ones2);
    Powers power = square_and_multiply(ones, 31, ones);
    power = square_and_multiply(power, 1, ones);
    power = square_and_multiply(power, 4, seventh);
    EACH_INTERLEAVED {
        x[k] = (i32)k < FP64_ELEMENTS ? gl_from_lazy(power.lazy[k]) : power.integers[k];
    }
}

FUNCTION gl dot2(gl a0, gl b0, gl a1, gl b1) {
    gl_dot dot = gl_dot_start(a0, b0);
    gl_dot_add(&dot, a1, b1);
    return gl_dot_finish(dot);
}

FUNCTION gl dot3(const gl *a, gl b0, gl b1, gl b2) {
    gl_dot dot = gl_dot_start(a[0], b0);
    gl_dot_add(&dot, a[1], b1);
    gl_dot_add(&dot, a[2], b2);
    return gl_dot_finish(dot);
}

// RPX's S-box: the 7th power of x[0] + x[1] t + x[2] t^2 modulo t^3 - t - 1, as ((x^2 x)^2) x.
FUNCTION void cubic_sbox(gl *x) {
    gl x0_plus_x2 = gl_add(x[0], x[2]), x1_plus_x2 = gl_add(x[1], x[2]);
    gl power[3] = {x[0], x[1], x[2]};
    ROLLED for (u32 step = 0; step < 2; step++) {
        gl twice1 = gl_add(power[1], power[1]), outer = gl_add(power[0], power[2]);
        gl square[3] = {dot2(power[0], power[0], twice1, power[2]),
                        dot2(twice1, outer, power[2], power[2]),
                        dot2(gl_add(outer, power[0]), power[2], power[1], power[1])};
        power[0] = dot3(square, x[0], x[2], x[1]);
        power[1] = dot3(square, x[1], x0_plus_x2, x1_plus_x2);
        power[2] = dot3(square, x[2], x[1], x0_plus_x2);
    }
    UNROLLED for (u32 i = 0; i < 3; i++) {
        x[i] = power[i];
    }
}

#endif
