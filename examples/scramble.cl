// Mixes each 64-bit word. A work-item takes PER_ITEM of them.

static ulong mixed(ulong word) {
    for (int round = 0; round < 8; round++) {
        word = (word ^ word >> 29) * 0xbf58476d1ce4e5b9UL;
    }
    return word;
}

__kernel void scramble(__global ulong *out, __global const ulong *in, uint count) {
    for (uint i = 0; i < PER_ITEM; i++) {
        size_t place = get_global_id(0) + i * get_global_size(0);
        if (place < count) {
            out[place] = mixed(in[place]);
        }
    }
}

__kernel void scramble_simple(__global ulong *out, __global const ulong *in, uint count) {
    for (size_t place = get_global_id(0); place < count; place += get_global_size(0)) {
        out[place] = mixed(in[place]);
    }
}
