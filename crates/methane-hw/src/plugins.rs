//! Keeps hwloc from loading its plug-ins. They find devices, which the tree leaves out, and loading
//! them takes longer than starting a small job. Only a variable can prevent it.

use std::process::Command;

const VARIABLE: &str = "HWLOC_PLUGINS_PATH";
const NOWHERE: &str = "/dev/null/methane";

/// Has this process load no plug-in, unless the user has said where to find them.
///
/// # Safety
/// The process must have no other thread, since this changes its environment.
pub unsafe fn skip_plugins() {
    if std::env::var_os(VARIABLE).is_none() {
        // SAFETY: the caller promises that no other thread can be reading the environment.
        unsafe { std::env::set_var(VARIABLE, NOWHERE) };
    }
}

/// Keeps the effect of [`skip_plugins`] from a child, which may want them.
pub fn spare_child_from_skipping(child: &mut Command) {
    let given = child.get_envs().find(|&(name, _)| name == VARIABLE);
    let value = given.map_or(std::env::var_os(VARIABLE), |(_, value)| {
        value.map(Into::into)
    });
    if value.is_some_and(|value| value == NOWHERE) {
        child.env_remove(VARIABLE);
    }
}
