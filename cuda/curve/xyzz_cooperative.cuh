// point_add and point_double for launches too small to fill the GPU. Four neighbouring work-items
// hold the same points and take the same branches. Each computes one of every four field products.
//
// The formulas are those of cl/curve/xyzz.cl, but cannot share its code. Here the products are
// grouped into rounds of four independent ones, to cut latency. There they run in sequence, with
// the cheaper squarings and a sum of two products that is reduced once.
#ifndef PTX_CURVE_XYZZ_COOPERATIVE_H
#define PTX_CURVE_XYZZ_COOPERATIVE_H

#define COOP_LANE_MASK (0xfU << get_local_id(0) % 32 / 4 * 4)

typedef struct {
    fe of[4];
} FourElements;

// The first of the four work-items gets `a`, the second `b`, and so on.
FUNCTION fe select_by_rank(fe a, fe b, fe c, fe d) {
    u32 rank = get_local_id(0) % 4;
    return fe_select(rank < 2, fe_select(rank == 0, a, b), fe_select(rank == 2, c, d));
}

// Each work-item multiplies its own factors, and gets all four products.
FUNCTION FourElements four_products(fe own_left, fe own_right) {
    fe own = lazy_mul(own_left, own_right, no_workspace());
    FourElements products;
    UNROLLED for (u32 rank = 0; rank < 4; rank++) {
        EACH_FE_DIGIT(i) {
            asm volatile("shfl.sync.idx.b32 %0, %1, %2, 0x1c1f, %3;"
                         : "=r"(products.of[rank].digits[i])
                         : "r"(own.digits[i]), "r"(rank), "r"((u32)COOP_LANE_MASK));
        }
    }
    return products;
}

// As chord_tangent. It also multiplies a.zz by `zz` and a.zzz by `zzz`, in the first round.
FUNCTION Xyzz coop_chord_tangent(Xyzz a, fe dy, fe dx, fe zz, fe zzz, bool is_tangent) {
    FourElements step =
        four_products(select_by_rank(dx, dy, a.zz, a.zzz), select_by_rank(dx, dy, zz, zzz));
    fe square = step.of[0], dy_squared = step.of[1], zzz_product = step.of[3];
    step = four_products(square, select_by_rank(dx, a.x, step.of[2], dx));
    fe cube = step.of[0], scaled_x = step.of[1];
    a.zz = step.of[2];
    a.x = lazy_sub(lazy_sub(lazy_sub(dy_squared, scaled_x), scaled_x),
                   fe_select(is_tangent, fe_small(0), cube));
    step = four_products(select_by_rank(dy, a.y, zzz_product, dy),
                         select_by_rank(lazy_sub(scaled_x, a.x), cube, cube, cube));
    a.y = lazy_sub(step.of[0], step.of[1]);
    a.zzz = step.of[2];
    return a;
}

FUNCTION Xyzz point_double(Xyzz a) {
    return coop_chord_tangent(a, tangent_numerator(a.x), lazy_double(a.y), fe_one(), fe_one(),
                              true);
}

FUNCTION Xyzz point_add(Xyzz a, Xyzz b) {
    if (fe_is_zero(a.zz) || fe_is_zero(b.zz)) {
        return fe_is_zero(a.zz) ? b : a;
    }
    FourElements scaled =
        four_products(select_by_rank(a.x, a.y, b.x, b.y), select_by_rank(b.zz, b.zzz, a.zz, a.zzz));
    fe dx = lazy_sub(scaled.of[2], scaled.of[0]), dy = lazy_sub(scaled.of[3], scaled.of[1]);
    if (lazy_is_zero(dx)) {
        return lazy_is_zero(dy) ? point_double(a) : point_identity();
    }
    a.x = scaled.of[0];
    a.y = scaled.of[1];
    return coop_chord_tangent(a, dy, dx, b.zz, b.zzz, false);
}

// The barrier ensures that all four work-items have read what the store may overwrite.
FUNCTION void store_point(GLOBAL Xyzz *target, Xyzz point) {
    asm volatile("bar.warp.sync %0;" ::"r"((u32)COOP_LANE_MASK) : "memory");
    if (get_local_id(0) % 4 == 0) {
        *target = point_reduced(point);
    }
}

#endif
