//! The errors of control calls. Reading the clock cannot fail.

use core::ffi::CStr;
use core::fmt;

/// Why a call failed. The clock keeps working, and a failed request changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(C)]
pub enum Error {
    /// The value or name is not that of a source.
    UnknownSource = 1,
    /// `tsc` was requested where there is no counter.
    NoCounter = 2,
    /// INSTR_TIME_SOURCE is not the name of a source.
    UnknownSourceInEnvironment = 3,
    /// INSTR_TIME_SOURCE requests `tsc` where there is no counter.
    NoCounterForEnvironment = 4,
    /// A required pointer was null.
    #[cfg(feature = "staticlib")]
    NullPointer = 5,
    /// The ticker's period is out of range.
    BadPeriod = 6,
    /// The OS clock cannot be read, so readings do not advance until it can.
    NoOsClock = 8,
}

impl Error {
    pub(crate) fn from_code(code: i32) -> Option<Self> {
        [
            Self::UnknownSource,
            Self::NoCounter,
            Self::UnknownSourceInEnvironment,
            Self::NoCounterForEnvironment,
            #[cfg(feature = "staticlib")]
            Self::NullPointer,
            Self::BadPeriod,
            Self::NoOsClock,
        ]
        .into_iter()
        .find(|&error| error as i32 == code)
    }

    /// The error as a message.
    #[must_use]
    pub const fn message(self) -> &'static str {
        to_str(self.c_message())
    }

    pub(crate) const fn c_message(self) -> &'static CStr {
        match self {
            Self::UnknownSource => c"unknown clock source: expected auto, system or tsc",
            Self::NoCounter => c"tsc is unavailable: this platform has no usable CPU counter",
            Self::UnknownSourceInEnvironment => {
                c"INSTR_TIME_SOURCE is ignored: expected auto, system or tsc"
            }
            Self::NoCounterForEnvironment => {
                c"INSTR_TIME_SOURCE=tsc is ignored: this platform has no usable CPU counter"
            }
            #[cfg(feature = "staticlib")]
            Self::NullPointer => c"a required pointer is null",
            Self::BadPeriod => c"the ticker's period must be between 10 microseconds and 1 second",
            Self::NoOsClock => c"the operating system's clock cannot be read",
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.message())
    }
}

impl core::error::Error for Error {}

/// Messages and names are C strings, so that both APIs share them.
pub const fn to_str(text: &CStr) -> &str {
    match text.to_str() {
        Ok(text) => text,
        Err(_) => "",
    }
}
