//! Why a snapshot was taken.

use crate::SigInfo;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Event {
    /// This signal was about to end the process. It came to the snapshot's first thread.
    Crashed(SigInfo),
    /// Somebody asked where the process was, and it went on running.
    #[default]
    Sampled,
}

impl Event {
    pub fn signal(self) -> Option<SigInfo> {
        match self {
            Self::Crashed(signal) => Some(signal),
            Self::Sampled => None,
        }
    }
}
