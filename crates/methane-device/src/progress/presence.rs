//! Telling other processes whether a message to this one would be seen at once.

use crate::Device;

/// What a process's program is doing. With several threads it is the latest one's, so only a hint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Something else, or a wait that has only just begun.
    Away,
    /// Polling in a wait.
    Polling,
    /// Asleep in a wait.
    Asleep,
}

/// Is told of each change under the device's lock, until it returns `false`.
pub type Onlooker = Box<dyn FnMut(Presence) -> bool + Send>;

impl Device {
    /// From now on, tells `onlooker` when the program settles into a wait and when it leaves one.
    pub fn show_presence(&self, onlooker: Onlooker) {
        self.locked.lock().onlookers.push(onlooker);
        // That also sheds the onlookers that have lost interest.
        self.announce(Presence::Away);
    }

    /// Returns whether anybody is looking.
    #[inline(never)]
    pub(super) fn announce(&self, presence: Presence) -> bool {
        let onlookers = &mut self.locked.lock().onlookers;
        onlookers.retain_mut(|onlooker| onlooker(presence));
        !onlookers.is_empty()
    }
}
