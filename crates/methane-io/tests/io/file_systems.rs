//! File systems unlike the one at hand, imitated by having one system call fail.

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, c_long};
use methane_datatype::Buffer;
use methane_io::{At, Coordination, Data, File, Mode};
use methane_mpir::{Class, Info};
use tempfile::NamedTempFile;

use crate::{machine, open, together, view_in_turn};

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

/// Two of three ranks write every third byte, alone or together, over and past the end of old data.
fn write_short_runs(mode: Mode) {
    const LEN: usize = 100_000;
    for coordination in [Coordination::Independent, Coordination::Collective] {
        let path = NamedTempFile::new().unwrap();
        std::fs::write(&path, [9; LEN]).unwrap();
        machine(1).run(3, async |world| {
            let file = File::open(world, path.path(), mode, &Info::new())
                .await
                .unwrap();
            view_in_turn(&file, world).await.unwrap();
            let bytes = vec![world.rank() as u8; if world.rank() > 0 { LEN } else { 0 }];
            let data = Data::Write(Buffer::from_bytes(&bytes));
            let access = file.access(At::Offset(0), coordination, data).unwrap();
            assert_eq!(access.await.unwrap(), bytes.len());
        });
        let byte = |at| match at % 3 {
            0 if at < LEN => 9,
            rank => rank as u8,
        };
        assert!(
            std::fs::read(&path)
                .unwrap()
                .into_iter()
                .eq((0..3 * LEN).map(byte))
        );
    }
}

#[test]
fn short_runs_leave_their_holes_alone_in_either_mode() {
    [Mode::READ_WRITE, Mode::WRITE_ONLY]
        .into_iter()
        .for_each(write_short_runs);
}

#[test]
fn short_runs_are_written_where_the_kernel_will_not_copy_them_to_a_mapping() {
    with_failing(libc::SYS_process_vm_readv, libc::EPERM, || {
        write_short_runs(Mode::READ_WRITE)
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
