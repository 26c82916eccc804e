//! Builds the Fortran tests of MPICH's suite, some of which have parts in C.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::build::{Builder, variable};
use crate::process::Run;
use crate::{linking, workspace};

pub const DIRECTORIES: &str = "f77 f90 f08 errors/f77 errors/f90";

/// What the suite's `configure` finds for gfortran.
const FLAGS: [&str; 4] = [
    "-w",
    "-fallow-argument-mismatch",
    "-fcray-pointer",
    "-DF77_NAME_LOWER_USCORE",
];
const WIDE_INTEGERS: [&str; 2] = ["@F77_MPI_ADDRESS@", "@F77_MPI_OFFSET@"];

/// The templates of the I/O tests, and the scripts that turn those of f77 into those of f90.
const HARNESS: [&str; 2] = ["ioharness.defn", "ioharness.tlt"];
const FREE_FORM: [&str; 2] = [
    r#"s/f\.f"/f90.f90"/; s/include.*iooffset.*/integer(MPI_OFFSET_KIND) offset/"#,
    "s/include.*mpif.*/use mpi/; s/fheader/f90header/; s/^C/!/; /implicit *none/d",
];

/// The suite's name for the binding that a directory tests, if it is a Fortran one.
pub fn binding(directory: &str) -> Option<&str> {
    let mut parts = directory.split('/');
    parts.find(|part| ["f77", "f90", "f08"].contains(part))
}

impl Builder {
    /// Links `program` of the suite's `directory`, which tests `binding`, as `output`.
    pub fn build_fortran(
        &self,
        binding: &str,
        directory: &str,
        program: &str,
        output: &Path,
    ) -> Result<()> {
        let (source_directory, generated) = (self.suite.join(directory), self.generate(directory)?);
        let extension = if binding == "f77" { "f" } else { "f90" };
        let makefile = fs::read_to_string(source_directory.join("Makefile.am"))?;
        let names = variable(&makefile, &format!("{program}_SOURCES"));
        let names = names.unwrap_or(vec![format!("{program}.{extension}")]);
        let find = |name: &String| {
            // A rule of this form copies a C part from another binding's tests.
            let rule = format!("{name}: $(srcdir)/");
            let origin = makefile.lines().find_map(|line| line.strip_prefix(&rule));
            let shipped = source_directory.join(origin.unwrap_or(name));
            if shipped.exists() {
                shipped
            } else {
                generated.join(name)
            }
        };

        let mut gfortran = self.gfortran();
        gfortran.arg("-I").arg(&generated);
        gfortran.arg("-I").arg(self.generate("f77/attr")?);
        gfortran.arg("-o").arg(output).args(names.iter().map(find));
        gfortran.arg(self.fortran_support(binding, extension)?);
        gfortran.arg(self.support(false)?);
        gfortran.arg("-L").arg(self.prefix.join("lib"));
        gfortran.args(["-lmpifort", "-lmpi", "-Wl,--allow-shlib-undefined"]);
        linking::compile(gfortran.current_dir(output.with_file_name("")))?;
        linking::ensure_bound(output, &self.prefix)
    }

    fn gfortran(&self) -> Command {
        let mut gfortran = Command::new("gfortran");
        for root in [&self.prefix, &self.suite] {
            gfortran.arg("-I").arg(root.join("include"));
        }
        gfortran.args(FLAGS);
        gfortran
    }

    fn fortran_support(&self, binding: &str, extension: &str) -> Result<PathBuf> {
        let include = self.prefix.join("include");
        let interface = ["mpif.h", "mpi.mod", "mpi_f08.mod"].map(|name| include.join(name));
        let source = self.suite.join(format!("util/mtest_{binding}.{extension}"));
        let directory = self.objects.join(binding);
        workspace::once(&directory, &workspace::fingerprint(&interface)?, || {
            let mut gfortran = self.gfortran();
            gfortran.args(["-c", "-o", "support.o"]).arg(&source);
            linking::compile(gfortran.current_dir(&directory))
        })?;
        Ok(directory.join("support.o"))
    }

    /// Makes the headers and sources that a directory has only templates of.
    fn generate(&self, directory: &str) -> Result<PathBuf> {
        let templates = self.suite.join(directory);
        let generated = self.suite.join("generated").join(directory);
        workspace::once(&generated, "", || {
            for template in workspace::files(&templates, "in")? {
                let name = template.strip_prefix(&templates)?.with_extension("");
                if name.extension().is_some_and(|it| it == "h") {
                    let widen = |text: String, marker: &&str| text.replace(marker, "integer*8");
                    let text = fs::read_to_string(&template)?;
                    fs::write(generated.join(name), WIDE_INTEGERS.iter().fold(text, widen))?;
                }
            }
            if templates.join("ioharness.tlt").exists() {
                self.merge(&templates, &generated)?;
            } else if directory == "f90/io" {
                for (name, script) in HARNESS.into_iter().zip(FREE_FORM) {
                    let original = self.suite.join("f77/io").join(name);
                    let translated = Command::new("sed").arg(script).arg(original).read()?;
                    fs::write(generated.join(name), translated)?;
                }
                self.merge(&generated, &generated)?;
            }
            Ok(())
        })?;
        Ok(generated)
    }

    /// Writes the programs that the harness in `templates` describes.
    fn merge(&self, templates: &Path, generated: &Path) -> Result<()> {
        let common = self.suite.join("maint/common.defn");
        // The script's first line is a template too, so Perl cannot be given it as a program.
        let mut perl = Command::new("perl");
        perl.args(["-e", "do shift; die $@ if $@"]);
        perl.arg(self.suite.join("maint/testmerge.in"));
        perl.arg(format!("-defn={}", common.display()));
        perl.args(HARNESS.map(|name| templates.join(name)));
        perl.current_dir(generated).read().map(drop)
    }
}
