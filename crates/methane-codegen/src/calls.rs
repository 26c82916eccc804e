//! Reading the table of signatures.

use anyhow::{Context, Result};

use crate::kinds::Kind;

/// One file of the table.
pub struct Chapter {
    pub name: String,
    pub calls: Vec<Call>,
}

pub struct Call {
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub variadic: bool,
    /// What it returns, if not an error code.
    pub result: Option<Kind>,
    /// Whether it is allowed while MPI is not initialised.
    pub anytime: bool,
}

pub struct Parameter {
    pub name: String,
    pub kind: Kind,
    pub direction: Direction,
    pub array: bool,
    pub large_only: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    In,
    Out,
    InOut,
}

/// Which of a call's twins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Width {
    Small,
    Large,
}

pub fn read() -> Result<Vec<Chapter>> {
    let paths = crate::list(&crate::table().join("calls"))?;
    let chapters = paths.iter().map(|path| {
        let text = crate::read(path)?;
        let calls = crate::rows(&text).map(|row| Call::parse(row).with_context(|| row.to_owned()));
        Ok(Chapter {
            name: crate::stem(path),
            calls: calls.collect::<Result<_>>()?,
        })
    });
    chapters.collect()
}

impl Call {
    fn parse(row: &str) -> Result<Self> {
        let (name, rest) = row.split_once('(').context("no `(`")?;
        let (list, tail) = rest.split_once(')').context("no `)`")?;
        let parameters = list.split(',').map(str::trim);
        let parameters = parameters.filter(|text| !matches!(*text, "" | "..."));
        let (result, anytime) = match tail.split_whitespace().collect::<Vec<_>>()[..] {
            [] => (None, false),
            ["anytime"] => (None, true),
            ["->", kind] => (Some(Kind::parse(kind)?), true),
            _ => anyhow::bail!("unexpected `{tail}`"),
        };
        Ok(Self {
            name: name.to_owned(),
            parameters: parameters.map(Parameter::parse).collect::<Result<_>>()?,
            variadic: list.ends_with("..."),
            result,
            anytime,
        })
    }

    /// The name and width of the call, and of its twin if it has one.
    pub fn twins(&self) -> Vec<(String, Width)> {
        let mut twins = vec![(self.name.clone(), Width::Small)];
        if self
            .parameters
            .iter()
            .any(|parameter| parameter.kind.widens())
        {
            twins.push((format!("{}_c", self.name), Width::Large));
        }
        twins
    }

    pub fn parameters_of(&self, width: Width) -> impl Iterator<Item = &Parameter> {
        let parameters = self.parameters.iter();
        parameters.filter(move |parameter| width == Width::Large || !parameter.large_only)
    }
}

impl Parameter {
    fn parse(text: &str) -> Result<Self> {
        let (name, rest) = text.split_once(':').context("a parameter has no `:`")?;
        let words: Vec<_> = rest.split_whitespace().collect();
        let (kind, modifiers) = words.split_last().context("a parameter has no kind")?;
        let direction = match modifiers.strip_prefix(&["large"]).unwrap_or(modifiers) {
            [] => Direction::In,
            ["out"] => Direction::Out,
            ["inout"] => Direction::InOut,
            other => anyhow::bail!("unexpected {other:?}"),
        };
        Ok(Self {
            name: name.to_owned(),
            kind: Kind::parse(kind.trim_matches(['[', ']']))?,
            direction,
            array: kind.starts_with('['),
            large_only: modifiers.contains(&"large"),
        })
    }

    /// Whether it is one value, passed by value.
    pub fn is_scalar(&self) -> bool {
        self.direction == Direction::In && !self.array && self.kind.is_scalar()
    }

    /// Whether it is one handle or status of the named type, in this direction.
    pub fn is(&self, direction: Direction, name: &str) -> bool {
        self.direction == direction && !self.array && self.kind.name == name
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_has_every_c_name_of_the_standard() {
        let chapters = super::read().unwrap();
        let calls = chapters.iter().flat_map(|chapter| &chapter.calls);
        let standard = calls.filter(|call| call.name.starts_with("MPI_"));
        let removed = 10;
        assert_eq!(standard.flat_map(super::Call::twins).count(), 690 + removed);
    }
}
