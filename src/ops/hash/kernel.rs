//! Chooses how a hash's kernel is configured for a device.

use super::{Form, Hash, Hasher, Role};
use crate::{
    Error, Result,
    device::{DeviceInfo, Program},
    ops::{
        convention::Convention,
        field::{Arithmetic, Field},
        memo::Memo,
        rescue::instance::{RATE, WIDTH},
    },
    runtime::{Arg, Key, Launch, Plan, Tuning},
};

/// The work-group size when twelve work-items share each Rescue state. It holds eight states, and
/// is three whole warps.
const SHARED_GROUP_SIZE: u32 = 96;

/// Up to this many states for each compute unit, a launch is bound by latency, and sharing a
/// Rescue state among twelve work-items shortens it.
const SHARED_STATES_PER_UNIT: u64 = 64;

/// On a processor, fewer work-groups than this for each core would leave some cores waiting for
/// others. Each work-item then becomes its own work-group.
const MIN_GROUPS_PER_CORE: u64 = 16;

/// Processors with vectors this wide have fused multiply-adds.
const MIN_LANES_WITH_FMA: u32 = 4;

/// Where the kernel reads the hash's constants.
#[derive(Clone, Copy)]
pub enum TablePlace {
    Global,
    Local,
    Constant,
}

/// The type of number that Poseidon2's linear layers compute with.
#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Limbs {
    Integer,
    Fp64,
}

impl Limbs {
    pub fn key() -> Key {
        Key::choice::<Self>("limbs", "what Poseidon2's linear layers compute on")
            .optional()
            .tuning()
    }
}

/// The configuration of a hash's kernel, including its work-group size.
#[derive(Clone, Copy)]
pub struct HashKernel<'a> {
    hasher: Hasher,
    role: Role,
    device: &'a DeviceInfo,
    group_size: u32,
    table: TablePlace,
    arithmetic: Arithmetic,
    limbs: Limbs,
    shares_state: bool,
}

impl<'a> HashKernel<'a> {
    /// Plain C, with one state to a work-item.
    pub fn portable(
        (hasher, role): (Hasher, Role),
        (tuning, device): (&Tuning, &'a DeviceInfo),
        table: TablePlace,
    ) -> Self {
        Self {
            hasher,
            role,
            device,
            group_size: tuning.group_size(device),
            table,
            arithmetic: Arithmetic::portable(hasher.field),
            limbs: Limbs::Integer,
            shares_state: false,
        }
    }

    /// The fastest configuration for a launch of `states` states.
    pub fn tuned(
        (hasher, role): (Hasher, Role),
        (tuning, device): (&Tuning, &'a DeviceInfo),
        states: u64,
    ) -> Result<Self> {
        let mut form = Self::portable((hasher, role), (tuning, device), TablePlace::Constant);
        let capabilities = device.capabilities();
        form.arithmetic = Arithmetic::tuned(hasher.field, device);
        if matches!(hasher.hash, Hash::Poseidon2 | Hash::Poseidon2Wide) {
            let fastest = if capabilities.fast_fp64 { Limbs::Fp64 } else { Limbs::Integer };
            form.limbs = tuning.keys.parse("limbs").unwrap_or(fastest);
        }
        if form.limbs == Limbs::Fp64 {
            if !capabilities.fp64 {
                return Err(Error::Unsupported("the device has no FP64".into()));
            }
            form.arithmetic.lanes = 1;
        }
        if device.is_processor {
            let groups =
                states / u64::from(form.group_size * form.arithmetic.lanes * device.compute_units);
            if groups < MIN_GROUPS_PER_CORE {
                form.group_size = 1;
            }
        } else if matches!(hasher.hash, Hash::Rescue(_))
            && states <= Self::most_shared_states(device)
        {
            // Each work-item reads its own row, which constant memory would serve one at a time.
            form.table = TablePlace::Global;
            form.shares_state = true;
            form.group_size = SHARED_GROUP_SIZE.min(device.max_group_size);
        }
        Ok(form)
    }

    pub fn most_shared_states(device: &DeviceInfo) -> u64 {
        SHARED_STATES_PER_UNIT * u64::from(device.compute_units)
    }

    /// The program for a family of kernels, which must include `cl/hash/digest.cl`.
    pub fn program(&self, family: &'static str) -> Program {
        let name = match self.hasher.hash {
            Hash::Rescue(_) => "rescue",
            Hash::Blake3 => "blake3",
            _ => "poseidon2",
        };
        let program = (self
            .arithmetic
            .program(family)
            .for_group_size(self.group_size, self.device))
        .choice("HASH", &["rescue", "poseidon2", "blake3"], name);
        self.define_permutation(self.define_sponge(self.define_forms(program)))
    }

    /// The macros that the permutation needs, without a sponge around it.
    pub fn define_permutation(&self, program: Program) -> Program {
        let (Arithmetic { lanes, uses_ptx, .. }, table) =
            (self.arithmetic, self.hasher.table(self.role));
        let program = (program.define("LANES", lanes).switch("USE_PTX", uses_ptx))
            .switch("SHARED_STATE", self.shares_state)
            .define("TABLE_WORDS", table.len());
        let program = match self.hasher.hash {
            Hash::Rescue(hash) => {
                let instance = hash.instance();
                // The inverse S-box can use the FP64 and the integer units at once. RPX has fewer
                // inverse S-boxes and more other code, and that would make it slower.
                let mixes =
                    uses_ptx && self.device.capabilities().fast_fp64 && !instance.has_cubic_rounds;
                let (interleave, on_doubles) = match lanes {
                    _ if self.shares_state => (1, 0),
                    1 if mixes => (3, 1),
                    1 => (4, 0),
                    MIN_LANES_WITH_FMA.. => (6, 6),
                    _ => (6, 0),
                };
                (program.define("SBOX_INTERLEAVE", interleave))
                    .define("FP64_ELEMENTS", on_doubles)
                    .define("MAX_SHARED_GROUP_SIZE", SHARED_GROUP_SIZE)
                    .switch("CIRCULANT", instance.is_circulant)
                    .switch("MDS_FIRST", instance.is_miden)
                    .switch("CUBIC_ROUNDS", instance.has_cubic_rounds)
                    .define("STEPS", instance.steps.len())
            }
            Hash::Blake3 => program,
            _ => self
                .hasher
                .poseidon2(self.role)
                .define(program)
                .switch("FP64_LIMBS", self.limbs == Limbs::Fp64),
        };
        match self.table {
            TablePlace::Global => program,
            TablePlace::Local => program.switch("TABLE_IN_LOCAL_MEMORY", true),
            TablePlace::Constant => {
                // Every level of every tree needs this text, so it is cached.
                static TEXTS: Memo<(Hasher, Role), String, 8> = Memo::new();
                let words = table.iter().map(|word| format!("{word:#x}UL"));
                let text = TEXTS.get((self.hasher, self.role), |_| Vec::from_iter(words).join(","));
                program.define("TABLE_IN_CONSTANT_MEMORY", text)
            }
        }
    }

    /// The macros of `cl/hash/sponge.cl`, or those of BLAKE3.
    fn define_sponge(&self, program: Program) -> Program {
        let is_miden_row = self.hasher.convention == Convention::Miden && self.role == Role::Row;
        let program = program.define("RATE", self.hasher.rate(self.role));
        match self.hasher.hash {
            // Miden hashes a chaining value of zeros before the row.
            Hash::Blake3 => program.define(
                "ZERO_PREFIX",
                if is_miden_row { self.hasher.digest_elements() } else { 0 },
            ),
            Hash::Rescue(hash) => {
                let instance = hash.instance();
                (program.define("RATE_START", instance.rate_start))
                    .switch("ABSORB_BY_ADDING", !instance.is_miden)
                    .switch("PAD_WITH_ZEROS", instance.is_miden)
                    .switch("TAG_LENGTH", !is_miden_row)
                    .define("LENGTH_INDEX", instance.length_index)
                    .define(
                        "LENGTH_MASK",
                        format!("{}U", if instance.is_miden { RATE as u32 - 1 } else { u32::MAX }),
                    )
            }
            _ => (program.define("RATE_START", 0))
                .switch("ABSORB_BY_ADDING", false)
                .switch("PAD_WITH_ZEROS", is_miden_row)
                .switch("TAG_LENGTH", false),
        }
    }

    /// Defines the factors that convert elements to or from Montgomery form, where memory and the
    /// hash use different forms. In the 31-bit fields, Plonky3 gives BLAKE3 the bytes of the
    /// Montgomery form.
    fn define_forms(&self, mut program: Program) -> Program {
        let Hasher { field, hash, form, .. } = self.hasher;
        let own = match hash {
            Hash::Blake3 if self.role == Role::Node => return program,
            Hash::Rescue(_) => Form::Montgomery,
            _ if field == Field::Goldilocks => Form::Canonical,
            _ => Form::Montgomery,
        };
        if own != if self.role == Role::Row { form } else { Form::Canonical } {
            program = program.define(
                "INPUT_FACTOR",
                if own == Form::Montgomery { "R_SQUARED_DIGITS" } else { "1" },
            );
        }
        match own == Form::Montgomery && hash != Hash::Blake3 {
            true => program.define("OUTPUT_FACTOR", 1),
            false => program,
        }
    }

    /// A launch over `states` states. Kernels take the input, the output, the table and some sizes.
    pub fn launch(
        &self,
        program: usize,
        kernel: &'static str,
        states: u64,
        buffers: [Arg; 3],
        sizes: &[u64],
    ) -> Launch {
        let states_per_group = match self.shares_state {
            true => self.group_size / WIDTH as u32,
            false => self.group_size * self.arithmetic.lanes,
        };
        let args = buffers.into_iter().chain(sizes.iter().copied().map(Arg::Word)).collect();
        Launch::of_groups(
            states.div_ceil(states_per_group.into()),
            self.group_size,
            program,
            kernel,
            args,
        )
    }
}

impl Hasher {
    fn table(self, role: Role) -> Vec<u64> {
        match self.hash {
            Hash::Rescue(hash) => hash.table(),
            // As in SHA-256, the initialisation vector is the fractional parts of the square roots
            // of the first eight primes.
            Hash::Blake3 => Vec::from(
                [2u128, 3, 5, 7, 11, 13, 17, 19].map(|prime| ((prime << 64).isqrt() as u32).into()),
            ),
            _ => self.poseidon2(role).constants.clone(),
        }
    }

    /// Adds the hash's table of constants to the plan, and adds `permutations` permutations to the
    /// plan's count of work.
    pub fn add_to(self, plan: &mut Plan, role: Role, permutations: u64) -> Arg {
        if let Some(products) = self.digit_products(role) {
            plan.work.get_or_insert_default().integer_products += products * permutations as f64;
        }
        plan.add_block(self.table(role).into())
    }
}
