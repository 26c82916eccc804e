//! One call of any collective, with its result worked out naively beside it.

use std::future::poll_fn;

use methane_datatype::{Buffer, BufferMut, Op};

use super::memory::{Layout, Memory, UNTOUCHED};
use crate::coll::*;
use crate::{Comm, Request, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Barrier,
    Bcast,
    Gather,
    Gatherv,
    Scatter,
    Scatterv,
    Allgather,
    Allgatherv,
    Alltoall,
    Alltoallv,
    Reduce,
    Allreduce,
    ReduceScatter,
    ReduceScatterBlock,
    Scan,
    Exscan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Not for the simulator.
    #[cfg(feature = "shm")]
    Blocking,
    Awaited,
    Nonblocking,
    Persistent,
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub kind: Kind,
    /// Half the numbers in a block.
    pub pairs: usize,
    /// The world rank of the root.
    pub root: usize,
    pub in_place: bool,
    pub commutes: bool,
    pub form: Form,
    /// Chooses each rank's layouts. Zero is dense everywhere.
    pub layouts: usize,
}

impl Case {
    pub fn plain(kind: Kind, pairs: usize) -> Self {
        let (root, in_place, commutes, form, layouts) = (0, false, true, Form::Awaited, 0);
        Self {
            kind,
            pairs,
            root,
            in_place,
            commutes,
            form,
            layouts,
        }
    }

    /// Makes the call. If it succeeds, its result must be right.
    pub async fn check(self, comm: &Comm) -> Result<()> {
        let run = Run::new(self, comm);
        match self.kind {
            Kind::Barrier => run.make(Barrier).await,
            Kind::Bcast => run.bcast().await,
            Kind::Gather | Kind::Gatherv | Kind::Allgather | Kind::Allgatherv => run.gather().await,
            Kind::Scatter | Kind::Scatterv => run.scatter().await,
            Kind::Alltoall | Kind::Alltoallv => run.alltoall().await,
            Kind::ReduceScatter | Kind::ReduceScatterBlock => run.reduce_scatter().await,
            Kind::Reduce | Kind::Allreduce | Kind::Scan | Kind::Exscan => run.reduce().await,
        }
    }
}

/// Composes two maps x → ax + b, each in the halves of a number. The order matters.
fn compose(left: u64, right: u64) -> u64 {
    let [(a, b), (c, d)] = [left, right].map(|map| ((map >> 32) as u32, map as u32));
    u64::from(a.wrapping_mul(c)) << 32 | u64::from(a.wrapping_mul(d).wrapping_add(b))
}

fn composition(input: Buffer<'_>, inout: BufferMut<'_>) {
    let (left, right) = (input.to_vec(), inout.as_buffer().to_vec());
    let numbers =
        |bytes: &[u8]| Vec::from_iter(bytes.as_chunks().0.iter().map(|&b| u64::from_ne_bytes(b)));
    let pairs = numbers(&left).into_iter().zip(numbers(&right));
    let composed: Vec<_> = pairs.map(|(left, right)| compose(left, right)).collect();
    // SAFETY: an operation has `inout` to itself.
    unsafe { inout.copy_from(Buffer::from_slice(&composed)) };
}

/// One rank's side of a case. Processes go by their world ranks.
struct Run<'a> {
    case: Case,
    comm: &'a Comm,
    me: usize,
    peers: Vec<usize>,
    root: Root,
    is_root: bool,
    in_place: bool,
    op: Op,
}

impl<'a> Run<'a> {
    fn new(case: Case, comm: &'a Comm) -> Self {
        let me = comm.process().world_rank();
        let peers = Vec::from_iter(comm.peers().map().iter().map(|peer| peer.index as usize));
        let root = match peers.iter().position(|&peer| peer == case.root) {
            Some(rank) => Root::Rank(rank),
            None if me == case.root => Root::Here,
            None => Root::Null,
        };
        let op = if case.commutes {
            Op::SUM
        } else {
            Op::user(false, composition)
        };
        let (is_root, in_place) = (me == case.root, case.in_place && !comm.is_inter());
        Self {
            case,
            comm,
            me,
            peers,
            root,
            is_root,
            in_place,
            op,
        }
    }

    async fn make(&self, call: impl Call<Kept: Call>) -> Result<()> {
        // SAFETY: the request is over before this returns.
        let request = unsafe {
            match self.case.form {
                #[cfg(feature = "shm")]
                Form::Blocking => return self.comm.perform(call),
                Form::Awaited => return self.comm.team().run(call).await,
                Form::Nonblocking => self.comm.start(call)?,
                Form::Persistent => self.comm.init(call)?,
            }
        };
        self.complete(request).await
    }

    async fn complete(&self, request: Request) -> Result<()> {
        let device = self.comm.device();
        if request.is_persistent() {
            request.start(device)?;
        }
        poll_fn(|context| request.poll(device, context.waker()))
            .await
            .result
    }

    /// What `from` sends `to`. In a v form its length varies, and is the same both ways.
    fn block(&self, from: usize, to: usize) -> Vec<u64> {
        use Kind::*;
        let varies = matches!(self.case.kind, Gatherv | Scatterv | Allgatherv | Alltoallv);
        numbers(
            from,
            to,
            2 * self.case.pairs * if varies { (from + to) % 3 } else { 1 },
        )
    }

    fn sending(&self, values: Vec<u64>) -> Memory {
        Memory::new(Layout::pick(self.case.layouts * self.me), values)
    }

    fn receiving(&self, values: Vec<u64>) -> Memory {
        Memory::new(Layout::pick(self.case.layouts * (self.me + 1)), values)
    }

    fn expect(&self, memory: &Memory, expected: &[u64]) -> Result<()> {
        let found = memory.values();
        let (me, case, peers) = (self.me, self.case, self.peers.len());
        assert!(
            found.starts_with(expected),
            "rank {me} with {peers} peers is wrong in {case:?}"
        );
        Ok(())
    }

    async fn bcast(&self) -> Result<()> {
        let (sent, root) = (self.block(self.case.root, 0), self.root);
        let memory = self.receiving(if self.is_root {
            sent.clone()
        } else {
            blank(&sent)
        });
        let buffer = memory.whole();
        self.make(Bcast { buffer, root }).await?;
        self.expect(
            &memory,
            &if root == Root::Null {
                blank(&sent)
            } else {
                sent
            },
        )
    }

    async fn gather(&self) -> Result<()> {
        let gets = self.is_root || matches!(self.case.kind, Kind::Allgather | Kind::Allgatherv);
        let senders = if gets { &self.peers[..] } else { &[] };
        let expected = Vec::from_iter(senders.iter().map(|&from| self.block(from, 0)));
        let in_place = self.in_place && gets;
        let before = senders.iter().zip(&expected).flat_map(|(&from, block)| {
            if in_place && from == self.me {
                block.clone()
            } else {
                blank(block)
            }
        });
        let (own, all) = (
            self.sending(self.block(self.me, 0)),
            self.receiving(before.collect()),
        );
        let (data, root) = ((!in_place).then(|| own.whole().as_buffer()), self.root);
        let (result, rooms) = (all.whole(), &all.blocks(&expected));
        match self.case.kind {
            Kind::Gather => self.make(Gather { data, result, root }).await,
            Kind::Gatherv => {
                self.make(Gatherv {
                    data,
                    result: rooms,
                    root,
                })
                .await
            }
            Kind::Allgather => self.make(Allgather { data, result }).await,
            _ => {
                self.make(Allgatherv {
                    data,
                    result: rooms,
                })
                .await
            }
        }?;
        self.expect(&all, &expected.concat())
    }

    async fn scatter(&self) -> Result<()> {
        let receivers = if self.is_root { &self.peers[..] } else { &[] };
        let sent = Vec::from_iter(receivers.iter().map(|&to| self.block(0, to)));
        let expected = self.block(0, self.me);
        let (all, own) = (
            self.sending(sent.concat()),
            self.receiving(blank(&expected)),
        );
        let gets = matches!(self.root, Root::Rank(_)) && !(self.in_place && self.is_root);
        let (result, root) = (gets.then(|| own.whole()), self.root);
        let (data, blocks) = (all.whole().as_buffer(), &readable(all.blocks(&sent)));
        match self.case.kind {
            Kind::Scatter => self.make(Scatter { data, result, root }).await,
            _ => {
                self.make(Scatterv {
                    data: blocks,
                    result,
                    root,
                })
                .await
            }
        }?;
        self.expect(&own, &if gets { expected } else { blank(&expected) })
    }

    async fn alltoall(&self) -> Result<()> {
        let sent = Vec::from_iter(self.peers.iter().map(|&to| self.block(self.me, to)));
        let expected = Vec::from_iter(self.peers.iter().map(|&from| self.block(from, self.me)));
        let source = self.sending(sent.concat());
        let all = self.receiving(if self.in_place {
            sent.concat()
        } else {
            blank(&sent.concat())
        });
        if self.case.kind == Kind::Alltoall {
            let data = (!self.in_place).then(|| source.whole().as_buffer());
            self.make(Alltoall {
                data,
                result: all.whole(),
            })
            .await?;
        } else {
            let (blocks, result) = (readable(source.blocks(&sent)), &all.blocks(&expected));
            let data = (!self.in_place).then_some(&blocks[..]);
            self.make(Alltoallv { data, result }).await?;
        }
        self.expect(&all, &expected.concat())
    }

    /// The vectors of `ranks` combined from left to right, or a blank one if there are none.
    fn combined(&self, ranks: &[usize], len: usize) -> Vec<u64> {
        let op = if self.case.commutes {
            u64::wrapping_add
        } else {
            compose
        };
        let pair =
            |left: Vec<u64>, right| left.into_iter().zip(right).map(|(l, r)| op(l, r)).collect();
        let vectors = ranks.iter().map(|&rank| numbers(rank, 0, len));
        vectors.reduce(pair).unwrap_or(vec![UNTOUCHED; len])
    }

    /// This rank's vector, and the room for `room` numbers of result or the vector again.
    fn vectors(&self, len: usize, room: usize, in_place: bool) -> [Memory; 2] {
        let layout = Layout::pick(self.case.layouts);
        let own = || Memory::new(layout, numbers(self.me, 0, len));
        [
            own(),
            if in_place {
                own()
            } else {
                Memory::blank(layout, room)
            },
        ]
    }

    async fn reduce(&self) -> Result<()> {
        let (kind, len, rank) = (self.case.kind, 2 * self.case.pairs, self.comm.rank());
        let gets = self.is_root || kind != Kind::Reduce;
        let (in_place, op, root) = (self.in_place && gets, &self.op, self.root);
        let [own, room] = self.vectors(len, len, in_place);
        let (data, result) = ((!in_place).then(|| own.whole().as_buffer()), room.whole());
        match kind {
            Kind::Reduce => {
                self.make(Reduce {
                    data,
                    result,
                    op,
                    root,
                })
                .await
            }
            Kind::Allreduce => self.make(Allreduce { data, result, op }).await,
            Kind::Scan => self.make(Scan { data, result, op }).await,
            _ => self.make(Exscan { data, result, op }).await,
        }?;
        let operands = match kind {
            Kind::Scan => rank + 1,
            Kind::Exscan if rank == 0 => usize::from(in_place),
            Kind::Exscan => rank,
            _ => self.peers.len() * usize::from(gets),
        };
        self.expect(&room, &self.combined(&self.peers[..operands], len))
    }

    async fn reduce_scatter(&self) -> Result<()> {
        let (rank, size) = (self.comm.rank(), self.comm.size());
        // The vectors of two groups have to be equally long.
        let share = 2
            * self.case.pairs
            * if self.comm.is_inter() {
                self.peers.len()
            } else {
                1
            };
        let mut lengths = vec![share; size];
        if self.case.kind == Kind::ReduceScatter {
            lengths
                .chunks_exact_mut(2)
                .for_each(|pair| pair.copy_from_slice(&[0, 2 * share]));
        }
        let [own, room] = self.vectors(share * size, lengths[rank], self.in_place);
        let (data, result) = (
            (!self.in_place).then(|| own.whole().as_buffer()),
            room.whole(),
        );
        let (counts, op) = (
            &Vec::from_iter(lengths.iter().map(|&n| own.elements(n))),
            &self.op,
        );
        match self.case.kind {
            Kind::ReduceScatter => {
                self.make(ReduceScatter {
                    data,
                    result,
                    counts,
                    op,
                })
                .await
            }
            _ => self.make(ReduceScatterBlock { data, result, op }).await,
        }?;
        let start: usize = lengths[..rank].iter().sum();
        self.expect(
            &room,
            &self.combined(&self.peers, share * size)[start..][..lengths[rank]],
        )
    }
}

/// Numbers that differ with both processes and with their position.
fn numbers(from: usize, to: usize, len: usize) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed((from << 20 | to) as u64);
    (0..len).map(|_| random.u64(..) | 1 << 32).collect()
}

fn blank(like: &[u64]) -> Vec<u64> {
    vec![UNTOUCHED; like.len()]
}

fn readable(blocks: Vec<BufferMut<'_>>) -> Vec<Buffer<'_>> {
    blocks.iter().map(BufferMut::as_buffer).collect()
}
