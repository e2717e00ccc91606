//! Bytes that grow at their end. Unlike a `Vec`, it takes several pieces after one check for room.

use std::ops::{Deref, Range};

#[derive(Default)]
pub(super) struct Buffer {
    space: Vec<u8>,
    used: usize,
}

impl Buffer {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.used
    }

    pub(super) fn capacity(&self) -> usize {
        self.space.len()
    }

    #[inline]
    pub(super) fn truncate(&mut self, length: usize) {
        self.used = length;
    }

    #[inline]
    pub(super) fn push(&mut self, byte: u8) {
        self.frame([byte], &[], []);
    }

    /// Appends `middle` between two pieces of known size.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn frame<const A: usize, const B: usize>(&mut self, before: [u8; A], middle: &[u8], after: [u8; B]) {
        let end = self.used + A + middle.len() + B;
        let Some(room) = self.space.get_mut(self.used..end) else {
            self.grow_and_append(before, middle, after);
            self.used = end;
            return;
        };
        if let Some((head, rest)) = room.split_first_chunk_mut()
            && let Some((body, tail)) = rest.split_last_chunk_mut()
        {
            (*head, *tail) = (before, after);
            copy(middle, body);
        }
        // Last, so that the compiler can keep it in a register for the next piece.
        self.used = end;
    }

    #[cold]
    fn grow_and_append<const A: usize, const B: usize>(&mut self, before: [u8; A], middle: &[u8], after: [u8; B]) {
        self.space.truncate(self.used);
        [&before, middle, &after].into_iter().for_each(|piece| self.space.extend_from_slice(piece));
        self.space.resize((2 * self.space.len()).max(1024), 0);
    }

    pub(super) fn append_from_within(&mut self, source: Range<usize>) {
        let end = self.used;
        self.used += source.len();
        self.space.resize(self.space.len().max(self.used), 0);
        self.space.copy_within(source, end);
    }

    #[inline]
    pub(super) fn remove(&mut self, gap: Range<usize>) {
        self.space.copy_within(gap.end..self.used, gap.start);
        self.used -= gap.len();
    }
}

/// Most names and values are so short that two overlapping moves beat a call to `memcpy`.
#[cfg_attr(not(debug_assertions), inline(always))]
fn copy(from: &[u8], to: &mut [u8]) {
    let length = from.len();
    let mut both_ends = |size: usize| {
        to[..size].copy_from_slice(&from[..size]);
        to[length - size..length].copy_from_slice(&from[length - size..]);
    };
    match length {
        8..=16 => both_ends(8),
        4..8 => both_ends(4),
        _ => to.copy_from_slice(from),
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.space[..self.used]
    }
}
