//! What is behind an `MPI_Group` and an `MPI_Session`.

use methane_mpir::{Group, Likeness, Result, Session};

use crate::abi;
use crate::arguments::ToC;
use crate::handles::{Handle, Kind, New, Object};

// SAFETY: the only type of this kind.
unsafe impl Object for Group {
    const KIND: Kind = Kind::Group;
}

// SAFETY: the only type of this kind.
unsafe impl Object for Session {
    const KIND: Kind = Kind::Session;
}

impl New<Group> {
    /// Gives the caller a group, which is `MPI_GROUP_EMPTY` if it has no members.
    pub fn set_group(self, group: Group) -> Result<()> {
        if group.size() > 0 {
            return self.set(group).map(drop);
        }
        self.set_raw(abi().group_empty);
        Ok(())
    }
}

impl ToC for Likeness {
    fn to_c(self) -> i64 {
        i64::from(match self {
            Self::Identical => abi().ident,
            Self::Congruent => abi().congruent,
            Self::Similar => abi().similar,
            Self::Unequal => abi().unequal,
        })
    }
}

pub(super) fn predefine() {
    Handle::predefine(abi().group_empty, Group::default());
}
