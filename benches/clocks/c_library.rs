//! loops.c, loaded into this process so that C and Rust are interleaved in one run.

use std::ffi::{CString, c_void};

use crate::c_compiler::{create_compiler_command, run_command};

pub type Loop = extern "C" fn(u64) -> u64;

pub struct CLibrary(*mut c_void);

impl CLibrary {
    fn build(name: &str, source: &str, link: &[&str]) -> Self {
        let path = format!("build/bench-{name}.so");
        run_command(
            create_compiler_command()
                .args(["-shared", "-o", &path, &format!("benches/clocks/{source}")])
                .args(link),
        );
        let path = CString::new(path).unwrap();
        // SAFETY: the library is the one just built, and it has no constructor.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) };
        assert!(!handle.is_null(), "cannot load {path:?}");
        Self(handle)
    }

    /// `None` for an instruction that this CPU family lacks.
    pub fn find(&self, name: &str) -> Option<Loop> {
        let name = CString::new(format!("loop_{name}")).unwrap();
        // SAFETY: every `loop_` function has this type, and null becomes `None`.
        unsafe {
            std::mem::transmute::<*mut c_void, Option<Loop>>(libc::dlsym(self.0, name.as_ptr()))
        }
    }

    pub fn call(&self, name: &str, argument: u64) -> u64 {
        self.find(name).unwrap()(argument)
    }
}

pub struct CLibraries {
    /// With the archive's symbols bound at link time, as in an executable.
    pub archive: CLibrary,
    pub shared: CLibrary,
    /// Over the same shared library.
    pub cpp: CLibrary,
}

impl CLibraries {
    pub fn build() -> Self {
        let shared = format!("build/libinstrtime.so.{}", instrtime::VERSION);
        Self {
            archive: CLibrary::build(
                "archive",
                "loops.c",
                &["build/libinstrtime.a", "-Wl,--exclude-libs,ALL"],
            ),
            shared: CLibrary::build("shared", "loops.c", &[&shared, "-Wl,-rpath,$ORIGIN"]),
            cpp: CLibrary::build(
                "cpp",
                "loops.cpp",
                &[&shared, "-Wl,-rpath,$ORIGIN", "-fno-exceptions"],
            ),
        }
    }

    /// Calls a control function in both copies of the library.
    pub fn set(&self, name: &str, value: u64) {
        assert_eq!(
            (
                self.archive.call(name, value),
                self.shared.call(name, value)
            ),
            (0, 0)
        );
    }
}
