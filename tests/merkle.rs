//! The Rescue and Merkle API and `compute`, against Winterfell.

mod common;

use fieldbench::{
    merkle::MerkleTree,
    rescue::{self, Digest, Hash, MODULUS},
    workloads::Tuning,
};
use proptest::prelude::*;
use winter_crypto::{ElementHasher, Hasher, hashers::Rp64_256};
use winter_math::fields::f64::BaseElement;

type TheirDigest = <Rp64_256 as Hasher>::Digest;
type TheirTree = winter_crypto::MerkleTree<Rp64_256>;

fn theirs(digest: &Digest) -> TheirDigest {
    digest.map(BaseElement::new).into()
}

fn their_hash(elements: &[u64]) -> TheirDigest {
    Rp64_256::hash_elements(&Vec::from_iter(elements.iter().copied().map(BaseElement::new)))
}

fn line(digest: TheirDigest) -> String {
    <[BaseElement; 4]>::from(digest).map(|element| element.to_string()).join(" ") + "\n"
}

fn element() -> impl Strategy<Value = u64> {
    prop_oneof![0..MODULUS, 0..3u64, MODULUS - 3..MODULUS, 0xffff_fffe..0x1_0000_0002u64]
}

#[test]
fn winterfell_accepts_every_path_of_every_variant() {
    let engine = common::opencl();
    let leaves = (1..8u32)
        .prop_flat_map(|depth| prop::collection::vec(prop::array::uniform4(element()), 1 << depth));
    let variants = prop::sample::select(&["tuned", "per_level", "subtree", "local_constants"]);
    let sizes = prop::sample::select(&[1, 4]);
    proptest!(common::seeded_cases(40), |(leaves in leaves, variant in variants, size in sizes)| {
        let tuning = Tuning::new(variant, Some(size));
        let tree = MerkleTree::build_with(&engine, Hash::Rp64, &leaves, &tuning)?;
        let root = *TheirTree::new(leaves.iter().map(theirs).collect())?.root();
        prop_assert_eq!(theirs(&tree.root()), root);
        for (index, leaf) in leaves.iter().enumerate() {
            let path = Vec::from_iter(tree.path(index)?.iter().map(theirs));
            prop_assert!(TheirTree::verify(root, index, theirs(leaf), &path).is_ok());
        }
    });
}

#[test]
fn hashes_of_any_length_equal_winterfells() {
    let engine = common::opencl();
    proptest!(common::seeded_cases(40), |(elements in prop::collection::vec(element(), 90), length in 1..30usize)| {
        let elements = &elements[..90 / length * length];
        let ours = rescue::hash(&engine, Hash::Rp64, elements, length)?;
        prop_assert!(ours.iter().map(theirs).eq(elements.chunks(length).map(their_hash)));
    });
}

#[test]
fn the_library_refuses_bad_leaves() {
    let engine = common::opencl();
    let error = |leaves: &[Digest]| MerkleTree::build(&engine, Hash::Rpo, leaves).unwrap_err();
    for count in [0, 1, 3] {
        assert!(error(&vec![[0; 4]; count]).to_string().contains("power of two"));
    }
    assert!(error(&[[0; 4], [0, MODULUS, 0, 0]]).to_string().starts_with("leaf 1: "));
}

#[test]
fn compute_prints_winterfells_answers_in_the_order_of_the_input() {
    for device in ["cpu", "opencl"] {
        let root = common::compute(&format!("merkle --device {device}"), "0 1 2 3\n4,5,6,0x7");
        assert_eq!(root.out, line(their_hash(&[0, 1, 2, 3, 4, 5, 6, 7])));
        let hashes =
            common::compute(&format!("rescue --set op=hash --device {device}"), "1 2\n3\n4 5");
        assert_eq!(hashes.out, [&[1, 2][..], &[3], &[4, 5]].map(|e| line(their_hash(e))).concat());
    }
}

#[test]
fn compute_takes_the_blake3_digests_that_it_prints() {
    let root = |input: &str| common::compute("merkle --set hash=blake3 --device opencl", input).out;
    let leaves = ["0 1 2 3\n4 5 6 7\n", "8 9 10 11\n12 13 14 15\n"];
    let [left, right] = leaves.map(root);
    assert_eq!(root(&format!("{left}0x{}", right.to_uppercase())), root(&leaves.concat()));
    // The first of these has only decimal digits, and the second is no list of canonical elements.
    let expected = blake3::hash(&[[0x01; 32], [0xff; 32]].concat());
    let lines = format!("digest\n{}\n{}\n", "01".repeat(32), "ff".repeat(32));
    assert_eq!(root(&lines), format!("{expected}\n"));
}

#[test]
fn compute_refuses_bad_input_and_prints_nothing() {
    for (arguments, input, cause) in [
        (
            "merkle",
            "0 0 0 0\n0 0 0 18446744069414584321\n",
            "line 2: 18446744069414584321 is not below",
        ),
        ("merkle", "0 0 0 0\n0 0 0 0\n0 0 0 0\n", "power of two"),
        ("merkle --set hash=blake3", "0xff\n0xff\n", "64 hex digits, or 4 numbers"),
        ("merkle", "", "no records"),
        ("merkle --set leaves=4", "", "from its input"),
        ("merkle missing.txt", "", "missing.txt"),
        ("rescue", "1 2 3", "12 numbers"),
        ("rescue --set hash=rpo", "", "did you mean `rpo256`?"),
    ] {
        let run = common::compute(arguments, input);
        assert_eq!((run.code, &*run.out), (2, ""), "{arguments}");
        assert!(run.messages.contains(cause), "{}", run.messages);
    }
}
