// A kernel with settings that matter, for timing searches.

static uint mixed(uint word) {
#pragma unroll UNROLL
    for (int round = 0; round < 8; round++) {
        word = (word ^ word >> 13) * 0x85ebca6bU;
    }
    return word;
}

__kernel void mix_words(__global uint *out, __global const uint *in) {
    for (size_t i = 0; i < PER_ITEM; i++) {
        size_t place =
            STRIDED ? get_global_id(0) + i * get_global_size(0) : get_global_id(0) * PER_ITEM + i;
        out[place] = mixed(in[place]);
    }
}

__kernel void mix_simple(__global uint *out, __global const uint *in) {
    for (size_t i = 0; i < PER_ITEM; i++) {
        out[get_global_id(0) * PER_ITEM + i] = mixed(in[get_global_id(0) * PER_ITEM + i]);
    }
}
