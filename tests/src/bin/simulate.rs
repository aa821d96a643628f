//! `simulate COUNT [FIRST_SEED]` runs the fault simulation, and prints each seed that breaks a promise.

use std::{env, error::Error, process::ExitCode};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let argument = |position, default: u64| env::args().nth(position).map_or(Ok(default), |text| text.parse());
    let (count, first) = (argument(1, 10_000)?, argument(2, 0)?);
    let tally = reportq_tests::simulation::run(first..first + count);
    for (seed, why) in &tally.failures {
        println!("seed {seed}: {why}");
    }
    println!("faults: {:?}\nendings: {:?}\noutcomes: {:?}", tally.faults, tally.endings, tally.outcomes);
    println!("{count} seeds, {} broke a promise", tally.failures.len());
    Ok(if tally.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
