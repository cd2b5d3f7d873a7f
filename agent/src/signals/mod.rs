//! Tells crashes from signals that the program handles, and keeps the agent's handlers out of the program's sight.

mod actions;
pub mod fault;
pub mod forwarded;
pub mod handler;
pub mod mask;
pub mod own;
pub mod set;
pub mod table;
