// The tuned number-theoretic transform: the four-step FFT (Bailey, 1990), applied repeatedly. Each
// pass views the data as matrices and does a short transform of every column. Twiddle factors are
// in Montgomery form, so the elements stay canonical.
//
// In natural order, the first pass reads columns of the input, and writes each as a row of the
// output, at its digit-reversed index. Each later pass works in place.
//
// With REVERSED_INPUT, the input is in bit-reversed order. Each transform of the first pass is then
// a row, and every pass reads the elements of its transforms in bit-reversed order. REVERSED_OUTPUT
// is the transpose of that algorithm: the passes run from last to first, and each does its steps in
// reverse.
#include "cl/ntt/tile.cl"

// The columns of all transforms are numbered together. A work-item has LANES neighbouring ones.
typedef struct {
    u64 index;
    u32 valid;
} Column;

// Work-items past the end repeat the last columns, because they must reach the barriers.
FUNCTION Column column_of(TilePosition position, u64 columns) {
    u64 index = ((u64)get_group_id(0) * COLUMNS + position.column) * LANES;
    Column column = {min(index, (columns - 1) / LANES * LANES), 0};
    column.valid = index < columns ? (u32)min(columns - index, (u64)LANES) : 0;
    return column;
}

// Where a column starts in matrices of POINTS rows that are 2^log_width wide.
FUNCTION u64 column_start(Column column, u32 log_width) {
    u64 matrix = column.index >> log_width << log_width;
    return (matrix << LOG_POINTS) + (column.index - matrix);
}

// Prefetches into L2 the tile of the work-group PREFETCH_DISTANCE ahead. Columns that share a
// 32-byte sector divide its rows among them.
FUNCTION void prefetch_tile(GLOBAL const stored_fe *elements, TilePosition position, u64 columns,
                            u32 log_width) {
#if PREFETCH_DISTANCE
    const u32 sharing = min((u32)(32 / sizeof(stored_fe)), (u32)COLUMNS);
    Column upcoming = {((u64)get_group_id(0) + PREFETCH_DISTANCE) * COLUMNS + position.column, 1};
    if (upcoming.index < columns) {
        elements += column_start(upcoming, log_width);
        elements += (u64)(position.row + position.column % sharing * ROWS) << log_width;
        UNROLLED for (u32 i = 0; i + sharing <= RADIX; i += sharing) {
            asm volatile(
                "prefetch.global.L2 [%0];" ::"l"(elements + ((u64)(i * ROWS) << log_width)));
        }
    }
#endif
}

#if PASS_ROWS || PASS_FIRST
// The first pass. With PASS_ROWS, each transform is one row of the data. With PASS_FIRST,
// `later_passes` holds the LOG_POINTS of each later pass in four bits, with the last pass lowest.
// An inverse transform of one pass scales by 1 / size, which follows the roots in their table.
KERNEL void ntt_pass(GLOBAL const stored_fe *input, GLOBAL stored_fe *output,
                     GLOBAL const stored_fe *roots, u64 columns, u64 wide_log_width,
                     u64 later_passes) {
    LARGE_LOCAL_ARRAY(fe, tile, TILE_ELEMENTS);
    u32 log_width = PASS_ROWS ? 0 : (u32)wide_log_width;
    TilePosition position = tile_position(PASS_ROWS), next_position = tile_position(true);
    Column column = column_of(position, columns);
    fe values[RADIX];
    prefetch_tile(input, position, columns, log_width);
    input += column_start(column, log_width) + ((u64)position.row << log_width);
    EACH_VALUE(i) {
        values[i] = fe_load(input + ((u64)(i * ROWS) << log_width), PASS_ROWS ? POINTS : 1,
                            PASS_ROWS ? max(column.valid, 1U) : LANES);
        if (SCALE_INPUT) {
            values[i] = fe_mul(values[i], fe_broadcast(roots + POINTS));
        }
    }
    if (REVERSED_INPUT) {
        reverse_tile(values, position, tile);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    transform_tile(values, position, next_position, tile, roots);
    if (REVERSED_OUTPUT) {
        barrier(CLK_LOCAL_MEM_FENCE);
        reverse_tile(values, position, tile);
    }

    column = column_of(next_position, columns);
    u32 digits = (u32)column.index, reversed = 0;
    for (u64 passes = PASS_ROWS ? 0 : later_passes; passes != 0; passes >>= 4) {
        u32 bits = passes & 15;
        reversed = reversed << bits | (digits & ((1U << bits) - 1));
        digits >>= bits;
    }
    output +=
        (((column.index >> log_width << log_width) + reversed) << LOG_POINTS) + next_position.row;
    if (column.valid > 0) {
        EACH_VALUE(i) {
            fe_store(output + i * ROWS, (u64)POINTS << (log_width - (later_passes & 15)),
                     column.valid, fe_reduce_lazy(values[i]));
        }
    }
}
#else
// Multiplies element j of column c by the twiddle factor w^(j * c), where the order of w is the
// size of the matrix.
//
// With PASS_TABLED, `twiddles` has the shape of the matrix. With PASS_COMPUTED, a twiddle factor is
// the product of two entries of row j: one for the low `log_fine` bits of c, and one for its other
// bits. In a field of one word, a product is cheaper than a load. So there the table ends with row
// ROWS, and the later rows are computed by multiplying with it repeatedly.
FUNCTION void apply_twiddles(fe *values, GLOBAL const stored_fe *twiddles, u32 row, Column column,
                             u32 log_width, u32 log_fine) {
    u32 offset = (u32)column.index & ((1U << log_width) - 1);
#if PASS_COMPUTED
    u32 fine_count = 1U << log_fine, row_length = fine_count + (1U << (log_width - log_fine));
    u32 fine = offset & (fine_count - 1), coarse = fine_count + (offset >> log_fine);
    GLOBAL const stored_fe *own = twiddles + row * row_length;
#endif
#if PASS_COMPUTED && FIELD_BITS <= 64
    GLOBAL const stored_fe *last = twiddles + ROWS * row_length;
    fe ratio = fe_mul(fe_load(last + fine, 1, LANES), fe_broadcast(last + coarse));
    fe twiddle = fe_load(own + fine, 1, LANES), multiplier = fe_broadcast(own + coarse);
#endif
    // Rotating the elements keeps their indices constant, and so keeps them in registers.
    ROLLED_IF_WIDE for (u32 step = 0; step < RADIX; step++) {
#if PASS_COMPUTED && FIELD_BITS > 64
        fe twiddle = fe_mul(own[fine], own[coarse]);
        own += ROWS * row_length;
#elif PASS_COMPUTED
        twiddle = fe_mul(twiddle, multiplier);
        multiplier = ratio;
#else
        fe twiddle = fe_load(twiddles + (((row + step * ROWS) << log_width) + offset), 1, LANES);
#endif
        fe product = fe_mul_lazy(values[0], twiddle);
        EACH_VALUE(i) {
            values[i] = i + 1 < RADIX ? values[(i + 1) % RADIX] : product;
        }
    }
}

// In bit-reversed order, a work-item's values are in consecutive rows, and are themselves in
// bit-reversed order.
FUNCTION Placement place(Column column, u32 row, u32 log_width, bool is_reversed) {
    u32 first = is_reversed ? bit_reverse(row, LOG_ROWS) * RADIX : row;
    Placement placement = {column_start(column, log_width) + ((u64)first << log_width),
                           (u64)(is_reversed ? 1 : ROWS) << log_width};
    return placement;
}

// A later pass. `source` may be `target`.
KERNEL void ntt_pass(GLOBAL const stored_fe *source, GLOBAL stored_fe *target,
                     GLOBAL const stored_fe *roots, u64 columns, u64 wide_log_width, u64 log_fine,
                     GLOBAL const stored_fe *twiddles) {
    LARGE_LOCAL_ARRAY(fe, tile, TILE_ELEMENTS);
    u32 log_width = (u32)wide_log_width;
    TilePosition position = tile_position(false);
    Column column = column_of(position, columns);
    fe values[RADIX];
    prefetch_tile(source, position, columns, log_width);
    Placement from = place(column, position.row, log_width, REVERSED_INPUT);
    source += from.start;
    UNROLLED for (u32 i = 0; i < RADIX; i++, source += from.step) {
        values[REVERSED_INPUT ? bit_reverse(i, LOG_RADIX) : i] = fe_load(source, 1, LANES);
    }
    if (!REVERSED_OUTPUT) {
        apply_twiddles(values, twiddles, position.row, column, log_width, (u32)log_fine);
    }
    transform_tile(values, position, position, tile, roots);
    if (REVERSED_OUTPUT) {
        apply_twiddles(values, twiddles, position.row, column, log_width, (u32)log_fine);
    }
    Placement to = place(column, position.row, log_width, REVERSED_OUTPUT);
    target += to.start;
    if (column.valid > 0) {
        // With REVERSED_OUTPUT another pass follows, which reduces.
        UNROLLED for (u32 i = 0; i < RADIX; i++, target += to.step) {
            fe_store(target, 1, LANES,
                     REVERSED_OUTPUT ? values[bit_reverse(i, LOG_RADIX)]
                                     : fe_reduce_lazy(values[i]));
        }
    }
}
#endif
