//! Rewrites the generated files or, given the names of calls, prints signatures for them.

use std::fs;

fn main() -> anyhow::Result<()> {
    let names: Vec<_> = std::env::args().skip(1).collect();
    for name in &names {
        println!("{}", methane_codegen::skeleton(name)?);
    }
    if names.is_empty() {
        for output in methane_codegen::generate()? {
            if output.is_stale() {
                fs::write(&output.path, &output.text)?;
                println!("wrote {}", output.path.display());
            }
        }
    }
    Ok(())
}
