//! The suite that every transport passes.

use methane_netmod_sim::{Network, Options};

methane_transport::conformance_suite!({
    let network = Network::new(3, Options::default());
    move |process| network.attach(process)
});
