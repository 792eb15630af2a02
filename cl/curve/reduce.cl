// Completes the buckets from their partial sums, and adds them up with their weights.
#include "cl/curve/buckets.cl"
#include "cl/curve/xyzz.cl"

// One level of a tree reduction over each bucket's partial sums, which are `stride` apart at this
// level. A task adds up to `arity` of them, and the last level adds them to the bucket.
KERNEL void msm_merge(CHUNK_PARAMETERS, u64 stride, u64 arity) {
    DECLARE_CHUNK(start, end, chunk)
    if (start == end) {
        return;
    }
    u32 bucket = first_buckets[TASK_INDEX], span = (u32)(arity * stride);
    u32 first = (bucket_start(ends, bucket) >> levels) / chunk + 1;
    u32 own = start / chunk, count = ((ends[bucket] >> levels) - 1) / chunk + 1 - first;
    if (own < first || (own - first) % span != 0 || (stride > 1 && count <= stride)) {
        return;
    }
    GLOBAL Xyzz *partial = partials + TASK_INDEX;
    bool is_last = count <= span;
    GLOBAL Xyzz *target = is_last ? buckets + bucket : partial;
    Xyzz sum = *target;
    ROLLED for (u64 step = is_last ? 0 : stride; step < span && own - first + step < count;
                step += stride) {
        sum = point_add(sum, partial[step]);
    }
    store_point(target, sum);
}

// A segment stands for a run of neighbouring buckets. `weighted` is their sum with the weights that
// they would have in the first run. `step` is their plain sum, doubled until it is what moving them
// up by one run would add. So segment j contributes weighted + j * step.
typedef struct {
    Xyzz weighted, step;
} Segment;

// Bucket reduction. Makes a segment of each 2^segment_bits buckets by running sums, which weight
// bucket k by k + 1, or by 2k + 1 with `has_odd_digits`.
KERNEL void msm_reduce_buckets(BUCKET_PARAMETERS, GLOBAL const Xyzz *buckets,
                               GLOBAL Segment *segments, u64 segment_bits, u64 has_odd_digits,
                               u64 doublings) {
    u64 first = TASK_INDEX << segment_bits;
    if (first >= lists * bucket_count) {
        return;
    }
    u64 list_start = first - first % bucket_count;
    Xyzz running = point_identity(), weighted = running;
    ROLLED for (u64 index = first + (1UL << segment_bits); index-- > first;) {
        weighted = point_add(weighted, running);
        if (ends[index] > bucket_start(ends + list_start, (u32)(index - list_start))) {
            running = point_add(running, buckets[index]);
        }
    }
    store_point(&segments[TASK_INDEX].weighted,
                point_add(has_odd_digits ? point_double(weighted) : weighted, running));
    ROLLED for (u64 bit = 0; bit < doublings; bit++) {
        running = point_double(running);
    }
    store_point(&segments[TASK_INDEX].step, running);
}

// One level of a tree over the segments, for a few large sums. It leaves all doublings to the host,
// so a level takes the time of one addition. A node has `width` points. Point 0 is the sum of its
// segments' `weighted`, and point 1 that of their `step`. Point 2 + i is the sum of the steps of
// those segments whose number has bit i set.
KERNEL void msm_reduce_bits(GLOBAL const Xyzz *nodes, GLOBAL Xyzz *joined, u64 count, u64 width,
                            u64 first_joined) {
    if (TASK_INDEX >= count * width) {
        return;
    }
    u32 index = (u32)TASK_INDEX / (u32)width, point = (u32)TASK_INDEX % (u32)width;
    GLOBAL const Xyzz *left = nodes + 2 * width * index, *right = left + width;
    joined += first_joined + (width + 1) * index;
    if (point == 1) {
        store_point(joined + width, right[1]);
    }
    store_point(joined + point, point_add(left[point], right[point]));
}

// One level of a tree over the segments, for many small sums. Two tasks make each new segment, one
// for each of its points.
KERNEL void msm_reduce_segments(GLOBAL const Segment *segments, GLOBAL Segment *joined, u64 count) {
    u64 index = TASK_INDEX % count;
    GLOBAL const Segment *pair = segments + 2 * index;
    if (TASK_INDEX < count) {
        store_point(&joined[index].weighted,
                    point_add(point_add(pair[0].weighted, pair[1].weighted), pair[1].step));
    } else if (TASK_INDEX < 2 * count) {
        store_point(&joined[index].step, point_double(point_add(pair[0].step, pair[1].step)));
    }
}

// Copies the root of each such tree to the results.
KERNEL void msm_collect(GLOBAL const Segment *segments, GLOBAL Xyzz *results, u64 count,
                        u64 first_sum) {
    if (TASK_INDEX < count) {
        results[first_sum + TASK_INDEX] = segments[TASK_INDEX].weighted;
    }
}
