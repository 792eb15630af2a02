// Windowed exponentiation (Menezes, van Oorschot and Vanstone, 1996, section 14.6). Fixed windows
// do the same steps for every exponent. Sliding windows do fewer, but need an exponent that is
// public and the same for the whole launch.
#ifndef FIXNUM_MONTGOMERY_POWER_H
#define FIXNUM_MONTGOMERY_POWER_H

#include "cl/fixnum/montgomery/job.cl"
#include "cl/fixnum/montgomery/table.cl"

// Loading a table entry before the squarings hides its latency, but needs spare registers. A scan
// of the whole table needs more.
#define PREFETCH_ENTRY (LIMBS + SECRET_EXPONENT <= 10)

typedef struct {
    GLOBAL lanes64 *words;
    u32 stride;
} Job;

FUNCTION void load_limbs(CoopGroup coop, limb *out, Job job, u32 part) {
    EACH_LIMB(i) {
        out[i] = limb_of(job.words[(part + limb_index(coop, i)) * job.stride]);
    }
}

FUNCTION void store_limbs(CoopGroup coop, Job job, u32 part, const limb *limbs) {
    EACH_LIMB(i) {
        job.words[(part + limb_index(coop, i)) * job.stride] = word_of(limbs[i]);
    }
}

FUNCTION lanes64 exponent_bits(Job job, u32 position, u32 width) {
    GLOBAL const lanes64 *digit = job.words + (JOB_EXPONENT + position / 32) * job.stride;
    return (digit[job.stride] << 32 | digit[0]) >> position % 32 & ((1UL << width) - 1);
}

// The next window of the exponent, below `position`: some squarings, and then a product with an
// entry of the table.
typedef struct {
    u32 squarings;
    bool multiplies;
    lanes64 entry;
} WindowStep;

FUNCTION WindowStep next_step(Job job, u32 position, u32 window) {
#if SLIDING_WINDOWS
    u32 top = position;
    while (top > 0 && FIRST_LANE(exponent_bits(job, top - 1, 1)) == 0) {
        top--;
    }
    u32 width = min(window, top);
    u64 bits = FIRST_LANE(exponent_bits(job, top - width, width));
    for (; width > 0 && bits % 2 == 0; width--) {
        bits /= 2;
    }
    WindowStep step = {position - top + width, width > 0, (lanes64)(bits / 2)};
#else
    u32 width = (position - 1) % WINDOW + 1;
    WindowStep step = {width, true, exponent_bits(job, position - width, width)};
#endif
    return step;
}

// x = x^exponent. `table` is this work-item's own. It is filled with the window's powers of x, or
// only the odd ones for sliding windows.
FUNCTION void montgomery_power(CoopGroup coop, limb *x, Job job, GLOBAL TableUnit *table,
                               const Modulus *modulus) {
    limb factor[LIMBS];
    EACH_LIMB(i) {
        factor[i] = x[i];
    }
#if SLIDING_WINDOWS
    u32 position = (u32)FIRST_LANE(job.words[JOB_EXPONENT_LENGTH * job.stride]);
    // The thresholds are the exponent lengths from which a larger table saves products.
    u32 window = position < 24 ? 1 : 3 + (position > 80) + (position > 240) + (position > 672);
    window = min(window, (u32)WINDOW + 1);
    u32 entries = 1U << (window - 1);
    if (entries > 1) {
        montgomery_square(coop, factor, modulus);
    }
#else
    u32 position = 32 * EXPONENT_DIGITS, window = WINDOW, entries = TABLE_ENTRIES;
    load_limbs(coop, x, job, JOB_OTHER(THREADS * LIMBS));
#endif
    ROLLED for (u32 entry = 0;;) {
        store_entry(table, entry, x);
        if (++entry == entries) {
            break;
        }
        montgomery_multiply(coop, x, factor, modulus);
    }

    if (position == 0) {
        load_limbs(coop, x, job, JOB_OTHER(THREADS * LIMBS));
        return;
    }
    WindowStep step = next_step(job, position, window);
    load_entry(x, table, step.entry, 0);
    position -= step.squarings;
    // The exponent is read a step ahead, so that the table need not wait for it.
    WindowStep next = next_step(job, max(position, 1U), window);
    ROLLED while (position > 0) {
        step = next;
        position -= step.squarings;
        next = next_step(job, max(position, 1U), window);
        if (PREFETCH_ENTRY) {
            load_entry(factor, table, step.entry, position / WINDOW);
        }
        ROLLED for (u32 done = 0; done < step.squarings; done++) {
            montgomery_square(coop, x, modulus);
        }
        if (!PREFETCH_ENTRY) {
            load_entry(factor, table, step.entry, position / WINDOW);
        }
        if (step.multiplies) {
            montgomery_multiply(coop, x, factor, modulus);
        }
    }
}

#endif
