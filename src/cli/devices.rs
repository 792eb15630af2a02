use super::show;
use crate::{
    Result,
    device::{Inventory, Selector},
    error::About,
    report::plain_table,
};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: &Args) -> Result<()> {
    let inventory = Inventory::list(&[Selector::All]);
    if args.json {
        return show(serde_json::to_string_pretty(&inventory).about("the list of devices")?);
    }
    let rows = inventory.devices.iter().map(|device| {
        vec![
            device.id.to_string(),
            device.name.clone(),
            device.driver.clone(),
            device.compute_units.to_string(),
            format!("{:.1} GiB", device.memory_bytes as f64 / f64::from(1 << 30)),
            device.max_group_size.to_string(),
        ]
    });
    let header = ["device", "name", "driver", "compute units", "memory", "largest group"];
    show(plain_table(&header, rows.collect(), 3..6))?;
    let mut missing = inventory.missing.iter();
    missing.try_for_each(|missing| show(format_args!("\n{}: {}", missing.backend, missing.advice)))
}
