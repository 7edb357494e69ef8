//! Diagnostics as the user sees them. Nothing from a script, a file name or data can act on the terminal.

use std::io::{IsTerminal, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use towada::{Diagnostic, Position, Script};

/// Writes to standard error.
pub(super) fn show(diagnostics: &[Diagnostic], script: Option<&Script>) {
    const MOST_SHOWN: usize = 50;
    let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() }.term_width(240);
    let mut text = String::new();
    for errors in [false, true] {
        let mut kind = diagnostics.iter().filter(|diagnostic| diagnostic.is_error() == errors);
        text.extend(kind.by_ref().take(MOST_SHOWN).map(|diagnostic| render(diagnostic, script, &renderer) + "\n"));
        if let more @ 1.. = kind.count() {
            text += &format!("and {more} more {}\n", if errors { "errors" } else { "warnings" });
        }
    }
    // There is nowhere left to say that standard error failed.
    std::io::stderr().write_all(text.as_bytes()).ok();
}

fn render(diagnostic: &Diagnostic, script: Option<&Script>, renderer: &Renderer) -> String {
    let level = if diagnostic.is_error() { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(shortened(&escape(&diagnostic.message), 1500)));
    if let Some((span, script)) = diagnostic.span.zip(script) {
        let Position { line, column, line_range } = script.position(span.start as usize);
        let within =
            |offset: u32| script.text.floor_char_boundary(offset as usize).clamp(line_range.start, line_range.end);
        let (start, end) = (within(span.start), within(span.end.max(span.start)));
        let (shown, marked) =
            window(&script.text[line_range.start..start], &script.text[start..end], &script.text[end..line_range.end]);
        group = group
            .element(Origin::path(shortened(&escape(&script.name), 400)).line(line).char_column(column))
            .element(Snippet::source(shown).line_start(line).annotation(AnnotationKind::Primary.span(marked)));
    }
    let help = diagnostic.help.iter().map(|help| Level::HELP.message(shortened(&escape(help), 800)));
    renderer.render(&[group.elements(help)])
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
