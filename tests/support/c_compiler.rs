//! The host's C compiler, for the tests and benchmarks that build C.

use std::process::Command;

/// The compiler that `cc` finds, with optimisation and the header's directory.
pub fn create_compiler_command() -> Command {
    // Cargo tells build scripts the target, but not tests.
    let version = Command::new("rustc").arg("-vV").output().unwrap().stdout;
    let version = String::from_utf8(version).unwrap();
    let host = version
        .lines()
        .find_map(|line| line.strip_prefix("host: "))
        .unwrap();
    let mut build = cc::Build::new();
    build
        .host(host)
        .target(host)
        .opt_level(2)
        .debug(false)
        .cargo_metadata(false);
    build
        .include("include")
        .warnings(true)
        .extra_warnings(true)
        .warnings_into_errors(true);
    build.get_compiler().to_command()
}

pub fn run_command(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?}\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}
