// Element-wise field operations. OP_<NAME> selects one. A work-item takes ITEMS_PER_THREAD
// elements, or SIMD vectors of them. They lie a work-group's width apart, so that memory accesses
// coalesce.
#include "cl/field/operand.cl"

typedef struct {
    u64 index;
    u32 valid; // how many lanes hold elements
} LaneRange;

FUNCTION LaneRange range_of(u32 item, u64 count) {
    u64 index =
        (((u64)get_group_id(0) * ITEMS_PER_THREAD + item) * get_local_size(0) + get_local_id(0)) *
        LANES;
    LaneRange range = {index, index < count ? (u32)min(count - index, (u64)LANES) : 0};
    return range;
}

FUNCTION operand load_at(GLOBAL const stored_fe *elements, LaneRange range) {
    if (range.valid == 0) {
        return operand_small(0);
    }
    return operand_load(elements, range.index, range.valid);
}

FUNCTION void store_at(GLOBAL stored_fe *elements, LaneRange range, operand value) {
    if (range.valid > 0) {
        operand_store(elements, range.index, range.valid, value);
    }
}

#if OP_BATCH_INV
// Batch inversion by Montgomery's trick (Montgomery, 1987): a work-item does one inversion, and
// three products for each element. The output first holds the prefix products. A zero counts as 1
// in them, so that it does not spoil the other inverses.
KERNEL void field_elementwise(GLOBAL const stored_fe *first, GLOBAL const stored_fe *second,
                              GLOBAL stored_fe *out, u64 count, u64 chain) {
    operand prefix_product = operand_small(1);
    u32 items = 0;
    ROLLED for (; items < ITEMS_PER_THREAD && range_of(items, count).valid > 0; items++) {
        operand element = load_at(first, range_of(items, count));
        store_at(out, range_of(items, count), prefix_product);
        prefix_product =
            operand_mul(prefix_product, operand_where_zero(element, operand_small(1), element));
    }
    operand inverse = operand_invert(prefix_product);
    ROLLED while (items-- > 0) {
        LaneRange range = range_of(items, count);
        operand element = load_at(first, range);
        store_at(out, range,
                 operand_where_zero(element, element, operand_mul(inverse, load_at(out, range))));
        inverse = operand_mul(inverse, operand_where_zero(element, operand_small(1), element));
    }
}
#else
#define EACH_ITEM UNROLLED for (u32 item = 0; item < ITEMS_PER_THREAD; item++)

// One step of a chain. The kernel converts the operands as follows, so that results are canonical:
//   - A product has its second factor in Montgomery form.
//   - A chain of squares runs in Montgomery form. A single square is multiplied by R afterwards.
// A chain of quotients changes its divisor at each step. Otherwise the compiler could hoist the
// inversion out of the loop.
FUNCTION void apply_op(operand *a, operand *b) {
#if OP_ADD
    *a = operand_add(*a, *b);
#elif OP_SUB
    *a = operand_sub(*a, *b);
#elif OP_MUL
    *a = operand_mul(*a, *b);
#elif OP_SQR
    *a = operand_sqr(*a);
#elif OP_INV
    *a = operand_invert(*a);
#elif OP_DIV
    operand dividend = *a;
    *a = operand_mul(operand_to_montgomery(dividend), operand_invert(*b));
    *b = dividend;
#elif OP_POW
    *a = fe_pow(*a, *b);
#endif
}

KERNEL void field_elementwise(GLOBAL const stored_fe *first, GLOBAL const stored_fe *second,
                              GLOBAL stored_fe *out, u64 count, u64 chain) {
    if (range_of(0, count).valid == 0) {
        return;
    }
    operand a[ITEMS_PER_THREAD], b[ITEMS_PER_THREAD];
    EACH_ITEM {
        a[item] = load_at(first, range_of(item, count));
        b[item] = load_at(second, range_of(item, count));
    }
    EACH_ITEM {
        a[item] = OP_SQR && chain > 1 ? operand_to_montgomery(a[item]) : a[item];
        b[item] = OP_MUL ? operand_to_montgomery(b[item]) : b[item];
    }
    u32 left = (u32)chain;
    ROLLED for (; CHAIN_UNROLL > 1 && left >= CHAIN_UNROLL; left -= CHAIN_UNROLL) {
        UNROLLED for (u32 i = 0; i < CHAIN_UNROLL * ITEMS_PER_THREAD; i++) {
            apply_op(&a[i % ITEMS_PER_THREAD], &b[i % ITEMS_PER_THREAD]);
        }
    }
    ROLLED for (; left > 0; left--) {
        EACH_ITEM {
            apply_op(&a[item], &b[item]);
        }
    }
    EACH_ITEM {
        if (OP_SQR) {
            a[item] = chain > 1 ? operand_from_montgomery(a[item]) : operand_to_montgomery(a[item]);
        }
        store_at(out, range_of(item, count), a[item]);
    }
}
#endif
