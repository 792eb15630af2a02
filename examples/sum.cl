// Sums in two passes: each work-group adds its own values, and one work-item adds those sums.
// The size of a group must be a power of two.
__kernel void add_groups(__global uint *partial, __global const uint *values, __local uint *sums,
                         uint count) {
    size_t place = get_local_id(0);
    sums[place] = get_global_id(0) < count ? values[get_global_id(0)] : 0;
    for (size_t distance = get_local_size(0) / 2; distance > 0; distance /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (place < distance) {
            sums[place] += sums[place + distance];
        }
    }
    if (place == 0) {
        partial[get_group_id(0)] = sums[0];
    }
}

__kernel void add_all(__global uint *total, __global const uint *partial, uint count) {
    uint sum = 0;
    for (uint i = 0; i < count; i++) {
        sum += partial[i];
    }
    *total = sum;
}

// The reference shares no kernel with the steps, so a bug in them cannot hide in it too.
__kernel void add_plainly(__global uint *total, __global const uint *values, uint count) {
    *total = 0;
    while (count > 0) {
        *total += values[--count];
    }
}
