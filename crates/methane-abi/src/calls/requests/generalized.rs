//! Generalised requests.

use methane_mpir::request::Generalized;

use crate::prelude::*;

/// `MPI_Grequest_start`.
pub fn start(
    query: Option<Callback>,
    free: Option<Callback>,
    cancel: Option<Callback>,
    extra_state: Address,
    request: NewRequest,
) -> Result<()> {
    crate::entry::allow_for_threads();
    let program = Program::new(query, free, cancel, extra_state);
    request.set_raw(program.start()?);
    Ok(())
}

/// `MPI_Grequest_complete`.
pub fn complete(handle: Raw) -> Result<()> {
    convert::<RequestHandle>(handle.value(), "request")?.with(|request| {
        let generalized = request.downcast::<Generalized>();
        let generalized =
            generalized.ok_or_else(|| error!(Request, "the request is not generalised"))?;
        let completed = generalized.complete(runtime::device());
        if generalized.is_freed() {
            Handle::<Listed>::discard(handle);
        }
        completed
    })
}
