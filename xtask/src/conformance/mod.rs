//! `cargo xtask conformance`: other people's test suites on Methane. Each suite gives a list of
//! trials, which are then run and counted alike.

mod applications;
mod bench;
mod imb;
mod mpi4py;
mod mpich;
mod tally;
mod trial;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use crate::cache::Cache;
use crate::flags::{self, Conformance};
use crate::install::{self, Profile};
use bench::Bench;
use mpi4py::Abi;
use trial::{Selection, Trial};

const SUITES: [&str; 5] = ["mpi4py", "mpi4py-openmpi", "mpich", "imb", "applications"];

pub fn run(flags: &Conformance) -> Result<()> {
    let suites = match flags.suite.as_deref() {
        None => SUITES.to_vec(),
        Some(suite) if SUITES.contains(&suite) => vec![suite],
        Some(unknown) => bail!(
            "there is no suite `{unknown}`; there are {}",
            SUITES.join(", ")
        ),
    };
    ensure!(
        flags.times.is_none() || suites.contains(&"applications"),
        "--times is for the suite `applications`"
    );
    ensure!(
        !flags.large || suites == ["mpich"],
        "--large is for the suite `mpich`"
    );
    let bench = bench(flags)?;
    let only = Selection(flags::names(&flags.only));
    if let Some(file) = &flags.times {
        return applications::times::record(&bench, &only, file);
    }

    let mut all = Vec::new();
    for suite in suites {
        all.extend(trials(suite, &bench, flags)?);
    }
    only.ensure_known(&all)?;
    all.retain(|trial| only.has(&trial.name));
    tally::judge(&all, flags.jobs.unwrap_or(1))
}

/// mpi4py's suite on 2 ranks of the installation in `prefix`, as a step of `cargo xtask test`.
pub fn mpi4py_on_two_ranks(prefix: PathBuf) -> Result<()> {
    let bench = Bench {
        prefix,
        cache: Cache::new(None)?,
        seconds: None,
    };
    tally::judge(&mpi4py::trials(&bench, &[2], Abi::Mpich, false)?, 1)
}

fn bench(flags: &Conformance) -> Result<Bench> {
    let prefix = match &flags.prefix {
        Some(given) => given
            .canonicalize()
            .with_context(|| format!("cannot find {given:?}"))?,
        None => install::stage(Profile::from_flag(flags.debug))?,
    };
    Ok(Bench {
        prefix,
        cache: Cache::new(flags.cache.as_deref())?,
        seconds: flags.timeout,
    })
}

fn trials<'a>(suite: &str, bench: &'a Bench, flags: &Conformance) -> Result<Vec<Trial<'a>>> {
    let ranks_or = |default: &[usize]| match flags.ranks.is_empty() {
        true => default.to_vec(),
        false => flags.ranks.clone(),
    };
    let by_module = !flags.only.is_empty();
    let mpi4py = |abi, ranks| mpi4py::trials(bench, &ranks_or(ranks), abi, by_module);
    match suite {
        "mpi4py" if flags.standard_abi => mpi4py(Abi::Standard, &[2]),
        "mpi4py" => mpi4py(Abi::Mpich, &[2]),
        "mpi4py-openmpi" => mpi4py(Abi::OpenMpi, &[2, 4]),
        "mpich" => mpich::trials(bench, flags.large),
        "imb" => imb::trials(bench, &ranks_or(&[2])),
        _ => Ok(applications::trials(bench, &ranks_or(&[2, 4]))),
    }
}
