use std::process::ExitCode;

fn main() -> ExitCode {
    fieldbench::cli::main(&[])
}
