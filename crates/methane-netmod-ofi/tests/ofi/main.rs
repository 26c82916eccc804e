//! The libfabric netmod on the library's software providers, over loopback.

mod lifeline;
mod losses;
mod packets;
mod rank;
mod transfers;

use methane_netmod_ofi::{Ofi, Options};
use methane_netmod_tcp::Tcp;
use methane_transport::{Error, ProcessId, WorldId};

fn open(process: ProcessId, provider: Option<&str>, strict: bool) -> Result<Ofi, Error> {
    let lifeline = Tcp::open(process, &methane_netmod_tcp::Options::loopback([7; 32]))?;
    let options = Options {
        provider: provider.map(str::to_owned),
        loopback: true,
        strict,
        ..Options::default()
    };
    Ofi::open(process, Box::new(lifeline), &options)
}

mod first_choice {
    methane_transport::conformance_suite!(|it| super::open(it, None, false).unwrap());
}

mod rxm_strict {
    methane_transport::conformance_suite!(|it| super::open(it, Some("tcp;ofi_rxm"), true).unwrap());
}

mod rxd_strict {
    methane_transport::conformance_suite!(|it| super::open(it, Some("udp;ofi_rxd"), true).unwrap());
}

#[test]
fn a_missing_provider_is_named_with_those_on_offer() {
    let world = WorldId(1);
    let error = open(ProcessId { world, index: 0 }, Some("pigeon"), false).err();
    let message = error.unwrap().to_string();
    assert!(message.contains("pigeon") && message.contains("tcp;ofi_rxm on lo"));
}
