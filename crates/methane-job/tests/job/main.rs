//! Jobs started from inside a program that, like one in C, has not ignored `SIGPIPE`.

use std::time::Duration;

use methane_job::{Host, Job, Program, Spec};

#[test]
fn an_agent_s_command_that_stops_reading_is_a_failure_and_no_signal() {
    // SAFETY: it installs no handler.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let mut spec = Spec::new(vec![Program::new("true", 1)]);
    // Several beats are sent while the command lasts.
    spec.reach.timeout = Duration::from_secs(1);
    spec.hosts = vec![Host {
        name: "far".into(),
        agent: ["sh", "-c", "exec <&-; sleep 0.5"].map(Into::into).into(),
        ranks: vec![0],
    }];
    let failure = Job::start(spec).unwrap().wait().unwrap_err().to_string();
    assert!(
        failure.starts_with("host far: cannot be reached"),
        "{failure}"
    );
}
