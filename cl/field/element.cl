// One interface to every field. An `fe` is below p, and is a vector of LANES elements where the
// field fits a word. Products are Montgomery's, so with a factor times R they are plain ones.
//
// Each field gives:
//   fe, and `stored_fe` as memory holds one element
//   fe_load(first, stride, valid), fe_store(first, stride, valid, value)   as in lanes.cl
//   fe_add, fe_sub, fe_mul (a * b / R), fe_sqr
//   fe_small(n), fe_r_squared()
//   fe_bits(a, position)             four bits, from a multiple of 4
//   fe_where_zero(test, a, b)        `a` in the lanes where `test` is 0, and `b` in the others
// MODULUS_DIGITS, ONE_DIGITS (R) and R_SQUARED_DIGITS list digits of 32 bits, or of 64 with
// LONG_DIGITS.
#ifndef FIELD_ELEMENT_H
#define FIELD_ELEMENT_H

#include "cl/dialect.cl"

#if FIELD_BITS > 64
#include "cl/field/wide.cl"
#else
#include "cl/field/word.cl"
#endif

FUNCTION fe fe_to_montgomery(fe a) {
    return fe_mul(a, fe_r_squared());
}

FUNCTION fe fe_from_montgomery(fe a) {
    return fe_mul(a, fe_small(1));
}

#endif
