//! Builds the Fortran libraries of both ABIs, `mpif.h` and the modules.
//!
//! Generated sources are compiled once and kept in the cache under their fingerprint, so installing
//! after a change to the C library compiles nothing here.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use methane_codegen::Files;

use crate::cache::Cache;
use crate::install::Profile;
use crate::process::Run;
use crate::workspace;

const COMPILER: &str = "gfortran";
const LIBRARY: &str = "libmpifort.so.12";
const OPEN_MPI_LIBRARY: &str = "libmpi_mpifh.so.40";

/// Open MPI's other Fortran libraries, which here only need the first. They are no links to it,
/// since a library that is preloaded answers only to the name that it has inside.
const OPEN_MPI_NAMES: [&str; 2] = ["libmpi_usempi_ignore_tkr.so.40", "libmpi_usempif08.so.40"];

const COMPILE_MODULES: &str = "gfortran -c -O2 -fPIC -ffree-line-length-none -Wall \
    -Wno-c-binding-type modules.f90";
const COMPILE_STUBS: &str = "cc -c -O1 -fPIC -Wall -Wextra -I. stubs.c";

/// The library exports nothing of Rust's, and finds the C library beside itself. It is never
/// unloaded, since that one keeps its callbacks.
const LINK: &str = "-shared -pthread -ldl -lm \
    -Wl,-rpath,$ORIGIN,-z,defs,-z,nodelete,--gc-sections,--exclude-libs,ALL,--strip-debug";

/// Files that have been built, and where in a prefix each goes.
type Built = Vec<(PathBuf, PathBuf)>;

/// Builds the libraries that Open MPI's programs ask for, over the C library in `prefix`. That needs
/// no Fortran compiler.
pub fn build_for_open_mpi(prefix: &Path, profile: Profile) -> Result<Built> {
    let stubs = compile(&methane_codegen::fortran()?.openmpi, COMPILE_STUBS, profile)?;
    let inputs = [stubs.join("stubs.o"), converter(profile)?];
    let library = link(
        OPEN_MPI_LIBRARY,
        &inputs,
        &prefix.join("lib/libmpi.so.40"),
        profile,
    )?;
    let names = OPEN_MPI_NAMES.map(|name| link(name, &[], &library.0, profile));
    names.into_iter().chain([Ok(library)]).collect()
}

/// Builds the Fortran interface for the C library in `prefix`. There is none without a compiler.
pub fn build(prefix: &Path, profile: Profile) -> Result<Built> {
    if version(COMPILER).is_err() {
        eprintln!("The Fortran interface is left out, since there is no {COMPILER}");
        return Ok(Vec::new());
    }
    let sources = methane_codegen::fortran()?;
    let modules = compile(&sources.modules, COMPILE_MODULES, profile)?;
    let stubs = compile(&sources.mpich, COMPILE_STUBS, profile)?;
    let inputs = [
        modules.join("modules.o"),
        stubs.join("stubs.o"),
        converter(profile)?,
    ];

    let mut files = vec![link(
        LIBRARY,
        &inputs,
        &prefix.join("lib/libmpi.so.12"),
        profile,
    )?];
    let mut interface = workspace::files(&modules, "mod")?;
    interface.push(modules.join("mpif.h"));
    for file in interface {
        let place = Path::new("include").join(file.strip_prefix(&modules)?);
        files.push((file, place));
    }
    Ok(files)
}

fn version(compiler: &str) -> Result<String> {
    Command::new(compiler).arg("--version").read()
}

/// The directory in which `command` has been run on `sources`.
fn compile(sources: &Files, command: &str, profile: Profile) -> Result<PathBuf> {
    let (program, arguments) = command.split_once(' ').unwrap_or_default();
    // A newer compiler's warnings should stop the tests, but not a user's installation.
    let strictness = (profile == Profile::Dev).then_some("-Werror");
    let mut hasher = DefaultHasher::new();
    (sources, command, strictness, version(program)?).hash(&mut hasher);
    let directory = Cache::new(None)?.path(&format!("fortran/{:016x}", hasher.finish()));
    workspace::once(&directory, command, || {
        for (name, text) in sources {
            fs::write(directory.join(name), text)?;
        }
        let mut compiler = Command::new(program);
        compiler.args(arguments.split(' ')).args(strictness);
        compiler.current_dir(&directory).read().map(drop)
    })?;
    Ok(directory)
}

fn converter(profile: Profile) -> Result<PathBuf> {
    let mut build = workspace::cargo("build");
    build.args(["--quiet", "--package", "methane-fortran"]);
    build.args(profile.flag()).run()?;
    Ok(profile.products().join("libmethane_fortran.a"))
}

/// Links `inputs` as the library `name`, which needs the one `below`.
fn link(
    name: &str,
    inputs: &[PathBuf],
    below: &Path,
    profile: Profile,
) -> Result<(PathBuf, PathBuf)> {
    let directory = profile.products().join("fortran-libraries").join(name);
    let library = directory.join(name);
    let times = Vec::from_iter(inputs.iter().map(|it| it.metadata().ok()?.modified().ok()));
    workspace::once(&directory, &format!("{inputs:?} {times:?} {LINK}"), || {
        let mut cc = Command::new("cc");
        cc.arg("-o").arg(&library).args(inputs);
        cc.arg("-Wl,--no-as-needed")
            .arg(below)
            .args(LINK.split(' '));
        cc.arg(format!("-Wl,-soname,{name}")).read().map(drop)
    })?;
    Ok((library, Path::new("lib").join(name)))
}
