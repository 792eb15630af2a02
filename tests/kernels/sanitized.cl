// Each kernel but the first has a fault that its output need not show.
__kernel void right(__global uint *out, __global const uint *in, __global uint *spare) {
    atomic_add(&out[0], in[get_global_id(0)]);
}

__kernel void races(__global uint *out, __global const uint *in, __global uint *spare) {
    spare[0] = get_global_id(0);
    atomic_add(&out[0], in[get_global_id(0)]);
}

__kernel void strays(__global uint *out, __global const uint *in, __global uint *spare) {
    spare[get_global_id(0)] = in[get_global_id(0) + 1];
    atomic_add(&out[0], in[get_global_id(0)]);
}

__kernel void reads_first(__global uint *out, __global const uint *in, __global uint *spare) {
    spare[get_global_id(0)] += 1;
    atomic_add(&out[0], in[get_global_id(0)]);
}

__kernel void lacks_barrier(__global uint *out, __global const uint *in, __global uint *spare) {
    __local uint shared[64];
    shared[get_local_id(0)] = in[get_global_id(0)];
    spare[get_global_id(0)] = shared[63 - get_local_id(0)];
    atomic_add(&out[0], in[get_global_id(0)]);
}
