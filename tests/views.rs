//! `compare` and `export`, on run folders with known samples.

mod common;

use std::{fs, path::Path};

use common::{csv_rows, fieldbench};
use fieldbench::{
    device::{Backend, DeviceInfo},
    results::{Case, Description, Record, Status, Timing, Verified},
    workloads::{Settings, Tuning, Value},
};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value as Json;
use tempfile::tempdir;

const NOTE: &str = "=1+1 | <b>*x*</b>\n_y_";

/// A case for each list of samples, in groups of 1, 2 and so on. An empty list is a wrong result.
fn write_run(folder: &Path, device: &DeviceInfo, cases: &[Vec<u64>]) {
    let description =
        Description::here_and_now(1, std::slice::from_ref(device), vec!["leaves".into()]);
    let settings = Settings(vec![("leaves".into(), Value::Number(8))]);
    let lines = (1..).zip(cases).map(|(size, samples)| {
        let timing = Timing {
            clock: None,
            verified: Verified::Full,
            batch: 1,
            wall_p50_ns: 9,
            samples_ns: samples.clone(),
            details: Default::default(),
        };
        let (status, timing) =
            if samples.is_empty() { (Status::Wrong, None) } else { (Status::Ok, Some(timing)) };
        let case = Case::new("merkle", &settings, device.id, &Tuning::new("tuned", Some(size)));
        serde_json::to_string(&Record {
            case,
            status,
            note: NOTE.into(),
            items: 7,
            timing,
            shard: None,
        })
        .unwrap()
            + "\n"
    });
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("run.json"), serde_json::to_string(&description).unwrap()).unwrap();
    fs::write(folder.join("records.jsonl"), lines.collect::<String>()).unwrap();
}

fn card() -> DeviceInfo {
    DeviceInfo::model_h100(Backend::Cuda)
}

/// 200 samples within 1% of that many milliseconds.
fn around(milliseconds: f64, seed: u64) -> Vec<u64> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    (0..200).map(|_| (milliseconds * rng.random_range(0.99e6..1.01e6)) as u64).collect()
}

#[test]
fn a_ranking_says_tie_just_when_the_data_cannot_separate_the_leaders() {
    let folder = tempdir().unwrap();
    let last_line = |cases: &[Vec<u64>]| {
        write_run(folder.path(), &card(), cases);
        fieldbench(folder.path(), "compare .").out.lines().last().unwrap().to_owned()
    };
    assert_eq!(last_line(&[around(1.02, 1), around(1.0, 2), vec![]]), "best: 2");
    assert_eq!(last_line(&[around(1.0, 1), around(1.0005, 1), around(1.1, 3)]), "tie: 1, 2");
    assert_eq!(last_line(&[vec![1000; 3], vec![2000; 3]]), "tie: 1, 2");
    assert!(
        fieldbench(folder.path(), "compare . --by leafs")
            .messages
            .contains("did you mean `leaves`?")
    );
}

#[test]
fn the_gate_fails_beyond_both_the_threshold_and_the_noise() {
    let folder = tempdir().unwrap();
    write_run(&folder.path().join("old"), &card(), &[around(1.0, 1), around(1.0, 2)]);
    let drifting = (0..200).map(|n| 900_000 + 2000 * n).collect();
    for (first, threshold, code, finding) in [
        (around(1.1, 3), "5%", 1, "SLOWER"),
        (around(1.1, 3), "15%", 0, "same"),
        (around(1.04, 3), "5%", 0, "same"),
        (around(0.5, 3), "5%", 0, "faster"),
        (drifting, "5%", 0, "unclear"),
        ((0..200).map(|n| 700_000 + 3000 * n).collect(), "5%", 0, "unclear"),
        (vec![1_000_000; 5], "5%", 0, "unclear"),
        (vec![], "5%", 1, "FAILS"),
    ] {
        write_run(&folder.path().join("new"), &card(), &[first]);
        let run = fieldbench(folder.path(), &format!("compare old new --fail-above {threshold}"));
        assert!(
            run.code == code && run.out.lines().nth(2).unwrap().ends_with(finding),
            "{}",
            run.out
        );
        assert!(
            run.out
                .contains("only in the old run: merkle leaves=8 on cuda:0, tuned in groups of 2")
        );
    }
}

#[test]
fn the_gate_follows_a_renumbered_device_and_names_another() {
    let folder = tempdir().unwrap();
    let compare_with = |device: DeviceInfo| {
        write_run(&folder.path().join("old"), &card(), &[around(1.0, 1)]);
        write_run(&folder.path().join("new"), &device, &[around(1.0, 2)]);
        fieldbench(folder.path(), "compare old new")
    };
    let mut renumbered = card();
    renumbered.id.index = 3;
    assert!(compare_with(renumbered).out.starts_with("case"));
    assert!(
        compare_with(DeviceInfo { name: "other".into(), ..card() })
            .out
            .starts_with("The devices differ")
    );
    let processor = DeviceInfo { name: "other".into(), is_processor: true, ..card() };
    for foreign in [DeviceInfo::model_h100(Backend::OpenCl), processor].map(compare_with) {
        assert!(foreign.code == 1 && foreign.out.contains("DEVICE LOST"), "{}", foreign.out);
    }
}

#[test]
fn every_export_reads_back() {
    let folder = tempdir().unwrap();
    write_run(folder.path(), &card(), &[vec![], vec![300, 100, 200]]);
    let export = |format| {
        assert_eq!(
            fieldbench(folder.path(), &format!("export . --format {format} --out {format}")).code,
            0
        );
        fs::read_to_string(folder.path().join(format)).unwrap()
    };
    let [_, _, json, gbench, markdown, hgrm, hlog] =
        ["csv", "samples", "json", "gbench", "markdown", "hgrm", "hlog"].map(export);
    let rows = csv_rows(&folder.path().join("csv"));
    assert_eq!(
        [&rows[0]["p50_ns"], &rows[1]["p50_ns"], &rows[1]["note"]],
        ["", "200", &format!("'{NOTE}")]
    );
    let samples = csv_rows(&folder.path().join("samples"));
    assert!(samples.iter().map(|row| [&row["work_group_size"], &row["time_ns"]]).eq([
        ["2", "300"],
        ["2", "100"],
        ["2", "200"]
    ]));

    let [json, gbench]: [Json; 2] = [json, gbench].map(|text| serde_json::from_str(&text).unwrap());
    let case = &json["cases"][1];
    assert!(
        case["p50_ns"] == 200
            && case["p99_ns"].is_null()
            && case["leaves"] == 8
            && case["note"] == NOTE
    );
    let [failure, benchmark] = [0, 1].map(|index| &gbench["benchmarks"][index]);
    assert!(
        failure["error_occurred"] == true && failure["error_message"] == format!("wrong: {NOTE}")
    );
    assert!(
        benchmark["name"] == "merkle/tuned/cuda:0/leaves:8/work_group_size:2"
            && benchmark["real_time"] == 200
    );

    let mut html = String::new();
    pulldown_cmark::html::push_html(
        &mut html,
        pulldown_cmark::Parser::new_ext(&markdown, pulldown_cmark::Options::all()),
    );
    assert!(
        html.contains("<td>=1+1 | &lt;b&gt;*x*&lt;/b&gt; _y_</td>")
            && html.contains("<th>p50_ns</th>"),
        "{html}"
    );
    assert!(
        hgrm.starts_with("# row2: ")
            && hgrm.contains("     200.000 0.500000000000          2           2.00"),
        "{hgrm}"
    );
    assert!(hlog.starts_with("Tag=row2,") && hlog.lines().count() == 1);
}

#[test]
fn a_foreign_or_newer_folder_is_refused_and_a_run_is_not_overwritten() {
    let folder = tempdir().unwrap();
    let refusal = |arguments| {
        let run = fieldbench(folder.path(), arguments);
        assert_eq!(run.code, 2);
        run.messages
    };
    assert!(refusal("export .").contains("not a run folder"));
    write_run(folder.path(), &card(), &[vec![1]]);
    assert!(refusal("export . --out records.jsonl").contains("part of a run"));
    assert!(refusal("compare . . --fail-above 5").contains("such as 5%"));
    fs::write(folder.path().join("run.json"), r#"{"format_version": 3}"#).unwrap();
    assert!(refusal("compare .").contains("format version 3"));
}

#[test]
fn a_folder_of_format_1_opens_whole_and_its_csv_is_never_read() {
    let files = ["tests/format_1/run.json", "tests/format_1/records.jsonl"];
    let folder = common::folder_with(&files);
    fs::write(folder.path().join("results.csv"), "workload;p50_ns\r\nmerkle;1,23E+05\r\n").unwrap();
    let original = fs::read_to_string(common::own("tests/format_1/results.csv")).unwrap();
    let export = fieldbench(folder.path(), "export .").out;
    assert_eq!(export.lines().count(), original.lines().count());
    for (now, then) in export.lines().zip(original.lines()) {
        let added = match () {
            () if then.starts_with("workload,") => {
                ",clock,bytes_per_s,flops_per_s,run,label,commit"
            }
            () if !then.contains(",ok,") => ",,,,20",
            () if then.contains(",cpu,") => ",host,,,20",
            () => ",device,,,20",
        };
        assert!(now.starts_with(&format!("{then}{added}")), "{now}");
    }
    assert!(fieldbench(folder.path(), "compare . .").out.contains("0 slower"));
    let details = fieldbench(folder.path(), "export . --format details").out;
    assert!(
        details.contains("upload_ns")
            && details.contains(",integer,")
            && details.contains(",rescue_calls,1,1.0,"),
        "{details}"
    );
}

#[test]
fn control_characters_are_printed_escaped() {
    const RAW: &str = "a\x1b]0;b\x07\u{9b}c\r";
    let folder = tempdir().unwrap();
    write_run(&folder.path().join("old"), &card(), &[around(1.0, 1)]);
    write_run(
        &folder.path().join("new"),
        &DeviceInfo { name: RAW.into(), ..card() },
        &[around(1.0, 2)],
    );
    for arguments in [
        format!("run {RAW}.toml"),
        format!("run --device {RAW}"),
        format!("--{RAW}"),
        format!("compute fixnum {RAW}.txt"),
        format!("submit quick --print --shards 1 --out {RAW}"),
        "compare old new".into(),
        "export new".into(),
        "export new --out /dev/stdout".into(),
        "export new --format json".into(),
    ] {
        let run = fieldbench(folder.path(), &arguments);
        let text = (run.out + &run.messages).replace("\r\n", "\n");
        assert!(
            !text.is_empty() && !text.contains(|c: char| c.is_control() && c != '\n'),
            "{text:?}"
        );
    }
    let json: Json =
        serde_json::from_str(&fieldbench(folder.path(), "export new --format json").out).unwrap();
    assert_eq!(json["cases"][0]["device"], RAW);
}
