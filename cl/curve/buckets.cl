// Multi-scalar multiplication by the bucket method (Pippenger, 1976): the data that its stages
// share.
//
//   sort_windows.cl or sort_rows.cl   recodes scalars into signed digits, and sorts them by bucket
//   batched_affine.cl                 adds neighbouring terms, where there are enough of them
//   accumulate.cl                     adds up what is left of each bucket
//   reduce.cl                         adds the buckets, each times its digit
//
// Every stage divides the terms evenly among its work-items, whatever their buckets. So the load is
// balanced for any distribution of scalars.
#ifndef CURVE_BUCKETS_H
#define CURVE_BUCKETS_H

#include "cl/dialect.cl"

// `terms` holds a number of `lists`. Each has room for `capacity` terms, and is sorted into
// `bucket_count` buckets. `ends` has the index at which each bucket ends in its list.
#define BUCKET_PARAMETERS                                                                          \
    GLOBAL u32 *ends, GLOBAL u32 *terms, u64 lists, u64 bucket_count, u64 capacity

// A term is twice its point's index, plus 1 to subtract the point.
FUNCTION u32 make_term(u32 point, bool is_negative) {
    return 2 * point + is_negative;
}

// The indices of a point's coordinates in a list. A mirrored list has y before x in every second
// point. A GPU reads blocks of 64 bytes, and in such a list no x of 48 bytes spans two of them.
FUNCTION u32 x_index(u32 point, bool is_mirrored) {
    return 2 * point + (is_mirrored ? point % 2 : 0);
}

FUNCTION u32 y_index(u32 point, bool is_mirrored) {
    return x_index(point, is_mirrored) ^ 1;
}

FUNCTION u32 bucket_start(GLOBAL const u32 *ends, u32 bucket) {
    return bucket == 0 ? 0 : ends[bucket - 1];
}

// With COOPERATIVE_POINTS, four work-items share each task.
#define TASK_INDEX (get_global_id(0) / (COOPERATIVE_POINTS ? 4 : 1))

// Each list is cut into a number of equal `chunks`. After `levels` of batched additions, an entry
// of a chunk stands for 2^levels terms. `first_buckets` has the bucket in which each chunk starts.
#define CHUNK_PARAMETERS                                                                           \
    BUCKET_PARAMETERS, GLOBAL Xyzz *buckets, GLOBAL Xyzz *partials, GLOBAL u32 *first_buckets,     \
        u64 chunks, u64 levels

// Moves `ends`, `terms` and `buckets` to the task's list. Declares `start` and `end`, the range of
// the task's entries, which may be empty, and `chunk`, the length of a full range.
#define DECLARE_CHUNK(start, end, chunk)                                                           \
    u64 list = min((u32)TASK_INDEX / (u32)chunks, (u32)lists - 1);                                 \
    ends += list * bucket_count;                                                                   \
    buckets += list * bucket_count;                                                                \
    terms += list * capacity;                                                                      \
    u32 total = ends[bucket_count - 1] >> levels, chunk = (total + (u32)chunks - 1) / (u32)chunks; \
    u32 start = min((u32)(TASK_INDEX - list * chunks) * (chunk), total);                           \
    u32 end = min((start) + (chunk), total);

#endif
