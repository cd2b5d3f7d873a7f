//! Each crash leaves exactly one report, of its first fault, and the process ends as it would have without the agent.

mod collectors;
mod julia;
mod programs;
mod soak;
mod surroundings;
