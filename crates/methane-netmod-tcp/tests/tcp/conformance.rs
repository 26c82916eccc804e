//! The suite that every transport passes.

use methane_netmod_tcp::{Options, Tcp};

methane_transport::conformance_suite!(|process: methane_transport::ProcessId| {
    let secret = [process.world.0 as u8; 32];
    Tcp::open(process, &Options::loopback(secret)).unwrap()
});
