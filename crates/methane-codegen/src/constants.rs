//! Reading the table of constants, and writing it as Rust.

use anyhow::{Context, Result, ensure};

use crate::{NOTICE, Output};

pub struct Constants {
    /// The ABI of each column of values.
    pub abis: Vec<String>,
    pub rows: Vec<Constant>,
}

pub struct Constant {
    pub name: String,
    pub c_type: String,
    values: Vec<String>,
}

pub enum Value<'a> {
    Missing,
    Number(&'a str),
    /// The number that an exported variable holds.
    Variable(&'a str),
    /// The address of an exported function.
    Function(&'a str),
    /// The address of an exported object, and the handle's value in Fortran.
    Object(&'a str, &'a str),
}

pub fn read() -> Result<Constants> {
    let text = crate::read(&crate::table().join("constants.txt"))?;
    let words = |row: &str| Vec::from_iter(row.split_whitespace().map(str::to_owned));
    let mut rows = crate::rows(&text).map(words);
    let heading = rows.next().context("the table of constants is empty")?;
    let rows = rows.map(|row| {
        ensure!(
            row.len() == heading.len(),
            "{row:?} does not fit {heading:?}"
        );
        Ok(Constant {
            name: row[0].clone(),
            c_type: row[1].replacen('*', " *", 1),
            values: row[2..].to_vec(),
        })
    });
    Ok(Constants {
        rows: rows.collect::<Result<_>>()?,
        abis: heading[2..].to_vec(),
    })
}

impl Constant {
    pub fn value(&self, column: usize) -> Value<'_> {
        let value = &*self.values[column];
        if let Some((symbol, integer)) = value.strip_prefix('&').and_then(|it| it.split_once('=')) {
            return Value::Object(symbol, integer);
        }
        match value.strip_prefix("extern:") {
            Some(number) => Value::Variable(number),
            None if value == "-" => Value::Missing,
            None if value.starts_with(char::is_alphabetic) => Value::Function(value),
            None => Value::Number(value),
        }
    }

    /// Whether Rust finds it by its C name, as a variant of an enum does, rather than in a field.
    fn is_listed(&self) -> bool {
        let is_object = matches!(&*self.c_type, "MPI_Datatype" | "MPI_Op");
        let is_class = crate::rust_name(&self.name).starts_with("err_");
        (is_object || is_class) && !self.name.ends_with("_NULL") && self.name != "MPI_ERR_LASTCODE"
    }

    fn rust_type(&self) -> &'static str {
        match &*self.c_type {
            "int" if !self.is_listed() => "i32",
            "MPI_Offset" => "i64",
            _ => "Raw",
        }
    }

    fn rust_value(&self, column: usize) -> String {
        match (self.value(column), self.rust_type()) {
            (Value::Missing, "Raw") => "Raw::new(-1)".to_owned(),
            (Value::Missing, _) => "-1".to_owned(),
            (Value::Function(name), _) => format!("Raw::at(crate::{name} as _)"),
            (Value::Object(symbol, _), _) => format!("Raw::at((&raw const {symbol}).cast())"),
            (Value::Number(number) | Value::Variable(number), "Raw") => {
                format!("Raw::from_bits({number})")
            }
            (Value::Number(number) | Value::Variable(number), _) => number.to_owned(),
        }
    }
}

impl Constants {
    /// The structure that holds one ABI's values.
    pub fn declarations(&self) -> Output {
        let fields = self.rows.iter().filter(|row| !row.is_listed()).map(|row| {
            let (field, rust_type) = (crate::rust_name(&row.name), row.rust_type());
            format!("    {} {field}: {rust_type},\n", row.name)
        });
        let text = format!(
            "//! {NOTICE}\n\nconstants! {{\n{}}}\n",
            String::from_iter(fields)
        );
        Output::new("methane-abi/src/generated/constants.rs", text)
    }

    /// One ABI's values, and its exported variables, some of which the Fortran library writes.
    pub fn definitions(&self, column: usize) -> Output {
        let (mut fields, mut listed, mut variables) = (String::new(), String::new(), String::new());
        for row in &self.rows {
            let (name, value) = (&row.name, row.rust_value(column));
            let field = crate::rust_name(name);
            if !row.is_listed() {
                fields += &format!("    {field}: {value},\n");
            } else if !matches!(row.value(column), Value::Missing) {
                listed += &format!("        (\"{name}\", {value}),\n");
            }
            if let Value::Variable(_) = row.value(column) {
                variables +=
                    &format!("\n#[unsafe(no_mangle)]\nstatic mut {name}: Raw = {value};\n");
            }
        }
        let objects = match self.objects(column) {
            lines if lines.is_empty() => "&[]",
            lines => {
                variables += &format!("\nobjects! {{\n{lines}}}\n");
                "OBJECTS"
            }
        };
        let text = format!(
            "//! {NOTICE}\n\nuse methane_abi::{{Abi, Raw}};\n\n\
             pub const ABI: Abi = Abi {{\n{fields}    listed: &[\n{listed}    ],\n    \
             objects: {objects},\n}};\n{variables}"
        );
        Output::new(
            &format!("libmpi-{}/src/generated.rs", self.abis[column]),
            text,
        )
    }

    /// The list of the handles that are addresses. The library's `objects!` defines the symbols.
    fn objects(&self, column: usize) -> String {
        let mut lines = Vec::new();
        for row in &self.rows {
            if let Value::Object(symbol, integer) = row.value(column) {
                let kind = row.c_type.trim_start_matches("MPI_");
                let line = format!("    {kind} {symbol} = {integer},\n");
                lines.extend((!lines.contains(&line)).then_some(line));
            }
        }
        String::from_iter(lines)
    }
}
