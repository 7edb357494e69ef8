//! The choice of vector instructions, made at run time.

#![allow(unsafe_code)]

/// A set of vector instructions that this processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstructionSet(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    Neon,
    Plain,
}

/// Defines a test for these features, and a function that runs a closure compiled with them.
#[cfg(target_arch = "x86_64")]
macro_rules! x86_level {
    ($detect:ident, $run:ident: $($feature:tt)*) => {
        fn $detect() -> bool {
            $(is_x86_feature_detected!($feature))&&*
        }

        $(#[target_feature(enable = $feature)])*
        fn $run<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
    };
}

#[cfg(target_arch = "x86_64")]
x86_level!(has_avx2, with_avx2: "avx2" "bmi1" "bmi2" "lzcnt" "popcnt" "pclmulqdq");
// Processors old enough to lack VBMI2 also slow their clocks for AVX-512.
#[cfg(target_arch = "x86_64")]
x86_level!(has_avx512, with_avx512:
    "avx2" "bmi1" "bmi2" "lzcnt" "popcnt" "pclmulqdq" "avx512bw" "avx512cd" "avx512dq" "avx512vl" "avx512vbmi2");

impl InstructionSet {
    /// The best first, down to plain code.
    pub fn available() -> Vec<Self> {
        let mut levels = Vec::new();
        #[cfg(target_arch = "x86_64")]
        levels.extend(has_avx512().then_some(Level::Avx512).into_iter().chain(has_avx2().then_some(Level::Avx2)));
        #[cfg(target_arch = "aarch64")]
        levels.push(Level::Neon);
        levels.into_iter().chain([Level::Plain]).map(Self).collect()
    }

    pub(crate) fn level(self) -> Level {
        self.0
    }

    /// Runs a closure with these instructions at the compiler's disposal. Only code that is inlined gets them, so
    /// mark the closure, and what it calls, `#[inline(always)]`.
    #[inline(always)]
    pub(crate) fn run<R>(self, work: impl FnOnce() -> R) -> R {
        match self.0 {
            // SAFETY: only `available` makes an instruction set, after it has detected the features.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { with_avx512(work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { with_avx2(work) },
            _ => work(),
        }
    }
}
