// The sort for commitments, whose points have a table of all their doublings. Each row of scalars
// makes a list and a sum.
//
// A scalar is in width-w non-adjacent form (wNAF; Solinas, 2000), whose digits are odd and may
// start at any bit. Bucket k has the digits of magnitude 2k + 1.
#include "cl/curve/sort.cl"
#include "cl/common/padded_tensor.cl"

#define MAX_ROW_BUCKETS 4096

// Removes the lowest `width` bits, and returns them as a digit in (-2^(width - 1), 2^(width - 1)].
FUNCTION i32 take_signed_digit(Scalar *scalar, u32 width) {
    i32 value = (i32)(scalar->digits[0] & ((1U << width) - 1)), borrows = value > 1 << (width - 1);
    shift_down(scalar->digits, SCALAR_DIGITS, width);
    number_add_small(scalar->digits, SCALAR_DIGITS, borrows);
    return value - (borrows << width);
}

// Loads the smaller of a scalar s and its negative r - s, and returns whether it is the negative.
FUNCTION bool load_magnitude(Scalar *magnitude, GLOBAL const Scalar *source) {
    Scalar scalar = *source, negated = {{SCALAR_MODULUS_DIGITS}};
    number_sub(negated.digits, negated.digits, scalar.digits, SCALAR_DIGITS);
    bool is_negative = number_is_below(negated.digits, scalar.digits, SCALAR_DIGITS);
    EACH_DIGIT(i, SCALAR_DIGITS) {
        magnitude->digits[i] = is_negative ? negated.digits[i] : scalar.digits[i];
    }
    return is_negative;
}

// Counts a scalar's wNAF digits, or writes them if `terms` is not null. `pitch` is the length of a
// row in the table of doublings.
FUNCTION void sort_naf_digits(GLOBAL const Scalar *source, u64 column, u64 pitch, u32 width,
                              LOCAL u32 *counts, GLOBAL u32 *terms) {
    Scalar magnitude;
    bool is_negative = load_magnitude(&magnitude, source);
    ROLLED for (u32 position = 0; !number_equals(magnitude.digits, SCALAR_DIGITS, 0);
                position += width) {
        while (magnitude.digits[0] % 2 == 0) {
            u32 lowest = magnitude.digits[0] | 1U << 31, zeros = 31 - clz(lowest & (0 - lowest));
            shift_down(magnitude.digits, SCALAR_DIGITS, zeros);
            position += zeros;
        }
        i32 value = take_signed_digit(&magnitude, width);
        u32 rank = atomic_inc(counts + (u32)abs(value) / 2);
        if (terms) {
            terms[rank] = make_term((u32)(position * pitch + column), (value < 0) != is_negative);
        }
    }
}

// Counts or writes the digits of the work-group's row. Unless `blinds` is null, the row's blind is
// a further scalar, for the table's last column.
FUNCTION void sort_row_digits(GLOBAL const Scalar *scalars, GLOBAL const Scalar *blinds,
                              TENSOR_SHAPE, u64 row, u64 columns, u64 pitch, u32 width,
                              LOCAL u32 *counts, GLOBAL u32 *terms) {
    EACH_STRIDED(column, columns) {
        u64 source = tensor_offset(row * columns + column, outer, middle, inner);
        if (source != IN_PADDING) {
            sort_naf_digits(scalars + source, column, pitch, width, counts, terms);
        }
    }
    if (blinds && get_local_id(0) == get_local_size(0) - 1) {
        sort_naf_digits(blinds + row, pitch - 1, pitch, width, counts, terms);
    }
}

#define SORT_PASS(blinds, target)                                                                  \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    sort_row_digits(scalars, blinds, outer, middle, inner, first_row + get_group_id(0), columns,   \
                    pitch, 33 - clz((u32)bucket_count), counts, target);                           \
    barrier(CLK_LOCAL_MEM_FENCE)

// Each work-group takes one row, from `first_row` on. `counts` first counts a bucket's terms, then
// holds the index for its next term, and so finishes as the index of its end.
#define SORT_ROWS(blinds)                                                                          \
    LOCAL_ARRAY u32 counts[MAX_ROW_BUCKETS];                                                       \
    LOCAL_ARRAY GroupSums sums;                                                                    \
    EACH_STRIDED(bucket, bucket_count) { counts[bucket] = 0; }                                     \
    SORT_PASS(blinds, 0);                                                                          \
    exclusive_scan(counts, (u32)bucket_count, &sums);                                              \
    SORT_PASS(blinds, terms + get_group_id(0) * capacity);                                         \
    EACH_STRIDED(bucket, bucket_count) {                                                           \
        ends[get_group_id(0) * bucket_count + bucket] = counts[bucket];                            \
    }

KERNEL void msm_sort_rows(BUCKET_PARAMETERS, GLOBAL const Scalar *scalars, TENSOR_SHAPE,
                          u64 first_row, u64 columns, u64 pitch) {
    SORT_ROWS(0);
}

KERNEL void msm_sort_blinded_rows(BUCKET_PARAMETERS, GLOBAL const Scalar *scalars,
                                  GLOBAL const Scalar *blinds, TENSOR_SHAPE, u64 first_row,
                                  u64 columns, u64 pitch) {
    SORT_ROWS(blinds);
}
