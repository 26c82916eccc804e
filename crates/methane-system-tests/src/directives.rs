//! The comment lines with which a C test says how it is to be run.

/// How to run a C test: once for each rank count in each environment.
#[derive(Debug, PartialEq, Eq)]
pub struct Directives {
    /// From `// ranks: 1 2 5`.
    pub ranks: Vec<usize>,
    /// The empty environment, then one for each `// env: NAME=VALUE NAME=VALUE`.
    pub environments: Vec<Vec<(String, String)>>,
}

impl Directives {
    /// Reads the directives in a test's source.
    pub fn parse(source: &str) -> Result<Self, String> {
        let mut directives = Self {
            ranks: Vec::new(),
            environments: vec![Vec::new()],
        };
        for line in source.lines() {
            if let Some(counts) = line.strip_prefix("// ranks:") {
                for count in counts.split_whitespace() {
                    let parsed = count
                        .parse()
                        .map_err(|_| format!("`{count}` is no rank count"));
                    directives.ranks.push(parsed?);
                }
            } else if let Some(variables) = line.strip_prefix("// env:") {
                let variables = variables.split_whitespace().map(variable);
                directives
                    .environments
                    .push(variables.collect::<Result<_, _>>()?);
            }
        }
        if directives.ranks.is_empty() {
            return Err("it needs a line such as `// ranks: 2 5`".into());
        }
        Ok(directives)
    }
}

fn variable(text: &str) -> Result<(String, String), String> {
    let (name, value) = text
        .split_once('=')
        .ok_or(format!("`{text}` is not NAME=VALUE"))?;
    Ok((name.into(), value.into()))
}
