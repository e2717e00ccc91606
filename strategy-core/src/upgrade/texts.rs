//! Finds text by the patterns that it matches, which also decides whether one pattern takes all that another does.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::RangeInclusive;

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::util::start;

use crate::crd::subschema::translated_pattern;
use crate::limits::{UPGRADE_PATTERN_STATES, UPGRADE_PATTERN_STATES_IN_ALL};

/// Keeps the search, which goes byte by byte, to valid UTF-8.
const ANY_TEXT: &str = "(?s)^.*$";

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct TextQuery {
    pub(super) matches: Option<String>,
    pub(super) fails: Option<String>,
    /// In characters.
    pub(super) length: RangeInclusive<usize>,
}

/// A pattern is malformed, or the search was past its limits.
#[derive(Clone, Copy)]
pub(super) struct Undecided;

/// Remembers its answers, since a CRD repeats its patterns.
#[derive(Default)]
pub(super) struct TextFinder {
    answers: RefCell<HashMap<TextQuery, Result<Option<String>, Undecided>>>,
    visited_states: Cell<usize>,
}

impl TextFinder {
    /// The shortest such text, or `None` if there is none.
    pub(super) fn shortest(&self, query: TextQuery) -> Result<Option<String>, Undecided> {
        self.answers.borrow_mut().entry(query).or_insert_with_key(|query| self.search(query)).clone()
    }

    /// Runs the automata side by side, breadth first.
    fn search(&self, query: &TextQuery) -> Result<Option<String>, Undecided> {
        let (least, most) = (*query.length.start(), *query.length.end());
        if least > most {
            return Ok(None);
        }
        if least > UPGRADE_PATTERN_STATES || self.visited_states.get() > UPGRADE_PATTERN_STATES_IN_ALL {
            return Err(Undecided);
        }
        if query.matches.is_none() && query.fails.is_none() {
            return Ok(Some("a".repeat(least)));
        }
        let mut automata = Automata::new(query)?;
        let alphabet = automata.alphabet();
        let start = automata.start()?;
        // Each visit names the one that it came from, and the byte that led to it.
        let mut visits = vec![(0, 0)];
        let mut seen = HashSet::from([(start, 0)]);
        let mut queue = VecDeque::from([(start, 0, 0)]);
        while let Some((states, length, visit)) = queue.pop_front() {
            if length >= least && automata.is_wanted(states)? {
                return Ok(Some(spell(&visits, visit)));
            }
            self.visited_states.set(self.visited_states.get() + 1);
            if visits.len() > UPGRADE_PATTERN_STATES {
                return Err(Undecided);
            }
            for &byte in &alphabet {
                let starts_character = byte & 0xC0 != 0x80;
                let length = length + usize::from(starts_character);
                let Some(next) = automata.step(states, byte)?.filter(|_| length <= most) else { continue };
                if seen.insert((next, length.min(least))) {
                    let entry = (next, length, visits.len());
                    visits.push((visit, byte));
                    if starts_character { queue.push_back(entry) } else { queue.push_front(entry) }
                }
            }
        }
        Ok(None)
    }
}

fn spell(visits: &[(usize, u8)], last: usize) -> String {
    let way_back = std::iter::successors(Some(last), |visit| Some(visits[*visit].0)).take_while(|visit| *visit != 0);
    let mut bytes: Vec<_> = way_back.map(|visit| visits[visit].1).collect();
    bytes.reverse();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A pattern matches anywhere in the text, so once it has matched, the rest is of no account.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum MatchState {
    Decided(bool),
    Open(LazyStateID),
}

impl From<LazyStateID> for MatchState {
    fn from(id: LazyStateID) -> Self {
        if id.is_match() || id.is_dead() { Self::Decided(id.is_match()) } else { Self::Open(id) }
    }
}

/// Each automaton, with the outcome that is wanted of it.
struct Automata(Vec<(DFA, Cache, bool)>);

type MatchStates = [MatchState; 3];

impl Automata {
    fn new(query: &TextQuery) -> Result<Self, Undecided> {
        let patterns = [(Some(ANY_TEXT), true), (query.matches.as_deref(), true), (query.fails.as_deref(), false)];
        let build = |(pattern, wanted): (&str, bool)| {
            // Clearing the cache would renumber the states, so it is made an error.
            let config = DFA::config().minimum_cache_clear_count(Some(0));
            let dfa = DFA::builder().configure(config).build(&translated_pattern(pattern)?).ok()?;
            let cache = dfa.create_cache();
            Some((dfa, cache, wanted))
        };
        let given = patterns.into_iter().filter_map(|(pattern, wanted)| Some((pattern?, wanted)));
        given.map(build).collect::<Option<_>>().map(Self).ok_or(Undecided)
    }

    /// One byte for each class that the automata tell apart, the most readable first.
    fn alphabet(&self) -> Vec<u8> {
        let mut classes = HashSet::new();
        let class = |byte| self.0.iter().map(|(dfa, ..)| dfa.byte_classes().get(byte)).collect::<Vec<_>>();
        let bytes = (b'a'..=b'z').chain(b'0'..=b'9').chain(b'A'..=b'Z').chain(b'!'..=b'~').chain(b' '..=u8::MAX);
        bytes.chain(0..b' ').filter(|byte| classes.insert(class(*byte))).collect()
    }

    fn start(&mut self) -> Result<MatchStates, Undecided> {
        let mut states = [MatchState::Decided(true); 3];
        for (state, (dfa, cache, _)) in states.iter_mut().zip(&mut self.0) {
            *state = dfa.start_state(cache, &start::Config::new()).map_err(|_| Undecided)?.into();
        }
        Ok(states)
    }

    /// `None` if no text that goes on this way is wanted.
    fn step(&mut self, mut states: MatchStates, byte: u8) -> Result<Option<MatchStates>, Undecided> {
        for (state, (dfa, cache, wanted)) in states.iter_mut().zip(&mut self.0) {
            if let MatchState::Open(id) = *state {
                *state = dfa.next_state(cache, id, byte).map_err(|_| Undecided)?.into();
            }
            if *state == MatchState::Decided(!*wanted) {
                return Ok(None);
            }
        }
        Ok(Some(states))
    }

    /// Whether the text may end here.
    fn is_wanted(&mut self, states: MatchStates) -> Result<bool, Undecided> {
        for (state, (dfa, cache, wanted)) in states.into_iter().zip(&mut self.0) {
            let matches = match state {
                MatchState::Decided(matches) => matches,
                MatchState::Open(id) => dfa.next_eoi_state(cache, id).map_err(|_| Undecided)?.is_match(),
            };
            if matches != *wanted {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
