//! What is known of an integer: some of its bits, and an interval.

/// Each [`mask`]. A shift of 128 bits by a variable amount takes a dozen instructions.
static MASKS: [u128; 129] = {
    let (mut masks, mut width) = ([0; _], 1);
    while width <= 128 {
        masks[width] = u128::MAX >> (128 - width);
        width += 1;
    }
    masks
};

/// The low `width` bits, for widths up to 128.
#[inline]
pub fn mask(width: u32) -> u128 {
    MASKS[width.min(128) as usize]
}

/// The low `width` bits of `bits`, read as signed.
#[inline]
pub fn sign_extend(bits: u128, width: u32) -> i128 {
    let low = mask(width - 1);
    (bits & low).wrapping_sub(bits & (low + 1)) as i128
}

/// Every bit up to the highest that is set.
#[inline]
pub fn smear(bits: u128) -> u128 {
    mask(128 - bits.leading_zeros())
}

/// What holds for every lane of an integer of up to 128 bits, unless that lane is poison.
///
/// The interval does the work of LLVM's count of sign bits, and more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits {
    pub width: u32,
    /// The bits that are known to be zero.
    pub zeros: u128,
    /// The bits that are known to be one.
    pub ones: u128,
    /// The least value, read as signed.
    pub min: i128,
    /// The greatest value, read as signed.
    pub max: i128,
}

impl KnownBits {
    #[inline]
    pub fn unknown(width: u32) -> Self {
        let max = mask(width - 1) as i128;
        Self { width, zeros: 0, ones: 0, min: !max, max }
    }

    #[inline]
    pub fn constant(width: u32, bits: u128) -> Self {
        let value = sign_extend(bits, width);
        Self { width, zeros: !bits & mask(width), ones: bits & mask(width), min: value, max: value }
    }

    /// These bits, and the interval that they allow.
    #[inline]
    pub fn from_bits(width: u32, zeros: u128, ones: u128) -> Self {
        let low = mask(width - 1);
        let (zeros, ones) = (zeros & (low << 1 | 1), ones & (low << 1 | 1));
        let min = if zeros > low { ones } else { ones | !low } as i128;
        let max = if ones > low { !zeros | !low } else { !zeros & low } as i128;
        Self { width, zeros, ones, min, max }
    }

    /// These facts, given also that the value, read as signed or not, is from `low` to `high`.
    #[inline]
    pub fn within(self, low: i128, high: i128, signed: bool) -> Self {
        let top = Self::unknown(self.width).max;
        let (low, high) = match signed {
            true => (low, high),
            false if high <= top => (low.max(0), high),
            // A wider unsigned interval is split between the two signs.
            false if self.min >= 0 => (low, top),
            false if low > top => {
                (sign_extend(low as u128, self.width), high.saturating_sub(top) - top - 2)
            }
            false => return self,
        };
        if low <= self.min && self.max <= high {
            return self;
        }
        let (min, max) = (self.min.max(low), self.max.min(high));
        let common = !smear((min ^ max) as u128) & mask(self.width);
        let (zeros, ones) = (self.zeros | !min as u128 & common, self.ones | min as u128 & common);
        // A contradiction means poison or dead code, of which anything is true.
        if min > max || zeros & ones != 0 { self } else { Self { zeros, ones, min, max, ..self } }
    }

    /// What is known of a value for which both hold.
    pub fn and(self, other: Self) -> Self {
        let (zeros, ones) = (self.zeros | other.zeros, self.ones | other.ones);
        if zeros & ones != 0 {
            return self;
        }
        Self::from_bits(self.width, zeros, ones).within(
            self.min.max(other.min),
            self.max.min(other.max),
            true,
        )
    }

    /// What is known of a value for which either holds.
    #[inline]
    pub fn or(self, other: Self) -> Self {
        let (zeros, ones) = (self.zeros & other.zeros, self.ones & other.ones);
        Self { zeros, ones, min: self.min.min(other.min), max: self.max.max(other.max), ..self }
    }

    /// The value truncated or extended to `width` bits.
    pub fn resize(self, width: u32, signed: bool) -> Self {
        let (zeros, ones) = match signed {
            true => (
                sign_extend(self.zeros, self.width) as u128,
                sign_extend(self.ones, self.width) as u128,
            ),
            false => (self.zeros | !mask(self.width), self.ones),
        };
        let bits = Self::from_bits(width, zeros, ones);
        let keeps_value =
            if width < self.width { self.fits(width, true) } else { signed || self.min >= 0 };
        if keeps_value { bits.within(self.min, self.max, true) } else { bits }
    }

    /// The same bits in lanes of `width` bits, if each old lane is some of those or a part of one.
    pub fn regroup(self, width: u32) -> Option<Self> {
        let (narrow, wide) = (width.min(self.width), width.max(self.width));
        let starts = (0..wide).step_by(narrow as usize);
        let regroup = |bits: u128| match width < self.width {
            true => starts.clone().fold(bits, |all, start| all & bits >> start),
            false => starts.clone().fold(bits, |all, start| all | bits << start),
        };
        let facts = Self::from_bits(width, regroup(self.zeros), regroup(self.ones));
        let is_all_sign = width < self.width && self.fits(1, true);
        let facts = if is_all_sign { facts.within(self.min, self.max, true) } else { facts };
        wide.is_multiple_of(narrow).then_some(if width == self.width { self } else { facts })
    }

    /// The bits that may be one.
    #[inline]
    pub fn possible(self) -> u128 {
        !self.zeros & mask(self.width)
    }

    /// The value, if there is just one.
    #[inline]
    pub fn value(self) -> Option<u128> {
        (self.possible() == self.ones).then_some(self.ones)
    }

    #[inline]
    pub fn is_non_negative(self) -> bool {
        self.min >= 0
    }

    /// The least value, read as unsigned.
    #[inline]
    pub fn unsigned_min(self) -> u128 {
        if self.min ^ self.max >= 0 { self.min as u128 & mask(self.width) } else { self.ones }
    }

    /// The greatest value, read as unsigned.
    #[inline]
    pub fn unsigned_max(self) -> u128 {
        if self.min ^ self.max >= 0 { self.max as u128 & mask(self.width) } else { self.possible() }
    }

    /// The least and greatest value, read as signed or not; `None` if that takes 129 bits.
    #[inline]
    pub fn bounds(self, signed: bool) -> Option<(i128, i128)> {
        match signed {
            true => Some((self.min, self.max)),
            false => {
                Some((self.unsigned_min().try_into().ok()?, self.unsigned_max().try_into().ok()?))
            }
        }
    }

    /// Whether truncating to `width` bits and extending again gives the value back.
    #[inline]
    pub fn fits(self, width: u32, signed: bool) -> bool {
        width >= self.width
            || match signed {
                true => {
                    self.min >= !(mask(width - 1) as i128) && self.max <= mask(width - 1) as i128
                }
                false => self.unsigned_max() <= mask(width),
            }
    }

    /// How many of the lowest bits are known to be zero.
    #[inline]
    pub fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    /// Whether the value may be `bits`.
    pub fn allows(self, bits: u128) -> bool {
        bits & self.zeros == 0
            && !bits & self.ones == 0
            && (self.min..=self.max).contains(&sign_extend(bits, self.width))
    }
}
