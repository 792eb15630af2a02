// What all hashes share: where their constants lie, and which states a work-item holds.
#ifndef HASH_STATE_H
#define HASH_STATE_H

#include "cl/dialect.cl"

// Every kernel gets the table as a buffer. DECLARE_TABLE declares the copy that it reads, which is
// in constant, local or global memory.
#if defined(TABLE_IN_CONSTANT_MEMORY)
#define TABLE CONSTANT
CONSTANT_ARRAY u64 PERMUTATION_TABLE[TABLE_WORDS] = {TABLE_IN_CONSTANT_MEMORY};
#define DECLARE_TABLE(table, buffer) TABLE u64 *table = PERMUTATION_TABLE
#elif defined(TABLE_IN_LOCAL_MEMORY)
#define TABLE LOCAL const
#define DECLARE_TABLE(table, buffer)                                                               \
    LOCAL_ARRAY u64 table[TABLE_WORDS];                                                            \
    for (u32 i = get_local_id(0); i < TABLE_WORDS; i += get_local_size(0)) {                       \
        (table)[i] = (buffer)[i];                                                                  \
    }                                                                                              \
    barrier(CLK_LOCAL_MEM_FENCE)
#else
#define TABLE GLOBAL const
#define DECLARE_TABLE(table, buffer) TABLE u64 *table = buffer
#endif

// The part of a launch that one work-item holds: SLICE_ELEMENTS elements of the states of up to
// LANES items.
typedef struct {
    u64 item;       // the first of its items
    u32 items;      // how many it stores results for
    u32 element;    // the first of its elements
    bool is_active; // if false, the work-item may return at once
#if SHARED_STATE
    LOCAL u64 *own_slot;
    LOCAL const u64 *state_slots;
#endif
} StateSlice;

#define EACH_SLICE_ELEMENT(i) UNROLLED for (u32 i = 0; i < SLICE_ELEMENTS; i++)

#if !SHARED_STATE
FUNCTION StateSlice assign_slice(u64 count) {
    StateSlice slice;
    slice.item = get_global_id(0) * LANES;
    slice.items = slice.item < count ? (u32)min(count - slice.item, (u64)LANES) : 0;
    slice.is_active = slice.items > 0;
    slice.element = 0;
    return slice;
}

#define DECLARE_SLICE(slice, count) StateSlice slice = assign_slice(count)
#endif

#endif
