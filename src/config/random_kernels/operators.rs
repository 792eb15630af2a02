//! The forms that are operators, swizzles and vector literals.

use rand::{RngExt, seq::index};

use super::{
    expression::{ASSIGNMENT, CONDITIONAL, Expression, POSTFIX, UNARY, call, infix},
    generator::{FIELDS, Generator},
    model,
    types::{INT, SCALARS, Scalar, Type, Value},
};

fn is_integer(scalar: Scalar) -> bool {
    !scalar.is_real()
}

fn is_shift(operator: &str) -> bool {
    ["<<", ">>"].contains(&operator)
}

fn prefix(operator: &str, a: &Expression) -> (String, u8) {
    let operand = a.at_least(UNARY);
    let space = if operand.starts_with(operator) { " " } else { "" };
    (format!("{operator}{space}{operand}"), UNARY)
}

/// The type in which a binary operator works.
fn working_type(operator: &str, a: Type, b: Type) -> Scalar {
    match () {
        () if a.is_vector() => a.scalar,
        () if b.is_vector() => b.scalar,
        () if is_shift(operator) => a.scalar.promoted(),
        () => a.scalar.common(b.scalar),
    }
}

impl Generator {
    /// An operand that has this type once it is promoted.
    fn promoting_to(&mut self, of: Type) -> Option<Expression> {
        match of.is_vector() {
            true => Some(self.operand(of)),
            false => (of.scalar.promoted() == of.scalar)
                .then(|| self.operand_among(1, |own| own.promoted() == of.scalar)),
        }
    }

    /// An operand that the usual conversions bring to this type. Beside a vector it may be a scalar
    /// of no greater rank.
    fn converting_to(&mut self, of: Type) -> Expression {
        let rank = |scalar| SCALARS.iter().position(|&own| own == scalar);
        match of.is_vector() && !self.one_in(3) {
            true => self.operand(of),
            false => self.operand_among(1, |own| rank(own) <= rank(of.scalar)),
        }
    }

    fn pair(&mut self, of: Type) -> Option<[Expression; 2]> {
        let (a, b) = (self.promoting_to(of)?, self.converting_to(of));
        Some(if self.one_in(2) { [a, b] } else { [b, a] })
    }

    fn count(&mut self, of: Type) -> Expression {
        match of.is_vector() && self.one_in(2) {
            true => self.operand(of),
            false => self.operand_among(1, is_integer),
        }
    }

    fn operator(&mut self, of: Type) -> &'static str {
        self.word(if of.scalar.is_real() { "+ - * /" } else { "+ - * / % & | ^ << << >> >>" })
    }

    pub fn unary(&mut self, of: Type) -> Option<Expression> {
        let operator = self.word(if of.scalar.is_real() { "+ -" } else { "+ - - ~ ~" });
        let a = self.promoting_to(of)?;
        Expression::lanewise(of, prefix(operator, &a), vec![a], |lanes| {
            model::unary(operator, of.scalar, lanes[0])
        })
    }

    pub fn binary(&mut self, of: Type) -> Option<Expression> {
        let operator = self.operator(of);
        let [a, b] = match is_shift(operator) {
            true => [self.promoting_to(of)?, self.count(of)],
            false => self.pair(of)?,
        };
        Expression::lanewise(of, infix(&a, operator, &b), vec![a, b], |lanes| {
            model::binary(operator, of.scalar, lanes[0], lanes[1])
        })
    }

    /// A type whose comparisons give this one.
    pub fn compared(&mut self, of: Type) -> Option<Type> {
        let fits = |own: Scalar| own.by(of.lanes).of_comparison() == of;
        fits(of.scalar).then(|| self.scalar(fits).by(of.lanes))
    }

    pub fn comparison(&mut self, of: Type) -> Option<Expression> {
        let (operator, compared) = (self.word("< <= > >= == != && ||"), self.compared(of)?);
        let [a, b] = self.pair(compared)?;
        let all = Expression::lanewise(of, infix(&a, operator, &b), vec![a, b], |lanes| {
            Some(of.truth(model::test(operator, compared.scalar, lanes[0], lanes[1])?))
        });
        Some(Expression { is_truth: !of.is_vector(), ..all? })
    }

    pub fn negation(&mut self, of: Type) -> Option<Expression> {
        let compared = self.compared(of)?;
        let a = self.operand(compared);
        let all = Expression::lanewise(of, prefix("!", &a), vec![a], |lanes| {
            Some(of.truth(!lanes[0].is_true()))
        });
        Some(Expression { is_truth: !of.is_vector(), ..all? })
    }

    pub fn conditional(&mut self, of: Type) -> Option<Expression> {
        let [a, b] = match of.is_vector() {
            true => [self.operand(of), self.converting_to(of).without_truth()],
            false => self.pair(of)?,
        };
        let test = self.operand_among(1, is_integer);
        let (condition, last) = (test.at_least(CONDITIONAL + 1), b.at_least(CONDITIONAL));
        let text = format!("{condition} ? {} : {last}", a.text);
        Expression::lanewise(of, (text, CONDITIONAL), vec![test, a, b], |lanes| {
            of.scalar.cast(if lanes[0].is_true() { lanes[1] } else { lanes[2] })
        })
    }

    /// The type's own name, or another with the line that declares it.
    fn spelling(&mut self, of: Type) -> (String, String) {
        let name = self.name("type");
        match self.rng.random_range(0..8) {
            0 => (format!("typedef {of} {name};"), name),
            1 => (format!("#define {name} {of}"), name),
            _ => (String::new(), of.to_string()),
        }
    }

    pub fn cast(&mut self, of: Type) -> Option<Expression> {
        let (mut a, (declaration, name)) = (self.operand_among(1, |_| true), self.spelling(of));
        if of.is_vector() {
            a = a.without_truth();
        }
        // Compilers disagree on whether `(int2)(a).x` starts with a literal.
        let is_unclear = of.is_vector() && a.precedence == POSTFIX && a.text.contains('.');
        let operand = a.at_least(if is_unclear { POSTFIX + 1 } else { UNARY });
        let text = (format!("({name}){operand}"), UNARY);
        let all = Expression::lanewise(of, text, vec![a], |lanes| of.scalar.cast(lanes[0]));
        Some(all?.after(declaration))
    }

    pub fn vector_literal(&mut self, of: Type) -> Option<Expression> {
        of.is_vector().then_some(())?;
        let (mut parts, mut left) = (Vec::new(), of.lanes);
        while left > 0 {
            let fitting = [1, 1, 2, 3, 4, 8].into_iter().filter(|&n| n <= left && n < of.lanes);
            let lanes = self.pick(&Vec::from_iter(fitting));
            let is_free = lanes == 1 && self.one_in(4);
            parts.push(self.operand_among(lanes, |own| is_free || own == of.scalar));
            left -= lanes;
        }
        let (declaration, name) = self.spelling(of);
        let all = Expression::new(of, call(&format!("({name})"), &parts), parts, |row| {
            row.concat().into_iter().map(|lane| of.scalar.cast(lane)).collect()
        });
        Some(all?.after(declaration))
    }

    /// The name and the lanes of a swizzle that takes `count` of `from` lanes.
    fn components(&mut self, from: usize, count: usize, may_repeat: bool) -> (String, Vec<usize>) {
        if from == 2 * count && self.one_in(2) {
            let (name, first, step) =
                self.pick(&[("lo", 0, 1), ("hi", count, 1), ("even", 0, 2), ("odd", 1, 2)]);
            return (name.into(), (first..).step_by(step).take(count).collect());
        }
        let lanes = match may_repeat {
            true => (0..count).map(|_| self.rng.random_range(0..from)).collect(),
            false => index::sample(&mut self.rng, from, count).into_vec(),
        };
        let styles = [("s", "0123456789abcdef"), ("S", "0123456789ABCDEF"), ("", "xyzw")];
        let (start, letters) = self.pick(&styles[..if from.max(count) > 4 { 2 } else { 3 }]);
        let name = String::from_iter(lanes.iter().map(|&lane| &letters[lane..=lane]));
        (format!("{start}{name}"), lanes)
    }

    pub fn swizzle(&mut self, of: Type) -> Option<Expression> {
        let from = self.vector_lanes();
        let a = self.operand(of.scalar.by(from));
        let (name, lanes) = self.components(from, of.lanes, true);
        // Only a variable's declaration is sure to tell a swizzle from a field.
        (a.operands.is_empty() || !FIELDS.contains(&&*name)).then_some(())?;
        let text = (format!("{}.{name}", a.at_least(POSTFIX)), POSTFIX);
        Expression::new(of, text, vec![a], |row| Some(lanes.iter().map(|&i| row[0][i]).collect()))
    }

    /// Writes to a variable through up to two swizzles. The result is either the variable, or the
    /// value of the assignment.
    pub fn assignment(&mut self, of: Type) -> Option<Expression> {
        let gives_variable = self.one_in(2);
        let whole = if gives_variable || self.one_in(2) { of.lanes } else { self.vector_lanes() };
        let (whole, values) = (of.scalar.by(whole), self.values(of.scalar.by(whole)));
        let variable = self.variable_with(whole, "", values);
        let (mut place, mut lanes) = (variable.text.clone(), Vec::from_iter(0..whole.lanes));
        for is_last in [false, true] {
            let count =
                if is_last && !gives_variable { of.lanes } else { self.pick(&[1, 2, 3, 4, 8]) };
            if lanes.len() > 1 && count <= lanes.len() {
                let (name, chosen) = self.components(lanes.len(), count, false);
                (place, lanes) =
                    (format!("{place}.{name}"), chosen.iter().map(|&i| lanes[i]).collect());
            }
        }
        let target = of.scalar.by(lanes.len());
        (gives_variable || target == of).then_some(())?;

        let operator = if self.one_in(3) { "" } else { self.operator(target) };
        let is_step = ["+", "-"].contains(&operator) && is_integer(of.scalar) && self.one_in(2);
        let is_postfix = is_step && self.one_in(2);
        let b = match operator {
            _ if is_step => {
                Expression::leaf(INT.by(1), "1".into(), vec![vec![Value::Int(1)]; super::ITEMS])
            }
            // The lanes that are read may be among those that are written.
            _ if whole.is_vector() && self.one_in(4) => {
                let (name, read) = self.components(whole.lanes, target.lanes, true);
                let values =
                    variable.values.iter().map(|own| read.iter().map(|&i| own[i]).collect());
                Expression::leaf(target, format!("{}.{name}", variable.text), values.collect())
            }
            "<<" | ">>" => self.count(target),
            "" | "+" | "-" | "*" | "/" if !target.is_vector() => self.operand_among(1, |_| true),
            _ if !target.is_vector() => self.operand_among(1, is_integer),
            _ => self.converting_to(target).without_truth(),
        };
        let text = match is_step {
            true if is_postfix => (format!("{place}{operator}{operator}"), POSTFIX),
            true => (format!("{operator}{operator}{place}"), UNARY),
            false => (format!("{place} {operator}= {}", b.text), ASSIGNMENT),
        };
        let (text, statement) = match gives_variable {
            true => ((variable.text.clone(), POSTFIX), format!("{};", text.0)),
            false => (text, String::new()),
        };
        let scalar = working_type(operator, target, b.of);
        let all = Expression::new(of, text, vec![variable, b], |row| {
            let mut after = row[0].to_vec();
            for (&lane, &b) in lanes.iter().zip(row[1].iter().cycle()) {
                let is_plain = operator.is_empty();
                let value =
                    if is_plain { b } else { model::binary(operator, scalar, after[lane], b)? };
                after[lane] = of.scalar.cast(value)?;
            }
            let seen = if is_postfix { row[0] } else { &after };
            let written = lanes.iter().map(|&lane| seen[lane]).collect();
            Some(if gives_variable { after } else { written })
        });
        Some(all?.after(statement))
    }

    /// Shows the type of an expression, which its value may not.
    pub fn size(&mut self, of: Type) -> Option<Expression> {
        (of == Scalar::Unsigned(64).by(1)).then_some(())?;
        let lanes = self.pick(&[1, 1, 3, 4]);
        let a = self.operand_among(lanes, |_| true);
        // On CUDA it takes no swizzle and no byte with a comparison, which a macro could hide.
        let is_byte = a.is_truth || a.of.bytes() == 1 && !a.operands.is_empty();
        (!is_byte && !a.text.contains('.') && !a.text.contains("macro")).then_some(())?;
        let (size, a) = (Value::Int(a.of.bytes() as i128), vec![a]);
        Expression::new(of, call("sizeof", &a), a, |_| Some(vec![size]))
    }
}
