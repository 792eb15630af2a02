//! Feeds arbitrary bytes to each of our parsers, and to the code that takes its result. A fault is a panic.
//!
//! The targets in `fuzz/` and the seeded tests here both call these functions. None of them starts a
//! program or a kernel, and they write only to a temporary folder.

use std::{fs, io, path::Path, sync::LazyLock, thread};

use clap::ValueEnum;
use serde_json::json;
use tempfile::TempDir;

use crate::{
    Engine, Result,
    case::{Job, Records},
    cli::compute::single_case,
    config::{Config, Override},
    curve::{Fr, Opening},
    device::{Backend, DeviceInfo, Element, Signature},
    report::{History, Ranking, Style, device_lines, gate, html_report, problem_table},
    results::{Format, RunFolder, merge},
    runtime::{Key, Operation, Settings, Value},
    user::{Formula, Variables, kernel_text},
    zkmatmul::{self, Blinding, Commitment, Factor, Proof, Shape},
};

/// Larger matrices and longer chains are valid, and would take all of the fuzzer's time.
const MAX_CASES: usize = 10_000;
const MAX_CHAIN: u64 = 4;

/// A folder with a file for each name. A NUL ends each file but the last.
fn folder_of(names: &[&str], bytes: &[u8]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, contents) in names.iter().zip(bytes.splitn(names.len(), |&byte| byte == 0)) {
        fs::write(folder.path().join(name), contents).unwrap();
    }
    folder
}

fn overrides<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<Override> {
    texts.flat_map(str::parse).collect()
}

fn require_message(outcome: Result<()>) {
    assert!(outcome.map_or_else(|error| !error.to_string().is_empty(), |()| true));
}

/// A config, `kernel.cl`, values for `--set` with one on each line, and `data.npy`.
pub fn config(bytes: &[u8]) {
    let folder = folder_of(&["bench.toml", "kernel.cl", "sets", "data.npy"], bytes);
    require_message(plan_first_cases(folder.path()));
}

fn plan_first_cases(folder: &Path) -> Result<()> {
    let mut config = Config::load(&folder.join("bench.toml"))?;
    config
        .apply(&overrides(fs::read_to_string(folder.join("sets")).unwrap_or_default().lines()))?;
    // A run folder holds this text, and `--resume` reads it.
    let _: toml::Table = config.to_toml().parse().expect("a config is written as TOML");
    let axes = config.benches.iter().map(|bench| bench.tables().flat_map(|table| &table.axes));
    let mut cases = axes.map(|axes| axes.map(|(_, values)| values.len().max(1)));
    if cases.any(|lengths| lengths.fold(1, usize::saturating_mul) > MAX_CASES) {
        return Ok(());
    }
    let devices = [Backend::Cuda, Backend::OpenCl].map(DeviceInfo::model_h100);
    for (cases, card) in
        config.problems()?.iter().flat_map(|own| [own; 2].into_iter().zip(&devices)).take(4)
    {
        for tuning in cases.tunings_on(card).take(2) {
            let tuning = tuning?;
            let subject = cases.subject(&tuning.variant);
            let problem: Box<dyn Operation> = subject.problem_for(&cases.settings, &tuning)?;
            let plan = problem.fitting_plan(&tuning, card)?;
            plan.programs.iter().for_each(|program| _ = program.source(card.id.backend));
        }
    }
    Ok(())
}

/// An expression, and on the following lines the values of the defines `a`, `b` and `c`.
pub fn expression(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let evaluate = || {
        let mut lines = text.lines().map(String::from);
        let formula = Formula(lines.next().unwrap_or_default());
        let mut variables = Variables::default();
        variables.set("items", &Value::Number(1 << 20));
        for (name, value) in ["a", "b", "c"].into_iter().zip(lines) {
            variables.set(name, &Value::Text(value));
        }
        let _ = (formula.holds(&variables), formula.size(&variables));
        let _ = (formula.amount(&variables), formula.text(&variables));
        for element in [Element::I8, Element::U64, Element::F16, Element::F64] {
            let _ = formula.bits(element, &variables);
        }
    };
    // A thread keeps all that it has parsed, so each input gets its own.
    thread::scope(|scope| _ = scope.spawn(evaluate));
}

/// A line with a workload and its values for `--set`, and then the records.
pub fn compute(bytes: &[u8]) {
    let mut parts = bytes.splitn(2, |&byte| byte == b'\n');
    let [arguments, input] = [(); 2].map(|()| parts.next().unwrap_or_default());
    require_message(solve(&String::from_utf8_lossy(arguments), input));
}

fn solve(arguments: &str, input: &[u8]) -> Result<()> {
    let mut words = arguments.split(' ');
    let workload = words.next().unwrap_or_default();
    let (problem, tuning) = single_case(workload, &overrides(words), false)?;
    if problem.settings.parse::<u64>("chain").is_ok_and(|chain| chain > MAX_CHAIN) {
        return Ok(());
    }
    let engine = &Engine::open("cpu")?.with_tuning(tuning);
    let (settings, records) = (&problem.settings, Records::new("input", input));
    problem.workload.compute(Job { engine, settings, records, out: &mut io::sink() })
}

/// OpenCL C, in which `k` may be a kernel.
pub fn translation(bytes: &[u8]) {
    let text = &String::from_utf8_lossy(bytes);
    let signature = Signature { kernels: vec!["k".into()], parameters: Vec::new() };
    require_message(kernel_text::opencl_to_cuda(text, &signature).map(drop));
    kernel_text::forbids_contraction(text);
    kernel_text::group_attribute(text, "k", &Settings::default());
}

/// `run.json`, `records.jsonl` and `config.toml`.
pub fn run_folder(bytes: &[u8]) {
    static OTHER: LazyLock<RunFolder> = LazyLock::new(|| {
        RunFolder::open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format_1")).unwrap()
    });
    let folder = folder_of(&["run.json", "records.jsonl", "config.toml"], bytes);
    let path = folder.path();
    match RunFolder::open(path) {
        Ok(run) => {
            require_message(merge(&[path.into()], &path.join("merged")).map(drop));
            make_views(run, &OTHER);
        }
        Err(error) => assert!(error.to_string().contains(path.to_str().unwrap())),
    }
}

fn make_views(run: RunFolder, other: &RunFolder) {
    device_lines(&run.description);
    for records in run.records.chunks(3) {
        problem_table(&run.description, records, Style::Plain);
    }
    for &format in Format::value_variants() {
        let _ = run.export(format, &mut io::sink());
    }
    let _ = Ranking::of(&run, Key::GROUP_SIZE).map(|own| (own.text(), own.markdown(), own.json()));
    for [old, new] in [[&run, &run], [other, &run], [&run, other]] {
        let _ = gate(old, new, 0.05).map(|own| (own.text(), own.markdown(), json!(own)));
    }
    let runs = [("old".into(), other.clone()), ("new".into(), run)];
    let history = History::of(&runs, 0.05);
    let _ = (history.text(), history.markdown());
    assert!(html_report(&runs).contains("</script>"));
}

/// Four bytes, and then two commitments and a proof. The four are the sides of their shape, and they also
/// choose where to write the rest over a true proof.
pub fn proof(bytes: &[u8]) {
    let Some((&start, rest)) = bytes.split_first_chunk::<4>() else { return };
    let _ = Opening::from_bytes(rest);
    let [batch, m, n, k] = start.map(|side| usize::from(side % 32));
    if let Ok(shape) = Shape::new(batch, m, n, k) {
        require_message(read_and_verify(shape, rest, &vec![Fr::from(0); shape.sizes()[2]]));
    }

    static TRUE_PROOFS: LazyLock<(Shape, Vec<Fr>, [Vec<u8>; 2])> =
        LazyLock::new(|| true_proofs().unwrap());
    let (shape, c, proofs) = &*TRUE_PROOFS;
    let right = &proofs[usize::from(start[0] % 2)];
    let place = usize::from(u16::from_le_bytes([start[1], start[2]])) % right.len();
    let mut changed = right.clone();
    changed[place..].iter_mut().zip(rest).for_each(|(old, new)| *old = *new);
    assert_eq!(read_and_verify(*shape, &changed, c).is_ok(), changed == *right);
}

/// A shape, C, and the bytes of a proof of each kind after their commitments.
fn true_proofs() -> Result<(Shape, Vec<Fr>, [Vec<u8>; 2])> {
    let (engine, shape) = (Engine::open("cpu")?, Shape::new(2, 1, 2, 1)?);
    let [a, b] = [[2, -3, 5, 7], [11, 13, -17, 19]].map(|tensor| tensor.map(Fr::from));
    let c = zkmatmul::product(shape, &a, &b)?;
    let hiding = zkmatmul::prove(&engine, shape, &a, &b, &c, [Blinding::Fresh; 2])?;
    let plain = zkmatmul::prove_non_hiding(&engine, shape, &a, &b, &c)?;
    Ok((shape, c, [(hiding.commitments, hiding.proof), plain].map(|own| to_bytes(&own.0, &own.1))))
}

fn to_bytes([a, b]: &[Commitment; 2], proof: &Proof) -> Vec<u8> {
    [a.to_bytes(), b.to_bytes(), proof.to_bytes()].concat()
}

fn read_and_verify(shape: Shape, bytes: &[u8], c: &[Fr]) -> Result<()> {
    let mut rest = bytes;
    let [a, b] = [Factor::A, Factor::B].map(|factor| {
        let own = rest.split_off(..Commitment::size(shape, factor)).unwrap_or_default();
        Commitment::from_bytes(shape, factor, own)
    });
    let (commitments, proof) = ([a?, b?], Proof::from_bytes(shape, rest)?);
    assert_eq!(to_bytes(&commitments, &proof), bytes, "a proof has one spelling");
    zkmatmul::verify(shape, &commitments[0], &commitments[1], c, &proof)
}

#[cfg(test)]
mod tests;
