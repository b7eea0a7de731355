//! The unit in which a store hands over cells.

use super::Cell;

/// Cells in scan order, in buffers that are reused from batch to batch.
#[derive(Debug, Default)]
pub struct CellBatch {
    bytes: Vec<u8>,
    families: Vec<String>,
    cells: Vec<Entry>,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    /// Where the row, qualifier, value and label start in `bytes`, and where the label ends.
    bounds: [usize; 5],
    family: usize,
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
        let Entry { bounds, family, timestamp } = self.cells[index];
        let field = |n: usize| &self.bytes[bounds[n]..bounds[n + 1]];
        let family = &self.families[family];
        Cell { row: field(0), family, qualifier: field(1), timestamp, value: field(2), visibility: field(3) }
    }

    /// The cells in order.
    pub fn iter(&self) -> impl Iterator<Item = Cell<'_>> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Appends a copy of `cell`.
    pub fn push(&mut self, cell: Cell<'_>) {
        let family = self.families.iter().rposition(|name| name == cell.family).unwrap_or_else(|| {
            self.families.push(cell.family.to_owned());
            self.families.len() - 1
        });
        let mut bounds = [self.bytes.len(); 5];
        for (end, field) in bounds[1..].iter_mut().zip([cell.row, cell.qualifier, cell.value, cell.visibility]) {
            self.bytes.extend_from_slice(field);
            *end = self.bytes.len();
        }
        self.cells.push(Entry { bounds, family, timestamp: cell.timestamp });
    }

    /// Removes the cells and keeps the memory.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.cells.clear();
    }
}
