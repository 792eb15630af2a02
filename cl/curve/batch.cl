// Where the batched additions of batched_affine.cl find their operands and put their sums.
//
// Pair i of a level has the slot i << level. The slot first gets the product of the denominators
// before that pair, and later the pair's sum. The first level takes its points from the table.
#ifndef CURVE_BATCH_H
#define CURVE_BATCH_H

#include "cl/curve/buckets.cl"
#include "cl/curve/xyzz.cl"

// The elements of a slot.
#define SLOT_X 0
#define SLOT_Y 1
#define SLOT_PRODUCT 2
#define SLOT_ELEMENTS 3

// A pair's operands are the coordinates of its points a and b, and the product in its slot.
#define SIDE_A 0
#define SIDE_B 1
#define X_OF(side) (side)
#define Y_OF(side) (2 + (side))
#define EARLIER_PRODUCT 4
#define X_OPERANDS 2
#define OPERANDS 5

// A work-item's groups start at `first_group` and are `stride` apart. The pieces in the slots of
// INTERLEAVED work-items lie side by side, so that a warp's accesses are coalesced. `copies` is
// the address of its operands in local memory.
typedef struct {
    GLOBAL const u32 *terms;
    GLOBAL const fe *table;
    GLOBAL Affine *sums;
    GLOBAL Words4 *slots;
    u32 first_group, last_group, stride, levels, copies;
} Batch;

// Only the first level has terms.
typedef struct {
    u32 level, slot, terms[2];
} Pair;

// Whether a level's additions start at its last slot.
FUNCTION bool goes_down(u32 level) {
    return level % 2 == 0;
}

FUNCTION u32 term_of(Pair pair, u32 side) {
    return side == SIDE_A ? pair.terms[SIDE_A] : pair.terms[SIDE_B];
}

FUNCTION GLOBAL Words4 *slot_element(Batch batch, u32 slot, u32 element) {
    return batch.slots + (slot * SLOT_ELEMENTS + element) * PIECES * INTERLEAVED;
}

FUNCTION fe load_pieces(GLOBAL const Words4 *first, u32 stride) {
    Pieces value;
    UNROLLED for (u32 i = 0; i < PIECES; i++) {
        value.pieces[i] = first[i * stride];
    }
    return value.element;
}

FUNCTION void store_element(Batch batch, u32 slot, u32 element, fe stored) {
    Pieces value = {stored};
    UNROLLED for (u32 i = 0; i < PIECES; i++) {
        slot_element(batch, slot, element)[i * INTERLEAVED] = value.pieces[i];
    }
}

FUNCTION u32 group_of(Batch batch, u32 slot) {
    return batch.first_group + (slot >> (batch.levels - 1)) * batch.stride;
}

// Past the list's end a work-item repeats the last group, to keep in step with its warp.
FUNCTION GLOBAL const u32 *terms_of(Batch batch, u32 slot) {
    u32 pairs = 1U << (batch.levels - 1), group = min(group_of(batch, slot), batch.last_group);
    return batch.terms + 2 * (group * pairs + (slot & (pairs - 1)));
}

// The last level's sums go to `sums`, and the others to their slots.
FUNCTION void store_sum(Batch batch, Pair pair, Affine sum) {
    if (pair.level + 1 < batch.levels) {
        store_element(batch, pair.slot, SLOT_X, sum.x);
        store_element(batch, pair.slot, SLOT_Y, sum.y);
    } else if (group_of(batch, pair.slot) <= batch.last_group) {
        batch.sums[group_of(batch, pair.slot)] = sum;
    }
}

FUNCTION bool is_in_table(Pair pair, u32 operand) {
    return pair.level == 0 && operand != EARLIER_PRODUCT;
}

FUNCTION GLOBAL const Words4 *operand_address(Batch batch, Pair pair, u32 operand) {
    if (operand == EARLIER_PRODUCT) {
        return slot_element(batch, pair.slot, SLOT_PRODUCT);
    }
    u32 side = operand % 2, coordinate = operand / 2;
    if (pair.level > 0) {
        // Of two sums of the level below, a is the one that was made first.
        u32 below = pair.level - 1;
        return slot_element(batch, pair.slot + ((side ^ goes_down(below)) << below), coordinate);
    }
    u32 point = term_of(pair, side) / 2;
    u32 index = coordinate == SLOT_X ? x_index(point, true) : y_index(point, true);
    return (GLOBAL const Words4 *)(batch.table + index);
}

// Reads an operand from global memory.
FUNCTION fe load_operand(Batch batch, Pair pair, u32 operand) {
    return load_pieces(operand_address(batch, pair, operand),
                       is_in_table(pair, operand) ? 1 : INTERLEAVED);
}

// A term may stand for the negative of the table's point.
FUNCTION fe with_sign(Pair pair, u32 side, fe y) {
    return lazy_negate_if(pair.level == 0 && term_of(pair, side) % 2, y);
}

// A work-item requests the first `operands` of a pair some time before it needs them. In the first
// level, it must have requested the pair's terms before that. Each request needs a wait_for_copies
// before its result is used, and replaces the result of the last one.
#if USE_ASYNC_COPIES
#include "cuda/curve/async_copy.cuh"

// Local memory has a row for each piece of an operand and one for the terms. Each work-item has a
// column.
#define COPY_ROW_BYTES (16 * 32 * MAX_WARPS)
#define TERMS_ROW (OPERANDS * PIECES)
#define DECLARE_COPIES(name)                                                                       \
    LOCAL_ARRAY Words4 copy_rows[TERMS_ROW + 1][32 * MAX_WARPS];                                   \
    u32 name = local_address(copy_rows[0] + get_local_id(0))

FUNCTION void request_terms(Batch batch, u32 slot) {
    start_two_word_copy(batch.copies + TERMS_ROW * COPY_ROW_BYTES, terms_of(batch, slot));
}

FUNCTION void start_operand_copies(Batch batch, Pair pair, u32 operands) {
    UNROLLED for (u32 operand = 0; operand < operands; operand++) {
        bool is_scattered = is_in_table(pair, operand);
        GLOBAL const Words4 *first = operand_address(batch, pair, operand);
        UNROLLED for (u32 i = 0; i < PIECES; i++) {
            start_piece_copy(batch.copies + (operand * PIECES + i) * COPY_ROW_BYTES,
                             first + i * (is_scattered ? 1 : INTERLEAVED), is_scattered);
        }
    }
}

FUNCTION Pair request_pair(Batch batch, u32 level, u32 slot, u32 operands) {
    u32 words[4];
    load_piece(words, batch.copies + TERMS_ROW * COPY_ROW_BYTES);
    Pair pair = {level, slot, {words[0], words[1]}}, first_level = {0, slot, {words[0], words[1]}};
    // With the level known in each branch, no copy needs a test of its own.
    if (level == 0) {
        start_operand_copies(batch, first_level, operands);
    } else {
        start_operand_copies(batch, pair, operands);
    }
    return pair;
}

FUNCTION fe operand_of(Batch batch, Pair pair, u32 operand) {
    fe value;
    UNROLLED for (u32 i = 0; i < PIECES; i++) {
        load_piece(value.digits + 4 * i, batch.copies + (operand * PIECES + i) * COPY_ROW_BYTES);
    }
    return value;
}
#else
// Without such copies, operands are loaded when they are used.
#define DECLARE_COPIES(name) u32 name = 0
#define request_terms(batch, slot)
#define wait_for_copies()
#define operand_of load_operand

FUNCTION Pair request_pair(Batch batch, u32 level, u32 slot, u32 operands) {
    Pair pair = {level, slot, {0, 0}};
    if (level == 0) {
        pair.terms[0] = terms_of(batch, slot)[0];
        pair.terms[1] = terms_of(batch, slot)[1];
    }
    return pair;
}
#endif

FUNCTION fe x_of(Batch batch, Pair pair, u32 side) {
    return operand_of(batch, pair, X_OF(side));
}

FUNCTION fe y_of(Batch batch, Pair pair, u32 side) {
    return with_sign(pair, side, operand_of(batch, pair, Y_OF(side)));
}

#endif
