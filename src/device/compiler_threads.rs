//! Compiles on all cores, in threads with stacks as deep as the compilers need.

use std::{
    io, panic,
    sync::LazyLock,
    thread,
    time::{Duration, Instant},
};

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder, prelude::*};

use super::Program;
use crate::{Result, error::About};

const STACK_BYTES: usize = 256 << 20;

/// The outcome for each program, and how long it took.
pub fn compile_all<T: Send>(
    programs: &[&Program],
    compile: impl Fn(&Program) -> Result<T> + Sync,
) -> Vec<(Result<T>, Duration)> {
    static POOL: LazyLock<Result<ThreadPool, ThreadPoolBuildError>> =
        LazyLock::new(|| ThreadPoolBuilder::new().stack_size(STACK_BYTES).build());
    if programs.is_empty() {
        return Vec::new();
    }
    let pool = match &*POOL {
        Ok(pool) => pool,
        Err(error) => {
            let failed =
                || Err(io::Error::other(error.to_string())).about("no thread to compile in");
            return programs.iter().map(|_| (failed(), Duration::ZERO)).collect();
        }
    };
    let one = |program: &&Program| timed(program, &compile);
    let all = || pool.install(|| programs.par_iter().with_max_len(1).map(one).collect());
    // A thread of the caller's rayon pool would take up other tasks while it waits for ours. One of
    // those could need the lock that it holds for this build.
    thread::scope(|scope| scope.spawn(all).join())
        .unwrap_or_else(|cause| panic::resume_unwind(cause))
}

/// The outcome for one program, which is compiled in the caller's thread, and how long it took.
pub fn timed<T>(program: &Program, compile: impl Fn(&Program) -> T) -> (T, Duration) {
    let start = Instant::now();
    (compile(program), start.elapsed())
}
