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

// Shifts a number right by `count` bits, from 1 to 31.
FUNCTION void shift_down(u32 *digits, u32 size, u32 count) {
    EACH_DIGIT(i, size) {
        u32 above = i + 1 < size ? digits[(i + 1) % size] : 0;
        digits[i] = digits[i] >> count | above << (32 - count);
    }
}

#define RUN_LENGTH 16

// The local memory of one call of sum_over_group: a word for each work-item, and the sum of each
// run of words. A second call needs another, since no barrier follows the last reads.
typedef struct {
    u32 words[MAX_SORT_GROUP_SIZE], runs[MAX_SORT_GROUP_SIZE / RUN_LENGTH];
} GroupSums;

FUNCTION u32 sum_of_words(LOCAL const u32 *words, u32 count) {
    u32 sum = 0;
    for (u32 i = 0; i < count; i++) {
        sum += words[i];
    }
    return sum;
}

// The sum of `own` over the group's first `count` work-items.
FUNCTION u32 sum_over_group(LOCAL GroupSums *sums, u32 own, u32 count) {
    u32 thread = get_local_id(0), runs = count / RUN_LENGTH;
    sums->words[thread] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (thread < get_local_size(0) / RUN_LENGTH) {
        sums->runs[thread] = sum_of_words(sums->words + thread * RUN_LENGTH, RUN_LENGTH);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return sum_of_words(sums->runs, runs) +
           sum_of_words(sums->words + runs * RUN_LENGTH, count % RUN_LENGTH);
}

// The work-group replaces `counts` with their exclusive prefix sums. Its last work-item gets their
// total.
FUNCTION u32 exclusive_scan(LOCAL u32 *counts, u32 length, LOCAL GroupSums *sums) {
    u32 thread = get_local_id(0), per_thread = (length - 1) / get_local_size(0) + 1;
    u32 first = min(thread * per_thread, length), end = min(first + per_thread, length);
    u32 start = sum_over_group(sums, sum_of_words(counts + first, end - first), thread);
    for (u32 i = first; i < end; i++) {
        u32 count = counts[i];
        counts[i] = start;
        start += count;
    }
    return start;
}

#endif
