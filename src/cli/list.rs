use super::show;
use crate::{
    Error, Result,
    case::Workload,
    config::{self, Bench, Config, Handle, Override},
    report::plain_table,
    runtime::{Key, Value},
    user,
    user::{Command, Custom, rival::ProblemSizes},
    workloads,
};

#[derive(clap::Args)]
pub struct Args {
    /// Show only this workload
    workload: Option<String>,
    /// Show the sizes of the buffers for this value of a key
    #[arg(long, value_name = "KEY=V", requires = "workload")]
    set: Vec<Override>,
}

pub fn main(args: &Args) -> Result<()> {
    match args.workload.as_deref() {
        Some(user::NAME) => return show(describe(&Custom::default())),
        Some(Command::NAME) => return show(describe(&Command::example())),
        Some(name) => {
            return show(describe_built_in(
                config::find_workload(name).map_err(Error::Input)?,
                &args.set,
            )?);
        }
        None => workloads::all()
            .try_for_each(|workload| show(describe_built_in(workload, &[])? + "\n"))?,
    }
    show(describe(&Custom::default()) + "\n")?;
    show(describe(&Command::example()) + "\n")?;
    let configs: Vec<_> = config::embedded_names().collect();
    show(format_args!("Embedded configs: {}", configs.join(", ")))
}

fn describe(workload: &dyn Workload) -> String {
    let about = workload.about();
    let is_command = workload.name() == Command::NAME;
    let keys = if is_command { workload.keys() } else { Key::with_common(workload.keys()) };
    let rows = keys.into_iter().map(|key| {
        let default = key.default.as_ref().map(Value::short).filter(|text| !text.is_empty());
        let is_required = workload.name() == user::NAME && key.name != Key::GROUP_SIZE
            || key.name == Command::NAME;
        let default = default.unwrap_or(
            if is_required {
                "required"
            } else if key.tunes {
                "by device"
            } else {
                "none"
            }
            .into(),
        );
        let values = textwrap::fill(&key.kind.to_string(), 48);
        vec![key.name.into(), default, values, textwrap::fill(key.help, 40)]
    });
    format!(
        "{}\n\n{}\n\nOne item: {}\nwork_group_size applies to: {}\nInput of `compute`: {}",
        textwrap::fill(&format!("{}: {}", workload.name(), about.summary), 100),
        plain_table(&["key", "default", "values", "meaning"], rows.collect(), 0..0),
        about.item,
        about.sized_kernels,
        about.records,
    )
}

/// Adds what a rival gets, with the names and the sizes for these keys.
fn describe_built_in(workload: &dyn Workload, set: &[Override]) -> Result<String> {
    let bench = Bench::with_defaults(Handle::Named(workload.name().into()));
    let mut config = Config { benches: vec![bench], ..Config::default() };
    config.apply(set)?;
    let (cases, keys) = (config.problems()?.swap_remove(0), describe(workload));
    let problem = cases.workload.problem(&cases.settings)?;
    if problem.verifier().is_some() {
        return Ok(keys + "\nIt takes no rivals, since more than one output is correct.");
    }
    let (layout, mut contents) = (problem.layout(), workload.about().buffers.to_owned());
    let names = ProblemSizes::of(&layout).names();
    if layout.input_bytes.len() == 1 && !contents.contains("input1") {
        contents = contents.replace("input0", &names[0]);
    }
    let sizes = names
        .iter()
        .zip(layout.data_bytes())
        .map(|(name, bytes)| format!("{name} ({bytes} bytes)"));
    let text = format!(
        "Buffers of a rival, with {}: {}. All words are little-endian. {contents}",
        cases.settings,
        Vec::from_iter(sizes).join(", ")
    );
    Ok(format!("{keys}\n{}", textwrap::fill(&text, 100)))
}
