//! Builds `libmpifort`, `mpif.h` and the modules.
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

const COMPILE_MODULES: &str = "gfortran -c -O2 -fPIC -ffree-line-length-none -Wall \
    -Wno-c-binding-type modules.f90";
const COMPILE_STUBS: &str = "cc -c -O1 -fPIC -Wall -Wextra -I. stubs.c";

/// The library exports nothing of Rust's, and finds the C library beside itself.
const LINK: &str = "-shared -pthread -ldl -lm \
    -Wl,-rpath,$ORIGIN,-z,defs,--gc-sections,--exclude-libs,ALL,--strip-debug";

/// Builds the Fortran files for the C library in `prefix`, and says where in it each goes. There are
/// none without a compiler.
pub fn build(prefix: &Path, profile: Profile) -> Result<Vec<(PathBuf, PathBuf)>> {
    let Ok(version) = Command::new(COMPILER).arg("--version").read() else {
        eprintln!("The Fortran interface is left out, since there is no {COMPILER}");
        return Ok(Vec::new());
    };
    let mut sources = methane_codegen::fortran()?;
    let header = fs::read_to_string(prefix.join("include/mpi.h"))?;
    sources.stubs.push(("mpi.h", header));
    // A newer compiler's warnings should stop the tests, but not a user's installation.
    let strictness = if profile == Profile::Dev {
        " -Werror"
    } else {
        ""
    };
    let compile = |files, command| compile(files, &format!("{command}{strictness}"), &version);
    let modules = compile(&sources.modules, COMPILE_MODULES)?;
    let stubs = compile(&sources.stubs, COMPILE_STUBS)?;
    let objects = [modules.join("modules.o"), stubs.join("stubs.o")];

    let mut files = vec![(
        link(&objects, prefix, profile)?,
        Path::new("lib").join(LIBRARY),
    )];
    let mut interface = workspace::files(&modules, "mod")?;
    interface.push(modules.join("mpif.h"));
    for file in interface {
        let place = Path::new("include").join(file.strip_prefix(&modules)?);
        files.push((file, place));
    }
    Ok(files)
}

/// The directory in which `command` has been run on `sources`.
fn compile(sources: &Files, command: &str, version: &str) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    (sources, command, version).hash(&mut hasher);
    let directory = Cache::new(None)?.path(&format!("fortran/{:016x}", hasher.finish()));
    workspace::once(&directory, command, || {
        for (name, text) in sources {
            fs::write(directory.join(name), text)?;
        }
        let (program, arguments) = command.split_once(' ').unwrap_or_default();
        let mut compiler = Command::new(program);
        compiler.args(arguments.split(' ')).current_dir(&directory);
        compiler.read().map(drop)
    })?;
    Ok(directory)
}

fn link(objects: &[PathBuf], prefix: &Path, profile: Profile) -> Result<PathBuf> {
    let mut build = workspace::cargo("build");
    build.args(["--quiet", "--package", "methane-fortran"]);
    build.args(profile.flag()).run()?;
    let converter = profile.products().join("libmethane_fortran.a");

    let directory = profile.products().join("fortran");
    let library = directory.join(LIBRARY);
    let recipe = format!("{objects:?} {:?} {LINK}", converter.metadata()?.modified()?);
    workspace::once(&directory, &recipe, || {
        let mut cc = Command::new("cc");
        cc.arg("-o").arg(&library).args(objects).arg(&converter);
        cc.arg(prefix.join("lib/libmpi.so.12"))
            .args(LINK.split(' '));
        cc.arg(format!("-Wl,-soname,{LIBRARY}")).read().map(drop)
    })?;
    Ok(library)
}
