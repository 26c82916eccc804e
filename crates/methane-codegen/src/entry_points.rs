//! Writing the macro lines that join each exported name to its behaviour function.
//!
//! A `glue!` line, one for each function, converts the arguments, and is compiled once. An
//! `export!` line, one for each C name, only widens them, and is compiled into each library.

use std::fmt::Write;

use anyhow::Result;

use crate::behaviours::Behaviour;
use crate::calls::Direction::{In, InOut, Out};
use crate::calls::{Call, Chapter, Parameter, Width};
use crate::{NOTICE, Output};

/// One argument of a behaviour function.
enum Argument<'a> {
    /// The kind of object that the call is named after.
    Kind,
    Single(&'a Parameter),
    /// A buffer, its count and its datatype.
    Data(&'a [Parameter]),
    /// The last parameters, in which the blocking, nonblocking and persistent forms differ.
    Form(&'static str, &'a [Parameter]),
    /// Whether the call is the large-count twin.
    Large,
    /// All the parameters that the function has no use for.
    Rest,
}

pub fn generate(chapters: &[Chapter], behaviours: &[Behaviour]) -> Result<Vec<Output>> {
    let (mut modules, mut exports, mut outputs) = (String::new(), String::new(), Vec::new());
    for chapter in chapters {
        let name = &chapter.name;
        let path = format!("methane-abi/src/generated/{name}.rs");
        outputs.push(Output::new(&path, chapter_file(chapter, behaviours)?));
        writeln!(modules, "pub mod {name};")?;
        writeln!(exports, "    $crate::export_{name}!();")?;
    }
    let all = exported_macro("export_calls", &exports);
    let text = format!("//! {NOTICE}\n\npub mod constants;\n\n{modules}\n{all}");
    outputs.push(Output::new("methane-abi/src/generated/mod.rs", text));
    Ok(outputs)
}

fn chapter_file(chapter: &Chapter, behaviours: &[Behaviour]) -> Result<String> {
    let (mut glues, mut exports) = (String::new(), String::new());
    for first in &chapter.calls {
        let is_first = |behaviour: &&Behaviour| behaviour.calls[0].name == first.name;
        let Some(behaviour) = behaviours.iter().find(is_first) else {
            continue;
        };
        let name = crate::rust_name(&first.name);
        writeln!(glues, "{}", glue(&name, behaviour))?;
        for call in &behaviour.calls {
            for (symbol, width) in call.twins() {
                let rest = export(call, width, behaviour, &format!("{}::{name}", chapter.name));
                writeln!(exports, "    $crate::export!({symbol}, P{symbol}, {rest});")?;
            }
        }
    }
    let exports = exported_macro(&format!("export_{}", chapter.name), &exports);
    Ok(format!("//! {NOTICE}\n\n{glues}\n{exports}"))
}

fn exported_macro(name: &str, body: &str) -> String {
    format!("#[doc(hidden)]\n#[macro_export]\nmacro_rules! {name} {{ () => {{\n{body}}} }}\n")
}

fn glue(name: &str, behaviour: &Behaviour) -> String {
    let (call, path) = (behaviour.calls[0], &behaviour.path);
    if call.result.is_some() {
        return format!("pub use crate::calls::{path} as {name};");
    }
    let arguments = arguments_of(call, behaviour);
    let list = join(&arguments, |argument| match argument {
        Argument::Kind => "kind: Kind".to_owned(),
        Argument::Single(one) if one.is_scalar() => format!("{}: Scalar", one.name),
        Argument::Single(one) => format!("{}: Pointer", one.name),
        Argument::Data(parts) => format!("{}: RawData", parts[0].name),
        Argument::Form(..) => "form: RawForm".to_owned(),
        Argument::Large => "large: Scalar".to_owned(),
        Argument::Rest => "rest: Rest".to_owned(),
    });
    let speed = if behaviour.hot { "hot" } else { "plain" };
    format!("glue!({speed} {name}({list}) => {path});")
}

fn export(call: &Call, width: Width, behaviour: &Behaviour, glue: &str) -> String {
    let parameters = join(call.parameters_of(width), |parameter| {
        format!("{}: {}", parameter.name, parameter.foreign_type(width))
    });
    let names = |parts: &[Parameter]| join(parts, |part| part.name.clone());
    let arguments = arguments_of(call, behaviour);
    let arguments = join(&arguments, |argument| match argument {
        Argument::Kind => format!("Kind::{}", named_kind(call)),
        Argument::Single(one) if one.large_only && width == Width::Small => {
            if one.is_scalar() { "0" } else { "ABSENT" }.to_owned()
        }
        Argument::Single(one) => one.name.clone(),
        Argument::Data(parts) => format!("({})", names(parts)),
        Argument::Form(form, parts) => format!("RawForm::{form}({})", names(parts)),
        Argument::Large => (width == Width::Large).to_string(),
        Argument::Rest => "Rest".to_owned(),
    });
    let ending = match &call.result {
        Some(result) => format!("-> {}", result.foreign_type(width)),
        None if call.anytime => format!("Anytime {}", subject(call)),
        None => format!("Initialized {}", subject(call)),
    };
    format!("({parameters}) {ending} => {glue}({arguments})")
}

fn arguments_of<'a>(call: &'a Call, behaviour: &Behaviour) -> Vec<Argument<'a>> {
    let mut arguments = arguments(call, behaviour.takes_kind, behaviour.takes_form);
    arguments.extend(behaviour.takes_large.then_some(Argument::Large));
    if let Some(used) = behaviour.before_rest {
        arguments.splice(used.., [Argument::Rest]);
    }
    arguments
}

fn arguments(call: &Call, takes_kind: bool, takes_form: bool) -> Vec<Argument<'_>> {
    let mut arguments = Vec::from_iter(takes_kind.then_some(Argument::Kind));
    let (form, length) = if takes_form { form(call) } else { ("", 0) };
    let (mut rest, ending) = call.parameters.split_at(call.parameters.len() - length);
    while let [first, ..] = rest {
        let is_data = matches!(rest, [_, count, datatype, ..]
            if first.kind.name == "buffer" && count.is_scalar() && datatype.is(In, "Datatype"));
        let (parts, after) = rest.split_at(if is_data { 3 } else { 1 });
        arguments.push(if is_data {
            Argument::Data(parts)
        } else {
            Argument::Single(first)
        });
        rest = after;
    }
    arguments.extend(takes_form.then_some(Argument::Form(form, ending)));
    arguments
}

/// The constructor of a call's `RawForm`, and how many of the last parameters it takes.
fn form(call: &Call) -> (&'static str, usize) {
    let persistent = call.name.ends_with("_init");
    match &call.parameters[..] {
        [.., info, _] if persistent && info.is(In, "Info") => ("persistent_with", 2),
        _ if persistent => ("persistent", 1),
        [.., last] if last.is(Out, "Request") => ("nonblocking", 1),
        [.., last] if last.is(Out, "Status") => ("blocking_with", 1),
        _ => ("blocking", 0),
    }
}

fn named_kind(call: &Call) -> &str {
    match call.name.split('_').nth(1).unwrap_or_default() {
        "Type" => "Datatype",
        "Register" => "File",
        kind @ ("Win" | "File" | "Session") => kind,
        // The conversions of handles exist for every kind.
        kind if call.result.is_some() => kind,
        _ => "Comm",
    }
}

/// Whose error handler a call's errors go to: a variant of `Subject`, and the handle.
fn subject(call: &Call) -> String {
    let is_file_call = named_kind(call) == "File" && !call.name.ends_with("create_errhandler");
    let kinds: &[&str] = if is_file_call {
        &["File"]
    } else {
        &["Comm", "Win", "Session", "Errhandler"]
    };
    let is_subject = |parameter: &&Parameter| {
        let is = |direction, kind: &&str| parameter.is(direction, kind);
        kinds
            .iter()
            .any(|kind| is(In, kind) || (is(InOut, kind) && *kind != "Errhandler"))
    };
    match call.parameters.iter().find(is_subject) {
        Some(one) if one.direction == In => format!("{}({})", one.kind.name, one.name),
        Some(one) => format!("{}(behind({}))", one.kind.name, one.name),
        None if is_file_call => "File(0)".to_owned(),
        None if call.name.starts_with("MPI_T_") => "Tool(0)".to_owned(),
        None => "Comm(0)".to_owned(),
    }
}

pub fn skeleton(call: &Call) -> String {
    let list = join(arguments(call, false, false), |argument| match argument {
        Argument::Data([buffer, ..]) if buffer.direction == In => {
            format!("{}: Buffer", buffer.name)
        }
        Argument::Data([buffer, ..]) => format!("{}: BufferMut", buffer.name),
        Argument::Single(one) => format!("{}: {}", one.name, one.usual_type()),
        _ => String::new(),
    });
    let (name, function) = (&call.name, crate::rust_name(&call.name));
    format!("/// `{name}`.\npub fn {function}({list}) -> Result<()> {{}}")
}

pub fn join<T>(items: impl IntoIterator<Item = T>, text: impl FnMut(T) -> String) -> String {
    items.into_iter().map(text).collect::<Vec<_>>().join(", ")
}
