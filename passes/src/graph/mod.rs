//! A function with the users and the order of its values, and a worklist that follows its edits.
//!
//! All that an edit can change is read through this module, which notes who read it. An edit then
//! makes just those readers due again. So when the worklist is empty, every rule would fail again
//! as it last did, however far it looks.

mod census;
mod edges;
mod edit;
mod order;
mod patterns;
mod promotion;
mod readers;
mod uses;
mod worklist;

use std::cell::Cell;
use std::mem::swap;

use castopt_ir::{Attributes, Block, Cfg, Constant, DataLayout, Effects, Flags, Function, Inst};
use castopt_ir::{Int, Marks, Op, Stride, Type, TypePool, Value};
use cranelift_entity::EntityRef;

#[cfg(test)]
pub use census::has_rules;
pub use edges::sole_target;
pub use patterns::is_plain_float;
pub use promotion::Promotion;
pub use uses::{FEW, UserKind};

/// What the graph knows about one value.
#[derive(Clone, Default)]
struct Node {
    /// Grows along reverse postorder; zero for parameters and constants.
    position: u64,
    uses: u32,
    first_use: uses::LinkId,
    /// Who has read the value's operands, or what an analysis says of it.
    readers: readers::Readers,
    /// Who has looked at its users, and up to how many uses that matters.
    user_readers: readers::Readers,
    uses_that_matter: Cell<u8>,
    /// The kinds of new user that matter to them in any case.
    kinds_that_matter: Cell<UserKind>,
    /// How much reach is left of the nearest cast that the value feeds.
    feeds: u8,
    state: State,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Default)]
    struct State: u8 {
        /// An instruction that is in a block and among the users of its operands.
        const LIVE = 1;
        /// It is to be visited. What never is has this for good, so that it is not queued.
        const DUE = 2;
        /// The first walk has yet to come to it.
        const AHEAD = 4;
        /// A search for dead cycles has found a way from it to an effect.
        const NEEDED = 8;
        /// An `icmp` uses it, or has done.
        const COMPARED = 16;
        /// The present search for dead cycles has met it.
        const MET = 32;
        /// Rules are tried on it. Others become due only to keep up what is cached of them, which
        /// depends on the order of visits and so must not decide a fold.
        const ROOT = 64;
    }
}

/// A function being optimized, with buffers that outlive it.
///
/// It holds the function by value, so that the compiler knows that no write to a table moves
/// another, and need not load their addresses again.
pub struct Graph {
    function: Function,
    cfg: Cfg,
    nodes: Vec<Node>,
    links: Vec<uses::Link>,
    reading: readers::Reading,
    worklist: worklist::Worklist,
    census: census::Census,
    edges: edges::Edges,
}

impl Default for Graph {
    fn default() -> Self {
        Self {
            function: Function::new("", Type::VOID),
            cfg: Cfg::default(),
            nodes: Vec::new(),
            links: Vec::new(),
            reading: readers::Reading::default(),
            worklist: worklist::Worklist::default(),
            census: census::Census::default(),
            edges: edges::Edges::default(),
        }
    }
}

/// Passes on questions about what no edit changes.
macro_rules! constant_questions {
    ($($name:ident($argument:ty) -> $answer:ty;)*) => {$(
        #[inline(always)]
        pub fn $name(&self, of: $argument) -> $answer {
            self.function.$name(of)
        }
    )*};
}

impl Graph {
    constant_questions! {
        inst(Value) -> Inst;
        op(Value) -> Op;
        ty(Value) -> Type;
        flags(Value) -> Flags;
        marks(Value) -> Marks;
        effects(Value) -> Effects;
        constant(Value) -> Option<&Constant>;
        int(Value) -> Option<&Int>;
        element_type(Value) -> Option<Type>;
        block_of(Value) -> Option<Block>;
        labelled_block(Value) -> Option<Block>;
        label(Block) -> Value;
        last_inst(Block) -> Option<Value>;
    }

    /// Whether two values are one, or are equal constants.
    #[inline]
    pub fn same(&self, a: Value, b: Value) -> bool {
        self.function.same(a, b)
    }

    #[inline(always)]
    pub fn operands(&self, inst: Value) -> &[Value] {
        self.watch(inst);
        self.function.operands(inst)
    }

    /// A phi's value for each edge, with the block that the edge comes from.
    #[inline]
    pub fn incoming(&self, phi: Value) -> impl Iterator<Item = (Value, Block)> {
        self.watch(phi);
        self.function.incoming(phi)
    }

    /// Each index of a `getelementptr` with its stride.
    pub fn strides(&self, gep: Value) -> impl Iterator<Item = Option<(Value, Stride)>> {
        self.watch(gep);
        self.function.strides(gep)
    }

    #[inline]
    pub fn cfg(&self) -> &Cfg {
        &self.cfg
    }

    #[inline]
    pub fn types(&self) -> &TypePool {
        &self.function.types
    }

    #[inline]
    pub fn attributes(&self) -> &Attributes {
        &self.function.attributes
    }

    /// The layout, if it is known.
    #[inline]
    pub fn data_layout(&self) -> Option<&DataLayout> {
        self.function.layout.as_deref()
    }

    /// The function itself. Operands that are read here are not watched.
    #[inline]
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// The function and its control flow, for edits after which a new census is taken.
    pub fn unlock(&mut self) -> (&mut Function, &mut Cfg, &[Value]) {
        (&mut self.function, &mut self.cfg, &self.census.dead)
    }

    /// Takes a function in, or hands it back.
    pub fn swap_function(&mut self, function: &mut Function) {
        swap(function, &mut self.function);
    }

    #[inline(always)]
    fn node(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }

    #[inline(always)]
    fn node_mut(&mut self, value: Value) -> &mut Node {
        &mut self.nodes[value.index()]
    }

    #[inline(always)]
    fn is(&self, value: Value, state: State) -> bool {
        self.node(value).state.contains(state)
    }
}
