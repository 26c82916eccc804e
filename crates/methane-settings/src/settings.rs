//! Reading and checking the settings of one process.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::{ALL, HOST_TIMEOUT, INTERNAL_PREFIX, Setting, Values};

const ON: [&str; 4] = ["on", "1", "true", "yes"];
const OFF: [&str; 4] = ["off", "0", "false", "no"];
const LOG_LEVELS: [&str; 6] = ["off", "error", "warn", "info", "debug", "trace"];

/// A variable that is not a setting, or a value that its setting does not take.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// No setting has this name.
    #[error("{name} is not a setting; the nearest is {nearest}")]
    Unknown {
        /// The variable.
        name: String,
        /// The setting with the most similar name.
        nearest: &'static str,
    },
    /// The setting does not take this value.
    #[error("{name} cannot be {value:?}; {advice}")]
    BadValue {
        /// The setting.
        name: &'static str,
        /// The value given.
        value: String,
        /// What would be valid.
        advice: String,
    },
}

impl Error {
    /// The error for a `value` of `setting` that is none of `choices`.
    pub fn not_one_of(setting: &Setting, value: &str, choices: &[&str]) -> Self {
        let nearest = nearest(&value.to_lowercase(), choices.iter().copied());
        Self::BadValue {
            name: setting.name,
            value: value.to_owned(),
            advice: format!("the nearest of {} is {nearest}", choices.join(", ")),
        }
    }
}

/// Checked values for the settings. The default value has every setting at its default.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    given: BTreeMap<&'static str, String>,
}

impl Settings {
    /// The settings in this process's environment.
    pub fn from_env() -> Result<Self, Error> {
        let text = |os: std::ffi::OsString| os.to_string_lossy().into_owned();
        Self::parse(std::env::vars_os().map(|(name, value)| (text(name), text(value))))
    }

    /// The settings among these variables. An empty value counts as unset.
    pub fn parse(
        variables: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self, Error> {
        let mut given = BTreeMap::new();
        for (name, value) in variables {
            let (name, value) = (name.as_ref(), value.as_ref().trim());
            if name.starts_with("METHANE_") && !name.starts_with(INTERNAL_PREFIX) {
                let setting = find(name)?;
                if !value.is_empty() {
                    given.insert(setting.name, normalise(setting, value)?);
                }
            }
        }
        Ok(Self { given })
    }

    /// A setting's value. Switches read `on` or `off`, and words are in lower case.
    pub fn text(&self, setting: &Setting) -> &str {
        self.given
            .get(setting.name)
            .map_or(setting.default, String::as_str)
    }

    /// Whether a switch is on.
    pub fn is_on(&self, setting: &Setting) -> bool {
        self.text(setting) == "on"
    }

    /// A numeric setting's value, or `None` if it is unset and has no default.
    pub fn number(&self, setting: &Setting) -> Option<u64> {
        self.text(setting).parse().ok()
    }

    /// How long another host may be silent.
    pub fn host_timeout(&self) -> Duration {
        Duration::from_secs(self.number(&HOST_TIMEOUT).unwrap_or_default())
    }
}

fn find(name: &str) -> Result<&'static Setting, Error> {
    let setting = ALL.iter().find(|setting| setting.name == name);
    setting.ok_or_else(|| Error::Unknown {
        name: name.to_owned(),
        nearest: nearest(&name.to_uppercase(), ALL.iter().map(|setting| setting.name)),
    })
}

fn normalise(setting: &Setting, value: &str) -> Result<String, Error> {
    let word = value.to_lowercase();
    let refusal = |advice: String| Error::BadValue {
        name: setting.name,
        value: value.to_owned(),
        advice,
    };
    match setting.values {
        Values::Text => Ok(value.to_owned()),
        Values::Switch if ON.contains(&&*word) => Ok("on".to_owned()),
        Values::Switch if OFF.contains(&&*word) => Ok("off".to_owned()),
        Values::Switch => Err(Error::not_one_of(setting, value, &["on", "off"])),
        Values::OneOf(choices) if choices.contains(&&*word) => Ok(word),
        Values::OneOf(choices) => Err(Error::not_one_of(setting, value, choices)),
        Values::Number if word.parse::<u64>().is_ok() => Ok(word),
        Values::Number => Err(refusal("it takes a whole number".to_owned())),
        Values::Between(least, most) => match word.parse() {
            Ok(number) if (least..=most).contains(&number) => Ok(word),
            _ => Err(refusal(format!(
                "it takes a whole number from {least} to {most}"
            ))),
        },
        Values::LogFilter => log_filter(setting, &word),
    }
}

/// `tracing` would take a misspelt level for a target, and log nothing.
fn log_filter(setting: &Setting, filter: &str) -> Result<String, Error> {
    let filter: String = filter.split_whitespace().collect();
    for item in filter.split(',') {
        let level = match item.split_once('=') {
            Some((_, level)) => level,
            None if item.starts_with("methane") => continue,
            None => item,
        };
        if !LOG_LEVELS.contains(&level) {
            return Err(Error::not_one_of(setting, level, &LOG_LEVELS));
        }
    }
    Ok(filter)
}

fn nearest<'a>(word: &str, choices: impl Iterator<Item = &'a str>) -> &'a str {
    choices
        .min_by_key(|choice| strsim::damerau_levenshtein(word, choice))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{LOG, NETMOD, SHM};

    #[test]
    fn case_spaces_and_empty_values_do_not_matter() {
        let variables = [("METHANE_NETMOD", " TCP\r"), ("METHANE_SHM", "")];
        let settings = Settings::parse(variables).unwrap();
        assert_eq!(settings.text(&NETMOD), "tcp");
        assert!(settings.is_on(&SHM));
    }

    #[test]
    fn a_bad_value_is_named_with_the_nearest_good_one() {
        let error = Settings::parse([("METHANE_NETMOD", "tpc")]).unwrap_err();
        assert_eq!(
            error.to_string(),
            "METHANE_NETMOD cannot be \"tpc\"; the nearest of auto, tcp, ofi is tcp"
        );
    }

    #[test]
    fn a_host_timeout_of_zero_is_refused_and_not_taken_for_a_second() {
        let parse = |value| Settings::parse([("METHANE_HOST_TIMEOUT", value)]);
        assert_eq!(parse("1").unwrap().host_timeout(), Duration::from_secs(1));
        for value in ["0", "86401", "30s"] {
            let error = parse(value).unwrap_err().to_string();
            assert!(error.ends_with("from 1 to 86400"), "{error}");
        }
    }

    #[test]
    fn a_misspelt_log_level_is_refused() {
        let parse = |value| Settings::parse([("METHANE_LOG", value)]);
        let settings = parse("Warn, methane_abi = debug,methane_shm").unwrap();
        assert_eq!(settings.text(&LOG), "warn,methane_abi=debug,methane_shm");
        for value in ["dbug", "info,methane_abi=dbug"] {
            let error = parse(value).unwrap_err().to_string();
            assert!(error.ends_with("is debug"), "{error}");
        }
    }

    #[test]
    fn every_default_is_a_valid_value() {
        for setting in ALL.iter().filter(|setting| !setting.default.is_empty()) {
            assert_eq!(
                normalise(setting, setting.default).unwrap(),
                setting.default
            );
        }
    }
}
