#![doc = include_str!("../README.md")]

mod access;
mod agreement;
mod collective;
mod comb;
mod file;
mod file_system;
mod hints;
mod independent;
mod layout;
mod memory;
mod mode;
mod pointers;
mod representation;
mod scatter;
mod shared;
mod storage;
mod view;

pub use access::{At, Coordination, Data, Direction};
pub use file::File;
pub use mode::Mode;
pub use pointers::Whence;
pub use representation::{Custom, Reader, Representation, Writer};
pub use view::{Displacement, View};
