//! The real clock logic on a simulated machine.

mod faults;
mod healthy;
mod machine;
mod random;
mod schedules;
mod sources;
mod stamps;
