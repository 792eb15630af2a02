//! What OpenCL 1.2 specifies for one lane of each operator and built-in function.
//!
//! `None` stands for a result that is undefined, or that the specification leaves inexact.

use num_bigint::BigInt;

use super::types::{DOUBLE, FLOAT, Scalar, Value};

/// Unsigned integers wrap around, and signed ones must not overflow.
fn fitted(scalar: Scalar, value: i128) -> Option<Value> {
    let wrapped = scalar.wrap(value);
    (wrapped == value || !scalar.is_signed()).then_some(Value::Int(wrapped))
}

pub fn unary(operator: &str, scalar: Scalar, a: Value) -> Option<Value> {
    match (operator, a) {
        ("-", Value::Real(a)) => Some(Value::Real(-a)),
        ("-", Value::Int(a)) => fitted(scalar, -a),
        ("~", _) => Some(Value::Int(scalar.wrap(!a.int()))),
        _ => Some(a),
    }
}

/// Both operands are converted to `scalar` first, except the count of a shift (6.3).
pub fn binary(operator: &str, scalar: Scalar, a: Value, b: Value) -> Option<Value> {
    if scalar.is_real() {
        let (a, b) = (scalar.cast(a)?.real(), scalar.cast(b)?.real());
        // A double has enough digits that rounding twice does no harm.
        return scalar.round(match operator {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" if scalar == DOUBLE => a / b,
            _ => return None,
        });
    }
    let count = b.int().rem_euclid(scalar.bits().into());
    let (a, b) = (scalar.wrap(a.int()), scalar.wrap(b.int()));
    let value = match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a.wrapping_mul(b),
        "/" => a.checked_div(b)?,
        "%" => fitted(scalar, a.checked_div(b)?).map(|_| a % b)?,
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "<<" => scalar.wrap(a << count),
        _ => a >> count,
    };
    fitted(scalar, value)
}

/// The relational, equality and logical operators.
pub fn test(operator: &str, scalar: Scalar, a: Value, b: Value) -> Option<bool> {
    let order = match (scalar.cast(a)?, scalar.cast(b)?) {
        (Value::Real(a), b) => a.partial_cmp(&b.real()),
        (Value::Int(a), b) => a.partial_cmp(&b.int()),
    };
    Some(match (operator, order) {
        ("&&", _) => a.is_true() && b.is_true(),
        ("||", _) => a.is_true() || b.is_true(),
        (_, None) => operator == "!=",
        ("<", Some(order)) => order.is_lt(),
        ("<=", Some(order)) => order.is_le(),
        (">", Some(order)) => order.is_gt(),
        (">=", Some(order)) => order.is_ge(),
        (_, Some(order)) => order.is_eq() == (operator == "=="),
    })
}

fn whole(value: f64, rounding: &str) -> f64 {
    match rounding {
        "_rte" => value.round_ties_even(),
        "_rtp" => value.ceil(),
        "_rtn" => value.floor(),
        _ => value.trunc(),
    }
}

/// `convert_`, with the suffix that names its rounding (6.2.3).
pub fn convert(to: Scalar, saturates: bool, rounding: &str, a: Value) -> Option<Value> {
    let clamped = |value: i128| Some(Value::Int(value.clamp(to.min(), to.max())));
    match a {
        _ if to.is_real() => to.cast(a),
        Value::Int(a) if saturates => clamped(a),
        Value::Int(_) => to.cast(a),
        // Rust's cast saturates too, and gives 0 for a NaN.
        Value::Real(a) if saturates => clamped(whole(a, rounding) as i128),
        Value::Real(a) => to.cast(Value::Real(whole(a, rounding))),
    }
}

/// What `vload_half` reads after `vstore_half` with that rounding (6.12.7).
pub fn through_half(rounding: &str, a: f64) -> f64 {
    const MAX: f64 = 65504.0;
    if !a.is_finite() {
        return a;
    }
    let exponent = (a.to_bits() >> 52 & 0x7ff) as i32 - 1023;
    let unit = 2f64.powi(exponent.clamp(-14, 15) - 10);
    let rounded = whole(a / unit, if rounding.is_empty() { "_rte" } else { rounding }) * unit;
    match (rounding, a > 0.0) {
        _ if rounded.abs() <= MAX => rounded,
        ("_rtz", _) | ("_rtp", false) | ("_rtn", true) => MAX.copysign(a),
        _ => f64::INFINITY.copysign(a),
    }
}

/// A value that was read from bits, if a device must keep all of them.
pub fn reinterpreted(scalar: Scalar, value: Value) -> Option<Value> {
    scalar.cast(value).filter(|value| !value.is_nan())
}

/// A built-in function whose arguments have the element type `scalar`.
pub fn function(name: &str, scalar: Scalar, arguments: &[Value]) -> Option<Value> {
    let three = [0, 1, 2].map(|index| arguments[index.min(arguments.len() - 1)]);
    if name == "bitselect" {
        let [a, b, mask] = three.map(|lane| (!lane.is_nan()).then(|| scalar.encode(lane)));
        return reinterpreted(scalar, scalar.decode(a? & !mask? | b? & mask?));
    }
    match scalar.is_real() {
        true if name == "ldexp" => {
            let exponent =
                i32::try_from(three[1].int()).ok().filter(|n| (-999..999).contains(n))?;
            scalar.round(three[0].real() * 2f64.powi(exponent))
        }
        true => scalar.round(real_function(name, scalar, three.map(Value::real))?),
        false => integer_function(name, scalar, three.map(Value::int)).map(Value::Int),
    }
}

/// Section 6.12.3.
fn integer_function(name: &str, scalar: Scalar, [a, b, c]: [i128; 3]) -> Option<i128> {
    let (bits, least, most) = (scalar.bits(), scalar.min(), scalar.max());
    let (plain, turn) = (Scalar::Unsigned(bits).wrap(a), b.rem_euclid(bits.into()) as u32);
    let product = || BigInt::from(a) * b;
    let high = || i128::try_from(product() >> bits).unwrap();
    let short = |factor: i128| (least >> 8..=most >> 8).contains(&factor).then_some(factor);
    Some(match name {
        "abs" => a.abs(),
        "abs_diff" => (a - b).abs(),
        "add_sat" => (a + b).clamp(least, most),
        "sub_sat" => (a - b).clamp(least, most),
        "hadd" => (a + b) >> 1,
        "rhadd" => (a + b + 1) >> 1,
        "min" => a.min(b),
        "max" => a.max(b),
        "clamp" => (b <= c).then(|| a.clamp(b, c))?,
        "clz" => (plain.leading_zeros() - (128 - bits)).into(),
        "popcount" => plain.count_ones().into(),
        "mul_hi" => high(),
        "mad_hi" => fitted(scalar, high() + c)?.int(),
        "mad_sat" => (product() + c).clamp(least.into(), most.into()).try_into().unwrap(),
        "rotate" => scalar.wrap(plain << turn | plain >> (bits - turn)),
        "mul24" => fitted(scalar, short(a)? * short(b)?)?.int(),
        "mad24" => fitted(scalar, fitted(scalar, short(a)? * short(b)?)?.int() + c)?.int(),
        "upsample" => a << bits | b,
        _ => panic!("the model lacks {name}"),
    })
}

/// Those of sections 6.12.2 and 6.12.4 that 7.4 requires to be correctly rounded.
fn real_function(name: &str, scalar: Scalar, [a, b, c]: [f64; 3]) -> Option<f64> {
    let fused = match scalar {
        FLOAT => (a as f32).mul_add(b as f32, c as f32).into(),
        _ => a.mul_add(b, c),
    };
    let are_finite = [a, b, c].iter().all(|value| value.is_finite());
    // Either of two zeros may count as the lesser.
    let has_order = a != b || a.to_bits() == b.to_bits();
    Some(match name {
        "fabs" => a.abs(),
        "floor" => a.floor(),
        "ceil" => a.ceil(),
        "trunc" => a.trunc(),
        "rint" => a.round_ties_even(),
        "round" => a.round(),
        "sqrt" => (scalar == DOUBLE).then(|| a.sqrt())?,
        "copysign" => (!b.is_nan()).then(|| a.copysign(b))?,
        "fmod" => a % b,
        "fdim" if a <= b => 0.0,
        "fdim" => a - b,
        "fma" => fused,
        "mad" => {
            let apart = scalar.round(scalar.round(a * b)?.real() + c)?;
            (are_finite && apart == Value::Real(fused)).then_some(fused)?
        }
        "fmin" => has_order.then(|| a.min(b))?,
        "fmax" => has_order.then(|| a.max(b))?,
        "min" => (has_order && are_finite).then(|| a.min(b))?,
        "max" => (has_order && are_finite).then(|| a.max(b))?,
        "clamp" => (b < c && has_order && (a != 0.0 || c != 0.0)).then(|| a.max(b).min(c))?,
        _ => panic!("the model lacks {name}"),
    })
}

/// Only eighths of a few digits are taken, whose sum is exact in any order.
pub fn dot(a: &[Value], b: &[Value]) -> Option<Value> {
    let is_short = |lane: &Value| lane.real().abs() < 128.0 && (lane.real() * 8.0).fract() == 0.0;
    let sum: f64 = a.iter().zip(b).map(|(a, b)| a.real() * b.real()).sum();
    (a.iter().chain(b).all(is_short) && sum != 0.0).then_some(Value::Real(sum))
}
