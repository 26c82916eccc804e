//! Point-to-point communication.

pub mod buffers;
pub mod exchange;
pub mod partitioned;
pub mod probe;
pub mod receive;
pub mod send;
pub mod streams;
