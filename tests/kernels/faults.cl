// Each value of FAULT from 1 on is another way to be broken.
#if FAULT == 1
#error this one does not compile
#endif

__kernel void faulty(__global uint *out, __global const uint *in, uint count) {
    size_t i = get_global_id(0);
    if (FAULT == 2 && i == 5) {
        out[(ulong)count << 32] = 1;
    }
    for (ulong spins = 0; FAULT == 3 && spins < SPINS; spins++) {
        atomic_add(out, 1);
    }
    if (FAULT != 5 || i != 77) {
        out[i] = in[i] ^ (FAULT == 4 && i == 99);
    }
    if (FAULT == 6 && i == 0) {
        out[count] = in[count];
    }
}

__kernel void copy(__global uint *out, __global const uint *in, uint count) {
    out[get_global_id(0)] = in[get_global_id(0)];
}
