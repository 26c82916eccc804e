//! The choice of an algorithm. It rests only on what every rank of the collective agrees on.

use methane_settings::{self as settings, Setting, Settings};

use super::steps::Steps;
use super::{Team, board};

const KIB: usize = 1 << 10;

/// The collectives that have a choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Collective {
    Barrier,
    Bcast,
    Gather,
    Scatter,
    Allgather,
    Allgatherv,
    Alltoall,
    Alltoallv,
    Reduce,
    Allreduce,
    ReduceScatter,
    Scan,
}

/// The setting of each collective, in the same order.
const SETTINGS: [Setting; 12] = [
    settings::COLL_BARRIER,
    settings::COLL_BCAST,
    settings::COLL_GATHER,
    settings::COLL_SCATTER,
    settings::COLL_ALLGATHER,
    settings::COLL_ALLGATHERV,
    settings::COLL_ALLTOALL,
    settings::COLL_ALLTOALLV,
    settings::COLL_REDUCE,
    settings::COLL_ALLREDUCE,
    settings::COLL_REDUCE_SCATTER,
    settings::COLL_SCAN,
];

macro_rules! algorithms {
    ($($algorithm:ident $name:literal),*) => {
        /// An algorithm. Its name is that of its file in the collective's directory.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Algorithm {
            $($algorithm),*
        }

        impl Algorithm {
            fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$algorithm),)*
                    _ => None,
                }
            }
        }
    };
}

algorithms! {
    Binomial "binomial", Bruck "bruck", Chain "chain", Dissemination "dissemination",
    Linear "linear", NodeAware "node_aware", Pairwise "pairwise", Pooled "pooled",
    Rabenseifner "rabenseifner", RecursiveDoubling "recursive_doubling",
    RecursiveHalving "recursive_halving", Ring "ring", ScatterAllgather "scatter_allgather",
    Shares "shares", Star "star"
}

/// What a choice rests on.
#[derive(Clone, Copy)]
struct Facts {
    ranks: usize,
    /// One rank's block, or the whole vector of a broadcast or a reduction. Zero in a v form.
    bytes: usize,
    crowded: bool,
    /// Whether there is a board, on which one write serves every reader.
    board: bool,
    /// Whether there are several nodes, and the collective can be done node by node.
    nodes: bool,
    /// Whether operands may be combined out of rank order.
    commutes: bool,
    /// How many pools there are, if a reduction can be done pool by pool.
    pools: Option<usize>,
}

/// The first row that fits is taken. Only a blocking call can have a board, so a reduction may choose
/// by that only among algorithms that combine in the same order.
#[inline(always)]
#[rustfmt::skip]
fn table(collective: Collective, Facts { ranks, bytes, crowded, board, nodes, commutes, pools }: Facts) -> Algorithm {
    use {Algorithm::*, Collective::*};
    let (few, total) = (ranks <= 8, bytes.saturating_mul(ranks));
    let crowded = crowded && ranks > 2;
    let small_crowd = crowded && ranks <= board::MOST_RANKS;
    let tiny = ranks <= if board { 16 } else { 4 } && bytes <= KIB;
    // A rank reads a total from every pool, so there must be few.
    let pays_to_pool = crowded && bytes >= 2 * KIB && pools.is_some_and(|it| it * it <= 2 * ranks);
    match collective {
        Barrier | Bcast | Allgather | Reduce | Allreduce if nodes => NodeAware,

        Barrier | Allgather | Allreduce if crowded && tiny      => Linear,

        Barrier if crowded                                      => Star,
        Barrier                                                 => Dissemination,

        Bcast if board && bytes <= board::LONGEST               => Linear,
        Bcast if ranks <= 3 || crowded && bytes < 16 * KIB      => Linear,
        Bcast if crowded                                        => Binomial,
        Bcast if bytes < 128 * KIB || bytes < ranks * 2 * KIB   => Binomial,
        Bcast                                                   => ScatterAllgather,

        Gather | Scatter if crowded || few || bytes > 2 * KIB   => Linear,
        Gather | Scatter                                        => Binomial,

        Allgather if crowded && total <= 16 * KIB               => Star,
        Allgather if !crowded && !few && bytes >= 16 * KIB      => Ring,
        Allgather | Allgatherv if crowded || few                => Linear,
        Allgather if ranks.is_power_of_two()                    => RecursiveDoubling,
        Allgather | Allgatherv                                  => Bruck,

        Alltoall if board                                       => Linear,
        Alltoall if crowded && ranks > 5 && total <= KIB        => Star,
        Alltoall if ranks > 32 && bytes <= 256                  => Bruck,
        Alltoall if !crowded && !few && bytes > 32 * KIB        => Pairwise,
        Alltoall | Alltoallv                                    => Linear,

        Reduce | Allreduce if pays_to_pool                      => Pooled,
        ReduceScatter if pays_to_pool && ranks > 3              => Pooled,

        Reduce if ranks <= 2 || crowded && bytes < 256 * KIB    => Linear,
        Reduce if small_crowd                                   => Shares,
        Reduce if bytes < 64 * KIB || bytes < ranks * KIB       => Binomial,
        Reduce                                                  => Rabenseifner,

        Allreduce if crowded && bytes < 256 * KIB               => Star,
        Allreduce if small_crowd                                => Shares,
        Allreduce if bytes < 8 * KIB
            || total.saturating_mul(ranks) <= 192 * KIB         => RecursiveDoubling,
        Allreduce if commutes && !ranks.is_power_of_two()
            && bytes >= ranks * 64 * KIB                        => Ring,
        Allreduce                                               => Rabenseifner,

        ReduceScatter if small_crowd
            && (ranks <= 16 || bytes > 4 * KIB)                 => Linear,
        ReduceScatter if crowded && bytes <= 512 * KIB          => Star,
        ReduceScatter if few || bytes >= ranks * 16 * KIB       => Pairwise,
        ReduceScatter if commutes                               => RecursiveHalving,
        ReduceScatter                                           => Star,

        Scan if board && bytes <= 64 * KIB                      => Linear,
        Scan if crowded || ranks <= 3 || bytes >= ranks * 32 * KIB => Chain,
        Scan                                                    => RecursiveDoubling,
    }
}

impl Algorithm {
    /// Whether it gives the right result. The table never picks one that does not.
    fn applies(self, collective: Collective, facts: Facts) -> bool {
        match (collective, self) {
            (_, Self::NodeAware) => facts.nodes,
            (_, Self::Pooled) => facts.pools.is_some(),
            (Collective::Allgather, Self::RecursiveDoubling) => facts.ranks.is_power_of_two(),
            (Collective::Alltoallv, Self::Bruck | Self::Star) => false,
            (_, Self::Ring | Self::RecursiveHalving) => facts.commutes,
            _ => true,
        }
    }
}

/// The algorithms that the settings force.
#[derive(Debug)]
pub(crate) struct Forced([Option<Algorithm>; SETTINGS.len()]);

impl Forced {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self(SETTINGS.map(|setting| Algorithm::named(settings.text(&setting))))
    }
}

impl Steps<'_> {
    /// The algorithm for a collective that only moves data.
    #[inline(always)]
    pub(super) fn select(&self, collective: Collective, bytes: usize) -> Algorithm {
        self.select_reduction(collective, bytes, true, None)
    }

    #[inline(always)]
    pub(super) fn select_reduction(
        &self,
        collective: Collective,
        bytes: usize,
        commutes: bool,
        pools: Option<usize>,
    ) -> Algorithm {
        let needs_order = !commutes || collective == Collective::Allgather;
        let (team, nodes) = (&self.team, self.team.locality.two_levels());
        let facts = Facts {
            ranks: team.peer_count(),
            bytes,
            crowded: team.locality.crowded,
            board: self.board.is_some(),
            nodes: nodes.is_some_and(|nodes| nodes.in_order || !needs_order),
            commutes,
            pools,
        };
        match team.forced.0[collective as usize] {
            Some(forced) if forced.applies(collective, facts) => forced,
            _ => table(collective, facts),
        }
    }
}

impl Team<'_> {
    /// Whether a gather or scatter between two groups, of `total` bytes, goes through one rank of
    /// the group that has the blocks. The groups know nothing of each other's placement.
    pub(super) fn relays(&self, collective: Collective, total: usize) -> bool {
        let forced = self.forced.0[collective as usize];
        forced.map_or(total < 8 * KIB, |forced| forced != Algorithm::Linear)
    }
}
