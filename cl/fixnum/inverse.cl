// Modular inverses by Bernstein and Yang's division steps, and the Chinese remainder theorem.
// Time depends on the values.
#ifndef FIXNUM_INVERSE_H
#define FIXNUM_INVERSE_H

#include "cl/fixnum/division.cl"

#define BATCH_STEPS 30
#define BATCH_MASK ((1U << BATCH_STEPS) - 1)

// (f, g) becomes (ff * f + fg * g, gf * f + gg * g) / 2^30. The magnitudes in a row sum to at
// most 2^30.
typedef struct {
    i32 ff, fg, gf, gg;
} Transition;

// A batch of steps depends on the lowest digits alone.
FUNCTION Transition division_steps(i32 *delta, u32 f, u32 g) {
    Transition t = {1, 0, 0, 1};
    for (u32 step = 0; step < BATCH_STEPS; step++) {
        if (*delta > 0 && g & 1) {
            Transition swapped = {t.gf, t.gg, -t.ff, -t.fg};
            u32 old_f = f;
            t = swapped;
            f = g;
            g = 0 - old_f;
            *delta = -*delta;
        }
        if (g & 1) {
            g += f;
            t.gf += t.ff;
            t.gg += t.fg;
        }
        g >>= 1;
        t.ff *= 2;
        t.fg *= 2;
        *delta += 1;
    }
    return t;
}

// Applies `t` to numbers in two's complement with `size` + 1 digits. Adding multiples of the
// modulus makes the division exact; `inverse` is -1 / modulus, or 0 where it is exact anyway.
FUNCTION void apply_transition(Transition t, u32 *f, u32 *g, const u32 *modulus, u32 inverse,
                               u32 size) {
    u32 f_multiple = ((u32)t.ff * f[0] + (u32)t.fg * g[0]) * inverse & BATCH_MASK;
    u32 g_multiple = ((u32)t.gf * f[0] + (u32)t.gg * g[0]) * inverse & BATCH_MASK;
    i64 f_sum = 0, g_sum = 0;
    EACH_DIGIT(i, size + 1) {
        i64 f_digit = i < size ? (i64)f[i] : (i64)(i32)f[i];
        i64 g_digit = i < size ? (i64)g[i] : (i64)(i32)g[i];
        i64 modulus_digit = i < size ? modulus[i] : 0;
        u32 f_spare = (u32)f_sum >> BATCH_STEPS, g_spare = (u32)g_sum >> BATCH_STEPS;
        f_sum = (f_sum >> 32) + t.ff * f_digit + t.fg * g_digit + f_multiple * modulus_digit;
        g_sum = (g_sum >> 32) + t.gf * f_digit + t.gg * g_digit + g_multiple * modulus_digit;
        if (i > 0) {
            f[i - 1] = f_spare | (u32)f_sum << (32 - BATCH_STEPS);
            g[i - 1] = g_spare | (u32)g_sum << (32 - BATCH_STEPS);
        }
    }
    f[size] = (u32)(f_sum >> BATCH_STEPS);
    g[size] = (u32)(g_sum >> BATCH_STEPS);
}

// Keeps f = f_factor * a and g = g_factor * a modulo the modulus, until g is 0 and f the greatest
// common divisor up to its sign. A factor grows by at most one modulus in a batch.
FUNCTION bool invert_modulo_odd(u32 *out, const u32 *a, const u32 *modulus, u32 size) {
    u32 f[MAX_DIGITS + 1], g[MAX_DIGITS + 1], f_factor[MAX_DIGITS + 1], g_factor[MAX_DIGITS + 1];
    number_resize(f, size + 1, modulus, size);
    number_resize(g, size + 1, a, size);
    number_set(f_factor, size + 1, 0);
    number_set(g_factor, size + 1, 1);
    u32 inverse = 0 - (u32)inverse_of_word(modulus[0]);
    i32 delta = 1;
    while (!number_equals(g, size + 1, 0)) {
        Transition t = division_steps(&delta, f[0], g[0]);
        apply_transition(t, f, g, modulus, 0, size);
        apply_transition(t, f_factor, g_factor, modulus, inverse, size);
    }
    if ((i32)f[size] < 0) {
        number_negate(f, f, size + 1);
        number_negate(f_factor, f_factor, size + 1);
    }
    u32 lifted[MAX_DIGITS + 1]; // f_factor + 2^30 * modulus, which is positive
    number_resize(lifted, size, f_factor, size);
    lifted[size] = f_factor[size] + number_add_multiple(lifted, modulus, 1U << 30, size);
    number_divide(0, lifted, size + 1, modulus, size);
    number_resize(out, size, lifted, size);
    return number_equals(f, size + 1, 1);
}

// Returns whether there is an inverse. For an even modulus m the roles are swapped:
// 1 / a = (1 + m * (a - y)) / a, where y = 1 / m modulo a.
ROUTINE bool modular_invert(u32 *out, const u32 *a, const u32 *modulus, u32 size) {
    bool is_odd = modulus[0] & 1;
    if (!is_odd && !(a[0] & 1)) {
        return false;
    }
    u32 inverse[MAX_DIGITS];
    bool exists = invert_modulo_odd(inverse, is_odd ? a : modulus, is_odd ? modulus : a, size);
    if (!is_odd) {
        u32 product[2 * MAX_DIGITS], quotient[2 * MAX_DIGITS];
        number_sub(inverse, a, inverse, size);
        number_multiply(product, 2 * size, inverse, modulus, size);
        product[0] |= 1;
        number_divide(quotient, product, 2 * size, a, size);
        number_resize(inverse, size, quotient, size);
        number_reduce(inverse, modulus, size);
    }
    number_resize(out, size, inverse, size);
    return exists;
}

// The x below p * q, of twice the digits, that is a modulo p and b modulo q, for a below p and
// b below q: x = a + p * ((b - a) / p mod q).
FUNCTION void chinese_remainder(u32 *x, const u32 *a, const u32 *b, const u32 *p, const u32 *q,
                                const u32 *p_inverse, u32 size) {
    u32 steps[MAX_DIGITS];
    number_resize(steps, size, a, size);
    number_reduce(steps, q, size);
    modular_sub(steps, b, steps, q, size);
    modular_multiply(steps, steps, p_inverse, q, size);
    number_multiply(x, 2 * size, steps, p, size);
    number_add_small(x + size, size, (i32)number_add(x, x, a, size));
}

#endif
