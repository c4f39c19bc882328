//! `instrtime`: measures this machine's clocks, and says which one the library picks.

mod advice;
mod cores;
mod json;
mod measure;
mod progress;
mod text;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use instrtime::{Info, Source};

use cores::CoreOrder;
use measure::{Offset, Read, Timing};
use progress::Progress;

const STEPPED_BACK: u8 = 1;
const BAD_REQUEST: u8 = 2;

/// Measures the cost and the steps of each way to read the clock, and says which source is used.
///
/// Exits with 1 if time steps back, and with 2 on a bad request.
#[derive(Parser)]
#[command(version)]
struct Options {
    /// Seconds to test each read for
    #[arg(short, long, default_value = "3", value_name = "SECONDS", value_parser = parse_duration, allow_negative_numbers = true)]
    duration: Duration,
    /// List the most frequent deltas until they cover this percentage of reads
    #[arg(short, long, default_value = "99.99", value_name = "PERCENT", value_parser = parse_cutoff, allow_negative_numbers = true)]
    cutoff: f64,
    /// auto, system or tsc [default: INSTR_TIME_SOURCE, or else auto]
    #[arg(long)]
    source: Option<Source>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .trim()
        .parse()
        .ok()
        .filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("expected seconds, from 0.001 to 86400")
}

fn parse_cutoff(text: &str) -> Result<f64, &'static str> {
    let percent = text
        .trim()
        .parse()
        .ok()
        .filter(|percent| (0.0..=100.0).contains(percent));
    percent.ok_or("expected a percentage, from 0 to 100")
}

struct Report {
    info: Info,
    timings: Vec<Timing>,
    offset: Offset,
    cores: CoreOrder,
    cutoff: f64,
}

impl Report {
    fn measure(options: &Options) -> Self {
        let progress = Progress::new();
        let timings = Read::ALL
            .map(|read| read.time(options.duration, &progress))
            .into();
        let check_duration = options.duration.min(Duration::from_secs(1));
        progress.show("offset and order between cores", 0.0);
        let (offset, cores) = (
            Offset::measure(check_duration / 2),
            CoreOrder::measure(check_duration / 2),
        );
        Self {
            info: instrtime::info(),
            timings,
            offset,
            cores,
            cutoff: options.cutoff,
        }
    }

    fn count_steps_back(&self) -> u64 {
        self.cores.step_back_count
            + self
                .timings
                .iter()
                .map(|timing| timing.step_back_count)
                .sum::<u64>()
    }

    /// How far the advertised rate is from the measured one, if by more than NTP can explain.
    fn compute_frequency_error_percent(&self) -> Option<f64> {
        let (advertised, measured) = (self.info.counter?.advertised_hz, self.info.measured_hz);
        let percent = 100.0 * (advertised as f64 / measured as f64 - 1.0);
        (advertised != 0 && measured != 0 && percent.abs() > 0.1).then_some(percent)
    }
}

fn main() -> ExitCode {
    let options = Options::parse();
    if let Err(error) = options
        .source
        .map_or_else(instrtime::init, instrtime::set_source)
    {
        // A report on another source than the requested one would be misleading.
        eprintln!("error: {error}");
        return BAD_REQUEST.into();
    }
    let report = Report::measure(&options);
    let out = &mut std::io::stdout().lock();
    let written = match options.json {
        true => writeln!(out, "{:#}", json::build_json(&report)),
        false => text::write(out, &report),
    };
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            eprintln!("error: cannot write the report: {error}");
            BAD_REQUEST.into()
        }
        _ if report.count_steps_back() > 0 => {
            eprintln!(
                "error: time stepped back {} times",
                report.count_steps_back()
            );
            STEPPED_BACK.into()
        }
        _ => ExitCode::SUCCESS,
    }
}
