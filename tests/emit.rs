//! Emitted files, used as their header says by a client that has none of our host code.

mod common;

use std::{collections::HashMap, path::Path};

use fieldbench::{
    Block,
    device::{Program, nvrtc},
};

const CASES: [(&str, &[(&str, &str)]); 6] = [
    (
        "trace_commit",
        &[
            ("field", "koalabear"),
            ("rows", "32"),
            ("columns", "9"),
            ("blowup", "2"),
            ("hash", "poseidon2"),
        ],
    ),
    ("merkle", &[("hash", "rp64_256"), ("leaves", "8192")]),
    ("rescue", &[("hash", "rpx256"), ("op", "merge"), ("count", "33")]),
    ("field", &[("field", "bls12_381_fr"), ("op", "mul"), ("count", "33")]),
    (
        "ntt",
        &[("field", "goldilocks"), ("size", "65536"), ("direction", "inverse"), ("batch", "1")],
    ),
    (
        "fixnum",
        &[
            ("op", "modexp"),
            ("bits", "128"),
            ("count", "33"),
            ("modulus", "per_item"),
            ("exponent", "per_item"),
        ],
    ),
];

fn emit(workload: &str, settings: &[(&str, &str)], api: &str) -> String {
    let sets: String =
        settings.iter().map(|(key, value)| format!(" --set {key}={value}")).collect();
    let run = common::fieldbench(Path::new("."), &format!("emit {workload} --for {api}{sets}"));
    assert!(run.code == 0 && !run.out.contains("#include"), "{}", run.messages);
    run.out
}

fn run_through_ocl(source: &str, inputs: &[Block]) -> ocl::Result<Vec<u8>> {
    let queue = ocl::ProQue::builder().src(source).build()?;
    let lines = |prefix: String| source.lines().filter_map(move |line| line.strip_prefix(&prefix));
    let mut buffers = HashMap::new();
    for (name, rest) in lines("//   buffer ".into()).map(|line| line.split_once(": ").unwrap()) {
        let size: usize = rest.split(' ').next().unwrap().parse().unwrap();
        let mut bytes = data_encoding::HEXLOWER
            .decode(
                String::from_iter(
                    lines(format!("// {name} ")).filter(|_| name.starts_with("table")),
                )
                .as_bytes(),
            )
            .unwrap();
        if let Some(index) = name.strip_prefix("input") {
            bytes = inputs[index.parse::<usize>().unwrap()].to_vec();
        }
        bytes.resize(size, 0);
        buffers.insert(
            name,
            ocl::Buffer::builder()
                .queue(queue.queue().clone())
                .len(size)
                .copy_host_slice(&bytes)
                .build()?,
        );
    }
    for line in lines("//   launch ".into()) {
        let [name, geometry, args] = line.split(": ").collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let [groups, size] = <[&str; 2]>::from(geometry.split_once(" groups of ").unwrap())
            .map(|number| number.parse::<usize>().unwrap());
        let mut kernel = queue.kernel_builder(name);
        // SAFETY: the buffers hold plain bytes, and the header gives their sizes and the launch's.
        unsafe { kernel.disable_arg_type_check() }
            .global_work_size(groups * size)
            .local_work_size(size);
        for arg in args.split(", ") {
            match arg.parse::<u64>() {
                Ok(word) => kernel.arg(word),
                Err(_) => kernel.arg(&buffers[arg]),
            };
        }
        // SAFETY: as above.
        unsafe { kernel.build()?.enq()? };
    }
    let mut output = vec![0; buffers["output"].len()];
    buffers["output"].read(&mut output).enq()?;
    Ok(output)
}

#[test]
fn emitted_opencl_gives_the_references_output() {
    for (workload, settings) in CASES {
        let problem = common::problem(workload, settings);
        let (inputs, mut expected) =
            (problem.random_inputs(1), Block::zeroed(problem.layout().output_bytes() as usize));
        problem.run_on_host(&Block::views(&inputs), &mut expected).unwrap();
        assert!(
            run_through_ocl(&emit(workload, settings, "opencl"), &inputs).unwrap() == *expected,
            "{workload}"
        );
    }
}

#[test]
fn emitted_cuda_compiles_and_has_every_kernel_that_its_header_names() {
    let wide: [(&str, &[(&str, &str)]); 4] = [
        ("merkle", &[]),
        ("zkmatmul", &[]),
        ("tfhe", &[("params", "multi_bit")]),
        ("fixnum", &[("bits", "2048"), ("modulus", "shared")]),
    ];
    for (workload, settings) in CASES.into_iter().chain(wide) {
        let source = emit(workload, settings, "cuda");
        let compiled = nvrtc::compile_all(&[&Program::verbatim(&source)], 90)
            .remove(0)
            .unwrap_or_else(|error| panic!("{workload}: {error}"));
        for line in source.lines().filter_map(|line| line.strip_prefix("//   launch ")) {
            let symbol = format!(".text.{}\0", line.split(':').next().unwrap());
            assert!(
                compiled.cubin.windows(symbol.len()).any(|bytes| bytes == symbol.as_bytes()),
                "{line}"
            );
        }
    }
}
