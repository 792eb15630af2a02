// The sort for one sum of `count` points. The halves of the scalars are cut into `windows` signed
// digits (Booth, 1951), and bucket k of a window has the digits of magnitude k + 1.
//
// All terms are in one list. The buckets of window w start at w * window_buckets, and its points at
// w * window_points. With precomputed multiples all windows share their buckets, so window_buckets
// is 0. Without them they share their points, so window_points is 0.
//
// It is a radix sort in two passes: into bins of 2^bin_bits buckets, and then into buckets. Each
// pass counts, scans and scatters. A work-group orders a tile of entries in local memory, so that
// global memory sees few atomic operations, and writes in runs.
#include "cl/curve/glv.cl"

// How many counters a work-item scans.
#define SCAN_LENGTH 4

#define TILE_LENGTH (TILE_SHARE * MAX_SORT_GROUP_SIZE)
#define MAX_TILE_COUNTERS 2048

// A digit is twice its bucket, plus 1 if it is negative. The digit 0 has no bucket.
#define ZERO_DIGIT 0xffffffffU
#define NO_BUCKET (ZERO_DIGIT / 2)

typedef struct __attribute__((aligned(8))) {
    u32 bucket, term;
} Entry;

// The table for points without precomputed multiples. A work-group copies its points piece by
// piece, so that its writes are coalesced.
KERNEL void msm_make_table(GLOBAL const Affine *points, GLOBAL fe *table, u64 first, u64 count) {
    LOCAL_ARRAY Pieces images[MAX_SORT_GROUP_SIZE];
    u64 start = (u64)get_group_id(0) * MAX_SORT_GROUP_SIZE;
    u32 length = (u32)min(count - start, (u64)MAX_SORT_GROUP_SIZE);
    points += first + start;
    if (get_local_id(0) < length) {
        images[get_local_id(0)].element = image_x(points[get_local_id(0)].x);
    }
    if (get_global_id(0) == 0) {
        store_identity(table);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    GLOBAL Words4 *target = (GLOBAL Words4 *)(table + x_index(table_index(start), true));
    UNROLLED for (u32 step = 0; step < ENTRY_ELEMENTS * PIECES; step++) {
        u32 i = step * MAX_SORT_GROUP_SIZE + get_local_id(0), piece = i % PIECES;
        u32 point = i / PIECES / ENTRY_ELEMENTS, element = i / PIECES % ENTRY_ELEMENTS;
        if (point < length) {
            GLOBAL const Words4 *source = (GLOBAL const Words4 *)(points + point);
            target[i] = element == 3 ? images[point].pieces[piece]
                                     : source[min(element, 1U) * PIECES + piece];
        }
    }
}

typedef struct __attribute__((aligned(8))) {
    u32 of_half[2];
} DigitPair;

// Writes the digits of the scalars from `first` on, a window after another, and clears the counters
// of both passes.
KERNEL void msm_digits(BUCKET_PARAMETERS, GLOBAL u32 *bin_ends, GLOBAL DigitPair *digits,
                       GLOBAL const Scalar *scalars, u64 first, u64 count, u64 windows,
                       u64 window_buckets, u64 bin_bits) {
    u64 index = get_global_id(0);
    if (index < bucket_count) {
        ends[index] = 0;
    }
    if (index < bucket_count >> bin_bits) {
        bin_ends[index] = 0;
    }
    if (index >= count) {
        return;
    }
    u32 halves[2][HALF_DIGITS], carries[2] = {0, 0};
    split_scalar(halves, scalars[first + index]);
    ROLLED for (u32 window = 0; window < windows; window++) {
        u32 width = window_width(window, (u32)windows);
        DigitPair pair;
        UNROLLED for (u32 side = 0; side < 2; side++) {
            i32 bits = (i32)(halves[side][0] << (32 - width)) >> (32 - width);
            i32 value = bits + (i32)carries[side];
            u32 bucket = window * (u32)window_buckets + (u32)abs(value) - 1;
            carries[side] = bits < 0;
            shift_down(halves[side], HALF_DIGITS, width);
            pair.of_half[side] = value == 0 ? ZERO_DIGIT : 2 * bucket + (value < 0);
        }
        digits[window * count + index] = pair;
    }
}

// A work-item's TILE_SHARE entries of its group's tile. An entry is counted in the counter
// bucket >> shift. Local memory has a number of `counters`, from `first_counter` on.
typedef struct {
    Entry own[TILE_SHARE];
    u32 shift, first_counter, counters;
} Tile;

// The counters in local memory. They must cover a window's bins, and the buckets of a few bins.
FUNCTION u32 tile_counters(u64 bin_bits) {
    return min(max(4U << bin_bits, (u32)MAX_SORT_GROUP_SIZE), (u32)MAX_TILE_COUNTERS);
}

#define EACH_OWN(i) UNROLLED for (u32 i = 0; i < TILE_SHARE; i++)

#define DIGIT_PARAMETERS                                                                           \
    GLOBAL u32 *bin_ends, GLOBAL const u32 *digits, GLOBAL Entry *binned, u64 bin_bits, u64 first, \
        u64 count, u64 window_buckets, u64 window_points

// A tile of the first pass lies within one window.
FUNCTION void load_digits(Tile *tile, DIGIT_PARAMETERS) {
    u32 tiles = (2 * (u32)count - 1) / TILE_LENGTH + 1, window = (u32)get_group_id(0) / tiles;
    u32 start = (u32)get_group_id(0) % tiles * TILE_LENGTH + get_local_id(0);
    tile->counters = tile_counters(bin_bits);
    tile->shift = (u32)bin_bits;
    tile->first_counter = window * (u32)window_buckets >> bin_bits;
    EACH_OWN(i) {
        u32 index = start + i * MAX_SORT_GROUP_SIZE;
        u32 digit = index < 2 * (u32)count ? digits[2 * window * count + index] : ZERO_DIGIT;
        tile->own[i].bucket = digit / 2;
        tile->own[i].term =
            make_term(table_index(window * window_points + first) + index, digit % 2);
    }
}

#define LOAD_DIGITS(tile)                                                                          \
    load_digits(tile, bin_ends, digits, binned, bin_bits, first, count, window_buckets,            \
                window_points)

#define BINNED_PARAMETERS                                                                          \
    BUCKET_PARAMETERS, GLOBAL const u32 *bin_ends, GLOBAL const Entry *binned, u64 bin_bits

FUNCTION void load_binned(Tile *tile, GLOBAL const Entry *binned, u32 total, u32 bin_bits) {
    u32 start = (u32)get_group_id(0) * TILE_LENGTH;
    tile->counters = tile_counters(bin_bits);
    tile->shift = 0;
    tile->first_counter = start < total ? binned[start].bucket >> bin_bits << bin_bits : 0;
    EACH_OWN(i) {
        u32 index = start + i * MAX_SORT_GROUP_SIZE + get_local_id(0);
        Entry none = {NO_BUCKET, 0};
        tile->own[i] = index < total ? binned[index] : none;
    }
}

#define LOAD_BINNED(tile)                                                                          \
    load_binned(tile, binned, bin_ends[(bucket_count >> bin_bits) - 1], (u32)bin_bits)

FUNCTION u32 local_counter(const Tile *tile, Entry entry) {
    return (entry.bucket >> tile->shift) - tile->first_counter;
}

// Counts the tile's entries in local memory, and gives each its rank within its counter. Where
// buckets are nearly empty, a tile spans more counters than local memory has. The entries beyond
// them are counted and ranked in the global `counters`.
FUNCTION void rank_entries(const Tile *tile, u32 *ranks, LOCAL u32 *counts, GLOBAL u32 *counters) {
    EACH_STRIDED(i, tile->counters) {
        counts[i] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_OWN(i) {
        u32 counter = local_counter(tile, tile->own[i]);
        ranks[i] = 0;
        if (counter < tile->counters) {
            ranks[i] = atomic_inc(counts + counter);
        } else if (tile->own[i].bucket != NO_BUCKET) {
            ranks[i] = atomic_inc(counters + tile->first_counter + counter);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

FUNCTION void count_tile(const Tile *tile, LOCAL u32 *counts, GLOBAL u32 *counters) {
    u32 ranks[TILE_SHARE];
    rank_entries(tile, ranks, counts, counters);
    EACH_STRIDED(i, tile->counters) {
        if (counts[i] > 0) {
            atomic_add(counters + tile->first_counter + i, counts[i]);
        }
    }
}

typedef struct {
    Entry ordered[TILE_LENGTH];
    // Where a counter's entries start in `ordered`, and how much further on they go in the output.
    u32 starts[MAX_TILE_COUNTERS + 1], offsets[MAX_TILE_COUNTERS];
    GroupSums sums;
} TileMemory;

// The first pass writes whole entries, and the second only their terms.
FUNCTION void store_entry(GLOBAL void *output, bool is_whole, u32 place, Entry entry) {
    if (is_whole) {
        ((GLOBAL Entry *)output)[place] = entry;
    } else {
        ((GLOBAL u32 *)output)[place] = entry.term;
    }
}

// Writes the tile's entries to their places. Each of `counters` holds the place for its next entry,
// so after the last tile it holds the end of its entries.
FUNCTION void scatter_tile(const Tile *tile, LOCAL TileMemory *memory, GLOBAL u32 *counters,
                           GLOBAL void *output, bool is_whole) {
    u32 ranks[TILE_SHARE];
    rank_entries(tile, ranks, memory->starts, counters);
    u32 end = exclusive_scan(memory->starts, tile->counters, &memory->sums);
    if (get_local_id(0) == MAX_SORT_GROUP_SIZE - 1) {
        memory->starts[tile->counters] = end;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    u32 places[MAX_TILE_COUNTERS / MAX_SORT_GROUP_SIZE];
    UNROLLED for (u32 i = 0; i < MAX_TILE_COUNTERS / MAX_SORT_GROUP_SIZE; i++) {
        u32 counter = i * MAX_SORT_GROUP_SIZE + get_local_id(0);
        u32 count =
            counter < tile->counters ? memory->starts[counter + 1] - memory->starts[counter] : 0;
        places[i] = count > 0 ? atomic_add(counters + tile->first_counter + counter, count) : 0;
    }
    EACH_OWN(i) {
        u32 counter = local_counter(tile, tile->own[i]);
        if (counter < tile->counters) {
            memory->ordered[memory->starts[counter] + ranks[i]] = tile->own[i];
        } else if (tile->own[i].bucket != NO_BUCKET) {
            store_entry(output, is_whole, ranks[i], tile->own[i]);
        }
    }
    UNROLLED for (u32 i = 0; i < MAX_TILE_COUNTERS / MAX_SORT_GROUP_SIZE; i++) {
        u32 counter = i * MAX_SORT_GROUP_SIZE + get_local_id(0);
        if (counter < tile->counters) {
            memory->offsets[counter] = places[i] - memory->starts[counter];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    u32 total = memory->starts[tile->counters];
    EACH_OWN(i) {
        u32 index = i * MAX_SORT_GROUP_SIZE + get_local_id(0);
        if (index < total) {
            Entry entry = memory->ordered[index];
            store_entry(output, is_whole, index + memory->offsets[local_counter(tile, entry)],
                        entry);
        }
    }
}

KERNEL void msm_count_bins(DIGIT_PARAMETERS) {
    LOCAL_ARRAY u32 counts[MAX_TILE_COUNTERS];
    Tile tile;
    LOAD_DIGITS(&tile);
    count_tile(&tile, counts, bin_ends);
}

KERNEL void msm_scatter_bins(DIGIT_PARAMETERS) {
    LOCAL_ARRAY TileMemory memory;
    Tile tile;
    LOAD_DIGITS(&tile);
    scatter_tile(&tile, &memory, bin_ends, binned, true);
}

KERNEL void msm_count_buckets(BINNED_PARAMETERS) {
    LOCAL_ARRAY u32 counts[MAX_TILE_COUNTERS];
    Tile tile;
    LOAD_BINNED(&tile);
    count_tile(&tile, counts, ends);
}

KERNEL void msm_scatter_buckets(BINNED_PARAMETERS) {
    LOCAL_ARRAY TileMemory memory;
    Tile tile;
    LOAD_BINNED(&tile);
    scatter_tile(&tile, &memory, ends, terms, false);
}

// Batched additions need whole groups of 2^levels terms in each bucket.
FUNCTION u32 padded(u32 count, u64 levels) {
    return (count + (1U << levels) - 1) >> levels << levels;
}

#define SCAN_PARAMETERS                                                                            \
    GLOBAL u32 *counters, GLOBAL u32 *group_totals, GLOBAL u32 *terms, u64 length, u64 levels

#define EACH_SCANNED(i)                                                                            \
    for (u64 i = get_global_id(0) * SCAN_LENGTH;                                                   \
         (i) < min((u64)(get_global_id(0) + 1) * SCAN_LENGTH, length); (i)++)

FUNCTION u32 own_total(GLOBAL const u32 *counters, u64 length, u64 levels) {
    u32 total = 0;
    EACH_SCANNED(i) {
        total += padded(counters[i], levels);
    }
    return total;
}

// The first half of a scan: the total of each work-group's counters.
KERNEL void msm_total_groups(SCAN_PARAMETERS) {
    LOCAL_ARRAY GroupSums sums;
    u32 total = sum_over_group(&sums, own_total(counters, length, levels), get_local_size(0));
    if (get_local_id(0) == 0) {
        group_totals[get_group_id(0)] = total;
    }
}

// Replaces each count with the place of its first entry, and writes the padding before that place.
KERNEL void msm_scan(SCAN_PARAMETERS) {
    LOCAL_ARRAY GroupSums earlier_groups, own_group;
    u32 earlier = 0;
    EACH_STRIDED(group, get_group_id(0)) {
        earlier += group_totals[group];
    }
    u32 place = sum_over_group(&earlier_groups, earlier, get_local_size(0));
    place += sum_over_group(&own_group, own_total(counters, length, levels), get_local_id(0));
    EACH_SCANNED(i) {
        u32 count = counters[i];
        for (u32 padding = padded(count, levels) - count; padding > 0; padding--) {
            terms[place++] = make_term(IDENTITY_INDEX, false);
        }
        counters[i] = place;
        place += count;
    }
}
