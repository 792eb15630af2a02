#include "fieldbench/bls12_381_fr.h"
#include "fieldbench/fixnum.h"
#include "fieldbench/rp64_256.h"

// Writes a * (1 / a) in the field, 2^64 modulo 1000, and the start of the permutation of 0 to 11.
__kernel void headers(__global ulong *out, __global const fe *elements) {
    fe one = fe_mul(fe_to_montgomery(elements[0]), fe_invert(elements[0]));
    u32 power[3] = {0, 0, 1}, modulus[1] = {1000};
    number_divide(0, power, 3, modulus, 1);
    u64 state[12] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
    rescue_permute_elements(state);
    // The headers must also compile beside the declarations of vectors.
    vstore2((ulong2)(one.digits[0], power[0]), 0, out);
    out[2] = state[0];
}
