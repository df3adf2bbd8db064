//! Reads `GRANUM_FUSE`.

use std::env;

use crate::error::{Error, Result};
use crate::runtime::Fusion;

const VARIABLE: &str = "GRANUM_FUSE";

/// Returns the setting of `GRANUM_FUSE`. A bad value is an error even on the host, which never
/// fuses.
pub(super) fn fusion() -> Result<Fusion> {
    parse(&env::var_os(VARIABLE).unwrap_or_default().to_string_lossy())
}

fn parse(value: &str) -> Result<Fusion> {
    match value.trim().to_ascii_lowercase().as_str() {
        "" | "on" => Ok(Fusion::On),
        "off" => Ok(Fusion::Off),
        _ => Err(Error::Setting {
            name: VARIABLE.to_owned(),
            value: value.to_owned(),
            expected: "on or off",
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fusion_is_on_unless_it_is_turned_off() {
        assert_eq!(parse("").unwrap(), Fusion::On);
        assert_eq!(parse("on").unwrap(), Fusion::On);
        assert_eq!(parse("off").unwrap(), Fusion::Off);
    }

    #[test]
    fn a_bad_value_is_named() {
        assert_eq!(
            parse("0").unwrap_err().to_string(),
            r#"GRANUM_FUSE is "0", but must be on or off"#
        );
    }
}
