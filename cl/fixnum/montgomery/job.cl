// The layout of a job, which holds the inputs of one chain as limbs. Word w of the job in slot s is
// at index w * slots + s, so that neighbouring work-items and SIMD lanes read neighbouring words.
#ifndef FIXNUM_MONTGOMERY_JOB_H
#define FIXNUM_MONTGOMERY_JOB_H

// The offsets of a job's parts, in words, for numbers of `limbs` limbs.
#define JOB_EXPONENT_LENGTH 0
#define JOB_EXPONENT 1 // a digit in each word, and a 0 after the last
#define JOB_MODULUS(limbs) (JOB_EXPONENT + EXPONENT_DIGITS + 1)
#define JOB_VALUE(limbs) (JOB_MODULUS(limbs) + (limbs)) // the operand, and then the result
#define JOB_OTHER(limbs) (JOB_VALUE(limbs) + (limbs))   // the second factor; for a power, 1
#define JOB_INVERSE(limbs) (JOB_OTHER(limbs) + (limbs)) // one limb, or all for tensor cores

// Only in a Paillier decryption: the other prime's inverse, a digit in each word, and then whether
// it exists.
#define JOB_PRIME_INVERSE(limbs) (JOB_INVERSE(limbs) + (limbs))

#endif
