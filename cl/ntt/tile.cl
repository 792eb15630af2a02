// A work-group's tile: COLUMNS transforms of POINTS elements each. They use Stockham's autosort
// algorithm (Cochran and others, 1967), so input and output are both in natural order. Between
// rounds, work-item `row` of a column holds the elements row, row + ROWS, row + 2 * ROWS and so on.
#ifndef NTT_TILE_H
#define NTT_TILE_H

#define RADIX (1U << LOG_RADIX)
#define POINTS (1U << LOG_POINTS)
#define LOG_ROWS (LOG_POINTS - LOG_RADIX)
#define ROWS (1U << LOG_ROWS)
#define COLUMNS (GROUP_SIZE / ROWS)
#define EACH_VALUE(i) UNROLLED for (u32 i = 0; i < RADIX; i++)

#include "cl/ntt/registers.cl"

// Unrolled, the products of a wide field would outgrow the instruction cache.
#if FIELD_BITS > 64
#define ROLLED_IF_WIDE ROLLED
#else
#define ROLLED_IF_WIDE UNROLLED
#endif

typedef struct {
    u32 row, column;
} TilePosition;

// `along_rows` gives neighbouring work-items neighbouring rows, and otherwise they get neighbouring
// columns. The caller chooses whichever makes memory accesses coalesce.
FUNCTION TilePosition tile_position(bool along_rows) {
    u32 id = LOCAL_ID;
    TilePosition position = {along_rows ? id % ROWS : id / COLUMNS,
                             along_rows ? id / ROWS : id % COLUMNS};
    return position;
}

// Padding after every RADIX elements, and COLUMN_PITCH, avoid bank conflicts in local memory. If a
// and b have no bits in common, PADDED(a + b) = PADDED(a) + PADDED(b).
#define PADDED(index) ((index) + (index) / RADIX)
#define TILE_ELEMENTS (ROWS > 1 ? COLUMNS * COLUMN_PITCH : 1)

// Prepares the round that merges 2^log_parts transforms of 2^log_done elements each. It exchanges
// the values through local memory, and multiplies element k of part i by its twiddle factor,
// roots[i * done + k].
FUNCTION void exchange_and_twiddle(fe *values, TilePosition position, TilePosition next_position,
                                   u32 log_done, u32 log_parts, LOCAL fe *tile,
                                   GLOBAL const stored_fe *roots) {
    u32 done = 1U << log_done, earlier = done / RADIX, count = RADIX >> log_parts;
    u32 offset = position.row & (earlier - 1), start = (position.row - offset) * RADIX + offset;
    if (log_done > LOG_RADIX) {
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    EACH_VALUE(i) {
        tile[position.column * COLUMN_PITCH + PADDED(start) + PADDED(i * earlier)] = values[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    roots += next_position.row & (done - 1);
    EACH_VALUE(i) {
        values[i] = tile[next_position.column * COLUMN_PITCH + PADDED(next_position.row) +
                         PADDED(i * ROWS)];
        if (i >= count) {
            values[i] =
                fe_mul_lazy(values[i], fe_broadcast(roots + (i % count * ROWS + i / count * done)));
        }
    }
}

// The work-item enters with the values of `position` and leaves with those of `next_position`. If
// there is only one round, nothing is exchanged. The results still need fe_reduce_lazy.
FUNCTION void transform_tile(fe *values, TilePosition position, TilePosition next_position,
                             LOCAL fe *tile, GLOBAL const stored_fe *roots) {
    u32 last_log_parts = LOG_POINTS % max(LOG_RADIX, 1), log_whole = LOG_POINTS - last_log_parts;
    ROLLED_IF_WIDE for (u32 log_done = 0; log_done < log_whole; log_done += LOG_RADIX) {
        if (log_done > 0) {
            exchange_and_twiddle(values, position, next_position, log_done, LOG_RADIX, tile, roots);
            position = next_position;
        }
        transform_registers(values, LOG_RADIX, roots);
    }
    if (last_log_parts > 0) {
        exchange_and_twiddle(values, position, next_position, log_whole, last_log_parts, tile,
                             roots);
        transform_registers(values, last_log_parts, roots);
    }
}

// Puts each transform's elements in bit-reversed order. Neighbouring work-items write to indices
// that differ in their top bits, so this exchange has its padding between those.
FUNCTION void reverse_tile(fe *values, TilePosition position, LOCAL fe *tile) {
    const u32 log_banks = FIELD_BITS < 32 ? 5 : 4;
    const u32 log_run = LOG_ROWS > log_banks ? LOG_POINTS - log_banks : LOG_RADIX;
    u32 start = bit_reverse(position.row, LOG_ROWS) * RADIX;
    fe reversed[RADIX];
    EACH_VALUE(i) {
        reversed[i] = values[bit_reverse(i, LOG_RADIX)];
    }
    if (ROWS > 1) {
        tile += position.column * COLUMN_PITCH;
        EACH_VALUE(i) {
            tile[start + (start >> log_run) + i] = reversed[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        EACH_VALUE(i) {
            reversed[i] =
                tile[position.row + (position.row >> log_run) + i * ROWS + (i * ROWS >> log_run)];
        }
    }
    EACH_VALUE(i) {
        values[i] = reversed[i];
    }
}

#endif
