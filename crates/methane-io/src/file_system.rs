//! What the file system under a file asks of those who use it, and how it names and refuses things.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use methane_mpir::{Class, Error};
use rustix::fs::{AtFlags, Statx, StatxFlags, statx};

/// The kinds of file system that are treated differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Ext4,
    /// Any other on this machine's own disks or memory.
    Local,
    /// Each client caches whole pages, and only a lock makes it agree with the server.
    Nfs,
    /// Any other, such as Lustre or GPFS. It is trusted to keep POSIX's rules across clients.
    Shared,
}

#[derive(Clone, Copy, Debug)]
pub struct FileSystem {
    pub kind: Kind,
    /// The unit that two writers should not share: a stripe, or else a block.
    pub stripe: usize,
}

impl FileSystem {
    pub fn of(file: &fs::File) -> io::Result<Self> {
        let kind = match rustix::fs::fstatfs(file)?.f_type {
            libc::EXT4_SUPER_MAGIC => Kind::Ext4,
            libc::XFS_SUPER_MAGIC
            | libc::BTRFS_SUPER_MAGIC
            | libc::F2FS_SUPER_MAGIC
            | libc::TMPFS_MAGIC
            | libc::OVERLAYFS_SUPER_MAGIC => Kind::Local,
            libc::NFS_SUPER_MAGIC => Kind::Nfs,
            _ => Kind::Shared,
        };
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(rustix::io::Errno::ISDIR.into());
        }
        let stripe = (kind == Kind::Shared)
            .then(|| lustre_stripe(file))
            .flatten();
        let stripe = stripe.unwrap_or(metadata.blksize() as usize).max(1);
        Ok(Self { kind, stripe })
    }

    pub fn is_local(self) -> bool {
        matches!(self.kind, Kind::Ext4 | Kind::Local)
    }
}

/// The stripe size in a plain Lustre layout, which is a `lov_user_md` of version 1 or 3.
fn lustre_stripe(file: &fs::File) -> Option<usize> {
    const MAGICS: [u32; 2] = [0x0bd1_0bd0, 0x0bd3_0bd0];
    const STRIPE_SIZE: usize = 6;
    let mut layout = vec![0_u32; 16 << 10];
    rustix::fs::fgetxattr(
        file,
        "lustre.lov",
        bytemuck::cast_slice_mut::<_, u8>(&mut layout),
    )
    .ok()?;
    let stripe = layout[STRIPE_SIZE] as usize;
    (MAGICS.contains(&layout[0]) && stripe > 0).then_some(stripe)
}

/// The attributes of `path` within `base`, or of `base` if that is empty. A plain `stat` may be
/// answered from a client's cache, which on NFS is up to a minute old.
pub fn ask_server(base: impl AsFd, path: impl AsRef<Path>) -> rustix::io::Result<Statx> {
    let flags = AtFlags::EMPTY_PATH | AtFlags::STATX_FORCE_SYNC;
    statx(base, path.as_ref(), flags, StatxFlags::BASIC_STATS)
}

/// A name without the prefix by which other MPIs are told the kind of file system.
pub fn without_prefix(name: &Path) -> &Path {
    const PREFIXES: [&str; 6] = ["ufs:", "nfs:", "xfs:", "lustre:", "gpfs:", "panfs:"];
    let bytes = name.as_os_str().as_bytes();
    let rest = PREFIXES
        .iter()
        .find_map(|prefix| bytes.strip_prefix(prefix.as_bytes()));
    rest.map_or(name, |rest| OsStr::from_bytes(rest).as_ref())
}

/// The error for a failure to do `action` to a file.
pub fn refusal(action: impl std::fmt::Display, path: &Path, cause: io::Error) -> Error {
    let class = match cause.raw_os_error() {
        Some(libc::ENOENT) => Class::NoSuchFile,
        Some(libc::EEXIST) => Class::FileExists,
        Some(libc::EACCES | libc::EPERM) => Class::Access,
        Some(libc::EROFS) => Class::ReadOnly,
        Some(libc::ENOSPC) => Class::NoSpace,
        Some(libc::EDQUOT) => Class::Quota,
        Some(libc::EBUSY | libc::ETXTBSY) => Class::FileInUse,
        Some(libc::ENAMETOOLONG | libc::ENOTDIR | libc::EISDIR | libc::ELOOP) => Class::BadFile,
        Some(libc::ENOMEM) => Class::NoMem,
        Some(libc::ENOSYS | libc::EOPNOTSUPP | libc::ESPIPE) => Class::UnsupportedOperation,
        // The standard library's own refusal of a name.
        None if cause.kind() == io::ErrorKind::InvalidInput => Class::BadFile,
        _ => Class::Io,
    };
    Error::new(class, format_args!("cannot {action} {path:?}: {cause}"))
}
