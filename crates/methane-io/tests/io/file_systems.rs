//! File systems unlike the one at hand, imitated by having one system call fail.

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, c_long};
use methane_datatype::Buffer;
use methane_io::{Data, File, Mode};
use methane_mpir::{Class, Info};
use tempfile::NamedTempFile;

use crate::{machine, open, together};

/// Runs `test` on a thread of its own, in which the system call `number` fails with `errno`.
fn with_failing(number: c_long, errno: i32, test: impl FnOnce() + Send + 'static) {
    let step = |code: u32, k: u32, jf: u8| {
        let code = code as u16;
        libc::sock_filter { code, jt: 0, jf, k }
    };
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ, number as u32, 1),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | errno as u32, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let thread = std::thread::spawn(move || {
        let (len, filter) = (steps.len() as u16, steps.as_mut_ptr());
        let program = libc::sock_fprog { len, filter };
        let mode = libc::c_ulong::from(libc::SECCOMP_MODE_FILTER);
        rustix::thread::set_no_new_privs(true).unwrap();
        // SAFETY: the call only reads the program, and affects only this thread.
        let set = unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, &program) };
        assert_eq!(set, 0, "{}", std::io::Error::last_os_error());
        test();
    });
    thread.join().unwrap();
}

#[test]
fn a_file_that_is_only_for_writing_is_preallocated_without_fallocate() {
    const SIZE: usize = 20_000;
    with_failing(libc::SYS_fallocate, libc::EOPNOTSUPP, || {
        let (path, mut contents) = (NamedTempFile::new().unwrap(), vec![7; 10_000]);
        std::fs::write(&path, &contents).unwrap();
        machine(1).run(2, async |world| {
            let file = File::open(world, path.path(), Mode::WRITE_ONLY, &Info::new()).await;
            file.unwrap().preallocate(SIZE as u64).await.unwrap();
        });
        contents.resize(SIZE, 0);
        assert_eq!(std::fs::read(&path).unwrap(), contents);
    });
}

#[test]
fn a_sync_that_has_failed_is_tried_again_by_the_next() {
    with_failing(libc::SYS_fdatasync, libc::EDQUOT, || {
        let path = NamedTempFile::new().unwrap();
        machine(1).run(2, async |world| {
            let file = open(world, path.path(), &Info::new()).await.unwrap();
            let data = Data::Write(Buffer::from_bytes(&[1]));
            together(&file, world.rank(), data).await.unwrap();
            for _ in 0..2 {
                assert_eq!(file.sync().await.unwrap_err().class(), Class::Quota);
            }
        });
    });
}
