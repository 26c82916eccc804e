//! The converter that every stub calls.

use std::slice;

use crate::Conversion::*;
use crate::c::{Raised, check};
use crate::conversion::{MOST, Parameter};
use crate::frame::{Cells, Frame, Reference, Word};
use crate::layout::Descriptor;
use crate::{attributes, callbacks, deferred, handles, integers, sections, sentinels, strings};

/// Any C call. Each integer or address takes one register or stack slot, and the caller clears the
/// stack, so a function with fewer or narrower parameters can be called as this.
#[rustfmt::skip]
type Function = unsafe extern "C-unwind" fn(
    Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
) -> i32;

/// Calls `function` with the `count` Fortran arguments in `given`, and stores its code in `ierror`
/// unless that is absent.
///
/// # Safety
/// The parameters are those of the function, the arguments are what the standard asks for, and
/// `lengths` has the length of each string among them.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn methane_fortran_call(
    function: Function,
    count: usize,
    parameters: *const Parameter,
    given: *const Reference,
    lengths: *const usize,
    ierror: Option<&mut i32>,
) {
    // SAFETY: the caller's promise.
    let parameters = unsafe { slice::from_raw_parts(parameters, count) };
    // SAFETY: the caller's promise.
    let given = unsafe { slice::from_raw_parts(given, count) };

    let (mut words, mut is_simple) = ([0; MOST], true);
    for ((word, parameter), &argument) in words.iter_mut().zip(parameters).zip(given) {
        match simple(parameter, argument) {
            Some(converted) => *word = converted,
            None => is_simple = false,
        }
    }
    // SAFETY: the caller's promise.
    let code = unsafe {
        if is_simple {
            invoke(function, words)
        } else {
            let cells = Cells::default();
            call_in_frame(
                function,
                Frame::new(parameters, given, words, &cells),
                lengths,
            )
        }
    };
    if let Some(ierror) = ierror {
        *ierror = code;
    }
}

/// The word for an argument that needs no memory and no sequel.
#[inline(always)]
fn simple(parameter: &Parameter, argument: Reference) -> Option<Word> {
    match parameter.conversion {
        Unchanged => Some(argument.word()),
        Integer => Some(argument.integer(true)),
        Handle => Some(handles::to_c(parameter.kind, argument.get())),
        Long => Some(argument.get()),
        Buffer => Some(sentinels::buffer(argument.word())),
        Status => Some(sentinels::status(argument.word())),
        List => Some(sentinels::list(argument.word())),
        SectionStart => Some(Descriptor::of(argument).base()),
        SectionBlocking | SectionCounted | SectionNonblocking | SectionPersistent
        | SectionPartitioned | SectionTyped | SectionContiguous => {
            let section = Descriptor::of(argument);
            section.is_contiguous().then(|| section.base())
        }
        _ => None,
    }
}

/// # Safety
/// As for [`methane_fortran_call`].
#[inline(never)]
unsafe fn call_in_frame(function: Function, mut frame: Frame, mut lengths: *const usize) -> i32 {
    let converted = (0..frame.given.len()).try_for_each(|index| {
        let mut length = 0;
        if frame.parameters[index].conversion.has_length() {
            // SAFETY: the caller's promise.
            (length, lengths) = unsafe { (lengths.read(), lengths.add(1)) };
        }
        frame.words[index] = convert(&mut frame, index, length)?;
        Ok(())
    });
    // SAFETY: the caller's promise.
    let called = converted.and_then(|()| check(unsafe { invoke(function, frame.words) }));
    let code = match called.and_then(|()| deferred::give_to_request(&mut frame)) {
        Ok(()) => 0,
        Err(Raised(code)) => code,
    };
    handles::take_back(&frame);
    frame.finish(code == 0);
    code
}

/// The word for any argument. `length` is that of a string.
fn convert(frame: &mut Frame, index: usize, length: usize) -> Result<Word, Raised> {
    let (conversion, argument) = (frame.parameters[index].conversion, frame.given[index]);
    Ok(match conversion {
        Unchanged | Integer | Handle | Long | Buffer | Status | List | SectionStart => {
            frame.words[index]
        }
        HandleVariable | NewHandle => handles::lend(frame, index),
        Handles | RootHandles | NewHandles | PeerTypes | SourceTypes | DestinationTypes => {
            handles::lend_list(frame, index)?
        }
        Callback => callbacks::marked(argument),
        SectionBlocking | SectionCounted | SectionNonblocking | SectionPersistent
        | SectionPartitioned | SectionTyped | SectionContiguous => sections::convert(frame, index)?,
        Narrow => integers::widen(frame, argument),
        NarrowList => integers::widen_list(frame, argument),
        Discarded => frame.lend(vec![0 as Word]),
        Detached => frame.lend_then(vec![0], move |address| {
            argument.set(sentinels::detached(address[0]));
        }),
        Index => integers::index(frame, argument),
        Indices => integers::indices(frame, argument, frame.given[index - 1]),
        Text | Stripped => strings::text(frame, argument, length, conversion == Stripped),
        TextOut => strings::text_out(frame, argument, length),
        Room => strings::room(frame, argument),
        Arguments | Commands | ArgumentLists => strings::for_spawn(frame, index, length)?,
        Attribute | NarrowAttribute => attributes::set(frame, conversion == NarrowAttribute),
        AttributeOut => attributes::get(frame, false),
        NarrowAttributeOut => attributes::get(frame, true),
        KeyvalState => attributes::create_keyval(frame, false),
        NarrowKeyvalState => attributes::create_keyval(frame, true),
        RequestState => callbacks::start_request(frame),
        DatarepState => callbacks::register_datarep(frame),
    })
}

/// # Safety
/// The words are the function's arguments.
#[inline(always)]
unsafe fn invoke(function: Function, words: [Word; MOST]) -> i32 {
    let [a, b, c, d, e, f, g, h, i, j, k, l, m] = words;
    // SAFETY: the caller's promise.
    unsafe { function(a, b, c, d, e, f, g, h, i, j, k, l, m) }
}
