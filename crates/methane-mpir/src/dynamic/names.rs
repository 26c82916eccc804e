//! Service names, with no server: each is a file in a directory that only its user can read.
//!
//! The publisher keeps the file locked, so a name ends with its process however that ends. Each
//! world has its own file for a name, and jobs that happen to choose the same one stay apart.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use methane_device::Context;
use parking_lot::Mutex;
use rustix::process::geteuid;

use crate::{Error, Process, Result, ensure, error};

/// The names that a process has published, by their files.
#[derive(Default)]
pub(super) struct Published(Mutex<HashMap<PathBuf, File>>);

impl Process {
    /// Lets the user's processes look up `port` as `service`, until this process ends.
    pub fn publish_name(&self, service: &str, port: &str) -> Result<()> {
        let path = self.own_entry(service)?;
        // Reading clears away the entry of a rank that has died.
        ensure!(
            read_entry(&path).is_none(),
            Service,
            "this job has already published {service:?}"
        );
        let draft = path.with_file_name(format!("draft.{}", hex(self.mint_context())));
        let file =
            write_entry(&draft, port).and_then(|file| fs::hard_link(&draft, &path).map(|()| file));
        let _ = fs::remove_file(&draft);
        let file = file.map_err(|cause| unusable(&path, &cause))?;
        self.dynamic().names.0.lock().insert(path, file);
        Ok(())
    }

    /// The port that this world has published as `service`, or else that another has, most lately.
    pub fn lookup_name(&self, service: &str) -> Result<String> {
        let own = self.own_entry(service)?;
        let directory = own.parent().expect("an entry is in a directory");
        let listing = fs::read_dir(directory).map_err(|cause| unusable(directory, &cause))?;
        let mut entries: Vec<_> = listing.flatten().map(|entry| entry.path()).collect();
        entries.retain(|path| path.file_stem() == own.file_stem());
        entries.sort_by_cached_key(|path| {
            (
                *path == own,
                path.metadata().and_then(|it| it.modified()).ok(),
            )
        });
        let port = entries.iter().rev().find_map(|path| read_entry(path));
        port.ok_or_else(|| {
            error!(
                Name,
                "{service:?} is not published in {}",
                directory.display()
            )
        })
    }

    /// Withdraws a name that a process of this world has published for `port`.
    pub fn unpublish_name(&self, service: &str, port: &str) -> Result<()> {
        let path = self.own_entry(service)?;
        let is_published = read_entry(&path).is_some_and(|published| published == port);
        ensure!(
            is_published,
            Service,
            "this job has not published {service:?} for that port"
        );
        fs::remove_file(&path).map_err(|cause| unusable(&path, &cause))?;
        self.dynamic().names.0.lock().remove(&path);
        Ok(())
    }

    pub(crate) fn withdraw_names(&self) {
        for (path, file) in self.dynamic().names.0.lock().drain() {
            // Another rank may have withdrawn the name, and published it anew.
            if file.metadata().is_ok_and(|it| it.nlink() > 0) {
                let _ = fs::remove_file(path);
            }
        }
    }

    /// The file for this world's entry. A hash lets a name be of any length and hold any character.
    fn own_entry(&self, service: &str) -> Result<PathBuf> {
        let (key, world) = (
            hex(Context::UNIVERSAL.derive(service)),
            self.device().me().world.0,
        );
        Ok(self.name_directory()?.join(format!("{key}.{world:016x}")))
    }

    /// The home directory comes first, since the hosts of a cluster usually share it.
    fn name_directory(&self) -> Result<PathBuf> {
        let chosen = self.settings().text(&methane_settings::NAME_DIRECTORY);
        if !chosen.is_empty() {
            return own_directory(chosen.into());
        }
        let at_home =
            std::env::home_dir().and_then(|home| own_directory(home.join(".methane/names")).ok());
        let temporary =
            || std::env::temp_dir().join(format!("methane-names-{}", geteuid().as_raw()));
        at_home.map_or_else(|| own_directory(temporary()), Ok)
    }
}

fn own_directory(path: PathBuf) -> Result<PathBuf> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(&path);
    let owner = made
        .and_then(|()| path.metadata())
        .map_err(|cause| unusable(&path, &cause))?
        .uid();
    ensure!(
        owner == geteuid().as_raw(),
        Other,
        "{} belongs to another user",
        path.display()
    );
    std::path::absolute(&path).map_err(|cause| unusable(&path, &cause))
}

fn write_entry(path: &Path, port: &str) -> io::Result<File> {
    let mut file = OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)?;
    // On a file system without locks, a name merely outlives a process that is killed.
    let _ = file.try_lock();
    file.write_all(port.as_bytes())?;
    // A network file system would otherwise show it to other hosts only once it is closed.
    file.sync_data()?;
    Ok(file)
}

/// The port in an entry of this user's. One whose publisher has gone is removed.
fn read_entry(path: &Path) -> Option<String> {
    let mut file = File::open(path).ok()?;
    if file.metadata().ok()?.uid() != geteuid().as_raw() {
        return None;
    }
    if file.try_lock_shared().is_ok() {
        let _ = fs::remove_file(path);
        return None;
    }
    let mut port = String::new();
    file.read_to_string(&mut port).ok().map(|_| port)
}

fn hex(hash: Context) -> String {
    let [low, high] = hash.words();
    format!("{high:016x}{low:016x}")
}

fn unusable(path: &Path, cause: &io::Error) -> Error {
    error!(
        Other,
        "cannot keep service names at {}: {cause}",
        path.display()
    )
}
