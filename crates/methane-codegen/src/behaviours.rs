//! Finding the functions that implement calls.
//!
//! Such a function is a `pub fn` at the top level of a file under `methane-abi/src/calls`, and its
//! doc comment opens with the calls that it serves, in backticks, up to a colon or a full stop.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::calls::{Call, Chapter};

pub struct Behaviour<'a> {
    /// Its path below `calls`.
    pub path: String,
    /// Never empty.
    pub calls: Vec<&'a Call>,
    /// Whether it has an `inline` attribute of any kind, and so is called straight from each entry point.
    pub hot: bool,
    /// Whether its first parameter is `kind: Kind`.
    pub takes_kind: bool,
    /// Whether it has a parameter `form: Form`.
    pub takes_form: bool,
    /// Whether its last parameter is `large: bool`.
    pub takes_large: bool,
    /// How many parameters come before a last `_: Rest`, if it has one.
    pub before_rest: Option<usize>,
}

pub fn find(chapters: &[Chapter]) -> Result<Vec<Behaviour<'_>>> {
    let calls: Vec<_> = chapters.iter().flat_map(|chapter| &chapter.calls).collect();
    let mut found = Vec::new();
    let root = crate::crates().join("methane-abi/src/calls");
    search(&root, "", &calls, &mut found)?;

    let mut served = BTreeSet::new();
    for call in found.iter().flat_map(|behaviour| &behaviour.calls) {
        ensure!(
            served.insert(&call.name),
            "two functions serve {}",
            call.name
        );
    }
    Ok(found)
}

fn search<'a>(
    directory: &Path,
    module: &str,
    calls: &[&'a Call],
    found: &mut Vec<Behaviour<'a>>,
) -> Result<()> {
    for path in crate::list(directory)? {
        let module = match &*crate::stem(&path) {
            "mod" => module.to_owned(),
            name => format!("{module}{name}::"),
        };
        if path.is_dir() {
            search(&path, &module, calls, found)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            for item in crate::read(&path)?.split("\n\n/// ").skip(1) {
                found.extend(parse(item, &module, calls)?);
            }
        }
    }
    Ok(())
}

/// Reads an item, from the first word of its doc comment.
fn parse<'a>(item: &str, module: &str, calls: &[&'a Call]) -> Result<Option<Behaviour<'a>>> {
    let is_preamble = |line: &&str| line.starts_with("///") || line.starts_with("#[");
    let first = item.lines().skip(1).find(|line| !is_preamble(line));
    let is_function = first.is_some_and(|line| line.starts_with("pub fn "));
    let parts = item.split_once("\npub fn ");
    let Some((preamble, function)) = parts.filter(|_| is_function && item.starts_with("`MPI"))
    else {
        return Ok(None);
    };
    let (name, rest) = function.split_once(['(', '<']).unwrap_or_default();
    let (parameters, _) = rest.split_once('{').unwrap_or_default();

    let opening = preamble.split([':', '.']).next().unwrap_or_default();
    let mut served = Vec::new();
    for pattern in opening.split('`').skip(1).step_by(2) {
        let before = served.len();
        served.extend(calls.iter().filter(|call| matches(pattern, &call.name)));
        ensure!(
            served.len() > before,
            "{module}{name}: the table has no call {pattern}"
        );
    }
    Ok(Some(Behaviour {
        path: format!("{module}{name}"),
        calls: served,
        hot: preamble.contains("#[inline"),
        takes_kind: parameters.trim_start().starts_with("kind: Kind"),
        takes_form: parameters.contains("form: Form"),
        takes_large: parameters.contains("large: bool"),
        before_rest: parameters
            .split_once("_: Rest")
            .map(|(before, _)| before.matches(',').count()),
    }))
}

/// A `*` in a pattern stands for one word.
fn matches(pattern: &str, name: &str) -> bool {
    let mut words = name.split('_');
    let mut fits = |wanted| {
        words
            .next()
            .is_some_and(|word| wanted == "*" || wanted == word)
    };
    pattern.split('_').all(&mut fits) && words.next().is_none()
}
