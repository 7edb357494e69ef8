//! The cultures whose formats are built in.

use crate::{Exception, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Culture {
    #[default]
    EnUs,
    Invariant,
}

impl Culture {
    /// The culture of `new CultureInfo(name)`. Any other than these two is refused.
    pub fn from_name(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "" => Ok(Self::Invariant),
            "en-us" | "en" => Ok(Self::EnUs),
            _ => Err(Exception::new(
                "CultureNotFoundException",
                format!("towada does not support the culture \"{name}\"; it has en-US and the invariant culture."),
            )),
        }
    }

    pub(crate) fn currency_symbol(self) -> &'static [u8] {
        match self {
            Self::EnUs => b"$",
            Self::Invariant => "¤".as_bytes(),
        }
    }
}
