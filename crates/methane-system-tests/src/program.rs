//! C and Fortran programs, compiled by the installed wrappers and kept between runs.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::installation::temporary;
use crate::{Cluster, Installation, Run, sources};

const FLAGS: &[&str] = &["-std=gnu11", "-Wall", "-Wextra", "-Werror", "-pthread"];
const FORTRAN_FLAGS: &[&str] = &["-Wall", "-Werror"];

/// A binary interface that programs can be compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    /// MPICH's, `libmpi.so.12`.
    Mpich,
    /// The standard's, `libmpi_abi.so.1`.
    Standard,
}

impl Abi {
    /// Every ABI that has a header.
    pub const ALL: [Self; 2] = [Self::Mpich, Self::Standard];

    /// Its name within the names of tests.
    pub fn name(self) -> &'static str {
        match self {
            Self::Mpich => "mpich",
            Self::Standard => "standard",
        }
    }

    /// What tells `mpicc` to use it.
    pub fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Mpich => &[],
            Self::Standard => &["-mpi-abi"],
        }
    }
}

/// A compiled program. It refuses to run on any MPI library but the installation's.
#[derive(Debug)]
pub struct Program {
    path: PathBuf,
}

impl Program {
    /// Compiles `source`, a path within this package's `tests`, unless that is already done.
    pub fn compile(source: impl AsRef<Path>, abi: Abi) -> Self {
        let wrapper = if is_c(source.as_ref()) {
            "mpicc"
        } else {
            "mpifort"
        };
        let mut mpicc = Installation::staged().command(wrapper);
        mpicc.args(abi.flags());
        Self::compile_with(source, abi.name(), mpicc)
    }

    /// The same with any compiler, whose programs are kept apart from others' under `flavour`.
    pub fn compile_with(source: impl AsRef<Path>, flavour: &str, mut compiler: Command) -> Self {
        let path = temporary()
            .join("programs")
            .join(flavour)
            .join(&source)
            .with_extension("");
        let source = sources().join(source);
        let mpicc = &mut compiler;
        add_arguments(mpicc, &source, &path);
        let fingerprint = fingerprint(mpicc, &source);

        fs::create_dir_all(path.parent().expect("it has a directory")).expect("cannot create it");
        let lock = File::create(path.with_extension("lock")).expect("cannot create a lock");
        lock.lock().expect("cannot take a lock");
        let stamp = path.with_extension("stamp");
        if !fs::read_to_string(&stamp).is_ok_and(|old| old == fingerprint) {
            fs::write(&stamp, "").expect("cannot clear a stamp");
            mpicc.run().succeeds();
            fs::write(&stamp, fingerprint).expect("cannot write a stamp");
        }
        Self { path }
    }

    /// The executable.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// `mpiexec -n RANKS PROGRAM`, bounded in time, to which arguments can be added.
    pub fn on(&self, ranks: usize) -> Command {
        let mut mpiexec = Installation::staged().command("mpiexec");
        mpiexec.arg("-n").arg(ranks.to_string()).arg(&self.path);
        mpiexec
    }

    /// The same, from a cluster's login host, with the ranks dealt to its hosts in turn.
    pub fn across(&self, cluster: &Cluster, ranks: usize) -> Command {
        let launcher = Installation::staged().prefix().join("bin/mpiexec");
        let mut mpiexec = cluster.command(Cluster::FRONT, launcher);
        mpiexec.args(["-host", &cluster.names().join(","), "--map-by", "node"]);
        mpiexec.arg("-n").arg(ranks.to_string()).arg(&self.path);
        mpiexec
    }
}

fn add_arguments(mpicc: &mut Command, source: &Path, output: &Path) {
    let installation = Installation::staged();
    let is_c = is_c(source);
    if !is_c {
        // A C file of the same name is a part of the program. Modules are written beside the output.
        mpicc.args(Some(source.with_extension("c")).filter(|half| half.exists()));
        mpicc.current_dir(output.with_file_name(""));
    }
    mpicc
        .args(if is_c { FLAGS } else { FORTRAN_FLAGS })
        .arg("-I")
        .arg(sources().join("c"));
    mpicc.arg(format!(
        "-DEXPECTED_LIBRARIES={:?}",
        installation.prefix().join("lib/")
    ));
    mpicc
        .arg(source)
        .arg(witness())
        .arg("-o")
        .arg(output)
        .arg("-lm");
}

fn is_c(source: &Path) -> bool {
    source.extension().is_some_and(|it| it == "c")
}

fn witness() -> PathBuf {
    sources().join("c/witness.c")
}

/// Sums up the command and every file that it may read. The library is left out, since it is
/// bound when the program starts.
fn fingerprint(mpicc: &Command, source: &Path) -> String {
    let include = Installation::staged().prefix().join("include");
    let beside = source.with_file_name("");
    let mut inputs: Vec<_> = [
        include.join("mpi_abi"),
        include,
        sources().join("c"),
        beside,
    ]
    .iter()
    .flat_map(|directory| directory.read_dir().into_iter().flatten().flatten())
    .map(|entry| entry.path())
    .filter(|path| {
        path.extension()
            .is_some_and(|it| ["h", "inc", "mod"].iter().any(|read| it == *read))
    })
    .chain([source.to_owned(), source.with_extension("c"), witness()])
    .collect();
    inputs.sort();

    let mut hasher = DefaultHasher::new();
    format!("{mpicc:?}").hash(&mut hasher);
    for input in inputs {
        fs::read(input).ok().hash(&mut hasher);
    }
    hasher.finish().to_string()
}
