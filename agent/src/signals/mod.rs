//! Tells crashes from signals that the program handles, and keeps the agent's handlers out of the program's sight.

pub mod fault;
pub mod forwarded;
pub mod handler;
pub mod mask;
pub mod overdue;
pub mod own;
pub mod relay;
pub mod set;
mod snap;
pub mod table;
