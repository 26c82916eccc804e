//! mpi4py's suite, on its wheel. Each module is a job, so that one crash hides nothing else.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::trial::{Bench, Cases, Trial, complaint, execute};
use crate::workspace;

pub fn trials(bench: &Bench) -> Result<Vec<Trial<'_>>> {
    let tests = bench.cache.mpi4py_sources()?.join("test");
    let files = workspace::files(&tests, "py")?;
    let modules = files.iter().filter_map(|file| file.file_stem()?.to_str());
    let modules: Vec<_> = modules
        .filter(|module| module.starts_with("test_"))
        .collect();
    let mut trials = Vec::new();
    for &ranks in &bench.ranks {
        for module in &modules {
            let (name, main) = (module.to_string(), tests.join("main.py"));
            trials.push(Trial {
                group: format!("mpi4py on {ranks}"),
                name: name.clone(),
                variant: format!("on {ranks}"),
                large: false,
                body: Box::new(move |directory| run(bench, &main, &name, ranks, directory)),
            });
        }
    }
    Ok(trials)
}

fn run(bench: &Bench, main: &Path, module: &str, ranks: usize, directory: &Path) -> Result<Cases> {
    let mut command = bench.mpiexec(module, ranks, None)?;
    command
        .arg(bench.cache.mpi4py_python()?)
        .arg(main)
        .args(["--verbose", module]);
    command.env("OPENBLAS_NUM_THREADS", "1");
    let ended = execute(&mut command, directory)?;
    let failure = |line: &&str| line.starts_with("FAIL: ") || line.starts_with("ERROR: ");
    let cause = ended
        .stderr
        .lines()
        .find(failure)
        .map_or(complaint(&ended), String::from);
    // unittest exits with 5 from Python 3.12 on, when a module has no case for this set-up.
    ensure!(matches!(ended.status.code(), Some(0 | 5)), "{cause}");
    let last_rank = format!("[{}@", ranks - 1);
    ensure!(
        ended.stderr.contains(&last_rank),
        "the world did not have {ranks} ranks"
    );
    cases(&ended.stderr).context("it printed no summary")
}

/// Reads the first summary that unittest printed.
fn cases(output: &str) -> Option<Cases> {
    let number_after = |lead: &str| {
        let rest = output.split_once(lead)?.1;
        rest.split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse()
            .ok()
    };
    Some(Cases {
        run: number_after("Ran ")?,
        skipped: number_after("skipped=").unwrap_or(0),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_summary_gives_the_counts() {
        let output = "Ran 41 tests in 0.1s\n\nOK (skipped=3)\n";
        assert_eq!(
            cases(output),
            Some(Cases {
                run: 41,
                skipped: 3
            })
        );
        assert_eq!(cases("Segmentation fault"), None);
    }
}
