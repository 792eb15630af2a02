//! Numbers in a config that are expressions over a case's keys.

use evalexpr::{
    Context, ContextWithMutableFunctions, ContextWithMutableVariables, EvalexprError, Function,
    HashMapContext, Node, Operator,
};
use serde::{Deserialize, Serialize};

use crate::{device::Element, workloads::Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Written")]
pub struct Formula(pub String);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, or an expression in quotes")]
enum Written {
    Integer(i64),
    Float(f64),
    Text(String),
}

impl From<Written> for Formula {
    fn from(written: Written) -> Self {
        Self(match written {
            Written::Integer(number) => number.to_string(),
            Written::Float(number) => format!("{number:?}"),
            Written::Text(text) => text,
        })
    }
}

#[derive(Clone, Copy)]
enum Number {
    Integer(i128),
    Float(f64),
}

/// A literal may be a 64-bit word, which the expressions' signed integers cannot hold.
fn literal(text: &str) -> Option<Number> {
    let text = text.trim();
    let hex = text.strip_prefix("0x").and_then(|digits| i128::from_str_radix(digits, 16).ok());
    hex.or(text.parse().ok()).map(Number::Integer).or(text.parse().ok().map(Number::Float))
}

/// Keeps the depth of an expression's tree within any stack.
const MAX_LENGTH: usize = 500;

type OfIntegers = fn(i64, i64) -> Option<i64>;

/// The names that formulas may use.
pub struct Variables(HashMapContext);

impl Default for Variables {
    fn default() -> Self {
        let functions: [(&str, OfIntegers); 2] = [
            ("ceil_div", |a, b| (a >= 0 && b > 0).then(|| (a as u64).div_ceil(b as u64) as i64)),
            ("power", |a, b| a.checked_pow(b.try_into().ok()?)),
        ];
        let mut context = HashMapContext::new();
        for (name, function) in functions {
            let on_pair = Function::new(move |pair| {
                let pair = pair.as_fixed_len_tuple(2)?;
                let result =
                    function(pair[0].as_int()?, pair[1].as_int()?).map(evalexpr::Value::Int);
                result
                    .ok_or_else(|| EvalexprError::CustomMessage(format!("{name} is out of range")))
            });
            let _ = context.set_function(name.into(), on_pair);
        }
        Self(context)
    }
}

impl Variables {
    pub fn set(&mut self, name: &str, value: &Value) {
        let text = value.to_string();
        let value = match literal(&text) {
            Some(Number::Integer(number)) => {
                i64::try_from(number).map_or((number as f64).into(), evalexpr::Value::Int)
            }
            Some(Number::Float(number)) => number.into(),
            None => text.into(),
        };
        let _ = self.0.set_value(name.into(), value);
    }
}

/// A power would be a float, which neither divides nor compares as an integer does.
fn with_integer_powers(mut node: Node) -> Node {
    let children = std::mem::take(node.children_mut());
    *node.children_mut() = children.into_iter().map(with_integer_powers).collect();
    if *node.operator() == Operator::Exp {
        let mut pair = node.clone();
        *pair.operator_mut() = Operator::Tuple;
        *node.operator_mut() = Operator::FunctionIdentifier { identifier: "power".into() };
        *node.children_mut() = vec![pair];
    }
    node
}

impl Formula {
    fn tree(&self) -> Result<Node, String> {
        match self.0.len() > MAX_LENGTH {
            true => Err(format!("an expression may have {MAX_LENGTH} characters")),
            false => evalexpr::build_operator_tree(&self.0)
                .map_err(|error| format!("`{}`: {error}", self.0)),
        }
        .map(with_integer_powers)
    }

    /// Whether it can be read, and uses only those names.
    pub fn check(&self, variables: &Variables) -> Result<(), String> {
        if literal(&self.0).is_some() {
            return Ok(());
        }
        match self
            .tree()?
            .iter_variable_identifiers()
            .find(|name| variables.0.get_value(name).is_none())
        {
            Some(name) => Err(format!("`{}`: `{name}` is no key or define", self.0)),
            None => Ok(()),
        }
    }

    fn evaluate(&self, variables: &Variables) -> Result<evalexpr::Value, String> {
        self.tree()?
            .eval_with_context(&variables.0)
            .map_err(|error| format!("`{}`: {error}", self.0))
    }

    pub fn holds(&self, variables: &Variables) -> Result<bool, String> {
        self.evaluate(variables)?
            .as_boolean()
            .map_err(|_| format!("`{}` is not a comparison", self.0))
    }

    fn number(&self, variables: &Variables) -> Result<Number, String> {
        if let Some(number) = literal(&self.0) {
            return Ok(number);
        }
        match self.evaluate(variables)? {
            evalexpr::Value::Int(number) => Ok(Number::Integer(number.into())),
            evalexpr::Value::Float(number) => Ok(Number::Float(number)),
            _ => Err(format!("`{}` is not a number", self.0)),
        }
    }

    /// A whole number from 1.
    pub fn size(&self, variables: &Variables) -> Result<u64, String> {
        match self.number(variables)? {
            Number::Integer(size) if (1..=u64::MAX.into()).contains(&size) => Ok(size as u64),
            _ => Err(format!("`{}` must be a whole number from 1", self.0)),
        }
    }

    /// The value's bits in that type, which must be able to hold it.
    pub fn bits(&self, element: Element, variables: &Variables) -> Result<u64, String> {
        let width = 8 * element.bytes();
        let range = if element.is_signed() {
            -(1 << (width - 1))..1 << (width - 1)
        } else {
            0..1i128 << width
        };
        let float = |number: f64| {
            if element == Element::F32 {
                (number as f32).to_bits().into()
            } else {
                number.to_bits()
            }
        };
        match self.number(variables)? {
            Number::Float(number) if element.is_float() => Ok(float(number)),
            Number::Integer(number) if element.is_float() => Ok(float(number as f64)),
            Number::Integer(number) if range.contains(&number) => Ok(number as u64),
            _ => Err(format!("`{}` does not fit the type {element}", self.0)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_have_integer_arithmetic_and_no_silent_overflow() {
        let mut variables = Variables::default();
        variables.set("items", &Value::Number(1000));
        let size = |text: &str| Formula(text.into()).size(&variables).ok();
        assert_eq!(size("2 * 2^10 + items / 64"), Some(2063));
        assert_eq!(size("ceil_div(items, 64) + max(1, 2^3 / 2)"), Some(20));
        assert_eq!(size("0xffffffff00000001"), Some(0xffff_ffff_0000_0001));
        for bad in ["items / 0", "2^64", "items - items", "1.5", "itemz", "items > 1", "(((", ""] {
            assert_eq!(size(bad), None, "{bad}");
        }
        let bits = |text: &str, element| Formula(text.into()).bits(element, &variables).ok();
        assert_eq!(bits("1.0 / 4", Element::F32), Some(0x3e80_0000));
        assert_eq!(bits("-128", Element::I8), Some(-128i64 as u64));
        assert_eq!((bits("256", Element::U8), bits("-1", Element::U32)), (None, None));
    }
}
