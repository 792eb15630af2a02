//! Writes a synthetic run folder of 10,000 cases with 1000 samples each. It is the input for timing
//! `compare` and `report`.

use std::{
    error::Error,
    fs::{self, File},
    io::{BufWriter, Write},
    path::PathBuf,
};

use fieldbench::{
    device::{Backend, DeviceInfo},
    results::{Case, Description, Record, Status, Timing, Verified},
    workloads::{Settings, Tuning, Value},
};
use rand::{RngExt, SeedableRng};

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("name a new folder")?);
    fs::create_dir(&folder)?;
    let device = DeviceInfo { name: "made up".into(), ..DeviceInfo::model_h100(Backend::Cuda) };
    let description =
        Description::here_and_now(1, std::slice::from_ref(&device), vec!["count".into()]);
    serde_json::to_writer(File::create(folder.join("run.json"))?, &description)?;

    let mut records = BufWriter::new(File::create(folder.join("records.jsonl"))?);
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    for (items, size) in (1..=1000).flat_map(|items| (1..=10).map(move |log| (items, 1 << log))) {
        let settings = Settings(vec![("count".into(), Value::Number(items))]);
        let case = Case::new("rescue", &settings, device.id, &Tuning::new("tuned", Some(size)));
        let samples_ns = (0..1000).map(|_| rng.random_range(1_000_000..1_100_000)).collect();
        let timing = Some(Timing {
            clock: None,
            verified: Verified::Full,
            batch: 1,
            wall_p50_ns: 1_100_000,
            samples_ns,
            details: Default::default(),
        });
        serde_json::to_writer(
            &mut records,
            &Record { case, status: Status::Ok, note: String::new(), items, timing, shard: None },
        )?;
        writeln!(records)?;
    }
    Ok(records.flush()?)
}
