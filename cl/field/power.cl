// Powers and inverses of canonical elements.
#ifndef FIELD_POWER_H
#define FIELD_POWER_H

#include "cl/field/element.cl"

// Fixed-window exponentiation, with windows of four bits.
FUNCTION fe fe_pow(fe base, fe exponent) {
    fe powers[16];
    powers[0] = fe_to_montgomery(fe_small(1));
    base = fe_to_montgomery(base);
    ROLLED for (u32 i = 1; i < 16; i++) {
        powers[i] = fe_mul(powers[i - 1], base);
    }
    fe power = powers[0];
    ROLLED for (i32 position = (FIELD_BITS - 1) / 4 * 4;; position -= 4) {
#if LANES == 1
        fe factor = powers[fe_bits(exponent, position)];
#else
        fe factor = powers[0];
        for (u32 i = 1; i < 16; i++) {
            factor = fe_bits(exponent, position) == i ? powers[i] : factor;
        }
#endif
        power = fe_mul(power, factor);
        if (position == 0) {
            return fe_from_montgomery(power);
        }
        ROLLED for (u32 squarings = 0; squarings < 4; squarings++) {
            power = fe_sqr(power);
        }
    }
}

// factor * base^exponent, where `base` is in Montgomery form. The time depends on the exponent.
FUNCTION fe fe_mul_power(fe factor, fe base, u32 exponent) {
    ROLLED for (; exponent > 0; exponent >>= 1) {
        if (exponent & 1) {
            factor = fe_mul(factor, base);
        }
        base = fe_sqr(base);
    }
    return factor;
}

// fe_invert maps 0 to 0. It uses the safegcd of the big integers, whose time depends on the value,
// or else Fermat's little theorem: 1 / a = a^(p - 2).
#if USE_SAFEGCD
#define MAX_DIGITS ((FIELD_BITS + 63) / 64 * 2)
#include "cl/fixnum/inverse.cl"

FUNCTION fe fe_invert(fe a) {
    union {
        fe element;
        u32 digits[MAX_DIGITS];
    } value = {a}, modulus = {fe_modulus()};
    invert_modulo_odd(value.digits, value.digits, modulus.digits, MAX_DIGITS);
    return value.element;
}
#else
FUNCTION fe fe_invert(fe a) {
    return fe_pow(a, fe_sub(fe_small(0), fe_small(2)));
}
#endif

#endif
