// Bucket accumulation in XYZZ coordinates.
#include "cl/curve/buckets.cl"
#include "cl/curve/xyzz.cl"

// On tensor cores, a work-item goes on until its whole warp is done.
#if USE_TENSOR_CORES
#include "cuda/curve/xyzz_tensor.cuh"
#define TENSOR_PARAMETERS , GLOBAL const Words4 *fragments
#define GOES_ON(has_work) warp_any(has_work)
#else
#define TENSOR_PARAMETERS
#define GOES_ON(has_work) (has_work)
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

FUNCTION Affine load_term(GLOBAL const fe *points, u32 term, bool is_mirrored) {
    Affine point = {points[x_index(term / 2, is_mirrored)],
                    fe_negate_if(term % 2, points[y_index(term / 2, is_mirrored)])};
    return point;
}

// After batched additions, the points are their sums in order. Past its end, a chunk repeats any
// point that exists.
FUNCTION u32 term_at(GLOBAL const u32 *terms, u64 levels, u32 index, u32 end) {
    return index >= end ? 0 : levels > 0 ? make_term(index, false) : terms[index];
}

// Each work-item adds up one chunk. The chunk in which a bucket starts writes to the bucket itself,
// and each later chunk with terms of that bucket writes a partial sum.
KERNEL void msm_accumulate(CHUNK_PARAMETERS, GLOBAL const fe *points,
                           u64 is_mirrored TENSOR_PARAMETERS) {
#if USE_TENSOR_CORES
    LOCAL_ARRAY TensorMemory memory;
    Workspace workspace = make_workspace(&memory, fragments);
#endif
    DECLARE_CHUNK(start, end, chunk)
    u32 last_bucket = (u32)bucket_count - 1;
    u32 bucket = find_bucket(ends, 0, last_bucket, start << levels);
    u32 bucket_end = ends[bucket] >> levels, next_term = term_at(terms, levels, start, end);
    if (start < end) {
        first_buckets[TASK_INDEX] = bucket;
    }
    GLOBAL Xyzz *target =
        bucket_start(ends, bucket) >> levels < start ? partials + TASK_INDEX : buckets + bucket;
    Xyzz sum = point_identity();
    // A return within this loop would keep a warp's work-items from reconverging.
    ROLLED for (u32 next = start + 1; GOES_ON(next <= end); next++) {
        u32 term = next_term;
        next_term = term_at(terms, levels, next, end);
#if USE_TENSOR_CORES
        // Loading a bucket's first point again saves the registers to keep it.
        bool is_first = fe_is_zero(sum.zz);
        tensor_add_affine(&sum, load_term(points, term, is_mirrored), workspace);
        if (is_first && next <= end) {
            sum = point_from_affine(load_term(points, term, is_mirrored));
        }
#else
        point_add_affine(&sum, load_term(points, term, is_mirrored));
#endif
        if (next == min(end, bucket_end)) {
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
