// Bucket accumulation in XYZZ coordinates.
#include "cl/curve/buckets.cl"
#include "cl/curve/xyzz.cl"

// A work-item goes on until its whole warp is done, as products on tensor cores need. The vote also
// brings the warp together before each addition, which a compiler might not do by itself.
#if HAS_WHOLE_WARPS
#include "cuda/curve/warp_vote.cuh"
#else
#define any_in_warp(condition) (condition)
#endif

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

// After batched additions there is no list of terms, and entry i is simply point i. A term past the
// end is never used.
FUNCTION u32 term_at(GLOBAL const u32 *terms, u64 levels, u32 index, u32 end) {
    return levels > 0 || index >= end ? make_term(index, false) : terms[index];
}

// Each work-item adds up one chunk. The chunk in which a bucket starts writes to the bucket itself,
// and each later chunk with terms of that bucket writes a partial sum.
KERNEL void msm_accumulate(CHUNK_PARAMETERS, GLOBAL const fe *points,
                           u64 is_mirrored TENSOR_PARAMETERS) {
    DECLARE_WORKSPACE(workspace);
    DECLARE_CHUNK(next, end, chunk)
    u32 last_bucket = (u32)bucket_count - 1;
    u32 bucket = find_bucket(ends, 0, last_bucket, next << levels);
    u32 stop = min(ends[bucket] >> levels, end), term = term_at(terms, levels, next, end);
    bool is_working = next < end;
    if (is_working) {
        first_buckets[TASK_INDEX] = bucket;
    }
    GLOBAL Xyzz *target =
        bucket_start(ends, bucket) >> levels < next ? partials + TASK_INDEX : buckets + bucket;
    Xyzz sum = point_identity();
    ROLLED while (any_in_warp(is_working)) {
        // This loop takes the steps that need no products, so that the work-items of a warp all
        // come to the addition with a point to add.
        Affine point = {fe_small(1), fe_small(1)};
        ROLLED while (is_working) {
            if (next == stop) {
                *target = sum;
                sum.zz = fe_small(0);
                is_working = next < end;
                if (!is_working) {
                    break;
                }
                bucket++;
                if (ends[bucket] == next << levels) {
                    bucket = find_bucket(ends, bucket, last_bucket, next << levels);
                }
                stop = min(ends[bucket] >> levels, end);
                target = buckets + bucket;
            }
            point.x = points[x_index(term / 2, is_mirrored)];
            point.y = lazy_negate_if(term % 2, points[y_index(term / 2, is_mirrored)]);
            term = term_at(terms, levels, ++next, end);
            if (fe_is_zero(sum.zz)) {
                sum = point_from_affine(point);
            } else if (!fe_is_zero(point.x)) {
                break;
            }
        }
        if (any_in_warp(is_working)) {
            point_add_affine(&sum, point, workspace);
        }
    }
}
