//! The expected output of `kernels/subset.cl`, worked out from OpenCL's specification.

use num_bigint::BigInt;

const ITEMS: u64 = 512;
const GROUP: u64 = 64;

fn mix64(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e3779b97f4a7c15).wrapping_mul(0xbf58476d1ce4e5b9);
    word ^ word >> 31
}

fn operands(id: u64) -> [u64; 3] {
    let a = mix64(id) >> (id % 67 % 64);
    [a, mix64(a), mix64(mix64(a)) >> (id & 32)]
}

/// The value that a type of so many bits gives to the low bits of `value`.
fn wrap(value: i128, bits: u32, is_signed: bool) -> i128 {
    let top = value << (128 - bits);
    if is_signed { top >> (128 - bits) } else { (top as u128 >> (128 - bits)) as i128 }
}

/// The macro `INTEGERS` for one type.
fn integers(operands: [u64; 3], bits: u32, is_signed: bool) -> i128 {
    let cast = |value| wrap(value, bits, is_signed);
    let [a, b, c] = operands.map(|value| cast(value.into()));
    let most = (1i128 << (bits - u32::from(is_signed))) - 1;
    let least = cast(!most);
    let product = BigInt::from(a) * b;
    let high = i128::try_from(&product >> bits).unwrap();
    let saturated = i128::try_from((product + c).clamp(least.into(), most.into())).unwrap();
    let (plain, turn) = (wrap(a, bits, false), b as u32 % bits);
    // A shift promotes its operand to int, and takes its count modulo the promoted width.
    let width = bits.max(32);
    let results = [
        a.abs(),
        (a - b).abs() + 1,
        (a + b).clamp(least, most),
        (a - b).clamp(least, most),
        (a + b) >> 1,
        (a + b + 1) >> 1,
        a.clamp(b.min(c), b.max(c)),
        (plain.leading_zeros() - (128 - bits)).into(),
        wrap(b, bits, false).count_ones().into(),
        high,
        cast(high + c),
        if bits >= 32 { 0 } else { saturated },
        cast(plain << turn | plain >> (bits - turn)),
        a & !c | b & c,
        wrap(a << (b as u32 % width), width, is_signed || bits < 32),
        a >> (c as u32 % width),
    ];
    results.into_iter().map(|result| i128::from(mix64(result as u64))).sum()
}

fn output(id: u64) -> u64 {
    let (own, first) = (id % GROUP, id - id % GROUP);
    let all @ [a, b, _] = operands(id);
    let tile = |place| operands(first + place)[0] as u32;
    let narrow = [
        (0..GROUP).map(tile).fold(0, u32::wrapping_add),
        tile(GROUP - 1 - own),
        operands(id ^ 1)[1] as u32,
    ];
    let terms = [
        narrow.into_iter().fold(0, u32::wrapping_add).into(),
        operands(id ^ 2)[2],
        ((b as u32) << (a % 32) >> (id % 32)).into(),
        a << 32 | b & 0xffff_ffff,
        (a & 0xfff) * (b & 0xfff) + [2, 3, 5, 7][id as usize % 4],
        (1.5 * own as f32).floor().to_bits().wrapping_sub(3).wrapping_add(1 + id as u32 % 2).into(),
        own + ITEMS / GROUP + 1,
    ];
    let types = [8, 16, 32, 64].map(|bits| integers(all, bits, true) + integers(all, bits, false));
    terms.into_iter().fold(types.into_iter().sum::<i128>() as u64, u64::wrapping_add)
}

#[test]
fn the_expected_output_of_the_subset_is_the_specifications() {
    let (words, _) = include_bytes!("kernels/subset_out.bin").as_chunks();
    assert_eq!(words.len() as u64, ITEMS);
    for (id, &word) in (0..).zip(words) {
        assert_eq!(u64::from_le_bytes(word), output(id), "element {id}");
    }
}
