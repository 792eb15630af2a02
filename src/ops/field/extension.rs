//! The provers' extension fields.

use std::fmt::Debug;

use bytemuck::{Pod, cast_slice};

use super::{AnyField, Babybear, Field, FiniteField, Goldilocks, Koalabear, PrimeField};
use crate::{
    device::Program,
    runtime::{DeviceElement, Input, Output, Sealed},
};

/// An extension field as a type parameter, such as [`Babybear4`]. An element is an array of
/// canonical coefficients, with the constant term first.
pub trait ExtensionField: FiniteField {
    /// The field of the coefficients.
    type Base: PrimeField;
    /// An element on the host.
    type Element: Pod + Debug + Send + Sync;
    /// The same field as a value.
    const EXTENSION: Extension;
}

/// Makes `Extension`, an `ExtensionField` for each, and `on_extension_host!`. `$d` is a dollar sign
/// for that macro.
macro_rules! extensions {
    ($d:tt $(
        $(#[$doc:meta])*
        $name:ident = [$base:ident; $degree:literal], $top_power:expr, $host:ty;
    )*) => {
        /// An extension field, as a value. Each also has a type that implements [`ExtensionField`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[derive(strum::Display, strum::EnumString, strum::VariantArray, strum::VariantNames)]
        #[strum(serialize_all = "lowercase")]
        pub enum Extension {
            $($(#[$doc])* $name,)*
        }

        impl Extension {
            /// The field of the coefficients.
            pub fn base(self) -> Field {
                match self { $(Self::$name => Field::$base,)* }
            }

            /// How many coefficients an element has.
            pub fn degree(self) -> usize {
                match self { $(Self::$name => $degree,)* }
            }

            /// The `[a, b]` for which x^degree = a + b * x in this field.
            fn top_power(self) -> [i32; 2] {
                match self { $(Self::$name => $top_power,)* }
            }
        }

        $(
            $(#[$doc])*
            pub struct $name;

            impl ExtensionField for $name {
                type Base = $base;
                type Element = [<$base as PrimeField>::Element; $degree];
                const EXTENSION: Extension = Extension::$name;
            }

            impl FiniteField for $name {
                const ANY: AnyField = AnyField::Extension(Extension::$name);
            }

            impl Sealed for $name {}

            impl DeviceElement for $name {
                type Host = [<$base as PrimeField>::Element; $degree];

                fn input(values: &[Self::Host]) -> Input<'_> {
                    Self::ANY.input(cast_slice(values), "elements")
                }

                fn output() -> Output<'static, Self::Host> {
                    Output::copy()
                }
            }
        )*

        /// Evaluates the expression with `$E` as the extension's type on the host.
        macro_rules! on_extension_host {
            ($d extension:expr, $d E:ident => $d body:expr) => {
                match $d extension {
                    $($crate::ops::field::Extension::$name => {
                        type $d E = $host;
                        $d body
                    })*
                }
            };
        }
        pub(crate) use on_extension_host;
    };
}

// Each entry gives the extension's name, its base field and degree, its `top_power`, and the type
// that computes in it on the host.
extensions! { $
    /// BabyBear modulo x^4 - 11, as in Plonky3.
    Babybear4 = [Babybear; 4], [11, 0],
        crate::ops::field::extension_host::Plonky3<p3_baby_bear::BabyBear, 4>;
    /// KoalaBear modulo x^4 - 3, as in Plonky3.
    Koalabear4 = [Koalabear; 4], [3, 0],
        crate::ops::field::extension_host::Plonky3<p3_koala_bear::KoalaBear, 4>;
    /// Goldilocks modulo x^2 - 7, as in Plonky3 and Miden.
    Goldilocks2 = [Goldilocks; 2], [7, 0],
        crate::ops::field::extension_host::Plonky3<p3_goldilocks::Goldilocks, 2>;
    /// Goldilocks modulo x^2 - x + 2, as in Winterfell.
    Winterfell2 = [Goldilocks; 2], [-2, 1],
        crate::ops::field::extension_host::WinterfellQuadratic;
    /// Goldilocks modulo x^3 - x - 1, as in Winterfell.
    Winterfell3 = [Goldilocks; 3], [1, 1],
        crate::ops::field::extension_host::WinterfellCubic;
}

impl Extension {
    /// The size of an element, on the host and on the device.
    pub fn element_bytes(self) -> usize {
        self.degree() * self.base().element_bytes()
    }

    /// Adds what `cl/field/extension.cl` needs to a program from the base field's `Arithmetic`.
    pub(crate) fn define(self, program: Program) -> Program {
        let [constant, linear] = self.top_power();
        program
            .define("EXTENSION_DEGREE", self.degree())
            .define("EXTENSION_CONSTANT", constant)
            .define("EXTENSION_LINEAR", linear)
    }
}
