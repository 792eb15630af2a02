// A group's tile: COLUMNS transforms of POINTS elements each, in Stockham's order, so that input
// and output are both natural. Between rounds, work-item `row` of a column holds its elements
// row, row + ROWS, row + 2 * ROWS and so on.
#ifndef NTT_TILE_H
#define NTT_TILE_H

#define RADIX (1U << LOG_RADIX)
#define POINTS (1U << LOG_POINTS)
#define ROWS (POINTS / RADIX)
#define COLUMNS (GROUP_SIZE / ROWS)
#define EACH_HELD(i) UNROLLED for (u32 i = 0; i < RADIX; i++)

#include "cl/ntt/registers.cl"

typedef struct {
    u32 row, column;
} Seat;

// Neighbouring work-items should take what is neighbouring in memory.
FUNCTION Seat take_seat(bool along_rows) {
    u32 id = get_local_id(0);
    Seat seat = {along_rows ? id % ROWS : id / COLUMNS, along_rows ? id / ROWS : id % COLUMNS};
    return seat;
}

// A gap after every RADIX elements, and the pitch of the columns, spread accesses over the banks.
// It may be applied to each of an index's bit fields apart.
#define SPACED(index) ((index) + (index) / RADIX)
#define TILE_ELEMENTS (ROWS > 1 ? COLUMNS * COLUMN_PITCH : 1)

// Round by round, transforms of `done` elements are merged into ones up to RADIX times as long.
// roots[i * done + k] is the factor of element k of part i. The seat becomes `next_seat`.
FUNCTION void transform_tile(fe *held, Seat seat, Seat next_seat, LOCAL fe *tile,
                             GLOBAL const stored_fe *roots) {
    transform_registers(held, LOG_RADIX, roots);
    UNROLLED for (u32 log_done = LOG_RADIX; log_done < LOG_POINTS; log_done += LOG_RADIX) {
        u32 done = 1U << log_done, earlier = done / RADIX;
        u32 start = seat.row / earlier * done + seat.row % earlier;
        if (log_done > LOG_RADIX) {
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        EACH_HELD(i) {
            tile[seat.column * COLUMN_PITCH + SPACED(start) + SPACED(i * earlier)] = held[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        seat = next_seat;

        u32 log_parts = min((u32)LOG_RADIX, LOG_POINTS - log_done), count = RADIX >> log_parts;
        EACH_HELD(i) {
            held[i] = tile[seat.column * COLUMN_PITCH + SPACED(seat.row) + SPACED(i * ROWS)];
            if (i >= count) {
                u32 place = seat.row % done + (i % count * ROWS + i / count * done);
                held[i] = fe_mul(held[i], fe_broadcast(roots + place));
            }
        }
        transform_registers(held, log_parts, roots);
    }
}

#endif
