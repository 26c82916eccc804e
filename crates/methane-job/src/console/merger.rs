//! Merges the ranks' output into whole lines.
//!
//! An unfinished line is held back for a moment. If no more comes it may be a prompt, so it is
//! shown, and its rank has the floor: other ranks' lines wait for it to be finished. Only if they
//! have waited too long, or grown too large, is the line broken.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::Label;
use crate::message::{Chunk, Stream};

const PROMPT_DELAY: Duration = Duration::from_millis(50);
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const MOST_HELD: usize = 64 << 20;

/// An unfinished line of this length is shown without waiting for a pause.
const LONG_LINE: usize = 1 << 20;

/// Buffered output comes in multiples of this size, cut at any point and with no prompt in it.
const BLOCK: usize = 4096;

/// A world and a rank in it, and one of its streams.
type Source = ((u32, u32), Stream);

/// Output that has not been shown.
struct Held {
    bytes: Vec<u8>,
    /// How many of them are whole lines.
    whole: usize,
    since: Instant,
    /// When to show the unfinished line, if it may be a prompt.
    due: Option<Instant>,
    is_closed: bool,
}

impl Held {
    fn showable(&self, now: Instant) -> usize {
        let is_due = self.due.is_some_and(|due| due <= now);
        let is_long = self.bytes.len() - self.whole >= LONG_LINE;
        if self.is_closed || is_due || is_long {
            self.bytes.len()
        } else {
            self.whole
        }
    }
}

/// Who has left a line unfinished in a file.
#[derive(Clone, Copy)]
struct Floor {
    source: Source,
    is_closed: bool,
}

pub(super) struct Merger {
    label: Label,
    streams_share_file: bool,
    held: BTreeMap<Source, Held>,
    floors: [Option<Floor>; 2],
    ready: Vec<(Stream, Vec<u8>)>,
}

impl Merger {
    pub(super) fn new(label: Label, streams_share_file: bool) -> Self {
        Self {
            label,
            streams_share_file,
            held: BTreeMap::new(),
            floors: [None; 2],
            ready: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, chunk: Chunk, now: Instant) {
        let source = ((chunk.world, chunk.rank), chunk.stream);
        let held = self.held.entry(source).or_insert(Held {
            bytes: Vec::new(),
            whole: 0,
            since: now,
            due: None,
            is_closed: false,
        });
        if let Some(last) = chunk.bytes.iter().rposition(|&byte| byte == b'\n') {
            held.whole = held.bytes.len() + last + 1;
        }
        held.due = (!chunk.bytes.len().is_multiple_of(BLOCK)).then_some(now + PROMPT_DELAY);
        held.is_closed = chunk.bytes.is_empty();
        held.bytes.extend(chunk.bytes);
        self.release(now);
    }

    /// Shows whatever may be shown at `now`.
    pub(super) fn release(&mut self, now: Instant) {
        let is_full = self.held.values().map(|it| it.bytes.len()).sum::<usize>() > MOST_HELD;
        // Those with the floor go first, since they may give it up.
        let speakers = self.floors.iter().flatten().map(|floor| floor.source);
        let sources: Vec<_> = speakers.chain(self.held.keys().copied()).collect();
        for source in sources {
            let has_waited = self
                .held
                .get(&source)
                .is_some_and(|it| it.since + LONGEST_WAIT <= now);
            if is_full || has_waited || !self.must_wait(source) {
                self.show(source, now);
            }
        }
    }

    /// When [`release`](Self::release) will have more to show.
    pub(super) fn deadline(&self) -> Option<Instant> {
        let deadlines = self.held.iter().filter_map(|(&source, held)| {
            let is_whole = held.whole > 0 || held.is_closed;
            let due = if is_whole { held.since } else { held.due? };
            Some(if self.must_wait(source) {
                due.max(held.since + LONGEST_WAIT)
            } else {
                due
            })
        });
        deadlines.min()
    }

    /// Shows a line of the launcher's own at once.
    pub(super) fn interject(&mut self, line: &str) {
        self.break_line(Stream::Stderr);
        self.ready.push((Stream::Stderr, line.into()));
    }

    /// Shows everything, as no more will come.
    pub(super) fn finish(&mut self, now: Instant) {
        self.held
            .values_mut()
            .for_each(|held| held.is_closed = true);
        self.release(now + LONGEST_WAIT);
    }

    /// What is to be written, in order.
    pub(super) fn take_ready(&mut self) -> Vec<(Stream, Vec<u8>)> {
        std::mem::take(&mut self.ready)
    }

    fn file_of(&self, stream: Stream) -> usize {
        if self.streams_share_file {
            0
        } else {
            stream as usize
        }
    }

    fn must_wait(&self, (rank, stream): Source) -> bool {
        let floor = self.floors[self.file_of(stream)];
        floor.is_some_and(|floor| floor.source.0 != rank && !floor.is_closed)
    }

    fn break_line(&mut self, stream: Stream) {
        if let Some(floor) = self.floors[self.file_of(stream)].take() {
            self.ready.push((floor.source.1, b"\n".into()));
        }
    }

    fn show(&mut self, source: Source, now: Instant) {
        let Some(mut held) = self.held.remove(&source) else {
            return;
        };
        let length = held.showable(now);
        self.emit(source, &held.bytes[..length]);
        held.bytes.drain(..length);
        if let Some(floor) = &mut self.floors[self.file_of(source.1)] {
            floor.is_closed |= floor.source == source && held.is_closed;
        }
        if !held.bytes.is_empty() {
            (held.whole, held.since) = (0, now);
            self.held.insert(source, held);
        }
    }

    fn emit(&mut self, source: Source, bytes: &[u8]) {
        if bytes.is_empty() {
            return;
        }
        let (file, stream) = (self.file_of(source.1), source.1);
        if self.floors[file].is_some_and(|floor| floor.source.0 != source.0) {
            self.break_line(stream);
        }
        let text = labelled(bytes, &self.prefix(source), self.floors[file].is_some());
        self.ready.push((stream, text));
        self.floors[file] = (!bytes.ends_with(b"\n")).then_some(Floor {
            source,
            is_closed: false,
        });
    }

    fn prefix(&self, ((world, rank), stream): Source) -> String {
        let job = world + 1;
        match (self.label, stream) {
            (Label::None, _) => String::new(),
            (Label::Rank, _) if world == 0 => format!("[{rank}] "),
            (Label::Rank, _) => format!("[{world}.{rank}] "),
            (Label::RankAndStream, Stream::Stdout) => format!("[{job},{rank}]<stdout>: "),
            (Label::RankAndStream, Stream::Stderr) => format!("[{job},{rank}]<stderr>: "),
        }
    }
}

fn labelled(bytes: &[u8], prefix: &str, continues_line: bool) -> Vec<u8> {
    if prefix.is_empty() {
        return bytes.to_vec();
    }
    let mut text = Vec::with_capacity(bytes.len());
    for (index, line) in bytes.split_inclusive(|&byte| byte == b'\n').enumerate() {
        if index > 0 || !continues_line {
            text.extend(prefix.as_bytes());
        }
        text.extend(line);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays pieces of output, each at a time in milliseconds, and gives what is shown by the last.
    fn shown(pieces: &[(u64, u32, &str)]) -> String {
        let (mut merger, start) = (Merger::new(Label::Rank, true), Instant::now());
        for &(time, rank, text) in pieces {
            let now = start + Duration::from_millis(time);
            while let Some(deadline) = merger.deadline().filter(|&it| it <= now) {
                merger.release(deadline);
            }
            let (stream, bytes) = (Stream::Stdout, text.into());
            merger.add(
                Chunk {
                    world: 0,
                    rank,
                    stream,
                    bytes,
                },
                now,
            );
        }
        let bytes = merger.take_ready().into_iter().flat_map(|(_, bytes)| bytes);
        String::from_utf8(bytes.collect()).unwrap()
    }

    #[test]
    fn a_line_that_comes_in_pieces_lets_whole_ones_pass() {
        let pieces = [(0, 0, "a"), (1, 1, "b\nc\n"), (2, 0, "d\n")];
        assert_eq!(shown(&pieces), "[1] b\n[1] c\n[0] ad\n");
    }

    #[test]
    fn a_prompt_shows_and_others_wait_for_its_end() {
        let pieces = [(0, 1, "n? "), (100, 0, "hello\n"), (5000, 1, "4\n")];
        assert_eq!(shown(&pieces[..2]), "[1] n? ");
        assert_eq!(shown(&pieces), "[1] n? 4\n[0] hello\n");
    }

    #[test]
    fn others_do_not_wait_for_ever() {
        let pieces = [(0, 1, "n? "), (100, 0, "hello\n"), (60_000, 1, "4\n")];
        assert_eq!(shown(&pieces), "[1] n? \n[0] hello\n[1] 4\n");
    }

    #[test]
    fn a_buffer_cut_in_mid_line_is_no_prompt() {
        let block = "a".repeat(BLOCK);
        let pieces = [(0, 0, &*block), (60_000, 1, "b\n"), (90_000, 0, "\n")];
        assert_eq!(shown(&pieces), format!("[1] b\n[0] {block}\n"));
    }

    #[test]
    fn last_lines_need_no_newline_and_stay_apart() {
        let pieces = [(0, 0, "a"), (1, 1, "b"), (100, 1, ""), (101, 0, "")];
        assert_eq!(shown(&pieces), "[0] a\n[1] b");
    }
}
