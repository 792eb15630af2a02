// Cuts scalars into signed digits, and sorts those by bucket, within each of several sums.
//
// With any points, a sum is one window of all scalars, and bucket k has the digits of size k + 1.
// With a table of each point's doublings, a sum is one row of scalars, whose digits are odd and
// start at any bit, and bucket k has those of size 2k + 1.
#ifndef CURVE_SORT_H
#define CURVE_SORT_H

#define UNROLL_DIGITS 1
#include "cl/fixnum/number.cl"
#include "cl/tensor.cl"

#define SCALAR_DIGITS 8
#define MOST_SCAN_GROUP_SIZE 256

typedef struct __attribute__((aligned(16))) {
    u32 digits[SCALAR_DIGITS];
} Scalar;

typedef struct __attribute__((aligned(8))) {
    u32 bucket;
    u32 signed_point; // twice the point's index, plus 1 to subtract it
} Term;

// `ends` has a word for each bucket of each sum: first its count, then where its next term goes,
// and so at last where it ends. Each sum has room for `capacity` terms.
#define SORTED GLOBAL u32 *ends, GLOBAL Term *terms, u64 sums, u64 bucket_bits, u64 capacity

KERNEL void msm_clear(SORTED) {
    if (get_global_id(0) < sums << bucket_bits) {
        ends[get_global_id(0)] = 0;
    }
}

// For a count from 1 to 31.
FUNCTION void shift_down(Scalar *scalar, u32 count) {
    EACH_DIGIT(i, SCALAR_DIGITS) {
        u32 above = i + 1 < SCALAR_DIGITS ? scalar->digits[(i + 1) % SCALAR_DIGITS] : 0;
        scalar->digits[i] = scalar->digits[i] >> count | above << (32 - count);
    }
}

// Takes off the lowest `width` bits, as a digit above -2^(width - 1) and up to 2^(width - 1).
FUNCTION i32 take_digit(Scalar *scalar, u32 width) {
    i32 value = (i32)(scalar->digits[0] & ((1U << width) - 1)), borrows = value > 1 << (width - 1);
    shift_down(scalar, width);
    number_add_small(scalar->digits, SCALAR_DIGITS, borrows);
    return value - (borrows << width);
}

// Counts the terms, or with `places` writes them. The launch has the sums from `first_sum` on.
// `columns` is the length of a row, and `pitch` that of the table's rows; 0 stands for no table.
KERNEL void msm_digits(SORTED, GLOBAL const Scalar *scalars, TENSOR_SIDES, u64 first_sum,
                       u64 columns, u64 pitch, u64 places) {
    u64 row = get_global_id(0) / columns, column = get_global_id(0) % columns;
    u64 place =
        tensor_place((pitch ? first_sum * columns : 0) + get_global_id(0), outer, middle, inner);
    if (place == IN_PADDING || row >= sums) {
        return;
    }
    Scalar scalar = scalars[place], opposite = {{SCALAR_MODULUS_DIGITS}};
    number_sub(opposite.digits, opposite.digits, scalar.digits, SCALAR_DIGITS);
    bool is_negative = number_is_below(opposite.digits, scalar.digits, SCALAR_DIGITS);
    EACH_DIGIT(i, SCALAR_DIGITS) {
        scalar.digits[i] = is_negative ? opposite.digits[i] : scalar.digits[i];
    }
    u32 width = (u32)bucket_bits + (pitch ? 2 : 1), position = 0;
    ROLLED for (u64 window = 0; !number_equals(scalar.digits, SCALAR_DIGITS, 0); window++) {
        while (pitch && scalar.digits[0] % 2 == 0) {
            u32 lowest = scalar.digits[0] | 1U << 31, zeros = 31 - clz(lowest & (0 - lowest));
            shift_down(&scalar, zeros);
            position += zeros;
        }
        i32 value = take_digit(&scalar, width);
        u64 sum = pitch ? row : window - first_sum;
        if (value != 0 && sum < sums) {
            Term term = {(u32)((value < 0 ? -value : value) - 1) >> (pitch != 0),
                         2 * (u32)(position * pitch + column) + ((value < 0) != is_negative)};
            u32 rank = atomic_inc(ends + (sum << bucket_bits) + term.bucket);
            if (places) {
                terms[sum * capacity + rank] = term;
            }
        }
        position += width;
    }
}

// Turns counts into starts, a group to a sum. The group's size divides the number of buckets.
KERNEL void msm_scan(SORTED) {
    LOCAL_ARRAY u32 totals[MOST_SCAN_GROUP_SIZE];
    u32 own = get_local_id(0), share = (1U << bucket_bits) / get_local_size(0), total = 0;
    GLOBAL u32 *counts = ends + ((u64)get_group_id(0) << bucket_bits) + (u64)own * share;
    for (u32 i = 0; i < share; i++) {
        total += counts[i];
    }
    totals[own] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    u32 start = 0;
    for (u32 other = 0; other < own; other++) {
        start += totals[other];
    }
    for (u32 i = 0; i < share; i++) {
        u32 count = counts[i];
        counts[i] = start;
        start += count;
    }
}

#endif
