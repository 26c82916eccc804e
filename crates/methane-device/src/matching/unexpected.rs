//! Messages that wait for a receive.
//!
//! Each message is on the list of arrivals and, once a search of some shape has passed over it, on
//! the list of its pattern of that shape. The lists are doubly linked, so it leaves them all at once.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use slab::Slab;

use super::envelope::SHAPES;
use super::{Envelope, Pattern};

/// Which of a node's links make the list of arrivals. The others belong to the shapes.
const ARRIVALS: usize = SHAPES;
const NONE: u32 = u32::MAX;

/// Names a message until it is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MessageId(u32);

/// A node's neighbours in a list. For the list itself, its last and its first node.
#[derive(Clone, Copy)]
struct Links {
    previous: u32,
    next: u32,
}

const UNLINKED: Links = Links {
    previous: NONE,
    next: NONE,
};

struct Node<T> {
    envelope: Envelope,
    links: [Links; SHAPES + 1],
    listed: [bool; SHAPES + 1],
    message: T,
}

/// The unexpected queue.
pub(crate) struct Unexpected<T> {
    nodes: Slab<Node<T>>,
    arrivals: Links,
    index: FxHashMap<Pattern, Links>,
    /// For each shape, the oldest message that is not yet indexed under it.
    unindexed: [u32; SHAPES],
}

impl<T> Default for Unexpected<T> {
    fn default() -> Self {
        Self {
            nodes: Slab::new(),
            arrivals: UNLINKED,
            index: FxHashMap::default(),
            unindexed: [NONE; SHAPES],
        }
    }
}

impl<T> Unexpected<T> {
    /// Whether there is nothing to search.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.arrivals.next == NONE
    }

    pub fn push(&mut self, envelope: Envelope, message: T) -> MessageId {
        let id = self.nodes.insert(Node {
            envelope,
            links: [UNLINKED; SHAPES + 1],
            listed: [false; SHAPES + 1],
            message,
        }) as u32;
        append(&mut self.nodes, &mut self.arrivals, ARRIVALS, id);
        for cursor in self.unindexed.iter_mut().filter(|at| **at == NONE) {
            *cursor = id;
        }
        MessageId(id)
    }

    /// The oldest message that `pattern` accepts.
    pub fn find(&mut self, pattern: &Pattern) -> Option<MessageId> {
        if !self.index.is_empty()
            && let Some(list) = self.index.get(pattern)
        {
            return Some(MessageId(list.next));
        }
        let shape = pattern.shape();
        while let Some(node) = self.nodes.get(self.unindexed[shape] as usize) {
            let id = self.unindexed[shape];
            if pattern.accepts(&node.envelope) {
                return Some(MessageId(id));
            }
            self.unindexed[shape] = node.links[ARRIVALS].next;
            let list = self.index.entry(node.envelope.pattern(shape));
            append(&mut self.nodes, list.or_insert(UNLINKED), shape, id);
        }
        None
    }

    /// The messages that can still be found, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (MessageId, &Envelope, &T)> {
        let mut next = self.arrivals.next;
        std::iter::from_fn(move || {
            let node = self.nodes.get(next as usize)?;
            let id = std::mem::replace(&mut next, node.links[ARRIVALS].next);
            Some((MessageId(id), &node.envelope, &node.message))
        })
    }

    pub fn get_mut(&mut self, id: MessageId) -> (Envelope, &mut T) {
        let node = &mut self.nodes[id.0 as usize];
        (node.envelope, &mut node.message)
    }

    /// Keeps a message, but out of reach of any search.
    pub fn hide(&mut self, MessageId(id): MessageId) {
        let node = &mut self.nodes[id as usize];
        let listed = std::mem::take(&mut node.listed);
        if !listed[ARRIVALS] {
            return;
        }
        let (envelope, next) = (node.envelope, node.links[ARRIVALS].next);
        for cursor in self.unindexed.iter_mut().filter(|at| **at == id) {
            *cursor = next;
        }
        unlink(&mut self.nodes, &mut self.arrivals, ARRIVALS, id);
        for shape in (0..SHAPES).filter(|&shape| listed[shape]) {
            if let Entry::Occupied(mut list) = self.index.entry(envelope.pattern(shape)) {
                unlink(&mut self.nodes, list.get_mut(), shape, id);
                if list.get().next == NONE {
                    list.remove();
                }
            }
        }
    }

    pub fn remove(&mut self, id: MessageId) -> (Envelope, T) {
        self.hide(id);
        let node = self.nodes.remove(id.0 as usize);
        (node.envelope, node.message)
    }
}

fn append<T>(nodes: &mut Slab<Node<T>>, list: &mut Links, which: usize, id: u32) {
    let previous = std::mem::replace(&mut list.previous, id);
    links_of(nodes, list, which, previous).next = id;
    let node = &mut nodes[id as usize];
    node.links[which].previous = previous;
    node.listed[which] = true;
}

fn unlink<T>(nodes: &mut Slab<Node<T>>, list: &mut Links, which: usize, id: u32) {
    let Links { previous, next } = nodes[id as usize].links[which];
    links_of(nodes, list, which, previous).next = next;
    links_of(nodes, list, which, next).previous = previous;
}

/// A node's links, with the list's own standing in beyond either end.
fn links_of<'a, T>(
    nodes: &'a mut Slab<Node<T>>,
    list: &'a mut Links,
    which: usize,
    id: u32,
) -> &'a mut Links {
    let node = nodes.get_mut(id as usize);
    node.map_or(list, |node| &mut node.links[which])
}
