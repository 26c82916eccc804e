//! Running a test on several ranks.
//!
//! The test starts its own binary once for each rank, asking for that one test. There the same
//! function finds that it is a rank, and runs the body.

use std::io::{self, Read};
use std::panic::catch_unwind;
use std::process::{ExitCode, exit};
use std::time::Duration;

use methane_job::{Binding, Job, Label, Program, Spec};

use crate::World;

/// Set for the ranks, to the path of the test.
const RANK_OF: &str = "METHANE_INTERNAL_TEST";

/// A rank prints this when it has passed, since a harness that found no test also exits with 0.
const PASSED: &str = "methane: this rank passed";

/// A test, as `#[methane::test]` describes it.
pub struct Test {
    /// The function's path, from the name of its crate.
    pub path: &'static str,
    /// How many ranks each job has.
    pub sizes: &'static [u32],
    /// How long each may take.
    pub seconds: u64,
    /// Variables for the ranks.
    pub environment: &'static [(&'static str, &'static str)],
    /// Whether a job outlives a dead rank.
    pub keep_survivors: bool,
}

impl Test {
    /// Runs the jobs, or in one of their ranks runs `body`.
    #[track_caller]
    pub fn run(&self, body: fn(&World) -> ExitCode) {
        if std::env::var_os(RANK_OF).is_some_and(|path| path == self.path) {
            be_rank(body);
        }
        for &size in self.sizes {
            match self.launch(size) {
                Ok((output, true)) => print!("{output}"),
                Ok((output, false)) => panic!("the test failed on {size} ranks:\n{output}"),
                Err(error) => panic!("cannot start {size} ranks: {error}"),
            }
        }
    }

    /// Runs one job, and returns its output and whether it passed.
    fn launch(&self, size: u32) -> io::Result<(String, bool)> {
        let (mut reader, writer) = io::pipe()?;
        let job = Job::start(Spec {
            // Tests run side by side, and would all be bound to the same CPUs.
            binding: Binding::None,
            keep_survivors: self.keep_survivors,
            timeout: Some(Duration::from_secs(self.seconds)),
            label: Label::Rank,
            stdout: Some(writer.try_clone()?.into()),
            stderr: Some(writer.into()),
            ..Spec::new(vec![self.program(size)?])
        })?;
        let reading = std::thread::spawn(move || {
            let mut output = Vec::new();
            reader.read_to_end(&mut output).map(|_| output)
        });
        let ended_well = job.wait().is_ok();
        let output = reading.join().expect("reading does not panic")?;
        let output = String::from_utf8_lossy(&output);
        let needed = if self.keep_survivors { 1 } else { size };
        let passed = ended_well && output.matches(PASSED).count() >= needed as usize;
        let lines = output.split_inclusive('\n').filter(|line| !is_noise(line));
        Ok((lines.collect(), passed))
    }

    fn program(&self, size: u32) -> io::Result<Program> {
        let name = self
            .path
            .split_once("::")
            .map_or(self.path, |(_, name)| name);
        let arguments = [
            name,
            "--exact",
            "--include-ignored",
            "--nocapture",
            "--quiet",
        ];
        let variables = self
            .environment
            .iter()
            .copied()
            .chain([(RANK_OF, self.path)]);
        Ok(Program {
            arguments: arguments.map(Into::into).into(),
            environment: variables
                .map(|(key, value)| (key.into(), value.into()))
                .collect(),
            ..Program::new(std::env::current_exe()?, size)
        })
    }
}

/// Whether a line of a rank's output is the harness's or this module's.
fn is_noise(line: &str) -> bool {
    let text = line.split_once(']').map_or(line, |(_, text)| text).trim();
    ["", "running 1 test", PASSED].contains(&text)
}

/// A rank that fails aborts, so that even a job that keeps its survivors fails with it.
fn be_rank(body: fn(&World) -> ExitCode) -> ! {
    let world = crate::init().unwrap_or_else(|error| {
        eprintln!("{error}");
        exit(1)
    });
    // The harness's main thread only waits for the test's, unless it is the test's.
    let is_main = std::thread::current().name() == Some("main");
    let _harness = (!is_main).then(|| crate::runtime::process().note_bystander());
    let report = catch_unwind(std::panic::AssertUnwindSafe(|| body(&world)));
    if !matches!(report, Ok(code) if code == ExitCode::SUCCESS) {
        world.abort(101, &format!("rank {} failed the test", world.rank()));
    }
    world.finalize();
    println!("\n{PASSED}");
    exit(0)
}
