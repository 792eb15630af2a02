// Long division in which no branch or address depends on the dividend or, with SECRET_DIVISOR, on
// the divisor. That goes for their lengths in bits too. The dividend has at most
// MAX_DIVIDEND_DIGITS digits, and the divisor MAX_DIGITS.
#ifndef FIXNUM_DIVISION_CONSTANT_TIME_H
#define FIXNUM_DIVISION_CONSTANT_TIME_H

#include "cl/common/constant_time.cl"
#include "cl/fixnum/number.cl"

// Moves the digits of `a` up by `count` places, or down if it is negative, if the mask is set. Only
// the divisor decides the mask.
FUNCTION void shift_digits_masked(u32 *a, u32 size, i32 count, u32 mask) {
    if (!SECRET_DIVISOR && !mask) {
        return;
    }
    EACH_DIGIT(done, size) {
        u32 i = count > 0 ? size - 1 - done : done, source = i - count;
        a[i] = masked_select(mask, source < size ? a[source] : 0, a[i]);
    }
}

// These shift by less than 32 bits, which takes the same time for every count.
FUNCTION void shift_bits_up(u32 *a, u32 size, u32 bits) {
    u64 window = 0;
    EACH_DIGIT(i, size) {
        window = (u64)a[i] << 32 | window >> 32;
        a[i] = (u32)(window >> (32 - bits));
    }
}

FUNCTION void shift_bits_down(u32 *a, u32 size, u32 bits) {
    u64 window = 0;
    EACH_DIGIT(done, size) {
        window = window << 32 | a[size - 1 - done];
        a[size - 1 - done] = (u32)(window >> bits);
    }
}

// Shifts both numbers up until the divisor's top bit is set, and returns by how many bits. As in a
// barrel shifter, each power of two of the whole digits is a step.
FUNCTION u32 normalise(u32 *dividend, u32 size, u32 *divisor, u32 divisor_size) {
    u32 digits = 0, bits = 0;
    ROLLED for (u32 step = 1U << (31 - clz(divisor_size)); step > 0; step /= 2) {
        u32 shifts = mask_of(number_equals(divisor + divisor_size - step, step, 0));
        shift_digits_masked(divisor, divisor_size, (i32)step, shifts);
        shift_digits_masked(dividend, size, (i32)step, shifts);
        digits += step & shifts;
    }
    // A processor's `clz` may branch on its operand.
    for (u32 step = 16; step > 0; step /= 2) {
        bits += step & mask_of(divisor[divisor_size - 1] << bits >> (32 - step) == 0);
    }
    shift_bits_up(divisor, divisor_size, bits);
    shift_bits_up(dividend, size, bits);
    return 32 * digits + bits;
}

// (2^64 - 1) / leading, for a digit whose top bit is set. It goes a bit at a time, because the time
// of a hardware division depends on its operands.
FUNCTION u64 reciprocal_of(u32 leading) {
    u64 quotient = 0, rest = 0x7fffffff;
    ROLLED for (u32 bit = 0; bit < 33; bit++) {
        rest = 2 * rest + 1;
        u32 fits = mask_of(rest >= leading);
        rest -= leading & fits;
        quotient = 2 * quotient + (fits & 1);
    }
    return quotient;
}

// Algorithm D (Knuth, 1969, section 4.3.1), with every step taken and every correction masked. The
// remainder replaces `a`. `quotient` has as many digits as `a`, or is null. The divisor must not be
// 0.
ROUTINE void number_divide(u32 *quotient, u32 *a, u32 size, const u32 *divisor, u32 divisor_size) {
    u32 dividend[MAX_DIVIDEND_DIGITS + MAX_DIGITS], scaled[MAX_DIGITS];
    const u32 length = divisor_size;
    number_resize(dividend, size + length, a, size);
    number_resize(scaled, length, divisor, length);
    u32 shift = normalise(dividend, size + length, scaled, length);
    u32 leading = scaled[length - 1], second = length > 1 ? scaled[length - 2] : 0;
    u64 reciprocal = reciprocal_of(leading);
    // The quotient's digits beyond these are zero.
    u32 digits = SECRET_DIVISOR ? size : max(size + shift / 32 + 1, length) - length;
    for (u32 i = digits; quotient && i < size; i++) {
        quotient[i] = 0;
    }
    for (u32 position = digits; position-- > 0;) {
        u32 *part = dividend + position;
        u64 window = (u64)part[length] << 32 | part[length - 1];
        u64 estimate = mul_hi(window, reciprocal); // window / leading, or one less
        estimate += mask_of(window - estimate * leading >= leading) & 1;
        u32 digit = (u32)estimate | mask_of(estimate >> 32 != 0);
        u32 third = length > 1 ? part[length - 2] : 0;
        u64 rest = window - (u64)digit * leading;
        UNROLLED for (u32 correction = 0; correction < 2; correction++) {
            u32 is_high =
                mask_of(rest >> 32 == 0) & mask_of((u64)digit * second > (rest << 32 | third));
            digit -= is_high & 1;
            rest += leading & is_high;
        }

        // The digit is now right or, rarely, one too high.
        u32 borrow = 0;
        for (u32 i = 0; i < length; i++) {
            // x - y is ~(~x + y), which makes the step one multiply-add.
            u64 complement = (u64)scaled[i] * digit + ~part[i] + borrow;
            part[i] = ~(u32)complement;
            borrow = (u32)(complement >> 32);
        }
        u32 is_negative = mask_of(borrow > part[length]);
        number_add_masked(part, part, scaled, is_negative, length);
        if (quotient) {
            quotient[position] = digit - (is_negative & 1);
        }
    }
    shift_bits_down(dividend, length, shift % 32);
    ROLLED for (u32 step = 1; step < length; step *= 2) {
        shift_digits_masked(dividend, length, -(i32)step, mask_of(shift / 32 & step));
    }
    number_resize(a, size, dividend, length);
}

#endif
