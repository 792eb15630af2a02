//! The HTML report: one page that holds its data, its style and its script.
//!
//! Every figure and verdict is worked out here, and the script only draws them. `script/data.js` has
//! the types of the data.

mod case;
mod changes;
mod data;
mod samples;
mod winners;

use std::io::{self, BufRead};

use crate::results::RunFolder;

const DATA_ELEMENT: &str = r#"<script type="application/json" id="data">"#;

/// Each comes after those whose constants it needs as it loads.
const MODULES: [&str; 15] = [
    include_str!("script/data.js"),
    include_str!("script/format.js"),
    include_str!("script/dom.js"),
    include_str!("script/address.js"),
    include_str!("script/table.js"),
    include_str!("script/plot.js"),
    include_str!("script/runs.js"),
    include_str!("script/winners.js"),
    include_str!("script/changes.js"),
    include_str!("script/trends.js"),
    include_str!("script/heat_map.js"),
    include_str!("script/problem.js"),
    include_str!("script/cases.js"),
    include_str!("script/case_dialog.js"),
    include_str!("script/main.js"),
];

/// Each run comes with the name that the page is to call it by. The oldest is first.
pub fn html_report(runs: &[(String, RunFolder)]) -> String {
    // Escaping every `<`, which JSON has only within strings, keeps the data from closing its
    // `<script>` element.
    let data = data::json(runs).replace('<', "\\u003c");
    let (page, style, script) = (include_str!("page.html"), include_str!("page.css"), script());
    format!(
        "{page}<style>\n{style}</style>\n{DATA_ELEMENT}{data}</script>\n<script type=\"module\">\n{script}</script>\n"
    )
}

/// Joins the modules into one script without their imports, so no two of them may declare the same
/// name.
fn script() -> String {
    let lines = MODULES.iter().flat_map(|module| module.split_inclusive('\n'));
    let mut is_open = false;
    let kept = lines.filter(|line| {
        let is_import = is_open || line.starts_with("import ");
        is_open = is_import && !line.trim_end().ends_with(';');
        !is_import
    });
    kept.collect()
}

/// Whether `html_report` could have written the file.
pub fn is_html_report(file: &mut dyn BufRead) -> bool {
    let mut lines = file.lines().map_while(io::Result::ok);
    let is_data = |line: &str| {
        line.strip_prefix(DATA_ELEMENT).is_some_and(|data| {
            data.starts_with(r#"{"runs":["#) && data.contains(r#""fieldbench_version":"#)
        })
    };
    lines.next().is_some_and(|first| first == "<!doctype html>")
        && lines.any(|line| is_data(&line))
        && lines.last().is_some_and(|last| last == "</script>")
}
