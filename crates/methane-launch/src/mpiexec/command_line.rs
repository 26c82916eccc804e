//! Reads `[options] program [arguments] [: [options] program [arguments]]...`.
//!
//! No general parser takes this grammar: long options have one dash or two, some have two values,
//! and each program's arguments run to the next colon.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result, bail, ensure};
use methane_job::{Program, Spec};

use super::host_list::HostEntry;
use super::mapping::Policy;
use super::options;

/// One program, with the options that are its alone.
#[derive(Debug, Default)]
pub(super) struct Section {
    /// Its ranks are 0 until they are given or worked out.
    pub program: Program,
    pub hosts: Vec<HostEntry>,
}

#[derive(Debug, Default)]
pub(super) struct CommandLine {
    pub sections: Vec<Section>,
    /// The section that is being read.
    pub section: Section,
    /// Variables and a working directory for every program.
    pub environment: BTreeMap<OsString, OsString>,
    pub directory: Option<OsString>,
    pub policy: Policy,
    /// The libraries to load ahead of the program's own.
    pub preload: &'static [&'static str],
    pub withholds_stdin: bool,
    /// The options that go straight into the job's description.
    pub spec: Spec,
    pub profile: crate::profile::Wanted,
    /// What to print instead of running a job.
    pub answer: Option<String>,
}

/// The words that are still to be read, from which an option takes its values.
pub(super) struct Words(VecDeque<OsString>);

impl CommandLine {
    pub(super) fn parse(arguments: Vec<OsString>) -> Result<Self> {
        let (mut line, mut words) = (Self::default(), Words(arguments.into()));
        loop {
            line.read_options(&mut words)?;
            if line.answer.is_some() {
                return Ok(line);
            }
            let mut section = std::mem::take(&mut line.section);
            let path = words.0.pop_front().filter(|word| word != ":");
            section.program.path =
                path.context("a program to run is missing; see mpiexec --help")?;
            let arguments = std::iter::from_fn(|| words.0.pop_front_if(|word| word != ":"));
            section.program.arguments = arguments.collect();
            line.sections.push(section);
            if words.0.pop_front().is_none() {
                return Ok(line);
            }
        }
    }

    fn read_options(&mut self, words: &mut Words) -> Result<()> {
        while let Some(word) = words
            .0
            .pop_front_if(|word| word.as_bytes().starts_with(b"-"))
        {
            if word == "--" {
                break;
            }
            let (name, value) = split_assignment(&word);
            let name = name.to_string_lossy();
            let (option, attached) = options::find(&name)?;
            if let Some(value) = value.or(attached.map(OsStr::new)) {
                ensure!(!option.values.is_empty(), "{name} takes no value");
                words.0.push_front(value.to_owned());
            }
            (option.apply)(self, words).context(name.to_string())?;
        }
        Ok(())
    }
}

impl Words {
    pub(super) fn word(&mut self) -> Result<OsString> {
        self.0.pop_front().context("a value is missing")
    }

    pub(super) fn text(&mut self) -> Result<String> {
        Ok(self.word()?.to_string_lossy().into_owned())
    }

    pub(super) fn count(&mut self) -> Result<u32> {
        count(&self.text()?)
    }

    /// `NAME VALUE` or `NAME=VALUE`.
    pub(super) fn variable(&mut self) -> Result<(OsString, OsString)> {
        let word = self.word()?;
        let (name, value) = split_assignment(&word);
        ensure!(!name.is_empty(), "{word:?} names no variable");
        let value = value.map_or_else(|| self.word(), |value| Ok(value.to_owned()))?;
        Ok((name.to_owned(), value))
    }
}

/// A number of ranks, slots or CPUs.
pub(super) fn count(text: &str) -> Result<u32> {
    const MOST: u32 = 1 << 24;
    match text.trim().parse() {
        Ok(count @ 1..=MOST) => Ok(count),
        _ => bail!("{text:?} is not a whole number from 1 to {MOST}"),
    }
}

pub(super) fn split_assignment(word: &OsStr) -> (&OsStr, Option<&OsStr>) {
    let mut parts = word
        .as_bytes()
        .splitn(2, |&byte| byte == b'=')
        .map(OsStr::from_bytes);
    (parts.next().unwrap_or_default(), parts.next())
}
