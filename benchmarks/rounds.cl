// A kernel whose time is in step with its rounds, for measuring the harness itself.
#define PERCENT 100

__kernel void rounds(__global uint *out, uint rounds) {
    uint word = (uint)get_global_id(0);
    for (uint round = 0; round < rounds / 100 * PERCENT; round++) {
        word = (word ^ word >> 13) * 0x85ebca6bU + round;
    }
    out[get_global_id(0)] = word;
}
