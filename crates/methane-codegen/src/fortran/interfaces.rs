//! Writing the interfaces of the two modules.

use super::parameters::{ADDRESS, Dummy, twins_differ};
use super::{Binding, Procedure};
use crate::calls::Width;
use crate::entry_points::join;
use crate::kinds::Shape;

/// The functions are left out, since the module includes `mpif.h`.
pub fn of_mpi(procedures: &[Procedure]) -> String {
    let is_wanted = |it: &&Procedure| it.binding == Binding::Integers && it.call.result.is_none();
    let mut text = String::new();
    for procedure in procedures.iter().filter(is_wanted) {
        for name in both_names(&procedure.call.name) {
            let mut dummies = procedure.dummies();
            let first = body(&name, procedure, &dummies);
            if procedure.has_pointer_twin() {
                for dummy in dummies.iter_mut().filter(|it| it.name == "baseptr") {
                    dummy.data_type = Some("type(c_ptr)".into());
                }
                let second = body(&format!("{name}_cptr"), procedure, &dummies);
                text += &block(&name, &(first + &second));
            } else {
                text += &block("", &first);
            }
        }
    }
    text
}

pub fn of_mpi_f08(procedures: &[Procedure]) -> String {
    let mut text = String::new();
    for procedure in procedures.iter().filter(|it| it.binding == Binding::F08) {
        let mut parameters = procedure.call.parameters.iter();
        let generic = match procedure.width {
            Width::Small => procedure.call.name.clone(),
            Width::Large if twins_differ(procedure) => procedure.call.name.clone(),
            Width::Large if parameters.any(|it| it.kind.shape == Shape::Function) => {
                procedure.c_name()
            }
            Width::Large => continue,
        };
        let specific = procedure.c_name() + procedure.suffix();
        for (generic, specific) in both_names(&generic).iter().zip(both_names(&specific)) {
            text += &block(generic, &body(&specific, procedure, &procedure.dummies()));
        }
    }
    text
}

fn both_names(name: &str) -> [String; 2] {
    [name.to_owned(), format!("P{name}")]
}

fn block(generic: &str, bodies: &str) -> String {
    format!("interface {generic}\n{bodies}end interface\n\n")
}

fn body(name: &str, procedure: &Procedure, dummies: &[Dummy]) -> String {
    let (mut names, mut declarations) = (Vec::new(), String::new());
    for dummy in dummies {
        let Some(data_type) = &dummy.data_type else {
            continue;
        };
        let (name, attributes, dimensions) = (dummy.name, &dummy.attributes, dummy.dimensions);
        if dummy.is_choice() && procedure.binding == Binding::Integers {
            declarations += &format!("    !GCC$ attributes no_arg_check :: {name}\n");
        }
        declarations += &format!("    {data_type}{attributes} :: {name}{dimensions}\n");
        names.push(name);
    }
    if procedure.has_ierror() {
        names.push("ierror");
        declarations += match procedure.binding {
            Binding::Integers => "    integer :: ierror\n",
            Binding::F08 => "    integer, optional, intent(out) :: ierror\n",
        };
    }
    let opening = match procedure.call.result.as_ref().map(|kind| &*kind.name) {
        None => "subroutine",
        Some(kind) => {
            let result = if kind == "double" { "real(8)" } else { ADDRESS };
            declarations += &format!("    {result} :: {name}\n");
            "function"
        }
    };
    let names = join(names, str::to_owned);
    format!("  {opening} {name}({names})\n    import\n{declarations}  end {opening}\n")
}
