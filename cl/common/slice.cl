// Copies rows of `width` words, and `count` words in all. In each buffer, row i is at start + i *
// pitch.
#include "cl/dialect.cl"

KERNEL void slice_copy(GLOBAL const u32 *from, GLOBAL u32 *to, u64 from_start, u64 from_pitch,
                       u64 to_start, u64 to_pitch, u64 width, u64 count) {
    u64 i = get_global_id(0);
    if (i < count) {
        // Whole rows need no division.
        u64 row = width == from_pitch && width == to_pitch ? 0 : i / width,
            column = i - row * width;
        to[to_start + row * to_pitch + column] = from[from_start + row * from_pitch + column];
    }
}
