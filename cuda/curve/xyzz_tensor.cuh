// Mixed addition on the products of tensor_field.cuh, so the whole warp takes the same branches.
// The formulas are those of cl/curve/xyzz.cl, to which a warp falls back for their special cases.
#ifndef PTX_CURVE_XYZZ_TENSOR_H
#define PTX_CURVE_XYZZ_TENSOR_H

#include "cuda/curve/tensor_field.cuh"

FUNCTION bool warp_any(bool condition) {
    u32 any;
    asm volatile("{ .reg .pred own; setp.ne.u32 own, %1, 0; vote.sync.ballot.b32 %0, own, -1; }"
                 : "=r"(any)
                 : "r"((u32)condition));
    return any != 0;
}

// As point_add_affine, but the identity in `a` stays the identity.
FUNCTION void tensor_add_affine(Xyzz *a, Affine b, Workspace workspace) {
    bool adds_nothing = fe_is_zero(b.y);
    fe dx = fe_sub(tensor_mul(b.x, a->zz, workspace), a->x);
    fe dy = fe_sub(tensor_mul(b.y, a->zzz, workspace), a->y);
    if (warp_any(!fe_is_zero(a->zz) && (adds_nothing || fe_is_zero(dx)))) {
        if (!adds_nothing) {
            add_scaled(a, fe_add(dx, a->x), fe_add(dy, a->y));
        }
        return;
    }
    fe square = tensor_sqr(dx, workspace), cube = tensor_mul(square, dx, workspace);
    fe scaled_x = tensor_mul(a->x, square, workspace);
    a->zz = tensor_mul(a->zz, square, workspace);
    a->zzz = tensor_mul(a->zzz, cube, workspace);
    a->x = fe_sub(fe_sub(tensor_sqr(dy, workspace), fe_add(scaled_x, scaled_x)), cube);
    a->y = tensor_montgomery(dy, fe_sub(scaled_x, a->x), false, fe_negate(a->y), cube, true,
                             workspace);
}

#endif
