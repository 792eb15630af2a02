// The sort for one sum of `count` points. The halves of the scalars are cut into `windows` signed
// digits (Booth, 1951), and bucket k of a window has the digits of magnitude k + 1.
//
// All terms are in one list. A window's buckets start `window_buckets` after those of the window
// below, and its points `window_points` after. Precomputed multiples let all windows share their
// buckets, and otherwise they share their points.
#include "cl/curve/glv.cl"

// How many buckets a work-item scans.
#define SCAN_LENGTH 8

#define NO_BUCKET 0xffffffffU

typedef struct __attribute__((aligned(8))) {
    u32 signed_bucket; // twice the bucket, plus 1 for a negative digit; NO_BUCKET for 0
    u32 rank;          // among the bucket's terms
} Digit;

KERNEL void msm_clear(BUCKET_PARAMETERS) {
    if (get_global_id(0) < bucket_count) {
        ends[get_global_id(0)] = 0;
    }
}

// Writes the digits of the scalars from `first` on, a window after another, and counts each
// bucket's terms in `ends`. Without precomputed multiples it also makes the table, since that waits
// for memory while the counting waits for the cache.
KERNEL void msm_digits(BUCKET_PARAMETERS, GLOBAL Digit *digits, GLOBAL const Scalar *scalars,
                       GLOBAL const Affine *points, GLOBAL Affine *table, u64 first, u64 count,
                       u64 windows, u64 window_buckets) {
    u64 index = get_global_id(0);
    if (index >= count) {
        return;
    }
    if (window_buckets > 0) {
        store_in_table(table, index, points[first + index]);
    }
    u32 halves[2][HALF_DIGITS], carries[2] = {0, 0};
    split_scalar(halves, scalars[first + index]);
    ROLLED for (u32 window = 0; window < windows; window++) {
        u32 width = window_width(window, (u32)windows);
        Digit pair[2];
        UNROLLED for (u32 side = 0; side < 2; side++) {
            i32 bits = (i32)(halves[side][0] << (32 - width)) >> (32 - width);
            i32 value = bits + (i32)carries[side];
            u32 bucket = window * (u32)window_buckets + (u32)abs(value) - 1;
            carries[side] = bits < 0;
            shift_down(halves[side], HALF_DIGITS, width);
            pair[side].signed_bucket = value == 0 ? NO_BUCKET : 2 * bucket + (value < 0);
            pair[side].rank = value == 0 ? 0 : atomic_inc(ends + bucket);
        }
        UNROLLED for (u32 side = 0; side < 2; side++) {
            digits[2 * (window * count + index) + side] = pair[side];
        }
    }
}

// Batched additions need whole groups of 2^levels terms in each bucket.
FUNCTION u32 padded(u32 count, u64 levels) {
    return (count + (1U << levels) - 1) >> levels << levels;
}

#define EACH_SCANNED(bucket)                                                                       \
    for (u64 bucket = get_global_id(0) * SCAN_LENGTH;                                              \
         bucket < min((u64)(get_global_id(0) + 1) * SCAN_LENGTH, bucket_count); bucket++)

FUNCTION u32 scanned_terms(GLOBAL const u32 *counts, u64 bucket_count, u64 levels) {
    u32 total = 0;
    EACH_SCANNED(bucket) {
        total += padded(counts[bucket], levels);
    }
    return total;
}

// Counts the terms in each work-group's buckets.
KERNEL void msm_count(BUCKET_PARAMETERS, GLOBAL u32 *group_totals, u64 levels) {
    LOCAL_ARRAY u32 totals[MAX_SORT_GROUP_SIZE];
    u32 total = sum_over_group(totals, scanned_terms(ends, bucket_count, levels),
                               get_local_id(0) == 0 ? get_local_size(0) : 0);
    if (get_local_id(0) == 0) {
        group_totals[get_group_id(0)] = total;
    }
}

// Turns the counts into the buckets' ends, and pads each bucket at its start.
KERNEL void msm_scan(BUCKET_PARAMETERS, GLOBAL const u32 *group_totals, u64 levels) {
    LOCAL_ARRAY u32 totals[MAX_SORT_GROUP_SIZE], earlier_totals[MAX_SORT_GROUP_SIZE];
    u32 earlier = 0;
    EACH_STRIDED(group, get_group_id(0)) {
        earlier += group_totals[group];
    }
    u32 end = sum_over_group(earlier_totals, earlier, get_local_size(0));
    end += sum_over_group(totals, scanned_terms(ends, bucket_count, levels), get_local_id(0));
    EACH_SCANNED(bucket) {
        u32 count = ends[bucket], start = end;
        end += padded(count, levels);
        ends[bucket] = end;
        for (u32 place = start; place < end - count; place++) {
            terms[place] = make_term(0, false);
        }
    }
}

// Writes each digit's term. A window's `groups` run together, so that their writes meet in the
// cache.
KERNEL void msm_scatter(BUCKET_PARAMETERS, GLOBAL const Digit *digits, u64 first, u64 count,
                        u64 groups, u64 window_points) {
    u32 window = (u32)get_group_id(0) / (u32)groups;
    u32 index = (u32)get_group_id(0) % (u32)groups * get_local_size(0) + get_local_id(0);
    if (index >= 2 * count) {
        return;
    }
    Digit digit = digits[2 * window * count + index];
    if (digit.signed_bucket != NO_BUCKET) {
        u32 point = table_index(window * window_points + first + index / 2, index % 2);
        terms[ends[digit.signed_bucket / 2] - 1 - digit.rank] =
            make_term(point, digit.signed_bucket % 2);
    }
}
