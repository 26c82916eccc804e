//! The compiler wrappers, which answer the questions of both MPICH's and Open MPI's.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};

use crate::prefix::Prefix;
use crate::{VERSION, conclude, print};

/// What one wrapper needs to know of its language.
pub struct Language {
    wrapper: &'static str,
    compiler: &'static str,
    /// Options that name another compiler.
    options: &'static [&'static str],
    /// Variables that do, of which the first that is set counts.
    variables: &'static [&'static str],
    /// The library of the language's own bindings, under MPICH's ABI.
    bindings: Option<&'static str>,
}

/// `mpicc`.
pub const C: Language = Language {
    wrapper: "mpicc",
    compiler: "cc",
    options: &["-cc="],
    variables: &["MPICH_CC", "OMPI_CC"],
    bindings: None,
};

/// `mpicxx`.
pub const CXX: Language = Language {
    wrapper: "mpicxx",
    compiler: "c++",
    options: &["-cxx=", "-CC="],
    variables: &["MPICH_CXX", "OMPI_CXX"],
    bindings: None,
};

/// `mpifort`.
pub const FORTRAN: Language = Language {
    wrapper: "mpifort",
    compiler: "gfortran",
    options: &["-fc=", "-f90=", "-f77="],
    variables: &["MPICH_FC", "OMPI_FC"],
    bindings: Some("mpifort"),
};

/// With any of these the compiler does not link.
const NO_LINKING: [&str; 6] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];

/// A wrapper's command line, with its own options taken out.
#[derive(Default)]
struct Request {
    compiler: Option<String>,
    is_standard_abi: bool,
    /// What to print instead of compiling: a word that may follow `--showme:`.
    question: Option<String>,
    arguments: Vec<OsString>,
}

impl Language {
    /// Runs the wrapper on this process's arguments.
    pub fn main(&self) -> ExitCode {
        conclude(self.wrapper, self.run(std::env::args_os()))
    }

    fn run(&self, words: impl Iterator<Item = OsString>) -> Result<u8> {
        let request = self.parse(words);
        if request.is_standard_abi && self.bindings.is_some() {
            bail!("the Fortran bindings are built only for MPICH's ABI, so leave out -mpi-abi");
        }
        let flags = Flags::new(self, &Prefix::find()?, request.is_standard_abi);
        let compiler = self.compiler(&request)?;
        if let Some(question) = &request.question {
            return print(&answer(question, compiler, &request.arguments, flags)?);
        }
        // Given only options, such as -v, a compiler would take a library as something to link.
        let is_input = |word: &OsString| word == "-" || !word.to_string_lossy().starts_with('-');
        let is_library = |word: &OsString| word.to_string_lossy().starts_with("-l");
        let has_input = request
            .arguments
            .iter()
            .any(|it| is_input(it) || is_library(it));
        let words = flags.command(compiler, &request.arguments, has_input);
        let error = Command::new(&words[0]).args(&words[1..]).exec();
        let (compiler, variable) = (words[0].display(), self.variables[0]);
        bail!("cannot run {compiler}: {error}; {variable} can name another compiler")
    }

    fn parse(&self, mut words: impl Iterator<Item = OsString>) -> Request {
        let mut request = Request {
            is_standard_abi: words
                .next()
                .is_some_and(|it| it.to_string_lossy().ends_with("_abi")),
            ..Request::default()
        };
        for word in words {
            let text = word.to_str().unwrap_or_default();
            let compiler = self.options.iter().find_map(|it| text.strip_prefix(it));
            let option = text.strip_prefix("--").or(text.strip_prefix('-'));
            match option.unwrap_or_default() {
                _ if compiler.is_some() => request.compiler = compiler.map(str::to_owned),
                "mpi-abi" | "mpi_abi" => request.is_standard_abi = true,
                "show" | "showme" | "link-info" | "link_info" => {
                    request.question = Some("all".into())
                }
                "compile-info" | "compile_info" => request.question = Some("compile-info".into()),
                "show-compile-info" => request.question = Some("compile".into()),
                "show-link-info" => request.question = Some("link".into()),
                option => match option.strip_prefix("showme:") {
                    Some(question) => request.question = Some(question.into()),
                    None => request.arguments.push(word),
                },
            }
        }
        request
    }

    /// The compiler's command, which may be several words, as in `ccache gcc`.
    fn compiler(&self, request: &Request) -> Result<Vec<OsString>> {
        let variables = self
            .variables
            .iter()
            .filter_map(|it| std::env::var(it).ok());
        let mut choices = request.compiler.clone().into_iter().chain(variables);
        let command = choices.find(|it| !it.trim().is_empty());
        let command = command.as_deref().unwrap_or(self.compiler);
        let words = shlex::split(command).filter(|words| !words.is_empty());
        let words = words.with_context(|| format!("{command:?} is not a command"))?;
        Ok(words.into_iter().map(OsString::from).collect())
    }
}

/// What a compiler must be told to use the installation.
struct Flags {
    include: OsString,
    lib: OsString,
    libraries: Vec<&'static str>,
}

impl Flags {
    fn new(language: &Language, prefix: &Prefix, is_standard_abi: bool) -> Self {
        let is_installed = |name: &&str| prefix.lib.join(format!("lib{name}.so")).exists();
        let (include, libraries) = if is_standard_abi {
            (prefix.include.join("mpi_abi"), vec!["mpi_abi"])
        } else {
            let bindings = language.bindings.into_iter().filter(is_installed);
            (prefix.include.clone(), bindings.chain(["mpi"]).collect())
        };
        Self {
            include: include.into(),
            lib: prefix.lib.clone().into(),
            libraries,
        }
    }

    fn compile(&self) -> Vec<OsString> {
        vec![joined("-I", &self.include)]
    }

    fn link(&self) -> Vec<OsString> {
        let mut flags = vec![joined("-L", &self.lib)];
        // -Wl, would split the path at a comma.
        if self.lib.as_encoded_bytes().contains(&b',') {
            flags.extend(["-Xlinker".into(), joined("-rpath=", &self.lib)]);
        } else {
            flags.push(joined("-Wl,-rpath,", &self.lib));
        }
        flags.extend(self.libraries.iter().map(|name| joined("-l", name)));
        flags
    }

    /// The whole command. Our directories come first, ahead of any that hold another MPI.
    fn command(
        &self,
        compiler: Vec<OsString>,
        arguments: &[OsString],
        may_link: bool,
    ) -> Vec<OsString> {
        let links = may_link
            && !arguments
                .iter()
                .any(|word| NO_LINKING.iter().any(|it| word == it));
        let mut paths = if links { self.link() } else { Vec::new() };
        let libraries = paths.split_off(paths.len().saturating_sub(self.libraries.len()));
        [
            compiler,
            self.compile(),
            paths,
            arguments.to_vec(),
            libraries,
        ]
        .concat()
    }
}

fn joined(option: &str, value: impl AsRef<Path>) -> OsString {
    OsString::from_iter([option.as_ref(), value.as_ref().as_os_str()])
}

fn answer(
    question: &str,
    compiler: Vec<OsString>,
    arguments: &[OsString],
    flags: Flags,
) -> Result<String> {
    let words = match question {
        "all" => flags.command(compiler, arguments, true),
        "compile-info" => flags.command(compiler, arguments, false),
        "command" => compiler,
        "compile" => flags.compile(),
        "link" => flags.link(),
        "incdirs" => vec![flags.include],
        "libdirs" => vec![flags.lib],
        "libs" => flags.libraries.iter().map(OsString::from).collect(),
        "version" => return Ok(format!("Methane {VERSION}")),
        _ => bail!(
            "--showme: takes command, compile, link, incdirs, libdirs, libs or version, not {question:?}"
        ),
    };
    let words: Vec<_> = words
        .iter()
        .map(|it| quoted(&it.to_string_lossy()))
        .collect();
    Ok(words.join(" "))
}

/// Quotes `word` for a shell in the one way that CMake reads too: `-I"/a path"`.
fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "+,-./:=@_%".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    let option = ["-I", "-L", "-Wl,-rpath,"]
        .into_iter()
        .find(|it| word.starts_with(it));
    let (option, value) = word.split_at(option.map_or(0, str::len));
    let escaped = value
        .chars()
        .flat_map(|c| "\"$\\`".contains(c).then_some('\\').into_iter().chain([c]));
    format!("{option}\"{}\"", String::from_iter(escaped))
}
