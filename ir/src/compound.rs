//! The pool of types that are too big for a [`Type`]: arrays, structs, functions, target types.

use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::layout::Placements;
use crate::{CompoundId, Kind, Type};

/// A type that lives in a [`TypePool`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields are named as in LangRef")]
pub enum Compound {
    /// `[len x element]`.
    Array { len: u64, element: Type },
    /// `{ fields }`, or `<{ fields }>` if packed.
    Struct { fields: SmallVec<[Type; 4]>, packed: bool },
    /// `%name`, spelt as in its definition. Its body is a `Struct`, or `None` if it is opaque.
    Named { spelling: Box<[u8]>, body: Option<Type> },
    /// `result (params)`.
    Function { result: Type, params: SmallVec<[Type; 4]>, variadic: bool },
    /// `target(...)`, `x86_amx` or `x86_mmx`, in one canonical spelling.
    Target { spelling: Box<[u8]> },
    /// What a typed pointer points to.
    Pointee(Type),
}

/// Compound types, each stored once, so that equal types have equal ids.
///
/// A function's pool continues its module's, which holds the named types and never changes.
#[derive(Clone, Debug, Default)]
pub struct TypePool {
    pub(crate) shared: Option<Arc<TypePool>>,
    pub(crate) own: Vec<Compound>,
    /// One for each of `own`.
    placements: Vec<Placements>,
    /// The places in `own` of the types that can be written in more than one place.
    ids: HashTable<u32>,
    /// The names of the types that are too long to write out.
    pub(crate) aliases: FxHashMap<Type, Box<[u8]>>,
}

impl TypePool {
    fn shared_len(&self) -> usize {
        self.shared.as_ref().map_or(0, |shared| shared.own.len())
    }

    /// The entry with this id.
    #[inline]
    pub fn entry(&self, id: CompoundId) -> &Compound {
        match &self.shared {
            Some(shared) if (id.0 as usize) < shared.own.len() => &shared.own[id.0 as usize],
            _ => &self.own[id.0 as usize - self.shared_len()],
        }
    }

    /// What a compound type is, looking through the name of a struct that has a body.
    #[inline]
    pub fn get(&self, mut ty: Type) -> Option<&Compound> {
        loop {
            match self.entry(ty.compound_id()?) {
                Compound::Named { body: Some(body), .. } => ty = *body,
                compound => return Some(compound),
            }
        }
    }

    /// Where the fields of a struct are known to lie.
    #[inline]
    pub(crate) fn placements(&self, ty: Type) -> Option<&Placements> {
        let index = ty.compound_id()?.0 as usize;
        match index.checked_sub(self.shared_len()) {
            Some(own) => self.placements.get(own),
            None => self.shared.as_ref()?.placements.get(index),
        }
    }

    /// The type of an array's or struct's member, if it has one at `index`.
    pub fn member(&self, ty: Type, index: u64) -> Option<Type> {
        match self.get(ty)? {
            Compound::Array { len, element } => (index < *len).then_some(*element),
            Compound::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            _ => None,
        }
    }

    /// The type that `compound` describes.
    pub fn intern(&mut self, compound: Compound) -> Type {
        Type::compound(self.id(compound))
    }

    /// The type `pointee addrspace(N)*`.
    pub fn typed_ptr(&mut self, pointee: Type, address_space: u32) -> Type {
        Type::typed_ptr(address_space, self.id(Compound::Pointee(pointee)))
    }

    /// The name to print a type by, if it has to have one.
    #[inline]
    pub(crate) fn alias(&self, ty: Type) -> Option<&[u8]> {
        self.shared.as_deref().unwrap_or(self).aliases.get(&ty).map(|name| &**name)
    }

    /// Adds a type that is equal to no other, as a named struct is.
    pub(crate) fn push(&mut self, compound: Compound) -> Type {
        self.own.push(compound);
        self.placements.push(Placements::default());
        Type::compound(CompoundId((self.shared_len() + self.own.len() - 1) as u32))
    }

    /// Gives a named struct of the module's pool its body.
    pub(crate) fn set_body(&mut self, named: Type, fields: Compound) {
        let fields = self.push(fields);
        if let Kind::Compound(id) = named.kind()
            && let Compound::Named { body, .. } = &mut self.own[id.0 as usize]
        {
            *body = Some(fields);
        }
    }

    fn id(&mut self, compound: Compound) -> CompoundId {
        let hash = FxBuildHasher.hash_one(&compound);
        let place =
            |pool: &Self| pool.ids.find(hash, |&at| pool.own[at as usize] == compound).copied();
        let first = self.shared_len() as u32;
        if let Some(id) = place(self).map(|at| first + at).or_else(|| place(self.shared.as_ref()?))
        {
            return CompoundId(id);
        }
        let Self { own, ids, placements, .. } = self;
        ids.insert_unique(hash, own.len() as u32, |&at| FxBuildHasher.hash_one(&own[at as usize]));
        own.push(compound);
        placements.push(Placements::default());
        CompoundId(first + own.len() as u32 - 1)
    }
}
