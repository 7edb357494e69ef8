//! The scan's steps in NEON, which every 64-bit ARM processor has.

use std::arch::aarch64::*;

use super::{Lanes, Masks, Pattern};

pub(super) struct Neon(Pattern);

impl Lanes for Neon {
    unsafe fn new(pattern: Pattern) -> Self {
        Self(pattern)
    }

    #[inline(always)]
    unsafe fn classify(&mut self, piece: &[u8; 64]) -> Masks {
        // SAFETY: NEON is part of AArch64, and the load reads exactly the piece.
        unsafe {
            // The load deals bytes to four registers in turn, so shifting them together restores the order.
            let uint8x16x4_t(a, b, c, d) = vld4q_u8(piece.as_ptr());
            let mask = |wanted: u8| {
                let [a, b, c, d] = [a, b, c, d].map(|bytes| vceqq_u8(bytes, vdupq_n_u8(wanted)));
                let nibbles = vsriq_n_u8::<2>(vsriq_n_u8::<1>(d, c), vsriq_n_u8::<1>(b, a));
                let doubled = vreinterpretq_u16_u8(vsriq_n_u8::<4>(nibbles, nibbles));
                vget_lane_u64::<0>(vreinterpret_u64_u8(vshrn_n_u16::<4>(doubled)))
            };
            Masks {
                delimiter: mask(self.0.delimiter),
                cr: mask(self.0.cr),
                lf: mask(self.0.lf),
                quote: mask(self.0.quote),
            }
        }
    }
}
