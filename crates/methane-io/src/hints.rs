//! The hints that a file heeds. One that makes no sense counts as not given.

use std::num::NonZeroUsize;

use methane_mpir::Info;

use crate::Direction;
use crate::file_system::FileSystem;

/// Small enough to stay in a core's cache from the exchange to the write.
const LOCAL_BUFFER: usize = 1 << 20;
/// Large enough to hide the round trip to a server.
const REMOTE_BUFFER: usize = 16 << 20;
const LARGEST_BUFFER: usize = 1 << 30;

const SWITCHES: [&str; 2] = ["romio_cb_read", "romio_cb_write"];

/// When collective accesses go through aggregators.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Buffering {
    Automatic,
    Always,
    Never,
}

impl Buffering {
    /// Each at the index `buffering as usize`.
    pub const ALL: [Self; 3] = [Self::Automatic, Self::Always, Self::Never];

    fn name(self) -> &'static str {
        ["automatic", "enable", "disable"][self as usize]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Hints {
    buffer_size: usize,
    pub aggregators: usize,
    pub stripe: usize,
    allows_buffering: bool,
    switches: [Buffering; 2],
}

impl Hints {
    pub fn new(system: FileSystem, aggregators: usize) -> Self {
        Self {
            buffer_size: if system.is_local() {
                LOCAL_BUFFER
            } else {
                REMOTE_BUFFER
            },
            aggregators,
            stripe: system.stripe,
            allows_buffering: true,
            switches: [Buffering::Automatic; 2],
        }
    }

    /// Takes what `info` gives, for a file of so many ranks.
    pub fn update(&mut self, info: &Info, ranks: usize) {
        let number = |key, limit: usize| Some(info.parse::<NonZeroUsize>(key)?.get().min(limit));
        self.buffer_size = number("cb_buffer_size", LARGEST_BUFFER).unwrap_or(self.buffer_size);
        self.stripe = number("striping_unit", LARGEST_BUFFER).unwrap_or(self.stripe);
        self.aggregators = number("cb_nodes", ranks).unwrap_or(self.aggregators);
        self.allows_buffering = info
            .flag("collective_buffering")
            .unwrap_or(self.allows_buffering);
        for (key, switch) in SWITCHES.into_iter().zip(&mut self.switches) {
            let given = info.get(key).unwrap_or_default().trim();
            let named = Buffering::ALL
                .into_iter()
                .find(|it| given.eq_ignore_ascii_case(it.name()));
            *switch = named.unwrap_or(*switch);
        }
    }

    /// How much of the file an aggregator handles at a time: a whole number of stripes.
    pub fn window(&self) -> usize {
        (self.buffer_size / self.stripe).max(1) * self.stripe
    }

    pub fn buffering(&self, direction: Direction) -> Buffering {
        if self.allows_buffering {
            self.switches[direction as usize]
        } else {
            Buffering::Never
        }
    }

    pub fn info(&self) -> Info {
        let mut info = Info::from_iter([
            ("cb_buffer_size", self.buffer_size),
            ("cb_nodes", self.aggregators),
            ("striping_unit", self.stripe),
        ]);
        info.set("collective_buffering", self.allows_buffering);
        info.extend(SWITCHES.into_iter().zip(self.switches.map(Buffering::name)));
        info
    }
}

/// The permissions of a new file, before the umask.
pub fn permissions(info: &Info) -> u32 {
    let given = info
        .get("file_perm")
        .and_then(|text| u32::from_str_radix(text.trim(), 8).ok());
    given.filter(|&bits| bits <= 0o777).unwrap_or(0o666)
}
