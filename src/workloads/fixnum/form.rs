//! Chooses how a team holds a number: the kind of limb, how many, and over how many work-items.

use crate::{
    Error, Result,
    device::{DeviceInfo, Program},
    workloads::Settings,
};

#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Limb {
    Integer,
    Fp64,
}

impl Limb {
    /// Each width in bits, with the most limbs whose columns it leaves room for.
    fn widths(self) -> [(u32, u32); 2] {
        match self {
            Self::Integer => [(28, 127), (27, 511)],
            Self::Fp64 => [(37, 15), (36, 29)],
        }
    }

    /// More limbs in a work-item would take registers from too many others.
    fn comfortable_count(self) -> u32 {
        match self {
            Self::Integer => 19,
            Self::Fp64 => 15,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Form {
    pub limb: Limb,
    pub limb_bits: u32,
    /// In each work-item.
    pub limbs: u32,
    pub threads: u32,
    pub lanes: u32,
    pub window: u32,
    uses_ptx: bool,
    is_unrolled: bool,
}

const MAX_THREADS: u32 = 32;

/// Registers that a work-item needs besides those for its limbs.
const SPARE_REGISTERS: u32 = 40;

impl Form {
    /// The form for moduli of `bits` bits. What `keys` leaves open is chosen by device, or is
    /// plain C with a number to a work-item if `is_portable`.
    pub fn choose(
        bits: u32,
        is_portable: bool,
        keys: &Settings,
        device: &DeviceInfo,
    ) -> Result<Self> {
        let uses_ptx = !is_portable && device.compute_capability.is_some();
        let is_fp64_better = uses_ptx && device.has_fast_fp64();
        let limb =
            keys.parse("limb").unwrap_or(if is_fp64_better { Limb::Fp64 } else { Limb::Integer });
        if limb == Limb::Fp64 && !device.has_fp64 {
            return Err(Error::Unsupported("the device has no FP64".into()));
        }
        // Montgomery products need two spare bits.
        let split = |threads: u32| {
            let counted = limb
                .widths()
                .map(|(width, most)| (width, (bits + 2).div_ceil(width * threads).max(2), most));
            counted.into_iter().find(|&(_, limbs, most)| limbs <= most)
        };
        let threads = keys.parse("threads").unwrap_or_else(|_| {
            let is_comfortable = |&threads: &u32| {
                split(threads).is_some_and(|(_, limbs, _)| limbs <= limb.comfortable_count())
            };
            let mut sizes = (0..=MAX_THREADS.ilog2()).map(|power| 1 << power);
            if uses_ptx || limb == Limb::Fp64 {
                sizes.find(is_comfortable).unwrap_or(MAX_THREADS)
            } else {
                1
            }
        });
        let (limb_bits, limbs, _) = split(threads).ok_or_else(|| {
            Error::Unsupported(format!(
                "{bits} bits of these limbs need more than {threads} threads"
            ))
        })?;
        let has_vectors = !is_portable && limb == Limb::Integer && threads == 1;
        let most_unrolled = match device.is_processor {
            true if has_vectors => 10,
            true => 0,
            false if threads > 1 && !uses_ptx => 0,
            false => 29,
        };
        Ok(Self {
            limb,
            limb_bits,
            limbs,
            threads,
            lanes: if has_vectors { device.vector_lanes } else { 1 },
            window: keys.parse("window").unwrap_or(if bits <= 512 { 4 } else { 5 }),
            uses_ptx,
            is_unrolled: limbs <= most_unrolled,
        })
    }

    pub fn all_limbs(&self) -> u32 {
        self.threads * self.limbs
    }

    /// A work-item's table of powers.
    pub fn table_bytes(&self) -> usize {
        let limb_bytes = if self.limb == Limb::Integer && self.lanes == 1 { 4 } else { 8 };
        ((limb_bytes * self.lanes * self.limbs) as usize) << self.window
    }

    pub fn program(&self, group_size: u32, device: &DeviceInfo) -> Result<Program> {
        let program = team_program("fixnum_jobs", self.threads, self.uses_ptx, group_size, device)?;
        // The operands, the modulus and the columns.
        let registers = self.limbs * if self.limb == Limb::Fp64 { 9 } else { 5 };
        Ok(program
            .within_registers((registers + SPARE_REGISTERS).next_multiple_of(8).min(255))
            .switch("FP64_LIMBS", self.limb == Limb::Fp64)
            .define("LIMB_BITS", self.limb_bits)
            .define("LIMBS", self.limbs)
            .define("LANES", self.lanes)
            .define("WINDOW", self.window)
            .switch("UNROLL_LIMBS", self.is_unrolled))
    }
}

/// The settings that `cl/team.cl` needs.
pub fn team_program(
    family: &'static str,
    threads: u32,
    uses_ptx: bool,
    group_size: u32,
    device: &DeviceInfo,
) -> Result<Program> {
    if !group_size.is_multiple_of(threads) {
        return Err(Error::Unsupported(format!(
            "the group size must be a multiple of the {threads} threads that share a number"
        )));
    }
    let program = Program::new(family).define("THREADS", threads).switch("USE_PTX", uses_ptx);
    Ok(match threads > 1 && !uses_ptx {
        true => program.define("GROUP_SIZE", group_size),
        false => program.for_group_size(group_size, device),
    })
}
