// Long division in which no branch or address depends on the dividend or, with SECRET_DIVISOR, on
// the divisor. That goes for their lengths in bits too. The dividend has at most
// MAX_DIVIDEND_DIGITS digits, and the divisor MAX_DIGITS.
#ifndef FIXNUM_DIVISION_CONSTANT_TIME_H
#define FIXNUM_DIVISION_CONSTANT_TIME_H

#include "cl/common/constant_time.cl"
#include "cl/fixnum/number.cl"

// a = a * 2^shift, rounded down and cut to its size, if the mask is set. Only the divisor decides
// the mask.
FUNCTION void shift_masked(u32 *a, u32 size, i32 shift, u32 mask) {
    if (!SECRET_DIVISOR && !mask) {
        return;
    }
    ROLLED for (u32 done = 0; done < size; done++) {
        u32 i = shift > 0 ? size - 1 - done : done;
        a[i] = masked_select(mask, number_bits(a, size, (i32)(32 * i) - shift), a[i]);
    }
}

// Shifts both numbers up until the divisor's top bit is set, and returns by how many bits. As in a
// barrel shifter, each power of two is a step.
FUNCTION u32 normalise(u32 *dividend, u32 size, u32 *divisor, u32 divisor_size) {
    u32 shift = 0;
    ROLLED for (u32 step = 32U << (31 - clz(divisor_size)); step > 0; step /= 2) {
        u32 shifts =
            mask_of(step < 32 ? divisor[divisor_size - 1] >> (32 - step) == 0
                              : number_equals(divisor + divisor_size - step / 32, step / 32, 0));
        shift_masked(divisor, divisor_size, (i32)step, shifts);
        shift_masked(dividend, size, (i32)step, shifts);
        shift += step & shifts;
    }
    return shift;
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
            u64 difference = part[i] - ((u64)scaled[i] * digit + borrow);
            part[i] = (u32)difference;
            borrow = 0 - (u32)(difference >> 32);
        }
        u32 is_negative = mask_of(borrow > part[length]);
        number_add_masked(part, part, scaled, is_negative, length);
        if (quotient) {
            quotient[position] = digit - (is_negative & 1);
        }
    }
    ROLLED for (u32 step = 1; step < 32 * length; step *= 2) {
        shift_masked(dividend, length, -(i32)step, mask_of(shift & step));
    }
    number_resize(a, size, dividend, length);
}

#endif
