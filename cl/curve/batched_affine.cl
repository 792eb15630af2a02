// Adds up each group of 2^levels neighbouring terms as a binary tree, in affine coordinates.
//
// An addition divides by the difference of two x. A work-item has a batch of groups, and inverts
// all denominators of a level at once (Montgomery, 1987). That leaves six products for an addition,
// where XYZZ coordinates take ten.
//
// Pair i of a level has the slot i << level, which holds the product of the denominators before it,
// and then its sum. A level goes through its pairs against the order of those products, and makes
// the next level's on the way.
#include "cl/curve/invert.cl"
#include "cl/curve/buckets.cl"
#include "cl/curve/xyzz.cl"

// The elements of a slot.
#define SLOT_X 0
#define SLOT_Y 1
#define SLOT_PRODUCT 2
#define SLOT_ELEMENTS 3

// Slots hold elements in pieces. Those of INTERLEAVED work-items lie side by side, so that a warp's
// accesses are coalesced.

// A work-item's groups are `stride` apart in `terms` and in `sums`.
typedef struct {
    GLOBAL const u32 *terms;
    GLOBAL const fe *table;
    GLOBAL Affine *sums;
    GLOBAL Words4 *slots;
    u32 stride, levels;
} Batch;

FUNCTION GLOBAL Words4 *first_piece(Batch batch, u32 slot, u32 element) {
    return batch.slots + (slot * SLOT_ELEMENTS + element) * PIECES * INTERLEAVED;
}

FUNCTION fe load_element(Batch batch, u32 slot, u32 element) {
    Pieces value;
    UNROLLED for (u32 i = 0; i < PIECES; i++) {
        value.pieces[i] = first_piece(batch, slot, element)[i * INTERLEAVED];
    }
    return value.element;
}

FUNCTION void store_element(Batch batch, u32 slot, u32 element, fe stored) {
    Pieces value = {stored};
    UNROLLED for (u32 i = 0; i < PIECES; i++) {
        first_piece(batch, slot, element)[i * INTERLEAVED] = value.pieces[i];
    }
}

// The index of a slot's group, from the batch's first.
FUNCTION u32 group_of(Batch batch, u32 slot) {
    return (slot >> (batch.levels - 1)) * batch.stride;
}

FUNCTION u32 term_of(Batch batch, u32 slot, u32 side) {
    u32 within_group = (2 * slot + side) & ((1U << batch.levels) - 1);
    return batch.terms[(group_of(batch, slot) << batch.levels) + within_group];
}

// A coordinate of the first (side 0) or the second point of a pair.
FUNCTION fe load_coordinate(Batch batch, u32 level, u32 slot, u32 side, u32 coordinate) {
    if (level > 0) {
        return load_element(batch, slot + (side << (level - 1)), coordinate);
    }
    u32 term = term_of(batch, slot, side);
    return coordinate == SLOT_X ? batch.table[x_index(term / 2, true)]
                                : fe_negate_if(term % 2, batch.table[y_index(term / 2, true)]);
}

// In G1 only the identity has x = 0. A pair with it needs no division.
FUNCTION bool has_identity(fe a_x, fe b_x) {
    return fe_is_zero(a_x) || fe_is_zero(b_x);
}

// Multiplies `product` by a pair's denominator. Equal and opposite points have the tangent's.
FUNCTION void include_denominator(fe *product, Batch batch, u32 level, u32 slot) {
    fe a_x = load_coordinate(batch, level, slot, 0, SLOT_X);
    fe b_x = load_coordinate(batch, level, slot, 1, SLOT_X);
    store_element(batch, slot, SLOT_PRODUCT, *product);
    if (!has_identity(a_x, b_x)) {
        fe dx = fe_sub(b_x, a_x);
        if (fe_is_zero(dx)) {
            fe y = load_coordinate(batch, level, slot, 0, SLOT_Y);
            dx = fe_add(y, y);
        }
        *product = fe_mul(*product, dx);
    }
}

FUNCTION Affine load_point(Batch batch, u32 level, u32 slot, u32 side) {
    Affine point = {load_coordinate(batch, level, slot, side, SLOT_X),
                    load_coordinate(batch, level, slot, side, SLOT_Y)};
    return point;
}

// Three times x^2. Doublings are rare, so their code stays out of the loop.
ROUTINE fe tangent_numerator(fe x) {
    fe square = fe_sqr(x);
    return fe_add(fe_add(square, square), square);
}

// `inverse` is that of the denominators up to this pair's, and then of those before it.
FUNCTION Affine add_pair(fe *inverse, Batch batch, u32 level, u32 slot) {
    fe before = load_element(batch, slot, SLOT_PRODUCT);
    Affine a, b;
    // One branch for both points lets their loads overlap.
    if (level == 0) {
        a = load_point(batch, 0, slot, 0), b = load_point(batch, 0, slot, 1);
    } else {
        a = load_point(batch, level, slot, 0), b = load_point(batch, level, slot, 1);
    }
    if (has_identity(a.x, b.x)) {
        return fe_is_zero(a.x) ? b : a;
    }
    fe dx = fe_sub(b.x, a.x), dy = fe_sub(b.y, a.y);
    bool cancels = false;
    if (fe_is_zero(dx)) {
        cancels = !fe_is_zero(dy);
        dx = fe_add(a.y, a.y);
        dy = tangent_numerator(a.x);
    }
    fe slope = fe_mul(fe_mul(*inverse, before), dy);
    *inverse = fe_mul(*inverse, dx);
    if (cancels) {
        return affine_identity();
    }
    b.x = fe_sub(fe_sub(fe_sqr(slope), a.x), b.x);
    b.y = fe_sub(fe_mul(slope, fe_sub(a.x, b.x)), a.y);
    return b;
}

FUNCTION void add_batch(Batch batch, u32 groups) {
    u32 slots = groups << (batch.levels - 1);
    fe product = fe_one();
    ROLLED for (u32 slot = 0; slot < slots; slot++) {
        include_denominator(&product, batch, 0, slot);
    }
    ROLLED for (u32 level = 0; level < batch.levels; level++) {
        fe inverse = invert_coordinate(product);
        product = fe_one();
        ROLLED for (u32 step = 0, pairs = slots >> level; step < pairs; step++) {
            u32 slot = (level % 2 == 0 ? pairs - 1 - step : step) << level;
            Affine sum = add_pair(&inverse, batch, level, slot);
            if (level + 1 == batch.levels) {
                batch.sums[group_of(batch, slot)] = sum;
                continue;
            }
            store_element(batch, slot, SLOT_X, sum.x);
            store_element(batch, slot, SLOT_Y, sum.y);
            if (step % 2 == 1) {
                include_denominator(&product, batch, level + 1, slot & ~(1U << level));
            }
        }
    }
}

// The `work_items` take turns at the groups of the one list. Each has slots for `max_groups`, and
// cuts its share into equal batches.
KERNEL void msm_add_batches(BUCKET_PARAMETERS, GLOBAL const fe *table, GLOBAL Affine *sums,
                            GLOBAL Words4 *slots, u64 levels, u64 work_items, u64 max_groups) {
    u32 own = get_global_id(0), stride = (u32)work_items, total = ends[bucket_count - 1] >> levels;
    if (own >= min(stride, total)) {
        return;
    }
    u64 own_pieces = (max_groups << (levels - 1)) * SLOT_ELEMENTS * PIECES;
    slots += own / INTERLEAVED * own_pieces * INTERLEAVED + own % INTERLEAVED;
    u32 rest = (total - own - 1) / stride + 1;
    ROLLED for (u32 batches = (rest - 1) / (u32)max_groups + 1; batches > 0; batches--) {
        u32 groups = (rest - 1) / batches + 1;
        Batch batch = {terms + ((u64)own << levels), table, sums + own, slots, stride, (u32)levels};
        add_batch(batch, groups);
        own += groups * stride;
        rest -= groups;
    }
}
