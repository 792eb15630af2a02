//! What `verify` runs: every operation at every width, on operands at the edges.

use num_bigint::BigUint;
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use strum::VariantArray;

use crate::{
    Block,
    case::Check,
    device::DeviceInfo,
    ops::fixnum::{
        Op, Operand, WIDTHS,
        batch::{Batch, Sharing},
        limbs::Limb,
        op::Role,
        plan::MIN_JOB_CHAIN,
        reference::all_ones,
    },
    runtime::{Input, Tuning},
};

/// 2^e - 1 is prime for these.
const MERSENNE_EXPONENTS: [usize; 18] =
    [2, 3, 5, 7, 13, 17, 19, 31, 61, 89, 107, 127, 521, 607, 1279, 2203, 2281, 3217];

/// Widths at which rarer forms are tried too: in one work-item, and in a cooperative group on every device.
const WIDTHS_FOR_ALL_FORMS: [usize; 2] = [128, 1024];

const MAX_BITS_FOR_VARIANTS: usize = 4096;

pub fn all(device: &DeviceInfo) -> Vec<Check> {
    let mut checks = Vec::new();
    for bits in WIDTHS {
        let edges = edge_values(bits);
        for &op in Op::VARIANTS.iter().filter(|op| bits <= op.max_bits()) {
            let mut add = |shape: Shape, tunings| checks.push(shape.check(&edges, tunings));
            let plain = Shape {
                op,
                bits,
                chain: 1,
                sharing: Sharing::PerItem,
                has_long_primes: false,
                shared_record: 0,
            };
            let has_all_forms = WIDTHS_FOR_ALL_FORMS.contains(&bits);
            // The other forms hardly depend on the width, and at this one they take long to build.
            if bits > MAX_BITS_FOR_VARIANTS {
                add(plain, vec![Tuning::default()]);
                if op == Op::Modexp {
                    add(Shape { sharing: Sharing::Public, ..plain }, vec![Tuning::default()]);
                }
                continue;
            }
            add(plain, tunings(op, bits, device));
            let tuned = || tuned(op, bits, device);
            if op.feedback().is_some() && (!op.is_power() || has_all_forms) {
                add(Shape { chain: 3, ..plain }, tuned());
            }
            if op.has_jobs() && !op.is_power() && !device.is_processor {
                add(Shape { chain: MIN_JOB_CHAIN, ..plain }, tuned());
            }
            if op == Op::QuoremPreinv || op.is_power() && has_all_forms {
                add(Shape { sharing: Sharing::Shared, ..plain }, tuned());
            }
            if op == Op::Modexp || op == Op::PaillierEncrypt && bits == 2048 {
                add(Shape { sharing: Sharing::Public, ..plain }, tuned());
            }
            if op == Op::Modexp {
                add(Shape { sharing: Sharing::PublicPerItem, ..plain }, tuned());
            }
            // One modulus of this width has a reduction of its own on tensor cores.
            if op == Op::Modmul && bits == 2048 {
                for shared_record in 0..12 {
                    add(
                        Shape { chain: 256, sharing: Sharing::Shared, shared_record, ..plain },
                        tuned(),
                    );
                }
            }
            if op == Op::PaillierDecrypt && has_all_forms {
                add(Shape { has_long_primes: true, ..plain }, vec![Tuning::default()]);
            }
        }
    }
    checks
}

/// What `tuned` takes for these few items, and for many.
fn tuned(op: Op, bits: usize, device: &DeviceInfo) -> Vec<Tuning> {
    let modulus_bits = if op == Op::PaillierEncrypt { 2 * bits } else { bits } as u32;
    let differs =
        op.is_power() && modulus_bits >= 512 && Limb::Fp64.obstacle(modulus_bits, device).is_none();
    [Tuning::default()]
        .into_iter()
        .chain(differs.then(|| Tuning::default().with("limb", "fp64")))
        .collect()
}

fn tunings(op: Op, bits: usize, device: &DeviceInfo) -> Vec<Tuning> {
    let mut tunings =
        if op == Op::Modexp { vec![Tuning::default()] } else { tuned(op, bits, device) };
    let has_all_forms = WIDTHS_FOR_ALL_FORMS.contains(&bits);
    if matches!(op, Op::Add | Op::Sub) || op == Op::Modexp && has_all_forms {
        tunings.push(Tuning::new("portable", None));
    }
    if has_all_forms && matches!(op, Op::Modmul | Op::Modsqr) {
        tunings.extend(["cios", "redc"].map(|variant| Tuning::new(variant, None)));
        tunings.push(Tuning::new("redc", None).with("threads", "4"));
    }
    // A processor has cooperative groups only when asked.
    if bits == 1024 && matches!(op, Op::Rotr | Op::MulWide | Op::Quorem) {
        tunings.push(Tuning::default().with("threads", "8"));
    }
    if bits == 256 && op.inverts() {
        tunings.push(Tuning::default().with("threads", "1"));
    }
    if op == Op::Modexp {
        let limbs = [Limb::Integer, Limb::Fp64, Limb::Tensor].into_iter();
        let usable = limbs.filter(|limb| limb.obstacle(bits as u32, device).is_none());
        tunings.extend(usable.map(|limb| Tuning::default().with("limb", &limb.to_string())));
    }
    if op == Op::Modexp && has_all_forms {
        tunings.push(Tuning::default().with("threads", "4").with("window", "3"));
    }
    tunings
}

/// Zero, small numbers, and runs of set bits that start and end at the edges of digits and limbs.
fn edge_values(bits: usize) -> Vec<BigUint> {
    let mut values = Vec::from_iter([0u8, 1, 2, 3, 6].map(BigUint::from));
    let edges = [27, 28, 32, 37, 64, 74, bits / 2, bits - 32, bits - 1, bits];
    for edge in edges.into_iter().filter(|edge| (1..=bits).contains(edge)) {
        let below = all_ones(edge);
        values.extend([
            all_ones(bits) ^ &below,
            &below - 1u8,
            (&below + 2u8) & all_ones(bits),
            below,
        ]);
    }
    values.push(BigUint::from(1u8) << (bits - 1));
    values
}

#[derive(Clone, Copy)]
struct Shape {
    op: Op,
    bits: usize,
    chain: u64,
    /// Of the operands that may be shared.
    sharing: Sharing,
    has_long_primes: bool,
    /// The record that shared operands come from.
    shared_record: usize,
}

impl Shape {
    fn check(self, edges: &[BigUint], tunings: Vec<Tuning>) -> Check {
        let (Self { op, bits, chain, sharing, .. }, (batch, inputs)) = (self, self.batch(edges));
        let primes = if self.has_long_primes { ", long primes" } else { "" };
        let name = format!("{op}, {bits} bits, chain {chain}, {sharing:?}{primes}");
        Check::new(name, batch, inputs).under(tunings)
    }

    fn batch(self, edges: &[BigUint]) -> (Batch, Vec<Block>) {
        let Self { op, bits, chain, sharing, .. } = self;
        let sharing_of =
            |(_, role): &(_, Role)| role.sharing_key().map_or(Sharing::PerItem, |_| sharing);
        let mut rng = ChaCha8Rng::seed_from_u64(bits as u64);
        // Odd counts leave a vector, a warp and a work-group partly filled.
        let count = match op.is_power() {
            true if bits > 4096 => 5,
            true if bits > 1024 => 13,
            true => 67,
            false if chain > 3 => 13,
            false if bits > 4096 => 67,
            false => 301,
        };
        let shared = self.record(
            self.shared_record,
            edges,
            &mut ChaCha8Rng::seed_from_u64((bits + self.shared_record) as u64),
        );
        let sharing_list = op.operands().iter().map(sharing_of).collect();
        let mut batch = Batch { chain, ..Batch::new(op, bits, count as u64, sharing_list) };
        let records = Vec::from_iter((0..count).map(|index| self.record(index, edges, &mut rng)));
        let lists = Vec::from_iter(shared.into_iter().enumerate().map(|(operand, shared)| {
            match batch.is_shared(operand) {
                true => vec![shared],
                false => records.iter().map(|record| record[operand].clone()).collect(),
            }
        }));
        let inputs = (batch.pack(&Vec::from_iter(lists.iter().map(|list| Operand::Each(list)))))
            .and_then(|inputs| inputs.iter().map(Input::to_block).collect());
        (batch, inputs.expect("edge operands are valid"))
    }

    /// The first record is all random, and the second all ones.
    fn record(self, index: usize, edges: &[BigUint], rng: &mut ChaCha8Rng) -> Vec<BigUint> {
        let (op, bits) = (self.op, self.bits);
        let mut record = Vec::new();
        for &(_, role) in op.operands() {
            let random = BigUint::new((0..role.digits(bits)).map(|_| rng.random()).collect());
            let value = match (role, rng.random_range(0..5)) {
                _ if index == 1 => all_ones(32 * role.digits(bits)),
                (Role::ShiftCount, _) => {
                    (rng.random_range(0..bits + 40) & [!0, !31][index % 2]).into()
                }
                (_, choice) if index == 0 || choice == 0 => random,
                (_, 1) => random >> rng.random_range(0..bits),
                _ => edges.choose(rng).cloned().unwrap_or_default(),
            };
            record.push(value.max(role.least().into()));
        }
        let last = record.len() - 1;
        // One work-item takes a power modulo 2^k by itself, which is slow for a large k.
        if op.is_power() && bits > 512 && record[last].trailing_zeros() > Some(100) {
            record[last].set_bit(100, true);
        }
        match (op, index % 7) {
            (Op::PaillierDecrypt, _) => record.splice(1.., self.primes(rng)).for_each(drop),
            (Op::DivExact, 2..) if record[1] != BigUint::ZERO => {
                record[0] = &record[0] / &record[1] * &record[1];
            }
            (_, 2) if record[last] != BigUint::ZERO => record[0] = &record[last] - 1u8,
            (_, 3) => record[0] = record[last].clone(),
            _ => {}
        }
        record
    }

    fn primes(self, rng: &mut ChaCha8Rng) -> [BigUint; 2] {
        let longest = if self.has_long_primes { self.bits - 2 } else { self.bits / 2 };
        let mut draw = |most: usize| {
            let fitting = MERSENNE_EXPONENTS.partition_point(|&exponent| exponent <= most);
            MERSENNE_EXPONENTS[rng.random_range(fitting.saturating_sub(3)..fitting)]
        };
        let first = draw(longest);
        let mut exponents = [first, draw(longest.min(self.bits - first))];
        exponents.rotate_left(rng.random_range(0..2));
        exponents.map(all_ones)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Operation;

    /// Kernels are checked against the first, so it needs a reference of its own.
    #[test]
    fn the_constant_time_powers_on_the_host_equal_num_bigints() {
        for bits in WIDTHS {
            let edges = edge_values(bits);
            for &op in Op::VARIANTS.iter().filter(|op| op.is_power() && bits <= op.max_bits()) {
                let (chain, sharing) = (1 + u64::from(op == Op::Modexp), Sharing::PerItem);
                let has_long_primes = bits.is_power_of_two() && bits.ilog2() % 2 == 1;
                let shape = Shape { op, bits, chain, sharing, has_long_primes, shared_record: 0 };
                let (batch, inputs) = shape.batch(&edges);
                let batch = Batch { count: if bits > 1024 { 2 } else { batch.count }, ..batch };
                let (layout, inputs) = (batch.layout(), Block::views(&inputs));
                let mut found = Block::zeroed(layout.output_bytes() as usize);
                batch.run_on_host(&inputs, &mut found).unwrap();
                let mut wanted = Block::zeroed(layout.record_bytes);
                for (item, record) in (0..).zip(found.chunks(layout.record_bytes)) {
                    batch.record_on_host(item, &inputs, &mut wanted);
                    assert_eq!(record, &*wanted, "{op}, {bits} bits, item {item}");
                }
            }
        }
    }
}
