// The table for bases that serve many sums: each point times the weight of each window.
#include "cl/curve/glv.cl"
#include "cl/curve/invert.cl"

FUNCTION void store_in_table(GLOBAL fe *table, u64 place, Affine point) {
    GLOBAL fe *entry = table + x_index(table_index(place), true);
    entry[0] = point.x;
    entry[1] = entry[2] = point.y;
    entry[3] = image_x(point.x);
}

KERNEL void msm_precompute(GLOBAL const Affine *points, GLOBAL fe *table, u64 count, u64 windows) {
    if (get_global_id(0) >= count) {
        return;
    }
    if (get_global_id(0) == 0) {
        store_identity(table);
    }
    Affine point = points[get_global_id(0)];
    store_in_table(table, get_global_id(0), point);
    ROLLED for (u32 window = 1; window < windows; window++) {
        // The identity doubles to zz = 0, whose inverse is 0. So it stays (0, 0).
        Xyzz multiple = point_from_affine(point);
        ROLLED for (u32 bit = window_width(window - 1, (u32)windows); bit > 0; bit--) {
            multiple = point_double(multiple);
        }
        multiple = point_reduced(multiple);
        // 1 / zz is (zz / zzz)^2.
        fe inverse = invert_coordinate(multiple.zzz);
        point.x = fe_mul(multiple.x, fe_sqr(fe_mul(multiple.zz, inverse)));
        point.y = fe_mul(multiple.y, inverse);
        store_in_table(table, window * count + get_global_id(0), point);
    }
}
