//! Every option of `mpiexec`, under the names that Hydra and Open MPI give it.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use methane_hw::Level;
use methane_job::{Binding, Label};

use super::command_line::{CommandLine, Words, count, split_assignment};
use super::host_list;
use crate::VERSION;

pub(super) struct Flag {
    /// The first is shown in the help. Each may be written with one dash or two.
    names: &'static [&'static str],
    pub values: &'static str,
    help: &'static str,
    pub apply: fn(&mut CommandLine, &mut Words) -> Result<()>,
}

macro_rules! flags {
    ($($names:expr, $values:literal, $help:literal, $apply:expr;)*) => {
        &[$(Flag { names: &$names, values: $values, help: $help, apply: $apply }),*]
    };
}

const FLAGS: &[Flag] = flags! {
    ["-n", "-np", "-c"], "N", "Run N ranks of this program",
        |line, words| set(&mut line.section.program.ranks, words.count()?);
    ["-wdir", "-wd"], "DIR", "Run this program in DIR",
        |line, words| set(&mut line.section.program.directory, Some(words.word()?));
    ["-gwdir"], "DIR", "Run every program in DIR",
        |line, words| set(&mut line.directory, Some(words.word()?));
    ["-env"], "NAME VALUE", "Set a variable for this program",
        |line, words| words.variable().map(|it| line.section.program.environment.extend([it]));
    ["-genv"], "NAME VALUE", "Set a variable for every program",
        |line, words| words.variable().map(|it| line.environment.extend([it]));
    ["-x"], "NAME[=VALUE]", "Set or pass on a variable; before the first program, for all", export;
    ["--preload"], "ABI", "Use Methane even where a run path names another library of this ABI: mpich, openmpi or standard",
        |line, words| set(&mut line.preload, super::libraries::of_abi(&words.text()?)?);

    ["-host", "-hosts", "-H"], "A,B:4", "Run on these hosts, with this many slots",
        |line, words| host_list::parse_list(&words.text()?).map(|it| line.section.hosts.extend(it));
    ["-hostfile", "-machinefile", "-f"], "FILE", "Run on the hosts in FILE",
        |line, words| host_list::read(words.word()?.as_ref()).map(|it| line.section.hosts.extend(it));
    ["-ppn", "-N", "-npernode", "-perhost"], "N", "Put N ranks on each host",
        |line, words| set(&mut line.policy.per_host, Some(words.count()?));
    ["--map-by"], "POLICY", "Deal ranks out by slot, by node, or as ppr:N:node; :PE=N gives each N cores",
        |line, words| line.policy.map_by(&words.text()?, &mut line.spec.binding);
    ["-launcher", "-bootstrap"], "KIND", "Reach other hosts by ssh, by slurm, or not at all (fork)",
        |line, words| super::reach::choose(&mut line.spec.reach, &words.text()?);
    ["-launcher-exec", "-bootstrap-exec"], "COMMAND", "Use COMMAND in place of ssh or srun",
        |line, words| super::reach::use_command(&mut line.spec.reach, &words.text()?);
    ["-iface"], "NAME", "Talk between hosts through this network interface",
        |line, words| words.word().map(|it| line.environment.extend([(methane_settings::INTERFACE.name.into(), it)]));

    ["--bind-to"], "LEVEL[:N]", "Bind each rank to a hwthread, core, l2cache, l3cache, numa or package, or none",
        |line, words| bind_to(&mut line.spec.binding, &words.text()?);
    ["--report-bindings"], "", "Say which CPUs each rank gets",
        |line, _| set(&mut line.spec.report_bindings, true);
    ["-usize"], "N", "Set MPI_UNIVERSE_SIZE",
        |line, words| set(&mut line.spec.universe_size, Some(words.count()?));

    ["-l", "-prepend-rank"], "", "Put [RANK] before each line of output",
        |line, _| set(&mut line.spec.label, Label::Rank);
    ["--tag-output"], "", "Put [1,RANK]<STREAM>: before each line of output",
        |line, _| set(&mut line.spec.label, Label::RankAndStream);
    ["--stdin"], "0|none", "Give standard input to rank 0, or to no rank",
        |line, words| set(&mut line.withholds_stdin, is_second(words, ["0", "none"])?);
    ["--timeout"], "SECONDS", "End the job, with status 124, after this long",
        |line, words| set(&mut line.spec.timeout, seconds(&words.text()?)?);
    ["--profile"], "", "End with a table of the calls made, their bytes and their time",
        |line, _| set(&mut line.profile.table, true);
    ["--trace"], "FILE", "Write a timeline of the calls to FILE, for Perfetto",
        |line, words| set(&mut line.profile.trace, Some(words.word()?.into()));
    ["-initial-errhandler"], "NAME", "Start this program with mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return",
        |line, words| words.word().map(|it| line.section.program.environment.extend([(methane_settings::INITIAL_ERRHANDLER.name.into(), it)]));
    ["--with-ft"], "ulfm|no", "Keep the other ranks running when one dies",
        |line, words| set(&mut line.spec.keep_survivors, !is_second(words, ["ulfm", "no"])?);
    ["-disable-auto-cleanup"], "", "The same as --with-ft ulfm",
        |line, _| set(&mut line.spec.keep_survivors, true);

    ["--oversubscribe", "--allow-run-as-root", "--use-hwthread-cpus", "-genvall", "-envall", "-q", "--quiet"],
        "", "Accepted, and never needed", |_, _| Ok(());
    ["--mca", "--gmca", "--prtemca", "--pmixmca"], "KEY VALUE", "Ignored: it sets a parameter of Open MPI",
        |_, words| words.word().and(words.word()).map(drop);
    ["--version", "-V"], "", "Show the version",
        |line, _| set(&mut line.answer, Some(format!("mpiexec (Methane) {VERSION}")));
    ["--help", "-h"], "", "Show this",
        |line, _| set(&mut line.answer, Some(help()));
};

/// The option that `word` names, with the number that is attached to it in `-n4`.
pub(super) fn find(word: &str) -> Result<(&'static Flag, Option<&str>)> {
    let named = |word: &str| {
        let is_it = |name: &&str| bare(name) == bare(word);
        FLAGS.iter().find(|flag| flag.names.iter().any(is_it))
    };
    let (stem, digits) = word.split_at(word.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    if let Some(flag) = named(stem).filter(|flag| digits.is_empty() || flag.values == "N") {
        return Ok((flag, Some(digits).filter(|it| !it.is_empty())));
    }
    let names = FLAGS.iter().flat_map(|flag| flag.names);
    let nearest = names.min_by_key(|name| strsim::damerau_levenshtein(bare(name), bare(word)));
    let nearest = nearest.copied().unwrap_or_default();
    bail!("there is no option {word}; the nearest is {nearest}, and --help lists them all")
}

fn bare(name: &str) -> &str {
    name.trim_start_matches('-')
}

fn help() -> String {
    let mut text = String::from(
        "Usage: mpiexec [OPTIONS] PROGRAM [ARGUMENTS] [: [OPTIONS] PROGRAM [ARGUMENTS]]...\n\n\
         Starts an MPI job. Each option may be written with one dash or two.\n",
    );
    for flag in FLAGS {
        let usage = format!("{} {}", flag.names[0], flag.values);
        text += &format!("\n  {usage:<24} {}", flag.help);
        if flag.names.len() > 1 {
            text += &format!(" (also {})", flag.names[1..].join(", "));
        }
    }
    text
}

fn set<T>(place: &mut T, value: T) -> Result<()> {
    *place = value;
    Ok(())
}

fn export(line: &mut CommandLine, words: &mut Words) -> Result<()> {
    let word = words.word()?;
    let variable = match split_assignment(&word) {
        (name, Some(value)) => Some((name.to_owned(), value.to_owned())),
        (name, None) => std::env::var_os(name).map(|value| (name.to_owned(), value)),
    };
    if line.sections.is_empty() {
        line.environment.extend(variable);
    } else {
        line.section.program.environment.extend(variable);
    }
    Ok(())
}

fn is_second(words: &mut Words, [first, second]: [&str; 2]) -> Result<bool> {
    let word = words.text()?.to_lowercase();
    ensure!(
        word == first || word == second,
        "it takes {first} or {second}, not {word:?}"
    );
    Ok(word == second)
}

/// A time limit, which 0 turns off.
pub(super) fn seconds(text: &str) -> Result<Option<Duration>> {
    let limit = text
        .trim()
        .parse()
        .ok()
        .and_then(|it| Duration::try_from_secs_f64(it).ok());
    let limit = limit.with_context(|| format!("{text:?} is not a number of seconds"))?;
    Ok(Some(limit).filter(|limit| !limit.is_zero()))
}

fn bind_to(binding: &mut Binding, text: &str) -> Result<()> {
    let (name, modifier) = text.split_once(':').unwrap_or((text, ""));
    if name.eq_ignore_ascii_case("none") {
        return set(binding, Binding::None);
    }
    let level = Level::named(name).with_context(|| {
        format!(
            "{name:?} is not one of none, hwthread, core, l1cache, l2cache, l3cache, numa, package"
        )
    })?;
    let width = match (modifier.to_lowercase().as_str(), *binding) {
        // Keep a width that --map-by gave.
        ("" | "overload-allowed" | "if-supported", Binding::To(_, width))
            if level >= Level::Core =>
        {
            width
        }
        ("" | "overload-allowed" | "if-supported", _) => 1,
        (width, _) => count(width)?,
    };
    set(binding, Binding::To(level, width))
}
