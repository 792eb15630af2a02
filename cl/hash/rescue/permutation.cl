// The permutations of the Rescue family, on 12 Goldilocks elements:
//   - Rescue-Prime (Szepieniec, Ashur and Dhooghe, 2020)
//   - Rescue-Prime Optimized, or RPO (Ashur, Kindi, Meier, Szepieniec and Threadbare, 2022)
//   - RPX, which is based on XHash12 (Ashur and others, 2023; IACR ePrint 2023/1045)
//
// The table holds the 12x12 MDS matrix and then 12 round constants for each step, all in Montgomery
// form. state_private.cl and state_shared.cl are the two ways to spread a state over work-items.
#ifndef HASH_RESCUE_PERMUTATION_H
#define HASH_RESCUE_PERMUTATION_H

#include "cl/field/goldilocks.cl"
#include "cl/hash/state.cl"

FUNCTION gl matrix_row(const gl *state, TABLE u64 *row, u64 constant_term) {
    gl_dot dot = gl_dot_start(state[0], (gl)row[0]);
    UNROLLED for (u32 i = 1; i < 12; i++) {
        gl_dot_add(&dot, state[i], (gl)row[i]);
    }
    return gl_add(gl_dot_finish(dot), (gl)constant_term);
}

#if SHARED_STATE
#include "cl/hash/rescue/state_shared.cl"
#else
#include "cl/hash/rescue/state_private.cl"
#endif

// A step is a half-round, or with CUBIC_ROUNDS also RPX's round in the cubic extension. Looping
// over steps keeps one copy of each layer's code.
FUNCTION void rescue_permute(StateSlice slice, gl *state, TABLE u64 *table) {
    TABLE u64 *constants = table + 12 * 12;
    ROLLED for (u32 step = 0; step < STEPS; step++, constants += 12) {
        u32 phase = step % (CUBIC_ROUNDS ? 3 : 2);
        if (phase == 2) {
            EACH_SLICE_ELEMENT(i) {
                state[i] = gl_add(state[i], (gl)constants[slice.element + i]);
            }
            apply_cubic_sbox(slice, state);
            continue;
        }
        if (MDS_FIRST) {
            apply_mds(slice, state, table, constants);
        }
        if (CUBIC_ROUNDS && step == STEPS - 1) {
            break;
        }
        if (phase == 0) {
            apply_sbox(state);
        } else {
            apply_inverse_sbox(state);
        }
        if (!MDS_FIRST) {
            apply_mds(slice, state, table, constants);
        }
    }
}

#endif
