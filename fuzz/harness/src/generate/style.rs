//! What one function is made of. A few types for each function make casts meet their inverses.

use std::sync::{Arc, LazyLock};

use castopt_ir::{DataLayout, Flags, FloatFormat, Type};

use super::Config;
use super::dice::Dice;

/// The first is the host's, on x86-64 and AArch64 alike as far as generated code can tell.
static LAYOUTS: LazyLock<[Arc<DataLayout>; 6]> = LazyLock::new(|| {
    [
        "e-p:64:64-i64:64-n8:16:32:64",
        "",
        "E-p:64:64-i64:64-n8:16:32:64",
        "e-p:64:64-p1:32:32-p2:128:128:128:64-n32:64",
        "E-p:32:32-p1:16:16-p2:64:64:64:32-n32",
        "e-p:64:64-p1:32:32-ni:2-n8:16:32:64",
    ]
    .map(|spelling| Arc::new(spelling.parse().expect("the layout is valid")))
});

/// The flags other than those that let an optimizer compute a different number.
pub(super) const EXACT_FLAGS: Flags =
    Flags::all().difference(Flags::FAST).union(Flags::NNAN).union(Flags::NINF).union(Flags::NSZ);

const NATIVE_WIDTHS: [u32; 4] = [8, 16, 32, 64];
const ODD_WIDTHS: [u32; 16] = [7, 9, 11, 12, 17, 24, 25, 31, 33, 48, 53, 63, 65, 80, 128, 129];

/// The kind of value that a function mostly computes with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Theme {
    Integers,
    Booleans,
    Floats,
    Pointers,
    Mixed,
}

#[derive(Debug)]
pub(super) struct Style {
    pub theme: Theme,
    pub layout: Arc<DataLayout>,
    /// The integer widths besides 1.
    pub widths: [u32; 3],
    pub formats: [FloatFormat; 3],
    pub address_spaces: u32,
    /// A type with the shape of the result: a scalar or a vector.
    pub shape: Type,
    /// One flag in this many is set; none if zero.
    pub flag_odds: u32,
    /// One constant or lane in this many is undef or poison; none if zero.
    pub undef_odds: u32,
    /// One value in this many gets a user that no fold can remove; none if zero.
    pub user_odds: u32,
    pub branches: bool,
    pub memory: bool,
}

impl Style {
    pub fn new(dice: &mut Dice, config: Config) -> Self {
        use Theme::*;
        let themes = [(8, Integers), (2, Booleans), (5, Floats), (2, Pointers), (3, Mixed)];
        let theme = dice.weighted(themes.into_iter());
        let is_exotic = !config.native && dice.one_in(2);
        Self {
            theme,
            layout: if is_exotic { any_layout(dice) } else { LAYOUTS[0].clone() },
            widths: widths(dice, config, theme),
            formats: formats(dice, config),
            address_spaces: if config.native { 1 } else { dice.pick(&[1, 2, 3]) },
            shape: if !config.native && dice.one_in(4) { vector(dice) } else { Type::I1 },
            flag_odds: dice.pick(&[0, 24, 16, 12, 8, 4]),
            undef_odds: if config.native { 0 } else { dice.pick(&[0, 0, 0, 0, 0, 0, 16, 6]) },
            user_odds: dice.pick(&[0, 0, 0, 12, 12, 5, 5, 2]),
            branches: dice.one_in(3),
            memory: dice.one_in(4),
        }
    }

    /// An integer type of `shape`'s shape.
    pub fn int(&self, dice: &mut Dice, shape: Type) -> Type {
        let is_bool = dice.one_in(if self.theme == Theme::Booleans { 2 } else { 10 });
        shape.with_element(Type::int(if is_bool { 1 } else { dice.pick(&self.widths) }))
    }

    /// A float type of `shape`'s shape.
    pub fn float(&self, dice: &mut Dice, shape: Type) -> Type {
        shape.with_element(Type::float(dice.pick(&self.formats)))
    }

    /// A pointer type of `shape`'s shape.
    pub fn pointer(&self, dice: &mut Dice, shape: Type) -> Type {
        shape.with_element(Type::ptr(dice.below(self.address_spaces)))
    }

    /// Any type of `shape`'s shape that suits the theme.
    pub fn any(&self, dice: &mut Dice, shape: Type) -> Type {
        let weights = match self.theme {
            Theme::Integers | Theme::Booleans => [1, 0, 0],
            Theme::Floats => [1, 2, 0],
            Theme::Pointers => [1, 0, 1],
            Theme::Mixed => [3, 2, 1],
        };
        let kinds = [Self::int, Self::float, Self::pointer];
        dice.weighted(weights.into_iter().zip(kinds))(self, dice, shape)
    }
}

pub(super) fn any_layout(dice: &mut Dice) -> Arc<DataLayout> {
    LAYOUTS[dice.pick(&[1, 2, 2, 3, 4, 5])].clone()
}

fn widths(dice: &mut Dice, config: Config, theme: Theme) -> [u32; 3] {
    let mut widths = NATIVE_WIDTHS;
    widths.swap(dice.below(4) as usize, 3);
    let [a, b, c, _] = widths;
    match dice.below(if config.native { 1 } else { 5 }) {
        0 | 1 if theme == Theme::Pointers => [a, b, 64],
        0 | 1 => [a, b, c],
        2 => [a, b, c].map(|width| if dice.one_in(2) { dice.pick(&ODD_WIDTHS) } else { width }),
        3 => [2 + dice.below(5), 8, dice.pick(&[16, 32])],
        // So narrow that every input can be tried.
        _ => [2 + dice.below(2), 4 + dice.below(2), 6 + dice.below(3)],
    }
}

fn formats(dice: &mut Dice, config: Config) -> [FloatFormat; 3] {
    use FloatFormat::{Double, Float, Half};
    match dice.below(if config.native { 1 } else { 4 }) {
        0 => [Float, Double, Float],
        1 => [Half, Float, Double],
        _ => [(); 3].map(|()| dice.pick(&FloatFormat::ALL)),
    }
}

fn vector(dice: &mut Dice) -> Type {
    let lanes = dice.pick(&[2, 2, 2, 4, 4, 3, 1]);
    if dice.one_in(24) { Type::I1.scalable_vector(lanes) } else { Type::I1.vector(lanes) }
}
