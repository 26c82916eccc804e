//! The `testlist` files of MPICH's suite. A line names a directory to descend into, or a program
//! with its rank count and options.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// Elements of a random datatype from which a test takes many seconds.
const LARGE_COUNT: u64 = 65_000;

/// The one setting of MPICH's that a test depends on, and Methane's name for it.
const CONNECT_TIMEOUT: (&str, &str) = (
    "MPIR_CVAR_CH4_COMM_CONNECT_TIMEOUT",
    "METHANE_CONNECT_TIMEOUT",
);

/// What `configure` would put for each marker when every C and Fortran test is enabled. A line that
/// starts with any other marker is left out.
const MARKERS: [(&str, &str); 11] = [
    ("@partdir@", "part"),
    ("@rmadir@", "rma"),
    ("@spawndir@", "spawn"),
    ("@iodir@", "io"),
    ("@comm_overlap@", ""),
    ("@namepub_tests@", ""),
    ("@largetest@", ""),
    ("@ALLOCMEMF@", "allocmemf 1"),
    ("@ALLOCMEMFC@", "allocmemf90 1"),
    ("@F77SPAWNARGTEST@", ""),
    ("@F03SPAWNARGTEST@", ""),
];

/// One run of one program.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    /// Within the suite, as in `errors/coll`.
    pub directory: String,
    pub program: String,
    pub ranks: usize,
    pub arguments: Vec<String>,
    pub launcher_arguments: Vec<String>,
    pub settings: Vec<(String, String)>,
    pub seconds: Option<u64>,
    /// Whether the job passes by ending with an error.
    pub must_fail: bool,
    /// Whether it needs gigabytes or many seconds.
    pub large: bool,
    pub gigabytes: Option<f64>,
}

impl Entry {
    /// What `--only` and the exceptions know it by.
    pub fn name(&self) -> String {
        format!("{}/{}", self.directory, self.program)
    }
}

/// Adds the entries of `directory`, and of those below it, to `entries`. Lines that differ only in
/// MPICH's own settings give one entry.
pub fn read(suite: &Path, directory: &str, entries: &mut Vec<Entry>) -> Result<()> {
    let lists =
        ["testlist", "testlist.in", "testlist.dtp"].map(|it| suite.join(directory).join(it));
    for list in lists.iter().filter(|list| list.exists()) {
        let mut text = fs::read_to_string(list)?;
        for (marker, value) in MARKERS {
            text = text.replace(marker, value);
        }
        for line in text.lines().filter(|line| !line.starts_with('@')) {
            let words: Vec<_> = line
                .split('#')
                .next()
                .unwrap_or("")
                .split_whitespace()
                .collect();
            let Some(first) = words.first() else { continue };
            if suite.join(directory).join(first).is_dir() {
                read(suite, &format!("{directory}/{first}"), entries)?;
                continue;
            }
            let entry = parse(directory, &words).with_context(|| format!("{list:?}: `{line}`"))?;
            if !entries.contains(&entry) {
                entries.push(entry);
            }
        }
    }
    Ok(())
}

fn parse(directory: &str, words: &[&str]) -> Result<Entry> {
    let mut entry = Entry {
        directory: directory.into(),
        program: words[0].into(),
        ranks: words.get(1).context("no rank count")?.parse()?,
        ..Entry::default()
    };
    for (key, value) in words.iter().filter_map(|word| word.split_once('=')) {
        match key {
            "arg" => {
                let count = value
                    .strip_prefix("-count=")
                    .or(value.strip_prefix("-sendcnt="));
                entry.large |= count.and_then(|it| it.parse().ok()) >= Some(LARGE_COUNT);
                entry.arguments.push(value.into());
            }
            "mpiexecarg" => entry.launcher_arguments.push(value.into()),
            "timeLimit" => entry.seconds = Some(value.parse()?),
            "resultTest" => entry.must_fail = true,
            "mem" => (entry.large, entry.gigabytes) = (true, Some(value.parse()?)),
            "env" => {
                let (theirs, ours) = CONNECT_TIMEOUT;
                let setting = value.split_once('=').filter(|it| it.0 == theirs);
                let translated = setting.map(|(_, seconds)| (ours.into(), seconds.into()));
                entry.settings.extend(translated);
            }
            _ => {}
        }
    }
    Ok(entry)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_read() {
        let words = [
            "bcast",
            "4",
            "arg=-count=262144",
            "timeLimit=420",
            "mem=1.2",
            "env=MPIR_CVAR_X=1",
            "env=MPIR_CVAR_CH4_COMM_CONNECT_TIMEOUT=20",
        ];
        let entry = parse("coll", &words).unwrap();
        assert_eq!((entry.ranks, entry.seconds), (4, Some(420)));
        assert_eq!(entry.arguments, ["-count=262144"]);
        assert_eq!(entry.settings, [(CONNECT_TIMEOUT.1.into(), "20".into())]);
        assert_eq!(entry.gigabytes, Some(1.2));
        assert!(entry.large && !entry.must_fail);
        assert!(parse("coll", &["bcast"]).is_err());
    }
}
