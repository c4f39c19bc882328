//! Chooses a source, and its reason, from CPU and kernel properties.

mod name;
mod reason;
mod settings;

pub use name::Source;
pub use reason::Reason;
pub use settings::{ClocksourceStatus, Hardware, Health, Settings, SharedSettings};
