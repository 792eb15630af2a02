// The prover's steps of FRI (Ben-Sasson, Bentov, Horesh and Riabzev, 2018) and of its use for
// opening polynomials (Haboeck, "A summary on the FRI low degree test", 2022). Values are in
// bit-reversed order.
//
// Constants and inverse denominators are canonical. Every step is linear in the polynomials'
// values, so those may be in Montgomery form.
#include "cl/common/bit_reverse.cl"
#include "cl/field/extension.cl"

FUNCTION ext load(GLOBAL const stored_fe *elements, u64 index) {
    return ext_load(elements + index * EXTENSION_DEGREE, 1);
}

FUNCTION void store(GLOBAL stored_fe *elements, u64 index, ext value) {
    ext_store(elements + index * EXTENSION_DEGREE, 1, value);
}

// Loads a constant and converts it to Montgomery form, so that a Montgomery product with it keeps
// the form of the other factor.
FUNCTION ext factor(GLOBAL const stored_fe *constants, u32 index) {
    return ext_to_montgomery(load(constants, index));
}

// 1 / (z - x) for each point x of a coset. The constants are z, the coset's shift and its root.
KERNEL void fri_denominators(GLOBAL const stored_fe *constants, GLOBAL stored_fe *inverses,
                             u64 log_count) {
    u64 i = get_global_id(0);
    if (i >> log_count == 0) {
        fe x = fe_mul_power(load(constants, 1).c[0], factor(constants, 2).c[0],
                            bit_reverse((u32)i, (u32)log_count));
        store(inverses, i, ext_invert(ext_sub(load(constants, 0), ext_from_base(x))));
    }
}

// Partial sums of the barycentric formula for each column. The term for the value y at x is c * y *
// x / (z - x), which equals c * z * y / (z - x) - c * y. The constants are c * z and c. A column's
// sum s covers the rows s, s + sums, s + 2 * sums and so on.
KERNEL void fri_barycentric(GLOBAL const stored_fe *constants, GLOBAL const stored_fe *matrix,
                            GLOBAL const stored_fe *inverses, GLOBAL stored_fe *partial_sums,
                            u64 rows, u64 columns, u64 sums) {
    u64 i = get_global_id(0), first = i / columns;
    if (first < sums) {
        fe plain = fe_small(0);
        ext weighted = ext_from_base(plain);
        matrix += i;
        for (u64 row = first; row < rows; row += sums, matrix += sums * columns) {
            weighted = ext_add(weighted, ext_scale(load(inverses, row), *matrix));
            plain = fe_add(plain, *matrix);
        }
        ext product = ext_mul(ext_to_montgomery(weighted), factor(constants, 0));
        store(partial_sums, i, ext_sub(product, ext_scale(factor(constants, 1), plain)));
    }
}

// Adds up `terms` lists of `count` elements. The result may replace the first.
KERNEL void fri_sum(GLOBAL const stored_fe *lists, GLOBAL stored_fe *total, u64 count, u64 terms) {
    u64 i = get_global_id(0);
    if (i < count) {
        ext sum = load(lists, i);
        for (u64 term = 1; term < terms; term++) {
            sum = ext_add(sum, load(lists, i + term * count));
        }
        store(total, i, sum);
    }
}

// The linear combination of a matrix's columns. The constants are their coefficients.
KERNEL void fri_combine(GLOBAL const stored_fe *constants, GLOBAL const stored_fe *matrix,
                        GLOBAL stored_fe *combined, u64 rows, u64 columns) {
    u64 row = get_global_id(0);
    if (row < rows) {
        ext sum = ext_from_base(fe_small(0));
        matrix += row * columns;
        for (u32 column = 0; column < (u32)columns; column++) {
            sum = ext_add(sum, ext_scale(load(constants, column), matrix[column]));
        }
        store(combined, row, ext_to_montgomery(sum));
    }
}

// c * (f(z) - f(x)) / (z - x), plus an addend if there is one. The constants are c and f(z).
KERNEL void fri_quotient(GLOBAL const stored_fe *constants, GLOBAL const stored_fe *values,
                         GLOBAL const stored_fe *inverses, GLOBAL const stored_fe *addend,
                         GLOBAL stored_fe *quotient, u64 count, u64 has_addend) {
    u64 i = get_global_id(0);
    if (i < count) {
        ext difference = ext_sub(load(constants, 1), load(values, i));
        ext term = ext_mul(ext_mul(difference, factor(constants, 0)),
                           ext_to_montgomery(load(inverses, i)));
        store(quotient, i, has_addend ? ext_add(term, load(addend, i)) : term);
    }
}

// (f(x) + f(-x)) / 2 + beta * (f(x) - f(-x)) / (2 * x) on a subgroup, plus c times an addend if
// there is one. The constants are beta, 1 / 2, the inverse of the subgroup's root, and c.
KERNEL void fri_fold(GLOBAL const stored_fe *constants, GLOBAL const stored_fe *values,
                     GLOBAL const stored_fe *addend, GLOBAL stored_fe *folded, u64 log_count,
                     u64 has_addend) {
    u64 i = get_global_id(0);
    if (i >> log_count == 0) {
        ext at_x = load(values, 2 * i), at_minus_x = load(values, 2 * i + 1);
        fe one_half = factor(constants, 1).c[0];
        fe weight =
            fe_mul_power(one_half, factor(constants, 2).c[0], bit_reverse((u32)i, (u32)log_count));
        ext odd = ext_mul(ext_scale(ext_sub(at_x, at_minus_x), weight), factor(constants, 0));
        ext value = ext_add(ext_scale(ext_add(at_x, at_minus_x), one_half), odd);
        if (has_addend) {
            value = ext_add(value, ext_mul(load(addend, i), factor(constants, 3)));
        }
        store(folded, i, value);
    }
}
