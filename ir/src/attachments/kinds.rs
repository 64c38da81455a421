//! The table of attachments: which heirs each kind holds for, and what losing it costs.

/// The new instructions that an attachment of an old one still holds for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Holds {
    /// Any that is made in its place.
    Anywhere,
    /// A branch that is made in its place.
    OnBranch,
    /// An access to the same bytes or to some of them, or to those of several that all have it.
    OnBytes,
    /// An access to just the same bytes, or the same slot, in any type.
    OnWhole,
    /// An access to the same pointer, whatever its pointee.
    OnPointer,
    /// The same operation in the same type.
    OnCopy,
    /// A `select` on the same condition.
    OnCondition,
    /// None.
    Nowhere,
}

/// What it costs to lose an attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Weight {
    /// Nothing that matters.
    Hint,
    /// Nothing, but while it is there the result may be inexact.
    Loosening,
    /// An instruction may vanish with it, but an heir must have it, or later passes do worse.
    Needed,
    /// The instruction stays, unless an heir has it.
    Binding,
}

macro_rules! kinds {
    ($($kind:ident $name:literal $holds:ident $weight:ident,)*) => {
        /// A kind of attachment.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Kind {
            $($kind,)*
            Unknown,
        }

        impl Kind {
            /// The kind that has a name, without the `!` or escapes.
            #[inline(always)]
            pub fn named(name: &[u8]) -> Self {
                match name {
                    $($name => Self::$kind,)*
                    _ => Self::Unknown,
                }
            }

            #[inline]
            pub fn holds(self) -> Holds {
                match self {
                    $(Self::$kind => Holds::$holds,)*
                    Self::Unknown => Holds::Nowhere,
                }
            }

            #[inline]
            pub fn weight(self) -> Weight {
                match self {
                    $(Self::$kind => Weight::$weight,)*
                    Self::Unknown => Weight::Binding,
                }
            }
        }
    };
}

kinds! {
    Dbg              b"dbg"                           Anywhere    Hint,
    NoSanitize       b"nosanitize"                    Anywhere    Hint,
    Annotation       b"annotation"                    Anywhere    Hint,
    // ISPC's source positions.
    Filename         b"filename"                      Anywhere    Hint,
    FirstLine        b"first_line"                    Anywhere    Hint,
    FirstColumn      b"first_column"                  Anywhere    Hint,
    LastLine         b"last_line"                     Anywhere    Hint,
    LastColumn       b"last_column"                   Anywhere    Hint,

    Loop             b"llvm.loop"                     OnBranch    Hint,
    IrreducibleLoop  b"irr_loop"                      OnBranch    Hint,
    Prof             b"prof"                          OnCondition Hint,
    Unpredictable    b"unpredictable"                 OnCondition Hint,
    MakeImplicit     b"make.implicit"                 Nowhere     Hint,

    // Alias analysis compares two tags and never the addresses. What does not alias an access
    // does not alias a part of it either, so a tag holds unchanged at any offset.
    Tbaa             b"tbaa"                          OnBytes     Needed,
    AliasScope       b"alias.scope"                   OnBytes     Needed,
    NoAlias          b"noalias"                       OnBytes     Needed,
    NoAliasSpace     b"noalias.addrspace"             OnBytes     Needed,
    AccessGroup      b"llvm.access.group"             OnBytes     Needed,
    ParallelAccess   b"llvm.mem.parallel_loop_access" OnBytes     Needed,
    InvariantLoad    b"invariant.load"                OnBytes     Needed,
    NonTemporal      b"nontemporal"                   OnBytes     Needed,
    Mmra             b"mmra"                          OnBytes     Needed,
    NoClobber        b"amdgpu.noclobber"              OnBytes     Needed,
    LastUse          b"amdgpu.last.use"               OnBytes     Needed,
    NoUndef          b"noundef"                       OnBytes     Hint,
    // A `dbg_assign` that loses its store describes the variable by its value.
    AssignId         b"DIAssignID"                    OnBytes     Hint,
    PcSections       b"pcsections"                    OnBytes     Binding,
    // These two depend on where the access starts.
    TbaaStruct       b"tbaa.struct"                   OnWhole     Hint,
    InvariantGroup   b"invariant.group"               OnWhole     Needed,

    OutsideFrame     b"coro.outside.frame"            OnWhole     Binding,
    StackProtector   b"stack-protector"               OnWhole     Needed,
    JuliaImmutable   b"julia.immutable"               OnWhole     Hint,

    NonNull          b"nonnull"                       OnPointer   Hint,
    Align            b"align"                         OnPointer   Hint,
    Dereferenceable  b"dereferenceable"               OnPointer   Hint,
    DerefOrNull      b"dereferenceable_or_null"       OnPointer   Hint,
    NoFree           b"nofree"                        OnPointer   Hint,
    Captures         b"captures"                      OnPointer   Hint,
    Range            b"range"                         OnCopy      Hint,
    NoFpClass        b"nofpclass"                     OnCopy      Hint,
    // An error of so many units in the last place is larger in a narrower type.
    FpMath           b"fpmath"                        OnCopy      Loosening,

    // These are about a call, and mean nothing without it.
    SrcLoc           b"srcloc"                        Nowhere     Hint,
    Callees          b"callees"                       Nowhere     Hint,
    CalleeType       b"callee_type"                   Nowhere     Hint,
    CallSite         b"callsite"                      Nowhere     Hint,
    MemProf          b"memprof"                       Nowhere     Hint,
    AllocToken       b"alloc_token"                   Nowhere     Hint,
    HeapAllocSite    b"heapallocsite"                 Nowhere     Hint,
    InlineHistory    b"inline_history"                Nowhere     Hint,
}
