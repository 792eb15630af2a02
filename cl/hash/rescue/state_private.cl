// The state layout for throughput: a work-item holds a whole state in each of its SIMD lanes.
#ifndef HASH_RESCUE_STATE_PRIVATE_H
#define HASH_RESCUE_STATE_PRIVATE_H

#include "cl/hash/rescue/circulant.cl"
#include "cl/hash/rescue/sbox.cl"

#define SLICE_ELEMENTS 12

// Runs `map` over the state, `width` elements at a time. The loop is not unrolled, so there is one
// copy of the code of `map`. Rotating the state keeps every index constant, which keeps the state
// in registers.
#define MAP_STATE(state, width, map)                                                               \
    ROLLED for (u32 pass = 0; pass < 12 / (width); pass++) {                                       \
        gl part[width];                                                                            \
        UNROLLED for (u32 i = 0; i < (width); i++) { part[i] = (state)[i]; }                       \
        map(part);                                                                                 \
        UNROLLED for (u32 i = 0; i < 12; i++) {                                                    \
            (state)[i] = i + (width) < 12 ? (state)[(i + (width)) % 12] : part[i % (width)];       \
        }                                                                                          \
    }

FUNCTION void apply_sbox(gl *state){MAP_STATE(state, SBOX_INTERLEAVE, sbox)}

FUNCTION void apply_inverse_sbox(gl *state){MAP_STATE(state, SBOX_INTERLEAVE, inverse_sbox)}

FUNCTION void apply_cubic_sbox(StateSlice slice, gl *state){MAP_STATE(state, 3, cubic_sbox)}

// state = matrix * state + constants
FUNCTION void apply_mds(StateSlice slice, gl *state, TABLE u64 *matrix, TABLE u64 *constants) {
#if CIRCULANT
    circulant_mds(state, constants);
#else
    gl before[12];
    UNROLLED for (u32 i = 0; i < 12; i++) {
        before[i] = state[i];
    }
    ROLLED for (u32 first_row = 0; first_row < 12; first_row += SBOX_INTERLEAVE) {
        UNROLLED for (u32 i = 0; i < 12 - SBOX_INTERLEAVE; i++) {
            state[i] = state[i + SBOX_INTERLEAVE];
        }
        EACH_INTERLEAVED {
            u32 row = first_row + k;
            state[12 - SBOX_INTERLEAVE + k] = matrix_row(before, matrix + 12 * row, constants[row]);
        }
    }
#endif
}

#endif
