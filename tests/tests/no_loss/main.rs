//! Each crash leaves exactly one report, of its first fault, and the process ends as it would have without the agent.

mod children;
mod collectors;
mod julia;
mod programs;
mod runtimes;
mod soak;
mod stuck;
mod surroundings;
