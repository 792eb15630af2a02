// Montgomery products on 52-bit limbs in doubles (Emmart, Zheng and Weems, 2018), with one
// work-item for each number. cl/fixnum/montgomery/product.cl specifies the interface. R is above
// 4 * modulus, so values stay below 2 * modulus without a final subtraction.
//
// A limb x is stored as the double x * 2^-537. Products are then in units of 2^-1074, where a
// double below 2^53 units has the same bits as its integer. Two fused multiply-adds split a product
// exactly into halves, and the halves are summed as integers.
#ifndef PTX_FIXNUM_MONTGOMERY_FP64_H
#define PTX_FIXNUM_MONTGOMERY_FP64_H

typedef double limb;

#define LIMB_OFFSET_BITS ((1023UL + 52 - 537) << 52)

// Takes the word's low 52 bits. One instruction clears the others and sets the exponent.
FUNCTION limb limb_of(u64 word) {
    u32 top;
    asm("lop3.b32 %0, %1, 0xfffff, %2, 0xea;"
        : "=r"(top)
        : "r"((u32)(word >> 32)), "r"((u32)(LIMB_OFFSET_BITS >> 32)));
    return as_double((u64)top << 32 | (u32)word) - as_double(LIMB_OFFSET_BITS);
}

FUNCTION u64 word_of(limb value) {
    return as_ulong(value + as_double(LIMB_OFFSET_BITS)) & LIMB_MASK;
}

#define limb_index(coop, i) (i)

typedef struct {
    limb limbs[LIMBS];
    limb inverse[1]; // -1 / modulus, modulo 2^52
} Modulus;

#define INIT_MODULUS(coop, modulus)

// Adding 2^104 units cuts a product of limbs off at 2^52. A product of differences has a sign, so
// it takes 1.5 * 2^105 units, which cut it off at 2^53.
#define SPLIT_CONSTANT ((1023UL + 104 - 1074) << 52)
#define SIGNED_SPLIT_CONSTANT ((1023UL + 105 - 1074) << 52 | 1UL << 51)

// Karatsuba's identity, applied to each pair of limbs (Scott, 2015), halves the products. From 8
// limbs on, that saves more than its additions cost.
#define USE_KARATSUBA (LIMBS >= 8)

FUNCTION double fma_rounded_down(double a, double b, double c) {
    double result;
    asm("fma.rm.f64 %0, %1, %2, %3;" : "=d"(result) : "d"(a), "d"(b), "d"(c));
    return result;
}

// At this size the modulus's differences fit in registers beside the rest, and are worked out once.
#define CACHE_DIFFERENCES (LIMBS == 10)

// a - b. Without CACHE_DIFFERENCES it is volatile, so that the compiler cannot compute all the
// differences ahead and spill them.
FUNCTION double unhoisted_difference(double a, double b) {
    if (CACHE_DIFFERENCES) {
        return a - b;
    }
    double result;
    asm volatile("sub.rn.f64 %0, %1, %2;" : "=d"(result) : "d"(a), "d"(b));
    return result;
}

typedef struct {
    u64 low, high;
} WideValue;

FUNCTION WideValue split_product(limb a, limb b, u64 split_constant) {
    double high = fma_rounded_down(a, b, as_double(split_constant));
    WideValue halves = {as_ulong(fma(a, b, as_double(split_constant) - high)),
                        as_ulong(high) - split_constant};
    return halves;
}

// Signed sums for this column and the next. A column is worth once + 2 * twice.
typedef struct {
    WideValue once, twice;
} Columns;

FUNCTION void add_halves(WideValue *sum, WideValue product) {
    sum->low += product.low;
    sum->high += product.high;
}

// Adds a[i] * b[j] + a[j] * b[i], for i < j, in all pairs from limb `first` on. With USE_KARATSUBA
// that is (a[i] - a[j]) * (b[j] - b[i]), which leaves out a[i] * b[i] + a[j] * b[j].
// Squares flip both signs, or the assembler would spill their differences for the next product.
FUNCTION void add_pairs(Columns *sums, const limb *a, const limb *b, u32 column, u32 first,
                        bool squares, bool flips) {
    EACH_LIMB_IN(i, first, (column + 1) / 2) {
        u32 j = column - i;
        if (j < LIMBS && squares) {
            add_halves(&sums->twice, split_product(a[i], a[j], SPLIT_CONSTANT));
        } else if (j < LIMBS && USE_KARATSUBA) {
            WideValue product = flips ? split_product(a[j] - a[i], unhoisted_difference(b[i], b[j]),
                                                      SIGNED_SPLIT_CONSTANT)
                                      : split_product(a[i] - a[j], unhoisted_difference(b[j], b[i]),
                                                      SIGNED_SPLIT_CONSTANT);
            sums->once.low += product.low;
            sums->twice.high += product.high;
        } else if (j < LIMBS) {
            add_halves(&sums->once, split_product(a[i], b[j], SPLIT_CONSTANT));
            add_halves(&sums->once, split_product(a[j], b[i], SPLIT_CONSTANT));
        }
    }
    u32 middle = column / 2;
    if (column % 2 == 0 && middle >= first && (squares || !USE_KARATSUBA)) {
        add_halves(&sums->once, split_product(a[middle], b[middle], SPLIT_CONSTANT));
    }
}

// a * (b + 1) modulo 2^64, in three instructions.
FUNCTION u64 multiply_by_successor(u64 a, u64 b) {
    asm("{ .reg .u32 a0, a1, b0, b1, low, high;"
        "mov.b64 {a0, a1}, %1; mov.b64 {b0, b1}, %0;"
        "mad.lo.cc.u32 low, a0, b0, a0; madc.hi.u32 high, a0, b0, a1;"
        "mad.lo.u32 high, a0, b1, high; mad.lo.u32 high, a1, b0, high;"
        "mov.b64 %0, {low, high}; }"
        : "+l"(b)
        : "l"(a));
    return b;
}

// Product scanning (Comba, 1990), which works a column at a time. `low` gets the product's low half
// or, with a modulus, the quotient that clears it. `high` may be `a` or `b`.
//
// `diagonal` sums the terms a[i] * b[i] that add_pairs leaves out. Each belongs to LIMBS
// consecutive columns. So `diagonal_history` records the sum at each low column, and it is
// subtracted LIMBS columns later.
//
// The low half of a column's last product only rounds the column up to a multiple of 2^52. Keeping
// the sum 1 too low has the same effect, so that half is never computed.
FUNCTION void product_columns(limb *high, limb *low, const limb *a, const limb *b, bool squares,
                              const Modulus *modulus) {
    Columns sums = {{modulus ? ~0UL : 0, 0}, {0, 0}};
    WideValue diagonal = {0, 0};
    u64 diagonal_history[LIMBS];
    UNROLLED for (u32 column = 0; column < 2 * LIMBS; column++) {
        add_pairs(&sums, a, b, column, 0, squares, false);
        if (USE_KARATSUBA && !squares && column < LIMBS) {
            add_halves(&diagonal, split_product(a[column], b[column], SPLIT_CONSTANT));
        }
        // This column's limb of the quotient is not known in time to be paired with limb 0.
        if (modulus) {
            add_pairs(&sums, low, modulus->limbs, column, 1, false, squares && !CACHE_DIFFERENCES);
            if (column > 0 && column < LIMBS) {
                add_halves(&sums.once,
                           split_product(low[0], modulus->limbs[column], SPLIT_CONSTANT));
            }
        }
        sums.once.low += 2 * sums.twice.low + diagonal.low;
        if (column >= LIMBS) {
            sums.once.low -= diagonal_history[column - LIMBS];
            high[column - LIMBS] = limb_of(sums.once.low);
        } else if (modulus) {
            low[column] =
                limb_of(multiply_by_successor(word_of(modulus->inverse[0]), sums.once.low));
            sums.once.high += split_product(low[column], modulus->limbs[0], SPLIT_CONSTANT).high;
            sums.once.high += column == LIMBS - 1;
            if (USE_KARATSUBA && column > 0) {
                WideValue next_diagonal_term =
                    split_product(low[column], modulus->limbs[column], SPLIT_CONSTANT);
                add_halves(&diagonal, next_diagonal_term);
                sums.once.high -= next_diagonal_term.high;
            }
        } else {
            low[column] = limb_of(sums.once.low);
        }
        if (column < LIMBS) {
            diagonal_history[column] = diagonal.low;
        }
        u64 carry = (u64)((i64)sums.once.low >> LIMB_BITS);
        Columns next = {{sums.once.high + carry, 0}, {sums.twice.high, 0}};
        WideValue next_diagonal = {diagonal.low + diagonal.high, 0};
        sums = next;
        diagonal = next_diagonal;
    }
}

FUNCTION void montgomery_product(CoopGroup coop, limb *a, const limb *b, bool squares,
                                 const Modulus *modulus) {
    // The widest products are larger than the instruction cache. Warps that stay in step share the
    // fetching of their code, but with secret exponents they would all scan their tables at once.
    if (LIMBS > 10 && !SECRET_EXPONENT) {
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    limb quotient[LIMBS];
    product_columns(a, quotient, a, b, squares, modulus);
}

FUNCTION void wide_product(CoopGroup coop, limb *a, limb *b, const Modulus *unused) {
    limb low[LIMBS];
    product_columns(a, low, a, b, false, 0);
    EACH_LIMB(i) {
        b[i] = low[i];
    }
}

#endif
