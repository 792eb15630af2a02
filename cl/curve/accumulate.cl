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
KERNEL void msm_accumulate(CHUNK_PARAMETERS, GLOBAL const Affine *points) {
    DECLARE_CHUNK(start, end, chunk)
    u32 bucket = find_bucket(ends, 0, (u32)bucket_count - 1, start << levels);
    u32 bucket_end = ends[bucket] >> levels;
    u32 term = levels > 0 ? make_term(start, false) : terms[start];
    first_buckets[TASK_INDEX] = bucket;
    GLOBAL Xyzz *target =
        bucket_start(ends, bucket) >> levels < start ? partials + TASK_INDEX : buckets + bucket;
    Xyzz sum = point_identity();
    ROLLED for (u32 next = start + 1;; next++) {
        Affine point = points[term / 2];
        point.y = fe_negate_if(term % 2, point.y);
        term = levels > 0 ? make_term(next, false) : terms[min(next, end - 1)];
        // Loaded early, so that the addition hides the wait.
        u32 next_end = ends[min(bucket + 1, (u32)bucket_count - 1)] >> levels;
        point_add_affine(&sum, point);
        if (next == end || next == bucket_end) {
            *target = sum;
            if (next == end) {
                return;
            }
            bucket++;
            if (next_end == next) {
                bucket = find_bucket(ends, bucket, (u32)bucket_count - 1, next << levels);
                next_end = ends[bucket] >> levels;
            }
            bucket_end = next_end;
            target = buckets + bucket;
            sum.zz = fe_small(0);
        }
    }
}
