// One interface to every hash: hash_rows(slice, rows, digests, table) hashes the slice's rows. The
// merge of two digests is the hash of a row that holds both. HASH_<FAMILY> selects the hash.
#ifndef HASH_DIGEST_H
#define HASH_DIGEST_H

#include "cl/field/element.cl"
#include "cl/hash/state.cl"

// Every digest has 32 bytes.
#define DIGEST_ELEMENTS (FIELD_BITS > 32 ? 4U : 8U)

// Rows of `length` elements, at least one, which lie `pitch` elements apart.
typedef struct {
    GLOBAL const stored_fe *first;
    u64 pitch;
    u32 length;
} Rows;

typedef struct {
    GLOBAL stored_fe *first;
    u64 pitch;
} Digests;

// If only one of memory and the hash uses Montgomery form, the host defines INPUT_FACTOR or
// OUTPUT_FACTOR. A Montgomery product with that factor converts an element.
FUNCTION fe load_element(StateSlice slice, Rows rows, u32 index) {
    fe value = fe_load(rows.first + slice.item * rows.pitch + index, rows.pitch, slice.items);
#ifdef INPUT_FACTOR
    value = fe_mul(value, fe_small(INPUT_FACTOR));
#endif
    return value;
}

FUNCTION void store_element(StateSlice slice, Digests digests, u32 index, fe value) {
#ifdef OUTPUT_FACTOR
    value = fe_mul(value, fe_small(OUTPUT_FACTOR));
#endif
    if (slice.items > 0) {
        fe_store(digests.first + slice.item * digests.pitch + index, digests.pitch, slice.items,
                 value);
    }
}

#if HASH_BLAKE3
#include "cl/hash/blake3.cl"
#else
#include "cl/hash/sponge.cl"
#endif

#endif
