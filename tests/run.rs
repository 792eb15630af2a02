//! `run`, `devices` and `list`, from outside.

mod common;

use std::fs;

use common::{command, csv_rows, fieldbench, outcome};
use fieldbench::results::RunFolder;
use hdrhistogram::{
    Histogram,
    serialization::{
        Deserializer,
        interval_log::{IntervalLogIterator, LogEntry},
    },
};
use tempfile::tempdir;

const SMALL: &str = "run --set workload=merkle --set variant=tuned --set leaves=16 \
    --set min_samples=30 --set max_samples=30";

#[test]
fn the_csv_the_histograms_and_the_samples_agree() {
    let folder = tempdir().unwrap();
    let run = fieldbench(
        folder.path(),
        &format!("{SMALL} --set work_group_size=4,65536 --device cpu --device opencl:0 --out r"),
    );
    assert_eq!(run.code, 0, "{}", run.messages);
    assert!(
        run.out.is_ascii()
            && !run.out.contains('\x1b')
            && run.out.contains("fastest: ") | run.out.contains("best: ")
    );

    let out = folder.path().join("r");
    let header = "workload,variant,backend,device,work_group_size,hash,leaves,status,verified,samples,\
        min_ns,p50_ns,p90_ns,p99_ns,max_ns,mean_ns,stddev_ns,p50_low_ns,p50_high_ns,wall_p50_ns,\
        items,items_per_s,note,clock,bytes_per_s,flops_per_s,run,label,commit\n";
    assert!(fs::read_to_string(out.join("results.csv")).unwrap().starts_with(header));
    let rows = csv_rows(&out.join("results.csv"));
    let columns =
        ["backend", "work_group_size", "status", "verified", "samples", "p99_ns", "items"];
    let brief = Vec::from_iter(rows.iter().map(|row| columns.map(|name| &*row[name]).join(",")));
    assert_eq!(
        brief,
        ["cpu,,ok,full,30,,15", "opencl,65536,skipped,,,,15", "opencl,4,ok,full,30,,15"]
    );
    assert!(rows[0]["note"].contains("winter-crypto") && rows[1]["note"].contains("work-items"));

    let mut samples = RunFolder::open(&out).unwrap().records[2].timing.clone().unwrap().samples_ns;
    samples.sort_unstable();
    for (column, rank) in [("min_ns", 0), ("p50_ns", 14), ("p90_ns", 26), ("max_ns", 29)] {
        assert_eq!(rows[2][column], samples[rank].to_string());
    }
    let log = fs::read(out.join("histograms.hlog")).unwrap();
    let Some(Ok(LogEntry::Interval(entry))) = IntervalLogIterator::new(&log).last() else {
        panic!()
    };
    let bytes = data_encoding::BASE64.decode(entry.encoded_histogram().as_bytes()).unwrap();
    let histogram: Histogram<u64> = Deserializer::new().deserialize(&mut &bytes[..]).unwrap();
    assert_eq!((entry.tag().unwrap().as_str(), histogram.len()), ("row3", 30));
    assert!(histogram.equivalent(histogram.value_at_quantile(0.5), samples[14]));

    let again =
        fieldbench(folder.path(), "run r/config.toml --device cpu --device opencl:0 --dry-run");
    assert_eq!(again.out.lines().count(), 3);
}

#[test]
fn a_run_folder_is_never_overwritten() {
    let folder = tempdir().unwrap();
    let arguments = format!("{SMALL} --device cpu");
    for _ in 0..2 {
        assert!(fieldbench(folder.path(), &arguments).messages.contains("Results: runs/"));
    }
    assert_eq!(fs::read_dir(folder.path().join("runs")).unwrap().count(), 2);
    let refused = fieldbench(folder.path(), &format!("{arguments} --out runs"));
    assert_eq!(refused.code, 2);
    assert!(refused.messages.contains("not empty"));
}

#[test]
fn bad_requests_exit_2_before_any_work() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("empty.toml"), "").unwrap();
    fs::write(folder.path().join("bad.toml"), "[[bench]]\nworkload = \"rescue\"\ncount = 0\n")
        .unwrap();
    for (arguments, cause) in [
        ("run empty.toml", "nothing to run"),
        ("run bad.toml", "bad.toml:3:9"),
        ("run quik", "did you mean `quick`?"),
        ("run --set leafs=4", "did you mean `leaves`?"),
        ("run --device gpu", "not a device"),
        ("run --device opencl:99", "no device `opencl:99`"),
        ("list merkel", "did you mean `merkle`?"),
    ] {
        let run = fieldbench(folder.path(), arguments);
        assert_eq!(run.code, 2, "{arguments}");
        assert!(run.messages.contains(cause), "{}", run.messages);
    }
    assert!(!folder.path().join("runs").exists());
}

#[test]
fn a_time_out_costs_one_row() {
    let folder = tempdir().unwrap();
    let arguments = "run --set workload=merkle --set variant=tuned --set leaves=2^22,2 --set timeout=200ms \
        --set max_samples=2 --set work_group_size=4 --device opencl:0 --out r";
    assert_eq!(fieldbench(folder.path(), arguments).code, 1);
    let rows = csv_rows(&folder.path().join("r/results.csv"));
    assert_eq!([&rows[0]["status"], &rows[0]["p50_ns"], &rows[1]["status"]], ["timeout", "", "ok"]);
}

#[test]
fn a_run_in_which_nothing_fits_exits_1() {
    let folder = tempdir().unwrap();
    let arguments =
        "run --set workload=rescue --set op=hash --set count=2^32 --set length=2^24 --out r";
    for (devices, reason) in [("all", "minutes"), ("cpu", "host memory")] {
        assert_eq!(
            fieldbench(folder.path(), &format!("{arguments}/{devices} --device {devices}")).code,
            1
        );
        let rows = csv_rows(&folder.path().join(format!("r/{devices}/results.csv")));
        assert!(
            rows.iter().all(|row| row["status"] == "skipped") && rows[0]["note"].contains(reason)
        );
    }
}

#[test]
fn without_an_opencl_driver_the_cpu_rows_still_run() {
    let folder = tempdir().unwrap();
    let driverless = |arguments| {
        outcome(command(folder.path(), arguments).env("OCL_ICD_VENDORS", folder.path()))
    };
    assert!(driverless("devices").out.contains("pocl-opencl-icd"));
    let run = driverless(SMALL);
    assert_eq!(run.code, 0);
    assert!(run.out.contains("reference") && !run.out.contains("opencl"));
}

#[test]
fn devices_and_list_describe_what_there_is() {
    let folder = tempdir().unwrap();
    let json: serde_json::Value =
        serde_json::from_str(&fieldbench(folder.path(), "devices --json").out).unwrap();
    assert!(json["devices"].as_array().unwrap().iter().any(|device| device["backend"] == "opencl"));
    let list = fieldbench(folder.path(), "list merkle").out;
    assert!(
        ["rpx256", "local_constants", "2^16", "merkle_level"]
            .iter()
            .all(|word| list.contains(word))
    );
}

#[test]
fn a_run_records_its_cache_its_ceilings_and_each_kernels_share() {
    let folder = tempdir().unwrap();
    let arguments = "run --set workload=fixnum --set bits=64 --set count=64 --set work_group_size=4 --set max_samples=3 \
        --set cache=cold --device opencl:0 --device cpu --out r";
    assert_eq!(fieldbench(folder.path(), arguments).code, 0);
    let run = RunFolder::open(&folder.path().join("r")).unwrap();
    assert!(
        run.description.cache == fieldbench::results::Cache::Cold
            && run.description.ceilings[0].bytes > 1e8
    );
    let details = &run.records[1].timing.as_ref().unwrap().details;
    assert!(details.kernels.iter().map(|kernel| &kernel.name).eq([
        "fixnum_prepare",
        "fixnum_montgomery",
        "fixnum_finish"
    ]));
    assert!((details.kernels.iter().map(|kernel| kernel.share).sum::<f64>() - 1.0).abs() < 1e-9);
    assert!(
        [details.build_ns, details.upload_ns, details.download_ns]
            .iter()
            .all(|&time| time > Some(0))
    );
    assert_eq!(details.limit.as_ref().unwrap().resource, "integer");
}
