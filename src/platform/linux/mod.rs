//! Linux.
#![allow(unsafe_code)]

mod isolated_cpus;
pub mod kernel;
pub mod timer;

use core::ffi::{CStr, c_int, c_long};

use super::unix::preserve_errno;

/// Converts the result of a raw system call to its value or its errno.
fn check_result(result: c_long) -> Result<usize, c_int> {
    // SAFETY: `__errno_location` returns the calling thread's errno, which is always readable.
    usize::try_from(result).map_err(|_| unsafe { *libc::__errno_location() })
}

/// Reads the start of a file into `buffer`. It makes raw system calls, because libc's `open`, `read`
/// and `close` are cancellation points.
fn read_file(path: &CStr, buffer: &mut [u8]) -> Result<(), c_int> {
    let directory = c_long::from(libc::AT_FDCWD);
    let flags = c_long::from(libc::O_RDONLY | libc::O_CLOEXEC);
    // SAFETY: `path` is NUL-terminated, the read stays within `buffer`, and this function owns `fd`.
    preserve_errno(|| unsafe {
        let fd = check_result(libc::syscall(
            libc::SYS_openat,
            directory,
            path.as_ptr(),
            flags,
        ))?;
        let result = libc::syscall(libc::SYS_read, fd, buffer.as_mut_ptr(), buffer.len());
        let result = check_result(result);
        libc::syscall(libc::SYS_close, fd);
        result.map(|_| ())
    })
}
