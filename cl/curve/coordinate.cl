// Arithmetic on the coordinates of points, in Montgomery form and with lazy reduction.
//
// A coordinate is any value below 2p. R is above 4p, so the Montgomery product of two such values
// is below 2p again and needs no final subtraction (Walter, 1999).
#ifndef CURVE_COORDINATE_H
#define CURVE_COORDINATE_H

#include "cl/common/words4.cl"
#include "cl/field/element.cl"

// An element as pieces of 16 bytes, which is the most that a work-item loads or stores at once.
#define PIECES (FE_DIGITS * DIGIT_BITS / 128)

typedef union {
    fe element;
    Words4 pieces[PIECES];
} Pieces;

// The addresses in local memory that a product on tensor cores needs. Other products ignore them.
typedef struct {
    u32 own, operand, result, fragments;
} Workspace;

FUNCTION Workspace no_workspace(void) {
    Workspace none = {0, 0, 0, 0};
    return none;
}

// With tensor cores, all work-items of a warp must make each product together.
#if USE_TENSOR_CORES
#include "cuda/curve/tensor_field.cuh"
#define TENSOR_PARAMETERS , GLOBAL const Words4 *fragments
#define DECLARE_WORKSPACE(name)                                                                    \
    LOCAL_ARRAY TensorMemory tensor_memory;                                                        \
    Workspace name = make_workspace(&tensor_memory, fragments)
#else
#define TENSOR_PARAMETERS
#define DECLARE_WORKSPACE(name) Workspace name = no_workspace()
#endif

// Returns a * b / R, or (a * b + c * d) / R with `adds`. With `squares`, b is a.
FUNCTION fe lazy_montgomery(fe a, fe b, bool squares, fe c, fe d, bool adds, Workspace workspace) {
#if USE_TENSOR_CORES
    return tensor_montgomery(a, b, squares, c, d, adds, workspace);
#elif USE_PTX
    return squares || adds ? montgomery_cios(a, b, squares, c, d, adds) : digits_montgomery(a, b);
#else
    return digits_montgomery(a, b);
#endif
}

// NVIDIA's OpenCL would pass a Workspace through memory, so it crosses a call as four words.
#define WORKSPACE_WORDS(workspace)                                                                 \
    (workspace).own, (workspace).operand, (workspace).result, (workspace).fragments

PRODUCT_FUNCTION fe_argument lazy_product(fe_argument a, fe_argument b, u32 own, u32 operand,
                                          u32 result, u32 fragments) {
    Workspace workspace = {own, operand, result, fragments};
    fe x = from_argument(a), y = from_argument(b);
    return to_argument(lazy_montgomery(x, y, false, x, y, false, workspace));
}

PRODUCT_FUNCTION fe_argument lazy_square(fe_argument a, u32 own, u32 operand, u32 result,
                                         u32 fragments) {
    Workspace workspace = {own, operand, result, fragments};
    fe x = from_argument(a);
    return to_argument(lazy_montgomery(x, x, true, x, x, false, workspace));
}

FUNCTION fe lazy_mul(fe a, fe b, Workspace workspace) {
    return from_argument(lazy_product(to_argument(a), to_argument(b), WORKSPACE_WORDS(workspace)));
}

FUNCTION fe lazy_sqr(fe a, Workspace workspace) {
#if USE_PTX
    return from_argument(lazy_square(to_argument(a), WORKSPACE_WORDS(workspace)));
#else
    return lazy_mul(a, a, workspace);
#endif
}

FUNCTION fe twice_modulus(void) {
    fe modulus = fe_modulus(), twice;
    EACH_FE_DIGIT(i) {
        digit below = i > 0 ? modulus.digits[(i + FE_DIGITS - 1) % FE_DIGITS] : 0;
        twice.digits[i] = modulus.digits[i] << 1 | below >> (DIGIT_BITS - 1);
    }
    return twice;
}

FUNCTION fe lazy_sub(fe a, fe b) {
    fe difference;
    if (digits_sub(&difference, a, b)) {
        difference = digits_add(difference, twice_modulus());
    }
    return difference;
}

// Returns a * b - c * d. With PTX the two products share one reduction.
FUNCTION fe lazy_difference_of_products(fe a, fe b, fe c, fe d, Workspace workspace) {
#if USE_PTX
    digits_sub(&c, twice_modulus(), c);
    fe sum = lazy_montgomery(a, b, false, c, d, true, workspace);
    // The sum is below p + 8 p^2 / R, which is more than 2p if p has fewer than three spare bits.
    return FIELD_BITS + 3 <= 32 * FE_DIGITS ? sum : fe_reduce_once(sum);
#else
    return lazy_sub(lazy_mul(a, b, workspace), lazy_mul(c, d, workspace));
#endif
}

// Whether it is 0 or p. The lowest digit nearly always rules both out.
FUNCTION bool lazy_is_zero(fe a) {
    digit lowest = a.digits[0];
    return (lowest == 0 || lowest == fe_modulus().digits[0]) && fe_is_zero(fe_reduce_once(a));
}

FUNCTION fe lazy_double(fe a) {
    a = fe_reduce_once(a);
    return digits_add(a, a);
}

// `a` must be below p.
FUNCTION fe lazy_negate_if(bool condition, fe a) {
    if (condition) {
        digits_sub(&a, fe_modulus(), a);
    }
    return a;
}

FUNCTION fe fe_one(void) {
    fe one = {{ONE_DIGITS}};
    return one;
}

#endif
