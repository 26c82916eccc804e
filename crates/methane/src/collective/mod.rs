//! Collectives. Each is one row of a table, from which its four forms are made.

mod allocating;
mod neighbourhood;
mod reductions;
mod regular;
mod varying;

use methane_mpir::coll::Call;

use crate::request::Started;
use crate::{Comm, Result};

/// Defines the blocking, owned, persistent and scoped forms of collectives.
///
/// A row gives three names, generics, the buffers, and the other arguments. Then come statements
/// and a description of the call, in which each buffer is a `&mut` and the given name is the `Comm`.
macro_rules! collectives {
    ($(#[$heading:meta])* |$comm:ident| $(
        $(#[$doc:meta])*
        fn $name:ident, $start:ident, $init:ident [$($generics:tt)*]
            ($($buffer:ident: $Buffer:ident),* $(; $($argument:ident: $type:ty),*)?)
            { $(let $local:pat = $value:expr;)* } => $call:expr;
    )*) => {
        $(#[$heading])*
        #[allow(unused_parens, reason = "a tuple of one buffer is that buffer")]
        impl $crate::Comm {$(
            $(#[$doc])*
            #[inline]
            pub fn $name<$($generics)*>(
                &self, $(mut $buffer: $Buffer,)* $($($argument: $type),*)?
            ) -> $crate::Result<()> {
                $crate::watch::call!("Comm::", $name);
                let $comm = self;
                $(let $buffer = &mut $buffer;)*
                $(let $local = $value;)*
                $comm.perform($call)
            }

            #[doc = concat!("Starts [`", stringify!($name), "`](Self::", stringify!($name), ").")]
            pub fn $start<$($generics)*>(
                &self, $($buffer: $Buffer,)* $($($argument: $type),*)?
            ) -> $crate::Result<$crate::Request<($($Buffer),*)>>
            where
                $($Buffer: Send + 'static,)*
            {
                $crate::watch::call!("Comm::", $start);
                let $comm = self;
                let kind = $crate::request::Kind::Task;
                $crate::Request::start(($($buffer),*), kind, None, |($($buffer),*)| {
                    $(let $local = $value;)*
                    let call = $call;
                    // SAFETY: the request keeps the buffers.
                    unsafe { $comm.start(call) }
                })
            }

            #[doc = concat!("A persistent [`", stringify!($name), "`](Self::", stringify!($name), ").")]
            pub fn $init<$($generics)*>(
                &self, $($buffer: $Buffer,)* $($($argument: $type),*)?
            ) -> $crate::Result<$crate::Persistent<($($Buffer),*)>>
            where
                $($Buffer: $crate::Owned,)*
            {
                $crate::watch::call!("Comm::", $init);
                let $comm = self;
                let kind = $crate::request::Kind::Task;
                $crate::Persistent::init(($($buffer),*), kind, |($($buffer),*)| {
                    $(let $local = $value;)*
                    let (comm, call) = ($comm.live()?, $call);
                    // SAFETY: the request keeps the buffers.
                    unsafe { comm.init(call) }
                })
            }
        )*}

        #[allow(unused_parens, reason = "a tuple of one buffer is that buffer")]
        impl<'s> $crate::Scope<'s, '_> {$(
            #[doc = concat!("Starts [`Comm::", stringify!($name), "`](crate::Comm::", stringify!($name), ").")]
            pub fn $start<$($generics)*>(
                self, $($buffer: $Buffer,)* $($($argument: $type),*)?
            ) -> $crate::Result<$crate::Scoped<'s, ($($Buffer),*)>>
            where
                $($Buffer: 's,)*
            {
                $crate::watch::call!("Comm::", $start);
                let $comm = self.comm;
                self.start(($($buffer),*), None, |($($buffer),*)| {
                    $(let $local = $value;)*
                    let call = $call;
                    // SAFETY: the scope keeps the buffers.
                    unsafe { $comm.start(call) }
                })
            }
        )*}
    };
}

use collectives;

// Out of line, so that an algorithm is compiled once and not for each type and place of call.
impl Comm {
    #[inline(never)]
    fn perform(&self, call: impl Call) -> Result<()> {
        self.live()?.perform(call)
    }

    /// # Safety
    /// The memory of the call's buffers stays valid until the request is over.
    #[inline(never)]
    unsafe fn start<C: Call<Kept: Call>>(&self, call: C) -> Result<Started> {
        // SAFETY: the caller's promise.
        unsafe { self.live()?.start(call) }
    }

    /// Whether this rank is `root`.
    fn is_root(&self, root: crate::Root) -> bool {
        root.is_here(self.rank(), self.is_inter())
    }
}
