//! Runs every OpenCL kernel on inputs small enough for a simulator. Arguments name the workloads.

use std::error::Error;

use fieldbench::{
    Block, Engine,
    workloads::{self, Settings, Tuning, Value},
};

/// A workload, its settings, and after a bar its variant, its group size and tuning keys.
fn cases() -> Vec<String> {
    let mut cases = Vec::from_iter(
        [
            "msm size=5 | tuned 32 window=8",
            "commit size=9 generators=5 entry_bits=255 hiding=false | tuned 32 window=3",
            "sumcheck size=1030 | tuned 24",
            "zkmatmul batch=2 m=1 n=1 k=2 entry_bits=8 hiding=true | tuned 32",
            "tfhe op=bootstrap params=multi_bit count=1 | tuned 128",
            "tfhe op=key_switch params=classic count=1 | tuned 128",
            "tfhe op=bootstrap params=classic count=1 | tuned 128",
            "fixnum op=modexp bits=64 count=3 | tuned 16 threads=4",
            "fixnum op=modexp bits=64 count=3 exponent=public_per_item | tuned 16 threads=4",
            "fixnum op=crt bits=256 count=3 | tuned 4 threads=2",
            "fixnum op=shl bits=512 count=3 | tuned 8 threads=4",
            "fixnum op=quorem bits=512 count=3 chain=2 | tuned 8 threads=4",
            "fixnum op=modmul bits=64 count=3 | redc 16",
            "fixnum op=quorem_preinv bits=64 count=3 modulus=shared | tuned 16",
            "ntt field=goldilocks size=512 direction=inverse batch=1 | tuned 16 radix=4",
            "lde field=babybear rows=64 columns=9 | tuned 32 radix=8",
            "lde rows=128 columns=3 blowup=4 | tuned 16 radix=4",
            "trace_commit field=koalabear rows=2 columns=9 | tuned 4 limbs=fp64",
            "trace_commit rows=2 columns=130 hash=blake3 | tuned 4",
        ]
        .map(String::from),
    );
    let words = |workload, name| {
        let keys = workloads::find(workload).map(|workload| workload.keys()).unwrap_or_default();
        let kind = keys.into_iter().find(|key| key.name == name).map(|key| key.kind.to_string());
        Vec::from_iter(kind.unwrap_or_default().split(", ").map(String::from))
    };
    let mut add = |workload, key, case: &dyn Fn(String) -> String| {
        cases.extend(
            words(workload, key).into_iter().map(|word| format!("{workload} {}", case(word))),
        );
    };
    add("merkle", "variant", &|variant| format!("hash=rp64_256_dense leaves=8 | {variant} 2"));
    add("rescue", "hash", &|hash| format!("hash={hash} op=hash length=9 count=1 | tuned 4"));
    add("rescue", "op", &|op| format!("hash=rpx256 op={op} length=3 count=3 | portable 4"));
    add("fixnum", "op", &|op| format!("op={op} bits=64 count=3 | tuned 4"));
    for field in ["goldilocks", "babybear", "bls12_381_fr"] {
        add("field", "op", &|op| format!("field={field} op={op} count=5 | tuned 4"));
        for size in [8, 256] {
            add("ntt", "variant", &|variant| {
                format!("field={field} size={size} direction=forward batch=3 | {variant} 8")
            });
        }
    }
    cases
}

fn pairs(words: &str) -> Settings {
    let pairs = words.split(' ').filter_map(|word| word.split_once('='));
    Settings(pairs.map(|(key, value)| (key.into(), Value::Text(value.into()))).collect())
}

fn main() -> Result<(), Box<dyn Error>> {
    let (wanted, engine) = (Vec::from_iter(std::env::args().skip(1)), Engine::open("opencl")?);
    for case in cases().iter().filter(|case| wanted.iter().any(|start| case.starts_with(start))) {
        let (problem, how) = case.split_once(" | ").ok_or("no bar")?;
        let workload = problem.split(' ').next().and_then(workloads::find).ok_or("no workload")?;
        let mut settings = pairs(problem);
        let defaults = workload.keys().into_iter().filter(|key| (key.applies)(&pairs(problem)));
        settings.0.extend(defaults.filter_map(|key| Some((key.name.into(), key.default?))));
        let (problem, words) = (workload.problem(&settings)?, Vec::from_iter(how.split(' ')));
        let tuning = Tuning { keys: pairs(how), ..Tuning::new(words[0], Some(words[1].parse()?)) };
        let inputs = problem.random_inputs(1);
        let inputs = Block::views(&inputs);
        // SAFETY: the operation is a built-in one, with its own inputs.
        let output = unsafe { engine.with_tuning(tuning).execute(&*problem, &inputs) }?;
        if let Some(verifier) = problem.verifier() {
            verifier.verify(&inputs, &output)?;
        } else {
            let mut expected = Block::zeroed(output.len());
            problem.run_on_host(&inputs, &mut expected)?;
            assert!(*output == *expected, "{case}");
        }
        println!("ok: {case}");
    }
    Ok(())
}
