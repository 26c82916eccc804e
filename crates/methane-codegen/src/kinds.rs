//! What each kind of parameter is in C and in Rust.

use anyhow::{Result, bail};

use crate::calls::{Direction, Parameter, Width};

pub struct Kind {
    pub name: String,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// A number, with its C type in each twin.
    Number(&'static str, &'static str),
    Handle,
    Status,
    Function,
    /// Memory or text: the C declarator around `{}`, and whether `const` marks an input.
    Memory(&'static str, bool),
}

/// The handles that are `int` in MPICH's ABI. The others are pointers everywhere.
pub const NARROW_HANDLES: [&str; 10] = [
    "Comm",
    "Datatype",
    "Errhandler",
    "Group",
    "Info",
    "Message",
    "Op",
    "Request",
    "Session",
    "Win",
];

impl Kind {
    pub fn parse(name: &str) -> Result<Self> {
        let fixed = |c_type| Shape::Number(c_type, c_type);
        let shape = match name {
            "int" | "logical" | "rank" | "tag" | "keyval" | "weight" => fixed("int"),
            "double" => fixed("double"),
            "Aint" => fixed("MPI_Aint"),
            "Count" => fixed("MPI_Count"),
            "Fint" => fixed("MPI_Fint"),
            "Offset" => fixed("MPI_Offset"),
            "T_cb_safety" => fixed("MPI_T_cb_safety"),
            "T_source_order" => fixed("MPI_T_source_order"),
            "count" => Shape::Number("int", "MPI_Count"),
            "displacement" => Shape::Number("int", "MPI_Aint"),
            "extent" => Shape::Number("MPI_Aint", "MPI_Count"),
            "buffer" => Shape::Memory("void *{}", true),
            "pointer" => Shape::Memory("void *{}", false),
            "string" => Shape::Memory("char *{}", true),
            "strings" => Shape::Memory("char *{}[]", false),
            "string_lists" => Shape::Memory("char **{}[]", false),
            "arguments" => Shape::Memory("char ***{}", false),
            "ranges" => Shape::Memory("int {}[][3]", false),
            "Status" | "F08_status" => Shape::Status,
            _ if name.ends_with("_function") => Shape::Function,
            _ if name == "File" || name.starts_with("T_") => Shape::Handle,
            _ if NARROW_HANDLES.contains(&name) => Shape::Handle,
            _ => bail!("`{name}` is not a kind"),
        };
        let name = name.to_owned();
        Ok(Self { name, shape })
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self.shape, Shape::Number(..) | Shape::Handle)
    }

    /// Whether the large-count twin has another type for it.
    pub fn widens(&self) -> bool {
        matches!(self.shape, Shape::Number(small, large) if small != large)
            || matches!(&*self.name, "User_function" | "Datarep_conversion_function")
    }

    /// The C type of one value.
    pub fn c_type(&self, width: Width) -> String {
        match (self.shape, width) {
            (Shape::Number(c_type, _), Width::Small) | (Shape::Number(_, c_type), Width::Large) => {
                c_type.to_owned()
            }
            (_, Width::Large) if self.widens() => format!("MPI_{}_c", self.name),
            _ => format!("MPI_{}", self.name),
        }
    }

    /// The Rust type that C passes one scalar as. Each library defines `Handle`.
    pub fn foreign_type(&self, width: Width) -> &'static str {
        match (self.shape, &*self.c_type(width)) {
            (Shape::Handle, _) if NARROW_HANDLES.contains(&&*self.name) => "Handle",
            (Shape::Handle, _) | (_, "MPI_Aint" | "MPI_Count" | "MPI_Offset") => "i64",
            (_, "double") => "f64",
            _ => "i32",
        }
    }
}

impl Parameter {
    /// Its declaration in a C prototype.
    pub fn c_declaration(&self, width: Width) -> String {
        let (name, c_type) = (&self.name, self.kind.c_type(width));
        let constant = if self.direction == Direction::In {
            "const "
        } else {
            ""
        };
        match self.kind.shape {
            Shape::Memory(form, true) => format!("{constant}{}", form.replace("{}", name)),
            Shape::Memory(form, false) => form.replace("{}", name),
            Shape::Function => format!("{c_type} *{name}"),
            _ if self.is_scalar() => format!("{c_type} {name}"),
            // GCC warns when a sentinel such as `MPI_STATUSES_IGNORE` is passed for an array.
            _ if self.array && !matches!(&*self.kind.name, "Status" | "weight") => {
                format!("{constant}{c_type} {name}[]")
            }
            _ => format!("{constant}{c_type} *{name}"),
        }
    }

    /// Its type in an exported function.
    pub fn foreign_type(&self, width: Width) -> String {
        match self.kind.shape {
            _ if self.is_scalar() => self.kind.foreign_type(width).to_owned(),
            _ if self.kind.is_scalar() => format!("*mut {}", self.kind.foreign_type(width)),
            _ if self.kind.widens() && width == Width::Large => "LargeFunction".to_owned(),
            _ => "Void".to_owned(),
        }
    }

    /// The type that a behaviour function usually takes it as.
    pub fn usual_type(&self) -> String {
        let object = match &*self.kind.name {
            "Datatype" => "Type",
            "Op" => "Operation",
            "Info" => "InfoObject",
            other => other,
        };
        let input = self.direction == Direction::In;
        let usual = match (self.kind.shape, &*self.kind.name) {
            (Shape::Status, _) if self.array => "Statuses",
            (Shape::Status, _) if self.direction == Direction::Out => "StatusOut",
            (Shape::Status, _) => "StatusRef",
            _ if self.array => "Array",
            (Shape::Function, _) => "Callback",
            (_, "string") if input => "String",
            (_, "string") => "Text",
            (_, "pointer") if !input => "OutAddress",
            (Shape::Memory(..), _) => "Address",
            (_, "Info") if input => "Info",
            (Shape::Handle, _) => {
                return match self.direction {
                    Direction::In => format!("&{object}"),
                    Direction::Out => format!("New<{object}>"),
                    Direction::InOut => format!("Owned<{object}>"),
                };
            }
            _ if !input => "Out",
            (_, "count" | "Count") => "Count",
            (_, "logical") => "bool",
            (_, "rank") => "Rank",
            (_, "tag") => "Tag",
            _ if self.kind.foreign_type(Width::Large) == "i64" => "i64",
            _ => "i32",
        };
        usual.to_owned()
    }
}
