//! The cost of the first reads in a new process.

use std::hint::black_box;
use std::process::Command;

use crate::c_compiler::{create_compiler_command, run_command};
use crate::c_library::CLibraries;
use crate::harness::compute_quantile;

const NEW_PROCESS_FLAG: &str = "--new-process";

/// Does one measurement and returns true, if that is what this process was started for.
pub fn try_run_as_new_process(args: &[String]) -> bool {
    let [flag, job] = args else { return false };
    if flag != NEW_PROCESS_FLAG {
        return false;
    }
    let start = std::time::Instant::now();
    match job.as_str() {
        "init" => instrtime::init().unwrap(),
        "quanta" => (0..1000).for_each(|_| _ = black_box(quanta::Instant::now())),
        _ => (0..1000).for_each(|_| _ = black_box(instrtime::Instant::now())),
    }
    println!("{}", start.elapsed().as_nanos());
    true
}

pub fn report(_: &CLibraries) {
    let c_program = "build/bench-startup";
    run_command(create_compiler_command().args([
        "-o",
        c_program,
        "benches/clocks/startup.c",
        "build/libinstrtime.a",
    ]));
    let this = std::env::current_exe().unwrap();
    let this = this.to_str().unwrap();
    let jobs: [(&str, &[&str]); 5] = [
        ("first 1,000 reads, C", &[c_program]),
        (
            "first 1,000 reads, Rust",
            &[this, NEW_PROCESS_FLAG, "reads"],
        ),
        (
            "first 1,000 reads, quanta",
            &[this, NEW_PROCESS_FLAG, "quanta"],
        ),
        ("init, C", &[c_program, "init"]),
        ("init, Rust", &[this, NEW_PROCESS_FLAG, "init"]),
    ];
    let mut times = jobs.map(|_| Vec::new());
    for _ in 0..31 {
        for ((_, command), times) in jobs.iter().zip(&mut times) {
            let ns: f64 = run_command(Command::new(command[0]).args(&command[1..]))
                .trim()
                .parse()
                .unwrap();
            times.push(ns / 1e3);
        }
    }
    println!(
        "\nA new process\n{:<34}{:>12}{:>12}",
        "", "median us", "90th"
    );
    for ((name, _), times) in jobs.iter().zip(&times) {
        println!(
            "{name:<34}{:>12.1}{:>12.1}",
            compute_quantile(times, 0.5),
            compute_quantile(times, 0.9)
        );
    }
}
