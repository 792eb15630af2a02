// The field of p = 2^64 - 2^32 + 1. A `gl` is x * 2^64 mod p (Montgomery form), always below p.
// With w = 2^32: w^2 = w - 1 and w^3 = -1, so reduction needs no multiplication.
//
// Each implementation gives:
//   gl_sub, gl_mul, gl_sqr
//   gl_from_halves(low, high)   low + high * 2^32 mod p, for low and high below 2^62
//   gl_dot, gl_dot_start(a, b), gl_dot_add(&dot, a, b), gl_dot_finish(dot)
//                               a sum of up to 2^16 products, reduced once
#ifndef GOLDILOCKS_H
#define GOLDILOCKS_H

#include "cl/lanes.cl"

typedef lanes64 gl;

#define GL_MODULUS 0xffffffff00000001UL
#define GL_EPSILON 0xffffffffUL           // 2^64 mod p, and the mask of a low half
#define GL_R_SQUARED 0xfffffffe00000001UL // 2^128 mod p

#if USE_PTX
#include "cuda/ptx/goldilocks.cuh"
#else
#include "cl/field/goldilocks_portable.cl"
#endif

// gl_sub also accepts p as its second operand.
FUNCTION gl gl_add(gl a, gl b) {
    return gl_sub(a, GL_MODULUS - b);
}

FUNCTION gl gl_from_canonical(lanes64 value) {
    return gl_mul(value, (gl)GL_R_SQUARED);
}

FUNCTION lanes64 gl_to_canonical(gl a) {
    return gl_mul(a, (gl)1);
}

#endif
