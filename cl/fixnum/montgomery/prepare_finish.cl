// The kernels before and after chain.cl. fixnum_prepare converts operands to jobs, with a work-item
// for each job. fixnum_finish converts jobs to results, with one for each item. A batch goes
// through in waves of up to `slots` jobs, from item `start` on. OP_<NAME> selects the operation.
#include "cl/fixnum/montgomery/convert.cl"
#include "cl/fixnum/inverse.cl"
#include "cl/fixnum/operands.cl"

// Paillier decryption (Paillier, 1999) has a job modulo p^2 and one modulo q^2. The longer prime
// has OTHER_DIGITS digits.
#define JOBS_PER_ITEM (OP_PAILLIER_DECRYPT ? 2 : 1)

#define WAVE_PARAMETERS GLOBAL u64 *jobs, u64 slots, u64 limbs, u64 limb_bits, u64 start, u64 count
#define DECLARE_SLOT(slot, index)                                                                  \
    JobSlot slot = {jobs + (index), (u32)slots, (u32)limbs, (u32)limb_bits}

FUNCTION void load_inputs(ModularInputs *inputs, Operands operands, u32 which) {
#if OP_PAILLIER_ENCRYPT
    load_operand(inputs->base, BASE_DIGITS, operands, 1, DIGITS);
    load_operand(inputs->other, DIGITS, operands, 2, DIGITS);
    number_square(inputs->modulus, MODULUS_DIGITS, inputs->other, DIGITS);
#elif OP_PAILLIER_DECRYPT
    load_operand(inputs->base, BASE_DIGITS, operands, 0, 2 * DIGITS);
    load_operand(inputs->other, OTHER_DIGITS, operands, 1 + which, DIGITS);
    number_square(inputs->modulus, MODULUS_DIGITS, inputs->other, OTHER_DIGITS);
    number_add_small(inputs->other, OTHER_DIGITS, -1);
#else
    load_operand(inputs->base, DIGITS, operands, 0, DIGITS);
    load_operand(inputs->other, DIGITS, operands, 1, DIGITS);
    load_operand(inputs->modulus, DIGITS, operands, OPERANDS - 1, DIGITS);
#endif
}

#if OP_PAILLIER_DECRYPT
// Writes the inverse of the other prime modulo the job's own.
FUNCTION void write_prime_inverse(JobSlot slot, Operands operands, u32 which) {
    u32 own[OTHER_DIGITS], other[OTHER_DIGITS], inverse[OTHER_DIGITS + 1] = {0};
    load_operand(own, OTHER_DIGITS, operands, 1 + which, DIGITS);
    load_operand(other, OTHER_DIGITS, operands, 2 - which, DIGITS);
    inverse[OTHER_DIGITS] = modular_invert(inverse, other, own, OTHER_DIGITS);
    EACH_DIGIT(i, OTHER_DIGITS + 1) {
        slot.words[(JOB_PRIME_INVERSE(slot.limbs) + i) * slot.stride] = inverse[i];
    }
}

// Returns whether it exists.
FUNCTION bool read_prime_inverse(u32 *inverse, JobSlot slot) {
    GLOBAL const u64 *words = slot.words + JOB_PRIME_INVERSE(slot.limbs) * slot.stride;
    EACH_DIGIT(i, OTHER_DIGITS) {
        inverse[i] = (u32)words[i * slot.stride];
    }
    return words[OTHER_DIGITS * slot.stride] & 1;
}
#endif

// Slots past the last item repeat it, because every cooperative group must reach the shuffles.
//
// A Paillier decryption has twice as many work-groups. The odd ones invert the primes, which takes
// about as long as the rest, so a batch that leaves the device half idle gets the inverses free.
KERNEL void fixnum_prepare(OPERAND_BUFFERS, WAVE_PARAMETERS) {
    u64 index =
        (u64)get_group_id(0) / (1 + OP_PAILLIER_DECRYPT) * get_local_size(0) + get_local_id(0);
    if (index >= slots) {
        return;
    }
    DECLARE_OPERANDS(operands, min(start + index / JOBS_PER_ITEM, count - 1));
    DECLARE_SLOT(slot, index);
#if OP_PAILLIER_DECRYPT
    if (get_group_id(0) % 2) {
        write_prime_inverse(slot, operands, index % 2);
        return;
    }
#endif
    ModularInputs inputs;
    load_inputs(&inputs, operands, index % JOBS_PER_ITEM);
#if OP_MUL_WIDE
    EACH_DIGIT(i, DIGITS) {
        inputs.modulus[i] = ~0U;
    }
    write_limbs(slot, JOB_MODULUS(slot.limbs), inputs.modulus, DIGITS, 0);
    write_limbs(slot, JOB_VALUE(slot.limbs), inputs.base, DIGITS, 0);
    write_limbs(slot, JOB_OTHER(slot.limbs), inputs.other, DIGITS,
                (i32)(limbs * limb_bits) - 32 * DIGITS);
#else
    write_job(slot, &inputs);
#endif
}

#if OP_PAILLIER_DECRYPT
// With the generator n + 1, c^(p - 1) = 1 - m * q * p modulo p^2. Returns false for a power of
// another form, which no ciphertext gives.
FUNCTION bool decrypt(u32 *message, Operands operands, JobSlot slot) {
    const u32 size = OTHER_DIGITS;
    u32 primes[2][OTHER_DIGITS], residues[2][OTHER_DIGITS], inverse[OTHER_DIGITS];
    u32 power[MODULUS_DIGITS], quotient[MODULUS_DIGITS];
    bool is_valid = true;
    load_operand(primes[0], size, operands, 1, DIGITS);
    load_operand(primes[1], size, operands, 2, DIGITS);
    ROLLED for (u32 which = 0; which < 2; which++, slot.words++) {
        ModularInputs inputs;
        u32 *prime = primes[which], *residue = residues[which];
        load_inputs(&inputs, operands, which);
        read_result(power, slot, &inputs, 1);
        number_divide(quotient, power, MODULUS_DIGITS, prime, size);
        is_valid &= number_equals(power, size, 1);
        is_valid &= read_prime_inverse(inverse, slot);
        number_sub(residue, prime, quotient, size);
        modular_multiply(residue, residue, inverse, prime, size);
    }
    chinese_remainder(power, residues[0], residues[1], primes[0], primes[1], inverse, size);
    number_resize(message, DIGITS, power, MODULUS_DIGITS);
    return is_valid;
}
#endif

KERNEL void fixnum_finish(OPERAND_BUFFERS, WAVE_PARAMETERS, GLOBAL u32 *results, u64 chain) {
    DECLARE_OPERANDS(operands, start + get_global_id(0));
    if (operands.item >= count) {
        return;
    }
    DECLARE_SLOT(slot, get_global_id(0) * JOBS_PER_ITEM);
    u32 result[RESULT_DIGITS];
#if OP_MUL_WIDE
    read_limbs(result, slot, JOB_OTHER(slot.limbs), (i32)(limbs * limb_bits) - 32 * DIGITS);
    read_limbs(result + DIGITS, slot, JOB_VALUE(slot.limbs), 0);
#elif OP_PAILLIER_DECRYPT
    set_valid_flag(result, decrypt(result, operands, slot));
#else
    ModularInputs inputs;
    load_inputs(&inputs, operands, 0);
    read_result(result, slot, &inputs, (u32)chain);
#endif
#if OP_PAILLIER_ENCRYPT
    // (n + 1)^m = 1 + m * n modulo n^2.
    u32 message[DIGITS], encoded[MODULUS_DIGITS];
    load_operand(message, DIGITS, operands, 0, DIGITS);
    number_multiply(encoded, MODULUS_DIGITS, message, inputs.other, DIGITS);
    number_add_small(encoded, MODULUS_DIGITS, 1);
    modular_multiply(result, result, encoded, inputs.modulus, MODULUS_DIGITS);
#endif
    store_result(results, operands.item, result);
}
