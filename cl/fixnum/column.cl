// A limb holds LIMB_BITS bits, or slightly more between products. A column is a sum of up to
// 2 * LIMBS products of limbs, with room enough that no carry is needed until it is read.
#ifndef FIXNUM_COLUMN_H
#define FIXNUM_COLUMN_H

#include "cl/lanes.cl"

#define LIMB_MASK ((1UL << LIMB_BITS) - 1)

#if FP64_LIMBS
// A product of 37-bit limbs takes two instructions on two different units. One FP64 multiply-add
// keeps the column's value over 2^26, with a rounding error; one integer multiply-add keeps its
// low 32 bits, which correct that error. A subnormal double has the bits of the integer that it
// is a multiple of 2^-1074 by, so limbs and estimates need no conversion.
//
// The estimate must stay below 2^53, and the error below 2^31: up to 15 limbs of 37 bits, or 29 of
// 36 bits.
#define SCALE_BITS 26

typedef u64 limb;

typedef struct {
    double estimate;
    u32 low;
} Column;

typedef struct {
    double scaled;
    u32 low;
} Multiplier;

FUNCTION Multiplier multiplier_of(limb value) {
    double offset = (double)(1UL << (52 - SCALE_BITS));
    Multiplier multiplier = {as_double(value | as_ulong(offset)) - offset, (u32)value};
    return multiplier;
}

FUNCTION Multiplier doubled(Multiplier multiplier) {
    Multiplier twice = {multiplier.scaled + multiplier.scaled, multiplier.low << 1};
    return twice;
}

FUNCTION Column column_of(u64 value) {
    Column column = {as_double(value >> SCALE_BITS), (u32)value};
    return column;
}

FUNCTION Column column_add(Column column, u64 value) {
    Column sum = {column.estimate + as_double(value >> SCALE_BITS), column.low + (u32)value};
    return sum;
}

FUNCTION Column column_add_product(Column column, limb a, Multiplier b) {
    Column sum = {fma(as_double(a), b.scaled, column.estimate), column.low + (u32)a * b.low};
    return sum;
}

// The exact value over 2^26, rounded down.
FUNCTION u64 column_upper(Column column) {
    u64 estimate = as_ulong(column.estimate);
    i32 error = (i32)(column.low - ((u32)estimate << SCALE_BITS));
    return estimate + (u64)(i64)(error >> SCALE_BITS);
}

// The limb, with stray bits above it.
FUNCTION limb column_bottom(Column column) {
    return (u64)((u32)column_upper(column) >> (32 - SCALE_BITS)) << 32 | column.low;
}

FUNCTION u64 column_carry(Column column) {
    return column_upper(column) >> (LIMB_BITS - SCALE_BITS);
}

FUNCTION limb limb_product(limb a, limb b) {
    return a * b;
}
#else
// Up to 127 limbs of 28 bits, or 511 of 27.
#if LANES == 1
typedef u32 limb;
#else
typedef lanes64 limb;
#endif
typedef lanes64 Column;
typedef limb Multiplier;

FUNCTION Multiplier multiplier_of(limb value) {
    return value;
}

FUNCTION Multiplier doubled(Multiplier multiplier) {
    return multiplier + multiplier;
}

FUNCTION Column column_of(lanes64 value) {
    return value;
}

FUNCTION Column column_add(Column column, lanes64 value) {
    return column + value;
}

// The masks tell a vector unit that 32-bit halves will do.
FUNCTION Column column_add_product(Column column, limb a, Multiplier b) {
    return column + (a & 0xffffffffUL) * (b & 0xffffffffUL);
}

FUNCTION limb column_bottom(Column column) {
    return (limb)column;
}

FUNCTION lanes64 column_carry(Column column) {
    return column >> LIMB_BITS;
}

FUNCTION limb limb_product(limb a, limb b) {
    return (limb)column_add_product(column_of((lanes64)0), a, b);
}
#endif

FUNCTION limb column_limb(Column column) {
    return column_bottom(column) & (limb)LIMB_MASK;
}

#endif
