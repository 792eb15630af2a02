// The inverse of a coordinate. Its time depends on the value.
#ifndef CURVE_INVERT_H
#define CURVE_INVERT_H

#define UNROLL_DIGITS 1
#define USE_SAFEGCD 1
#define SECRET_OPERANDS 0
#include "cl/field/power.cl"

// Both are in Montgomery form. fe_invert turns a R into 1 / (a R), and two factors R make that R /
// a.
ROUTINE fe invert_coordinate(fe a) {
    a = fe_invert(fe_reduce_once(a));
    ROLLED for (u32 factor = 0; factor < 2; factor++) {
        a = fe_to_montgomery(a);
    }
    return a;
}

#endif
