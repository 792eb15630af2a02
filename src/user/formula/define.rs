//! A define's value, which must be the same to the kernel and to expressions.

use num_bigint::BigInt;
use num_traits::ToPrimitive;

use super::{Formula, Variables, scalar::Scalar, syntax, syntax::Token};
use crate::{runtime::Value, user::kernel_text::is_identifier};

impl Formula {
    /// What the kernel gets for a define. A constant expression is worked out, since C takes `2^4`
    /// for 6 and expands `1+2` without brackets. Anything else is left to the compiler.
    pub fn macro_text(text: &str) -> Result<String, String> {
        let Some(value) = constant(text) else { return Ok(text.into()) };
        match value.map_err(|cause| format!("`{text}`: {cause}"))? {
            Scalar::Integer(number) => match (number.to_i64(), number.to_u64()) {
                (Some(signed), _) => Ok(signed.to_string()),
                // In C a decimal literal this large has no type, but a hex literal is unsigned.
                (_, Some(unsigned)) => Ok(format!("{unsigned:#x}")),
                _ if number.to_string() == text => Ok(text.into()),
                _ => Err(format!("`{text}` is {number}, which does not fit 64 bits")),
            },
            other => Ok(other.to_string()),
        }
    }

    /// The value of a define that is an expression of just these variables. One with `^` is left to the
    /// compiler, to which that is exclusive or.
    pub fn dependent_macro(text: &str, variables: &Variables) -> Option<Value> {
        let formula = Self(text.into());
        formula.parsed().ok().filter(|parsed| !parsed.names.is_empty() && !text.contains('^'))?;
        let text = formula.check(variables).and_then(|()| formula.text(variables)).ok()?;
        Some(text.parse().map_or(Value::Text(text), Value::Number))
    }
}

/// The value of a text that is an expression of ours with no variables, and is not plainly C.
fn constant(text: &str) -> Option<Result<Scalar, String>> {
    let tokens = syntax::tokens(text).ok()?;
    let has = |test: fn(Token, &str) -> bool| tokens.iter().any(|&(token, text)| test(token, text));
    let has_hex = has(|token, text| token == Token::Integer && text.contains(['x', 'X']));
    let has_float = has(|token, _| token == Token::Float);
    let has_power = has(|_, text| text == "^" || text == "**");
    let is_literal = matches!(tokens[..], [_] | [(_, "-" | "+"), _]);
    let has_c_token = has(|token, text| match token {
        Token::Integer => text.starts_with('0') && text[1..].starts_with(char::is_numeric),
        Token::Word => !["min", "max", "ceil_div", "True", "False"].contains(&text),
        _ => token == Token::Quoted,
    });
    // Hex is left to the compiler: its type may be unsigned where the decimal's is not, and a `^`
    // beside it means exclusive or.
    if has_c_token || is_literal && has_float || has_hex && !text.contains("**") {
        return None;
    }
    let parsed = syntax::parse(text).ok().filter(|parsed| parsed.names.is_empty())?;
    // C has a value for `1.0/0.0`.
    Some(parsed.tree.evaluate(&Variables::default()))
        .filter(|value| value.is_ok() || has_power || !has_float)
}

/// What expressions see in a define.
pub fn value(text: &str) -> Scalar {
    let text = text.trim();
    let known = c_constant(text).or_else(|| constant(text)?.ok());
    known.unwrap_or_else(|| {
        let is_limit = text.ends_with("_MAX") || text.ends_with("_MIN");
        match text.is_empty() || is_identifier(text) && !is_limit {
            true => Scalar::Word(text.into()),
            false => Scalar::Source(text.into()),
        }
    })
}

/// A literal, or a shift of one such as `(1u << 3)`.
fn c_constant(text: &str) -> Option<Scalar> {
    let text = text.strip_circumfix('(', ')').unwrap_or(text).trim();
    if let Some((number, shift)) = text.split_once("<<") {
        let (number, suffix) = c_integer(number.trim())?;
        let width = if suffix.contains('l') { 64 } else { 32 } - u8::from(!suffix.contains('u'));
        let shifted = number << c_integer(shift.trim())?.0.to_u8()?;
        return (shifted.bits() <= width.into()).then_some(Scalar::Integer(shifted));
    }
    let magnitude = text.strip_prefix(['-', '+']).unwrap_or(text);
    match c_integer(magnitude) {
        Some((number, _)) if !text.starts_with('-') => Some(Scalar::Integer(number)),
        // The negative of an unsigned number wraps, and long hex is unsigned without a suffix.
        Some((number, suffix)) => {
            let is_signed =
                !suffix.contains('u') && (number.bits() < 32 || !text.starts_with("-0"));
            is_signed.then(|| Scalar::Integer(-number))
        }
        None => {
            let float = || text.strip_suffix(['f', 'F'])?.parse::<f32>().ok().map(f64::from);
            let number = text.parse().ok().or_else(float).map(Scalar::Float);
            number.or(text.parse().ok().map(Scalar::Boolean))
        }
    }
}

/// The value, and the suffix in lower case.
fn c_integer(text: &str) -> Option<(BigInt, String)> {
    let mut text = Some(text).filter(|text| text.len() <= syntax::MAX_LENGTH)?.to_lowercase();
    let suffix = text.split_off(text.trim_end_matches(['u', 'l']).len());
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x', digits @ ..] => (digits, 16),
        [b'0', b'b', digits @ ..] => (digits, 2),
        digits @ [b'0', ..] => (digits, 8),
        digits => (digits, 10),
    };
    let number = BigInt::parse_bytes(digits, radix);
    Some((number.filter(|_| digits.iter().all(u8::is_ascii_hexdigit))?, suffix))
}
