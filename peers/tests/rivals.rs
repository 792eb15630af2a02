//! The peers' program passes the checks of the problems that it joins.

use std::{fs, process::Command};

use fieldbench::{
    Block,
    workloads::{self, Settings, Value},
};

#[test]
fn each_peer_gives_the_bytes_of_our_reference() {
    let modexp = "op=modexp bits=256 count=9 modulus=per_item exponent=public_per_item chain=1";
    for (workload, keys, arguments) in [
        ("merkle", "hash=rp64_256_dense leaves=16", "merkle rp64_256_dense"),
        ("merkle", "hash=rpx256 leaves=16", "merkle rpx256"),
        ("fixnum", modexp, "modexp 256"),
        ("msm", "size=40", "msm"),
        ("commit", "size=32 generators=8 entry_bits=255 hiding=false", "commit 8"),
    ] {
        let pairs = keys.split(' ').filter_map(|pair| pair.split_once('='));
        let settings =
            Settings(pairs.map(|(key, value)| (key.into(), Value::Text(value.into()))).collect());
        let problem = workloads::find(workload).unwrap().problem(&settings).unwrap();
        let inputs = problem.random_inputs(1);
        let mut right = Block::zeroed(problem.layout().output_bytes() as usize);
        problem.run_on_host(&Block::views(&inputs), &mut right).unwrap();

        let file = |name: String| format!("{}/peer_{name}", env!("CARGO_TARGET_TMPDIR"));
        let mut peer = Command::new(env!("CARGO_BIN_EXE_peer"));
        peer.args(arguments.split(' '));
        for (index, input) in inputs.iter().enumerate() {
            fs::write(file(index.to_string()), &input[..]).unwrap();
            peer.arg(file(index.to_string()));
        }
        let ran = peer.arg(file("output".into())).output().unwrap();
        assert!(ran.status.success() && ran.stdout.starts_with(b"time_ns="), "{ran:?}");
        assert_eq!(fs::read(file("output".into())).unwrap(), right[..], "{arguments}");
    }
}
