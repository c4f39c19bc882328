//! The sources, and their names.

use core::ffi::CStr;
use core::fmt;
use core::str::FromStr;

use crate::error::{Error, to_str};

/// Where reads come from. All sources share one timeline, so their values mix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub enum Source {
    /// The CPU's counter while it can be trusted, and otherwise the OS clock.
    #[default]
    Auto = 0,
    /// The OS clock.
    System = 1,
    /// The CPU's counter (CNTVCT_EL0 on arm64), trusted or not.
    Tsc = 2,
}

impl Source {
    pub(crate) const ALL: [Self; 3] = [Self::Auto, Self::System, Self::Tsc];

    /// `auto`, `system` or `tsc`.
    #[must_use]
    pub const fn name(self) -> &'static str {
        to_str(self.c_name())
    }

    pub(crate) const fn c_name(self) -> &'static CStr {
        match self {
            Self::Auto => c"auto",
            Self::System => c"system",
            Self::Tsc => c"tsc",
        }
    }

    pub(crate) fn from_name(name: &[u8]) -> Result<Self, Error> {
        Self::ALL
            .into_iter()
            .find(|source| {
                name.trim_ascii()
                    .eq_ignore_ascii_case(source.c_name().to_bytes())
            })
            .ok_or(Error::UnknownSource)
    }

    /// Parses a value of INSTR_TIME_SOURCE.
    pub(crate) fn from_environment(value: &[u8]) -> Result<Self, Error> {
        match value.trim_ascii() {
            [] => Ok(Self::Auto),
            name => Self::from_name(name).or(Err(Error::UnknownSourceInEnvironment)),
        }
    }
}

/// Ignores letter case and surrounding spaces.
impl FromStr for Source {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::from_name(name.as_bytes())
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
