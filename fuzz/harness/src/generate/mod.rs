//! Well-typed functions that are rich in casts.
//!
//! A function grows backwards from its result. Asked for a value of some type, the generator picks
//! a *recipe*, which asks for its operands in turn. So every instruction is used, and graphs are as
//! deep as the rules look. Branches, loops and trips through memory are recipes like any other.
//!
//! [`mutants`] are instead the tests from `testdata/`, with a few changes each.

mod casts;
mod constants;
mod control;
mod dice;
mod floats;
mod idioms;
mod integers;
mod lanes;
mod loops;
mod memory;
pub mod mutants;
mod style;

use castopt_ir::{
    Builder, Denormals, Dialect, Flags, Function, Inst, Kind, Marks, Op, Range, Type, Value,
};

use dice::Dice;
use style::{EXACT_FLAGS, Style, Theme};

/// What may be generated.
#[derive(Clone, Copy, Debug)]
pub struct Config {
    /// Only what a JIT runs by itself: `i1`, `i8` to `i64`, `float`, `double` and `ptr` in the
    /// host's layout, with no vectors, undef, calls, globals or memory other than `alloca`s.
    pub native: bool,
    /// The most recipes in a function; each makes from one to a handful of instructions.
    pub size: u32,
}

impl Default for Config {
    fn default() -> Self {
        Self { native: false, size: 20 }
    }
}

/// The function that a fuzzer's bytes stand for. Any bytes give a valid function, named `f`; one
/// in four is a mutant.
pub fn guided(bytes: &[u8]) -> Function {
    let mut dice = Dice::new(bytes);
    if dice.one_in(4)
        && let Some(mutant) = mutants::any(&mut dice)
    {
        return mutant;
    }
    // libFuzzer learns more from many small functions than from a few large ones.
    grow(dice, Config { native: false, size: 8 })
}

/// The function that a seed stands for, whatever `testdata/` holds.
///
/// ```
/// use castopt_fuzz::generate::{Config, seeded};
///
/// let function = seeded(7, Config { native: true, ..Config::default() });
/// assert!(function.verify().is_ok());
/// ```
pub fn seeded(seed: u64, config: Config) -> Function {
    grow(Dice::new(&dice::bytes(seed)), config)
}

fn grow(mut dice: Dice, config: Config) -> Function {
    let style = Style::new(&mut dice, config);
    // A scalar made from vectors is what reductions and masks give.
    let shape = if dice.one_in(4) { Type::I1 } else { style.shape };
    let result = style.any(&mut dice, shape);
    let mut builder = Builder::new("f", result);
    builder.set_layout(style.layout.clone());
    let generator = Generator {
        budget: 2 + dice.below(config.size),
        depth: 2 + dice.below(5),
        home: result,
        scope: Vec::new(),
        places: Vec::new(),
        variables: Vec::new(),
        ranges: Vec::new(),
        b: builder,
        dice,
        style,
        config,
    };
    generator.finish(result)
}

struct Generator<'data> {
    b: Builder,
    dice: Dice<'data>,
    style: Style,
    config: Config,
    /// The recipes that are left, and how much deeper they may nest.
    budget: u32,
    depth: u32,
    /// The type that the nearest cast above goes to, and so the best one to cast from.
    home: Type,
    /// The instructions that dominate the end of the current block.
    scope: Vec<Value>,
    /// Pointers to memory that may be read and written.
    places: Vec<Value>,
    /// Stack slots that are only loaded and stored whole, each with its type.
    variables: Vec<(Value, Type)>,
    ranges: Vec<(Value, Range)>,
}

/// Makes a value of the type, or `None` if it has no way to.
type Recipe = fn(&mut Generator, Type) -> Option<Value>;

const BOOLEANS: &[(u32, Recipe)] = &[
    (30, integers::compare),
    (8, casts::cast),
    (12, integers::logic),
    (2, integers::arithmetic),
    (1, integers::intrinsic),
];
const INTEGERS: &[(u32, Recipe)] = &[
    (32, casts::cast),
    (11, integers::arithmetic),
    (14, integers::logic),
    (10, integers::shift),
    (4, integers::division),
    (7, integers::intrinsic),
    (9, idioms::integer),
];
const FLOATS: &[(u32, Recipe)] =
    &[(36, casts::cast), (16, floats::arithmetic), (10, floats::intrinsic)];
const POINTERS: &[(u32, Recipe)] = &[(30, casts::cast), (14, memory::address)];

impl Generator<'_> {
    fn finish(mut self, result: Type) -> Function {
        memory::add_places(&mut self);
        self.statements();
        let value = self.computed(result);
        self.b.ret(value).expect("the value has the result's type");
        let mut function = self.b.finish().expect("generated functions are valid");
        for (value, range) in self.ranges {
            function.set_range(value, range);
        }
        if self.dice.one_in(4) {
            for param in function.params().to_vec() {
                function.add_marks(param, Marks::NOUNDEF);
            }
        }
        if self.style.theme == Theme::Floats && !self.config.native && self.dice.one_in(12) {
            function.attributes.denormals =
                Denormals { flushes_float: true, flushes_others: self.dice.one_in(2) };
        }
        if !self.config.native && self.dice.one_in(4) {
            function.dialect = Dialect::OLDEST;
        }
        function
    }

    /// A value that is not a constant: a new one, or now and then one that has a user already.
    fn value(&mut self, ty: Type) -> Value {
        if self.dice.one_in(6)
            && let Some(shared) = self.in_scope(|function, value| function.ty(value) == ty)
        {
            return shared;
        }
        if self.budget == 0 || self.depth == 0 || self.dice.one_in(10) {
            return self.leaf(ty);
        }
        self.computed(ty)
    }

    fn computed(&mut self, ty: Type) -> Value {
        let (depth, home) = (self.depth, self.home);
        (self.budget, self.depth) = (self.budget.saturating_sub(1), depth.saturating_sub(1));
        let made = self.recipe(ty)(self, ty);
        (self.depth, self.home) = (depth, home);
        let value = made.unwrap_or_else(|| self.leaf(ty));
        if self.dice.one_in(self.style.user_odds) {
            memory::observe(self, value);
        }
        value
    }

    fn recipe(&mut self, ty: Type) -> Recipe {
        let own = match ty.kind() {
            Kind::Int(1) => BOOLEANS,
            Kind::Int(_) => INTEGERS,
            Kind::Float(_) => FLOATS,
            _ => POINTERS,
        };
        let (branches, memory) = (u32::from(self.style.branches), u32::from(self.style.memory));
        let lanes = u32::from(self.style.shape.is_vector());
        let has_floats = matches!(self.style.theme, Theme::Floats | Theme::Mixed);
        let common: [(u32, Recipe); _] = [
            (7, control::select),
            (1, |g, ty| g.over(Op::Freeze, ty, 1)),
            (3, casts::repeated),
            (
                if self.style.theme == Theme::Floats && ty.is_int() { 12 } else { 0 },
                idioms::integer,
            ),
            (if self.style.theme == Theme::Integers { 1 } else { 3 }, casts::bitcast),
            (u32::from(!self.config.native), casts::of_constant),
            (u32::from(!self.config.native && ty.is_int()), integers::checked),
            (4 * u32::from(!self.config.native && has_floats && ty.is_bool()), floats::class),
            (10 * lanes, casts::bitcast),
            (30 * lanes * u32::from(ty.is_int() && !ty.is_vector()), lanes::reduction),
            (14 * lanes, lanes::operation),
            (10 * lanes * u32::from(ty == Type::FLOAT), lanes::blend),
            (12 * branches, control::diamond),
            (4 * branches, control::switch),
            (8 * branches, control::counted_loop),
            (10 * branches, loops::indexed_loop),
            (5 * branches, loops::guarded),
            (24 * memory, memory::stored_and_loaded),
            (8 * memory, memory::load),
            (10 * memory, memory::variable),
        ];
        self.dice.weighted(own.iter().copied().chain(common))
    }

    /// A parameter, or a cast of one, which is what lets a graph change its width.
    fn leaf(&mut self, ty: Type) -> Value {
        let cast = self.dice.one_in(2).then(|| casts::cast_of(self, ty, Self::param));
        cast.flatten().unwrap_or_else(|| self.param(ty))
    }

    fn param(&mut self, ty: Type) -> Value {
        let function = self.b.function();
        let params = function.params().iter().copied().filter(|&param| function.ty(param) == ty);
        if params.clone().count() > self.dice.below(3) as usize / 2 {
            return self.dice.any(params).expect("there is a parameter of the type");
        }
        let param = self.b.param(ty);
        self.maybe_range(param, 20);
        param
    }

    /// Once in `odds` times, gives an integer parameter, load or call a range.
    fn maybe_range(&mut self, value: Value, odds: u32) {
        let ty = self.ty(value);
        if ty.is_int() && !ty.is_bool() && self.dice.one_in(odds) {
            let range = constants::range(self, ty.width());
            self.ranges.extend(range.map(|range| (value, range)));
        }
    }

    /// A second operand: a constant, a cast like `first`, or any value.
    fn beside(&mut self, first: Value) -> Value {
        let ty = self.ty(first);
        let like = match self.dice.below(5) {
            0 | 1 => Some(constants::constant(self, ty)),
            2 | 3 => casts::sibling(self, first),
            _ => None,
        };
        like.unwrap_or_else(|| self.value(ty))
    }

    /// Two operands, in either order.
    fn pair(&mut self, ty: Type) -> [Value; 2] {
        let first = self.value(ty);
        let second = self.beside(first);
        if self.dice.one_in(5) { [second, first] } else { [first, second] }
    }

    /// `op` over this many operands of the result's type.
    fn over(&mut self, op: Op, ty: Type, arity: usize) -> Option<Value> {
        let mut operands = if arity == 1 { vec![self.value(ty)] } else { self.pair(ty).into() };
        while operands.len() < arity {
            operands.push(self.beside(operands[0]));
        }
        self.op(op, ty, &operands)
    }

    /// Things done for their effects alone.
    fn statements(&mut self) {
        while self.budget > 0 && self.dice.one_in(if self.style.memory { 2 } else { 16 }) {
            self.budget -= 1;
            let depth = self.depth;
            self.depth = depth.min(2);
            if self.style.memory {
                memory::disturb(self)
            } else {
                control::assume(self)
            };
            self.depth = depth;
        }
    }

    fn op(&mut self, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
        self.emit(Inst::new(op, ty), operands)
    }

    /// Appends an instruction with some flags; `None` if it is ill-typed.
    fn emit(&mut self, inst: Inst, operands: &[Value]) -> Option<Value> {
        let flags = self.flags(inst);
        let value = self.b.inst(inst.with_flags(flags), operands).ok()?;
        self.scope.push(value);
        Some(value)
    }

    /// Some of the flags that `inst` allows, leaving out those that permit inexact results.
    fn flags(&mut self, inst: Inst) -> Flags {
        let mut allowed = inst.op.allowed_flags() - Flags::FAST;
        if inst.ty.is_float() || inst.op == Op::FCmp {
            allowed |= inst.op.allowed_flags() & EXACT_FLAGS;
        }
        if allowed.bits().count_ones() > 1 && self.dice.one_in(2 * self.style.flag_odds) {
            return allowed;
        }
        allowed.iter().filter(|_| self.dice.one_in(self.style.flag_odds)).collect()
    }

    fn in_scope(&mut self, wanted: impl Fn(&Function, Value) -> bool + Copy) -> Option<Value> {
        let function = self.b.function();
        self.dice.any(self.scope.iter().copied().filter(|&value| wanted(function, value)))
    }

    fn ty(&self, value: Value) -> Type {
        self.b.function().ty(value)
    }

    fn any_type(&mut self, shape: Type) -> Type {
        self.style.any(&mut self.dice, shape)
    }

    fn int_type(&mut self, shape: Type) -> Type {
        self.style.int(&mut self.dice, shape)
    }
}
