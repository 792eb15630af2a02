// What the two counting sorts share: scalars, and sums over a work-group.
#ifndef CURVE_SORT_H
#define CURVE_SORT_H

#define UNROLL_DIGITS 1
#include "cl/curve/buckets.cl"
#include "cl/fixnum/number.cl"

#define SCALAR_DIGITS 8
#define MAX_SORT_GROUP_SIZE 256

typedef struct __attribute__((aligned(16))) {
    u32 digits[SCALAR_DIGITS];
} Scalar;

#define EACH_STRIDED(i, count) for (u32 i = get_local_id(0); i < (count); i += get_local_size(0))

// For a count from 1 to 31.
FUNCTION void shift_down(u32 *digits, u32 size, u32 count) {
    EACH_DIGIT(i, size) {
        u32 above = i + 1 < size ? digits[(i + 1) % size] : 0;
        digits[i] = digits[i] >> count | above << (32 - count);
    }
}

// The sum of `own` over the group's first `count` work-items. `shared` has a word for each of the
// group, and serves one call.
FUNCTION u32 sum_over_group(LOCAL u32 *shared, u32 own, u32 count) {
    shared[get_local_id(0)] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    u32 sum = 0;
    for (u32 other = 0; other < count; other++) {
        sum += shared[other];
    }
    return sum;
}

#endif
