//! Chooses how a cooperative group holds a number: the kind of limb, how many, and over how many work-items.

use strum::VariantNames;

use super::plan::Variant;
use crate::{
    Error, Result,
    device::{DeviceInfo, Program, REGISTERS_PER_UNIT},
    runtime::{Settings, Work},
};

#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Limb {
    Integer,
    Fp64,
    Tensor,
}

/// Twenty limbs of 52 bits fill a work-item's registers.
const MAX_FP64_BITS: u32 = 1024;

/// More integer limbs in a work-item would take registers from too many others.
const MAX_LIMBS_PER_THREAD: u32 = 19;

const WARP: u32 = 32;

/// Limits on registers, each the highest at which some number of warps fit a compute unit.
const REGISTER_STEPS: [u32; 6] = [64, 80, 96, 128, 168, 255];

/// Registers that a work-item needs besides those for its limbs.
const SPARE_REGISTERS: u32 = 30;

impl Limb {
    /// Why the device cannot use these limbs at this width.
    pub fn obstacle(self, bits: u32, device: &DeviceInfo) -> Option<&'static str> {
        let capabilities = device.capabilities();
        match self {
            Self::Fp64 if !capabilities.inline_ptx => Some("FP64 limbs need an NVIDIA card"),
            Self::Fp64 if bits > MAX_FP64_BITS => Some("FP64 limbs take moduli of up to 1024 bits"),
            Self::Tensor if !capabilities.byte_tensor_cores => {
                Some("tensor limbs need an NVIDIA card of compute capability 8.0 or later")
            }
            _ => None,
        }
    }

    /// Few powers leave the device idle, and a warp to each ends them sooner than a work-item.
    fn fastest(bits: u32, powers: Option<u64>, device: &DeviceInfo) -> Self {
        let most_few = u64::from(device.compute_units * (bits / 128).pow(2));
        let are_few = bits >= 512 && powers.is_some_and(|powers| powers <= most_few);
        let limb = match bits > MAX_FP64_BITS || are_few {
            true => Self::Tensor,
            false if device.capabilities().fast_fp64 => Self::Fp64,
            false => Self::Integer,
        };
        limb.obstacle(bits, device).map_or(limb, |_| Self::Integer)
    }

    /// The bits of a limb, and the limbs in each work-item. Integer and FP64 limbs need two
    /// spare bits.
    fn split(self, bits: u32, threads: u32) -> (u32, u32) {
        let of_width = |width: u32| (width, (bits + 2).div_ceil(width * threads).max(2));
        match self {
            Self::Integer if of_width(28).1 <= 127 => of_width(28),
            Self::Integer => of_width(27),
            Self::Fp64 => of_width(52),
            Self::Tensor => (32, bits.div_ceil(32 * WARP)),
        }
    }
}

#[derive(Clone, Copy)]
pub struct LimbLayout {
    pub limb: Limb,
    pub limb_bits: u32,
    /// In each work-item.
    limbs: u32,
    pub threads: u32,
    pub lanes: u32,
    window: u32,
    uses_ptx: bool,
}

impl LimbLayout {
    /// The form for moduli of `bits` bits, and that many powers if those are the jobs.
    /// What `keys` leaves open is chosen by device.
    pub fn choose(
        bits: u32,
        powers: Option<u64>,
        has_secret_exponent: bool,
        variant: Variant,
        keys: &Settings,
        device: &DeviceInfo,
    ) -> Result<Self> {
        let uses_ptx = variant != Variant::Portable && device.capabilities().inline_ptx;
        let chosen_threads = keys.parse::<u32>("threads").ok();
        let is_open = variant == Variant::Tuned && chosen_threads.is_none();
        let limb = keys.parse("limb").unwrap_or(if is_open {
            Limb::fastest(bits, powers, device)
        } else {
            Limb::Integer
        });
        let threads = match limb {
            Limb::Fp64 => 1,
            Limb::Tensor => WARP,
            Limb::Integer => chosen_threads.unwrap_or_else(|| {
                let mut sizes = (0..WARP.ilog2()).map(|power| 1 << power);
                sizes
                    .find(|&size| !uses_ptx || limb.split(bits, size).1 <= MAX_LIMBS_PER_THREAD)
                    .unwrap_or(WARP)
            }),
        };
        if let Some(obstacle) = limb.obstacle(bits, device) {
            return Err(Error::Unsupported(obstacle.into()));
        }
        if limb != Limb::Integer
            && (variant != Variant::Tuned || chosen_threads.is_some_and(|n| n != threads))
        {
            return Err(Error::Unsupported(format!(
                "{limb} limbs need `tuned`, with threads = {threads}"
            )));
        }
        let (limb_bits, limbs) = limb.split(bits, threads);
        let has_vectors = variant != Variant::Portable && threads == 1;
        let lanes = if has_vectors { device.capabilities().vector_lanes } else { 1 };
        // For a secret exponent, each window reads the whole table. A GPU then gets a smaller one, so
        // that more of the tables on a compute unit fit its cache.
        let is_small = has_secret_exponent && !device.is_processor;
        let window = keys.parse("window").unwrap_or(match bits {
            // Here a GPU would spend longer on a larger table's memory than on products.
            ..=64 if !device.is_processor => 2,
            ..4096 if is_small && limb == Limb::Tensor => 4,
            _ if is_small && limb == Limb::Tensor => 5,
            _ if is_small => 3,
            ..=256 if !device.is_processor => 3,
            ..=512 => 4,
            1025.. if limb == Limb::Tensor => 6,
            _ => 5,
        });
        Ok(Self { limb, limb_bits, limbs, threads, lanes, window, uses_ptx })
    }

    pub fn all_limbs(&self) -> u32 {
        self.threads * self.limbs
    }

    /// The work of that many products of whole numbers. A reduction is one, and a square half of one.
    pub fn work(&self, products: f64) -> Work {
        let limb_products = products * f64::from(self.all_limbs().pow(2));
        match self.limb {
            Limb::Integer => Work::integer(limb_products),
            // Two multiply-adds and a subtraction, of which pairing limbs saves a sixth.
            Limb::Fp64 => Work { fp64_operations: 2.5 * limb_products, ..Work::default() },
            Limb::Tensor => Work { byte_products: 16.0 * limb_products, ..Work::default() },
        }
    }

    /// A work-item's table of powers.
    pub fn table_bytes(&self) -> usize {
        let limb_bytes = if self.limb == Limb::Fp64 || self.lanes > 1 { 8 } else { 4 };
        ((limb_bytes * self.lanes * self.limbs).next_multiple_of(16) as usize) << self.window
    }

    fn registers(&self) -> u32 {
        let for_limbs = match (self.limb, self.limbs) {
            (Limb::Integer, limbs) => 5 * limbs,
            // As CACHE_DIFFERENCES in the kernel.
            (Limb::Fp64, 10) => 220,
            (Limb::Fp64, limbs) => 10 * limbs,
            (Limb::Tensor, limbs) => {
                if limbs <= 4 {
                    98
                } else {
                    138
                }
            }
        };
        REGISTER_STEPS.into_iter().find(|&step| step >= for_limbs + SPARE_REGISTERS).unwrap_or(255)
    }

    /// For a caller who names none. Warps that run long code in step share the fetching of it,
    /// unless there are too few to give each scheduler two.
    pub fn default_group_size(&self, jobs: u64, device: &DeviceInfo) -> u32 {
        match self.limb {
            Limb::Fp64
                if self.registers() == 255 && jobs > 128 * u64::from(device.compute_units) =>
            {
                256
            }
            _ => device.default_group_size().max(self.threads),
        }
    }

    /// How many groups the device runs at once; for a processor, enough to keep it busy.
    pub fn resident_groups(&self, group_size: u32, device: &DeviceInfo) -> u32 {
        let work_items =
            if device.is_processor { 16 } else { REGISTERS_PER_UNIT / self.registers() };
        device.compute_units * (work_items / group_size).max(1)
    }

    pub fn program(&self, group_size: u32, device: &DeviceInfo) -> Result<Program> {
        let mut program = cooperative_program(
            "fixnum/montgomery/chain",
            self.threads,
            self.uses_ptx,
            group_size,
            device,
        )?;
        if self.limb == Limb::Tensor {
            // As WARP_SPACE in the kernel.
            if u64::from(group_size * 4 * (8 * self.limbs + 6)) > device.capabilities().local_bytes
            {
                return Err(Error::Unsupported("a group of this size lacks local memory".into()));
            }
            program = program.define("GROUP_SIZE", group_size);
        }
        let most_unrolled = match device.is_processor {
            true if self.lanes > 1 => 10,
            false if self.threads == 1 || self.uses_ptx => 20,
            _ => 0,
        };
        Ok(program
            .within_registers(self.registers(), group_size)
            .choice("LIMB", Limb::VARIANTS, self.limb)
            .define("LIMB_BITS", self.limb_bits)
            .define("LIMBS", self.limbs)
            .define("LANES", self.lanes)
            .define("WINDOW", self.window)
            .switch("UNROLL_LIMBS", self.limbs <= most_unrolled))
    }
}

/// The settings that `cl/fixnum/cooperative/group.cl` needs.
pub fn cooperative_program(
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
