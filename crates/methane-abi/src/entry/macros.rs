//! The macros that the generated lines expand.

/// Makes a crate an MPI library with these constants and this type of handle.
#[macro_export]
macro_rules! library {
    ($constants:path, handle = $handle:ty) => {
        #[unsafe(no_mangle)]
        fn methane_abi_constants() -> &'static $crate::Abi {
            &$constants
        }

        $crate::export!(methane_for_each_run = $crate::runs::for_each_run);
        $crate::export!(methane_stage_request = $crate::staging::stage_request);

        mod exports {
            use $crate::entry::*;

            type Handle = $handle;

            $crate::export_calls!();
        }
    };
}

/// Exports one call: the `PMPI_` function, which widens its arguments and passes them on, and the
/// `MPI_` name, which jumps to it and which a profiling library may override.
#[doc(hidden)]
#[macro_export]
macro_rules! export {
    ($name:ident, $profiled:ident, ($($parameter:ident: $type:ty),*) $when:ident
     $subject:ident($handle:expr) => $chapter:ident::$glue:ident($($argument:expr),*)) => {
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $profiled($($parameter: $type),*) -> i32 {
            const CALL: Call = Call::new(stringify!($name), When::$when, Subject::$subject);
            // SAFETY: the caller passes what the standard asks for.
            unsafe { $crate::generated::$chapter::$glue(&CALL, $handle.into(), $($argument.into()),*) }
        }
        $crate::export!($name = $profiled);
    };
    ($name:ident, $profiled:ident, ($($parameter:ident: $type:ty),*) -> $result:ty
     => $chapter:ident::$function:ident($($argument:expr),*)) => {
        #[unsafe(no_mangle)]
        extern "C" fn $profiled($($parameter: $type),*) -> $result {
            $crate::generated::$chapter::$function($($argument.into()),*) as $result
        }
        $crate::export!($name = $profiled);
    };
    ($name:ident = $profiled:path) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name() {
            ::core::arch::naked_asm!($crate::jump!(), sym $profiled)
        }
    };
}

#[cfg(target_arch = "x86_64")]
#[doc(hidden)]
#[macro_export]
macro_rules! jump {
    () => {
        "jmp {}"
    };
}

#[cfg(target_arch = "aarch64")]
#[doc(hidden)]
#[macro_export]
macro_rules! jump {
    () => {
        "b {}"
    };
}

/// Defines the function that an exported name calls. A hot one is compiled into its callers, and
/// falls back on the plain one if it cannot enter at once.
macro_rules! glue {
    (plain $name:ident($($argument:ident: $raw:ident),*) => $($path:ident)::+) => {
        /// # Safety
        /// The arguments are what the standard asks for.
        #[inline(never)]
        #[allow(clippy::too_many_arguments)]
        pub unsafe fn $name(
            call: &'static crate::entry::Call,
            subject: i64,
            $($argument: crate::entry::$raw),*
        ) -> i32 {
            call.run(subject, &mut || {
                $(measure!($raw $argument);)*
                convert_and_call!($($path)::+($($argument),*))
            })
        }
    };
    (hot $name:ident($($argument:ident: $raw:ident),*) => $($path:ident)::+) => {
        /// # Safety
        /// The arguments are what the standard asks for.
        #[inline(always)]
        #[allow(clippy::too_many_arguments)]
        pub unsafe fn $name(
            call: &'static crate::entry::Call,
            subject: i64,
            $($argument: crate::entry::$raw),*
        ) -> i32 {
            glue!(plain plain($($argument: $raw),*) => $($path)::+);
            let Some(_stay) = crate::entry::callers::Stay::at_once() else {
                std::hint::cold_path();
                // SAFETY: the caller's promise.
                return unsafe { plain(call, subject, $($argument),*) };
            };
            call.run_hot(subject, #[inline(always)] || convert_and_call!($($path)::+($($argument),*)))
        }
    };
}

/// Shows an argument to the observer, if it is a buffer.
macro_rules! measure {
    (RawData $argument:ident) => {
        crate::entry::measure($argument)
    };
    ($other:ident $argument:ident) => {};
}

/// Converts each argument to the type that the behaviour function asks for, and calls it.
macro_rules! convert_and_call {
    ($($path:ident)::+($($argument:ident),*)) => {
        crate::calls::$($path)::+($(
            // SAFETY: the caller of the glue vouches for the argument.
            unsafe { crate::arguments::Argument::convert($argument, stringify!($argument)) }?
        ),*)
    };
}
