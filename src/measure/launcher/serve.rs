//! The launcher's process. As a subreaper it adopts every orphan below it, so none can escape.

use std::{
    fs,
    io::{self, BufRead, BufReader},
    os::{
        fd::AsFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    process::{self, Command, Stdio},
    sync::mpsc,
    thread,
    time::Instant,
};

use parking_lot::Mutex;
use rustix::process::{
    Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, wait, waitpid,
};

use super::{Ended, PROCESS_NAME, SUBJECT, Start, printed};
use crate::{Result, error::About, measure::protocol::send};

/// Held while a program is being started, so that none starts after the last clean-up.
static STARTING: Mutex<()> = Mutex::new(());

fn children() -> impl Iterator<Item = Pid> {
    let parent = format!("PPid:\t{}", process::id());
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let status = fs::read(entry.path().join("status")).ok()?;
        status.split(|&byte| byte == b'\n').any(|line| line == parent.as_bytes()).then_some(pid)
    })
}

/// Each round ends one generation, whose children then become ours.
fn kill_descendants() {
    // Without any child this fails, which spares the search.
    while let Ok(reaped) = wait(WaitOptions::NOHANG) {
        let killed =
            Vec::from_iter(children().filter(|&pid| kill_process(pid, Signal::KILL).is_ok()));
        if killed.is_empty() && reaped.is_none() {
            return;
        }
        killed.into_iter().for_each(|pid| _ = waitpid(Some(pid), WaitOptions::empty()));
    }
}

fn run(Start { words, directory }: &Start) -> io::Result<Ended> {
    let ((output, to_output), (messages, to_messages)) = (io::pipe()?, io::pipe()?);
    let output = thread::spawn(|| printed::read(output));
    let messages = thread::spawn(|| printed::read(messages));
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).current_dir(directory).process_group(0);
    command.stdin(Stdio::null()).stdout(to_output).stderr(to_messages);
    let (starting, start) = (STARTING.lock(), Instant::now());
    let mut child = command.spawn()?;
    drop((starting, command));
    let (status, elapsed) = (child.wait()?, start.elapsed());
    kill_descendants();
    let [output, messages] = [output, messages].map(|reader| reader.join().expect("reading ends"));
    let has_messages = !messages.last_lines.is_empty();
    let lines = Vec::from(if has_messages { messages.last_lines } else { output.last_lines });
    // The cause tends to come last, and only a note's first line is shown at once.
    let description = match &lines[..] {
        [] => status.to_string(),
        [only] => format!("{status}: {only}"),
        [.., last] => format!("{status}: {last}\n{}", lines.join("\n")),
    };
    Ok(Ended { code: status.code(), description, elapsed, samples_ns: output.samples_ns })
}

/// Runs each program that the socket on its standard input names, until that closes.
pub fn serve_launcher() -> Result<()> {
    set_child_subreaper(Some(getpid())).about(SUBJECT)?;
    let _ = fs::write("/proc/self/comm", PROCESS_NAME);
    let stream = UnixStream::from(io::stdin().as_fd().try_clone_to_owned().about(SUBJECT)?);
    let incoming = BufReader::new(stream.try_clone().about(SUBJECT)?);
    let folder = tempfile::Builder::new().prefix("fieldbench-").tempdir();
    let path = folder.as_ref().map(|folder| folder.path()).map_err(ToString::to_string);
    send(&stream, &path).about(SUBJECT)?;
    let (forward, requests) = mpsc::channel();
    thread::spawn(move || {
        let _ = incoming.lines().map_while(Result::ok).try_for_each(|line| forward.send(line));
        let _no_more_starts = STARTING.lock();
        kill_descendants();
        drop(folder);
        process::exit(0);
    });
    for line in requests {
        let start: Start = serde_json::from_str(&line).about(SUBJECT)?;
        let ended =
            run(&start).map_err(|error| format!("`{}` did not start: {error}", start.words[0]));
        let _ = send(&stream, &ended);
    }
    Ok(())
}
