//! Shared by the test binaries, each of which uses a part.
#![allow(dead_code)]

use std::{collections::HashMap, path::Path};

use assert_cmd::Command;
use fieldbench::{
    Engine,
    device::{DeviceInfo, Inventory},
    workloads::{self, Problem, Settings, Value},
};
use rand::{RngExt, SeedableRng};

/// Fails where there is no OpenCL device.
pub fn opencl() -> Engine {
    Engine::open("opencl").unwrap()
}

/// The OpenCL device, described as a small GPU without PTX so that it gets a GPU's kernels.
pub fn as_gpu() -> DeviceInfo {
    let device = Inventory::best(&"opencl".parse().unwrap()).unwrap();
    DeviceInfo {
        is_processor: false,
        vector_lanes: 1,
        compute_units: 1,
        max_group_size: 256,
        compute_capability: None,
        ..device
    }
}

/// Buffers are mapped on the first, and go through stages and three queues on the second.
/// `FIELDBENCH_TEST_DEVICE` names one device to take their place.
pub fn engines() -> Vec<Engine> {
    match std::env::var("FIELDBENCH_TEST_DEVICE") {
        Ok(selector) => vec![Engine::open(&selector).unwrap()],
        Err(_) => vec![opencl(), Engine::on(as_gpu()).unwrap()],
    }
}

/// Seeded canonical elements of Goldilocks.
pub fn elements(count: usize, seed: u64) -> Vec<u64> {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    (0..count).map(|_| rng.random_range(0..fieldbench::rescue::MODULUS)).collect()
}

pub struct Outcome {
    pub code: i32,
    pub out: String,
    pub messages: String,
}

/// The binary, in `folder`, with arguments that are separated by spaces.
pub fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_fieldbench"));
    command.current_dir(folder).args(arguments.split(' '));
    command
}

pub fn outcome(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome {
        code: output.status.code().unwrap(),
        out: text(output.stdout),
        messages: text(output.stderr),
    }
}

pub fn fieldbench(folder: &Path, arguments: &str) -> Outcome {
    outcome(&mut command(folder, arguments))
}

pub fn compute(arguments: &str, input: &str) -> Outcome {
    outcome(command(Path::new("."), &format!("compute {arguments}")).write_stdin(input))
}

pub type Row = HashMap<String, String>;

pub fn csv_rows(path: &Path) -> Vec<Row> {
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

pub fn seeded_cases(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

pub fn problem(workload: &str, settings: &[(&str, &str)]) -> Box<dyn Problem> {
    let pairs = settings.iter().map(|&(key, value)| (key.into(), Value::Text(value.into())));
    workloads::find(workload).unwrap().problem(&Settings(pairs.collect())).unwrap()
}

/// The repository's own file.
pub fn own(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// A folder with copies of some of the repository's files, and spaces and accents in its path.
pub fn folder_with(paths: &[&str]) -> tempfile::TempDir {
    let folder = tempfile::Builder::new().prefix("déjà vu 'a' $b ").tempdir().unwrap();
    for path in paths {
        std::fs::copy(own(path), folder.path().join(Path::new(path).file_name().unwrap())).unwrap();
    }
    folder
}

pub fn edit(path: &Path, old: &str, new: &str) {
    let text = std::fs::read_to_string(path).unwrap();
    assert!(text.contains(old), "{old}");
    std::fs::write(path, text.replacen(old, new, 1)).unwrap();
}

/// Waits for up to a minute.
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !is_so() {
        assert!(start.elapsed().as_secs() < 60, "waited in vain until {what}");
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
}

/// A folder whose config is run again and again, with few samples.
pub struct Bench {
    pub folder: tempfile::TempDir,
}

impl Bench {
    /// Each file comes with its name. One that starts with `#!` is executable.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let bench = Self { folder: folder_with(&[]) };
        files.iter().for_each(|(name, text)| bench.write(name, text));
        bench
    }

    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.folder.path().join(name)
    }

    /// A child writes a script, since a descriptor that another test's fork holds would keep it busy.
    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        let mode = if text.starts_with("#!") { "755" } else { "644" };
        let mut install = Command::new("sh");
        install
            .args(["-c", r#"cat > "$1" && chmod "$2" "$1""#, "sh"])
            .arg(self.path(name))
            .arg(mode);
        install.write_stdin(text).assert().success();
    }

    pub fn fieldbench(&self, arguments: &str) -> Outcome {
        fieldbench(self.folder.path(), arguments)
    }

    /// Runs the config into the folder `out`, which it replaces.
    pub fn run(&self, config: &str, arguments: &str) -> (Outcome, Vec<Row>) {
        let measure =
            if config.contains("[measure]") { "" } else { "[measure]\nmax_samples = 4\n" };
        self.write("k.toml", &format!("{measure}{config}"));
        let _ = std::fs::remove_dir_all(self.path("out"));
        let outcome = self.fieldbench(format!("run k.toml --out out {arguments}").trim_end());
        assert_ne!(outcome.code, 2, "{}", outcome.messages);
        (outcome, csv_rows(&self.path("out/results.csv")))
    }

    /// The status, the check and the note of each case on the OpenCL device.
    pub fn verdicts(&self, config: &str) -> Vec<String> {
        let (_, rows) = self.run(config, "--device opencl:0");
        rows.iter()
            .map(|row| format!("{} {}: {}", row["status"], row["verified"], row["note"]))
            .collect()
    }

    /// The config must be refused with the message, at the last line that has `place`.
    pub fn assert_refused(&self, config: &str, place: &str, message: &str) {
        self.write("bad.toml", config);
        let Outcome { code, messages, .. } =
            self.fieldbench("run bad.toml --dry-run --device opencl:0");
        let line = config[..config.rfind(place).unwrap()].split('\n').count();
        assert!(
            code == 2
                && messages.contains(message)
                && messages.contains(&format!("bad.toml:{line}:")),
            "{config}\n{messages}"
        );
    }
}

pub fn column<'a>(rows: &'a [Row], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| &*row[name]).collect()
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

/// The name of each family of kernels, which is that of its translation unit for CUDA.
pub fn kernel_families() -> Vec<String> {
    let root = own("cuda");
    let (mut families, mut paths) = (Vec::new(), vec![Path::new(&root).to_owned()]);
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "cu") {
            families
                .push(path.strip_prefix(&root).unwrap().with_extension("").display().to_string());
        }
    }
    families
}
