//! Draws expressions of a given type, and the variables and literals that they end in.

use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

use super::{
    expression::{Expression, ITEMS},
    types::{FLOAT, INT, SCALARS, Scalar, Type, Value},
};

/// Gives nothing if it cannot have the type, or if the operands that it drew make it undefined.
type Form = fn(&mut Generator, Type) -> Option<Expression>;

/// Each with its weight.
const FORMS: [(Form, u32); 23] = [
    (Generator::unary, 3),
    (Generator::binary, 12),
    (Generator::comparison, 14),
    (Generator::negation, 3),
    (Generator::conditional, 3),
    (Generator::cast, 3),
    (Generator::assignment, 8),
    (Generator::size, 2),
    (Generator::swizzle, 4),
    (Generator::vector_literal, 4),
    (Generator::function, 16),
    (Generator::upsample, 1),
    (Generator::classification, 3),
    (Generator::select, 2),
    (Generator::reduction, 6),
    (Generator::shuffle, 1),
    (Generator::conversion, 4),
    (Generator::reinterpretation, 2),
    (Generator::store_and_load, 1),
    (Generator::through_halves, 5),
    (Generator::through_local_memory, 1),
    (Generator::atomic, 1),
    (Generator::renamed, 2),
];

/// That of the largest vector.
pub const ALIGNMENT: usize = 128;

/// Names for a structure's field that are swizzles too.
pub const FIELDS: [&str; 3] = ["lo", "xy", "s0"];

/// Wide vectors are rare, since they are slow to compile.
const LANES: [usize; 13] = [1, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 8, 16];

pub struct Generator {
    pub rng: ChaCha8Rng,
    /// What the kernel's buffer must start with, for the variables to read.
    pub memory: Vec<u8>,
    names: usize,
    /// How many more forms may be nested.
    depth: u32,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self { rng: ChaCha8Rng::seed_from_u64(seed), memory: Vec::new(), names: 0, depth: 0 }
    }

    /// An expression of any type.
    pub fn expression(&mut self) -> Expression {
        self.depth = self.pick(&[1, 1, 2, 2, 3]);
        let (scalar, lanes) = (self.pick(&SCALARS), self.pick(&LANES));
        // Most operators on scalars give an int.
        let is_int = self.one_in(8);
        self.compound(if is_int { INT.by(1) } else { scalar.by(lanes) })
    }

    pub fn operand(&mut self, of: Type) -> Expression {
        match self.rng.random_range(0..12) {
            4.. if self.depth > 0 => self.compound(of),
            0 | 4 if !of.is_vector() && of.scalar.bits() >= 32 => self.literal(of.scalar),
            _ => self.variable(of),
        }
    }

    pub fn operand_among(&mut self, lanes: usize, fits: impl Fn(Scalar) -> bool) -> Expression {
        let scalar = self.scalar(fits);
        self.operand(scalar.by(lanes))
    }

    fn compound(&mut self, of: Type) -> Expression {
        self.depth -= 1;
        let length = self.memory.len();
        loop {
            let (form, _) = FORMS.choose_weighted(&mut self.rng, |form| form.1).unwrap();
            if let Some(expression) = form(self, of) {
                self.depth += 1;
                return expression;
            }
            self.memory.truncate(length);
        }
    }

    pub fn pick<T: Copy>(&mut self, among: &[T]) -> T {
        *among.choose(&mut self.rng).unwrap()
    }

    pub fn word(&mut self, among: &'static str) -> &'static str {
        self.pick(&Vec::from_iter(among.split(' ')))
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.random_ratio(1, count)
    }

    pub fn scalar(&mut self, fits: impl Fn(Scalar) -> bool) -> Scalar {
        self.pick(&Vec::from_iter(SCALARS.into_iter().filter(|&scalar| fits(scalar))))
    }

    pub fn vector_lanes(&mut self) -> usize {
        self.pick(&LANES[5..])
    }

    pub fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}_{}", self.names)
    }

    /// Draws one work-item's lanes after another's. Small ones let most operations be defined.
    pub fn values(&mut self, of: Type) -> Vec<Vec<Value>> {
        let draw = self.pick(&[Self::small, Self::middling, Self::any, Self::any]);
        (0..ITEMS).map(|_| (0..of.lanes).map(|_| draw(self, of.scalar)).collect()).collect()
    }

    /// Is never zero.
    fn small(&mut self, scalar: Scalar) -> Value {
        let sign = if scalar.is_real() || scalar.is_signed() { self.pick(&[-1, 1]) } else { 1 };
        match scalar.is_real() {
            true => Value::Real(f64::from(sign * self.rng.random_range(1..1000)) / 8.0),
            false => Value::Int((sign * self.rng.random_range(1..12)).into()),
        }
    }

    fn middling(&mut self, scalar: Scalar) -> Value {
        match scalar.is_real() {
            true => scalar.round(self.rng.random_range(0.0..127.0)).unwrap(),
            false => Value::Int(scalar.wrap(self.rng.random()) >> (scalar.bits() / 2)),
        }
    }

    /// Favours the ends of each type's range, ties, and special values.
    fn any(&mut self, scalar: Scalar) -> Value {
        let power = 1i128 << self.pick(&[0, 0, 3, 5, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64]);
        let (near, sign) = (self.rng.random_range(-2..=2), self.pick(&[-1, 1]));
        if !scalar.is_real() {
            let ends = [0, -1, scalar.min(), scalar.max(), sign * power + near];
            let (end, random) = (self.pick(&ends), self.rng.random());
            return Value::Int(scalar.wrap(self.pick(&[end, random, sign * power + near])));
        }
        let magnitude = match self.rng.random_range(0..8) {
            0 => self.pick(&[0.0, 0.0, f64::INFINITY, f64::NAN]),
            1..4 => power as f64 + near as f64 / 2.0,
            4..7 => self.rng.random_range(1.0..2.0) * 2f64.powi(self.rng.random_range(-26..26)),
            _ => self.rng.random_range(1.0..2.0) * 2f64.powi(self.rng.random_range(-40..70)),
        };
        scalar.round(magnitude * sign as f64).unwrap()
    }

    pub fn variable(&mut self, of: Type) -> Expression {
        let (values, qualifier) = (self.values(of), self.pick(&["", "", "const "]));
        self.variable_with(of, qualifier, values)
    }

    /// A new variable, which is read from memory so that no compiler knows its value.
    pub fn variable_with(
        &mut self,
        of: Type,
        qualifier: &str,
        values: Vec<Vec<Value>>,
    ) -> Expression {
        let (name, Type { scalar, lanes }) = (self.name("v"), of);
        let offset = self.memory.len().next_multiple_of(ALIGNMENT);
        self.memory.resize(offset, 0);
        self.memory.extend(values.iter().flat_map(|lanes| of.encode(lanes)));
        let load = match of.is_vector() && lanes != 3 && self.one_in(4) {
            true => format!("vload{lanes}(id, (global {scalar} *)(memory + {offset}))"),
            false => format!("((global {of} *)(memory + {offset}))[id]"),
        };
        let statement = format!("{qualifier}{of} {name} = {load};");
        Expression::leaf(of, name, values).after(statement)
    }

    /// A literal has the first type of its list that can hold it (C99, 6.4.4.1).
    fn literal(&mut self, scalar: Scalar) -> Expression {
        let mut value = self.values(scalar.by(1))[0][0];
        let text = match value {
            Value::Real(real) => {
                let real = if real.is_finite() { real.abs() } else { 0.5 };
                value = Value::Real(real);
                format!("{real:?}{}", if scalar == FLOAT { "f" } else { "" })
            }
            Value::Int(byte @ -128..128) if scalar == INT && self.one_in(3) => {
                format!("'\\x{:x}'", byte as u8)
            }
            Value::Int(whole) => {
                let whole = whole & scalar.max();
                value = Value::Int(whole);
                let is_hex = self.one_in(2);
                let digits = if is_hex { format!("{whole:#x}") } else { whole.to_string() };
                let mut types = SCALARS[4..8].iter().filter(|own| is_hex || own.is_signed());
                let suffix = match scalar {
                    _ if types.find(|own| whole <= own.max()) == Some(&scalar) => "",
                    Scalar::Unsigned(32) => "u",
                    Scalar::Unsigned(_) => "UL",
                    _ => "L",
                };
                digits + suffix
            }
        };
        Expression::leaf(scalar.by(1), text, vec![vec![value]; ITEMS])
    }
}
