//! The arguments that a config gives a user's kernels, and the checks that the kernels take them.

use std::fmt::{self, Write};

use serde::{Deserialize, Serialize};

/// The type of a scalar, or of a buffer's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Element {
    /// OpenCL's `uchar`.
    U8,
    /// OpenCL's `ushort`.
    U16,
    /// OpenCL's `uint`.
    U32,
    /// OpenCL's `ulong`.
    U64,
    /// OpenCL's `char`.
    I8,
    /// OpenCL's `short`.
    I16,
    /// OpenCL's `int`.
    I32,
    /// OpenCL's `long`.
    I64,
    /// OpenCL's `half`.
    F16,
    /// OpenCL's `float`.
    F32,
    /// OpenCL's `double`.
    F64,
}

impl Element {
    /// The size of one.
    pub fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    /// Whether it is `f16`, `f32` or `f64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// The relative tolerance for a config that states none. Integers must be equal.
    pub(crate) fn default_tolerance(self) -> Option<f64> {
        match self {
            Self::F16 => Some(2e-3),
            Self::F32 => Some(1e-5),
            Self::F64 => Some(1e-12),
            _ => None,
        }
    }

    /// Equal for types that differ at most in their sign, as `form` in `cuda/user/signature.cuh`.
    pub(super) fn form(self) -> i32 {
        self.bytes() as i32 * if self.is_float() { -1 } else { 1 }
    }
}

/// How an argument reaches a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Passing {
    /// As a pointer to global memory.
    Buffer,
    /// As a pointer to local memory.
    Local,
    /// As a scalar.
    Value,
    /// As a vector or a structure of this many bytes.
    Composite(usize),
}

impl Passing {
    pub(crate) fn is_pointer(self) -> bool {
        matches!(self, Self::Buffer | Self::Local)
    }
}

/// One argument of a user's kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    /// How it reaches the kernel.
    pub passing: Passing,
    /// Its type, or that of its elements. A structure has none, and neither has a buffer that the
    /// kernel may read as any type.
    pub element: Option<Element>,
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let of = self.element.map(|element| format!(" of {element}")).unwrap_or_default();
        match (self.passing, self.element) {
            (Passing::Buffer, _) => write!(f, "a buffer{of}"),
            (Passing::Local, _) => write!(f, "local memory{of}"),
            (Passing::Value, _) => write!(f, "one{}", of.trim_start_matches(" of")),
            (Passing::Composite(bytes), None) => write!(f, "a structure of {bytes} bytes"),
            (Passing::Composite(bytes), Some(_)) => write!(f, "a vector{of} in {bytes} bytes"),
        }
    }
}

/// Kernels of a program, which must all take these parameters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The kernels' names.
    pub kernels: Vec<String>,
    /// The arguments that each must take, in order.
    pub parameters: Vec<Parameter>,
}

impl Signature {
    pub(super) fn wrong_count(kernel: &str, count: usize) -> String {
        format!("`{kernel}` does not take the {count} arguments that `args` lists")
    }

    pub(crate) fn wrong_kind(&self, kernel: &str, index: usize) -> String {
        format!(
            "argument {} of `{kernel}` is not {}, as `args` says",
            index + 1,
            self.parameters[index]
        )
    }

    /// C++ on `cuda/user/signature.cuh` that does not compile unless the kernels take these
    /// arguments. With `takes_local`, local memory is one of them.
    pub(crate) fn cuda_assertions(&self, namespace: &str, takes_local: bool) -> String {
        let taken = self.parameters.iter().enumerate();
        let taken = Vec::from_iter(
            taken.filter(|(_, given)| takes_local || given.passing != Passing::Local),
        );
        // NVRTC prints a backquote as a question mark.
        let plain = |message: String| message.replace('`', "'");
        let mut text = String::from("\n#line 1 \"args\"\n");
        for kernel in &self.kernels {
            let of = format!("decltype(fieldbench_parameters(&{namespace}{kernel}))");
            let (count, message) = (taken.len(), plain(Self::wrong_count(kernel, taken.len())));
            let _ =
                writeln!(text, "static_assert({of}::fieldbench_count == {count}, {message:?});");
            for (place, &(index, given)) in taken.iter().enumerate() {
                let is_pointer = given.passing.is_pointer();
                let form = match given.passing {
                    Passing::Composite(bytes) => bytes as i32,
                    _ => given.element.map_or(0, Element::form),
                };
                let message = plain(self.wrong_kind(kernel, index));
                let _ = writeln!(
                    text,
                    "static_assert({of}::fieldbench_takes({place}, {is_pointer}, {form}), {message:?});"
                );
            }
        }
        text
    }
}
