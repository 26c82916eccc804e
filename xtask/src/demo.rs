//! `cargo xtask demo`: a C program, compiled and started as a user would.

use std::process::Command;

use anyhow::Result;

use crate::flags::Demo;
use crate::install::{self, Profile};
use crate::process::{Run, spelled};
use crate::workspace;

pub fn run(flags: &Demo) -> Result<()> {
    let bin = install::stage(Profile::from_flag(flags.debug))?.join("bin");
    let source = workspace::root().join("xtask/demo/heat.c");
    let program = workspace::scratch("demo")?.join("heat");
    let ranks = flags.ranks.unwrap_or(4).to_string();

    let mut mpicc = Command::new(bin.join("mpicc"));
    mpicc
        .args(["-O3", "-Wall", "-Wextra"])
        .arg(source)
        .arg("-o")
        .arg(&program);
    let mut mpiexec = Command::new(bin.join("mpiexec"));
    mpiexec
        .args(["-n", &ranks])
        .arg(program)
        .env_remove("LD_LIBRARY_PATH");
    for mut command in [mpicc, mpiexec] {
        println!("$ {}", spelled(&command));
        command.run()?;
    }
    Ok(())
}
