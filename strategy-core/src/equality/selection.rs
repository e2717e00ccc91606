//! Which fields of an object count, in the names of the wire, and which of its lists have no order.

use crate::FieldPath;

/// One step of a path whose wire names are known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum WireStep {
    Field(String),
    /// One entry of a map, or in decimal one item of a list.
    Key(String),
    /// Every item of a list, or every value of a map.
    Each,
}

impl WireStep {
    /// Whether the two lead to some value in common.
    pub(crate) fn meets(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Field(a) | Self::Key(a), Self::Field(b) | Self::Key(b)) => a == b,
            _ => true,
        }
    }

    /// A path as errors spell it, with `[..]` for every item.
    pub(crate) fn spell(steps: &[Self]) -> FieldPath {
        steps.iter().fold(FieldPath::default(), |path, step| match step {
            Self::Field(name) => path.field(name),
            Self::Key(key) => path.key(key),
            Self::Each => path.key(".."),
        })
    }
}

/// How the items of a list find their counterparts.
#[derive(Clone, Debug, Default)]
pub(crate) enum Pairing {
    #[default]
    Position,
    Value,
    /// By these fields of each item.
    Key(Box<Selection>),
}

/// Which parts of a value count. The default is none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    /// Whether the children that have no selection of their own count.
    selected: bool,
    /// Whether the value counts for being there. One that a path only passes through counts for its contents alone.
    counts: bool,
    /// Whether the children may differ from this.
    partial: bool,
    /// Whether the tape is told the type of each value, at any depth.
    watched: bool,
    named: Vec<(String, Selection)>,
    each: Option<Box<Selection>>,
    pairing: Pairing,
}

impl Selection {
    pub(crate) const ALL: &Self = &Self::new(true, false, false);
    pub(crate) const WATCHED: &Self = &Self::new(true, true, true);
    const NONE: &Self = &Self::new(false, false, false);
    /// For a collection that has to be opened, and none of whose children count.
    pub(super) const NO_CHILDREN: &Self = &Self::new(false, true, false);

    const fn new(selected: bool, partial: bool, watched: bool) -> Self {
        let pairing = Pairing::Position;
        Self { selected, counts: selected, partial, watched, named: Vec::new(), each: None, pairing }
    }

    pub(crate) fn of<'a>(paths: impl IntoIterator<Item = &'a [WireStep]>) -> Self {
        let mut selection = Self::default();
        paths.into_iter().for_each(|path| selection.set(path, true, 0));
        selection
    }

    /// Adds or subtracts all that lies at `path`. The first `kept` values on the way still count for being there.
    pub(crate) fn set(&mut self, path: &[WireStep], selected: bool, kept: usize) {
        self.visit(path, 0, &|node, depth| {
            if depth == path.len() {
                *node = Self::new(selected, false, false);
            } else if node.partial || node.selected != selected {
                node.partial = true;
                node.counts &= depth < kept;
            }
        });
    }

    /// Like [`set`](Self::set) for an absent field of the struct at `path`, whose name nobody can tell.
    pub(crate) fn set_unnamed_field(&mut self, path: &[WireStep], selected: bool, kept: usize) {
        self.visit(path, 0, &|node, depth| {
            if node.partial || node.selected != selected {
                node.partial = true;
                node.counts &= depth < kept;
            }
        });
    }

    /// Adds all that lies at `path`, or the whole of the first list or map that it steps into, and keeps the way there.
    pub(crate) fn reveal_lists(&mut self, path: &[WireStep]) {
        let path = path.split(|step| *step == WireStep::Each).next().unwrap_or_default();
        self.set(path, true, usize::MAX);
        self.keep(path);
    }

    /// Makes each value along `path` count for being there.
    pub(crate) fn keep(&mut self, path: &[WireStep]) {
        self.visit(path, 0, &|node, _| {
            node.partial |= !node.selected;
            node.counts = true;
        });
    }

    /// Comes after every [`set`](Self::set), which would forget it.
    pub(crate) fn pair(&mut self, list: &[WireStep], pairing: &Pairing) {
        self.visit(list, 0, &|node, depth| {
            node.partial |= node.selected;
            if depth == list.len() {
                node.pairing = pairing.clone();
            }
        });
    }

    /// Whether anything at `path` may count.
    pub(crate) fn reaches(&self, path: &[WireStep]) -> bool {
        match path.split_first().filter(|_| self.partial) {
            None => !self.is_nothing(),
            Some((WireStep::Each, rest)) => {
                self.named.iter().map(|(_, child)| child).chain([self.others()]).any(|it| it.reaches(rest))
            }
            Some((WireStep::Field(name) | WireStep::Key(name), rest)) => self.look_up(name.as_bytes()).reaches(rest),
        }
    }

    /// Calls `change` on each node along `path`, as far as it leaves them partial.
    fn visit(&mut self, path: &[WireStep], depth: usize, change: &dyn Fn(&mut Self, usize)) {
        change(self, depth);
        match path.get(depth).filter(|_| self.partial) {
            None => {}
            Some(WireStep::Each) => {
                let each = self.each.get_or_insert_with(|| Box::new(Self::new(self.selected, false, false)));
                for child in self.named.iter_mut().map(|(_, child)| child).chain([&mut **each]) {
                    child.visit(path, depth + 1, change);
                }
            }
            Some(WireStep::Field(name) | WireStep::Key(name)) => {
                let index = self.position(name.as_bytes()).unwrap_or_else(|index| {
                    self.named.insert(index, (name.clone(), self.others().clone()));
                    index
                });
                self.named[index].1.visit(path, depth + 1, change);
            }
        }
    }

    fn position(&self, name: &[u8]) -> Result<usize, usize> {
        // By length first, which settles most comparisons without reading the names.
        self.named.binary_search_by(|(known, _)| known.len().cmp(&name.len()).then_with(|| known.as_bytes().cmp(name)))
    }

    /// The selection of the children that are not named.
    fn others(&self) -> &Self {
        match &self.each {
            Some(each) => each,
            None if self.watched => self,
            None if self.selected => Self::ALL,
            None => Self::NONE,
        }
    }

    /// The selection of a list's item.
    #[inline]
    pub(super) fn item(&self, index: usize) -> &Self {
        if self.partial { self.look_up_item(index) } else { self }
    }

    fn look_up_item(&self, index: usize) -> &Self {
        if self.named.is_empty() { self.others() } else { self.look_up(index.to_string().as_bytes()) }
    }

    /// The selection of a struct's field or a map's value.
    #[inline]
    pub(super) fn entry(&self, name: &[u8]) -> &Self {
        if self.partial { self.look_up(name) } else { self }
    }

    fn look_up(&self, name: &[u8]) -> &Self {
        self.position(name).map_or_else(|_| self.others(), |index| &self.named[index].1)
    }

    #[inline]
    pub(super) fn pairing(&self) -> &Pairing {
        &self.pairing
    }

    #[inline]
    pub(super) fn is_selected(&self) -> bool {
        self.selected
    }

    #[inline]
    pub(super) fn counts(&self) -> bool {
        self.counts
    }

    #[inline]
    pub(super) fn is_partial(&self) -> bool {
        self.partial
    }

    #[inline]
    pub(super) fn is_watched(&self) -> bool {
        self.watched
    }

    #[inline]
    pub(super) fn is_nothing(&self) -> bool {
        !self.selected && !self.partial
    }
}
