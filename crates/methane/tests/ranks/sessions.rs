//! Jobs whose ranks open no world, and so never meet at the end.

use std::time::Duration;

use methane::reduction::Sum;
use methane::{Comm, InPlace, ProcessSet, Result, Session};
use methane_job::{Binding, Job, Program, Spec};

use crate::LONG;

/// Set for the ranks, to the form of request that they make.
const FORM: &str = "FORM_OF_REQUEST";

/// Rank 0 drops its request, and has gone as far as it can before the others begin.
fn be_rank(form: &str) -> Result<()> {
    let (first, last) = (Session::open()?, Session::open()?);
    let comm = Comm::from_group(&last.group(ProcessSet::World), "all")?.unwrap();
    let (ones, is_wanted) = (vec![1_u64; LONG], comm.rank() > 0);
    if is_wanted {
        comm.receive(&mut [0_u8], 0, 0)?;
        std::thread::sleep(Duration::from_millis(100));
    }
    if form == "agreement" {
        let shrunk = comm.ishrink()?;
        if is_wanted {
            let runtime = tokio::runtime::Builder::new_current_thread().build();
            assert_eq!(runtime.unwrap().block_on(shrunk)?.size(), 3);
        }
    } else if form == "persistent" {
        let mut sum = comm.allreduce_init(InPlace, ones, Sum)?;
        sum.start()?;
        if is_wanted {
            sum.wait()?;
            assert!(sum.buffers()?.1 == vec![3; LONG]);
        }
    } else {
        let sum = comm.iallreduce(InPlace, ones, Sum)?;
        assert!(!is_wanted || sum.wait()?.1 == vec![3; LONG]);
    }
    // Only the last session waits.
    drop(first);
    if !is_wanted {
        (1..3).try_for_each(|rank| comm.send(&[0_u8], rank, 0))?;
    }
    Ok(())
}

#[test]
fn the_last_session_waits_for_a_dropped_collective() -> Result<()> {
    if let Ok(form) = std::env::var(FORM) {
        return be_rank(&form);
    }
    for form in ["owned", "persistent", "agreement"] {
        let mut program = Program::new(std::env::current_exe().unwrap(), 3);
        program.arguments = vec!["sessions::the_last_session".into()];
        program.environment.insert(FORM.into(), form.into());
        let spec = Spec {
            binding: Binding::None,
            timeout: Some(Duration::from_secs(30)),
            stdout: Some(tempfile::tempfile().unwrap().into()),
            ..Spec::new(vec![program])
        };
        Job::start(spec).unwrap().wait().expect(form);
    }
    Ok(())
}
