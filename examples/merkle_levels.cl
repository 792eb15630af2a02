// A Merkle tree of rp64_256, with one launch for each level and one work-item for each node.
#include "fieldbench/rp64_256.h"

// Makes the level that has `width` nodes. In `nodes` the levels follow one another from the root,
// so this one starts at node width - 1. The widest level takes its children from the leaves.
__kernel void merge_level(__global ulong *nodes, __global const ulong *leaves, uint width,
                          uint leaf_count) {
    size_t node = get_global_id(0);
    if (node >= width) {
        return;
    }
    __global const ulong *children = 2 * width == leaf_count ? leaves : nodes + 4 * (2 * width - 1);

    // The state is 4 elements of capacity, of which the first is the input's length, and then 8 of
    // rate. The digest is the first 4 elements of the rate.
    ulong state[12] = {8};
    for (int i = 0; i < 8; i++) {
        state[4 + i] = children[8 * node + i];
    }
    rescue_permute_elements(state);
    for (int i = 0; i < 4; i++) {
        nodes[4 * (width - 1 + node) + i] = state[4 + i];
    }
}
