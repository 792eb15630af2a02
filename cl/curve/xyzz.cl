// Points of a curve y^2 = x^3 + b, in a subgroup where no point has x = 0 or y = 0.
//
// Sums are in XYZZ coordinates. The formulas are add-2008-s, madd-2008-s and dbl-2008-s-1 of the
// Explicit-Formulas Database (Bernstein and Lange). Time depends on the values.
#ifndef CURVE_XYZZ_H
#define CURVE_XYZZ_H

#include "cl/curve/coordinate.cl"

// A GPU passes points to a routine through memory. The formulas are little more than calls to field
// products, so with PTX they are inlined.
#if USE_PTX
#define POINT_FUNCTION FUNCTION
#else
#define POINT_FUNCTION ROUTINE
#endif

// The identity has x = 0, and never x = p.
typedef struct {
    fe x, y;
} Affine;

// The affine point (x / zz, y / zzz), where zz^3 = zzz^2. The identity has zz = 0, and never p.
typedef struct {
    fe x, y, zz, zzz;
} Xyzz;

FUNCTION Xyzz point_identity(void) {
    Xyzz identity = {fe_small(0), fe_small(0), fe_small(0), fe_small(0)};
    return identity;
}

FUNCTION Xyzz point_from_affine(Affine a) {
    fe z = fe_where_zero(a.x, fe_small(0), fe_one());
    Xyzz point = {a.x, a.y, z, z};
    return point;
}

// The same point with coordinates below p, as the host needs them.
FUNCTION Xyzz point_reduced(Xyzz a) {
    Xyzz reduced = {fe_reduce_once(a.x), fe_reduce_once(a.y), fe_reduce_once(a.zz),
                    fe_reduce_once(a.zzz)};
    return reduced;
}

// The tangent's slope is 3 x^2 / 2 y. One work-item may need it alone, so it uses no tensor cores.
FUNCTION fe tangent_numerator(fe x) {
    fe square = fe_sqr(fe_reduce_once(x));
    return digits_add(fe_add(square, square), square);
}

#if COOPERATIVE_POINTS
#include "cuda/curve/xyzz_cooperative.cuh"
#else
#define store_point(target, point) (*(target) = point_reduced(point))

// The chord-and-tangent rule, which addition and doubling share. Replaces `a` with the sum, given
// the slope dy / dx of the line through `a` and the other point.
FUNCTION void chord_tangent(Xyzz *a, fe dy, fe dx, bool is_tangent, Workspace workspace) {
    fe square = lazy_sqr(dx, workspace), cube = lazy_mul(square, dx, workspace);
    fe scaled_x = lazy_mul(a->x, square, workspace);
    a->zz = lazy_mul(a->zz, square, workspace);
    a->zzz = lazy_mul(a->zzz, cube, workspace);
    a->x = lazy_sub(lazy_sub(lazy_sqr(dy, workspace), scaled_x), scaled_x);
    if (!is_tangent) {
        a->x = lazy_sub(a->x, cube);
    }
    a->y = lazy_difference_of_products(dy, lazy_sub(scaled_x, a->x), a->y, cube, workspace);
}

POINT_FUNCTION Xyzz point_double(Xyzz a) {
    chord_tangent(&a, tangent_numerator(a.x), lazy_double(a.y), true, no_workspace());
    return a;
}

// Adds the point (b_x / a.zz, b_y / a.zzz).
FUNCTION void add_scaled(Xyzz *a, fe b_x, fe b_y, Workspace workspace) {
    fe dx = lazy_sub(b_x, a->x), dy = lazy_sub(b_y, a->y);
    bool has_same_x = lazy_is_zero(dx);
    if (has_same_x) {
        // Equal points take the tangent. For opposite ones, dx = 0 makes zz 0.
        dx = lazy_is_zero(dy) ? lazy_double(a->y) : fe_small(0);
        dy = tangent_numerator(a->x);
    }
    chord_tangent(a, dy, dx, has_same_x, workspace);
}

// Mixed addition. Neither point may be the identity.
FUNCTION void point_add_affine(Xyzz *a, Affine b, Workspace workspace) {
    add_scaled(a, lazy_mul(b.x, a->zz, workspace), lazy_mul(b.y, a->zzz, workspace), workspace);
}

POINT_FUNCTION Xyzz point_add(Xyzz a, Xyzz b) {
    if (fe_is_zero(a.zz)) {
        return b;
    }
    if (!fe_is_zero(b.zz)) {
        Workspace none = no_workspace();
        fe b_x = lazy_mul(b.x, a.zz, none), b_y = lazy_mul(b.y, a.zzz, none);
        Xyzz scaled = {lazy_mul(a.x, b.zz, none), lazy_mul(a.y, b.zzz, none),
                       lazy_mul(a.zz, b.zz, none), lazy_mul(a.zzz, b.zzz, none)};
        a = scaled;
        add_scaled(&a, b_x, b_y, none);
    }
    return a;
}
#endif

#endif
