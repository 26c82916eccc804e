//! Builds MPICH's tests one at a time, as they are needed.
//!
//! The suite's `configure` takes minutes and quietly drops what it cannot link, so its findings on
//! Linux are given here instead. Objects are cached for each `mpi.h`. Linking is done every time,
//! which shows the calls that the library lacks.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, slice};

use anyhow::{Result, ensure};

use crate::conformance::bench::Bench;
use crate::process::Run;
use crate::{linking, workspace};

/// Without `PTHREAD_BARRIER_INIT`, which `configure` never looks for, the suite's threads spin.
const FEATURES: &str = "DOUBLE__COMPLEX FLOAT__COMPLEX GETRUSAGE LONG_DOUBLE LONG_DOUBLE__COMPLEX \
    LONG_LONG MEMORY_H MPI_INTEGER16 MPI_IO MPI_SPAWN MPI_WIN_CREATE PTHREAD_BARRIER_INIT \
    PTHREAD_H STDARG_H STDINT_H STDLIB_H STRDUP STRINGS_H STRING_H SYS_RESOURCE_H SYS_TIME_H \
    UNISTD_H USLEEP _BOOL";

const DEFINITIONS: &str = "\
#define USE_LONG_DOUBLE_COMPLEX 1
#define THREAD_PACKAGE_NAME THREAD_PACKAGE_POSIX
#define POINTERINT_t long
#define MPIO_USES_MPI_REQUEST 1
";

/// The element types that the suite's `configure` chooses for its random datatypes.
const POOL_TYPES: &str = "--with-dtpools-datatypes=MPI_INT,MPI_INT:4+MPI_DOUBLE:8";

/// The sources that every test may draw on, beside those of `dtpools/src`.
const SUPPORT: [&str; 3] = ["util/mtest.c", "util/mtest_common.c", "util/dtypes.c"];

pub struct Builder {
    pub suite: PathBuf,
    pub prefix: PathBuf,
    pub objects: PathBuf,
}

impl Builder {
    pub fn new(suite: PathBuf, bench: &Bench) -> Result<Self> {
        configure(&suite)?;
        let header = workspace::fingerprint(&[bench.prefix.join("include/mpi.h")])?;
        let objects = bench.cache.path("mpich-objects").join(header);
        Ok(Self {
            suite,
            prefix: bench.prefix.clone(),
            objects,
        })
    }

    /// Links the C `program` of the suite's `directory` as `output`, after any `edit` of its source.
    pub fn build_c(
        &self,
        directory: &str,
        program: &str,
        edit: Option<&str>,
        output: &Path,
    ) -> Result<()> {
        let threaded = directory.starts_with("threads");
        let support = self.support(threaded)?;
        let home = self.suite.join(directory);
        let makefile = fs::read_to_string(home.join("Makefile.am"))?;
        let names = variable(&makefile, &format!("{program}_SOURCES"));
        let names = names.unwrap_or(vec![format!("{program}.c")]);
        let mut sources = Vec::from_iter(names.iter().map(|name| home.join(name)));
        let mut flags = variable(&makefile, &format!("{program}_CPPFLAGS")).unwrap_or_default();
        let mut name = format!("{directory}/{program}");
        if let Some(script) = edit {
            let copy = output.with_extension("c");
            write_edited(&sources[0], script, &copy)?;
            name = format!("{name}-{}", workspace::fingerprint(slice::from_ref(&copy))?);
            sources[0] = copy;
            flags.push(format!("-I{}", home.display()));
        }
        let archive = self.archive(&name, &sources, &flags, threaded)?;

        let mut cc = Command::new("cc");
        cc.arg("-o")
            .arg(output)
            .args([archive, support])
            .arg("-L")
            .arg(self.prefix.join("lib"));
        // Only the support code that a test reaches has to find its calls.
        cc.args([
            "-lmpi",
            "-lm",
            "-pthread",
            "-Wl,--gc-sections,--allow-shlib-undefined",
        ]);
        linking::compile(&mut cc)?;
        linking::ensure_bound(output, &self.prefix)
    }

    /// The archive of what every C test may draw on.
    pub fn support(&self, threaded: bool) -> Result<PathBuf> {
        let name = if threaded {
            "util/mtest_thread.c"
        } else {
            "util/mtest_single.c"
        };
        let mut sources = workspace::files(&self.suite.join("dtpools/src"), "c")?;
        sources.extend(
            SUPPORT
                .iter()
                .chain([&name])
                .map(|source| self.suite.join(source)),
        );
        // Filling and checking the buffers of random datatypes is most of a large test's time.
        self.archive(name, &sources, &["-O2".into()], threaded)
    }

    fn archive(
        &self,
        name: &str,
        sources: &[PathBuf],
        flags: &[String],
        threaded: bool,
    ) -> Result<PathBuf> {
        let directory = self.objects.join(name);
        let archive = directory.join("objects.a");
        workspace::once(&directory, &(configuration() + &flags.join(" ")), || {
            let mut cc = Command::new("cc");
            cc.args(["-c", "-g1", "-w", "-ffunction-sections", "-fdata-sections"])
                .args(flags);
            cc.args(threaded.then_some("-DMTEST_USE_THREAD"));
            for root in [&self.prefix, &self.suite, &self.suite.join("dtpools")] {
                cc.arg("-I").arg(root.join("include"));
            }
            linking::compile(cc.args(sources).current_dir(&directory))?;
            let objects = workspace::files(&directory, "o")?;
            Command::new("ar")
                .arg("rcs")
                .arg(&archive)
                .args(objects)
                .read()
                .map(drop)
        })?;
        Ok(archive)
    }
}

/// Writes what the sed `script` makes of `source`, which must differ from it.
fn write_edited(source: &Path, script: &str, copy: &Path) -> Result<()> {
    let edited = Command::new("sed")
        .args(["-e", script])
        .arg(source)
        .read()?;
    ensure!(
        edited != fs::read_to_string(source)?,
        "the edit `{script}` changes nothing in {source:?}"
    );
    Ok(fs::write(copy, edited)?)
}

/// Writes what `configure` would: two headers, and the lists of tests over random datatypes.
fn configure(suite: &Path) -> Result<()> {
    workspace::once(
        &suite.join("configured"),
        &(configuration() + POOL_TYPES),
        || {
            for header in ["include/mpitestconf.h", "dtpools/dtpoolsconf.h"] {
                fs::write(suite.join(header), configuration())?;
            }
            let mut script = Command::new("sh");
            script
                .args(["maint/gentests_dtp.sh", POOL_TYPES])
                .current_dir(suite)
                .read()
                .map(drop)
        },
    )
}

fn configuration() -> String {
    let features = FEATURES
        .split(' ')
        .map(|feature| format!("#define HAVE_{feature} 1\n"));
    features.collect::<String>() + DEFINITIONS
}

/// The plain words that a `Makefile.am` assigns to `name`.
pub fn variable(makefile: &str, name: &str) -> Option<Vec<String>> {
    let joined = makefile.replace("\\\n", " ");
    let mut assignments = joined.lines().filter_map(|line| line.split_once('='));
    let (_, value) = assignments.find(|(assigned, _)| assigned.trim() == name)?;
    let plain = |word: &&str| !word.starts_with('$') && !word.ends_with(".h");
    Some(
        value
            .split_whitespace()
            .filter(plain)
            .map(String::from)
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn variables_are_found_by_their_whole_name() {
        let makefile = "ab_CPPFLAGS = -DNO\nb_CPPFLAGS= -DX=1 \\\n  $(AM_CPPFLAGS) -DY\n";
        assert_eq!(
            super::variable(makefile, "b_CPPFLAGS").unwrap(),
            ["-DX=1", "-DY"]
        );
        assert_eq!(super::variable(makefile, "b_SOURCES"), None);
    }
}
