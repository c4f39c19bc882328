//! The kernel's clocksource.

use core::fmt;

/// The result of reading the kernel's clocksource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clocksource {
    /// The host reports none.
    Unknown,
    /// Reading it failed, since the process is out of file descriptors or memory.
    Unreadable,
    /// The name that the kernel reports.
    Named(ClocksourceName),
}

/// A clocksource's name: up to 31 ASCII characters, which is Linux's limit.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ClocksourceName([u8; 32]);

impl ClocksourceName {
    /// Takes the first word of `text`.
    #[must_use]
    pub fn new(text: &[u8]) -> Self {
        let mut name = [0; 32];
        let word = text.iter().take_while(|byte| byte.is_ascii_graphic());
        for (to, from) in name[..31].iter_mut().zip(word) {
            *to = *from;
        }
        Self(name)
    }

    /// The name, padded with zeros.
    pub(crate) const fn to_bytes(self) -> [u8; 32] {
        self.0
    }

    /// The name; empty where the kernel gave none.
    #[must_use]
    pub fn as_str(&self) -> &str {
        let word = self.0.split(|&byte| byte == 0).next().unwrap_or_default();
        core::str::from_utf8(word).unwrap_or_default()
    }
}

impl fmt::Debug for ClocksourceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
