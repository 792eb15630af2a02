// Two kernels with atomics, whose results Python checks.
__kernel void histogram(__global uint *bins, __global const uchar *values, uint count) {
    if (get_global_id(0) < count) {
        atomic_inc(&bins[values[get_global_id(0)]]);
    }
}

// The order of the kept values depends on the order in which the work-items run.
__kernel void keep_even(__global uint *kept, __global uint *length, __global const uint *values,
                        uint count) {
    size_t i = get_global_id(0);
    if (i < count && values[i] % 2 == 0) {
        kept[atomic_inc(length)] = values[i];
    }
}
