//! An expression's text, together with its value in each work-item.

use super::types::{Type, Value};

/// The work-items of the one group that is launched.
pub const ITEMS: usize = 32;

/// Precedences. The binary operators lie between `CONDITIONAL` and `UNARY`.
pub const ASSIGNMENT: u8 = 1;
pub const CONDITIONAL: u8 = 2;
pub const UNARY: u8 = 13;
pub const POSTFIX: u8 = 14;

pub fn precedence(operator: &str) -> u8 {
    let levels = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"];
    let level = levels.iter().position(|level| level.split(' ').any(|own| own == operator));
    CONDITIONAL + 1 + level.unwrap() as u8
}

#[derive(Clone)]
pub struct Expression {
    /// The statements that it needs, after those of its operands. No two declare the same name.
    pub statements: String,
    pub text: String,
    pub precedence: u8,
    pub of: Type,
    /// The lanes of each work-item.
    pub values: Vec<Vec<Value>>,
    pub operands: Vec<Expression>,
    /// It is a `bool` in C++, which a vector does not take without a cast.
    pub is_truth: bool,
}

impl Expression {
    pub fn leaf(of: Type, text: String, values: Vec<Vec<Value>>) -> Self {
        let (statements, operands, is_truth) = Default::default();
        Self { statements, text, precedence: POSTFIX, of, values, operands, is_truth }
    }

    /// `model` gets one work-item's operands, and must be defined for every work-item.
    pub fn new(
        of: Type,
        (text, precedence): (String, u8),
        operands: Vec<Self>,
        model: impl Fn(&[&[Value]]) -> Option<Vec<Value>>,
    ) -> Option<Self> {
        let row = |item: usize| Vec::from_iter(operands.iter().map(|own| &own.values[item][..]));
        let values = (0..ITEMS).map(|item| model(&row(item))).collect::<Option<_>>()?;
        Some(Self { precedence, operands, ..Self::leaf(of, text, values) })
    }

    /// As `new`, for a model of one lane. A scalar operand goes to every lane.
    pub fn lanewise(
        of: Type,
        text: (String, u8),
        operands: Vec<Self>,
        model: impl Fn(&[Value]) -> Option<Value>,
    ) -> Option<Self> {
        Self::new(of, text, operands, |row| {
            let lane = |lane: usize| Vec::from_iter(row.iter().map(|own| own[lane % own.len()]));
            (0..of.lanes).map(|index| model(&lane(index))).collect()
        })
    }

    pub fn after(self, statements: String) -> Self {
        Self {
            statements: if statements.is_empty() { statements } else { statements + "\n" },
            ..self
        }
    }

    pub fn all_statements(&self) -> String {
        String::from_iter(self.operands.iter().map(Self::all_statements)) + &self.statements
    }

    /// Has parentheses only where they are needed, since the translation works on the text.
    pub fn at_least(&self, precedence: u8) -> String {
        if self.precedence < precedence { format!("({})", self.text) } else { self.text.clone() }
    }

    /// The same value, in a form that can be assigned to a vector on CUDA.
    pub fn without_truth(self) -> Self {
        if !self.is_truth {
            return self;
        }
        let text = format!("(int){}", self.at_least(UNARY));
        Self { text, precedence: UNARY, is_truth: false, ..self }
    }
}

pub fn call(name: &str, arguments: &[Expression]) -> (String, u8) {
    let texts = Vec::from_iter(arguments.iter().map(|argument| &*argument.text));
    (format!("{name}({})", texts.join(", ")), POSTFIX)
}

pub fn infix(a: &Expression, operator: &str, b: &Expression) -> (String, u8) {
    let level = precedence(operator);
    // New versions of clang refuse `a < b < c`.
    let left = a.at_least(level + u8::from(level == precedence("<")));
    (format!("{left} {operator} {}", b.at_least(level + 1)), level)
}
