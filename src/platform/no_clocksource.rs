//! A kernel that reports no clocksource.

use super::Clocksource;

pub fn read_clocksource() -> Clocksource {
    Clocksource::Unknown
}

pub fn is_clocksource_available(_name: &str) -> bool {
    false
}
