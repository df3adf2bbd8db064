//! Chooses names for the text form, which are unique among the values, the variables or the Views.

use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub(super) struct Names {
    given: FxHashMap<usize, String>,
    taken: FxHashSet<String>,
    /// The next number to try after each stem.
    numbers: FxHashMap<&'static str, usize>,
}

impl Names {
    /// Returns the name for `id`: the user's name, with a numeric suffix if that name is taken, or
    /// `v0`, `v1`, ... if the user gave none.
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
