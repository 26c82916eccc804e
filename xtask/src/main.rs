//! The project's chores, run as `cargo xtask TASK`.

#![forbid(unsafe_code)]

mod cache;
mod compare;
mod conformance;
mod demo;
mod flags;
mod install;
mod linking;
mod process;
mod system;
mod table;
mod test;
mod workspace;

use flags::{Test, Xtask, XtaskCmd};
use install::Profile;

fn main() -> anyhow::Result<()> {
    match Xtask::from_env_or_exit().subcommand {
        XtaskCmd::Install(flags) => {
            install::install(&flags.prefix, Profile::from_flag(flags.debug))
        }
        XtaskCmd::Test(Test) => test::run(),
        XtaskCmd::Demo(flags) => demo::run(&flags),
        XtaskCmd::Compare(flags) => compare::run(&flags),
        XtaskCmd::Conformance(flags) => conformance::run(&flags),
    }
}
