//! Which transports this build has, and what a job on this host would make of them.

use methane_settings::{NETMOD, SHM, SINGLE_COPY, Settings};

/// Each transport that Methane has, with its part in a job under these settings. None is opened.
pub fn survey(settings: &Settings) -> Vec<(&'static str, String)> {
    let absent = || "not in this build".to_owned();
    let uses_fabric = cfg!(feature = "ofi") && uses_fabric(settings);
    let netmod = settings.text(&NETMOD);
    let shm = match (settings.is_on(&SHM), settings.is_on(&SINGLE_COPY)) {
        (false, _) => format!("off, by {}", SHM.name),
        (true, true) => "within a node, copying large messages once where the kernel allows".into(),
        (true, false) => "within a node, copying every message twice".into(),
    };
    let tcp = match uses_fabric {
        true => format!("to set up and watch the fabric, on {}", addresses(settings)),
        false => format!("between nodes, on {}", addresses(settings)),
    };
    let ofi = match (uses_fabric, netmod) {
        (true, _) => "between nodes".to_owned(),
        (false, "auto") => "unused, since this host has no fabric".to_owned(),
        (false, _) => format!("off, by {}", NETMOD.name),
    };
    let rows = [
        ("shm", cfg!(feature = "shm"), shm),
        ("tcp", cfg!(feature = "tcp"), tcp),
        ("ofi", cfg!(feature = "ofi"), ofi),
    ];
    let told = rows.map(|(name, is_built, part)| (name, if is_built { part } else { absent() }));
    told.into()
}

fn uses_fabric(settings: &Settings) -> bool {
    match settings.text(&NETMOD) {
        #[cfg(feature = "ofi")]
        "auto" => methane_netmod_ofi::has_hardware(),
        wanted => wanted == "ofi",
    }
}

#[cfg(feature = "tcp")]
fn addresses(settings: &Settings) -> String {
    use methane_netmod_tcp::Interfaces;

    let named = Interfaces::parse(settings.text(&methane_settings::INTERFACE));
    match named.unwrap_or(Interfaces::All).addresses() {
        Ok(found) if found.is_empty() => "loopback alone".to_owned(),
        Ok(found) => Vec::from_iter(found.iter().map(ToString::to_string)).join(", "),
        Err(error) => format!("nothing: {error}"),
    }
}

#[cfg(not(feature = "tcp"))]
fn addresses(_: &Settings) -> String {
    String::new()
}
