// Bucket accumulation in XYZZ coordinates.
#include "cl/curve/buckets.cl"
#include "cl/curve/xyzz.cl"

// The bucket of a term, by binary search from `low` on.
FUNCTION u32 find_bucket(GLOBAL const u32 *ends, u32 low, u32 high, u32 term) {
    while (low < high) {
        u32 middle = (low + high) / 2;
        if (ends[middle] > term) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

// Each work-item adds up one chunk. The chunk in which a bucket starts writes to the bucket itself,
// and each later chunk with terms of that bucket writes a partial sum. After batched additions,
// `points` has their sums in order.
KERNEL void msm_accumulate(CHUNK_PARAMETERS, GLOBAL const fe *points, u64 is_mirrored) {
    DECLARE_CHUNK(start, end, chunk)
    u32 last_bucket = (u32)bucket_count - 1, bucket = find_bucket(ends, 0, last_bucket, start << levels);
    u32 bucket_end = ends[bucket] >> levels;
    u32 term = levels > 0 ? make_term(start, false) : terms[start];
    first_buckets[TASK_INDEX] = bucket;
    GLOBAL Xyzz *target =
        bucket_start(ends, bucket) >> levels < start ? partials + TASK_INDEX : buckets + bucket;
    Xyzz sum = point_identity();
    // A return within this loop would keep a warp's work-items from reconverging.
    ROLLED for (u32 next = start + 1; next <= end; next++) {
        Affine point = {points[x_index(term / 2, is_mirrored)],
                        fe_negate_if(term % 2, points[y_index(term / 2, is_mirrored)])};
        term = levels > 0 ? make_term(next, false) : terms[min(next, end - 1)];
        point_add_affine(&sum, point);
        if (next == end || next == bucket_end) {
            *target = sum;
            sum.zz = fe_small(0);
            bucket = min(bucket + 1, last_bucket);
            if (ends[bucket] == next << levels) {
                bucket = find_bucket(ends, bucket, last_bucket, next << levels);
            }
            bucket_end = ends[bucket] >> levels;
            target = buckets + bucket;
        }
    }
}
