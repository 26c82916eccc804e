//! Runs part of a test in a process of its own.

use std::io::{Read, Write};
use std::process::{self, Command, Stdio};

use methane_transport::Transport;

use crate::rank::{PEER, Rank};

const IS_CHILD: &str = "SHM_TEST_CHILD";

/// A process that is killed when this is dropped.
pub struct Child(process::Child);

impl Child {
    /// Runs the calling test again in a new process, where this call runs `body` and exits. The
    /// rank that `body` gets has `parent` as its [`PEER`].
    pub fn spawn(parent: &Rank, body: impl FnOnce(Rank)) -> Self {
        let mut address = parent.transport.address();
        if std::env::var_os(IS_CHILD).is_some() {
            std::io::stdin().read_exact(&mut address).unwrap();
            let mut rank = Rank::open();
            assert_eq!(rank.connect(&address), PEER);
            body(rank);
            process::exit(0);
        }
        let child = Command::new(std::env::current_exe().unwrap())
            .args([
                "--exact",
                "--nocapture",
                std::thread::current().name().unwrap(),
            ])
            .env(IS_CHILD, "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        child.stdin.as_ref().unwrap().write_all(&address).unwrap();
        Self(child)
    }

    pub fn succeeds(mut self) {
        assert!(self.0.wait().unwrap().success());
    }

    pub fn kill(&mut self) {
        self.0.kill().unwrap();
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Makes both calls of cross-memory attach fail on this thread, as some containers do.
pub fn deny_cross_memory_attach() {
    let step = |code: u32, skip, k| libc::sock_filter {
        code: code as u16,
        jt: skip,
        jf: 0,
        k,
    };
    let jump_if_equal = libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K;
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(jump_if_equal, 2, libc::SYS_process_vm_readv as u32),
        step(jump_if_equal, 1, libc::SYS_process_vm_writev as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
        step(
            libc::BPF_RET,
            0,
            libc::SECCOMP_RET_ERRNO | libc::EPERM as u32,
        ),
    ];
    let program = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    rustix::thread::set_no_new_privs(true).unwrap();
    // SAFETY: `program` and its steps outlive the call.
    let status = unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program) };
    assert_eq!(status, 0);
}
