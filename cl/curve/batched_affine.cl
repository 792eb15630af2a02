// Adds up each group of 2^levels neighbouring terms as a binary tree, in affine coordinates.
//
// An addition divides by the difference of two x. A work-item has a batch of groups, and inverts
// all denominators of a level at once (Montgomery, 1987). That leaves six products for an addition,
// where XYZZ coordinates take ten.
//
// A level's additions must run in the opposite order to the products of its denominators. They make
// the next level's products as they go, so the levels alternate in direction.
#include "cl/curve/invert.cl"
#include "cl/curve/batch.cl"

// What a pair's slope is divided by, which is never 0. If the points are equal or opposite, it is
// the tangent's 2 y and `has_same_x` is set. If a is the identity, the slope is not used.
FUNCTION fe denominator(Batch batch, Pair pair, fe a_x, fe b_x, bool *has_same_x) {
    fe dx = lazy_sub(b_x, a_x);
    if (fe_is_zero(a_x)) {
        dx = fe_small(1);
    }
    *has_same_x = lazy_is_zero(dx);
    if (*has_same_x) {
        dx = lazy_double(with_sign(pair, SIDE_A, load_operand(batch, pair, Y_OF(SIDE_A))));
    }
    return dx;
}

// Returns the product of the first level's denominators. Each slot gets that of the earlier ones.
FUNCTION fe multiply_denominators(Batch batch, u32 slots, Workspace workspace) {
    fe product = fe_one();
    request_terms(batch, 0);
    wait_for_copies();
    Pair pair = request_pair(batch, 0, 0, X_OPERANDS);
    request_terms(batch, min(1U, slots - 1));
    ROLLED for (u32 slot = 0; slot < slots; slot++) {
        wait_for_copies();
        bool has_same_x;
        fe dx = denominator(batch, pair, x_of(batch, pair, SIDE_A), x_of(batch, pair, SIDE_B),
                            &has_same_x);
        if (slot + 1 < slots) {
            pair = request_pair(batch, 0, slot + 1, X_OPERANDS);
            request_terms(batch, min(slot + 2, slots - 1));
        }
        store_element(batch, slot, SLOT_PRODUCT, product);
        product = lazy_mul(product, dx, workspace);
    }
    return product;
}

// How a pair's sum is made. Where it is one of the points, the value is that point's side.
#define SUM_IS_A SIDE_A
#define SUM_IS_B SIDE_B
#define SUM_IS_IDENTITY 2
#define SUM_BY_SLOPE 3

// The slope of the line through a pair's points. `inverse` is that of the denominators up to this
// pair's, and becomes that of the earlier ones. Whatever the `rule`, all products are made.
FUNCTION fe slope_of(Batch batch, Pair pair, fe *inverse, u32 *rule, Workspace workspace) {
    fe reciprocal = lazy_mul(*inverse, operand_of(batch, pair, EARLIER_PRODUCT), workspace);
    fe a_x = x_of(batch, pair, SIDE_A), b_x = x_of(batch, pair, SIDE_B);
    *rule = fe_is_zero(a_x) ? SUM_IS_B : fe_is_zero(b_x) ? SUM_IS_A : SUM_BY_SLOPE;
    bool has_same_x;
    *inverse = lazy_mul(*inverse, denominator(batch, pair, a_x, b_x, &has_same_x), workspace);
    fe dy = lazy_sub(y_of(batch, pair, SIDE_B), y_of(batch, pair, SIDE_A));
    if (has_same_x) {
        *rule = lazy_is_zero(dy) ? SUM_BY_SLOPE : SUM_IS_IDENTITY;
        dy = tangent_numerator(x_of(batch, pair, SIDE_A));
    }
    return lazy_mul(reciprocal, dy, workspace);
}

// Requests all that a pair's addition needs. The first level goes down, so the terms that it needs
// next are those of the slot below.
FUNCTION Pair request_addition(Batch batch, u32 level, u32 slot) {
    Pair pair = request_pair(batch, level, slot, OPERANDS);
    if (level == 0 && slot > 0) {
        request_terms(batch, slot - 1);
    }
    return pair;
}

// Adds a level's pairs, given the product of their denominators. Returns the next level's product.
FUNCTION fe add_level(Batch batch, u32 level, u32 slots, fe product, Workspace workspace) {
    u32 step = goes_down(level) ? 0 - (1U << level) : 1U << level;
    wait_for_copies();
    Pair next = request_addition(batch, level, goes_down(level) ? slots + step : 0);
    fe inverse = invert_coordinate(product), earlier_x = fe_small(0);
    product = fe_one();
    ROLLED for (u32 rest = slots >> level; rest > 0; rest--) {
        Pair pair = next;
        u32 rule;
        wait_for_copies();
        fe slope = slope_of(batch, pair, &inverse, &rule, workspace);
        fe x = lazy_sqr(slope, workspace);
        u32 side = rule == SUM_IS_B ? SIDE_B : SIDE_A;
        Affine point = {x_of(batch, pair, side), y_of(batch, pair, side)};
        x = lazy_sub(lazy_sub(x, point.x), x_of(batch, pair, SIDE_B));
        if (rule != SUM_BY_SLOPE) {
            x = fe_select(rule == SUM_IS_IDENTITY, fe_small(0), point.x);
        }
        // The next pair's operands arrive during the last product.
        if (rest > 1) {
            next = request_addition(batch, level, pair.slot + step);
        }
        fe y = lazy_sub(lazy_mul(slope, lazy_sub(point.x, x), workspace), point.y);
        Affine sum = {x, fe_select(rule == SUM_BY_SLOPE, y, point.y)};
        store_sum(batch, pair, sum);
        // Every second sum completes a pair of the next level.
        if (level + 1 < batch.levels && rest % 2 == 1) {
            Pair above = {level + 1, pair.slot & ~(1U << level), {0, 0}};
            bool has_same_x;
            store_element(batch, above.slot, SLOT_PRODUCT, product);
            fe dx = denominator(batch, above, earlier_x, x, &has_same_x);
            product = lazy_mul(product, dx, workspace);
        }
        earlier_x = x;
    }
    return product;
}

// The multiplier of Fibonacci hashing.
#define GOLDEN_RATIO 0x9e3779b9U

// Work-item i of the `work_items` takes the groups i, i + work_items and so on. It adds them in
// batches of up to `max_groups`, for which it has slots.
KERNEL void msm_add_batches(BUCKET_PARAMETERS, GLOBAL const fe *table, GLOBAL Affine *sums,
                            GLOBAL Words4 *slots, u64 levels, u64 work_items,
                            u64 max_groups TENSOR_PARAMETERS) {
    DECLARE_WORKSPACE(workspace);
    DECLARE_COPIES(copies);
    u32 own = get_global_id(0), stride = (u32)work_items, total = ends[bucket_count - 1] >> levels;
    // A warp's work-items all take as many groups as its first one.
    u32 first = own - own % INTERLEAVED;
    if (first >= min(stride, total)) {
        return;
    }
    slots += first * (max_groups << (levels - 1)) * SLOT_ELEMENTS * PIECES + own % INTERLEAVED;
    Batch batch = {terms, table, sums, slots, own, total - 1, stride, (u32)levels, copies};
    u32 rest = (total - first - 1) / stride + 1, groups = rest;
    // The first level's denominators wait for memory. If each warp's first batch has another size,
    // some warps have products to make in that time.
    if (rest > max_groups) {
        groups = (first / INTERLEAVED * GOLDEN_RATIO >> 16) % (u32)max_groups + 1;
    }
    ROLLED while (rest > 0) {
        u32 pairs = groups << (batch.levels - 1);
        fe product = multiply_denominators(batch, pairs, workspace);
        ROLLED for (u32 level = 0; level < batch.levels; level++) {
            product = add_level(batch, level, pairs, product, workspace);
        }
        batch.first_group += groups * stride;
        rest -= groups;
        groups = min(rest, (u32)max_groups);
    }
}
