// Merkle trees (Merkle, 1987). Inner nodes are in heap order: node i, counted from 1, is digest
// i - 1 of `nodes`. So the level of `width` nodes starts at digest width - 1.
#include "cl/hash/digest.cl"

FUNCTION void merge_children(StateSlice slice, GLOBAL const stored_fe *leaves,
                             GLOBAL stored_fe *nodes, u64 leaf_count, u64 width, TABLE u64 *table) {
    Rows pairs = {2 * width == leaf_count ? leaves : nodes + DIGEST_ELEMENTS * (2 * width - 1),
                  2 * DIGEST_ELEMENTS, 2 * DIGEST_ELEMENTS};
    Digests parents = {nodes + DIGEST_ELEMENTS * (width - 1), DIGEST_ELEMENTS};
    hash_rows(slice, pairs, parents, table);
}

#ifndef SUBTREES
// Computes the level of `width` nodes.
KERNEL void merkle_level(GLOBAL const stored_fe *leaves, GLOBAL stored_fe *nodes,
                         GLOBAL const u64 *table_buffer, u64 leaf_count, u64 width) {
    DECLARE_TABLE(table, table_buffer);
    DECLARE_SLICE(slice, width);
    if (slice.is_active) {
        merge_children(slice, leaves, nodes, leaf_count, width, table);
    }
}
#else
// Each work-group computes a subtree, from its part of the level of `width` nodes up to a single
// node. The work-group size is a power of two.
KERNEL void merkle_subtrees(GLOBAL const stored_fe *leaves, GLOBAL stored_fe *nodes,
                            GLOBAL const u64 *table_buffer, u64 leaf_count, u64 width) {
    DECLARE_TABLE(table, table_buffer);
    DECLARE_SLICE(slice, width);
    for (u32 active = min(width, (u64)get_local_size(0)); active > 0; active /= 2, width /= 2) {
        if (get_local_id(0) < active) {
            slice.item = (u64)get_group_id(0) * active + get_local_id(0);
            merge_children(slice, leaves, nodes, leaf_count, width, table);
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}
#endif
