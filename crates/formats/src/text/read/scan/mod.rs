//! The structural scan: finds where every field ends, 64 bytes at a time.
//!
//! Each piece becomes bit masks of its delimiters, line breaks and quotes. A running parity of the quotes says which
//! of the others count. The same masks show whether any quote is out of place, and then the scan gives up.

#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "x86_64")]
mod x86;

use crate::instructions::{InstructionSet, Level};

#[derive(Clone, Copy)]
pub(super) struct Pattern {
    pub(super) delimiter: u8,
    /// Either ends a row, and so do both together in this order.
    pub(super) cr: u8,
    pub(super) lf: u8,
    pub(super) quote: u8,
    pub(super) skip_blank_lines: bool,
}

#[derive(Default)]
pub(super) struct Structure {
    /// The place before the start, and then that of each delimiter and of the first byte of each row end.
    pub(super) ends: Vec<u32>,
    /// The indexes in `ends` of the fields that hold a doubled quote.
    pub(super) doubled: Vec<u32>,
    pub(super) row_count: usize,
    pub(super) ends_inside_quotes: bool,
    pub(super) has_quotes: bool,
}

impl Structure {
    /// Scans from `start`, where a row starts. Gives nothing if a quote is misplaced or the text is not UTF-8.
    pub(super) fn scan(&mut self, set: InstructionSet, text: &[u8], start: usize, pattern: Pattern) -> Option<()> {
        // Text without quotes needs half the work, and one block is usually like the last.
        if !self.has_quotes && self.scan_as::<false>(set, text, start, pattern).is_some() {
            return Some(());
        }
        self.scan_as::<true>(set, text, start, pattern)
    }

    fn scan_as<const QUOTES: bool>(
        &mut self,
        set: InstructionSet,
        text: &[u8],
        start: usize,
        pattern: Pattern,
    ) -> Option<()> {
        macro_rules! scan {
            ($lanes:ty) => {
                set.run(
                    #[inline(always)]
                    // SAFETY: the level is that of an instruction set, which exists only if the processor has it.
                    || unsafe {
                        match pattern.skip_blank_lines {
                            true => scan_with::<$lanes, QUOTES, true>(self, text, start, pattern),
                            false => scan_with::<$lanes, QUOTES, false>(self, text, start, pattern),
                        }
                    },
                )
            };
        }
        match set.level() {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => scan!(x86::Avx512),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => scan!(x86::Avx2),
            #[cfg(target_arch = "aarch64")]
            Level::Neon => scan!(neon::Neon),
            Level::Plain => scan!(Plain),
        }
    }
}

/// Drops every other quote from the inside of a quoted field, and gives the new length.
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(super) fn undouble(set: InstructionSet, field: &mut [u8]) -> usize {
    #[cfg(target_arch = "x86_64")]
    if set.level() == Level::Avx512 {
        // SAFETY: the level is that of an instruction set, which exists only if the processor has it.
        return unsafe { x86::undouble(field) };
    }
    // Quotes may be dense, as in embedded JSON, so the bytes after each are taken with no branch.
    const RUN: usize = 16;
    let (mut from, mut to, mut odd) = (0, 0, false);
    while from < field.len() {
        let plain = memchr::memchr(b'"', &field[from..]).unwrap_or(field.len() - from);
        if to < from {
            field.copy_within(from..from + plain, to);
        }
        (from, to) = (from + plain, to + plain);
        for index in from..field.len().min(from + RUN) {
            let byte = field[index];
            field[to] = byte;
            odd = (byte == b'"') & !odd;
            to += usize::from(!odd);
        }
        from += RUN;
    }
    to
}

/// One bit for each byte of a piece.
struct Masks {
    delimiter: u64,
    cr: u64,
    lf: u64,
    quote: u64,
}

/// The steps that differ between processors. Every method needs the processor features of its implementation.
trait Lanes {
    unsafe fn new(pattern: Pattern) -> Self;

    unsafe fn classify(&mut self, piece: &[u8; 64]) -> Masks;

    /// Sets each bit to the parity of the bits up to it.
    #[inline(always)]
    unsafe fn running_parity(bits: u64) -> u64 {
        [1, 2, 4, 8, 16, 32].into_iter().fold(bits, |bits, shift| bits ^ bits << shift)
    }

    /// Writes `base` plus the index of each set bit. `out` must have room for 64 places, and any may be written.
    /// Writing `usual` of them whether they are needed or not keeps the loop predictable.
    #[inline(always)]
    unsafe fn write_places(mut bits: u64, base: u32, usual: usize, out: *mut u32) {
        let count = usual.max(bits.count_ones() as usize).min(64);
        let mut written = 0;
        loop {
            for place in written..written + 4 {
                // SAFETY: `written` is a multiple of four that is under 64.
                unsafe { out.add(place).write(base + bits.trailing_zeros()) };
                bits &= bits.wrapping_sub(1);
            }
            written += 4;
            if written >= count {
                break;
            }
        }
    }

    /// Whether the text, all of which has been classified, is UTF-8.
    #[inline(always)]
    unsafe fn is_utf8(&self, text: &[u8]) -> bool {
        simdutf8::basic::from_utf8(text).is_ok()
    }
}

/// What one piece leaves for the next.
#[derive(Default)]
struct Carry {
    /// All ones, inside quotes.
    inside: u64,
    /// Each has its lowest bit set if the last byte was of that class.
    quote: u64,
    ordinary: u64,
    line_break: u64,
    misplaced_quotes: u64,
    row_count: usize,
}

/// How many pieces are scanned between checks that there is room for their ends.
const PIECES_PER_STRIDE: usize = 256;

/// Without `QUOTES`, any quote is out of place.
///
/// # Safety
///
/// The processor must have the features that `L` needs.
#[inline(always)]
unsafe fn scan_with<L: Lanes, const QUOTES: bool, const SKIP_BLANKS: bool>(
    out: &mut Structure,
    text: &[u8],
    start: usize,
    pattern: Pattern,
) -> Option<()> {
    let text = &text[start..];
    let (pieces, rest) = text.as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    let mut carry = Carry { line_break: SKIP_BLANKS.into(), ..Carry::default() };
    out.ends.clear();
    out.ends.push((start as u32).wrapping_sub(1));
    out.doubled.clear();

    // SAFETY: the caller vouches for the features. Before each stride there is room for 64 ends from each of its
    // pieces, and `step` counts only the places that it wrote.
    let valid = unsafe {
        let mut lanes = L::new(pattern);
        let (mut base, mut usual) = (start as u32, 8);
        for stride in pieces.chunks(PIECES_PER_STRIDE) {
            out.ends.reserve(64 * stride.len());
            let (ends, mut count) = (out.ends.as_mut_ptr(), out.ends.len());
            for piece in stride {
                let found = step::<L, QUOTES, SKIP_BLANKS>(
                    lanes.classify(piece),
                    u64::MAX,
                    &mut carry,
                    count,
                    &mut out.doubled,
                );
                L::write_places(found, base, usual, ends.add(count));
                (count, base) = (count + found.count_ones() as usize, base + 64);
            }
            usual = (count - out.ends.len()) * 3 / (2 * PIECES_PER_STRIDE);
            out.ends.set_len(count);
            if carry.misplaced_quotes != 0 {
                return None;
            }
        }
        out.ends.reserve(64);
        let (present, count) = ((1 << rest.len()) - 1, out.ends.len());
        let found = step::<L, QUOTES, SKIP_BLANKS>(lanes.classify(&last), present, &mut carry, count, &mut out.doubled);
        L::write_places(found, base, 0, out.ends.as_mut_ptr().add(count));
        out.ends.set_len(count + found.count_ones() as usize);
        carry.misplaced_quotes == 0 && lanes.is_utf8(text)
    };
    (out.row_count, out.ends_inside_quotes) = (carry.row_count, carry.inside != 0);
    out.has_quotes = QUOTES && memchr::memchr(pattern.quote, text).is_some();
    valid.then_some(())
}

/// The field ends among the `present` bytes of one piece. `count` ends came before it.
#[inline(always)]
unsafe fn step<L: Lanes, const QUOTES: bool, const SKIP_BLANKS: bool>(
    masks: Masks,
    present: u64,
    carry: &mut Carry,
    count: usize,
    doubled: &mut Vec<u32>,
) -> u64 {
    let Masks { delimiter, cr, lf, quote } = masks;
    let after = |bits: u64, carried: &mut u64| bits << 1 | std::mem::replace(carried, bits >> 63);

    // An opening quote is inside and a closing one is not.
    // SAFETY: the caller vouches for the features.
    let inside = if QUOTES { carry.inside ^ unsafe { L::running_parity(quote) } } else { 0 };
    carry.inside = (inside as i64 >> 63) as u64;
    let outside = !inside & present;

    // The LF of a CRLF ends no row, and nor does any break after a break when blank lines are skipped.
    let (first, second) = if SKIP_BLANKS { (cr | lf, u64::MAX) } else { (cr, lf) };
    let repeated = after(first, &mut carry.line_break) & second;
    let row_ends = (cr | lf) & !repeated & outside;
    let ends = (delimiter & outside) | row_ends;
    carry.row_count += row_ends.count_ones() as usize;
    if !QUOTES {
        carry.misplaced_quotes |= quote;
        return ends;
    }

    // Ordinary text outside quotes never touches a quote.
    let ordinary = outside & !(delimiter | cr | lf | quote);
    let after_quote = after(quote, &mut carry.quote);
    carry.misplaced_quotes |= (quote & after(ordinary, &mut carry.ordinary)) | (ordinary & after_quote);

    let reopened = quote & inside & after_quote;
    if reopened != 0 {
        note_doubled(reopened, ends, count as u32, doubled);
    }
    ends
}

#[cold]
#[inline(always)]
fn note_doubled(mut quotes: u64, ends: u64, count: u32, doubled: &mut Vec<u32>) {
    while quotes != 0 {
        let field = count + (ends & (quotes ^ (quotes - 1))).count_ones();
        if doubled.last() != Some(&field) {
            doubled.push(field);
        }
        // Go on after the end of this field.
        let later_ends = ends & (quotes ^ quotes.wrapping_neg());
        quotes &= later_ends ^ later_ends.wrapping_neg();
    }
}

/// The twin that needs no vector instructions.
struct Plain(Pattern);

impl Lanes for Plain {
    unsafe fn new(pattern: Pattern) -> Self {
        Self(pattern)
    }

    #[inline(always)]
    unsafe fn classify(&mut self, piece: &[u8; 64]) -> Masks {
        let mask = |wanted: u8| piece.iter().rfold(0, |bits, &byte| bits << 1 | u64::from(byte == wanted));
        Masks { delimiter: mask(self.0.delimiter), cr: mask(self.0.cr), lf: mask(self.0.lf), quote: mask(self.0.quote) }
    }
}
