//! What Chromium shows of the HTML report, for run folders with known samples.

mod browser;
mod common;

use std::{
    fs,
    path::{Path, PathBuf},
};

use browser::Browser;
use common::{assert_contains, edit, fieldbench};
use fieldbench::{
    device::{Backend, DeviceInfo},
    results::{Case, Description, Record, Status, Timing, Verified},
    workloads::{Settings, Tuning, Value},
};
use tempfile::{TempDir, tempdir};

const NOTE: &str = "</script><b>bold</b>";

/// 200 samples within 1% of that many milliseconds, or a wrong result for none.
fn record(leaves: u64, group: u32, milliseconds: Option<f64>) -> Record {
    let timing = milliseconds.map(|median| Timing {
        clock: None,
        verified: Verified::Full,
        batch: 1,
        wall_p50_ns: 9,
        samples_ns: (0..200)
            .map(|n| (median * f64::from(995_000 + n % 5 * 2500)).round() as u64)
            .collect(),
        details: Default::default(),
    });
    let settings = Settings(vec![("leaves".into(), Value::Number(leaves))]);
    let case = Case::new("merkle", &settings, card().id, &Tuning::new("tuned", Some(group)));
    let (status, note) = if timing.is_some() { (Status::Ok, "") } else { (Status::Wrong, NOTE) };
    Record { case, status, note: note.into(), items: leaves, timing, shard: None }
}

fn card() -> DeviceInfo {
    DeviceInfo { name: "<i>card</i>".into(), ..DeviceInfo::model_h100(Backend::Cuda) }
}

fn write_run(folder: &Path, records: &[Record]) {
    let mut about =
        Description::here_and_now(12_345_678_901_234_567, &[card()], vec!["leaves".into()]);
    (about.label, about.started) = (Some("nightly".into()), "2027-01-04T19:13:48Z".into());
    let lines = records.iter().map(|record| serde_json::to_string(record).unwrap() + "\n");
    fs::create_dir(folder).unwrap();
    fs::write(folder.join("run.json"), serde_json::to_string(&about).unwrap()).unwrap();
    fs::write(folder.join("records.jsonl"), lines.collect::<String>()).unwrap();
}

/// The runs `a`, `b` and so on.
struct Runs {
    folder: TempDir,
    names: Vec<String>,
}

impl Runs {
    fn new(runs: &[&[Record]]) -> Self {
        let (folder, names) =
            (tempdir().unwrap(), Vec::from_iter(('a'..).take(runs.len()).map(String::from)));
        for (name, records) in names.iter().zip(runs) {
            write_run(&folder.path().join(name), records);
        }
        Self { folder, names }
    }

    fn report(&self) -> PathBuf {
        let folder = self.folder.path();
        assert_eq!(fieldbench(folder, &format!("report {}", self.names.join(" "))).code, 0);
        folder.join("a/report.html")
    }

    fn browser(&self, width: u32) -> Browser {
        Browser::new(self.folder.path(), width)
    }

    /// The text of their report at that address, with one space between elements.
    fn shown(&self, choices: &str) -> String {
        let mut browser = self.browser(1200);
        browser.open(&self.report(), choices);
        let page = browser.evaluate("document.documentElement.outerHTML");
        let page = page.as_str().unwrap();
        let body = page.split_once("<body>").unwrap().1.split_once("<style>").unwrap().0;
        let texts = body.split('<').filter_map(|part| Some(part.rsplit_once('>')?.1));
        let text = Vec::from_iter(texts.flat_map(str::split_whitespace)).join(" ");
        text.replace("&lt;", "<").replace("&gt;", ">")
    }
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part)
            .unwrap_or_else(|| panic!("`{part}` is missing or out of order in: {text}"))
            .1
    });
}

#[test]
fn one_run_opens_on_its_failures_and_winners_and_keeps_text_as_text() {
    let runs = Runs::new(&[&[
        record(8, 32, Some(1.2)),
        record(8, 64, Some(1.0)),
        record(16, 32, Some(2.0)),
        record(16, 64, Some(2.0)),
        record(16, 128, None),
    ]]);
    edit(&runs.folder.path().join("a/run.json"), "\"cases\":null", "\"cases\":42");
    let about =
        ["nightly · 2027-01-04 19:13 UTC", "unfinished: 5 of 42 cases", "1 of 5 cases failed"];
    let winners = ["groups of 64 wins at 1.000 ms", "20.0% longer", "tie at 2.000 ms"];
    assert_in_order(
        &runs.shown(""),
        &[&about[..], &["cuda <i>card</i>", "wrong:", NOTE], &winners].concat(),
    );
    assert_contains(&runs.shown("view=runs"), "Seed 12345678901234567");
}

#[test]
fn a_run_without_a_timed_case_gives_reasons_and_no_charts() {
    let shown = Runs::new(&[&[record(8, 32, None), record(8, 64, None)]]).shown("");
    assert_in_order(&shown, &["2 of 2 cases failed", NOTE, "Cases Runs All cases"]);
    assert!(!shown.contains("Charts"), "{shown}");
}

#[test]
fn two_runs_open_on_old_against_new_with_the_worst_first() {
    let run = |times: [f64; 3]| {
        [8, 16, 32].map(|leaves| record(leaves, 32, Some(times[leaves.ilog2() as usize - 3])))
    };
    let shown = Runs::new(&[&run([1.0; 3]), &run([0.5, 1.0, 1.3])]).shown("");
    let rows = [
        "leaves=32",
        "1.000 ms 1.300 ms 1.300×",
        "slower",
        "leaves=16",
        "same",
        "0.500×",
        "faster",
    ];
    assert_in_order(&shown, &[&["b against a", "gate fails"][..], &rows].concat());
}

#[test]
fn more_runs_open_on_trends_that_name_the_run_of_a_change() {
    let run = |time| [record(8, 32, Some(1.0)), record(16, 32, Some(time))];
    let shown = Runs::new(&[&run(1.0), &run(1.0), &run(1.3), &run(1.3)]).shown("");
    let parts = [
        "1 of 2 cases changed in 4 runs",
        "leaves=16",
        "slower 1.300× at c [nightly]",
        "leaves=8",
        "none",
    ];
    assert_in_order(&shown, &parts);
}

#[test]
fn a_case_opens_with_its_whole_tail_over_another() {
    let (mut spiked, mut brief) = (record(8, 32, Some(1.0)), record(8, 64, Some(9.0)));
    spiked.timing.as_mut().unwrap().samples_ns[77] = 60_000_000;
    brief.timing.as_mut().unwrap().samples_ns.truncate(50);
    let shown = Runs::new(&[&[spiked, brief]]).shown("case=0.0&over=0.1");
    let figures = ["Median 1.000 ms 9.000 ms", "needs 200 samples", "Samples 200 50"];
    let charts = ["Histogram", "50 ms", "Percentiles", "max: 60.00 ms", "Samples in order"];
    assert_in_order(&shown, &[&figures[..], &charts].concat());
}

#[test]
fn the_table_filters_by_words_and_sorts_and_pages_by_value() {
    let mut records =
        Vec::from_iter((1..=60).map(|group| record(1 << 20, group, Some(30.0 / f64::from(group)))));
    records.extend([record(8, 32, Some(1.0)), record(1 << 20, 64, None)]);
    let (runs, choices) = (Runs::new(&[&records]), "view=cases&filter=1048576+CUDA+merkle");
    let ascending = runs.shown(&format!("{choices}&sort=Median"));
    assert_in_order(
        &ascending,
        &["500.0 µs", "1.000 ms", "2.000 ms", "1–50 of 61 that match, of 62"],
    );
    let descending = runs.shown(&format!("{choices}&sort=-Median&page=2"));
    assert_in_order(&descending, &["Status", "500.0 µs", "wrong", "51–61 of 61"]);
}

#[test]
fn charts_name_shapes_and_appear_only_for_a_sweep() {
    let shaped = [[16, 16, 1], [32, 8, 1], [8, 32, 1]].map(|shape| {
        let mut record = record(8, 256, Some(f64::from(shape[0])));
        record.case.tuning.group_shape = Some(shape);
        record
    });
    let sized = [record(8, 32, Some(1.0)), record(8, 64, Some(1.0)), record(16, 32, Some(1.0))]
        .map(|mut record| {
            let details = &mut record.timing.as_mut().unwrap().details;
            details.ran_in = Some("128".into());
            details.timed_as =
                (record.case.tuning.work_group_size == Some(64)).then_some(Value::Number(32));
            record
        });
    let runs = Runs::new(&[&shaped, &sized]);
    let shown = runs.shown("view=charts&run=0");
    assert_in_order(&shown, &["Median time by work-group size", "8x32 16x16 32x8"]);
    assert!(!shown.contains("Best throughput"), "{shown}");
    let shown = runs.shown("view=charts&run=1");
    assert_contains(&shown, "Best throughput by leaves");
    assert!(!shown.contains("Median time by") && !shown.contains("two keys"), "{shown}");
}

#[test]
fn a_report_in_the_earlier_layout_is_replaced() {
    let runs = Runs::new(&[&[record(8, 32, Some(1.0))]]);
    let earlier = "<!doctype html>\n<h1>fieldbench report</h1>\n<script type=\"application/json\" id=\"data\">\
        {\"runs\":[{\"about\":{\"fieldbench_version\":\"0.1.0\"}}]}</script>\n<script type=\"module\">\n</script>\n";
    fs::write(runs.folder.path().join("a/report.html"), earlier).unwrap();
    assert_eq!(fieldbench(runs.folder.path(), "report a").code, 0);
}

#[test]
fn the_keyboard_alone_changes_the_view_filters_sorts_pages_and_opens_a_case() {
    let records = Vec::from_iter((1..=60).map(|group| record(8, group, Some(f64::from(group)))));
    let runs = Runs::new(&[&records]);
    let mut browser = runs.browser(1200);
    let shows = |selector: &str, text: &str| {
        format!("document.querySelector('{selector}')?.textContent.includes('{text}')")
    };
    browser.open(&runs.report(), "");
    browser.tab_to("nav a", "Cases");
    browser.press("Enter");
    browser.wait_for(&shows("[role=status]", "1–50 of 60"));
    assert_eq!(browser.evaluate("document.activeElement.id"), "view-Cases");

    browser.tab_to("th button", "Median");
    ["Enter", "Enter"].into_iter().for_each(|key| browser.press(key));
    browser.wait_for(&shows("tbody tr", "60.00 ms"));
    browser.tab_to("button", "Next");
    browser.press("Enter");
    browser.wait_for(&shows("[role=status]", "51–60 of 60"));
    // The last page disables the button, which must not take the focus with it.
    assert_eq!(browser.evaluate("document.activeElement.matches('button:enabled')"), true);

    browser.tab_to("#filter", "");
    ["4", "7"].into_iter().for_each(|key| browser.press(key));
    browser.wait_for(&shows("[role=status]", "1–1 of 1 that match"));
    browser.tab_to("tbody a", "");
    browser.press("Enter");
    browser.wait_for(&shows("dialog[open]:focus-within", "47.00 ms"));
    browser.tab_to("dialog select", "");
    browser.press("ArrowDown");
    browser.wait_for("location.hash.includes('over=') && document.activeElement.matches('select')");
    browser.press("Escape");
    browser
        .wait_for("!location.hash.includes('case=') && document.activeElement.matches('tbody a')");
}

#[test]
fn no_view_is_wider_than_a_phone() {
    let run = |time: f64| {
        let mut records = Vec::from_iter([8, 16, 1 << 20].into_iter().flat_map(|leaves| {
            [32, 64, 128].map(|group| record(leaves, group, Some(time * f64::from(group))))
        }));
        records[0].case.tuning.variant = "a_name_without_a_break_".repeat(4);
        records.push(Record { note: "/a/long/path".repeat(20), ..record(8, 256, None) });
        records
    };
    // Only what scrolls within its own frame may reach past the edge.
    let overflowing =
        "[...document.querySelectorAll('html, header *, nav *, main *, dialog, dialog *')]
        .filter((own) => own.matches('html, dialog')
            ? own.scrollWidth > own.clientWidth
            : !own.closest('.scroll > *, svg > *') && own.getBoundingClientRect().right > 390)
        .map((own) => own.outerHTML.slice(0, 100))";
    let [a, b, c] = [1.0, 1.3, 1.3].map(run);
    for (runs, views) in [
        (
            Runs::new(&[&a]),
            &["", "view=charts", "view=cases", "view=runs", "case=0.0&over=0.1", "case=0.9"][..],
        ),
        (Runs::new(&[&a, &b]), &["", "view=winners"]),
        (Runs::new(&[&a, &b, &c]), &[""]),
    ] {
        let (page, mut browser) = (runs.report(), runs.browser(390));
        for choices in views {
            browser.open(&page, choices);
            assert_eq!(
                browser.evaluate("innerWidth === 390 && !!document.querySelector('.card')"),
                true
            );
            assert_eq!(
                browser.evaluate(overflowing),
                serde_json::json!([]),
                "{:?} at #{choices}",
                runs.names
            );
        }
    }
}
