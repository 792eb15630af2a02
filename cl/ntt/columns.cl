// One pass of the transforms of the columns of a row-major matrix, over one or more cosets.
//
// The transform is a remainder tree (Bernstein, "Multidigit multiplication for mathematicians",
// 2001). A block of n rows holds polynomials modulo x^n - g^n. A pass splits it into POINTS blocks of
// `stride` rows: it multiplies coefficient j * stride + r by g^(j * stride), and transforms over j.
// The coset's shift is the first g, so it costs nothing. The values end in bit-reversed order.
//
// With SOURCE_REVERSED or TARGET_REVERSED, that matrix has each row at the bit reversal of its number.
// So every pass works in place, in either order.
#define RADIX (1U << LOG_RADIX)
#define LOG_ROWS (LOG_POINTS - LOG_RADIX)
#define ROWS (1U << LOG_ROWS)
#define COLUMNS (GROUP_SIZE / ROWS)

#include "cl/common/bit_reverse.cl"
#include "cl/ntt/registers.cl"

// ROWS work-items share a transform. Work-item `row` holds its elements row, row + ROWS and so on.
// Its twiddle factors come in runs that one load fetches, and the runs of all rows are interleaved.
typedef struct __attribute__((aligned(RUN_ALIGNMENT))) {
    stored_fe factors[RUN_LENGTH];
} TwiddleRun;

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

// The second round does SQUARES transforms of ROWS elements in each work-item. The exchange before it
// transposes as many squares, in PHASES turns so that they need less local memory. The padding avoids
// bank conflicts.
#define SQUARES (RADIX / ROWS)
#define TILE_PITCH (GROUP_SIZE + COLUMNS)
#define TILE_ELEMENTS (ROWS > 1 ? RADIX / PHASES * TILE_PITCH : 1)

FUNCTION void transpose(fe *values, u32 row, u32 column, LOCAL fe *tile) {
    fe received[RADIX];
    UNROLLED for (u32 phase = 0; phase < PHASES; phase++) {
        if (phase > 0) {
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        UNROLLED for (u32 i = 0; i < RADIX / PHASES; i++) {
            tile[i * TILE_PITCH + get_local_id(0)] = values[phase * (RADIX / PHASES) + i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLLED for (u32 i = 0; i < RADIX / PHASES; i++) {
            u32 square = i / ROWS, sender = i % ROWS;
            received[sender * SQUARES + phase * (SQUARES / PHASES) + square] =
                tile[(square * ROWS + row) * TILE_PITCH + sender * COLUMNS + column];
        }
    }
    UNROLLED for (u32 i = 0; i < RADIX; i++) {
        values[i] = received[i];
    }
}

// The distance in elements from a matrix's start to a work-item's first value, and to each next one.
typedef struct {
    u64 start, step;
} Placement;

// A transform's first row has the number `first`, among 2^log_height. With `is_permuted`, its
// elements lie in bit-reversed order.
FUNCTION Placement place(u32 first, u32 row, u32 log_height, u32 log_stride, u64 width,
                         bool is_reversed, bool is_permuted) {
    u32 log_step = is_reversed ? log_height - log_stride - LOG_POINTS : log_stride;
    u32 offset = is_permuted ? bit_reverse(row, LOG_ROWS) * RADIX : row;
    first = is_reversed ? bit_reverse(first, log_height) : first;
    Placement placement = {(first + (offset << log_step)) * width,
                           width << (is_permuted ? log_step : log_step + LOG_ROWS)};
    return placement;
}

// Each of 2^log_cosets cosets has 2^log_size rows of `width` elements, and `transforms` transforms in
// this pass. A source without `log_source_cosets` is shared by all of them. Several matrices may
// follow each other.
KERNEL void ntt_columns(GLOBAL const stored_fe *source, GLOBAL stored_fe *target,
                        GLOBAL const TwiddleRun *block_twiddles,
                        GLOBAL const TwiddleRun *tile_twiddles, GLOBAL const stored_fe *roots,
                        u64 transforms, u64 width, u64 wide_log_size, u64 wide_log_stride,
                        u64 wide_log_cosets, u64 log_source_cosets) {
    LOCAL_ARRAY fe tile[TILE_ELEMENTS];
    u32 log_size = (u32)wide_log_size, log_stride = (u32)wide_log_stride;
    u32 log_cosets = (u32)wide_log_cosets, log_count = log_size - LOG_POINTS;
    u32 row = get_local_id(0) / COLUMNS, tile_column = get_local_id(0) % COLUMNS;

    // Neighbouring groups take the cosets of one tile, and so find a shared source in the cache.
    // Work-items past the end repeat the last transform, because they must reach the barriers.
    u32 coset = (u32)get_group_id(0) & ((1U << log_cosets) - 1);
    u32 index = ((u32)get_group_id(0) >> log_cosets) * COLUMNS + tile_column;
    bool is_active = index < transforms;
    index = min(index, (u32)transforms - 1);
    u32 vectors = ((u32)width + LANES - 1) / LANES, position = index / vectors;
    u32 column = (index - position * vectors) * LANES, valid = min((u32)width - column, (u32)LANES);
    u64 matrix = position >> log_count;
    position &= (1U << log_count) - 1;
    u32 block = (coset << log_count | position) >> log_stride;
    u32 first = block << log_stride << LOG_POINTS | (position & ((1U << log_stride) - 1));

    fe values[RADIX];
    u32 log_height = log_size + (u32)log_source_cosets;
    Placement from = place(first & (u32)((1UL << log_height) - 1), row, log_height, log_stride, width,
                           SOURCE_REVERSED, SOURCE_REVERSED);
    source += (matrix << log_height) * width + from.start + column;
    UNROLLED for (u32 i = 0; i < RADIX; i++, source += from.step) {
        values[SOURCE_REVERSED ? reverse_bits(i, LOG_RADIX) : i] = fe_load(source, 1, valid);
    }
    apply_twiddles(values, block_twiddles + ((u64)block * (RADIX / RUN_LENGTH) * ROWS + row), false);
    transform_registers(values, LOG_RADIX, roots);
    if (ROWS > 1) {
        apply_twiddles(values, tile_twiddles + row, true);
        transpose(values, row, tile_column, tile);
        transform_registers(values, LOG_ROWS, roots);
    }

    log_height = log_size + log_cosets;
    Placement to =
        place(first, row, log_height, log_stride, width, TARGET_REVERSED, !TARGET_REVERSED);
    target += (matrix << log_height) * width + to.start + column;
    if (is_active) {
        UNROLLED for (u32 i = 0; i < RADIX; i++, target += to.step) {
            fe_store(target, 1, valid,
                     fe_reduce_lazy(values[TARGET_REVERSED ? i : reverse_bits(i, LOG_RADIX)]));
        }
    }
}
