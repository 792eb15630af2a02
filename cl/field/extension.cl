// The provers' extension fields: polynomials in x over a field that fits a word, modulo one of
// degree EXTENSION_DEGREE. Coefficients are below p, and the lowest comes first.
//
// The host says what x^EXTENSION_DEGREE is, as EXTENSION_LINEAR * x + EXTENSION_CONSTANT.
//
//   ext_add, ext_sub, ext_from_base
//   ext_mul, ext_sqr, ext_scale      Montgomery products, as in element.cl
//   ext_to_montgomery, ext_from_montgomery
//   ext_invert                       canonical to canonical, and 0 to 0
//   ext_where_zero(test, a, b)       as fe_where_zero
//   ext_load(first, valid), ext_store(first, valid, value)
//                                    `valid` elements, 1 to LANES, that follow each other. `first`
//                                    must be a whole number of elements into its buffer.
#ifndef FIELD_EXTENSION_H
#define FIELD_EXTENSION_H

#include "cl/common/words4.cl"
#include "cl/field/power.cl"

typedef struct {
    fe c[EXTENSION_DEGREE];
} ext;

#define EACH_COEFFICIENT(i) UNROLLED for (u32 i = 0; i < EXTENSION_DEGREE; i++)

// An fe_dot is a sum of Montgomery products that is reduced once. fe_times_constant multiplies by
// EXTENSION_CONSTANT, if that is positive, and so keeps the form of its operand.
#if FIELD_BITS == 64
typedef gl_dot fe_dot;
#define fe_dot_start gl_dot_start
#define fe_dot_add gl_dot_add
#define fe_dot_finish gl_dot_finish

FUNCTION fe fe_times_constant(fe a) {
    return gl_from_halves((a & GL_EPSILON) * EXTENSION_CONSTANT, (a >> 32) * EXTENSION_CONSTANT);
}
#else
// The factors have up to 32 bits, and the sum must stay below 4 * p^2.
typedef lanes64 fe_dot;

FUNCTION fe_dot fe_dot_start(fe a, fe b) {
    return (a & 0xffffffffUL) * (b & 0xffffffffUL);
}

FUNCTION void fe_dot_add(fe_dot *dot, fe a, fe b) {
    *dot += fe_dot_start(a, b);
}

// The high word is below 2 * p, so one subtraction brings it into the range of a single product's.
FUNCTION fe fe_dot_finish(fe_dot dot) {
    fe high = add_modulus_if_negative((fe)(dot >> 32) - SMALL_MODULUS);
    fe quotient = (fe)((dot & 0xffffffffUL) * (0 - (u32)NEGATIVE_INVERSE));
    return add_modulus_if_negative(high - (fe)((quotient & 0xffffffffUL) * SMALL_MODULUS >> 32));
}

// This is Shoup's product by a constant. Its quotient is at most 1 too low.
FUNCTION fe fe_times_constant(fe a) {
#if EXTENSION_CONSTANT == 3
    return fe_add(fe_add(a, a), a);
#else
    fe quotient =
        (fe)(fe_dot_start(a, (fe)(((u64)EXTENSION_CONSTANT << 32) / SMALL_MODULUS)) >> 32);
    return add_modulus_if_negative(
        (fe)(fe_dot_start(a, (fe)EXTENSION_CONSTANT) - fe_dot_start(quotient, (fe)SMALL_MODULUS)) -
        SMALL_MODULUS);
#endif
}
#endif

// Returns (a * b + c * d) / R.
FUNCTION fe fe_dot2(fe a, fe b, fe c, fe d) {
    fe_dot dot = fe_dot_start(a, b);
    fe_dot_add(&dot, c, d);
    return fe_dot_finish(dot);
}

FUNCTION fe fe_negate(fe a) {
    return fe_sub(fe_small(0), a);
}

FUNCTION ext ext_from_base(fe value) {
    ext a;
    EACH_COEFFICIENT(i) {
        a.c[i] = i == 0 ? value : fe_small(0);
    }
    return a;
}

FUNCTION ext ext_add(ext a, ext b) {
    EACH_COEFFICIENT(i) {
        a.c[i] = fe_add(a.c[i], b.c[i]);
    }
    return a;
}

FUNCTION ext ext_sub(ext a, ext b) {
    EACH_COEFFICIENT(i) {
        a.c[i] = fe_sub(a.c[i], b.c[i]);
    }
    return a;
}

FUNCTION ext ext_scale(ext a, fe b) {
    EACH_COEFFICIENT(i) {
        a.c[i] = fe_mul(a.c[i], b);
    }
    return a;
}

FUNCTION ext ext_to_montgomery(ext a) {
    return ext_scale(a, fe_r_squared());
}

FUNCTION ext ext_from_montgomery(ext a) {
    return ext_scale(a, fe_small(1));
}

FUNCTION ext ext_where_zero(ext test, ext a, ext b) {
    fe bits = fe_small(0);
    EACH_COEFFICIENT(i) {
        bits |= test.c[i];
    }
    EACH_COEFFICIENT(i) {
        a.c[i] = fe_where_zero(bits, a.c[i], b.c[i]);
    }
    return a;
}

FUNCTION ext ext_times_x(ext a) {
    fe top = a.c[EXTENSION_DEGREE - 1];
    UNROLLED for (u32 i = EXTENSION_DEGREE - 1; i > 0; i--) {
        a.c[i] = a.c[i - 1];
    }
#if EXTENSION_CONSTANT == 1
    a.c[0] = top;
#elif EXTENSION_CONSTANT == -2
    a.c[0] = fe_negate(fe_add(top, top));
#elif EXTENSION_CONSTANT > 1
    a.c[0] = fe_times_constant(top);
#else
#error "EXTENSION_CONSTANT must be positive or -2"
#endif
#if EXTENSION_LINEAR == 1
    a.c[1] = fe_add(a.c[1], top);
#elif EXTENSION_LINEAR != 0
#error "EXTENSION_LINEAR must be 0 or 1"
#endif
    return a;
}

// The product is the sum of a.c[i] * (b * x^i), so each coefficient takes one reduction. A factor
// that serves many products should be `b`, since they can then share its multiples.
FUNCTION ext ext_mul(ext a, ext b) {
    fe_dot dots[EXTENSION_DEGREE];
    EACH_COEFFICIENT(k) {
        dots[k] = fe_dot_start(a.c[0], b.c[k]);
    }
    UNROLLED for (u32 i = 1; i < EXTENSION_DEGREE; i++) {
        b = ext_times_x(b);
        EACH_COEFFICIENT(k) {
            fe_dot_add(&dots[k], a.c[i], b.c[k]);
        }
    }
    EACH_COEFFICIENT(k) {
        a.c[k] = fe_dot_finish(dots[k]);
    }
    return a;
}

// Each degree has its own square, which takes each cross product once, and its own ext_adjugate.
// That is the product of an element's other conjugates, times a power of R.
#if EXTENSION_DEGREE == 2
FUNCTION ext ext_sqr(ext a) {
    ext shifted = ext_times_x(a);
    ext square = {{fe_dot2(a.c[0], a.c[0], a.c[1], shifted.c[0]),
                   fe_mul(a.c[1], fe_add(a.c[0], shifted.c[1]))}};
    return square;
}

// The polynomial's other root is EXTENSION_LINEAR - x.
FUNCTION ext ext_adjugate(ext a) {
    ext conjugate = {{ext_times_x(a).c[1], fe_negate(a.c[1])}};
    return conjugate;
}
#elif EXTENSION_DEGREE == 3 && EXTENSION_LINEAR == 1 && EXTENSION_CONSTANT == 1
FUNCTION ext ext_sqr(ext a) {
    fe twice1 = fe_add(a.c[1], a.c[1]), ends = fe_add(a.c[0], a.c[2]);
    ext square = {{fe_dot2(a.c[0], a.c[0], twice1, a.c[2]), fe_dot2(twice1, ends, a.c[2], a.c[2]),
                   fe_dot2(a.c[1], a.c[1], a.c[2], fe_add(a.c[0], ends))}};
    return square;
}

// These are the cofactors of the first row of the matrix with the columns a, a * x and a * x^2.
FUNCTION ext ext_adjugate(ext a) {
    fe ends = fe_add(a.c[0], a.c[2]), minus1 = fe_negate(a.c[1]);
    ext cofactors = {{fe_dot2(ends, ends, minus1, fe_add(a.c[1], a.c[2])),
                      fe_dot2(a.c[2], a.c[2], minus1, a.c[0]),
                      fe_dot2(a.c[1], a.c[1], fe_negate(a.c[2]), ends)}};
    return cofactors;
}
#elif EXTENSION_DEGREE == 4 && EXTENSION_LINEAR == 0 && FIELD_BITS < 32
// The doubled factors stay unreduced, since each sum still counts four products below p^2.
FUNCTION ext ext_sqr(ext a) {
    fe twice0 = a.c[0] + a.c[0], twice1 = a.c[1] + a.c[1], twice2 = a.c[2] + a.c[2];
    fe wrapped2 = fe_times_constant(a.c[2]), wrapped3 = fe_times_constant(a.c[3]);
    ext square = {{fe_dot_finish(fe_dot_start(a.c[0], a.c[0]) + fe_dot_start(twice1, wrapped3) +
                                 fe_dot_start(a.c[2], wrapped2)),
                   fe_dot2(twice0, a.c[1], twice2, wrapped3),
                   fe_dot_finish(fe_dot_start(twice0, a.c[2]) + fe_dot_start(a.c[1], a.c[1]) +
                                 fe_dot_start(a.c[3], wrapped3)),
                   fe_dot2(twice0, a.c[3], twice1, a.c[2])}};
    return square;
}

// The product of a(x) and a(-x) lies in the subfield that x^2 generates, where the conjugate of
// x^2 is its negative.
FUNCTION ext ext_adjugate(ext a) {
    ext mirrored = {{a.c[0], fe_negate(a.c[1]), a.c[2], fe_negate(a.c[3])}};
    ext even = ext_mul(mirrored, a);
    ext conjugate = {{even.c[0], fe_small(0), fe_negate(even.c[2]), fe_small(0)}};
    return ext_mul(mirrored, conjugate);
}
#else
#error "this extension has no square and no inverse"
#endif

// The inverse is the adjugate divided by the norm, which lies in the base field. The norm carries
// one more factor 1 / R than the adjugate, so the last product cancels them all.
FUNCTION ext ext_invert(ext a) {
    ext adjugate = ext_adjugate(a);
    return ext_scale(adjugate, fe_invert(ext_mul(adjugate, a).c[0]));
}

#if LANES == 1 && EXTENSION_DEGREE * ((FIELD_BITS + 31) / 32) == 4
// An element of 16 bytes moves in one access, so that a work-group's accesses coalesce.
typedef union {
    ext element;
    Words4 words;
} PackedExt;

FUNCTION ext ext_load(GLOBAL const stored_fe *first, u32 valid) {
    PackedExt packed;
    packed.words = *(GLOBAL const Words4 *)first;
    return packed.element;
}

FUNCTION void ext_store(GLOBAL stored_fe *first, u32 valid, ext value) {
    PackedExt packed = {value};
    *(GLOBAL Words4 *)first = packed.words;
}
#else
FUNCTION ext ext_load(GLOBAL const stored_fe *first, u32 valid) {
    ext value;
    EACH_COEFFICIENT(i) {
        value.c[i] = fe_load(first + i, EXTENSION_DEGREE, valid);
    }
    return value;
}

FUNCTION void ext_store(GLOBAL stored_fe *first, u32 valid, ext value) {
    EACH_COEFFICIENT(i) {
        fe_store(first + i, EXTENSION_DEGREE, valid, value.c[i]);
    }
}
#endif

#endif
