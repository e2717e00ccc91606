//! A part of an object, in the names of the wire.

/// One step of a path whose wire names are known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum WireStep {
    Field(String),
    Key(String),
    /// Every item of a list, or every value of a map.
    Each,
}

/// Which parts of a value count. The default is none.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Whether the children that have no selection of their own count.
    selected: bool,
    /// A path ends further down. Such a value counts for its contents only, and not for being there.
    partial: bool,
    named: Vec<(String, Selection)>,
    each: Option<Box<Selection>>,
}

impl Selection {
    pub(crate) const ALL: &Self = &Self::uniform(true);
    const NONE: &Self = &Self::uniform(false);

    const fn uniform(selected: bool) -> Self {
        Self { selected, partial: false, named: Vec::new(), each: None }
    }

    /// Adds or subtracts all that lies at `path`.
    pub(crate) fn set(&mut self, path: &[WireStep], selected: bool) {
        self.reach(path, selected, &|end| *end = Self::uniform(selected));
    }

    /// Like [`set`](Self::set) for an absent field of the struct at `path`, whose name nobody can tell.
    pub(crate) fn set_unnamed_field(&mut self, path: &[WireStep], selected: bool) {
        self.reach(path, selected, &|end| end.partial = true);
    }

    fn reach(&mut self, path: &[WireStep], selected: bool, change: &dyn Fn(&mut Self)) {
        if !self.partial && self.selected == selected {
            return;
        }
        let Some((step, rest)) = path.split_first() else { return change(self) };
        self.partial = true;
        match step {
            WireStep::Each => {
                let each = self.each.get_or_insert_with(|| Box::new(Self::uniform(self.selected)));
                for child in self.named.iter_mut().map(|(_, child)| child).chain([&mut **each]) {
                    child.reach(rest, selected, change);
                }
            }
            WireStep::Field(name) | WireStep::Key(name) => {
                let index = self.position(name.as_bytes()).unwrap_or_else(|index| {
                    self.named.insert(index, (name.clone(), self.item().clone()));
                    index
                });
                self.named[index].1.reach(rest, selected, change);
            }
        }
    }

    fn position(&self, name: &[u8]) -> Result<usize, usize> {
        // By length first, which settles most comparisons without reading the names.
        self.named.binary_search_by(|(known, _)| known.len().cmp(&name.len()).then_with(|| known.as_bytes().cmp(name)))
    }

    /// The selection of a list's items.
    #[inline]
    pub(super) fn item(&self) -> &Self {
        self.each.as_deref().unwrap_or(if self.selected { Self::ALL } else { Self::NONE })
    }

    /// The selection of a struct's field or a map's value.
    #[inline]
    pub(super) fn entry(&self, name: &[u8]) -> &Self {
        if self.partial { self.look_up(name) } else { self }
    }

    fn look_up(&self, name: &[u8]) -> &Self {
        self.position(name).map_or_else(|_| self.item(), |index| &self.named[index].1)
    }

    #[inline]
    pub(super) fn is_selected(&self) -> bool {
        self.selected
    }

    #[inline]
    pub(super) fn is_partial(&self) -> bool {
        self.partial
    }

    #[inline]
    pub(super) fn is_nothing(&self) -> bool {
        !self.selected && !self.partial
    }
}
