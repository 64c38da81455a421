//! Spare room in a function's tables, so that rewriting it does not allocate.

use crate::Function;

impl Function {
    /// How many values a pass can add, kept or tentative, before a table has to grow.
    fn room(&self) -> usize {
        self.nodes.len() + 64
    }

    /// Whether the function is so large that the tables of one step should be freed before the
    /// next, and not kept for another function.
    #[inline]
    pub fn is_huge(&self) -> bool {
        self.nodes.len() > 1 << 19
    }

    /// Reserves the room. Memory that is never written costs next to nothing.
    pub(crate) fn make_room(&mut self) {
        let room = self.room();
        self.nodes.reserve_exact(room);
        self.operands.reserve_exact(2 * room);
        self.constants.reserve_exact(room / 2);
        self.constant_casts.reserve_exact(self.constant_casts.len());
        self.element_types.reserve_exact(room / 2);
        self.heirs.reserve_exact(2 * room);
        self.attached.make_room();
        self.debug.make_room(room / 2);
    }
}

fn with_same_room<T: Clone>(items: &[T], capacity: usize) -> Vec<T> {
    let mut copy = Vec::with_capacity(capacity);
    copy.extend_from_slice(items);
    copy
}

/// A clone has as much room as the original, which a derived one would not.
impl Clone for Function {
    fn clone(&self) -> Self {
        let nodes = self.nodes.values().as_slice();
        Self {
            nodes: with_same_room(nodes, nodes.len() + self.room()).into(),
            operands: with_same_room(&self.operands, self.operands.capacity()),
            constants: with_same_room(&self.constants, self.constants.capacity()),
            constant_casts: with_same_room(&self.constant_casts, self.constant_casts.capacity()),
            element_types: with_same_room(&self.element_types, self.element_types.capacity()),
            heirs: with_same_room(&self.heirs, self.heirs.capacity()),
            params: self.params.clone(),
            blocks: self.blocks.clone(),
            ranges: self.ranges.clone(),
            bytes: self.bytes.clone(),
            source_map: self.source_map.clone(),
            attached: self.attached.clone(),
            debug: self.debug.clone(),
            types: self.types.clone(),
            layout: self.layout.clone(),
            attributes: self.attributes.clone(),
            ..*self
        }
    }
}
