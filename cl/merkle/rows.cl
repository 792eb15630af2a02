// The leaves of a Merkle tree: the digests of a matrix's rows.
#include "cl/hash/digest.cl"

// Hashes `length` elements of each of `count` rows. Row i is read from start + i * pitch, and its
// digest is written to leaf_start + i * leaf_pitch.
KERNEL void merkle_rows(GLOBAL const stored_fe *matrix, GLOBAL stored_fe *leaves,
                        GLOBAL const u64 *table_buffer, u64 count, u64 length, u64 start, u64 pitch,
                        u64 leaf_start, u64 leaf_pitch) {
    DECLARE_TABLE(table, table_buffer);
    DECLARE_SLICE(slice, count);
    if (slice.is_active) {
        Rows rows = {matrix + start, pitch, (u32)length};
        Digests digests = {leaves + leaf_start, leaf_pitch};
        hash_rows(slice, rows, digests, table);
    }
}
