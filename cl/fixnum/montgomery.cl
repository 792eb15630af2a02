// Products in Montgomery form. Each member of a team holds LIMBS consecutive limbs of a number,
// and R is 2 to the bits of all limbs. R is above 4 * modulus, so values below 2 * modulus stay
// so without a final subtraction. No branch or address depends on a value.
#ifndef FIXNUM_MONTGOMERY_H
#define FIXNUM_MONTGOMERY_H

#include "cl/fixnum/column.cl"
#include "cl/team.cl"

// An unrolled loop gets constant bounds, because its own may be known only after an outer loop
// is unrolled.
#if UNROLL_LIMBS
#define EACH_LIMB_IN(i, start, end)                                                                \
    UNROLLED for (u32 i = 0; i < LIMBS; i++) if ((i) >= (start) && (i) < (end))
#else
#define EACH_LIMB_IN(i, start, end) for (u32 i = start; i < (end); i++)
#endif
#define EACH_LIMB(i) EACH_LIMB_IN(i, 0, LIMBS)
#define EACH_MEMBER(member) ROLLED for (u32 member = 0; member < THREADS; member++)

typedef struct {
    limb limbs[LIMBS];
    limb inverse; // -1 / modulus, modulo 2^LIMB_BITS
} Modulus;

// What a row adds: a[start] * at_start, and a[i] * beyond for every later i.
typedef struct {
    const limb *a;
    u32 start;
    Multiplier at_start, beyond;
} Terms;

FUNCTION Terms product_terms(const limb *a, limb b) {
    Terms terms = {a, 0, multiplier_of(b), multiplier_of(b)};
    return terms;
}

// Two limbs at different places in their members meet once, doubled, in the row of the lower
// place. So all members skip the same half of the products.
FUNCTION Terms square_terms(const limb *a, limb b, u32 place) {
    Terms terms = {a, place, multiplier_of(b), doubled(multiplier_of(b))};
    return terms;
}

FUNCTION Terms no_terms(void) {
    return square_terms(0, (limb)0, LIMBS);
}

// Adds the terms and, if it `reduces`, the multiple of the modulus that clears the lowest limb.
// Then shifts the sum down a limb. Returns what member 0 shifts out, on member 0.
FUNCTION limb run_row(Team team, Column *sum, Terms terms, const Modulus *modulus, bool reduces) {
    if (terms.start < LIMBS) {
        sum[terms.start] =
            column_add_product(sum[terms.start], terms.a[terms.start], terms.at_start);
    }
    Column lowest = sum[0];
    Multiplier quotient = terms.at_start;
    if (reduces) {
        limb own_quotient = limb_product(column_bottom(lowest), modulus->inverse);
        quotient = multiplier_of((limb)team_read(team, own_quotient, 0) & (limb)LIMB_MASK);
        lowest = column_add_product(lowest, modulus->limbs[0], quotient);
    }
    EACH_LIMB_IN(i, 1, min(terms.start + 1, (u32)LIMBS)) {
        sum[i - 1] = reduces ? column_add_product(sum[i], modulus->limbs[i], quotient) : sum[i];
    }
    EACH_LIMB_IN(i, terms.start + 1, LIMBS) {
        Column column = column_add_product(sum[i], terms.a[i], terms.beyond);
        sum[i - 1] = reduces ? column_add_product(column, modulus->limbs[i], quotient) : column;
    }
    sum[0] = column_add(sum[0], column_carry(lowest));
    // The last member gets member 0's limb, which is 0 after a reduction.
    limb leaving = column_limb(lowest), arriving = (limb)team_read(team, leaving, team.member + 1);
    bool is_kept = THREADS > 1 && (reduces || team.member < THREADS - 1);
    sum[LIMBS - 1] = column_of(is_kept ? arriving : (limb)0);
    return leaving;
}

// A carry from the member below stops in limb 1, which may so pass its bits by a little.
FUNCTION void columns_to_limbs(Team team, limb *out, const Column *sum) {
    lanes64 carry = (lanes64)0;
    EACH_LIMB(i) {
        Column column = i > 0 ? column_add(sum[i], carry) : sum[i];
        out[i] = column_limb(column);
        carry = column_carry(column);
    }
    if (THREADS > 1) {
        lanes64 bottom = out[0] + team_read(team, carry, team.member + THREADS - 1);
        out[0] = (limb)(bottom & LIMB_MASK);
        out[1] += (limb)(bottom >> LIMB_BITS);
    }
}

// Runs a row for each limb of `b`, which is `a` if it `squares`. If `low` is not null it gets the
// product's low half, in exact limbs; otherwise the rows reduce. `low` may be `b`.
FUNCTION void product_rows(Team team, limb *high, limb *low, const limb *a, const limb *b,
                           bool squares, const Modulus *modulus) {
    Column sum[LIMBS];
    EACH_LIMB(i) {
        sum[i] = column_of((lanes64)0);
    }
    EACH_MEMBER(owner) {
        EACH_LIMB(place) {
            limb row_limb = (limb)team_read(team, b[place], owner);
            Terms terms = squares ? square_terms(a, row_limb, place) : product_terms(a, row_limb);
            limb leaving = run_row(team, sum, terms, modulus, !low);
            if (low) {
                leaving = (limb)team_read(team, leaving, 0);
                low[place] = team.member == owner ? leaving : low[place];
            }
        }
    }
    columns_to_limbs(team, high, sum);
}

// out = low / R + high. With no `high` (null) it is at most the modulus, and leaves Montgomery form.
FUNCTION void montgomery_reduce(Team team, limb *out, const limb *low, const limb *high,
                                const Modulus *modulus) {
    Column sum[LIMBS];
    EACH_LIMB(i) {
        sum[i] = column_of(low[i]);
    }
    ROLLED for (u32 row = 0; row < THREADS * LIMBS; row++) {
        run_row(team, sum, no_terms(), modulus, true);
    }
    EACH_LIMB(i) {
        sum[i] = high ? column_add(sum[i], high[i]) : sum[i];
    }
    columns_to_limbs(team, out, sum);
}

// a = a * b / R, with the reduction interleaved (CIOS) or after the product (REDC).
FUNCTION void montgomery_product(Team team, limb *a, const limb *b, bool squares,
                                 const Modulus *modulus) {
#if SEPARATE_REDUCTION
    limb low[LIMBS];
    EACH_LIMB(i) {
        low[i] = b[i];
    }
    product_rows(team, a, low, a, low, squares, modulus);
    montgomery_reduce(team, a, low, a, modulus);
#else
    product_rows(team, a, 0, a, b, squares, modulus);
#endif
}

FUNCTION void montgomery_multiply(Team team, limb *a, const limb *b, const Modulus *modulus) {
    montgomery_product(team, a, b, false, modulus);
}

FUNCTION void montgomery_square(Team team, limb *a, const Modulus *modulus) {
    montgomery_product(team, a, a, true, modulus);
}

#endif
