//! `libmpi.so.40`: the ABI of Open MPI, whose predefined handles are addresses of exported objects.

#[macro_use]
mod objects;

mod aliases;
mod callbacks;
#[rustfmt::skip]
mod generated;
mod internals;

use callbacks::*;

methane_abi::library!(generated::ABI, handle = i64);
