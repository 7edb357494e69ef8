//! `docs/functions.md`, made from the table.

use std::fmt::Write;

use super::{SECTIONS, Shape, library_types};

/// The reference page of every native member, as Markdown.
pub fn manual() -> String {
    let mut page = String::from(
        "# Native .NET members\n\n\
         These run without .NET, and behave as on .NET Framework in the en-US culture. [C# in towada](csharp.md) has \
         the rules that they share.\n\n\
         This page is generated from `crates/kernels/src/csharp`: `TOWADA_BLESS=1 cargo test manual` \
         rewrites it.\n",
    );
    for (title, tables) in SECTIONS {
        _ = write!(page, "\n## {title}\n\n| Member | Gives |\n| --- | --- |\n");
        for definition in tables.iter().copied().flatten() {
            let signatures: Vec<_> =
                definition.signatures().map(|text| format!("`{}`", text.replace('#', "N"))).collect();
            _ = write!(page, "| {} | {}", signatures.join("<br>"), definition.help);
            if !definition.each.is_empty() {
                _ = write!(page, " `N` is `{}`.", definition.each.join("`, `"));
            }
            page += " |\n";
        }
    }
    page += "\n## Enums\n\n| Enum | Constants |\n| --- | --- |\n";
    for ty in library_types() {
        if let Shape::Enum { constants, .. } = ty.shape {
            let names: Vec<_> = constants.iter().map(|constant| constant.0).collect();
            _ = writeln!(page, "| `{}` | `{}` |", ty.name, names.join("`, `"));
        }
    }
    page
}
