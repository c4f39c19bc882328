//! The `instrtime` command, as a user runs it.
#![cfg(feature = "cli")]

use std::process::{Command, Output};

use serde_json::Value;

#[cfg(target_os = "linux")]
#[path = "support/c_compiler.rs"]
mod c_compiler;

fn create_command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_instrtime"));
    command.env_remove("INSTR_TIME_SOURCE").args(args);
    command
}

fn parse_report(output: &Output) -> Value {
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn text_covers_each_read_and_the_summary() {
    let output = create_command(&["-d", "0.02"]).output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "progress must be shown only on a terminal"
    );
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(
        text.starts_with("Verdict ") && !text.contains("recalibrations"),
        "{text}"
    );
    for part in [
        "system read costs",
        "ordered read",
        "fast read",
        "coarse read",
        "###",
        "auto picks",
        "Resolution",
        "Offset",
        "Cores",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }
}

#[test]
fn json_adds_up_and_honours_the_options() {
    let output = create_command(&[
        "--duration= 0.02",
        "--cutoff=50",
        "--source",
        " SYSTEM",
        "--json",
    ])
    .output()
    .unwrap();
    let report = parse_report(&output);
    assert_eq!(
        (&report["source"]["effective"], &report["steps_back"]),
        (&"system".into(), &0.into())
    );
    for name in ["system", "ordered", "fast", "coarse"] {
        let read = &report["reads"][name];
        let buckets = read["histogram"].as_array().unwrap();
        assert_eq!(
            buckets
                .iter()
                .map(|row| row["count"].as_u64().unwrap())
                .sum::<u64>(),
            read["deltas"]
        );
        assert!(
            buckets
                .iter()
                .all(|row| (row["up_to_ns"].as_u64().unwrap() + 1).is_power_of_two())
        );
        let deltas = read["commonest_deltas"].as_array().unwrap();
        let cutoff_index = deltas
            .iter()
            .position(|row| row["running_percent"].as_f64().unwrap() >= 50.0);
        assert_eq!(cutoff_index, Some(deltas.len() - 1));
    }
}

#[test]
fn bad_requests_name_their_cause() {
    for (args, environment, cause) in [
        (&["-d", "0"][..], "", "expected seconds"),
        (&["-d", "-1"], "", "expected seconds"),
        (&["-d", "NaN"], "", "expected seconds"),
        (&["-c", "101"], "", "percentage"),
        (&["--source", "hpet"], "", "auto, system or tsc"),
        (&["--fast"], "", "unexpected argument"),
        (&[], "hpet", "INSTR_TIME_SOURCE"),
    ] {
        let output = create_command(args)
            .env("INSTR_TIME_SOURCE", environment)
            .output()
            .unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(2) && output.stdout.is_empty() && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn step_back_fails_the_run() {
    let library = concat!(env!("CARGO_TARGET_TMPDIR"), "/backward_clock.so");
    c_compiler::run_command(c_compiler::create_compiler_command().args([
        "-shared",
        "-o",
        library,
        "tests/support/backward_clock.c",
    ]));
    let output = create_command(&["-d", "0.02", "--json"])
        .env("LD_PRELOAD", library)
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        parse_report(&output)["reads"]["coarse"]["steps_back"]
            .as_u64()
            .unwrap()
            > 0
    );
}

#[test]
#[cfg(target_os = "linux")]
fn unpinned_threads_are_reported() {
    let library = concat!(env!("CARGO_TARGET_TMPDIR"), "/no_pinning.so");
    c_compiler::run_command(c_compiler::create_compiler_command().args([
        "-shared",
        "-o",
        library,
        "tests/support/no_pinning.c",
    ]));
    for (preload, expects_warning) in [("", false), (library, true)] {
        let output = create_command(&["-d", "0.01"])
            .env("LD_PRELOAD", preload)
            .output()
            .unwrap();
        assert_eq!(
            String::from_utf8(output.stdout)
                .unwrap()
                .contains("could not be pinned"),
            expects_warning
        );
    }
}
