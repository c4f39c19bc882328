//! The kernel's current and available clocksources.

use core::ffi::CStr;

use super::read_file;
use crate::platform::{Clocksource, ClocksourceName};

const CLOCKSOURCE_FILE: &CStr = c"/sys/devices/system/clocksource/clocksource0/current_clocksource";
const AVAILABLE_FILE: &CStr = c"/sys/devices/system/clocksource/clocksource0/available_clocksource";

pub fn read_clocksource() -> Clocksource {
    let mut text = [0; 32];
    match read_file(CLOCKSOURCE_FILE, &mut text) {
        Ok(()) if text[0] != 0 => Clocksource::Named(ClocksourceName::new(&text)),
        Err(libc::EMFILE | libc::ENFILE | libc::ENOMEM | libc::EINTR) => Clocksource::Unreadable,
        _ => Clocksource::Unknown,
    }
}

pub fn is_clocksource_available(name: &str) -> bool {
    let mut text = [0; 512];
    read_file(AVAILABLE_FILE, &mut text).is_ok()
        && text
            .split(|byte| !byte.is_ascii_graphic())
            .any(|word| word == name.as_bytes())
}
