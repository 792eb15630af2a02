//! The `type` of an argument: a scalar or a vector, by our name for it or by C's.

use std::fmt;

use half::f16;

use crate::device::Element;

/// Our name comes first.
const NAMES: [(Element, &[&str]); 11] = [
    (Element::U8, &["u8", "uchar", "unsigned char", "uint8_t"]),
    (Element::U16, &["u16", "ushort", "unsigned short", "uint16_t"]),
    (Element::U32, &["u32", "uint", "unsigned int", "unsigned", "uint32_t"]),
    (Element::U64, &["u64", "ulong", "unsigned long", "unsigned long long", "uint64_t", "size_t"]),
    (Element::I8, &["i8", "char", "signed char", "int8_t"]),
    (Element::I16, &["i16", "short", "int16_t"]),
    (Element::I32, &["i32", "int", "int32_t"]),
    (Element::I64, &["i64", "long", "long long", "int64_t"]),
    (Element::F16, &["f16", "half", "__half"]),
    (Element::F32, &["f32", "float"]),
    (Element::F64, &["f64", "double"]),
];

const LANES: [usize; 5] = [2, 3, 4, 8, 16];

/// CUDA aligns no vector to more than this.
const MAX_CUDA_ALIGNMENT: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DataType {
    pub element: Element,
    /// 1 for a scalar.
    pub lanes: usize,
}

impl DataType {
    pub const EXAMPLES: &str =
        "u8 to u64, i8 to i64, f16, f32, f64, a vector such as f32x4, or C's name for one of those";

    /// Takes `f32`, `float`, `f32x4` and `float4`.
    pub fn parse(text: &str) -> Option<Self> {
        NAMES.iter().find_map(|&(element, names)| {
            let suffix = text.strip_prefix(names[0]).and_then(|rest| rest.strip_prefix('x'));
            let suffix = suffix.or_else(|| text.strip_prefix(names[1]));
            let lanes = LANES.into_iter().find(|lanes| suffix == Some(&lanes.to_string()));
            lanes.or(names.contains(&text).then_some(1)).map(|lanes| Self { element, lanes })
        })
    }

    /// The lanes that one takes in memory. OpenCL pads three to four, and CUDA does not.
    pub fn stored_lanes(self, is_cuda: bool) -> usize {
        if self.lanes == 3 && !is_cuda { 4 } else { self.lanes }
    }

    pub fn bytes(self, is_cuda: bool) -> usize {
        self.element.bytes() * self.stored_lanes(is_cuda)
    }

    pub fn alignment(self, is_cuda: bool) -> usize {
        match (is_cuda, self.lanes) {
            (true, 3) => self.element.bytes(),
            (true, _) => self.bytes(true).min(MAX_CUDA_ALIGNMENT),
            (false, _) => self.bytes(false),
        }
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes {
            1 => write!(f, "{}", self.element),
            lanes => write!(f, "{}x{lanes}", self.element),
        }
    }
}

/// The bits of the nearest float of that type. `None` for a type of integers.
pub fn float_bits(element: Element, value: f64) -> Option<u64> {
    match element {
        Element::F16 => Some(f16::from_f64(value).to_bits().into()),
        Element::F32 => Some((value as f32).to_bits().into()),
        Element::F64 => Some(value.to_bits()),
        _ => None,
    }
}

/// The value of a float of any width.
pub fn float(bytes: &[u8]) -> f64 {
    match *bytes {
        [low, high] => f16::from_le_bytes([low, high]).into(),
        [_, _, _, _] => bytemuck::pod_read_unaligned::<f32>(bytes).into(),
        _ => bytemuck::pod_read_unaligned(bytes),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_names_and_those_of_c_give_the_same_types() {
        for (text, ours) in [
            ("float4", Some("f32x4")),
            ("u8x16", Some("u8x16")),
            ("int8", Some("i32x8")),
            ("int8_t", Some("i8")),
            ("unsigned int", Some("u32")),
            ("half2", Some("f16x2")),
            ("float32", None),
            ("u32x5", None),
            ("u324", None),
        ] {
            assert_eq!(DataType::parse(text).map(|own| own.to_string()).as_deref(), ours);
        }
    }
}
