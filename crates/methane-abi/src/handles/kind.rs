//! The kinds of object that have handles, and what can be done with a handle of any kind.

use std::ptr::NonNull;

use methane_mpir::{Class, Error, Result};

use super::Annex;
use super::table::Table;
use crate::arguments::Name;
use crate::{Raw, abi};

macro_rules! kinds {
    ($($kind:ident: $noun:literal, $class:ident, $null:ident;)*) => {
        /// A kind of object.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $(#[doc = concat!("`MPI_", stringify!($kind), "`")] $kind,)*
        }

        static TABLES: [Table; [$(Kind::$kind),*].len()] = [const { Table::new() }; _];

        impl Kind {
            /// What messages call it.
            pub fn noun(self) -> &'static str {
                [$($noun),*][self as usize]
            }

            /// The class of the error for a bad handle.
            pub fn class(self) -> Class {
                [$(Class::$class),*][self as usize]
            }

            /// Its null handle.
            #[inline(always)]
            pub fn null(self) -> Raw {
                match self {
                    $(Self::$kind => abi().$null,)*
                }
            }
        }
    };
}

kinds! {
    Request: "request", Request, request_null;
    Message: "message", Request, message_null;
    Comm: "communicator", Comm, comm_null;
    Datatype: "datatype", Type, datatype_null;
    Group: "group", Group, group_null;
    Op: "operation", Op, op_null;
    Errhandler: "error handler", Errhandler, errhandler_null;
    Info: "info object", Info, info_null;
    Win: "window", Win, win_null;
    File: "file", File, file_null;
    Session: "session", Session, session_null;
}

impl Kind {
    #[inline(always)]
    pub(super) fn table(self) -> &'static Table {
        &TABLES[self as usize]
    }

    /// The 4 bits of kind in its handles. The 0 is for requests that are complete at once, 1 is in
    /// some of MPICH's predefined datatypes, and among requests, 8 and up name transfers.
    pub(super) fn bits(self) -> u8 {
        self as u8 + 2
    }

    /// The entry of a live handle.
    #[inline(always)]
    pub(super) fn entry(self, handle: Raw, name: Name) -> Result<NonNull<()>> {
        let entry = match self {
            Self::Win | Self::Request => self.table().get_made(handle),
            _ => self.table().get(handle),
        };
        entry.ok_or_else(|| self.invalid(handle, name))
    }

    /// The annex of a live handle. It lasts until the handle is freed.
    #[inline(always)]
    pub(crate) fn annex<'a>(self, handle: Raw) -> Result<&'a Annex> {
        // SAFETY: every entry starts with its annex.
        Ok(unsafe { self.entry(handle, "the handle")?.cast().as_ref() })
    }

    /// The handle that an `int` stands for in Fortran.
    #[inline]
    pub fn handle_of(self, integer: i32) -> Raw {
        let mut objects = abi().objects.iter();
        let object = objects.find(|&&(kind, number, _)| (kind, number) == (self, integer));
        object.map_or(Raw::new(integer.into()), |&(.., raw)| raw)
    }

    /// Whether a handle is live and is one of the ABI's constants.
    pub fn is_predefined(self, handle: Raw) -> bool {
        self.table().is_predefined(handle)
    }

    /// The error for a handle that finds nothing.
    #[cold]
    #[inline(never)]
    pub fn invalid(self, handle: Raw, name: Name) -> Error {
        let noun = self.noun();
        let is_world = self == Self::Comm && [abi().comm_world, abi().comm_self].contains(&handle);
        let message = if handle == self.null() {
            format!("{name} is the null {noun}")
        } else if is_world {
            format!("{name} exists only between MPI_Init and MPI_Finalize")
        } else {
            format!("{name} is {handle:?}, which is no {noun}: it was freed, or never made")
        };
        Error::new(self.class(), message)
    }
}
