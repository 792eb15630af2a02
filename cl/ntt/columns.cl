// One pass of the transforms of the columns of a row-major matrix, over one or more cosets.
//
// The transform is a remainder tree (Bernstein, "Multidigit multiplication for mathematicians",
// 2001). A block of n rows holds each column's polynomial modulo x^n - g^n. A pass splits it into
// POINTS blocks of `stride` rows: it multiplies coefficient j * stride + r by g^(j * stride), and
// transforms over j. The first pass takes the coset's shift as g, so the shift costs no extra work.
// The values end in bit-reversed order.
//
// With SOURCE_REVERSED or TARGET_REVERSED, that matrix stores row i at the bit reversal of i. This
// lets every pass work in place, whichever order the output has.
//
// The last pass of an inverse transform has the same tiles as the first pass of the forward one
// that follows. With TARGET_TILED and SOURCE_TILED, the coefficients between them are stored tile
// by tile. Both passes then move whole cache lines, which matters because they are limited by the
// number of requests to the cache.
#define RADIX (1U << LOG_RADIX)
#define LOG_ROWS (LOG_POINTS - LOG_RADIX)
#define ROWS (1U << LOG_ROWS)
#define COLUMNS (GROUP_SIZE / ROWS)

#include "cl/ntt/registers.cl"

// ROWS work-items share a transform. Work-item `row` holds its elements row, row + ROWS and so on.
// Its twiddle factors come in runs that one load fetches, and the runs of all rows are interleaved.
typedef struct __attribute__((aligned(RUN_ALIGNMENT))) {
    stored_fe factors[RUN_LENGTH];
} TwiddleRun;

#define RUNS (RADIX / RUN_LENGTH * ROWS)

FUNCTION void apply_twiddles(fe *values, GLOBAL const TwiddleRun *runs, bool is_first_one) {
    UNROLLED for (u32 first = 0; first < RADIX; first += RUN_LENGTH) {
        TwiddleRun run = runs[first / RUN_LENGTH * ROWS];
        UNROLLED for (u32 i = 0; i < RUN_LENGTH; i++) {
            if (first + i > 0 || !is_first_one) {
                values[first + i] = fe_mul_lazy(values[first + i], fe_broadcast(run.factors + i));
            }
        }
    }
}

// In the second round, each work-item does SQUARES transforms of ROWS elements. So the exchange
// before it transposes SQUARES matrices of ROWS x ROWS elements. To save local memory, it
// transposes one at a time, and the tile's columns use the memory in TURNS turns. The padding
// avoids bank conflicts.
#define SQUARES (RADIX / ROWS)
#define TURN_COLUMNS (COLUMNS / TURNS)
#define TILE_PITCH ((ROWS + 1) * TURN_COLUMNS)

FUNCTION void transpose(fe *values, LOCAL fe *tile) {
    u32 row = LOCAL_ID / COLUMNS, own_turn = LOCAL_ID % COLUMNS / TURN_COLUMNS;
    tile += LOCAL_ID % TURN_COLUMNS;
    UNROLLED for (u32 first = 0; first < RADIX; first += ROWS) {
        UNROLLED for (u32 turn = 0; turn < TURNS; turn++) {
            if (first + turn > 0) {
                barrier(CLK_LOCAL_MEM_FENCE);
            }
            if (turn == own_turn) {
                UNROLLED for (u32 i = 0; i < ROWS; i++) {
                    tile[i * TILE_PITCH + row * TURN_COLUMNS] = values[first + i];
                }
            }
            // In place, this also orders the loads of a repeated transform before its stores.
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
            if (turn == own_turn) {
                UNROLLED for (u32 i = 0; i < ROWS; i++) {
                    values[first + i] = tile[row * TILE_PITCH + i * TURN_COLUMNS];
                }
            }
        }
    }
    fe received[RADIX];
    UNROLLED for (u32 i = 0; i < RADIX; i++) {
        received[i] = values[i];
    }
    UNROLLED for (u32 i = 0; i < RADIX; i++) {
        values[i] = received[i % SQUARES * ROWS + i / SQUARES];
    }
}

// Each of 2^log_cosets cosets has 2^log_size rows of `width` elements, and `transforms` transforms
// in a pass.
typedef struct {
    u32 transforms, width, log_size, log_stride, log_cosets;
} Pass;

// The transform that a work-item takes part in. `first` is the index of its first row in the
// matrix, and `valid` is the number of SIMD lanes that have a column.
typedef struct {
    u32 block, first, column, valid;
    bool is_active;
} Transform;

// Neighbouring work-groups take the different cosets of one tile, so that they find its input in
// the cache. Work-items past the end repeat the last transform, because they must reach the
// barriers.
FUNCTION Transform transform_of(Pass pass) {
    u32 group = (u32)get_group_id(0);
    u32 coset = group & ((1U << pass.log_cosets) - 1), log_count = pass.log_size - LOG_POINTS;
    u32 index = (group >> pass.log_cosets) * COLUMNS + LOCAL_ID % COLUMNS;
    u32 vectors = (pass.width + LANES - 1) / LANES, last = min(index, pass.transforms - 1);
    u32 position = last / vectors, block = (coset << log_count | position) >> pass.log_stride;
    u32 first = block << pass.log_stride << LOG_POINTS | (position & ((1U << pass.log_stride) - 1));
    u32 column = (last - position * vectors) * LANES, valid = min(pass.width - column, (u32)LANES);
    Transform transform = {block, first, column, valid, index == last};
    return transform;
}

// Finds a work-item's values in a matrix. With `is_permuted`, the transform's elements are in
// bit-reversed order. If the matrix has fewer cosets than the pass, several cosets read the same
// rows.
FUNCTION Placement place(Pass pass, Transform transform, u32 log_cosets, bool is_reversed,
                         bool is_permuted) {
    u32 log_height = pass.log_size + log_cosets, row = LOCAL_ID / COLUMNS;
    u32 log_step = is_reversed ? log_height - pass.log_stride - LOG_POINTS : pass.log_stride;
    u32 first = transform.first & ((1U << log_height) - 1);
    first = is_reversed ? bit_reverse(first, log_height) : first;
    first += (is_permuted ? bit_reverse(row, LOG_ROWS) * RADIX : row) << log_step;
    Placement placement = {(u64)first * pass.width + transform.column,
                           (u64)pass.width << (is_permuted ? log_step : log_step + LOG_ROWS)};
    return placement;
}

// Finds a work-item's coefficients when they are stored tile by tile.
FUNCTION Placement place_in_tile(Pass pass, u32 position, u32 column) {
    u32 index = position * ((pass.width + LANES - 1) / LANES) + column / LANES;
    u32 own = LOCAL_ID / COLUMNS * COLUMNS + index % COLUMNS;
    Placement placement = {((u64)(index / COLUMNS) * GROUP_SIZE * RADIX + own) * LANES,
                           GROUP_SIZE * LANES};
    return placement;
}

KERNEL void ntt_columns(GLOBAL const stored_fe *source, GLOBAL stored_fe *target,
                        GLOBAL const TwiddleRun *block_twiddles,
                        GLOBAL const TwiddleRun *tile_twiddles, GLOBAL const stored_fe *roots,
                        u64 transforms, u64 width, u64 log_size, u64 log_stride, u64 log_cosets,
                        u64 log_source_cosets) {
    LARGE_LOCAL_ARRAY(fe, tile, ROWS > 1 ? ROWS * TILE_PITCH : 1);
    Pass pass = {(u32)transforms, (u32)width, (u32)log_size, (u32)log_stride, (u32)log_cosets};
    Transform transform = transform_of(pass);
    if (ROWS == 1 && !transform.is_active) {
        return;
    }
    u32 row = LOCAL_ID / COLUMNS;

    fe values[RADIX];
    Placement from =
        place(pass, transform, (u32)log_source_cosets, SOURCE_REVERSED, SOURCE_REVERSED);
    if (SOURCE_TILED) {
        from =
            place_in_tile(pass, transform.first & ((1U << pass.log_stride) - 1), transform.column);
    }
    source += from.start;
    UNROLLED for (u32 i = 0; i < RADIX; i++, source += from.step) {
        values[SOURCE_REVERSED ? bit_reverse(i, LOG_RADIX) : i] =
            fe_load(source, 1, transform.valid);
    }
    apply_twiddles(values, block_twiddles + ((u64)transform.block * RUNS + row), false);
    transform_registers(values, LOG_RADIX, roots);
    if (ROWS > 1) {
        apply_twiddles(values, tile_twiddles + row, true);
        transpose(values, tile);
        transform_registers(values, LOG_ROWS, roots);
    }

    Placement to = place(pass, transform, pass.log_cosets, TARGET_REVERSED, !TARGET_REVERSED);
    if (TARGET_TILED) {
        to = place_in_tile(pass, bit_reverse(transform.block, pass.log_size - LOG_POINTS),
                           transform.column);
    }
    target += to.start;
    if (transform.is_active) {
        UNROLLED for (u32 i = 0; i < RADIX; i++, target += to.step) {
            u32 index = TARGET_REVERSED || TARGET_TILED ? i : bit_reverse(i, LOG_RADIX);
            fe_store(target, 1, transform.valid, fe_reduce_lazy(values[index]));
        }
    }
}
