// The negacyclic FFT, for products modulo X^2048 + 1. Coefficients j and j + 1024 make one complex
// number, which gives a polynomial modulo X^1024 - i. Each stage splits every modulus X^n - c into
// X^(n/2) - w and X^(n/2) + w, where w^2 = c, so no separate twist is needed (Bernstein, 2001).
// Position p ends as the value at exp(i pi (1 + 4k) / 2048), where k is p with its bits reversed.
#ifndef TFHE_FFT_H
#define TFHE_FFT_H

#include "cl/dialect.cl"

#define POINTS 1024

typedef struct __attribute__((aligned(16))) {
    double re, im;
} Complex;

FUNCTION Complex complex_mul(Complex a, Complex b) {
    Complex product = {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    return product;
}

FUNCTION Complex complex_mad(Complex sum, Complex a, Complex b) {
    sum.re = a.re * b.re + sum.re;
    sum.im = a.re * b.im + sum.im;
    sum.re = sum.re - a.im * b.im;
    sum.im = a.im * b.re + sum.im;
    return sum;
}

// The twiddle factor w of modulus number `block` at a pass's `stage`. An odd block's is i times
// that of the block before it, so `factors` holds only the even ones, `stride` apart.
FUNCTION Complex twiddle(const Complex *factors, u32 stride, u32 stage, u32 block) {
    Complex even = factors[((1U << stage) + block) / 2 * stride], odd = {-even.im, even.re};
    return block % 2 ? odd : even;
}

// A pass of up to four stages over 2^stages values.
#define EACH_BUTTERFLY(low, high, stage)                                                           \
    UNROLLED for (u32 low = 0, high = 1U << (stages - 1 - (stage)); low < 16;                      \
                  low++, high++) if (low < 1U << stages && !(low >> (stages - 1 - (stage)) & 1))

FUNCTION void forward_pass(Complex *values, u32 stages, const Complex *factors) {
    UNROLLED for (u32 stage = 0; stage < stages; stage++) {
        EACH_BUTTERFLY(low, high, stage) {
            Complex sum = complex_mad(
                values[low], twiddle(factors, 1, stage, low >> (stages - stage)), values[high]);
            values[high].re = 2 * values[low].re - sum.re;
            values[high].im = 2 * values[low].im - sum.im;
            values[low] = sum;
        }
    }
}

// Inverts a forward pass with Gentleman-Sande butterflies. Each stage leaves a factor of 2.
FUNCTION void inverse_pass(Complex *values, u32 stages, const Complex *factors) {
    UNROLLED for (u32 done = 0; done < stages; done++) {
        u32 stage = stages - 1 - done;
        EACH_BUTTERFLY(low, high, stage) {
            Complex difference = {values[low].re - values[high].re,
                                  values[low].im - values[high].im};
            Complex inverse = twiddle(factors, 1, stage, low >> (stages - stage));
            inverse.im = -inverse.im;
            values[low].re += values[high].re;
            values[low].im += values[high].im;
            values[high] = complex_mul(difference, inverse);
        }
    }
}

#endif
