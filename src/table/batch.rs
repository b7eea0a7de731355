//! The unit in which a store hands over cells.

use std::ops::Range;

use super::Cell;

/// Cells in scan order, in buffers that are reused from batch to batch.
#[derive(Debug, Default)]
pub struct CellBatch {
    bytes: Vec<u8>,
    /// The names of the families, end to end. Cells that follow one another share one.
    families: String,
    cells: Vec<Entry>,
}

#[derive(Clone, Debug)]
struct Entry {
    /// Where the row, qualifier, value and label start in `bytes`, and where the label ends.
    bounds: [usize; 5],
    family: Range<usize>,
    timestamp: i64,
}

impl CellBatch {
    /// The number of cells.
    #[inline]
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Whether there are no cells.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// The cell at `index`, which must be below [`len`](Self::len).
    #[inline]
    pub fn get(&self, index: usize) -> Cell<'_> {
        let Entry { bounds, family, timestamp } = &self.cells[index];
        let field = |n: usize| &self.bytes[bounds[n]..bounds[n + 1]];
        let (family, timestamp) = (&self.families[family.clone()], *timestamp);
        Cell { row: field(0), family, qualifier: field(1), timestamp, value: field(2), visibility: field(3) }
    }

    /// The cells in order.
    pub fn iter(&self) -> impl Iterator<Item = Cell<'_>> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Appends a copy of `cell`.
    #[inline]
    pub fn push(&mut self, cell: Cell<'_>) {
        if !self.families.ends_with(cell.family) {
            self.families.push_str(cell.family);
        }
        let family = self.families.len() - cell.family.len()..self.families.len();
        let mut bounds = [self.bytes.len(); 5];
        for (end, field) in bounds[1..].iter_mut().zip([cell.row, cell.qualifier, cell.value, cell.visibility]) {
            self.bytes.extend_from_slice(field);
            *end = self.bytes.len();
        }
        self.cells.push(Entry { bounds, family, timestamp: cell.timestamp });
    }

    /// Removes the cells that `keep` turns down. It sees each cell once, in order.
    pub fn retain(&mut self, mut keep: impl FnMut(Cell<'_>) -> bool) {
        let mut kept = 0;
        for index in 0..self.len() {
            if keep(self.get(index)) {
                self.cells.swap(kept, index);
                kept += 1;
            }
        }
        self.cells.truncate(kept);
    }

    /// Makes every value empty.
    pub fn drop_values(&mut self) {
        for Entry { bounds: [_, _, value, label, end], .. } in &mut self.cells {
            self.bytes.copy_within(*label..*end, *value);
            (*label, *end) = (*value, *value + *end - *label);
        }
    }

    /// Removes the cells and keeps the memory.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.families.clear();
        self.cells.clear();
    }
}
