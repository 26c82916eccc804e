//! Several short accesses in one piece of memory: for each a note, and then its data.

use methane_datatype::{Buffer, BufferMut};

use super::hatch::Note;
use super::update::Update;
use super::wire::{Header, Kind, Parts};

/// The bytes of an entry with so many of data.
#[inline(always)]
pub(super) const fn entry_len(data: usize) -> usize {
    size_of::<Note>() + data
}

/// Writes an entry at the start of `room`, if it fits, and gives its length.
#[inline(always)]
pub(super) fn write(room: &mut [u8], header: Header, parts: &Parts) -> Option<usize> {
    let note = Note::of(header, parts.data_len())?;
    let (head, rest) = room.split_first_chunk_mut()?;
    parts.pack(rest.get_mut(..note.len.into())?);
    *head = bytemuck::cast::<_, [u8; size_of::<Note>()]>(note);
    Some(entry_len(note.len.into()))
}

/// The entries, up to any that makes no sense.
#[inline(always)]
pub(super) fn entries(mut list: &[u8]) -> impl Iterator<Item = (Header, &[u8])> {
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let note: Note = bytemuck::pod_read_unaligned(list.split_off(..size_of::<Note>())?);
            Some((note.header()?, list.split_off(..note.len.into())?))
        },
    )
}

/// Does an entry to its `memory`, with any results at the start of `rest`. Gives their bytes, or a
/// rank that `apply` found in the way of an update, or nothing if the entry makes no sense.
#[inline(always)]
pub(super) fn run(
    header: Header,
    data: &[u8],
    memory: BufferMut,
    rest: &mut [u8],
    apply: impl FnOnce(BufferMut, &Update) -> Result<(), usize>,
) -> Option<Result<usize, usize>> {
    let fetches = header.kind.is_answered();
    let fetched = if fetches { memory.len() } else { 0 };
    let room = BufferMut::from_bytes(rest.get_mut(..fetched)?);
    match header.kind {
        // SAFETY: whoever puts has promised that no other access meets this one.
        Kind::Put => unsafe { memory.copy_from(Buffer::from_bytes(data)) },
        // SAFETY: the room is borrowed for this call.
        Kind::Get => unsafe { room.copy_from(memory.as_buffer()) },
        _ => {
            let (change, result) = (header.change(data, memory)?, fetches.then_some(room));
            return Some(apply(memory, &Update { change, result }).map(|()| fetched));
        }
    }
    Some(Ok(fetched))
}
