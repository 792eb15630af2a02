//! The hashes of Winterfell that have kernels.

use fieldbench::{merkle::Hash, rescue};
use winter_prover::{
    crypto::{
        ElementHasher,
        hashers::{Blake3_256, Rp64_256},
    },
    math::fields::f64::BaseElement,
};

/// A hash that the device has: `Rp64_256`, or `Blake3_256` over the field `f64`.
///
/// ```
/// # use winterfell::{crypto::hashers::*, math::fields::*};
/// fn accept<H: fieldbench_winterfell::DeviceHasher>() {}
/// accept::<Blake3_256<f64::BaseElement>>();
/// ```
///
/// Another hash does not compile:
///
/// ```compile_fail,E0277
/// # use winterfell::{crypto::hashers::*, math::fields::*};
/// # fn accept<H: fieldbench_winterfell::DeviceHasher>() {}
/// accept::<Sha3_256<f64::BaseElement>>();
/// ```
///
/// Nor does another field:
///
/// ```compile_fail,E0277
/// # use winterfell::{crypto::hashers::*, math::fields::*};
/// # fn accept<H: fieldbench_winterfell::DeviceHasher>() {}
/// accept::<Blake3_256<f128::BaseElement>>();
/// ```
pub trait DeviceHasher: ElementHasher<BaseField = BaseElement> + Sealed {}

/// Keeps other crates from adding hashes, for which there would be no kernel.
pub trait Sealed {
    const HASH: Hash;
}

impl DeviceHasher for Rp64_256 {}

impl Sealed for Rp64_256 {
    const HASH: Hash = Hash::Rescue(rescue::Hash::Rp64);
}

impl DeviceHasher for Blake3_256<BaseElement> {}

impl Sealed for Blake3_256<BaseElement> {
    const HASH: Hash = Hash::Blake3;
}
