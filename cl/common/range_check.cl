// Sets the flag if any number is not below LIMIT. A number has DIGITS digits, lowest first.
#include "cl/dialect.cl"

KERNEL void range_check(GLOBAL const u32 *numbers, GLOBAL u32 *flag, u64 count) {
    const u32 limit[DIGITS] = {LIMIT};
    u64 index = get_global_id(0);
    if (index >= count) {
        return;
    }
    bool is_below = false;
    UNROLLED for (u32 i = 0; i < DIGITS; i++) {
        u32 digit = numbers[index * DIGITS + i];
        is_below = digit == limit[i] ? is_below : digit < limit[i];
    }
    if (!is_below) {
        atomic_or(flag, 1U);
    }
}
