//! The values of both functions as one graph, in which what they share is one node.

use std::hash::BuildHasher;
use std::rc::Rc;

use castopt_ir::{Block, Class, Constant, Flags, Function, Inst, Kind as TypeKind, Op};
use castopt_ir::{Int, Promise, Scalar, Type, Value};
use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::interval::Known;
use crate::shape::{self, Stride};

/// A value of either function. Its operands have lower numbers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Node(u32);
entity_impl!(Node, "n");

pub(crate) type Nodes = SmallVec<[Node; 3]>;

/// The first function, and the second, as indices.
pub(crate) const FIRST: usize = 0;
pub(crate) const SECOND: usize = 1;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// A value that equals nothing else: a parameter, a loop's phi, what a call returns.
    Unknown(u32),
    /// A symbol, label or carried constant, by its content.
    Named(Rc<str>),
    /// A constant with these lanes, or with this one in all.
    Literal(Box<[Scalar]>),
    /// An instruction whose value follows from its operands.
    Op(Op, castopt_ir::Detail),
    /// A `getelementptr` on one pointer. Each scaled stride has an operand, after the pointer.
    Address(Vec<Stride>),
    /// A phi that is not at the head of a loop, with an operand for each edge that can be taken.
    Merge(Block),
    /// The byte at this offset from its operand, in this state of memory.
    Byte(u32, i64),
    /// The value that consists of these bytes, by start and length, of each operand.
    Bytes(Vec<(u32, u32)>),
    /// Its operand, under the promise with this index.
    Promised(usize),
    /// The number of the block that a branch goes to: the first unless the first operand equals
    /// a later one.
    Route(Vec<u32>),
    /// Nothing, unless working out its operand is undefined behaviour.
    Survives,
    /// Poison unless its two operands, which are two reads of one value, agree.
    Steady,
}

/// All that tells one node from another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub kind: Kind,
    pub flags: Flags,
    /// With pointers made opaque; void for a compound type, which `shape` then describes.
    pub ty: Type,
    pub shape: Option<Rc<str>>,
    pub operands: Nodes,
    /// Tells apart equal instructions that each choose a NaN or the sign of a zero.
    pub instance: u32,
}

/// The instruction or constant that a node was made for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    pub side: usize,
    pub value: Value,
}

pub(crate) struct Data {
    pub key: Key,
    pub origin: Origin,
    /// The type, in the function of its origin.
    pub ty: Type,
    /// One bit for each unknown that it depends on, by a hash.
    pub support: u64,
    pub known: Known,
    /// Whether it may have undef in it.
    pub may_be_undef: bool,
    /// Whether the second function is known to have it.
    pub is_kept: bool,
    /// For a node that [chooses](Key::chooses): the one whose choice it must repeat.
    pub partner: Option<Node>,
}

pub(crate) struct Graph<'f> {
    pub functions: [&'f Function; 2],
    pub nodes: PrimaryMap<Node, Data>,
    pub promises: Vec<Promise>,
    ids: FxHashMap<Key, Node>,
    /// The function that nodes are being made for. All of the first comes before the second.
    pub side: usize,
    /// How many nodes the first function has, once it has all.
    pub first_count: usize,
}

impl Key {
    /// Whether the result is one of several that LangRef allows, the same at each use.
    pub fn chooses(&self) -> bool {
        let is_math = matches!(self.kind, Kind::Op(op, _) if op.is(Class::FLOAT_MATH) && !op.is(Class::FROM_INT));
        self.ty.is_float() && (is_math || self.flags.contains(Flags::NSZ))
    }

    pub fn op(&self) -> Option<Op> {
        if let Kind::Op(op, _) = self.kind { Some(op) } else { None }
    }

    /// Whether an instruction with this key may stand for one with `first`, operands aside.
    pub fn may_replace(&self, first: &Self) -> bool {
        (&self.kind, self.ty, &self.shape) == (&first.kind, first.ty, &first.shape)
            && self.operands.len() == first.operands.len()
            && first.flags.contains(self.flags)
    }
}

impl std::ops::Index<Node> for Graph<'_> {
    type Output = Data;

    fn index(&self, node: Node) -> &Data {
        &self.nodes[node]
    }
}

impl<'f> Graph<'f> {
    pub fn new(functions: [&'f Function; 2]) -> Self {
        let (nodes, promises, ids) = Default::default();
        Self { functions, nodes, promises, ids, side: FIRST, first_count: usize::MAX }
    }

    pub fn function(&self) -> &'f Function {
        self.functions[self.side]
    }

    pub fn is_first(&self, node: Node) -> bool {
        (node.0 as usize) < self.first_count
    }

    pub fn same_type(&self, a: Node, b: Node) -> bool {
        let (a, b) = (&self[a].key, &self[b].key);
        (a.ty, &a.shape) == (b.ty, &b.shape)
    }

    /// The key of a node of type `ty`, which is one of the present function's.
    pub fn key(&self, kind: Kind, ty: Type, operands: Nodes) -> Key {
        let opaque = |ty: Type| ty.address_space().map_or(ty, |it| ty.with_element(Type::ptr(it)));
        let key =
            Key { kind, flags: Flags::NONE, ty: opaque(ty), shape: None, operands, instance: 0 };
        if !matches!(ty.kind(), TypeKind::Compound(_)) {
            return key;
        }
        let function = self.function();
        let shape = match shape::leaves(function, ty) {
            Some(leaves) => {
                format!("{:?}", Vec::from_iter(leaves.iter().map(|it| (opaque(it.0), it.1))))
            }
            None => format!("{} {:?}", function.namer().ty(ty), shape::size(function, ty)),
        };
        Key { ty: Type::VOID, shape: Some(shape.into()), ..key }
    }

    /// The node with this key, made for `value` if it is new.
    pub fn intern(&mut self, mut key: Key, ty: Type, value: Value) -> Node {
        let known = self.known(&key);
        key.flags -= known.flags;
        if let Some(source) = self.round_trip(&key) {
            return source;
        }
        while let Some(&node) = self.ids.get(&key) {
            let is_free =
                self.side == SECOND && self.is_first(node) && self[node].partner.is_none();
            if !key.chooses() || is_free {
                let data = &mut self.nodes[node];
                data.is_kept |= self.side == SECOND;
                data.partner = data.partner.or(Some(node).filter(|_| key.chooses()));
                return node;
            }
            key.instance += 1;
        }
        let operands = || key.operands.iter().map(|&operand| &self[operand]);
        let bit = |hash: u64| 1 << (hash % 61);
        let support = match key.kind {
            Kind::Unknown(_) | Kind::Named(_) => bit(FxBuildHasher.hash_one(&key)),
            Kind::Byte(state, _) => bit(FxBuildHasher.hash_one((state, &key.operands))),
            _ => operands().fold(0, |all, operand| all | operand.support),
        };
        let may_be_undef = match &key.kind {
            Kind::Unknown(_) | Kind::Byte(..) => true,
            Kind::Named(text) => text.contains("undef "),
            Kind::Literal(lanes) => lanes.contains(&Scalar::Undef),
            Kind::Promised(index) if self.promises[*index].noundef => false,
            _ => operands().any(|operand| operand.may_be_undef),
        };
        let origin = Origin { side: self.side, value };
        let data = Data {
            key: key.clone(),
            origin,
            ty,
            support,
            known,
            may_be_undef,
            is_kept: false,
            partner: None,
        };
        let node = self.nodes.push(data);
        self.ids.insert(key, node);
        node
    }

    pub fn make(&mut self, kind: Kind, ty: Type, operands: &[Node], value: Value) -> Node {
        self.intern(self.key(kind, ty, operands.into()), ty, value)
    }

    /// A new unknown with the type of `value`.
    pub fn unknown(&mut self, value: Value, may_be_undef: bool) -> Node {
        let (kind, ty) = (Kind::Unknown(self.nodes.len() as u32), self.function().ty(value));
        let node = self.make(kind, ty, &[], value);
        self.nodes[node].may_be_undef = may_be_undef;
        node
    }

    /// `node` under a promise, if that says anything of its value.
    pub fn promised(&mut self, node: Node, promise: Promise, value: Value) -> Node {
        let nonnull = promise.nonnull || promise.dereferenceable > 0 && self.shuns_null(node);
        let promise =
            Promise { nonnull, dereferenceable: 0, dereferenceable_or_null: 0, ..promise };
        if promise.is_empty() {
            return node;
        }
        let kind = self.promise(promise);
        self.make(kind, self.function().ty(value), &[node], value)
    }

    /// The kind of a node that is under this promise.
    pub fn promise(&mut self, promise: Promise) -> Kind {
        Kind::Promised(self.promises.iter().position(|known| *known == promise).unwrap_or_else(
            || {
                self.promises.push(promise);
                self.promises.len() - 1
            },
        ))
    }

    /// A node that stands for no instruction, but is like one that `like` is.
    pub fn derive(&mut self, kind: Kind, ty: Type, operands: &[Node], like: Origin) -> Node {
        let count = self.nodes.len();
        let node = self.make(kind, ty, operands, like.value);
        if self.nodes.len() > count {
            self.nodes[node].origin = like;
        }
        node
    }

    /// `operand` cast to `ty`. `like` is a phi of the operand's type, or such a cast.
    pub fn cast(&mut self, op: Op, ty: Type, operand: Node, like: Origin) -> Node {
        self.derive(Kind::Op(op, Default::default()), ty, &[operand], like)
    }

    /// The node of a constant that is spelt out.
    pub fn literal(&mut self, value: Value) -> Option<Node> {
        let function = self.function();
        let lanes = match function.constant(value)? {
            Constant::Zero => Box::default(),
            constant => constant.scalars()?.into(),
        };
        Some(self.make(Kind::Literal(lanes), function.ty(value), &[], value))
    }

    /// The node of an instruction or constant cast whose value follows from these operands.
    pub fn operation(&mut self, inst: Inst, value: Value, operands: Nodes) -> Node {
        let function = self.function();
        let mut key = self.key(Kind::Op(inst.op, inst.detail), inst.ty, operands);
        key.flags = inst.flags;
        if inst.op == Op::GetElementPtr {
            let element = function.element_type(value).unwrap_or(Type::VOID);
            let is_scalable = shape::has_scalable(function, element);
            match shape::strides(function, value) {
                Some(strides) if !is_scalable && !inst.ty.is_vector() => {
                    return self.address(key, &strides, value);
                }
                Some(strides) => key.shape = Some(format!("{strides:?} {is_scalable}").into()),
                None => key.shape = Some(function.namer().ty(element).into()),
            }
        }
        self.intern(key, inst.ty, value)
    }

    /// The integer that a node is.
    pub fn int(&self, node: Node) -> Option<&Int> {
        match &self[node].key.kind {
            Kind::Literal(lanes) if lanes.len() == 1 => lanes[0].int(),
            _ => None,
        }
    }
}
