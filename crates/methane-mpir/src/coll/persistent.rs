//! Persistent collectives. Each is one standing routine, so a start allocates and counts nothing.

use std::sync::Arc;
use std::task::Waker;

use methane_device::{Device, RequestId, Routine, Runs};

use crate::request::{Operation, State};
use crate::{Comm, Error, Outcome, Request, Result, Status, ensure};

struct Standing {
    device: Arc<Device>,
    id: RequestId,
}

pub(super) fn request_for(comm: &Comm, routine: Routine, runs: Runs) -> Result<Request> {
    let device = comm.process().device().clone();
    let id = device.open_standing(routine, runs)?;
    Ok(Request::Other(Arc::new(Standing { device, id })))
}

impl Operation for Standing {
    fn state(&self, device: &Device) -> State {
        device
            .is_complete(self.id)
            .map_or(State::Inactive, State::of)
    }

    fn outcome(&self, device: &Device) -> Outcome {
        let so_far = device.inspect(self.id);
        so_far.map_or(Status::EMPTY.into(), |(completion, _)| completion.into())
    }

    fn finish(&self, device: &Device) -> Outcome {
        self.wait(device).unwrap_or(Status::EMPTY.into())
    }

    fn wait(&self, device: &Device) -> Option<Outcome> {
        Some(match device.finish_run(self.id)? {
            Ok(()) => Status::EMPTY.into(),
            Err(fault) => Err::<(), Error>((*fault).into()).into(),
        })
    }

    fn is_persistent(&self) -> bool {
        true
    }

    fn start(&self, device: &Device) -> Result<()> {
        ensure!(
            device.start_run(self.id),
            Request,
            "the request is already active"
        );
        Ok(())
    }

    fn wake_when_complete(&self, device: &Device, waker: &Waker) {
        device.wake_when_complete(self.id, waker);
    }
}

impl Drop for Standing {
    fn drop(&mut self) {
        self.device.close_standing(self.id);
    }
}
