// The header that a user's kernel includes as `fieldbench/<hash>.h`.
#include "cl/hash/rescue/permutation.cl"

// Permutes 12 canonical elements.
FUNCTION void rescue_permute_elements(u64 *elements) {
    StateSlice slice = {0, 1, 0, true};
    gl state[12];
    EACH_SLICE_ELEMENT(i) {
        state[i] = gl_from_canonical(elements[i]);
    }
    rescue_permute(slice, state, PERMUTATION_TABLE);
    EACH_SLICE_ELEMENT(i) {
        elements[i] = gl_to_canonical(state[i]);
    }
}
