//! What to spawn, and the hints that say where and how.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use methane_settings::{INITIAL_ERRHANDLER, Settings};

use crate::{Info, Result, error};

/// One program of a new world.
#[derive(Clone, Debug, Default)]
pub struct Command {
    /// A path, or a name to look for in the hint `path`, `PATH` and the working directory.
    pub program: OsString,
    /// Its arguments, without its own name.
    pub arguments: Vec<OsString>,
    /// How many processes run it, or the most that may if the hint `soft` is given.
    pub count: usize,
    /// The hints `wdir`, `path`, `host`, `env`, `soft` and `mpi_initial_errhandler`.
    pub info: Info,
}

impl Command {
    /// What to ask the launcher for. The processes get this one's environment and directory.
    pub(super) fn for_launcher(&self) -> Result<methane_pmi::Command> {
        let here = std::env::current_dir()
            .map_err(|cause| error!(Spawn, "there is no working directory: {cause}"))?;
        let directory = self
            .hint("wdir")
            .map_or(here.clone(), |wdir| here.join(wdir));
        let count = self
            .hint("soft")
            .map_or(Ok(self.count), |soft| most_allowed(soft, self.count))?;
        Ok(methane_pmi::Command {
            path: self.locate(&here, &directory),
            arguments: self.arguments.clone(),
            inherited: std::env::vars_os().collect(),
            environment: self.environment()?,
            directory: directory.into(),
            hosts: items(self.hint("host").unwrap_or_default(), ',')
                .map(String::from)
                .collect(),
            ranks: count
                .try_into()
                .map_err(|_| error!(Spawn, "{count} processes are too many"))?,
        })
    }

    fn environment(&self) -> Result<BTreeMap<OsString, OsString>> {
        let mut environment = variables(self.info.get("env").unwrap_or_default())?;
        if let Some(handler) = self.hint("mpi_initial_errhandler") {
            Settings::parse([(INITIAL_ERRHANDLER.name, handler)]).map_err(|cause| {
                error!(InfoValue, "the hint \"mpi_initial_errhandler\": {cause}")
            })?;
            environment.insert(INITIAL_ERRHANDLER.name.into(), handler.into());
        }
        Ok(environment)
    }

    fn hint(&self, key: &str) -> Option<&str> {
        self.info
            .get(key)
            .map(str::trim)
            .filter(|value| !value.is_empty())
    }

    /// Looks in the hint `path`, and for a relative path in the new working directory and then in
    /// this one. The rest of the search is the launcher's.
    fn locate(&self, here: &Path, directory: &Path) -> OsString {
        let mut places: Vec<PathBuf> = items(self.hint("path").unwrap_or_default(), ':')
            .map(|it| here.join(it))
            .collect();
        if self.program.as_bytes().contains(&b'/') && !directory.join(&self.program).is_file() {
            places.push(here.into());
        }
        let mut candidates = places.iter().map(|place| place.join(&self.program));
        candidates
            .find(|path| path.is_file())
            .map_or(self.program.clone(), OsString::from)
    }
}

fn items(list: &str, separator: char) -> impl Iterator<Item = &str> {
    list.split(separator)
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

/// Reads lines of `NAME=value`.
fn variables(text: &str) -> Result<BTreeMap<OsString, OsString>> {
    let variable = |line: &str| match line.split_once('=') {
        Some((name, value)) if !name.trim().is_empty() => Ok((name.trim().into(), value.into())),
        _ => Err(error!(
            InfoValue,
            "the hint \"env\" has the line {line:?}, which is not NAME=value"
        )),
    };
    text.lines()
        .filter(|line| !line.trim().is_empty())
        .map(variable)
        .collect()
}

/// The largest number from 0 to `limit` in a list of `a`, `a:b` and `a:b:step`.
fn most_allowed(soft: &str, limit: usize) -> Result<usize> {
    let mut most = None;
    for triplet in items(soft, ',') {
        let numbers: Option<Vec<i32>> = triplet
            .split(':')
            .map(|it| it.trim().parse().ok())
            .collect();
        let range = match numbers.as_deref() {
            Some(&[only]) => [only, only, 1],
            Some(&[first, last]) => [first, last, 1],
            Some(&[first, last, step]) if step != 0 => [first, last, step],
            _ => {
                return Err(error!(
                    InfoValue,
                    "the hint \"soft\" has {triplet:?}, which is not a, a:b or a:b:step"
                ));
            }
        };
        let [first, last, step] = range.map(i64::from);
        let (low, high) = if step > 0 {
            (first, last)
        } else {
            (last, first)
        };
        let ceiling = high.min(limit.try_into().unwrap_or(i64::MAX));
        let top = ceiling - (ceiling - first).rem_euclid(step);
        most = most.max((top >= low.max(0)).then_some(top as usize));
    }
    most.ok_or_else(|| {
        error!(
            Spawn,
            "the hint \"soft\", {soft:?}, allows no number up to {limit}"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Class;

    #[test]
    fn soft_gives_the_largest_number_that_is_allowed() {
        for (soft, limit, expected) in [
            ("3", 5, Ok(3)),
            ("1:100", 5, Ok(5)),
            (" 2:10:2 , 7", 7, Ok(7)),
            ("2:10:2,7", 9, Ok(8)),
            ("10:1:-3", 6, Ok(4)),
            ("-5:0", 4, Ok(0)),
            ("6:9", 5, Err(Class::Spawn)),
            ("4:2", 5, Err(Class::Spawn)),
            ("1:4:0", 5, Err(Class::InfoValue)),
            ("some", 5, Err(Class::InfoValue)),
        ] {
            assert_eq!(
                most_allowed(soft, limit).map_err(|it| it.class()),
                expected,
                "{soft}"
            );
        }
    }

    #[test]
    fn variables_are_read_a_line_at_a_time() {
        let read = variables("A=1\r\n\n B =x=y z\n").unwrap();
        assert_eq!(
            read,
            [("A", "1"), ("B", "x=y z")]
                .map(|(a, b)| (a.into(), b.into()))
                .into()
        );
        assert_eq!(variables("A").unwrap_err().class(), Class::InfoValue);
    }
}
