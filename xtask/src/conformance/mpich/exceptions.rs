//! Reads `xtask/exceptions.txt`: the tests that are left out, or not run as the suite ships them.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, ensure};

use crate::workspace;

/// What is done about a test that cannot pass as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remedy {
    LeaveOut,
    /// It runs with this setting and value.
    Set(String, String),
    /// It is built from what this sed script makes of its source.
    Edit(String),
}

/// The remedy for each test that the file names.
pub fn read() -> Result<BTreeMap<String, Remedy>> {
    let path = workspace::root().join("xtask/exceptions.txt");
    let parsed = || parse(&fs::read_to_string(&path)?);
    parsed().with_context(|| format!("in {path:?}"))
}

fn parse(text: &str) -> Result<BTreeMap<String, Remedy>> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    let mut lines = lines
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .peekable();
    let mut exceptions = BTreeMap::new();
    while let Some(line) = lines.next() {
        let (name, reason) = line.split_once(':').unwrap_or_default();
        let name = name.trim();
        ensure!(
            !reason.is_empty() && !name.contains(' '),
            "`{line}` is not a test's name, a colon and a reason"
        );
        let remedy = lines.peek().copied().and_then(remedy);
        lines.next_if(|_| remedy.is_some());
        let earlier = exceptions.insert(name.into(), remedy.unwrap_or(Remedy::LeaveOut));
        ensure!(earlier.is_none(), "`{name}` is listed twice");
    }
    Ok(exceptions)
}

fn remedy(line: &str) -> Option<Remedy> {
    let (verb, rest) = line.split_once(char::is_whitespace)?;
    match verb {
        "set" => {
            let (name, value) = rest.split_once('=')?;
            Some(Remedy::Set(name.trim().into(), value.trim().into()))
        }
        "edit" => Some(Remedy::Edit(rest.trim().into())),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_is_well_formed() {
        assert_eq!(read().unwrap()["mpi_t/qmpi_test"], Remedy::LeaveOut);
    }

    #[test]
    fn a_remedy_belongs_to_the_test_above_it() {
        let text =
            "\u{feff}a: why\r\n  set X = 1\r\n\r\n# b\r\nb: why\r\nc: why\r\n  edit s/:/=/\r\n";
        let remedies = Vec::from_iter(parse(text).unwrap().into_values());
        let set = Remedy::Set("X".into(), "1".into());
        let edit = Remedy::Edit("s/:/=/".into());
        assert_eq!(remedies, [set, Remedy::LeaveOut, edit]);
    }

    #[test]
    fn bad_lines_are_refused() {
        for text in ["a", "a:", "set X=1", "a: why\nset X", "a: why\na: again"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
