// The sponge construction (Bertoni, Daemen, Peeters and Van Assche, 2007). The rate is the RATE
// elements from RATE_START on, and the digest is the first elements of the rate. Three macros cover
// the ways in which provers differ:
//   ABSORB_BY_ADDING   A block is added to the rate, instead of overwriting it.
//   PAD_WITH_ZEROS     A short last block is filled with zeros, instead of the state's elements.
//   TAG_LENGTH         Element LENGTH_INDEX starts as the row's length, masked with LENGTH_MASK.
#ifndef HASH_SPONGE_H
#define HASH_SPONGE_H

#if HASH_RESCUE
#include "cl/hash/rescue/permutation.cl"
#define permute rescue_permute
#else
#include "cl/hash/poseidon2/permutation.cl"
#define permute(slice, state, table) poseidon2_permute(state, table)
#endif

FUNCTION void hash_rows(StateSlice slice, Rows rows, Digests digests, TABLE u64 *table) {
    fe state[SLICE_ELEMENTS];
    EACH_SLICE_ELEMENT(i) {
        state[i] = fe_small(0);
#if TAG_LENGTH
        if (slice.element + i == LENGTH_INDEX) {
            state[i] = fe_to_montgomery(fe_small(rows.length & LENGTH_MASK));
        }
#endif
    }
    ROLLED for (u32 block = 0; block < rows.length; block += RATE) {
        EACH_SLICE_ELEMENT(i) {
            u32 position = slice.element + i - RATE_START; // wraps for elements before the rate
            if (position < RATE && block + position < rows.length) {
                fe value = load_element(slice, rows, block + position);
                state[i] = ABSORB_BY_ADDING && block > 0 ? fe_add(state[i], value) : value;
            } else if (position < RATE && PAD_WITH_ZEROS) {
                state[i] = fe_small(0);
            }
        }
        permute(slice, state, table);
    }
    EACH_SLICE_ELEMENT(i) {
        u32 position = slice.element + i - RATE_START;
        if (position < DIGEST_ELEMENTS) {
            store_element(slice, digests, position, state[i]);
        }
    }
}

#endif
