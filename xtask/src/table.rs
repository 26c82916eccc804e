//! Tables whose first column is text and whose others are figures.

use std::fmt;

/// It displays with its columns aligned.
pub struct Table {
    /// The headings, and then the rows.
    lines: Vec<Vec<String>>,
}

impl Table {
    pub fn new<'a>(headings: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            lines: vec![headings.into_iter().map(String::from).collect()],
        }
    }

    pub fn push(&mut self, cells: impl IntoIterator<Item = String>) {
        self.lines.push(cells.into_iter().collect());
    }

    pub fn markdown(&self) -> String {
        let line = |cells: &Vec<String>| format!("| {} |\n", cells.join(" | "));
        let rule = format!("|---|{}\n", "--:|".repeat(self.lines[0].len() - 1));
        let rows: String = self.lines[1..].iter().map(line).collect();
        line(&self.lines[0]) + &rule + &rows
    }

    fn width(&self, column: usize) -> usize {
        self.lines
            .iter()
            .map(|cells| cells[column].chars().count())
            .max()
            .unwrap_or(0)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths: Vec<_> = (0..self.lines[0].len())
            .map(|column| self.width(column))
            .collect();
        for cells in &self.lines {
            write!(f, "{:<1$}", cells[0], widths[0])?;
            for (cell, width) in cells.iter().zip(&widths).skip(1) {
                write!(f, "  {cell:>width$}")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
