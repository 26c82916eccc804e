//! Open files, and the calls that concern a file as a whole.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use methane_datatype::Datatype;
use methane_mpir::info::MEMORY_KINDS;
use methane_mpir::{Comm, Group, Info, Result, ensure, error};
use parking_lot::Mutex;

use crate::access::Split;
use crate::agreement::Ranks;
use crate::collective::Placement;
use crate::file_system::{refusal, without_prefix};
use crate::hints::{Hints, permissions};
use crate::shared::SharedPointer;
use crate::storage::Storage;
use crate::{Direction, Displacement, Mode, Representation, View};

/// The longest value that an info object takes.
const LONGEST_HINT: usize = 1023;

/// An open file. Clones refer to the same one, whose descriptor goes with the last of them.
///
/// Every `async` method is collective unless it says otherwise, and fails on all the ranks if it
/// fails on one.
#[derive(Clone)]
pub struct File(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    /// The file's own duplicate of the communicator that it was opened on.
    pub comm: Comm,
    name: PathBuf,
    pub mode: Mode,
    pub storage: Storage,
    pub shared: SharedPointer,
    pub placement: Placement,
    pub state: Mutex<State>,
}

pub(crate) struct State {
    pub view: Arc<View>,
    /// The individual pointer, in etypes.
    pub pointer: usize,
    pub hints: Hints,
    pub atomic: bool,
    pub split: Option<Split>,
}

impl File {
    /// Opens a file on the ranks of an intracommunicator.
    pub async fn open(comm: &Comm, name: &Path, mode: Mode, info: &Info) -> Result<Self> {
        comm.check_intra()?;
        let (parent, comm) = (comm, comm.dup()?);
        // A rank that has seen the program's communicator revoked may never come.
        parent
            .team()
            .barrier()
            .await
            .inspect_err(|_| comm.revoke())?;
        let ranks = Ranks::next(&comm);
        ranks
            .all_equal("the mode", mode.check().map(|()| mode.bits().into()))
            .await?;

        // Rank 0 goes first, so that the file is made once and an exclusive open has one winner.
        let (path, mut storage) = (without_prefix(name), None);
        let open = || Storage::open(path, mode, permissions(info));
        let size = ranks.root_does(|| storage.insert(open()?).size()).await?;
        let storage = storage.map_or_else(|| Storage::join(path, mode), Ok);
        ranks
            .all_succeed(storage.as_ref().map(drop).map_err(Clone::clone))
            .await?;
        let storage = storage?;

        let pointer = if mode.contains(Mode::APPEND) { size } else { 0 };
        let placement = Placement::of(comm.group());
        let mut hints = Hints::new(storage.system, placement.usual_aggregators());
        hints.update(info, comm.size());
        let view = Arc::new(View::of_bytes(mode)?);
        Ok(Self(Arc::new(Inner {
            shared: SharedPointer::new(&comm, pointer),
            comm,
            name: name.to_owned(),
            mode,
            storage,
            placement,
            state: Mutex::new(State {
                view,
                pointer,
                hints,
                atomic: false,
                split: None,
            }),
        })))
    }

    /// Deletes a file. This is not collective.
    pub fn delete(name: &Path) -> Result<()> {
        std::fs::remove_file(without_prefix(name)).map_err(|cause| refusal("delete", name, cause))
    }

    /// Closes it. Even if this fails, the file is not to be used again.
    pub async fn close(self) -> Result<()> {
        let (ranks, storage) = (self.ranks(), &self.0.storage);
        let deletes = self.0.mode.contains(Mode::DELETE_ON_CLOSE);
        // A server may tell of a full disk only now. A local system has told already.
        let flushed = if deletes || storage.system.is_local() {
            Ok(())
        } else {
            storage.flush()
        };
        let closed = ranks.all_succeed(flushed).await;
        if !deletes {
            return closed;
        }
        let deleted = if ranks.is_root() {
            Self::delete(storage.path())
        } else {
            Ok(())
        };
        closed.and(ranks.all_succeed(deleted).await)
    }

    /// Sends every rank's writes to the device.
    pub async fn sync(&self) -> Result<()> {
        self.ranks().all_succeed(self.0.storage.flush()).await
    }

    /// Its size in bytes.
    pub fn size(&self) -> Result<u64> {
        Ok(self.0.storage.size()? as u64)
    }

    /// Cuts or extends it to `size` bytes.
    pub async fn set_size(&self, size: u64) -> Result<()> {
        self.resize(size, Storage::set_size).await
    }

    /// Makes sure that its first `size` bytes have space, extending it if need be.
    pub async fn preallocate(&self, size: u64) -> Result<()> {
        self.resize(size, Storage::allocate).await
    }

    async fn resize(&self, size: u64, how: fn(&Storage, usize) -> Result<()>) -> Result<()> {
        self.0.mode.check_direction(Direction::Write)?;
        self.0.mode.check_random_access()?;
        let ranks = self.ranks();
        let valid = i64::try_from(size).map_err(|_| error!(Arg, "no file has {size} bytes"));
        ranks.all_equal("the size", valid).await?;
        ranks
            .root_does(|| how(&self.0.storage, size as usize).map(|()| 0))
            .await
            .map(drop)
    }

    /// The ranks that opened it.
    pub fn group(&self) -> &Group {
        self.0.comm.group()
    }

    /// How it was opened.
    pub fn mode(&self) -> Mode {
        self.0.mode
    }

    /// The hints in use.
    pub fn info(&self) -> Info {
        let mut info = self.0.state.lock().hints.info();
        let name = self
            .0
            .name
            .to_str()
            .filter(|name| name.len() <= LONGEST_HINT);
        info.extend(name.map(|name| ("filename", name)));
        info.extend([MEMORY_KINDS]);
        info
    }

    /// Changes the hints that `info` names. It never waits: where ranks differ, rank 0's count.
    pub fn set_info(&self, info: &Info) {
        self.0.state.lock().hints.update(info, self.0.comm.size());
    }

    /// Whether accesses that overlap take effect one after the other.
    pub fn is_atomic(&self) -> bool {
        self.0.state.lock().atomic
    }

    /// Turns atomic mode on or off.
    pub async fn set_atomic(&self, atomic: bool) -> Result<()> {
        self.ranks()
            .all_equal("the atomicity", Ok(atomic.into()))
            .await?;
        self.0.state.lock().atomic = atomic;
        Ok(())
    }

    /// This rank's view.
    pub fn view(&self) -> Arc<View> {
        self.0.state.lock().view.clone()
    }

    /// Gives each rank a new view, and sets both kinds of pointer to zero.
    pub async fn set_view(
        &self,
        displacement: Displacement,
        etype: &Datatype,
        filetype: &Datatype,
        representation: Representation,
        info: &Info,
    ) -> Result<()> {
        let ranks = self.ranks();
        let start = self.resolve(ranks, displacement).await;
        let view =
            start.and_then(|start| View::new(start, etype, filetype, representation, self.0.mode));
        ranks
            .all_succeed(view.as_ref().map(drop).map_err(Clone::clone))
            .await?;
        // No rank may use the shared pointer again before its keeper has reset it.
        self.0.shared.set(0);
        ranks.all_succeed(Ok(())).await?;
        let mut state = self.0.state.lock();
        (state.view, state.pointer) = (Arc::new(view?), 0);
        state.hints.update(info, self.0.comm.size());
        Ok(())
    }

    async fn resolve(&self, ranks: Ranks<'_>, displacement: Displacement) -> Result<u64> {
        if !self.0.mode.contains(Mode::SEQUENTIAL) {
            return match displacement {
                Displacement::Bytes(bytes) => Ok(bytes),
                Displacement::Current => Err(error!(
                    Arg,
                    "only a sequential file's view starts at the shared pointer"
                )),
            };
        }
        ranks.all_succeed(Ok(())).await?;
        let pointer = ranks.root_does(|| Ok(self.0.shared.get())).await?;
        ensure!(
            displacement == Displacement::Current,
            Arg,
            "a sequential file's view must start at the shared pointer"
        );
        self.view().byte_offset(pointer as u64)
    }

    pub(crate) fn ranks(&self) -> Ranks<'_> {
        Ranks::next(&self.0.comm)
    }
}

impl std::fmt::Debug for File {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}, open at {:?}", self.0.name, self.0.comm)
    }
}
