// The GLV method (Gallant, Lambert and Vanstone, 2001). The map (x, y) -> (beta x, y) multiplies a
// point by some lambda. So k P = k_0 P + k_1 (lambda P), where the halves k_0 and k_1 have 128 bits
// with their signs. That halves the windows, and with them the buckets.
#ifndef CURVE_GLV_H
#define CURVE_GLV_H

#include "cl/curve/sort.cl"
#include "cl/curve/xyzz.cl"

#define HALF_DIGITS 4

// The windows of a half differ in width by at most one bit.
FUNCTION u32 window_width(u32 window, u32 windows) {
    return 32 * HALF_DIGITS * (window + 1) / windows - 32 * HALF_DIGITS * window / windows;
}

// The pairs with k_0 + k_1 lambda = 0 form a lattice, and the halves are (k, 0) minus a near point
// of it (Babai, 1986). That point's coordinate i is k times multiplier i over 2^352, rounded. The
// basis is given modulo 2^128, and the halves are in two's complement.
FUNCTION void split_scalar(u32 halves[2][HALF_DIGITS], Scalar scalar) {
    const u32 multipliers[2 * SCALAR_DIGITS] = {GLV_MULTIPLIERS};
    const u32 basis[4 * HALF_DIGITS] = {GLV_BASIS};
    number_resize(halves[0], HALF_DIGITS, scalar.digits, HALF_DIGITS);
    number_set(halves[1], HALF_DIGITS, 0);
    UNROLLED for (u32 i = 0; i < 2; i++) {
        u32 product[2 * SCALAR_DIGITS], step[HALF_DIGITS], *coordinate = product + 11;
        number_multiply(product, 2 * SCALAR_DIGITS, scalar.digits, multipliers + i * SCALAR_DIGITS,
                        SCALAR_DIGITS);
        number_add_small(coordinate, HALF_DIGITS, (i32)(product[10] >> 31));
        UNROLLED for (u32 j = 0; j < 2; j++) {
            number_multiply(step, HALF_DIGITS, coordinate, basis + (2 * i + j) * HALF_DIGITS,
                            HALF_DIGITS);
            number_sub(halves[j], halves[j], step, HALF_DIGITS);
        }
    }
}

// The kernels read points from a table, which is a mirrored list. It starts with the identity,
// which pads buckets. Each point is followed by its image under the map.
#define IDENTITY_INDEX 0

FUNCTION u32 table_index(u64 point) {
    return 2 + 2 * (u32)point;
}

FUNCTION fe image_x(fe x) {
    fe beta = {{BETA_DIGITS}};
    return fe_mul(x, beta);
}

// A point and its image take four elements: x, y, y and the image's x.
#define ENTRY_ELEMENTS 4

FUNCTION void store_identity(GLOBAL fe *table) {
    UNROLLED for (u32 i = 0; i < ENTRY_ELEMENTS; i++) {
        table[2 * IDENTITY_INDEX + i] = fe_small(0);
    }
}

#endif
