//! Definitions may come in any order; this finds one in which each follows what it uses.

/// The position of one definition, and whether it depends on itself.
pub struct Ordered {
    pub position: usize,
    pub cyclic: bool,
}

/// Orders `count` definitions. Those that use nothing later keep their order.
pub fn by_dependency<I>(count: usize, mut uses: impl FnMut(usize) -> I) -> Vec<Ordered>
where
    I: IntoIterator<Item = usize>,
{
    let mut search = Search {
        uses: (0..count)
            .map(|from| uses(from).into_iter().collect())
            .collect(),
        visits: vec![Visit::NotYet; count],
        entered: 0,
        unplaced: Vec::new(),
        order: Vec::new(),
    };
    for position in 0..count {
        search.visit(position);
    }
    search.order
}

/// Tarjan's search for strongly connected components, which finds each after those that it uses.
struct Search {
    uses: Vec<Vec<usize>>,
    visits: Vec<Visit>,
    entered: usize,
    /// The definitions that have been left, and whose component is not yet complete.
    unplaced: Vec<usize>,
    order: Vec<Ordered>,
}

#[derive(Clone, Copy)]
enum Visit {
    NotYet,
    /// It was entered after so many others.
    Open(usize),
    Placed,
}

impl Search {
    /// Gives the earliest open definition that this one leads to.
    fn visit(&mut self, position: usize) -> usize {
        match self.visits[position] {
            Visit::NotYet => {}
            Visit::Open(entry) => return entry,
            Visit::Placed => return usize::MAX,
        }
        let entry = self.entered;
        self.entered += 1;
        self.visits[position] = Visit::Open(entry);
        let start = self.unplaced.len();
        let mut earliest = usize::MAX;
        while let Some(used) = self.uses[position].pop() {
            earliest = earliest.min(self.visit(used));
        }
        self.unplaced.push(position);
        if earliest < entry {
            return earliest;
        }
        let cyclic = earliest == entry;
        for position in self.unplaced.split_off(start) {
            self.visits[position] = Visit::Placed;
            self.order.push(Ordered { position, cyclic });
        }
        usize::MAX
    }
}

#[cfg(test)]
mod tests {
    use super::by_dependency;

    #[test]
    fn each_follows_what_it_uses_and_only_cycles_are_marked() {
        let uses: [&[usize]; 6] = [&[2], &[1], &[3, 5], &[4], &[2], &[]];
        let order = by_dependency(uses.len(), |position| uses[position].iter().copied());
        let order: Vec<_> = order.iter().map(|it| (it.position, it.cyclic)).collect();
        let expected = [
            (5, false),
            (4, true),
            (3, true),
            (2, true),
            (0, false),
            (1, true),
        ];
        assert_eq!(order, expected);
    }
}
