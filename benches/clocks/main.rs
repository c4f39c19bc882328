//! `make bench [SECTIONS='reads startup']`: interleaved ratios, from C and from Rust. Linux only.
#![allow(unsafe_code)]

mod accuracy;
#[path = "../../tests/support/c_compiler.rs"]
mod c_compiler;
mod c_library;
mod harness;
mod intervals;
mod offset;
mod profiles;
mod reads;
mod scheduling;
mod single_calls;
mod stamps;
mod startup;
mod sweep;

use c_library::CLibraries;

type Section = (&'static str, fn(&CLibraries));

const SECTIONS: [Section; 13] = [
    ("reads", reads::report_one_thread),
    ("cores", reads::report_all_cores),
    ("system", reads::report_system_source),
    ("sweep", sweep::report),
    ("stamps", stamps::report),
    ("intervals", intervals::report),
    ("zones", profiles::report_zones),
    ("pipeline", profiles::report_pipeline),
    ("calls", reads::report_other_calls),
    ("startup", startup::report),
    ("offset", offset::report),
    ("short", accuracy::report_short),
    ("long", accuracy::report_long),
];

fn main() {
    let requested: Vec<String> = std::env::args()
        .skip(1)
        .filter(|arg| arg != "--bench")
        .collect();
    if startup::try_run_as_new_process(&requested) {
        return;
    }
    let names = SECTIONS.map(|(name, _)| name);
    if let Some(unknown) = requested
        .iter()
        .find(|name| !names.contains(&name.to_lowercase().as_str()))
    {
        eprintln!(
            "no section {unknown:?}: expected some of {}",
            names.join(", ")
        );
        std::process::exit(2);
    }
    let libraries = CLibraries::build();
    let info = instrtime::info();
    println!("source: {} ({})", info.effective, info.reason);
    for (name, section) in SECTIONS {
        if requested.is_empty()
            || requested
                .iter()
                .any(|requested| requested.eq_ignore_ascii_case(name))
        {
            section(&libraries);
        }
    }
}
