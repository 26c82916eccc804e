//! Who the other processes are, and how ranks name them.

mod card;
mod rank_map;
mod table;

pub use card::{Card, Node};
pub use rank_map::{MapForm, RankMap};
pub(crate) use table::Tables;
pub use table::{AvTable, Directory, Member};
