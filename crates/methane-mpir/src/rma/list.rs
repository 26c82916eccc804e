//! Several short accesses in one piece of memory: for each a note, and then its data.

use super::hatch::Note;
use super::wire::{Header, Parts};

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
