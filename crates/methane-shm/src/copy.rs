//! Copies into shared memory, for the sizes at which a plain `memcpy` is not the quickest.

/// The C library copies up to this much with vector moves, and more with a string instruction.
const VECTOR: usize = 2048;

/// Below this, the string instruction takes longer to start than it saves on shared lines.
const STRING: usize = 6144;

/// Copies up to 32 bytes with two overlapping moves, which is quicker than a call.
#[inline(always)]
pub fn short(to: &mut [u8], from: &[u8]) {
    #[inline(always)]
    fn ends<const N: usize>(to: &mut [u8], from: &[u8]) {
        let tail = from.len() - N;
        to[..N].copy_from_slice(&from[..N]);
        to[tail..][..N].copy_from_slice(&from[tail..]);
    }
    match from.len() {
        16.. => ends::<16>(to, from),
        8.. => ends::<8>(to, from),
        4.. => ends::<4>(to, from),
        2.. => ends::<2>(to, from),
        1 => to[0] = from[0],
        0 => {}
    }
}

#[inline(always)]
pub fn long(to: &mut [u8], from: &[u8]) {
    if (VECTOR..STRING).contains(&from.len()) {
        for (to, from) in to.chunks_mut(VECTOR).zip(from.chunks(VECTOR)) {
            to.copy_from_slice(from);
        }
    } else {
        to.copy_from_slice(from);
    }
}
