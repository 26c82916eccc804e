//! `docs/settings.md` lists the settings as they are. `UPDATE=1 cargo test` rewrites its table.

use methane_settings::{ALL, Setting, Values};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md");
const HEADING: &str = "| Setting | Values | Default | Purpose |\n|---|---|---|---|\n";

fn row(setting: &Setting) -> String {
    let values = match setting.values {
        Values::Switch => "`on`, `off`".to_owned(),
        Values::OneOf(words) => format!("`{}`", words.join("`, `")),
        Values::Number => "A number".to_owned(),
        Values::Between(least, most) => format!("{least} to {most}"),
        Values::Text | Values::LogFilter => "Text".to_owned(),
    };
    let Setting {
        name,
        default,
        purpose,
        ..
    } = setting;
    let default = if default.is_empty() {
        String::new()
    } else {
        format!("`{default}`")
    };
    format!("| `{name}` | {values} | {default} | {purpose} |\n")
}

#[test]
fn the_manual_lists_every_setting() {
    let page = std::fs::read_to_string(PATH).unwrap();
    let (introduction, _) = page.split_once(HEADING).unwrap();
    let current = [
        introduction,
        HEADING,
        &ALL.iter().map(row).collect::<String>(),
    ]
    .concat();
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(PATH, &current).unwrap();
    } else {
        assert!(
            page == current,
            "run UPDATE=1 cargo test -p methane-settings"
        );
    }
}
