//! `libmpi_abi.so.1`: the ABI of the MPI 5.0 standard, whose handles are as wide as pointers.

#[rustfmt::skip]
mod generated;

methane_abi::library!(generated::ABI, handle = i64);
