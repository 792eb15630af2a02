//! Seeded random kernels in the subset of `docs/cuda.md`, checked against a model of OpenCL C.
//!
//! `FIELDBENCH_TEST_DEVICE` names the device, and `FIELDBENCH_TEST_SEEDS` gives a count of seeds or
//! a range such as `100..200`.

mod expression;
mod functions;
mod generator;
mod model;
mod operators;
mod types;

use std::{env, fmt::Write, fs, ops::Range, ptr};

use expression::{Expression, ITEMS};
use generator::{ALIGNMENT, Generator};
use types::{Scalar, Value};

use super::cuda_tests::last_plans;
use crate::{
    Engine, Result,
    device::{Backend, DeviceInfo, nvrtc},
    runtime::Plan,
};

const EXPRESSIONS: usize = 64;

fn seeds() -> Range<u64> {
    let text = env::var("FIELDBENCH_TEST_SEEDS").unwrap_or("2".into());
    let (first, end) = text.split_once("..").unwrap_or(("0", &text));
    let number = |text: &str| text.parse().expect("FIELDBENCH_TEST_SEEDS is a count or a range");
    number(first)..number(end)
}

/// A seed's expressions, and the memory that they read.
fn generate(seed: u64) -> (Vec<Expression>, Vec<u8>) {
    let mut generator = Generator::new(seed);
    ((0..EXPRESSIONS).map(|_| generator.expression()).collect(), generator.memory)
}

/// A kernel that stores the value of each expression behind its inputs, in its one buffer.
struct Kernel<'a> {
    source: String,
    memory: Vec<u8>,
    /// Each expression, with where its values start.
    results: Vec<(&'a Expression, usize)>,
}

impl<'a> Kernel<'a> {
    fn new(expressions: impl IntoIterator<Item = &'a Expression>, inputs: &[u8]) -> Self {
        let mut source = String::from(
            "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#pragma OPENCL FP_CONTRACT OFF\n\
            kernel void random(global uchar *memory) {\nsize_t id = get_local_id(0);\n",
        );
        let (mut memory, mut results) = (inputs.to_vec(), Vec::new());
        for expression in expressions {
            let (Expression { of, text, .. }, statements) =
                (expression, expression.all_statements());
            let offset = memory.len().next_multiple_of(ALIGNMENT);
            memory.resize(offset + ITEMS * of.bytes(), 0xa5);
            writeln!(source, "{statements}((global {of} *)(memory + {offset}))[id] = {text};")
                .unwrap();
            results.push((expression, offset));
        }
        Self { source: source + "}\n", memory, results }
    }

    /// Takes the way of a user's config.
    fn plan(&self, device: &DeviceInfo) -> Result<Plan> {
        let folder = tempfile::tempdir().unwrap();
        let config = format!(
            "[[bench]]\nworkload = 'custom'\nsource = 'random.cl'\nkernel = 'random'\n\
            items = {ITEMS}\nwork_group_size = {ITEMS}\nargs = [{{ type = 'u8', len = {} }}]",
            self.memory.len()
        );
        fs::write(folder.path().join("random.cl"), &self.source).unwrap();
        fs::write(folder.path().join("random.toml"), config).unwrap();
        Ok(last_plans(&folder.path().join("random.toml"), device)?.remove(0))
    }

    /// The expressions whose values differ from the model's, each with the first work-item at fault.
    fn differences(&self, engine: &Engine) -> Result<Vec<(&'a Expression, String)>> {
        let plan = self.plan(engine.device())?;
        let start = plan.parts[0].bytes.start;
        let before = [&vec![0; start][..], &self.memory].concat();
        let context = engine.context().expect("the device runs kernels");
        let after = context.run_once(plan, &[&before], before.len(), &mut |_| {})?;
        let differences = self.results.iter().filter_map(|&(expression, offset)| {
            let of = expression.of;
            let all = after[start + offset..].chunks(of.bytes()).map(|bytes| of.decode(bytes));
            let (item, got) =
                (0..ITEMS).zip(all).find(|(item, got)| *got != expression.values[*item])?;
            Some((expression, describe(expression, item, &got)))
        });
        Ok(differences.collect())
    }
}

fn describe(expression: &Expression, item: usize, got: &[Value]) -> String {
    let Expression { of, text, values, operands, .. } = expression;
    let mut message = format!("`{text}` of type {of}, in work-item {item}\n");
    writeln!(message, "  is {got:?}\n  and not {:?}", values[item]).unwrap();
    for operand in operands {
        writeln!(message, "  `{}` is {:?}", operand.text, operand.values[item]).unwrap();
    }
    format!("{message}after:\n{}", expression.all_statements())
}

/// Runs the operands of each expression that differs, until it has those whose operands are right.
fn faults(engine: &Engine, expressions: &[Expression], inputs: &[u8]) -> Result<Vec<String>> {
    let (mut found, mut wrong) =
        (Vec::new(), Kernel::new(expressions, inputs).differences(engine)?);
    while !wrong.is_empty() {
        // Without operands of its own, one may read a variable that its neighbour declares.
        let operands = wrong.iter().flat_map(|(expression, _)| &expression.operands);
        let operands = Vec::from_iter(operands.filter(|operand| !operand.operands.is_empty()));
        let inner = match operands.is_empty() {
            true => Vec::new(),
            false => Kernel::new(operands, inputs).differences(engine)?,
        };
        let is_wrong =
            |operand: &Expression| inner.iter().any(|&(other, _)| ptr::eq(operand, other));
        let innermost = wrong.into_iter().filter(|(own, _)| !own.operands.iter().any(is_wrong));
        found.extend(innermost.map(|(_, message)| message));
        wrong = inner;
    }
    Ok(found)
}

fn engine() -> Engine {
    Engine::open(&env::var("FIELDBENCH_TEST_DEVICE").unwrap_or("opencl".into())).unwrap()
}

#[test]
fn the_device_agrees_with_the_model() {
    let (engine, mut count) = (engine(), 0);
    for seed in seeds() {
        let (expressions, inputs) = generate(seed);
        let found = faults(&engine, &expressions, &inputs);
        for fault in found.unwrap_or_else(|error| vec![error.to_string()]) {
            println!("seed {seed}: {fault}");
            count += 1;
        }
    }
    assert_eq!(count, 0, "faults on {engine:?}");
}

#[test]
fn their_translations_compile() {
    let failures = seeds().filter_map(|seed| {
        let (expressions, inputs) = generate(seed);
        let plan = Kernel::new(&expressions, &inputs).plan(&DeviceInfo::model_h100(Backend::Cuda));
        let compiled = plan.and_then(|plan| nvrtc::compile_all(&[&plan.programs[0]], 90).remove(0));
        compiled.err().map(|error| println!("seed {seed}: {error}"))
    });
    assert_eq!(failures.count(), 0);
}

#[test]
fn a_fault_is_traced_to_the_innermost_expression_that_has_it() {
    let mut generator = Generator::new(0);
    let of = types::INT.by(2);
    let complement = |a: Expression, operator: &str| {
        let text = (format!("{operator}{}", a.text), expression::UNARY);
        Expression::lanewise(of, text, vec![a], |lanes| model::unary("~", of.scalar, lanes[0]))
            .unwrap()
    };
    let planted = complement(complement(generator.variable(of), "+"), "~");
    let right = complement(generator.variable(of), "~");
    let found = faults(&engine(), &[right, planted], &generator.memory).unwrap();
    assert!(matches!(&found[..], [only] if only.starts_with("`+v_1` of type int2")), "{found:?}");
}

/// NVIDIA's assembler gets these wrong, unless the translation works around it.
#[test]
fn negated_narrow_lanes_keep_their_top_bits() {
    let mut generator = Generator::new(0);
    let cases = [(Scalar::Signed(8).by(16), 10), (Scalar::Unsigned(16).by(8), 0x8000)];
    let expressions = cases.map(|(of, lane)| {
        let values = vec![vec![Value::Int(lane); of.lanes]; ITEMS];
        let (a, b) = (generator.variable(of), generator.variable(of));
        let mask = generator.variable_with(of, "", values);
        let text = (format!("select({}, {}, -{})", a.text, b.text, mask.text), expression::POSTFIX);
        Expression::lanewise(of, text, vec![a, b, mask], |lanes| Some(lanes[1])).unwrap()
    });
    assert_eq!(faults(&engine(), &expressions, &generator.memory).unwrap(), [""; 0]);
}
