//! The headers: valid in every dialect, and at one with MPICH's own for both ABIs.

use std::path::{Path, PathBuf};
use std::{env, fs};

use libtest_mimic::Trial;
use methane_system_tests::{Abi, Installation, Run, bounded, scratch_directory, sources};

pub fn tests() -> Vec<Trial> {
    let mut tests = tests![they_are_valid_in_every_dialect];
    // `cargo xtask compare` and `conformance` fetch MPICH.
    if mpich_headers().is_dir() {
        tests.extend(tests![
            constants_and_layouts_are_the_peers,
            prototypes_are_the_peers
        ]);
    }
    tests
}

fn ours(abi: Abi) -> PathBuf {
    Installation::staged().prefix().join(match abi {
        Abi::Mpich => "include/mpi.h",
        Abi::Standard => "include/mpi_abi/mpi.h",
    })
}

fn mpich_headers() -> PathBuf {
    let default = || sources().join("../../../target/cache");
    let cache = env::var_os("XTASK_CACHE").map_or_else(default, PathBuf::from);
    cache.join("mpich/prefix/include")
}

fn theirs(abi: Abi) -> PathBuf {
    mpich_headers().join(match abi {
        Abi::Mpich => "mpi.h",
        Abi::Standard => "mpi_abi.h",
    })
}

fn they_are_valid_in_every_dialect() {
    for abi in Abi::ALL {
        for dialect in [
            "-xc -std=c89",
            "-xc -std=c2x",
            "-xc++ -std=c++98",
            "-xc++ -std=c++20",
        ] {
            let mut compiler = bounded("cc");
            compiler.args(["-fsyntax-only", "-pedantic", "-Wall", "-Wextra", "-Werror"]);
            compiler
                .args(dialect.split(' '))
                .arg(ours(abi))
                .run()
                .succeeds();
        }
    }
}

/// Compiles `text` after a header, and gives what the program prints.
fn probe(name: &str, header: &Path, text: &str) -> String {
    let directory = scratch_directory(name);
    let (source, binary) = (directory.join("probe.c"), directory.join("probe"));
    fs::write(
        &source,
        format!("#include <stddef.h>\n#include <stdio.h>\n{text}"),
    )
    .unwrap();
    let mut compiler = bounded("cc");
    compiler
        .arg("-I")
        .arg(mpich_headers())
        .arg("-include")
        .arg(header);
    compiler.arg(source).arg("-o").arg(&binary).run().succeeds();
    bounded(binary).run().succeeds().stdout
}

fn constants_and_layouts_are_the_peers() {
    for abi in Abi::ALL {
        let header = fs::read_to_string(ours(abi)).unwrap();
        let defined = header
            .lines()
            .filter_map(|line| line.strip_prefix("#define ")?.split_once(' '));
        let is_shared = |(name, value): &(&str, &str)| {
            let is_extension = abi == Abi::Standard && name.starts_with("MPIX_");
            name.starts_with("MPI") && !is_extension && !value.contains("MPIR_Dup_fn")
        };
        let constants = defined.filter(is_shared).map(|(name, _)| name.to_owned());
        let sizes = [
            "Status",
            "Aint",
            "Count",
            "Offset",
            "Comm",
            "File",
            "Request",
            "T_cb_safety",
        ];
        let sizes = sizes.map(|name| format!("sizeof(MPI_{name})"));
        let fields =
            ["SOURCE", "TAG", "ERROR"].map(|name| format!("offsetof(MPI_Status, MPI_{name})"));
        let lines = constants.chain(sizes).chain(fields);
        let lines = lines.map(|value| format!("printf(\"{value} %ld\\n\", (long)({value}));\n"));
        let text = format!("int main(void) {{\n{}}}\n", String::from_iter(lines));

        let [ours, theirs] =
            [ours(abi), theirs(abi)].map(|header| probe("constants", &header, &text));
        assert!(ours.lines().count() > 300, "{ours}");
        for (ours, theirs) in ours.lines().zip(theirs.lines()) {
            assert_eq!(ours, theirs, "in the {} ABI", abi.name());
        }
    }
}

/// C refuses to see a function declared again with another type.
fn prototypes_are_the_peers() {
    for abi in Abi::ALL {
        let header = fs::read_to_string(ours(abi)).unwrap();
        // MPICH has macros for the conversions of handles.
        let is_call = |line: &&str| {
            line.contains(" PMPI") && !line.contains("_c2f(") && !line.contains("_f2c(")
        };
        let prototypes = Vec::from_iter(header.lines().filter(is_call));
        assert!(prototypes.len() > 650);
        let text = format!(
            "{}\nint main(void) {{ return 0; }}\n",
            prototypes.join("\n")
        );
        probe("prototypes", &theirs(abi), &text);
    }
}
