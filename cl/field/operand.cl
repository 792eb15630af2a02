// One set of names for the elements of a prime field and, if the host defines EXTENSION_DEGREE, of
// an extension. element.cl and extension.cl specify the functions.
#ifndef FIELD_OPERAND_H
#define FIELD_OPERAND_H

#ifdef EXTENSION_DEGREE
#include "cl/field/extension.cl"

typedef ext operand;
#define OPERAND_FUNCTION(name) ext_##name
#define operand_small(n) ext_from_base(fe_small(n))
#define operand_load(elements, index, valid) ext_load((elements) + (index)*EXTENSION_DEGREE, valid)
#define operand_store(elements, index, valid, value)                                               \
    ext_store((elements) + (index)*EXTENSION_DEGREE, valid, value)
#else
#include "cl/field/power.cl"

typedef fe operand;
#define OPERAND_FUNCTION(name) fe_##name
#define operand_small fe_small
#define operand_load(elements, index, valid) fe_load((elements) + (index), 1, valid)
#define operand_store(elements, index, valid, value) fe_store((elements) + (index), 1, valid, value)
#endif

#define operand_add OPERAND_FUNCTION(add)
#define operand_sub OPERAND_FUNCTION(sub)
#define operand_mul OPERAND_FUNCTION(mul)
#define operand_sqr OPERAND_FUNCTION(sqr)
#define operand_invert OPERAND_FUNCTION(invert)
#define operand_to_montgomery OPERAND_FUNCTION(to_montgomery)
#define operand_from_montgomery OPERAND_FUNCTION(from_montgomery)
#define operand_where_zero(test, a, b) OPERAND_FUNCTION(where_zero)(test, a, b)

#endif
