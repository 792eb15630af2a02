// A `limb` is a signed integer of absolute value below 2^47, which leaves room for lazy reduction.
//
// With FP64_LIMBS it is a subnormal double, whose bits are the integer's sign and magnitude. Sums
// and products with integers are then exact, any other product is rounded to an integer, and
// converting takes no instruction. That moves the linear layers to the FP64 unit, and leaves the
// integer units to the S-boxes. NVIDIA's cards compute with subnormal numbers at full speed.
//
//   limb_from_word(word), limb_to_word(x)   for values from 0
//   limb_mad(x, factor, addend)             x * factor + addend, for a constant integer factor
//   limb_shift(x, bits)                     x / 2^bits, rounded either way
#ifndef HASH_POSEIDON2_LIMB_H
#define HASH_POSEIDON2_LIMB_H

#include "cl/field/element.cl"

#if FP64_LIMBS
typedef double limb;
#define limb_from_word(word) as_double((u64)(word))
#define limb_to_word as_ulong
#define limb_mad(x, factor, addend) fma(x, (double)(factor), addend)

// A plain product could be fused with a later sum, and would then not be rounded.
#define limb_shift(x, bits) fma(x, 1.0 / (double)(1UL << (bits)), 0.0)
#else
typedef signed_lanes limb;
#define limb_from_word(word) as_signed_lanes((lanes64)(word))
#define limb_to_word as_unsigned_lanes
#define limb_mad(x, factor, addend) ((x) * (i64)(factor) + (addend))
#define limb_shift(x, bits) ((x) >> (bits))
#endif

// A field element that is not reduced. In Goldilocks it is limbs[0] + limbs[1] * 2^32.
#define LIMBS (FIELD_BITS > 32 ? 2 : 1)

typedef struct {
    limb limbs[LIMBS];
} Lazy;

FUNCTION Lazy lazy_add(Lazy a, Lazy b) {
    UNROLLED for (u32 i = 0; i < LIMBS; i++) {
        a.limbs[i] += b.limbs[i];
    }
    return a;
}

FUNCTION Lazy lazy_mad(Lazy a, i32 factor, Lazy addend) {
    UNROLLED for (u32 i = 0; i < LIMBS; i++) {
        a.limbs[i] = limb_mad(a.limbs[i], factor, addend.limbs[i]);
    }
    return a;
}

#endif
