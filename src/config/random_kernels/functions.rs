//! The forms that are built-in functions, or that pass a value through memory or a macro.

use rand::RngExt;

use super::{
    expression::{Expression, ITEMS, POSTFIX, call},
    generator::{FIELDS, Generator},
    model,
    types::{FLOAT, INT, Scalar, Type, Value},
};

const ROUNDINGS: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];

/// By the number of their arguments.
const INTEGER_FUNCTIONS: [&str; 3] = [
    "abs clz popcount",
    "abs_diff add_sat sub_sat hadd rhadd min max mul_hi rotate mul24",
    "clamp mad_hi mad_sat mad24 bitselect",
];
const REAL_FUNCTIONS: [&str; 3] = [
    "fabs floor ceil trunc rint round sqrt",
    "copysign fmod fdim fmin fmax min max ldexp",
    "clamp fma mad bitselect",
];

fn has_top_bit(scalar: Scalar, lane: Value) -> bool {
    scalar.encode(lane) >> (scalar.bits() - 1) == 1
}

/// What follows `vload` or `vload_half`.
fn size_suffix(of: Type) -> String {
    if of.is_vector() { of.lanes.to_string() } else { String::new() }
}

impl Generator {
    pub fn function(&mut self, of: Type) -> Option<Expression> {
        let functions = if of.scalar.is_real() { REAL_FUNCTIONS } else { INTEGER_FUNCTIONS };
        let count = self.pick(&[1, 2, 2, 3]);
        let name = self.word(functions[count - 1]);
        let scalar = match name {
            "abs" | "abs_diff" if of.scalar.is_signed() => return None,
            "abs" | "abs_diff" => self.pick(&[of.scalar, Scalar::Signed(of.scalar.bits())]),
            "mul24" | "mad24" if of.scalar.bits() != 32 => return None,
            _ => of.scalar,
        };
        let takes_scalars = ["min", "max", "fmin", "fmax", "clamp", "ldexp"].contains(&name);
        let lanes = if takes_scalars && self.one_in(2) { 1 } else { of.lanes };
        let later = if name == "ldexp" { INT } else { scalar }.by(lanes);
        let mut arguments = vec![self.operand(scalar.by(of.lanes))];
        match name {
            "clamp" => arguments.extend(self.bounds(later)),
            _ => arguments.extend((1..count).map(|_| self.operand(later))),
        }
        Expression::lanewise(of, call(name, &arguments), arguments, |lanes| {
            model::function(name, scalar, lanes)
        })
    }

    /// Two variables, of which the first is the lesser in each lane.
    fn bounds(&mut self, of: Type) -> [Expression; 2] {
        let (mut low, mut high) = (self.values(of), self.values(of));
        for (low, high) in low.iter_mut().flatten().zip(high.iter_mut().flatten()) {
            if model::test(">", of.scalar, *low, *high) == Some(true) {
                std::mem::swap(low, high);
            }
        }
        [low, high].map(|values| self.variable_with(of, "", values))
    }

    pub fn upsample(&mut self, of: Type) -> Option<Expression> {
        let high = match of.scalar {
            Scalar::Signed(bits @ 16..) => Scalar::Signed(bits / 2),
            Scalar::Unsigned(bits @ 16..) => Scalar::Unsigned(bits / 2),
            _ => return None,
        };
        let halves =
            [high, Scalar::Unsigned(high.bits())].map(|half| self.operand(half.by(of.lanes)));
        Expression::lanewise(of, call("upsample", &halves), halves.into(), |lanes| {
            model::function("upsample", high, lanes)
        })
    }

    pub fn classification(&mut self, of: Type) -> Option<Expression> {
        let compared = self.compared(of).filter(|compared| compared.scalar.is_real())?;
        type Test = fn(f64) -> bool;
        let tests: [(_, Test); 3] =
            [("isnan", f64::is_nan), ("isinf", f64::is_infinite), ("isfinite", f64::is_finite)];
        let ((name, holds), a) = (self.pick(&tests), vec![self.operand(compared)]);
        let all = Expression::lanewise(of, call(name, &a), a, |lanes| {
            Some(of.truth(holds(lanes[0].real())))
        });
        Some(Expression { is_truth: !of.is_vector(), ..all? })
    }

    /// A vector's mask chooses by its top bit, and a scalar's by being other than zero (6.12.6).
    pub fn select(&mut self, of: Type) -> Option<Expression> {
        let mask = self.scalar(|own| !own.is_real() && own.bits() == of.scalar.bits());
        let arguments = [of, of, mask.by(of.lanes)].map(|own| self.operand(own));
        Expression::lanewise(of, call("select", &arguments), arguments.into(), |lanes| {
            let takes_b =
                if of.is_vector() { has_top_bit(mask, lanes[2]) } else { lanes[2].is_true() };
            Some(lanes[usize::from(takes_b)])
        })
    }

    /// `dot`, `any` and `all`.
    pub fn reduction(&mut self, of: Type) -> Option<Expression> {
        let lanes = self.pick(&[1, 2, 3, 4]);
        if of.scalar.is_real() && !of.is_vector() {
            let pair = [(); 2].map(|()| self.operand(of.scalar.by(lanes)));
            return Expression::new(of, call("dot", &pair), pair.into(), |row| {
                Some(vec![model::dot(row[0], row[1])?])
            });
        }
        (of == INT.by(1)).then_some(())?;
        let (name, a) = (self.word("any all"), vec![self.operand_among(lanes, Scalar::is_signed)]);
        Expression::new(of, call(name, &a), a, |row| {
            let count = row[0].iter().filter(|lane| lane.int() < 0).count();
            Some(vec![of.truth(if name == "any" { count > 0 } else { count == lanes })])
        })
    }

    pub fn shuffle(&mut self, of: Type) -> Option<Expression> {
        let from = of.scalar.by(self.vector_lanes());
        (of.is_vector() && of.lanes != 3 && from.lanes != 3).then_some(())?;
        let (name, count) = self.pick(&[("shuffle", 1), ("shuffle2", 2)]);
        let mut arguments = Vec::from_iter((0..count).map(|_| self.operand(from)));
        arguments.push(self.operand(Scalar::Unsigned(of.scalar.bits()).by(of.lanes)));
        Expression::new(of, call(name, &arguments), arguments, |row| {
            let all = row[..count].concat();
            Some(row[count].iter().map(|index| all[index.int() as usize % all.len()]).collect())
        })
    }

    pub fn conversion(&mut self, of: Type) -> Option<Expression> {
        let saturates = !of.scalar.is_real() && self.one_in(2);
        let rounding = self.pick(&ROUNDINGS[..if of.scalar.is_real() { 2 } else { 5 }]);
        let name = format!("convert_{of}{}{rounding}", if saturates { "_sat" } else { "" });
        let is_from_real = self.one_in(2);
        let a = vec![self.operand_among(of.lanes, |own| own.is_real() == is_from_real)];
        Expression::lanewise(of, call(&name, &a), a, |lanes| {
            model::convert(of.scalar, saturates, rounding, lanes[0])
        })
    }

    /// Where the number of lanes changes, the model takes the device to be little-endian.
    pub fn reinterpretation(&mut self, of: Type) -> Option<Expression> {
        let scalar = self.scalar(|own| match of.lanes {
            3 => own.bits() == of.scalar.bits(),
            _ => (1..=16).contains(&(of.bytes() / own.bytes())),
        });
        let lanes = if of.lanes == 3 { self.pick(&[3, 4]) } else { of.bytes() / scalar.bytes() };
        let a = vec![self.operand(scalar.by(lanes))];
        Expression::new(of, call(&format!("as_{of}"), &a), a, |row| {
            (!row[0].iter().any(|lane| lane.is_nan())).then_some(())?;
            let lanes = of.decode(&scalar.by(lanes).encode(row[0]));
            lanes.into_iter().map(|lane| model::reinterpreted(of.scalar, lane)).collect()
        })
    }

    /// Stores one vector in an array of zeros, and loads another that may overlap it.
    pub fn store_and_load(&mut self, of: Type) -> Option<Expression> {
        of.is_vector().then_some(())?;
        let (array, stored) = (self.name("array"), self.vector_lanes());
        let a = self.operand(of.scalar.by(stored));
        let [to, to_start, from, from_start] = [(); 4].map(|()| self.rng.random_range(0..2));
        let (scalar, length) = (of.scalar, 2 * stored.max(of.lanes) + 1);
        let statements = format!(
            "{scalar} {array}[{length}] = {{0}};\nvstore{stored}({}, {to}, {array} + {to_start});",
            a.text
        );
        let text = format!("vload{}({from}, {array} + {from_start})", of.lanes);
        let all = Expression::new(of, (text, POSTFIX), vec![a], |row| {
            let mut array = vec![scalar.decode(0); length];
            array[to * stored + to_start..][..stored].copy_from_slice(row[0]);
            Some(array[from * of.lanes + from_start..][..of.lanes].to_vec())
        });
        Some(all?.after(statements))
    }

    pub fn through_halves(&mut self, of: Type) -> Option<Expression> {
        (of.scalar == FLOAT).then_some(())?;
        let (array, size, rounding) = (self.name("halves"), size_suffix(of), self.pick(&ROUNDINGS));
        let aligned = if of.is_vector() && self.one_in(2) { "a" } else { "" };
        let a = self.operand_among(of.lanes, Scalar::is_real);
        let statements = format!(
            "ushort16 {array}[2];\nvstore{aligned}_half{size}{rounding}({}, 1, (half *){array});",
            a.text
        );
        let text = format!("vload{aligned}_half{size}(1, (half *){array})");
        let all = Expression::lanewise(of, (text, POSTFIX), vec![a], |lanes| {
            Some(Value::Real(model::through_half(rounding, lanes[0].real())))
        });
        Some(all?.after(statements))
    }

    /// Each work-item reads what another has written.
    pub fn through_local_memory(&mut self, of: Type) -> Option<Expression> {
        // This keeps a kernel well within 32 KiB.
        (of.bytes() <= 32).then_some(())?;
        let (tile, a, flip) =
            (self.name("tile"), self.operand(of), self.rng.random_range(1..ITEMS));
        let statements = format!(
            "local {of} {tile}[{ITEMS}];\n{tile}[id] = {};\nbarrier(CLK_LOCAL_MEM_FENCE);",
            a.text
        );
        let values = (0..ITEMS).map(|item| a.values[item ^ flip].clone()).collect();
        let read = Expression::leaf(of, format!("{tile}[id ^ {flip}]"), values);
        Some(Expression { operands: vec![a], ..read }.after(statements))
    }

    /// All work-items combine their values in one place, in an order that does not matter.
    pub fn atomic(&mut self, of: Type) -> Option<Expression> {
        (of.bytes() == 4 && !of.is_vector() && !of.scalar.is_real()).then_some(())?;
        type Combine = fn(i128, i128) -> i128;
        let operations: [(_, Combine); 7] = [
            ("add", |a, b| a + b),
            ("sub", |a, b| a - b),
            ("and", |a, b| a & b),
            ("or", |a, b| a | b),
            ("xor", |a, b| a ^ b),
            ("min", i128::min),
            ("max", i128::max),
        ];
        let ((name, combine), total, a) =
            (self.pick(&operations), self.name("total"), self.operand(of));
        let statements = format!(
            "local {of} {total};\nif (id == 0) {total} = 77;\nbarrier(CLK_LOCAL_MEM_FENCE);\n\
            atomic_{name}(&{total}, {});\nbarrier(CLK_LOCAL_MEM_FENCE);",
            a.text
        );
        let value = of.scalar.wrap(a.values.iter().map(|lanes| lanes[0].int()).fold(77, combine));
        let read = Expression::leaf(of, total, vec![vec![Value::Int(value)]; ITEMS]);
        Some(Expression { operands: vec![a], ..read }.after(statements))
    }

    /// Hides an expression in a macro or its argument, or in a field that is named like a swizzle.
    pub fn renamed(&mut self, of: Type) -> Option<Expression> {
        let (a, name, field) = (self.operand(of), self.name("macro"), self.pick(&FIELDS));
        let (statements, text, is_truth) = match self.rng.random_range(0..3) {
            0 => (format!("#define {name} ({})", a.text), name, a.is_truth),
            1 => (format!("#define {name}(a) (a)"), format!("{name}({})", a.text), a.is_truth),
            _ => {
                let name = self.name("record");
                let declaration =
                    format!("struct {name}_tag {{ {of} {field}; }};\nstruct {name}_tag {name};");
                let text = format!("{name}.{field}");
                (format!("{declaration}\n{text} = {};", a.text), text, false)
            }
        };
        let all = Expression::lanewise(of, (text, POSTFIX), vec![a], |lanes| Some(lanes[0]));
        Some(Expression { is_truth, ..all? }.after(statements))
    }
}
