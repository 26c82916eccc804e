//! Reads and writes: their checks, and their blocking, nonblocking and split forms.

use std::mem::{Discriminant, discriminant};
use std::ops::Range;
use std::sync::Arc;

use methane_datatype::{Buffer, BufferMut};
use methane_mpir::coll::Ticket;
use methane_mpir::device::Runs;
use methane_mpir::{Lent, LentMut, Outcome, Request, Result, Status, ensure, error};

use crate::agreement::Ranks;
use crate::hints::Hints;
use crate::layout::Layout;
use crate::memory::Bytes;
use crate::storage::Storage;
use crate::{File, Representation, View, collective};

/// Where in the view an access starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum At {
    /// At so many etypes. No pointer moves.
    Offset(u64),
    /// At this rank's pointer, which moves past all that was asked for.
    Individual,
    /// At the shared pointer. In a collective access the ranks follow one another in order.
    Shared,
}

/// Whether the ranks of a file make an access together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coordination {
    /// This rank alone.
    Independent,
    /// All of them.
    Collective,
}

/// Which way data moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the file.
    Read,
    /// To it.
    Write,
}

/// The memory of an access.
#[derive(Clone, Copy, Debug)]
pub enum Data<'a> {
    /// Room to read into. What the file is too short to fill stays as it was.
    Read(BufferMut<'a>),
    /// Data to write.
    Write(Buffer<'a>),
}

impl<'a> Data<'a> {
    pub(crate) fn direction(self) -> Direction {
        match self {
            Self::Read(_) => Direction::Read,
            Self::Write(_) => Direction::Write,
        }
    }

    pub(crate) fn buffer(self) -> Buffer<'a> {
        match self {
            Self::Read(room) => room.as_buffer(),
            Self::Write(data) => data,
        }
    }
}

/// A split access that has begun: its kind, and its result.
pub(crate) struct Split((Discriminant<At>, Direction), Result<usize>);

/// An access that has passed its checks, with the state of the file when it was called.
struct Access {
    file: File,
    view: Arc<View>,
    hints: Hints,
    atomic: bool,
    /// In etypes; `None` until the shared pointer has been asked.
    offset: Option<usize>,
    /// The bytes that it takes in the file.
    len: usize,
    ticket: Option<Ticket>,
}

/// The bytes that one rank moves, in the file's representation, and where they go.
pub(crate) struct Transfer<'a> {
    pub storage: &'a Storage,
    pub layout: &'a Layout,
    pub positions: Range<usize>,
    pub data: Data<'a>,
    pub atomic: bool,
}

impl File {
    /// A read or a write, whose future gives the packed bytes of memory that were moved.
    ///
    /// The individual pointer moves, and a collective access takes its place in the order, now. A
    /// call that fails its checks does neither.
    pub fn access<'a>(
        &self,
        at: At,
        coordination: Coordination,
        data: Data<'a>,
    ) -> Result<impl Future<Output = Result<usize>> + Send + use<'a>> {
        Ok(Access::new(self, at, coordination, data)?.run(data))
    }

    /// The nonblocking form of [`access`](Self::access). An independent access moves the shared
    /// pointer before this returns, and blocks for that, so it is not for a simulated rank.
    ///
    /// # Safety
    /// The memory stays valid, and for a read otherwise unused, until the request is over.
    pub unsafe fn start(
        &self,
        at: At,
        coordination: Coordination,
        data: Data<'_>,
    ) -> Result<Request> {
        let mut access = Access::new(self, at, coordination, data)?;
        let device = self.0.comm.device();
        if (at, coordination) == (At::Shared, Coordination::Independent) {
            match device.block_on(self.0.shared.advance(access.len / access.view.unit)) {
                Ok(offset) => access.offset = Some(offset),
                // A death is reported by the call that completes a request.
                Err(error) => return Ok(Request::finished(Outcome::from(Err::<Status, _>(error)))),
            }
        }
        let runs = match access.view.representation {
            Representation::Custom(_) => Runs::OnUserThreads,
            _ => Runs::Anywhere,
        };
        // SAFETY: the caller's promise.
        let (source, room) = unsafe {
            match data {
                Data::Read(room) => (Lent::new(Buffer::empty()), Some(LentMut::new(room))),
                Data::Write(data) => (Lent::new(data), None),
            }
        };
        Ok(Request::spawn(device, runs, async move {
            let data = room
                .as_ref()
                .map_or(Data::Write(source.get()), |room| Data::Read(room.get()));
            let moved = access.run(data).await;
            Outcome::from(moved.map(|bytes| Status {
                bytes,
                ..Status::EMPTY
            }))
        }))
    }

    /// The first half of a split collective access. It does all the work, as the standard allows,
    /// and fails only the checks.
    pub async fn begin(&self, at: At, data: Data<'_>) -> Result<()> {
        ensure!(
            self.0.state.lock().split.is_none(),
            Io,
            "a split collective access has begun on this file and not ended"
        );
        let moved = self.access(at, Coordination::Collective, data)?.await;
        self.0.state.lock().split = Some(Split((discriminant(&at), data.direction()), moved));
        Ok(())
    }

    /// The second half, which names the same kind of place, with any offset, and gives the result.
    pub fn end(&self, at: At, direction: Direction) -> Result<usize> {
        let matches = |split: &mut Split| split.0 == (discriminant(&at), direction);
        let split = self.0.state.lock().split.take_if(matches);
        split
            .ok_or_else(|| error!(Io, "no split collective access of this kind has begun"))?
            .1
    }
}

impl Access {
    fn new(file: &File, at: At, coordination: Coordination, data: Data<'_>) -> Result<Self> {
        file.0.mode.check_direction(data.direction())?;
        if at != At::Shared {
            file.0.mode.check_random_access()?;
        }
        let view = file.view();
        let (len, unit) = (view.representation.len(data.buffer())?, view.unit);
        ensure!(
            len % unit == 0,
            Type,
            "{len} bytes are not a whole number of etypes of {unit}"
        );

        let mut state = file.0.state.lock();
        let offset = match at {
            At::Offset(offset) => Some(offset as usize),
            At::Individual => Some(state.pointer),
            At::Shared => None,
        };
        view.layout
            .positions(offset.unwrap_or(0).saturating_mul(unit), len)?;
        if at == At::Individual && !view.layout.is_empty() {
            state.pointer += len / unit;
        }
        Ok(Self {
            file: file.clone(),
            view,
            hints: state.hints,
            atomic: state.atomic,
            offset,
            len,
            ticket: (coordination == Coordination::Collective).then(|| file.0.comm.reserve()),
        })
    }

    async fn run(self, data: Data<'_>) -> Result<usize> {
        let representation = &self.view.representation;
        if representation.is_native() || self.len == 0 {
            return self.move_bytes(data, Ok(())).await;
        }
        let staged = match data {
            Data::Read(_) => Bytes::new(self.len),
            Data::Write(data) => representation.encode(data, self.len),
        };
        match (staged, data) {
            (Err(error), _) => self.move_bytes(data, Err(error)).await,
            (Ok(mut bytes), Data::Read(room)) => {
                let staging = Data::Read(BufferMut::from_bytes(&mut bytes));
                let len = self.move_bytes(staging, Ok(())).await?;
                representation.decode(room, self.len, &bytes[..len])
            }
            (Ok(bytes), Data::Write(data)) => {
                let len = self
                    .move_bytes(Data::Write(Buffer::from_bytes(&bytes)), Ok(()))
                    .await?;
                Ok(if len == 0 { 0 } else { data.len() })
            }
        }
    }

    /// Moves bytes that are in the file's representation. A rank that is not `ready` still takes
    /// part in a collective access, to tell the others.
    async fn move_bytes(&self, data: Data<'_>, ready: Result<()>) -> Result<usize> {
        let (file, layout, unit) = (&self.file.0, &self.view.layout, self.view.unit);
        let ranks = self.ticket.map(|ticket| Ranks::at(&file.comm, ticket));
        let offset = match (self.offset, ranks) {
            (Some(offset), _) => offset,
            (None, Some(ranks)) => self.file.advance_in_order(ranks, self.len / unit).await?,
            (None, None) => file.shared.advance(self.len / unit).await?,
        };
        let positions =
            ready.and_then(|()| layout.positions(offset.saturating_mul(unit), self.len));
        let (storage, atomic) = (&file.storage, self.atomic);
        let transfer = positions.map(|positions| Transfer {
            storage,
            layout,
            positions,
            data,
            atomic,
        });
        match ranks {
            Some(ranks) => collective::run(ranks, &file.placement, &self.hints, transfer).await,
            None => transfer?.alone(),
        }
    }
}
