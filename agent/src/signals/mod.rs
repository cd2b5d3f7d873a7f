//! Keeps the dispositions and masks that the program believes in, while the kernel has those that the agent needs.

pub mod child_deaths;
pub mod fault;
pub mod internal;
pub mod mask;
pub mod table;
