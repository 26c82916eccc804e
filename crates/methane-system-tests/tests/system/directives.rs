//! A C test with a mistaken header is refused, since it would otherwise pass by never running.

use libtest_mimic::Trial;
use methane_system_tests::Directives;

pub fn tests() -> Vec<Trial> {
    tests![mistakes_are_refused]
}

fn mistakes_are_refused() {
    for (source, complaint) in [
        ("int main(void) {}", "ranks:"),
        ("// ranks: two", "`two`"),
        ("// ranks: 2\n// env: METHANE_SHM", "`METHANE_SHM`"),
    ] {
        let error = Directives::parse(source).unwrap_err();
        assert!(error.contains(complaint), "{error}");
    }
}
