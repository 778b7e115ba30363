//! Searches one work unit and lists its signals.
//!
//! ```text
//! cargo run --release --example analyse -- wu-samples/drift-scan.wu
//! ```

use waterhole::{Analyser, Detail, Options, WorkUnit};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: analyse WORK_UNIT")?;
    let unit = WorkUnit::open(path)?;
    let mut analyser = Analyser::new(&Options::default())?;
    let analysis = analyser.analyse(&unit)?;

    println!("{:?}: {} signals, on {analyser}", unit.name(), analysis.signals.len());
    for signal in &analysis.signals {
        print!("{:<8} at {:.2} Hz", signal.kind(), signal.detection_frequency_hz);
        match signal.detail {
            Detail::Pulse { period_s, .. } | Detail::Triplet { period_s } => {
                println!(", every {period_s:.3} s");
            }
            _ => println!(", drifting by {:+.3} Hz/s", signal.drift_hz_per_s),
        }
    }
    Ok(())
}
