//! Gives each value, variable or View a name that no other of its kind has.

use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub(super) struct Names {
    given: FxHashMap<usize, String>,
    taken: FxHashSet<String>,
    /// The next number to try after each stem.
    numbers: FxHashMap<&'static str, usize>,
}

impl Names {
    /// The name of the thing with this id: the user's, with a number if that is taken.
    pub(super) fn of(&mut self, id: usize, users: Option<&'static str>) -> String {
        if let Some(name) = self.given.get(&id) {
            return name.clone();
        }
        let next = self.numbers.entry(users.unwrap_or_default()).or_default();
        let name = loop {
            let candidate = match (users, *next) {
                (None, number) => format!("v{number}"),
                (Some(stem), 0) => stem.to_owned(),
                (Some(stem), number) => format!("{stem}_{number}"),
            };
            *next += 1;
            if self.taken.insert(candidate.clone()) {
                break candidate;
            }
        };
        self.given.insert(id, name.clone());
        name
    }
}
