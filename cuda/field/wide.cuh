// The primitives of cl/field/wide.cl as PTX carry chains, for an even number of digits. The carry
// flag passes from one statement to the next, so they are all volatile, which keeps their order.
#ifndef PTX_FIELD_WIDE_H
#define PTX_FIELD_WIDE_H

#define CARRY_OP(instruction, sum, term)                                                           \
    asm volatile(instruction " %0, %0, %1;" : "+r"(sum) : "r"(term))
#define CARRY_MAD(instruction, sum, a, b)                                                          \
    asm volatile(instruction " %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b))

FUNCTION void add_with_carry(u32 *sum, u32 term, bool starts_chain) {
    if (starts_chain) {
        CARRY_OP("add.cc.u32", *sum, term);
    } else {
        CARRY_OP("addc.cc.u32", *sum, term);
    }
}

FUNCTION fe digits_add(fe a, fe b) {
    EACH_FE_DIGIT(i) {
        add_with_carry(&a.digits[i], b.digits[i], i == 0);
    }
    return a;
}

FUNCTION u32 digits_sub(fe *difference, fe a, fe b) {
    u32 borrow = 0;
    CARRY_OP("sub.cc.u32", a.digits[0], b.digits[0]);
    UNROLLED for (u32 i = 1; i < FE_DIGITS; i++) {
        CARRY_OP("subc.cc.u32", a.digits[i], b.digits[i]);
    }
    CARRY_OP("subc.u32", borrow, 0);
    *difference = a;
    return borrow;
}

// The two halves assemble to one wide multiply-add.
FUNCTION void mad_with_carry(u32 *sum, u32 a, u32 b, bool starts_chain) {
    if (starts_chain) {
        CARRY_MAD("mad.lo.cc.u32", sum[0], a, b);
    } else {
        CARRY_MAD("madc.lo.cc.u32", sum[0], a, b);
    }
    CARRY_MAD("madc.hi.cc.u32", sum[1], a, b);
}

// Adds `factor` times every second digit of `a`, from digit `first`. Those below `lowest` are 0.
FUNCTION void add_half_row_above(u32 *sum, fe a, u32 factor, u32 first, bool starts_chain,
                                 u32 lowest) {
    UNROLLED for (u32 i = first; i < FE_DIGITS; i += 2) {
        if (i >= lowest) {
            mad_with_carry(sum + i, a.digits[i], factor, starts_chain);
            starts_chain = false;
        } else if (!starts_chain) {
            add_with_carry(sum + i, 0, false);
            add_with_carry(sum + i + 1, 0, false);
        }
    }
    // The odd digits reach the top of the row, out of which nothing can carry.
    if (first % 2 == 0 && !starts_chain) {
        CARRY_OP("addc.u32", sum[FE_DIGITS], 0);
    }
}

FUNCTION void add_half_row(u32 *sum, fe a, u32 factor, u32 first, bool starts_chain) {
    add_half_row_above(sum, a, factor, first, starts_chain, 0);
}

// One row of Montgomery reduction: adds the multiple of the modulus that clears aligned[0].
FUNCTION void reduce_row(u32 *aligned, u32 *offset) {
    fe modulus = fe_modulus();
    if (modulus.digits[0] != 1 || modulus.digits[1] != ~0U) {
        u32 quotient = aligned[0] * (u32)NEGATIVE_INVERSE;
        add_half_row(offset, modulus, quotient, 1, true);
        add_half_row(aligned, modulus, quotient, 0, true);
        return;
    }
    // The modulus's low digits are 1 and 2^32 - 1, as in BLS12-381's scalar field, and need no
    // products. With t = aligned[0], and c = 1 unless t is 0, they add t + c to the next column and
    // quotient - c to the one after.
    u32 complement = aligned[0];
    add_with_carry(&complement, ~0U, true);
    u32 quotient = ~complement;
    CARRY_OP("addc.u32", complement, 0);
    u32 adjusted_quotient = ~complement;
    add_with_carry(offset + 1, aligned[0], false);
    add_with_carry(offset + 2, adjusted_quotient, false);
    add_half_row(offset, modulus, quotient, 3, false);
    add_half_row(aligned, modulus, quotient, 2, true);
}

// Adds the upper digits of the sums for even and for odd columns.
FUNCTION fe high_half(const u32 *even, const u32 *odd) {
    fe halves[2];
    EACH_FE_DIGIT(i) {
        halves[0].digits[i] = even[FE_DIGITS + i];
        halves[1].digits[i] = odd[FE_DIGITS + i];
    }
    return digits_add(halves[0], halves[1]);
}

// Adds a times one digit of b, and with `adds` c times one of d. With `squares`, b is a, and a row
// skips the digits below its own and doubles those above.
FUNCTION void add_product_row(u32 *aligned, u32 *offset, fe a, fe b, bool squares, fe c, fe d,
                              bool adds, u32 row, bool starts_chain) {
    fe factor = a;
    UNROLLED for (u32 i = 1; i < FE_DIGITS; i++) {
        if (squares && i > row) {
            factor.digits[i] = a.digits[i] << 1 | (i > row + 1 ? a.digits[i - 1] >> 31 : 0);
        }
    }
    add_half_row_above(offset, factor, b.digits[row], 1, starts_chain, squares ? row : 0);
    add_half_row_above(aligned, factor, b.digits[row], 0, true, squares ? row : 0);
    if (adds) {
        add_half_row(offset, c, d.digits[row], 1, true);
        add_half_row(aligned, c, d.digits[row], 0, true);
    }
}

// Returns (a * b) / R modulo p, or (a * b + c * d) / R with `adds`, below 2p. It is CIOS Montgomery
// multiplication (Koc, Acar and Kaliski, 1996).
//
// A wide multiply-add needs an aligned pair of registers. So products that start in even columns
// and in odd ones are summed apart, and a column's two sums are added when it becomes the lowest.
FUNCTION fe montgomery_cios(fe a, fe b, bool squares, fe c, fe d, bool adds) {
    u32 sums[2][2 * FE_DIGITS] = {{0}, {0}};
    EACH_FE_DIGIT(row) {
        u32 *aligned = sums[row % 2] + row, *offset = sums[1 - row % 2] + row;
        if (row > 0) {
            add_with_carry(aligned, offset[0], true);
        }
        add_product_row(aligned, offset, a, b, squares, c, d, adds, row, row == 0);
        reduce_row(aligned, offset);
    }
    return high_half(sums[0], sums[1]);
}

// Below 12 digits, Karatsuba's extra additions cost more than the products that it saves.
#if FE_DIGITS >= 12
#include "cuda/field/karatsuba.cuh"
#else
FUNCTION fe digits_montgomery(fe a, fe b) {
    return montgomery_cios(a, b, false, a, b, false);
}
#endif

// a * w modulo p, below 2p, for a constant w that is given as the multiples w * 2^(32 i + 64)
// modulo p. Their sum is only two digits too long, so two rows reduce it.
FUNCTION fe digits_times_constant(fe a, const fe *multiples) {
    u32 even[FE_DIGITS + 2] = {0}, odd[FE_DIGITS + 2] = {0};
    EACH_FE_DIGIT(i) {
        add_half_row(even, multiples[i], a.digits[i], 0, true);
        add_half_row(odd, multiples[i], a.digits[i], 1, true);
        CARRY_OP("addc.u32", odd[FE_DIGITS + 1], 0);
    }
    UNROLLED for (u32 i = 1; i < FE_DIGITS + 2; i++) {
        add_with_carry(even + i, odd[i], i == 1);
        odd[i] = 0;
    }
    // A row needs room for its carry, so the top digits are kept in `rest`.
    fe rest = fe_small(0), sums[2];
    UNROLLED for (u32 i = FE_DIGITS; i < FE_DIGITS + 2; i++) {
        rest.digits[i - 2] = even[i];
        even[i] = 0;
    }
    reduce_row(even, odd);
    add_with_carry(odd + 1, even[1], true);
    CARRY_OP("addc.u32", rest.digits[0], 0);
    reduce_row(odd + 1, even + 1);
    EACH_FE_DIGIT(i) {
        sums[0].digits[i] = even[i + 2];
        sums[1].digits[i] = odd[i + 2];
    }
    return digits_add(digits_add(sums[0], sums[1]), rest);
}

#endif
