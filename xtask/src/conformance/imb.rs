//! Intel's prebuilt benchmarks, which must run to their end. They repeat each case only a little.

use std::path::Path;

use anyhow::{Result, ensure};

use super::bench::{Bench, complaint, execute};
use super::trial::{Cases, Trial};
use crate::linking;

const PROGRAMS: [(&str, &str); 5] = [
    ("IMB-MPI1", "-iter 10 -msglog 0:20"),
    ("IMB-P2P", "-iter 10 -msglog 0:20 -pause 0"),
    ("IMB-NBC", "-iter 5 -msglog 0:18"),
    ("IMB-RMA", "-iter 10 -msglog 0:18"),
    (
        "IMB-MT",
        "-thread_level multiple -repeat 10 -warmup 1 -count 1,1000,100000",
    ),
];

pub fn trials<'a>(bench: &'a Bench, rank_counts: &[usize]) -> Result<Vec<Trial<'a>>> {
    let intel = bench.cache.intel_mpi()?;
    let mut trials = Vec::new();
    for &ranks in rank_counts {
        for program in PROGRAMS {
            let intel = intel.clone();
            let body = move |directory: &Path| run(bench, &intel, program, ranks, directory);
            trials.push(Trial::new("imb", program.0, ranks, Box::new(body)));
        }
    }
    Ok(trials)
}

fn run(
    bench: &Bench,
    intel: &Path,
    (name, arguments): (&str, &str),
    ranks: usize,
    directory: &Path,
) -> Result<Cases> {
    let program = intel.join("bin").join(name);
    linking::ensure_bound(&program, &bench.prefix)?;
    let mut command = bench.mpiexec(name, ranks, None)?;
    if name == "IMB-MT" {
        // Its directory cannot go on the search path, since Intel's MPI is there too.
        let openmp = intel.join("lib/libiomp5.so");
        command
            .arg("env")
            .arg(format!("LD_PRELOAD={}", openmp.display()));
    }
    command
        .arg(&program)
        .args(arguments.split(' '))
        .env("OMP_NUM_THREADS", "2");
    let ended = execute(&mut command, directory)?;
    ensure!(ended.status.success(), "{}", complaint(&ended));
    let run = ended.stdout.matches("# Benchmarking ").count();
    ensure!(run > 0, "it ran no benchmark");
    Ok(Cases { run, skipped: 0 })
}
