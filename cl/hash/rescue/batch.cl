// `count` independent Rescue permutations, merges or hashes. The host defines one of PERMUTE, MERGE
// and HASH.
#include "cl/hash/digest.cl"

KERNEL void rescue_calls(GLOBAL const u64 *input, GLOBAL u64 *output,
                         GLOBAL const u64 *table_buffer, u64 count, u64 length) {
    DECLARE_TABLE(table, table_buffer);
    DECLARE_SLICE(slice, count);
    if (!slice.is_active) {
        return;
    }
#if defined(PERMUTE)
    Rows states = {input, 12, 12};
    Digests results = {output, 12};
    gl state[SLICE_ELEMENTS];
    EACH_SLICE_ELEMENT(i) {
        state[i] = load_element(slice, states, slice.element + i);
    }
    rescue_permute(slice, state, table);
    EACH_SLICE_ELEMENT(i) {
        store_element(slice, results, slice.element + i, state[i]);
    }
#else
#if defined(MERGE)
    length = 8;
#endif
    Rows records = {input, length, (u32)length};
    Digests digests = {output, DIGEST_ELEMENTS};
    hash_rows(slice, records, digests, table);
#endif
}
