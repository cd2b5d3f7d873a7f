//! What names a run. Within one, only a bug's first crash is printed in full.

use std::io::IsTerminal;
use std::{env, io, process};

/// For each launcher, innermost first: the variable that counts its tasks, and those that name one launch.
const LAUNCHERS: [(&str, &[&str]); 2] = [
    ("OMPI_COMM_WORLD_SIZE", &["PMIX_NAMESPACE"]),
    // A requeued job keeps its ids, but srun listens on a new port.
    ("SLURM_STEP_NUM_TASKS", &["SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_STEP_LAUNCHER_PORT"]),
];

pub fn fresh() -> String {
    format!("{:x}-{:x}", jiff::Timestamp::now().as_nanosecond(), process::id())
}

/// The id is the same for all tasks of `mpirun lastgasp run …` or `srun lastgasp run …`.
pub fn of_launch() -> Option<String> {
    let id = LAUNCHERS.iter().find_map(|(tasks, names)| {
        env::var(tasks).ok()?.parse::<u32>().ok().filter(|&tasks| tasks > 1)?;
        names.iter().map(|name| env::var(name).ok()).collect::<Option<Vec<_>>>()
    })?;
    // In the shell that `srun --pty` gives, each command is a run of its own.
    (!io::stderr().is_terminal()).then(|| id.join("-"))
}
