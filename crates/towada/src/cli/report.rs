//! Diagnostics as the user sees them. Nothing from a script, a file name or data can act on the terminal.

use std::io::Write;

use console::{Style, measure_text_width};
use towada::{Diagnostic, Position, Script};

/// Writes to standard error.
pub(super) fn show(diagnostics: &[Diagnostic], script: Option<&Script>) {
    const MOST_SHOWN: usize = 50;
    let mut text = String::new();
    for errors in [false, true] {
        let mut kind = diagnostics.iter().filter(|diagnostic| diagnostic.is_error() == errors);
        text.extend(kind.by_ref().take(MOST_SHOWN).map(|diagnostic| render(diagnostic, script)));
        if let more @ 1.. = kind.count() {
            text += &format!("and {more} more {}\n", if errors { "errors" } else { "warnings" });
        }
    }
    // There is nowhere left to say that standard error failed.
    std::io::stderr().write_all(text.as_bytes()).ok();
}

/// Colour is for a terminal alone, and not under `NO_COLOR`.
fn render(diagnostic: &Diagnostic, script: Option<&Script>) -> String {
    let bold = Style::new().for_stderr().bold();
    let (level, accent) =
        if diagnostic.is_error() { ("error", bold.clone().red()) } else { ("warning", bold.clone().yellow()) };
    let mut text =
        format!("{}: {}\n", accent.apply_to(level), bold.apply_to(shortened(&escape(&diagnostic.message), 1500)));
    if let Some((span, script)) = diagnostic.span.zip(script) {
        let Position { line, column, line_range } = script.position(span.start as usize);
        let within =
            |offset: u32| script.text.floor_char_boundary(offset as usize).clamp(line_range.start, line_range.end);
        let (start, end) = (within(span.start), within(span.end.max(span.start)));
        let (shown, marked) =
            window(&script.text[line_range.start..start], &script.text[start..end], &script.text[end..line_range.end]);
        let margin = " ".repeat(line.to_string().len());
        let indent = " ".repeat(measure_text_width(&shown[..marked.start]));
        let marks = accent.apply_to("^".repeat(measure_text_width(&shown[marked]).max(1)));
        text += &format!("{margin}--> {}:{line}:{column}\n", shortened(&escape(&script.name), 400));
        text += &format!("{line} | {}\n{margin} | {indent}{marks}\n", shown.trim_end());
    }
    text.extend(
        diagnostic.help.iter().map(|help| format!("{}: {}\n", bold.apply_to("help"), shortened(&escape(help), 800))),
    );
    text
}

/// About 200 characters of a line, around the marked part, and where that lies in them.
fn window(before: &str, marked: &str, after: &str) -> (String, std::ops::Range<usize>) {
    let visible = |text: &str| escape(&text[..text.floor_char_boundary(1000)].replace('\t', "    "));
    let before = visible(&before[before.ceil_char_boundary(before.len().saturating_sub(1000))..]);
    let start = before.ceil_char_boundary(before.len().saturating_sub(120));
    let before = if start > 0 { format!("...{}", &before[start..]) } else { before };
    let marked = visible(marked);
    let shown = shortened(&format!("{before}{marked}{}", visible(after)), 200);
    let end = shown.floor_char_boundary(before.len() + marked.len());
    (shown, before.len()..end)
}

fn shortened(text: &str, most_bytes: usize) -> String {
    if text.len() <= most_bytes {
        text.to_owned()
    } else {
        format!("{}...", &text[..text.floor_char_boundary(most_bytes)])
    }
}

/// Control and formatting characters become escapes.
pub(super) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        // The standard library knows what is printable, but would also escape a combining mark that stood first.
        let pair = String::from_iter([' ', character]);
        if matches!(character, '"' | '\'' | '\\' | '\u{a0}' | '\u{3000}') {
            escaped.push(character);
        } else {
            escaped.extend(pair.escape_debug().skip(1));
        }
    }
    escaped
}
