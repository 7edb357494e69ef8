//! Unpacking LZO1X. The one pure Rust library for it, `lzokay-native`, panics on a damaged block and has no limit on
//! its output.

/// Gives the length of the output, unless the block is damaged or the room too small.
pub(super) fn unpack(mut input: &[u8], out: &mut [u8]) -> Option<usize> {
    let input = &mut input;
    let mut at = 0;
    // How many literals the last instruction copied, where 4 is any more than 3. It decides what a small code means.
    let mut copied = 0;
    if *input.first()? > 17 {
        let count = byte(input)? - 17;
        copy_literals(input, count, out, &mut at)?;
        copied = count.min(4);
    }
    loop {
        let code = byte(input)?;
        let (length, distance, literals) = match code {
            64.. => ((code >> 5) + 1, (byte(input)? << 3) + (code >> 2 & 7) + 1, code & 3),
            32.. => {
                let (length, word) = (length(input, code, 31)? + 2, byte(input)? | byte(input)? << 8);
                (length, (word >> 2) + 1, word & 3)
            }
            16.. => {
                let (length, word) = (length(input, code, 7)? + 2, byte(input)? | byte(input)? << 8);
                match ((code & 8) << 11) + (word >> 2) {
                    0 => return Some(at),
                    distance => (length, distance + 16384, word & 3),
                }
            }
            _ if copied == 0 => (0, 0, length(input, code, 15)? + 3),
            _ if copied < 4 => (2, (byte(input)? << 2) + (code >> 2) + 1, code & 3),
            _ => (3, (byte(input)? << 2) + (code >> 2) + 2049, code & 3),
        };
        let window = out.get_mut(at.checked_sub(distance)?..at + length)?;
        match length <= distance {
            true => window.copy_within(..length, distance),
            false => (0..length).for_each(|index| window[distance + index] = window[index]),
        }
        at += length;
        copy_literals(input, literals, out, &mut at)?;
        copied = literals.min(4);
    }
}

fn byte(input: &mut &[u8]) -> Option<usize> {
    input.split_off_first().map(|&byte| byte.into())
}

/// The code's low bits or, if they are zero, a longer length that follows it.
fn length(input: &mut &[u8], code: usize, mask: usize) -> Option<usize> {
    if code & mask != 0 {
        return Some(code & mask);
    }
    let zeros = input.split_off(..input.iter().position(|&byte| byte != 0)?)?.len();
    Some(mask + zeros * 255 + byte(input)?)
}

fn copy_literals(input: &mut &[u8], count: usize, out: &mut [u8], at: &mut usize) -> Option<()> {
    out.get_mut(*at..*at + count)?.copy_from_slice(input.split_off(..count)?);
    *at += count;
    Some(())
}
