//! Operations on data that stays on the device give what their calls on host slices give.
//!
//! `FIELDBENCH_TEST_DEVICE` names a device to use in place of the local ones, such as `cuda`.

mod common;

use common::{elements, engines};
use fieldbench::{
    DeviceBuffer, DeviceMatrix, Engine, Error,
    curve::{self, Fr, G1Affine, device::Scalars},
    field::{self, Babybear, Goldilocks, Op},
    fixnum::{
        self, BigUint, Fixnum,
        Operand::Shared,
        device::Operand::{Host, Resident},
    },
    merkle::{self, MerkleTree},
    ntt::{self, Direction},
    rescue::{self, Hash, MODULUS},
    sumcheck,
    tfhe::{self, ClientKey, Params, device::Ciphertexts},
    zkmatmul::{self, Blinding, Factor, Shape},
};
use proptest::prelude::*;

fn with_cpu() -> impl Iterator<Item = Engine> {
    engines().into_iter().chain(Engine::open("cpu"))
}

#[test]
fn a_product_by_transforms_is_the_schoolbook_product() {
    let (a, b) = (elements(100, 1), elements(150, 2));
    let mut expected = vec![0u64; 256];
    for (i, j) in (0..100).flat_map(|i| (0..150).map(move |j| (i, j))) {
        let sum = u128::from(a[i]) * u128::from(b[j]) + u128::from(expected[i + j]);
        expected[i + j] = (sum % u128::from(MODULUS)) as u64;
    }
    for engine in &Vec::from_iter(with_cpu()) {
        let both = [&a[..], &[0; 156], &b, &[0; 106]].concat();
        let factors = DeviceMatrix::<Goldilocks>::upload(engine, &both, 256).unwrap();
        let values = ntt::device::transform(engine, Direction::Forward, &factors).unwrap();
        let [x, y] = [0..1, 1..2].map(|rows| values.row_range(rows).unwrap());
        let products =
            field::device::apply(engine, Op::Mul, &[&x, &y]).unwrap().into_matrix(256).unwrap();
        let product = ntt::device::transform(engine, Direction::Inverse, &products).unwrap();
        assert_eq!(product.download().unwrap(), expected);
        assert_eq!(factors.download().unwrap(), both, "an operation changed its input");
    }
}

#[test]
fn rows_are_hashed_into_a_tree_without_a_download() {
    let (rows, cpu) = (elements(16 * 9, 3), Engine::open("cpu").unwrap());
    let leaves = rescue::hash(&cpu, Hash::Rp64, &rows, 9).unwrap();
    let tree = MerkleTree::build(&cpu, Hash::Rp64, &leaves).unwrap();
    let states = rescue::permute(&cpu, Hash::Rp64, rows.as_chunks().0).unwrap();
    for engine in &Vec::from_iter(with_cpu()) {
        let rows = DeviceMatrix::upload(engine, &rows, 9).unwrap();
        let leaves = rescue::device::hash(engine, Hash::Rp64, &rows).unwrap();
        let nodes = merkle::device::build(engine, Hash::Rp64, &leaves).unwrap();
        assert_eq!(nodes.download().unwrap(), tree.nodes().as_flattened());
        let children = nodes.slice(4..12).unwrap().into_matrix(8).unwrap();
        assert_eq!(
            rescue::device::merge(engine, Hash::Rp64, &children).unwrap().download().unwrap(),
            tree.root()
        );
        assert!(merkle::device::build(engine, Hash::Rp64, &rows).is_err());
        assert!(rescue::device::permute(engine, Hash::Rp64, &rows).is_err());
        let permuted = rescue::device::permute(
            engine,
            Hash::Rp64,
            &DeviceBuffer::from(rows).into_matrix(12).unwrap(),
        );
        assert_eq!(permuted.unwrap().download().unwrap(), states.as_flattened());
    }
}

#[test]
fn big_integers_chain_and_resident_moduli_are_checked() {
    let modulus = BigUint::from(1_000_003u32);
    for engine in &Vec::from_iter(with_cpu()) {
        let fixnum = Fixnum::new(engine, 64).unwrap();
        let apply = |op, operands: &[_]| fixnum::device::apply(&fixnum, op, operands);
        let numbers = DeviceMatrix::<u32>::upload(engine, &[5, 0, 0, 1, 0, 0], 2).unwrap();
        let sums = apply(fixnum::Op::Add, &[Resident(&numbers), Resident(&numbers)]).unwrap();
        let doubles = sums.column_range(0..2).unwrap();
        let operands = [Resident(&doubles), Resident(&numbers), Host(Shared(&modulus))];
        let products = fixnum::device::apply(&fixnum, fixnum::Op::Modmul, &operands).unwrap();
        assert_eq!(
            products.download().unwrap(),
            [50, 0, ((1u128 << 65) % 1_000_003) as u32, 0, 0, 0]
        );
        for (operands, cause) in [
            ([&numbers; 3], "item 2: `modulus`"),
            ([&sums, &numbers, &numbers], "2 digits here, not 3"),
        ] {
            let error = fixnum::device::apply(&fixnum, fixnum::Op::Modmul, &operands.map(Resident))
                .unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}

#[test]
fn proofs_of_resident_scalars_are_the_hosts() {
    let (cpu, shape) = (&Engine::open("cpu").unwrap(), Shape::new(1, 2, 3, 2).unwrap());
    let [a, b] = [[1, -2, 3, 4, 5, 6], [7, 8, -9, 10, 11, 1200]].map(|list| list.map(Fr::from));
    let c = zkmatmul::product(shape, &a, &b).unwrap();
    let (commitments, proof) = zkmatmul::prove_non_hiding(cpu, shape, &a, &b, &c).unwrap();
    let rows = curve::commit_non_hiding(cpu, &a, 1).unwrap();
    for engine in [&engines()[0], cpu] {
        let [own_a, own_b] = [&a, &b].map(|list| Scalars::upload(engine, list).unwrap());
        let proved = zkmatmul::device::prove_non_hiding(engine, shape, &own_a, &own_b, &c).unwrap();
        assert!(proved.0 == commitments && proved.1 == proof);
        assert!(
            zkmatmul::device::commit_non_hiding(engine, shape, Factor::B, &own_b).unwrap()
                == commitments[1]
        );
        assert!(zkmatmul::device::prove_non_hiding(engine, shape, &own_b, &own_a, &c).is_err());
        assert_eq!(
            sumcheck::device::prove(engine, b"", &own_a, &own_b).unwrap(),
            sumcheck::prove(cpu, b"", &a, &b).unwrap()
        );
        let (to_b, opening) = zkmatmul::device::commit(engine, shape, Factor::B, &own_b).unwrap();
        let blinding = [Blinding::Fresh, Blinding::Kept(&opening)];
        let hidden = zkmatmul::device::prove(engine, shape, &own_a, &own_b, &c, blinding).unwrap();
        zkmatmul::verify(shape, &hidden.commitments[0], &to_b, &c, &hidden.proof).unwrap();
        assert!(hidden.commitments[0] != commitments[0] && to_b != commitments[1]);
        // These points lie on the host, and are uploaded when the sum needs them.
        let points: DeviceBuffer<G1Affine> =
            curve::device::commit_non_hiding(engine, &(*own_a).clone().into(), 1).unwrap();
        assert_eq!(points.download().unwrap(), rows);
        assert_eq!(
            curve::device::msm(engine, &points, &own_b).unwrap(),
            curve::msm(cpu, &rows, &b).unwrap()
        );
    }
}

#[test]
fn an_encrypted_comparison_feeds_a_selection() {
    let (engine, client) = (&engines()[0], ClientKey::generate(Params::MultiBit));
    let key = client.server_key();
    let [a, b] =
        [200u8, 77].map(|value| Ciphertexts::upload(engine, &[client.encrypt(value)]).unwrap());
    let is_greater = tfhe::device::apply(engine, &key, tfhe::Op::Gt, &[&b, &a], None).unwrap();
    let larger =
        tfhe::device::apply(engine, &key, tfhe::Op::Select, &[&is_greater, &b, &a], None).unwrap();
    assert_eq!(
        client.decrypt::<u8>(&larger.slice(0..1).unwrap().download().unwrap()[0]).unwrap(),
        200
    );
    assert!(tfhe::device::apply(engine, &key, tfhe::Op::Gt, &[&is_greater, &a], None).is_err());
}

#[test]
fn buffers_are_checked_belong_to_one_engine_and_free_themselves() {
    for engine in &engines() {
        let error = DeviceBuffer::<Babybear>::upload(engine, &[1, u32::MAX]).unwrap_err();
        assert!(error.to_string().starts_with("elements[1]: the value is not below"), "{error}");
        let buffer = DeviceBuffer::<Goldilocks>::upload(engine, &elements(1 << 16, 4)).unwrap();
        let squares = field::device::apply(&engine.clone(), Op::Sqr, &[&buffer]).unwrap();
        assert_eq!(engine.memory_in_use(), 2 << 19);
        let other = Engine::open("cpu").unwrap();
        assert!(matches!(
            field::device::apply(&other, Op::Sqr, &[&buffer]),
            Err(Error::OtherEngine)
        ));
        assert!(squares.download_into(&mut [0; 3]).is_err());
        let empty = buffer.slice(7..7).unwrap();
        assert!(
            field::device::apply(engine, Op::Sqr, &[&empty])
                .unwrap()
                .download()
                .unwrap()
                .is_empty()
        );
        drop((buffer, squares));
        assert_eq!(engine.memory_in_use(), 0);
    }
}

proptest! {
    #![proptest_config(common::seeded_cases(24))]

    #[test]
    fn a_part_of_a_matrix_is_right_or_refused(
        (rows, columns) in (0..9usize, 1..7usize),
        bounds in prop::array::uniform4(0..8usize),
    ) {
        let (values, [top, height, left, width]) = (elements(rows * columns, 5), bounds);
        for engine in [&engines()[0], &Engine::open("cpu").unwrap()] {
            let matrix = DeviceMatrix::<Goldilocks>::upload(engine, &values, columns).unwrap();
            let (kept_rows, kept_columns) = (top / 2..top / 2 + height / 2, left / 3..left / 3 + width / 2);
            let part = matrix.row_range(kept_rows.clone()).and_then(|part| part.column_range(kept_columns.clone()));
            prop_assert_eq!(part.is_ok(), kept_rows.end <= rows && kept_columns.end <= columns && !kept_columns.is_empty());
            if let Ok(part) = part {
                let selected = matrix.select_rows(&Vec::from_iter(kept_rows.clone())).unwrap();
                prop_assert_eq!(&selected.download().unwrap()[..], &values[kept_rows.start * columns..kept_rows.end * columns]);
                let expected = kept_rows.flat_map(|row| values[row * columns..][kept_columns.clone()].to_vec());
                prop_assert_eq!(part.download().unwrap(), Vec::from_iter(expected));
            }
        }
    }
}
