//! OpenCL C's arithmetic types, and the conversions between them. Sections are those of OpenCL 1.2.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Signed(u32),
    Unsigned(u32),
    Real(u32),
}

use Scalar::{Real, Signed, Unsigned};

pub const INT: Scalar = Signed(32);
pub const FLOAT: Scalar = Real(32);
pub const DOUBLE: Scalar = Real(64);

pub const SCALARS: [Scalar; 10] = [
    Signed(8),
    Unsigned(8),
    Signed(16),
    Unsigned(16),
    INT,
    Unsigned(32),
    Signed(64),
    Unsigned(64),
    FLOAT,
    DOUBLE,
];

/// One lane. A `float` is held as the `double` that equals it.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    Int(i128),
    Real(f64),
}

impl Value {
    pub fn int(self) -> i128 {
        let Self::Int(value) = self else { panic!("{self:?} is no integer") };
        value
    }

    pub fn real(self) -> f64 {
        let Self::Real(value) = self else { panic!("{self:?} is no float") };
        value
    }

    pub fn is_true(self) -> bool {
        self != Self::Int(0) && !matches!(self, Self::Real(0.0))
    }

    pub fn is_nan(self) -> bool {
        matches!(self, Self::Real(value) if value.is_nan())
    }
}

/// The sign of a zero counts, and the bits of a NaN do not.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Real(a), Self::Real(b)) => {
                a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
            }
            _ => false,
        }
    }
}

impl Scalar {
    pub fn bits(self) -> u32 {
        let (Signed(bits) | Unsigned(bits) | Real(bits)) = self;
        bits
    }

    pub fn bytes(self) -> usize {
        self.bits() as usize / 8
    }

    pub fn is_real(self) -> bool {
        matches!(self, Real(_))
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Signed(_))
    }

    pub fn max(self) -> i128 {
        (1 << (self.bits() - u32::from(self.is_signed()))) - 1
    }

    pub fn min(self) -> i128 {
        if self.is_signed() { !self.max() } else { 0 }
    }

    /// The integer that has these low bits.
    pub fn wrap(self, value: i128) -> i128 {
        ((value.wrapping_sub(self.min())) & ((1 << self.bits()) - 1)) + self.min()
    }

    /// Rounds to the nearest. A subnormal `float` has no certain value, since a device may flush it.
    pub fn round(self, value: f64) -> Option<Value> {
        match self {
            FLOAT => (!(value as f32).is_subnormal()).then_some(Value::Real((value as f32).into())),
            _ => Some(Value::Real(value)),
        }
    }

    /// A cast, or an implicit conversion (6.2.1 and 6.2.2).
    pub fn cast(self, value: Value) -> Option<Value> {
        match (value, self) {
            (Value::Int(value), FLOAT) => Some(Value::Real((value as f32).into())),
            (Value::Int(value), Real(_)) => Some(Value::Real(value as f64)),
            (Value::Int(value), _) => Some(Value::Int(self.wrap(value))),
            (Value::Real(value), Real(_)) => self.round(value),
            (Value::Real(value), _) => {
                let fits = !value.is_nan() && (self.min()..=self.max()).contains(&(value as i128));
                fits.then_some(Value::Int(value as i128))
            }
        }
    }

    /// C's integer promotions, which OpenCL applies to scalars alone.
    pub fn promoted(self) -> Self {
        if self.bits() < 32 { INT } else { self }
    }

    /// C's usual arithmetic conversions. `SCALARS` is in the order of their ranks (6.2.6).
    pub fn common(self, other: Self) -> Self {
        let pair = [self.promoted(), other.promoted()];
        SCALARS.into_iter().rfind(|scalar| pair.contains(scalar)).unwrap()
    }

    pub fn encode(self, value: Value) -> u64 {
        match (value, self) {
            (Value::Int(value), _) => Unsigned(self.bits()).wrap(value) as u64,
            (Value::Real(value), FLOAT) => (value as f32).to_bits().into(),
            (Value::Real(value), _) => value.to_bits(),
        }
    }

    pub fn decode(self, bits: u64) -> Value {
        match self {
            FLOAT => Value::Real(f32::from_bits(bits as u32).into()),
            Real(_) => Value::Real(f64::from_bits(bits)),
            _ => Value::Int(self.wrap(bits.into())),
        }
    }

    pub fn by(self, lanes: usize) -> Type {
        Type { scalar: self, lanes }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let integer = ["char", "short", "int", "long"][self.bytes().ilog2() as usize];
        match *self {
            Signed(_) => f.write_str(integer),
            Unsigned(_) => write!(f, "u{integer}"),
            FLOAT => f.write_str("float"),
            Real(_) => f.write_str("double"),
        }
    }
}

/// A scalar has one lane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: usize,
}

impl Type {
    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// A vector of three takes the room of four.
    pub fn bytes(self) -> usize {
        self.lanes.next_power_of_two() * self.scalar.bytes()
    }

    pub fn encode(self, lanes: &[Value]) -> Vec<u8> {
        let bytes = |&lane| self.scalar.encode(lane).to_le_bytes()[..self.scalar.bytes()].to_vec();
        let mut all = Vec::from_iter(lanes.iter().flat_map(bytes));
        all.resize(self.bytes(), 0);
        all
    }

    pub fn decode(self, bytes: &[u8]) -> Vec<Value> {
        let word = |lane: &[u8]| lane.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        let lanes = bytes.chunks(self.scalar.bytes()).take(self.lanes);
        lanes.map(|lane| self.scalar.decode(word(lane))).collect()
    }

    /// The type of a comparison of two of these (6.3).
    pub fn of_comparison(self) -> Self {
        if self.is_vector() { Signed(self.scalar.bits()).by(self.lanes) } else { INT.by(1) }
    }

    /// What a comparison of this type gives in a lane.
    pub fn truth(self, holds: bool) -> Value {
        Value::Int(i128::from(holds) * if self.is_vector() { -1 } else { 1 })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.scalar.fmt(f)?;
        if self.is_vector() { self.lanes.fmt(f) } else { Ok(()) }
    }
}
