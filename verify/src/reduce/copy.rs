//! Copies of functions: built afresh, without what an edit has left unreachable or unused; or as text.

use castopt_ir::{Block, Builder, Cfg, Constant, Detail, Function, Inst, Marks, Op, Scalar};
use castopt_ir::{Compound, Dialect, Type, TypePool, Value, text};
use rustc_hash::{FxHashMap, FxHashSet};

/// How deep types are spelt out; a struct may point to itself.
const NAMED_DEPTH: u32 = 5;

/// What a copy changes on the way.
#[derive(Clone, Copy, Debug, Default)]
pub struct Changes {
    /// The type to return, if it has changed.
    pub result: Option<Type>,
    /// A value, and the marks that it loses: its range, `noundef` or `volatile`.
    pub unmarked: Option<(Value, Marks)>,
    /// Which parameters it has.
    pub parameters: Parameters,
    /// A scalar or vector whose shape all numbers take.
    pub shape: Option<Type>,
    /// An element type, and the one that takes its place.
    pub retype: Option<(Type, Type)>,
}

/// Which parameters a copy has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Parameters {
    /// Those that are used, in their order.
    #[default]
    Used,
    /// Those that are used, in the order of their first uses.
    ByFirstUse,
    /// All of them.
    All,
}

impl Changes {
    fn ty(self, old: &TypePool, types: &mut TypePool, ty: Type) -> Type {
        let ty = nameless(old, types, ty, NAMED_DEPTH);
        let ty = self
            .shape
            .filter(|_| ty.is_int() || ty.is_float() || ty.is_ptr())
            .map_or(ty, |shape| shape.with_element(ty.element()));
        self.retype
            .filter(|&(from, _)| ty.element() == from)
            .map_or(ty, |(_, to)| ty.with_element(to))
    }
}

/// `ty`, moved from the pool `old` to `types`. Each named struct is spelt out, so that a function
/// needs nothing of its old module.
fn nameless(old: &TypePool, types: &mut TypePool, ty: Type, depth: u32) -> Type {
    let entry = ty.pointee().map(|id| old.entry(id)).or_else(|| old.get(ty)).cloned();
    let mut inner = |ty| if depth == 0 { Type::I8 } else { nameless(old, types, ty, depth - 1) };
    let compound = match entry {
        Some(Compound::Pointee(pointee)) => {
            let pointee = inner(pointee);
            return ty.with_element(types.typed_ptr(pointee, ty.address_space().unwrap_or(0)));
        }
        Some(Compound::Named { .. }) => return Type::I8,
        Some(Compound::Array { len, element }) => Compound::Array { len, element: inner(element) },
        Some(Compound::Struct { fields, packed }) => {
            Compound::Struct { fields: fields.into_iter().map(inner).collect(), packed }
        }
        Some(Compound::Function { result, params, variadic }) => {
            let result = inner(result);
            Compound::Function { result, params: params.into_iter().map(inner).collect(), variadic }
        }
        Some(target @ Compound::Target { .. }) => target,
        None => return ty,
    };
    types.intern(compound)
}

/// A module of `functions`. Folds use newer flags only in text that shows its LLVM to have them,
/// so a declaration shows it for functions of the latest dialect.
pub fn text_of(functions: &[&Function]) -> String {
    let is_latest = functions.iter().any(|function| function.dialect == Dialect::LATEST);
    text::module_text(functions)
        + if is_latest { "declare void @llvm22(ptr captures(none))\n" } else { "" }
}

/// A tidy copy of `function` under another name; `None` if it has what the builder cannot build.
pub fn renamed(function: &Function, name: &str) -> Option<Function> {
    copy(function, name, Changes::default())
}

/// The copy, if it is valid.
pub fn copy(old: &Function, name: &str, changes: Changes) -> Option<Function> {
    let cfg = Cfg::new(old);
    let mut copier = Copier::new(old, &cfg, name, changes);
    copier.copy_body()?;
    copier.finish()
}

pub(super) struct Copier<'a> {
    old: &'a Function,
    cfg: &'a Cfg,
    changes: Changes,
    pub b: Builder,
    pub values: FxHashMap<Value, Value>,
    /// Blocks that follow one another with no choice between share one copy.
    pub blocks: FxHashMap<Block, Block>,
}

impl<'a> Copier<'a> {
    pub fn new(old: &'a Function, cfg: &'a Cfg, name: &str, changes: Changes) -> Self {
        let mut types = TypePool::default();
        let result =
            changes.ty(&old.types, &mut types, changes.result.unwrap_or(old.result_type()));
        let mut b = Builder::new(name, result);
        *b.types() = types;
        b.set_layout(old.layout.clone().unwrap_or_default());
        Self { old, cfg, changes, b, values: Default::default(), blocks: Default::default() }
    }

    pub fn finish(self) -> Option<Function> {
        let (old, mut new) = (self.old, self.b.finish().ok()?);
        new.dialect = old.dialect;
        new.attributes.denormals = old.attributes.denormals;
        for (value, copy) in self.values {
            let lost = self.changes.unmarked.filter(|&(unmarked, _)| unmarked == value);
            // Only these can be marked; the copy of a phi may be its one input.
            if !matches!(new.op(copy), Op::Param | Op::Load | Op::Store | Op::Call) {
                continue;
            }
            let marks = old.marks(value) - lost.map_or(Marks::empty(), |(_, marks)| marks);
            new.add_marks(copy, marks & (Marks::NOUNDEF | Marks::VOLATILE));
            let range = old.range(value).filter(|_| marks.contains(Marks::RANGED));
            if let Some(range) = range.filter(|range| range.low.width() == new.ty(copy).width()) {
                new.set_range(copy, range.clone());
            }
        }
        Some(new)
    }

    fn copy_body(&mut self) -> Option<()> {
        let (old, order) = (self.old, self.cfg.reverse_postorder());
        let live = self.live_values();
        let has = |param: &&Value| match self.changes.parameters {
            Parameters::Used => live.contains(param),
            Parameters::ByFirstUse => false,
            Parameters::All => true,
        };
        for param in Vec::from_iter(old.params().iter().filter(has).copied()) {
            let ty = self.ty(param);
            self.values.insert(param, self.b.param(ty));
        }
        for &block in order {
            let copy = match self.continues(block) {
                Some(before) => self.blocks[&before],
                None if block == order[0] => self.b.current_block(),
                None => self.b.block(),
            };
            self.blocks.insert(block, copy);
        }
        let mut phis = Vec::new();
        for &block in order {
            self.b.switch_to(self.blocks[&block]);
            for inst in old.insts(block).filter(|inst| live.contains(inst)) {
                let copy = match old.op(inst) {
                    Op::Br if old.successors(block).all(|next| self.continues(next).is_some()) => {
                        continue;
                    }
                    Op::Phi if self.inputs(inst).count() == 1 => {
                        self.value(self.inputs(inst).next()?.0)?
                    }
                    Op::Phi => {
                        phis.push(inst);
                        self.phi(inst)?
                    }
                    _ => self.inst(inst)?,
                };
                self.values.insert(inst, copy);
            }
        }
        for phi in phis {
            for (input, from) in self.inputs(phi) {
                let input = self.value(input)?;
                self.b.incoming(self.values[&phi], self.blocks[&from], input).ok()?;
            }
        }
        Some(())
    }

    /// What the reachable instructions with effects need.
    fn live_values(&self) -> FxHashSet<Value> {
        let old = self.old;
        let insts = self.cfg.reverse_postorder().iter().flat_map(|&block| old.insts(block));
        let mut pending: Vec<_> = insts.filter(|&inst| !old.effects(inst).is_removable()).collect();
        let mut live = FxHashSet::default();
        while let Some(value) = pending.pop().map(|value| old.resolve(value)) {
            match old.op(value) {
                _ if !live.insert(value) => {}
                Op::Phi => pending.extend(self.inputs(value).map(|(input, _)| input)),
                _ => pending.extend(old.operands(value)),
            }
        }
        live
    }

    fn edges(&self, block: Block) -> impl Iterator<Item = Block> + use<'a> {
        let cfg = self.cfg;
        cfg.predecessors(block).iter().copied().filter(|&from| cfg.is_reachable(from))
    }

    /// A phi's inputs on the edges that are left.
    fn inputs(&self, phi: Value) -> impl Iterator<Item = (Value, Block)> + use<'a> {
        let old = self.old;
        let edges = old.block_of(phi).map(|block| self.edges(block)).into_iter().flatten();
        edges.filter_map(move |from| old.incoming(phi).find(|&(_, block)| block == from))
    }

    /// The block that always leads to `block`, if nothing else does.
    fn continues(&self, block: Block) -> Option<Block> {
        let mut edges = self.edges(block);
        edges
            .next()
            .filter(|&from| edges.next().is_none() && self.old.successors(from).count() == 1)
    }

    /// A copy of `phi` that has no inputs yet.
    pub fn phi(&mut self, phi: Value) -> Option<Value> {
        let ty = self.ty(phi);
        self.b.flags(self.old.flags(phi)).phi(ty).ok()
    }

    pub fn ty(&mut self, value: Value) -> Type {
        self.changes.ty(&self.old.types, self.b.types(), self.old.ty(value))
    }

    pub fn inst(&mut self, value: Value) -> Option<Value> {
        let (old, ty) = (self.old, self.ty(value));
        let inst = Inst { ty, marks: Marks::empty(), ..old.inst(value) };
        let operands = old.operands(value).iter().map(|&operand| self.value(operand));
        let operands: Vec<_> = operands.collect::<Option<_>>()?;
        let (b, first) = (&mut self.b, operands.first().copied());
        let element =
            old.element_type(value).map(|ty| nameless(&old.types, b.types(), ty, NAMED_DEPTH));
        let copy = match (inst.op, element) {
            (Op::Alloca, Some(element)) => {
                if let Detail::Align(bits) = inst.detail {
                    b.align(1 << bits);
                }
                b.alloca(element, first)
            }
            (_, Some(element)) => b.flags(inst.flags).gep(element, first?, &operands[1..]),
            _ => b.inst(inst, &operands),
        };
        copy.ok()
    }

    pub fn value(&mut self, value: Value) -> Option<Value> {
        let (old, value) = (self.old, self.old.resolve(value));
        if let Some(block) = old.labelled_block(value) {
            return Some(self.b.function().label(self.blocks[&block]));
        }
        let ty = self.ty(value);
        let constant = match old.constant(value) {
            _ if let Some(&copy) = self.values.get(&value) => return Some(copy),
            None if old.op(value) == Op::Param => {
                return Some(*self.values.entry(value).or_insert(self.b.param(ty)));
            }
            None => return None,
            Some(&Constant::Symbol(name)) => {
                return Some(self.b.symbol(str::from_utf8(old.text(name)).ok()?));
            }
            Some(&Constant::Cast(op, source)) => Constant::Cast(op, self.value(source)?),
            Some(Constant::Zero) => Constant::Zero,
            Some(constant) => {
                let lanes = constant.scalars()?.iter().take(ty.lanes().unwrap_or(1) as usize);
                Constant::from_lanes(&lanes.map(|lane| converted(lane, ty)).collect::<Vec<_>>())
            }
        };
        self.b.constant(ty, constant).ok()
    }
}

fn converted(lane: &Scalar, ty: Type) -> Scalar {
    match (lane, ty.float_format()) {
        (Scalar::Int(int), _) => int.resize(ty.width(), true).into(),
        (Scalar::Float(x), Some(format)) if x.format() != format => x.convert(format).0.into(),
        _ => lane.clone(),
    }
}
