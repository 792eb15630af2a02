//! On a processor, `Engine::best` runs on the host what is faster there.

mod common;

use fieldbench::{
    Convention, DeviceMatrix, Engine, Tuning,
    curve::{self, Fr},
    device::Inventory,
    field::{Babybear, Babybear4},
    fixnum::{BigUint, Fixnum, Op, Operand::*, device},
    fri,
    lde::{self, Domain},
    merkle::{Config, Hash},
    trace,
};

/// Whether the call used the device, which then keeps its inputs.
fn runs_kernels(engine: &Engine, call: impl Fn(&Engine)) -> bool {
    engine.release_memory();
    call(engine);
    engine.memory_in_use() > 0
}

/// Cubes with a secret exponent.
fn cubes(count: u32) -> impl Fn(&Engine) {
    move |engine| {
        let bases = Vec::from_iter((0..count).map(BigUint::from));
        let [exponent, modulus] = [3u32, 1_000_001].map(BigUint::from);
        let fixnum = Fixnum::new(engine, 256).unwrap();
        let found = fixnum.modexp(Each(&bases), Shared(&exponent), Shared(&modulus)).unwrap();
        assert!(found.into_iter().eq(bases.iter().map(|base| base.pow(3) % &modulus)));
    }
}

fn small_sum(engine: &Engine) {
    let points = curve::generators(2).unwrap();
    let sum = curve::msm(engine, &points, &[Fr::from(2), Fr::from(1)]).unwrap();
    assert_eq!(sum, points[0] + points[0] + points[1]);
}

#[test]
fn only_an_engine_with_no_named_device_and_no_settings_leaves_a_processors_kernels() {
    let best = Engine::best().unwrap();
    let has_gpu = !Inventory::best(&"all".parse().unwrap()).unwrap().is_processor;
    assert_eq!(runs_kernels(&best, cubes(1)), has_gpu);
    assert_eq!(runs_kernels(&best, small_sum), has_gpu);
    assert!(runs_kernels(&best, cubes(4096)));
    assert!(runs_kernels(&best.with_tuning(Tuning::new("tuned", Some(4))), cubes(1)));
    assert!(runs_kernels(&common::opencl(), cubes(1)));
}

#[test]
fn resident_numbers_pass_between_the_host_and_the_kernels() {
    let engine = Engine::best().unwrap();
    let fixnum = Fixnum::new(&engine, 1024).unwrap();
    let digits = Vec::from_iter((0..100 * 32u32).map(|index| index.wrapping_mul(0x9e37_79b9)));
    let modulus = (BigUint::from(1u8) << 1023u32) + 1u8;
    let mut numbers = DeviceMatrix::<u32>::upload(&engine, &digits, 32).unwrap();
    // On a processor, the host makes the squares and a kernel the negations.
    for op in [Op::Modsqr, Op::Modneg, Op::Modsqr] {
        let operands =
            [device::Operand::Resident(&numbers), device::Operand::Host(Shared(&modulus))];
        numbers = device::apply(&fixnum, op, &operands).unwrap();
    }
    let expected = digits.chunks(32).map(|number| BigUint::from_slice(number).pow(4) % &modulus);
    assert!(numbers.download().unwrap().chunks(32).map(BigUint::from_slice).eq(expected));
}

#[test]
fn the_steps_of_a_small_proof_stay_on_the_host() {
    let (best, cpu) = (Engine::best().unwrap(), Engine::open("cpu").unwrap());
    let has_gpu = !best.device().is_processor;
    let (domain, elements) = (Domain::new(Convention::Plonky3, 2), Vec::from_iter(0..8 * 3));
    let config = Config::new(Convention::Plonky3, Hash::Blake3);
    let prove = |engine: &Engine| {
        let matrix = trace::Matrix { elements: &elements, columns: 3, domain };
        let commitment = trace::commit::<Babybear>(engine, &config, &[matrix]).unwrap();
        let extension = commitment.device_matrix(0).unwrap();
        let combined = fri::combine::<Babybear4>(engine, extension, &[[1, 2, 3, 4]; 3]).unwrap();
        let folded = fri::fold(engine, &combined, [5, 6, 7, 8], None).unwrap();
        let is_on_device = engine.memory_in_use() > 0;
        let opening = commitment.open(&[5]).unwrap();
        (is_on_device, (commitment.root().unwrap(), opening, folded.download().unwrap()))
    };
    assert_eq!(prove(&best), (has_gpu, prove(&cpu).1));
    let extend =
        |engine: &Engine| _ = lde::extend::<Babybear>(engine, &domain, &elements, 3).unwrap();
    assert_eq!(runs_kernels(&best, extend), has_gpu);
}
