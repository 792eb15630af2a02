// Cooley-Tukey transforms of up to RADIX elements, in the registers of one work-item.
#ifndef NTT_REGISTERS_H
#define NTT_REGISTERS_H

#include "cl/field/element.cl"

// One element of a table, in every lane.
#if LANES == 1
#define fe_broadcast(offset) (*(offset))
#else
#define fe_broadcast(offset) ((fe)(*(offset)))
#endif

#if FIELD_BITS < 32
// Between butterflies, a value of a 31-bit field is only below 2p. A product takes it as it is
// (Harvey, "Faster arithmetic for number-theoretic transforms", 2014).
FUNCTION fe fe_reduce_lazy(fe a) {
    return min(a, a - SMALL_MODULUS);
}

// `b` is below p.
FUNCTION fe fe_mul_lazy(fe a, fe b) {
    lanes64 product = (a & 0xffffffffUL) * (b & 0xffffffffUL);
    fe quotient = (fe)((product & 0xffffffffUL) * (u32)NEGATIVE_INVERSE);
    return (fe)((product + (quotient & 0xffffffffUL) * SMALL_MODULUS) >> 32);
}

// The butterfly (a, b) = (a + w * b, a - w * b). The twiddle factor w is the root of order RADIX to
// the constant `power`. The product is Shoup's, with floor(w * 2^32 / p) worked out beforehand.
FUNCTION void butterfly(fe *a, fe *b, u32 power, GLOBAL const stored_fe *roots) {
    const u32 powers[] = {ROOT_POWERS};
    fe first = fe_reduce_lazy(*a), term = *b;
    if (power > 0) {
        u32 scaled = (u32)(((u64)powers[power] << 32) / SMALL_MODULUS);
        fe quotient = (fe)((term & 0xffffffffUL) * scaled >> 32);
        term = (term & 0xffffffffU) * powers[power] - quotient * SMALL_MODULUS;
    }
    term = fe_reduce_lazy(term);
    *a = first + term;
    *b = first - term + SMALL_MODULUS;
}
#else
#define fe_reduce_lazy(a) (a)
#define fe_mul_lazy fe_mul

// The same butterfly in the other fields. `roots` starts with the powers of the root. In Goldilocks
// the root of order 64 is 2^ROOT_SHIFT, so the product is a shift.
FUNCTION void butterfly(fe *a, fe *b, u32 power, GLOBAL const stored_fe *roots) {
#if FIELD_BITS == 64
    u32 shift = ROOT_SHIFT * (64 / RADIX) * power % 192;
    fe term = gl_shift_unsigned(*b, shift);
    bool is_negated = gl_shift_is_negative(shift);
#else
    fe term = *b;
#ifdef QUARTER_ROOT_MULTIPLES
    const fe multiples[FE_DIGITS] = {QUARTER_ROOT_MULTIPLES};
    if (power > 0 && 4 * power == RADIX) {
        term = fe_reduce_once(digits_times_constant(term, multiples));
        power = 0;
    }
#endif
    if (power > 0) {
        term = fe_mul(term, fe_broadcast(roots + power));
    }
    bool is_negated = false;
#endif
    fe sum = fe_add(*a, term), difference = fe_sub(*a, term);
    *a = is_negated ? difference : sum;
    *b = is_negated ? sum : difference;
}
#endif

FUNCTION u32 reverse_bits(u32 index, u32 bits) {
    u32 reversed = 0;
    UNROLLED for (u32 bit = 0; bit < LOG_RADIX; bit++) {
        reversed = bit < bits ? reversed << 1 | (index >> bit & 1) : reversed;
    }
    return reversed;
}

// Treats RADIX elements as interleaved transforms of 2^log_size elements each, and does them all.
// Input and output are in natural order.
FUNCTION void transform_registers(fe *elements, u32 log_size, GLOBAL const stored_fe *roots) {
    u32 count = RADIX >> log_size;
    fe sorted[RADIX];
    UNROLLED for (u32 i = 0; i < RADIX; i++) {
        sorted[i] = elements[reverse_bits(i / count, log_size) * count + i % count];
    }
    UNROLLED for (u32 stage = 0; stage < LOG_RADIX; stage++) {
        UNROLLED for (u32 i = 0; i < RADIX; i++) {
            u32 distance = count << stage;
            if (stage < log_size && !(i & distance)) {
                u32 power = (i % distance / count) * (RADIX / 2 >> stage);
                butterfly(&sorted[i], &sorted[i + distance], power, roots);
            }
        }
    }
    UNROLLED for (u32 i = 0; i < RADIX; i++) {
        elements[i] = sorted[i];
    }
}

#endif
