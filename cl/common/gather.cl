// Copies the rows that `indices` names, of `width` words each, next to each other.
#include "cl/dialect.cl"

KERNEL void gather_rows(GLOBAL const u32 *from, GLOBAL const u64 *indices, GLOBAL u32 *to,
                        u64 width, u64 count) {
    u64 i = get_global_id(0);
    if (i < count) {
        to[i] = from[indices[i / width] * width + i % width];
    }
}
