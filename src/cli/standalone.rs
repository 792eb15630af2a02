//! A plan as one source file, which says in comments how to launch it.

use std::{collections::BTreeSet, fmt::Write};

use crate::{
    device::Backend,
    runtime::{Arg, Layout, Plan},
    user::kernel_text::tokens::{Kind, directive, lines, tokens},
};

const TABLE_BYTES_A_LINE: usize = 48;

/// `title` opens the header comment.
pub fn standalone(title: &str, layout: &Layout, plan: &Plan, backend: Backend) -> String {
    let mut header = format!("{title}\n\nBuffers, with words in little-endian order:\n");
    let inputs =
        layout.input_bytes.iter().enumerate().map(|(index, &bytes)| (Arg::Input(index), bytes, ""));
    let tables = plan.tables.iter().enumerate().map(|(index, table)| {
        let remark =
            if table.is_key { ", a key of yours" } else { ", in hex at the end of this file" };
        (Arg::Table(index), table.bytes as u64, remark)
    });
    let scratch = plan
        .scratch
        .iter()
        .enumerate()
        .map(|(index, &bytes)| (Arg::Scratch(index), bytes as u64, ", of any contents"));
    for (arg, bytes, remark) in
        inputs.chain([(Arg::Output, layout.output_bytes(), "")]).chain(tables).chain(scratch)
    {
        let _ = writeln!(header, "  buffer {}: {bytes} bytes{remark}", name(arg));
    }
    header += "\nLaunches, in this order and in one dimension. A number is a 64-bit argument:\n";
    for launch in &plan.launches {
        let (kernel, suffix) = (&launch.kernel, suffix(launch.program));
        let args = Vec::from_iter(launch.args.iter().map(|&arg| name(arg))).join(", ");
        let _ = writeln!(
            header,
            "  launch {kernel}{suffix}: {} groups of {}: {args}",
            launch.groups[0], launch.group_size[0]
        );
    }
    if plan.host.is_some() {
        header +=
            "The host has steps between these launches, which the buffers' description gives.\n";
    }
    let _ = write!(header, "\nCompile as {}.", backend.language());
    if let Some(limit) = plan.programs.iter().filter_map(|program| program.max_registers).max() {
        let _ = write!(header, " On an NVIDIA card, allow it {limit} registers.");
    }

    let mut text: String =
        header.lines().map(|line| format!("// {line}").trim_end().to_owned() + "\n").collect();
    for (index, program) in plan.programs.iter().enumerate() {
        text += &isolated(&program.source(backend), &suffix(index));
    }
    for (index, table) in plan.tables.iter().enumerate().filter(|(_, table)| !table.is_key) {
        for bytes in table.contents(&[]).chunks(TABLE_BYTES_A_LINE) {
            let _ = writeln!(text, "// table{index} {}", data_encoding::HEXLOWER.encode(bytes));
        }
    }
    text
}

fn suffix(program: usize) -> String {
    if program == 0 { String::new() } else { format!("_{}", program + 1) }
}

fn name(arg: Arg) -> String {
    match arg {
        Arg::Input(index) => format!("input{index}"),
        Arg::Output => "output".into(),
        Arg::Table(index) => format!("table{index}"),
        Arg::Scratch(index) => format!("scratch{index}"),
        Arg::Part(index) => format!("part{index}"),
        Arg::Value(index) => format!("value{index}"),
        Arg::Word(bits) | Arg::Scalar { bits, .. } => bits.to_string(),
        Arg::Local(bytes) => format!("{bytes} local bytes"),
    }
}

/// Lets several programs share one file. Macros add `suffix` to every name that the program
/// declares, and its own macros are undefined after it.
fn isolated(source: &str, suffix: &str) -> String {
    let tokens = tokens(source);
    let (mut macros, mut declared, mut body) = (BTreeSet::new(), BTreeSet::new(), String::new());
    let (mut depth, mut last_word) = (0, None);
    for line in lines(&tokens) {
        match directive(line).as_deref() {
            Some(["line", ..]) => continue,
            Some(["define", name, ..]) => {
                // A macro's name may be a function's in another `#if` branch, and so have been
                // renamed already.
                if !suffix.is_empty() {
                    let _ = writeln!(body, "#undef {name}");
                }
                macros.insert(*name);
            }
            Some(_) => {}
            None => {
                for token in line.iter().filter(|token| !token.is_blank()) {
                    if depth == 0 && ["(", "[", ";", "="].contains(&token.text) {
                        declared.extend(last_word.filter(|word: &&str| !word.starts_with("__")));
                    }
                    depth += i32::from(["(", "[", "{"].contains(&token.text))
                        - i32::from([")", "]", "}"].contains(&token.text));
                    last_word = (token.kind == Kind::Word).then_some(token.text);
                }
            }
        }
        body.extend(line.iter().map(|token| token.text));
    }
    declared.retain(|_| !suffix.is_empty());
    let renames: String = declared
        .iter()
        .map(|name| format!("#undef {name}\n#define {name} {name}{suffix}\n"))
        .collect();
    let ends: String = macros.union(&declared).map(|name| format!("#undef {name}\n")).collect();
    format!("\n{renames}{body}{ends}")
}
