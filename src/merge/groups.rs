//! Row numbers in key order, with a group for each key.

pub struct Groups {
    rows: Vec<u32>,
    /// Where each group starts in `rows`, and where the last ends.
    bounds: Vec<u32>,
}

impl Groups {
    /// `starts_group` is asked about every place but the first.
    pub fn new(rows: Vec<u32>, starts_group: impl Fn(usize) -> bool) -> Groups {
        let (mut bounds, mut count) = (vec![0; rows.len() + 1], 1);
        // Written without a branch, which random keys would mispredict.
        for at in 1..rows.len() {
            bounds[count] = at as u32;
            count += usize::from(starts_group(at));
        }
        bounds.truncate(count);
        bounds.extend((!rows.is_empty()).then_some(rows.len() as u32));
        Groups { rows, bounds }
    }

    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    pub fn all_single(&self) -> bool {
        self.len() == self.rows.len()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        self.bounds.windows(2).map(|bounds| &self.rows[bounds[0] as usize..bounds[1] as usize])
    }

    /// Whether each group is in the order of `rank`. Written without a branch on the size of a group.
    pub fn are_ordered_by(&self, rank: &[i64]) -> bool {
        let falls = |pair: &[u32]| rank[pair[0] as usize] > rank[pair[1] as usize];
        let inner_bounds = self.bounds.get(1..self.len()).unwrap_or_default();
        let between = inner_bounds.iter().filter(|at| falls(&self.rows[**at as usize - 1..])).count();
        self.rows.windows(2).filter(|pair| falls(pair)).count() == between
    }

    /// The groups that have several rows.
    pub fn ties_mut(&mut self, mut visit: impl FnMut(&mut [u32])) {
        for bounds in self.bounds.windows(2).filter(|bounds| bounds[1] - bounds[0] > 1) {
            visit(&mut self.rows[bounds[0] as usize..bounds[1] as usize]);
        }
    }

    /// Makes each group anew: `fill` is given its index and its rows, and pushes the rows that it is to have.
    pub fn rebuild(&self, mut fill: impl FnMut(usize, &[u32], &mut Vec<u32>)) -> Groups {
        let mut rebuilt = Groups { rows: Vec::with_capacity(self.rows.len()), bounds: vec![0] };
        for (index, group) in self.iter().enumerate() {
            fill(index, group, &mut rebuilt.rows);
            rebuilt.bounds.push(rebuilt.rows.len() as u32);
        }
        rebuilt
    }
}
