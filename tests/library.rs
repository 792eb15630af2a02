//! What an engine keeps from call to call, and how it moves data.

mod common;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use common::engines;
use fieldbench::{
    Block, Engine, Error, Result,
    curve::Fr,
    device::{DeviceInfo, Program},
    field::{self, Goldilocks, Op},
    fixnum::{
        BigUint, Fixnum,
        Op::Modmul,
        Operand::{Each, Packed, Shared},
    },
    runtime::{Arg, Input, Launch, Layout, Operation, Output, Plan, Tuning},
    sumcheck,
};

const SOURCE: &str = "
KERNEL void offset(GLOBAL const u32 *words, GLOBAL const u32 *step, GLOBAL u32 *out, unsigned long count) {
    u64 i = get_global_id(0);
    if (i < count) {
        out[i] = words[i] + *step;
    }
}";

/// How many plans and tables have been made, for each step.
static MADE: [[AtomicUsize; 2]; 3] = [const { [const { AtomicUsize::new(0) }; 2] }; 3];

/// Adds a step, which comes from a table, to records of three words.
#[derive(Clone, PartialEq)]
struct Offset {
    records: u64,
    step: u32,
}

impl Operation for Offset {
    fn layout(&self) -> Layout {
        let records = self.records;
        Layout { input_bytes: vec![12 * records], records, record_bytes: 12, items: records }
    }

    fn plan(&self, _: &Tuning, _: &DeviceInfo) -> Result<Plan> {
        let (mut plan, step, count) = (Plan::default(), self.step, 3 * self.records);
        let [plans, tables] = &MADE[step as usize];
        plans.fetch_add(1, Relaxed);
        let table = plan.add_table(4, move || {
            tables.fetch_add(1, Relaxed);
            Block::copy_of(&[step])
        });
        let program = plan.add_program(Program::in_dialect("offset.cl", SOURCE));
        let args = vec![Arg::Input(0), table, Arg::Output, Arg::Word(count)];
        plan.launches.push(Launch::over(count, 64, program, "offset", args));
        Ok(plan)
    }

    fn run_on_host(&self, _: &[&[u8]], _: &mut [u8]) -> Result<()> {
        Err(Error::Unsupported("it is only for devices".into()))
    }
}

fn offset(engine: &Engine, records: &[[u32; 3]], step: u32) -> Vec<[u32; 3]> {
    let (problem, input) =
        (Offset { records: records.len() as u64, step }, Input::column(records, 1, 0..1));
    // SAFETY: the kernel tests its index against the count of words.
    unsafe { engine.call(&problem, &[input], &Output::copy()) }.unwrap()
}

#[test]
fn calls_in_turn_are_planned_once_and_write_over_recycled_results() {
    let engine = Engine::open("opencl").unwrap();
    let mut address = None;
    for turn in 0..6 {
        let step = 1 + turn % 2;
        let results = offset(&engine, &vec![[turn; 3]; 9 / step as usize], step);
        assert_eq!(results, vec![[turn + step; 3]; 9 / step as usize]);
        assert_eq!(*address.get_or_insert(results.as_ptr()), results.as_ptr());
        engine.recycle(results);
    }
    let too_short = [Input::copy(&[0u32; 2])];
    let problem = Offset { records: 1, step: 1 };
    assert!(engine.floor_of_last_call().unwrap().transfers.as_nanos() > 0);
    // SAFETY: as in `offset`.
    assert!(unsafe { engine.call(&problem, &too_short, &Output::<u32>::copy()) }.is_err());
    assert!(MADE[1..].as_flattened().iter().all(|made| made.load(Relaxed) == 1));
}

#[test]
fn records_arrive_whole_in_lists_that_go_round_all_stages() {
    let records = Vec::from_iter((0..4_000_003).map(|index| [index, !index, 7]));
    for engine in engines() {
        for count in [1, 200_001, records.len(), 0, 5] {
            assert!(offset(&engine, &records[..count], 0) == records[..count], "{count}");
        }
    }
}

#[test]
fn the_first_bad_element_is_named_and_the_engine_goes_on() {
    let mut elements = vec![1; 1 << 20];
    (elements[700_001], elements[900_000]) = (u64::MAX, u64::MAX);
    for engine in engines().into_iter().chain(Engine::open("cpu")) {
        let add = |list| field::apply::<Goldilocks>(&engine, Op::Add, &[list, list]);
        let Err(Error::Input(message)) = add(&elements) else { panic!("it was taken") };
        assert!(message.starts_with("a[700001]: the value is not below"), "{message}");
        assert_eq!(add(&elements[..3]).unwrap(), [2; 3]);
    }
}

#[test]
fn nothing_of_a_recycled_result_shows_in_the_next() {
    let engine = Engine::open("cpu").unwrap();
    engine.recycle(vec![Some(BigUint::from(u128::MAX)); 5]);
    let [values, moduli] = [[3u8, 2], [7, 4]].map(|list| list.map(BigUint::from));
    let inverses = Fixnum::new(&engine, 64).unwrap().modinv(Each(&values), Each(&moduli));
    assert_eq!(inverses.unwrap(), [Some(5u8.into()), None]);
}

#[test]
fn packed_operands_are_checked_and_give_the_same_digits() {
    let (engine, two) = (Engine::open("cpu").unwrap(), BigUint::from(2u8));
    let fixnum = Fixnum::new(&engine, 64).unwrap();
    let double =
        |moduli| fixnum.apply(Modmul, &[Packed(&[5, 0, 1, 1]), Shared(&two), Packed(moduli)]);
    assert_eq!(double(&[7, 0, 0, 3]).unwrap().digits(), [3, 0, 2, 2]);
    for (moduli, cause) in [
        (&[7, 0, 0, 0][..], "item 1: `modulus`"),
        (&[7, 0, 1], "2 digits"),
        (&[7, 0], "one length"),
    ] {
        assert!(double(moduli).is_err_and(|error| error.to_string().contains(cause)), "{cause}");
    }
}

#[test]
fn a_sumcheck_on_a_device_is_the_hosts_and_claims_the_inner_product() {
    let a = Vec::from_iter((0..1001).map(|index| Fr::from(index - 500)));
    let [on_device, on_host] = ["opencl", "cpu"]
        .map(|device| sumcheck::prove(&Engine::open(device).unwrap(), b"", &a, &a).unwrap());
    assert_eq!(on_device, on_host);
    assert_eq!(on_device.sum(), Fr::from(500 * 501 * 1001 / 3));
    assert!(on_device.verify(b"", a.len()).is_ok());
}

/// A launch of the kernel with these arguments.
#[derive(Clone, PartialEq)]
struct WithArguments(Vec<Arg>);

impl Operation for WithArguments {
    fn layout(&self) -> Layout {
        Layout { input_bytes: vec![4], records: 1, record_bytes: 4, items: 1 }
    }

    fn plan(&self, _: &Tuning, _: &DeviceInfo) -> Result<Plan> {
        let programs = vec![Program::in_dialect("offset.cl", SOURCE)];
        Ok(Plan {
            programs,
            launches: vec![Launch::over(1, 1, 0, "offset", self.0.clone())],
            ..Plan::default()
        })
    }

    fn run_on_host(&self, _: &[&[u8]], _: &mut [u8]) -> Result<()> {
        Err(Error::Unsupported("it is only for devices".into()))
    }
}

#[test]
fn arguments_that_a_kernel_does_not_take_are_refused_before_any_launch() {
    let engine = Engine::open("opencl").unwrap();
    let call = |last: &[Arg]| {
        let args = [&[Arg::Input(0), Arg::Input(0), Arg::Output], last].concat();
        // SAFETY: the kernel has its three buffers, and uses one word of each.
        unsafe {
            engine.call(&WithArguments(args), &[Input::copy(&[21u32])], &Output::<u32>::copy())
        }
    };
    assert_eq!(call(&[Arg::Word(1)]).unwrap(), [42]);
    for (last, cause) in [
        (&[][..], "takes 4 arguments, not 3"),
        (&[Arg::Word(1), Arg::Word(1)], "takes 4 arguments, not 5"),
        (&[Arg::Scalar { bits: 1, bytes: 4 }], "argument 4 has the wrong size"),
        (&[Arg::Scalar { bits: 1, bytes: 1 << 30 }], "argument 4 has the wrong size"),
    ] {
        assert!(
            matches!(call(last), Err(Error::Build(message)) if message.contains(cause)),
            "{cause}"
        );
    }
}
