//! Adding up calls for `mpiexec --profile` and `--trace`, and sending the sums to the launcher.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::SystemTime;

use methane_pmi::testimony::{CallTotals, RECORD, Record, Span, TIMELINE, Testimony};

use super::observer;
use crate::{lock, runtime};

/// A record is sent once it has this many spans, or covers this many nanoseconds, so that little
/// is lost if the rank is killed.
const SPANS_PER_RECORD: usize = 8192;
const TIME_PER_RECORD: u64 = 1_000_000_000;

/// A rank's timeline ends after this many calls, which take about 100 MB of a trace.
const MOST_SPANS: u64 = 1_000_000;

static RECORDER: OnceLock<Mutex<Recorder>> = OnceLock::new();

#[derive(Default)]
struct Recorder {
    /// Its `elapsed` is still that of the last record.
    record: Record,
    /// Where each name is in the record.
    index: HashMap<&'static str, usize>,
    /// How many more spans may be kept, if a timeline is wanted.
    room: Option<u64>,
}

/// Starts to record if the launcher has asked for that, and says whether it has.
pub(super) fn start() -> bool {
    let Some(wanted) = std::env::var_os(RECORD) else {
        return false;
    };
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let mut recorder = Recorder::default();
    recorder.record.epoch = since_1970.as_nanos() as u64;
    recorder.room = (wanted == TIMELINE).then_some(MOST_SPANS);
    RECORDER.get_or_init(|| Mutex::new(recorder));
    true
}

/// Adds a call that has ended. One made from a callback is on the timeline, but its time is
/// already in that of the call around it.
pub(super) fn add(name: &'static str, start: u64, time: u64, bytes: u64, is_nested: bool) {
    let Some(mut recorder) = RECORDER.get().map(lock) else {
        return;
    };
    let Recorder {
        record,
        index,
        room,
    } = &mut *recorder;
    let call = *index.entry(name).or_insert_with(|| {
        record.calls.push(CallTotals {
            name: name.to_owned(),
            ..CallTotals::default()
        });
        record.calls.len() - 1
    });
    let totals = &mut record.calls[call];
    totals.count += 1;
    totals.bytes = totals.bytes.saturating_add(bytes);
    totals.time += if is_nested { 0 } else { time };
    match room {
        None => {}
        Some(0) => record.omitted += 1,
        Some(room) => {
            *room -= 1;
            record.spans.push(Span {
                call: call as u32,
                thread: thread_number(),
                start,
                time,
                bytes,
            });
        }
    }
    if record.spans.len() >= SPANS_PER_RECORD || start + time > record.elapsed + TIME_PER_RECORD {
        recorder.send();
    }
}

/// Sends what has been recorded and not yet sent.
pub(crate) fn flush() {
    RECORDER.get().into_iter().for_each(|it| lock(it).send());
}

impl Recorder {
    fn send(&mut self) {
        let Some(launcher) = runtime::launched_process().and_then(|it| it.launcher()) else {
            return;
        };
        self.record.elapsed = observer::now().unwrap_or_default();
        let next = Record {
            epoch: self.record.epoch,
            elapsed: self.record.elapsed,
            ..Record::default()
        };
        self.index.clear();
        launcher.testify(Testimony::Record(std::mem::replace(&mut self.record, next)));
    }
}

fn thread_number() -> u32 {
    static THREADS: AtomicU32 = AtomicU32::new(0);
    thread_local!(static NUMBER: u32 = THREADS.fetch_add(1, Ordering::Relaxed));
    NUMBER.with(|number| *number)
}
