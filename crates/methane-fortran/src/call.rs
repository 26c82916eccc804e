//! The converter that every stub calls.

use std::slice;

use crate::Conversion::{self, *};
use crate::c::Raised;
use crate::conversion::MOST;
use crate::frame::{Frame, Reference, Word};
use crate::layout::Descriptor;
use crate::{attributes, callbacks, deferred, integers, sections, sentinels, strings};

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
/// The conversions are those of the function, the arguments are what the standard asks for, and
/// `lengths` has the length of each string among them.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn methane_fortran_call(
    function: Function,
    count: usize,
    conversions: *const Conversion,
    given: *const Reference,
    lengths: *const usize,
    ierror: Option<&mut i32>,
) {
    // SAFETY: the caller's promise.
    let conversions = unsafe { slice::from_raw_parts(conversions, count) };
    // SAFETY: the caller's promise.
    let given = unsafe { slice::from_raw_parts(given, count) };

    let (mut words, mut is_simple) = ([0; MOST], true);
    for ((word, &conversion), &argument) in words.iter_mut().zip(conversions).zip(given) {
        match simple(conversion, argument) {
            Some(converted) => *word = converted,
            None => is_simple = false,
        }
    }
    // SAFETY: the caller's promise.
    let code = unsafe {
        if is_simple {
            invoke(function, words)
        } else {
            call_in_frame(function, Frame::new(conversions, given, words), lengths)
        }
    };
    if let Some(ierror) = ierror {
        *ierror = code;
    }
}

/// The word for an argument that needs no memory and no sequel.
#[inline(always)]
fn simple(conversion: Conversion, argument: Reference) -> Option<Word> {
    match conversion {
        Unchanged => Some(argument.word()),
        Integer | Comm | Win | File => Some(argument.integer(true)),
        Long => Some(argument.get()),
        Buffer => Some(sentinels::buffer(argument.word())),
        Status => Some(sentinels::status(argument.word())),
        List => Some(sentinels::list(argument.word())),
        Request | Requests => deferred::is_empty().then(|| argument.word()),
        SectionStart => Some(Descriptor::of(argument).base()),
        SectionRead | SectionWritten | SectionReadLater | SectionWrittenLater | SectionTyped
        | SectionContiguous => {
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
        if frame.conversions[index].has_length() {
            // SAFETY: the caller's promise.
            (length, lengths) = unsafe { (lengths.read(), lengths.add(1)) };
        }
        frame.words[index] = convert(&mut frame, index, length)?;
        Ok(())
    });
    let code = match converted {
        // SAFETY: the caller's promise.
        Ok(()) => unsafe { invoke(function, frame.words) },
        Err(Raised(code)) => code,
    };
    frame.finish(code == 0);
    code
}

/// The word for any argument. `length` is that of a string.
fn convert(frame: &mut Frame, index: usize, length: usize) -> Result<Word, Raised> {
    let (conversion, argument) = (frame.conversions[index], frame.given[index]);
    Ok(match conversion {
        Unchanged | Integer | Comm | Win | File | Long | Buffer | Status | List | SectionStart => {
            frame.words[index]
        }
        Request => deferred::watch(frame, argument, 1),
        Requests => deferred::watch(frame, argument, frame.count()),
        SectionRead | SectionWritten | SectionReadLater | SectionWrittenLater | SectionTyped
        | SectionContiguous => sections::convert(frame, index)?,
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
