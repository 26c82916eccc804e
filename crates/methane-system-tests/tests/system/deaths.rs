//! Jobs in which ranks are killed. `RECOVERY_SEEDS` sets how many random runs are made.

use std::process::Command;

use libtest_mimic::Trial;
use methane_system_tests::{Abi, Installation, Program, Run, scratch_directory};

pub fn tests() -> Vec<Trial> {
    tests![
        survivors_recover_with_each_call,
        without_fault_tolerance_a_death_ends_the_job,
        survivors_get_right_answers_whenever_the_others_are_killed,
        nobody_is_stranded_by_a_death_while_groups_meet,
        a_rank_lives_as_long_as_any_of_its_threads,
        short_accesses_fail_whenever_their_target_is_killed,
    ]
}

fn seeds() -> usize {
    std::env::var("RECOVERY_SEEDS").map_or(10, |count| count.parse().unwrap())
}

fn tolerant(program: &Program, ranks: &str) -> Command {
    let mut job = Installation::staged().command("mpiexec");
    job.args(["--with-ft", "ulfm", "-n", ranks])
        .arg(program.path());
    job
}

fn survivors_recover_with_each_call() {
    for abi in [Abi::Mpich, Abi::Standard] {
        let program = Program::compile("programs/survivors.c", abi);
        let output = tolerant(&program, "4").run().succeeds();
        assert_eq!(output.stdout.matches("survived").count(), 3);
        assert_eq!(
            output.stderr.matches("rank 3").count(),
            1,
            "{}",
            output.stderr
        );
    }
}

fn without_fault_tolerance_a_death_ends_the_job() {
    let program = Program::compile("programs/survivors.c", Abi::Mpich);
    program.on(4).run().exits_with(128 + 9).says("rank 3");
}

fn survivors_get_right_answers_whenever_the_others_are_killed() {
    let program = Program::compile("programs/random_deaths.c", Abi::Mpich);
    let kinds = ["messages", "communicators", "messages", "windows", "files"];
    let path = scratch_directory("random_deaths").join("file");
    for seed in 0..seeds() {
        let mut job = tolerant(&program, "5");
        job.args([&seed.to_string(), kinds[seed % kinds.len()]])
            .arg(&path)
            .env("METHANE_SHM", ["on", "off"][seed % 2]);
        assert_eq!(
            job.run().succeeds().stdout,
            "ended with 3\n".repeat(3),
            "seed {seed}"
        );
    }
}

fn nobody_is_stranded_by_a_death_while_groups_meet() {
    let program = Program::compile("programs/fatal_meetings.c", Abi::Mpich);
    let staged = [("root", 3), ("early child", 4), ("no caller", 4)];
    let random = [("parent", 3), ("child", 4), ("connect", 3)];
    let random = random.into_iter().cycle().take(seeds());
    for (seed, (kind, survivors)) in staged.into_iter().chain(random).enumerate() {
        let mut job = tolerant(&program, "4");
        job.args([kind, &seed.to_string()])
            .env("METHANE_CONNECT_TIMEOUT", "0")
            .env("METHANE_SHM", ["on", "off"][seed % 2]);
        assert_eq!(
            job.run().succeeds().stdout,
            format!("{survivors} survived\n").repeat(survivors),
            "{kind}, seed {seed}"
        );
    }
}

fn a_rank_lives_as_long_as_any_of_its_threads() {
    let program = Program::compile("programs/lingering_thread.c", Abi::Mpich);
    let mut wrapped = Installation::staged().command("mpiexec");
    wrapped
        .args(["--with-ft", "ulfm", "-n", "2", "sh", "-c", r#""$0"; exit"#])
        .arg(program.path());
    for mut job in [tolerant(&program, "2"), wrapped] {
        assert_eq!(job.run().succeeds().stdout, "survived\n");
    }
}

fn short_accesses_fail_whenever_their_target_is_killed() {
    let program = Program::compile("programs/killed_target.c", Abi::Mpich);
    for access in ["put", "accumulate", "burst", "rget"] {
        for target in ["waiting", "accessing", "computing"] {
            for seed in 0..seeds().div_ceil(2) {
                let mut job = tolerant(&program, "2");
                job.args([access, target, &seed.to_string()]);
                assert_eq!(
                    job.run().succeeds().stdout,
                    "survived\n",
                    "{access}, {target}, seed {seed}"
                );
            }
        }
    }
}
