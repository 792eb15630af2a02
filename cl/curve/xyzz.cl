// Points of a curve y^2 = x^3 + b with no point of order 2, over a wide field in Montgomery form.
//
// Sums are in XYZZ coordinates. The formulas are add-2008-s, madd-2008-s and dbl-2008-s-1 of the
// Explicit-Formulas Database (Bernstein and Lange). Time depends on the values.
#ifndef CURVE_XYZZ_H
#define CURVE_XYZZ_H

#include "cl/common/words4.cl"
#include "cl/field/element.cl"

// A GPU passes points to a routine through memory. The formulas are little more than calls to field
// products, so with PTX they are inlined.
#if USE_PTX
#define POINT_FUNCTION FUNCTION
#else
#define POINT_FUNCTION ROUTINE
#endif

// An element as pieces of 16 bytes, which is the most that a work-item loads or stores at once.
#define PIECES (FE_DIGITS * DIGIT_BITS / 128)

typedef union {
    fe element;
    Words4 pieces[PIECES];
} Pieces;

// The identity is (0, 0).
typedef struct {
    fe x, y;
} Affine;

// The affine point (x / zz, y / zzz), where zz^3 = zzz^2. zz is 0 for the identity.
typedef struct {
    fe x, y, zz, zzz;
} Xyzz;

FUNCTION Xyzz point_identity(void) {
    Xyzz identity = {fe_small(0), fe_small(0), fe_small(0), fe_small(0)};
    return identity;
}

FUNCTION Affine affine_identity(void) {
    Affine identity = {fe_small(0), fe_small(0)};
    return identity;
}

FUNCTION fe fe_one(void) {
    fe one = {{ONE_DIGITS}};
    return one;
}

FUNCTION fe fe_negate(fe a) {
    return fe_sub(fe_small(0), a);
}

FUNCTION fe fe_negate_if(bool condition, fe a) {
    return fe_select(condition, fe_negate(a), a);
}

FUNCTION Xyzz point_from_affine(Affine a) {
    fe z = fe_where_zero(a.y, fe_small(0), fe_one());
    Xyzz point = {a.x, a.y, z, z};
    return point;
}

#if COOPERATIVE_POINTS
#include "cuda/curve/xyzz_cooperative.cuh"
#else
#define store_point(target, point) (*(target) = (point))

// The chord-and-tangent rule, which addition and doubling share. Replaces `a` with the sum, given
// the slope dy / dx of the line through `a` and the other point.
FUNCTION void chord_tangent(Xyzz *a, fe dy, fe dx, bool is_tangent) {
    fe square = fe_sqr(dx), cube = fe_mul(square, dx), scaled_x = fe_mul(a->x, square);
    a->zz = fe_mul(a->zz, square);
    a->zzz = fe_mul(a->zzz, cube);
    a->x = fe_sub(fe_sqr(dy), fe_add(scaled_x, scaled_x));
    if (!is_tangent) {
        a->x = fe_sub(a->x, cube);
    }
    a->y = fe_sum_of_products(dy, fe_sub(scaled_x, a->x), fe_negate(a->y), cube);
}

POINT_FUNCTION Xyzz point_double(Xyzz a) {
    fe square = fe_sqr(a.x);
    chord_tangent(&a, fe_add(fe_add(square, square), square), fe_add(a.y, a.y), true);
    return a;
}

// Adds the point (b_x / a.zz, b_y / a.zzz). Opposite points need no special case, because dx = 0
// makes zz 0.
FUNCTION void add_scaled(Xyzz *a, fe b_x, fe b_y) {
    fe dx = fe_sub(b_x, a->x), dy = fe_sub(b_y, a->y);
    if (fe_is_zero(dx) && fe_is_zero(dy)) {
        *a = point_double(*a);
    } else {
        chord_tangent(a, dy, dx, false);
    }
}

// Mixed addition.
FUNCTION void point_add_affine(Xyzz *a, Affine b) {
    if (fe_is_zero(b.y)) {
        return;
    }
    if (fe_is_zero(a->zz)) {
        *a = point_from_affine(b);
    } else {
        add_scaled(a, fe_mul(b.x, a->zz), fe_mul(b.y, a->zzz));
    }
}

POINT_FUNCTION Xyzz point_add(Xyzz a, Xyzz b) {
    if (fe_is_zero(a.zz)) {
        return b;
    }
    if (!fe_is_zero(b.zz)) {
        fe b_x = fe_mul(b.x, a.zz), b_y = fe_mul(b.y, a.zzz);
        Xyzz scaled = {fe_mul(a.x, b.zz), fe_mul(a.y, b.zzz), fe_mul(a.zz, b.zz),
                       fe_mul(a.zzz, b.zzz)};
        a = scaled;
        add_scaled(&a, b_x, b_y);
    }
    return a;
}
#endif

#endif
