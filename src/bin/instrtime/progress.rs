//! One line of progress, on a terminal only.

use std::io::{IsTerminal, Write, stderr};

const WIDTH: usize = 50;

pub struct Progress {
    is_visible: bool,
}

impl Progress {
    pub fn new() -> Self {
        Self {
            is_visible: stderr().is_terminal(),
        }
    }

    pub fn show(&self, subject: &str, fraction: f64) {
        self.overwrite(&format!(
            "Testing {subject}: {:.0}%",
            100.0 * fraction.min(1.0)
        ));
    }

    fn overwrite(&self, line: &str) {
        if self.is_visible {
            let _ = write!(stderr(), "\r{line:WIDTH$}\r");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.overwrite("");
    }
}
