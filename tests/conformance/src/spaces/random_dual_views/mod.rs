//! Tests random programs that use `DualView`s, graphs, and *kept* Views, which are Views of one
//! side that the program stores for later. The expected values come from a model: one plain vector
//! that holds each element once, however many copies of it exist.

mod program;

use std::{env, thread};

use granum::prelude::*;
use granum::{Graph, HostMirrorSpace, Side};

use self::program::{Action, Place, Step, Window, programs};
use super::dual_views::Dual;
use crate::harness::Case;
use crate::support::{Vector, for_all};

/// The number of programs, unless `GRANUM_TEST_DUAL_VIEWS` sets another.
const PROGRAMS: u32 = 100;
const LENGTH: usize = 8;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]: both_sides_agree_with_one_plain_memory]
}

fn both_sides_agree_with_one_plain_memory<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let count = env::var("GRANUM_TEST_DUAL_VIEWS")
        .map_or(PROGRAMS, |count| count.parse().expect("GRANUM_TEST_DUAL_VIEWS is a number"));
    let instances = [exec.clone(), exec.new_instance()?];
    for_all(count, programs(), |program| {
        let mut world = World::new()?;
        for (instance, action) in &program {
            world.act(&instances[*instance], action)?;
        }
        world.check_all()
    })
}

/// The positions of some elements in the model.
type Cells = Vec<usize>;

/// A View of one side.
#[derive(Clone)]
enum Either<Device, Host> {
    Device(Device),
    Host(Host),
}

type Target<E> = Either<Vector<u64, E>, View<u64, 1, HostMirrorSpace<E>>>;
type Source<E> =
    Either<ConstView<u64, 1, <E as ExecutionSpace>::Memory>, ConstView<u64, 1, HostMirrorSpace<E>>>;

/// Evaluates `$body` with `$view` bound to the View in `$either`, whichever side it belongs to.
macro_rules! on_either {
    ($either:expr, |$view:pat_param| $body:expr) => {
        match $either {
            Either::Device($view) => $body,
            Either::Host($view) => $body,
        }
    };
}

/// What a step does to the model.
struct Effect {
    to: Cells,
    from: Cells,
    /// Computes an element's new value from its old value, its source element and `constant`.
    rule: fn(u64, u64, u64) -> u64,
    constant: u64,
}

impl Effect {
    fn apply(&self, model: &mut [u64]) {
        for (position, &to) in self.to.iter().enumerate() {
            let source = self.from.get(position).map_or(0, |&from| model[from]);
            model[to] = (self.rule)(model[to], source, self.constant);
        }
    }
}

fn meet(one: &[usize], other: &[usize]) -> bool {
    one.iter().any(|cell| other.contains(cell))
}

/// All the objects that a program has created, together with the model.
struct World<E: ExecutionSpace> {
    model: Vec<u64>,
    duals: Vec<(Dual<E>, Cells)>,
    kept: Vec<(Target<E>, Cells)>,
    graphs: Vec<(Graph, Vec<Effect>)>,
}

/// A [`Place`] that has been looked up. The View of its side has not been requested yet, so nothing
/// has been synced.
#[allow(clippy::large_enum_variant, reason = "only two exist at a time")]
enum Found<E: ExecutionSpace> {
    Dual(Dual<E>, Side),
    Kept(Target<E>),
}

impl<E: ExecutionSpace> Found<E> {
    fn side(&self) -> Side {
        match self {
            Self::Dual(_, side) => *side,
            Self::Kept(Either::Device(_)) => Side::Device,
            Self::Kept(Either::Host(_)) => Side::Host,
        }
    }

    /// Returns whether a graph can copy this View. A graph cannot copy a host View that has gaps.
    fn is_recordable(&self) -> bool {
        match self {
            Self::Dual(dual, Side::Host) => dual.unsynced().0.is_contiguous(),
            Self::Kept(Either::Host(view)) => view.is_contiguous(),
            _ => true,
        }
    }

    /// Returns a subview of the first `length` elements.
    fn first(&self, length: usize) -> Result<Self> {
        Ok(match self {
            Self::Dual(dual, side) => Self::Dual(dual.subview(..length)?, *side),
            Self::Kept(Either::Device(view)) => Self::Kept(Either::Device(view.subview(..length)?)),
            Self::Kept(Either::Host(view)) => Self::Kept(Either::Host(view.subview(..length)?)),
        })
    }

    fn source(self) -> Result<Source<E>> {
        Ok(match self {
            Self::Dual(dual, Side::Device) => Either::Device(dual.device()?.clone()),
            Self::Dual(dual, Side::Host) => Either::Host(dual.host()?.clone()),
            Self::Kept(Either::Device(view)) => Either::Device(view.into()),
            Self::Kept(Either::Host(view)) => Either::Host(view.into()),
        })
    }

    fn target(self, write_only: bool) -> Result<Target<E>> {
        Ok(match (self, write_only) {
            (Self::Dual(mut dual, Side::Device), true) => {
                Either::Device(dual.device_write_only()?.clone())
            }
            (Self::Dual(mut dual, Side::Device), false) => {
                Either::Device(dual.device_mut()?.clone())
            }
            (Self::Dual(mut dual, Side::Host), true) => {
                Either::Host(dual.host_write_only()?.clone())
            }
            (Self::Dual(mut dual, Side::Host), false) => Either::Host(dual.host_mut()?.clone()),
            (Self::Kept(view), _) => view,
        })
    }
}

impl<E: ExecutionSpace> World<E> {
    fn new() -> Result<Self> {
        let mut world =
            Self { model: Vec::new(), duals: Vec::new(), kept: Vec::new(), graphs: Vec::new() };
        for label in ["a", "b"] {
            let cells = world.allocate(vec![0; LENGTH]);
            world.duals.push((Dual::<E>::new(label, LENGTH)?, cells));
        }
        Ok(world)
    }

    fn allocate(&mut self, values: Vec<u64>) -> Cells {
        let start = self.model.len();
        self.model.extend(values);
        (start..self.model.len()).collect()
    }

    fn values(&self, cells: &[usize]) -> Vec<u64> {
        cells.iter().map(|&cell| self.model[cell]).collect()
    }

    fn subview(&self, index: usize, window: Window) -> Result<(Dual<E>, Cells)> {
        let (dual, cells) = &self.duals[index % self.duals.len()];
        let indices = window.within(cells.len());
        Ok((dual.subview(indices.clone())?, indices.map(|index| cells[index]).collect()))
    }

    fn find(&self, place: Place) -> Result<(Found<E>, Cells)> {
        if place.is_kept && !self.kept.is_empty() {
            let (view, cells) = &self.kept[place.index % self.kept.len()];
            return Ok((Found::Kept(view.clone()), cells.clone()));
        }
        let (dual, cells) = self.subview(place.index, place.window)?;
        Ok((Found::Dual(dual, place.side), cells))
    }

    fn act(&mut self, exec: &E, action: &Action) -> Result<()> {
        match *action {
            Action::Subview(index, window) => self.duals.push(self.subview(index, window)?),
            Action::Pair { index, window, shares_mirror } => {
                let (dual, cells) = self.subview(index, window)?;
                let (host, device) = dual.unsynced();
                let mut host = host.clone();
                if !shares_mirror {
                    host = device.mirror_view()?;
                    deep_copy(&mut host, dual.device()?)?;
                }
                self.duals.push((DualView::from_views(host, device.clone())?, cells));
            }
            Action::Resize(index, length) => {
                let index = index % self.duals.len();
                let mut values = self.values(&self.duals[index].1);
                self.duals[index].0.resize(length)?;
                if length != values.len() {
                    values.resize(length, 0);
                    self.duals[index].1 = self.allocate(values);
                }
            }
            Action::Keep(place) => {
                let (found, cells) = self.find(place)?;
                self.kept.push((found.target(false)?, cells));
            }
            Action::DropDual(index) => remove(&mut self.duals, index, 1),
            Action::DropKept(index) => remove(&mut self.kept, index, 0),
            Action::DropGraph(index) => remove(&mut self.graphs, index, 0),
            Action::Sync(index, side) => {
                let (dual, _) = &self.duals[index % self.duals.len()];
                if side == Side::Host {
                    dual.sync_host(exec)?
                } else {
                    dual.sync_device(exec)?
                }
                assert!(!dual.need_sync(side));
            }
            Action::Run(step) => {
                if let Some(effect) = self.start(exec, step, None)? {
                    effect.apply(&mut self.model);
                }
            }
            Action::Record(ref steps) => {
                let mut effects = Vec::new();
                let graph = exec.record_unfused("graph", |exec| {
                    for step in steps {
                        let effect = self.start(exec, *step, Some(&effects))?;
                        effects.extend(effect);
                    }
                    Ok(())
                })?;
                self.graphs.push((graph, effects));
            }
            Action::Replay { .. } if self.graphs.is_empty() => {}
            Action::Replay { index, on_another_thread } => {
                let (graph, effects) = &self.graphs[index % self.graphs.len()];
                if on_another_thread {
                    thread::scope(|scope| scope.spawn(|| graph.launch()).join().unwrap())?;
                } else {
                    graph.launch()?;
                }
                effects.iter().for_each(|effect| effect.apply(&mut self.model));
            }
        }
        Ok(())
    }

    /// Starts a step on `exec`, and returns its effect on the model. Returns `None` if the step is
    /// skipped or has run immediately. During a recording, `recorded` has the effects of the
    /// earlier steps.
    fn start(
        &mut self,
        exec: &E,
        step: Step,
        recorded: Option<&[Effect]>,
    ) -> Result<Option<Effect>> {
        let earlier = recorded.unwrap_or_default();
        match step {
            Step::Read(place) => {
                let (found, cells) = self.find(place)?;
                let read = on_either!(found.source()?, |view| view.to_vec());
                if earlier.iter().any(|effect| meet(&effect.to, &cells)) {
                    assert!(matches!(read, Err(Error::Unrecordable { .. })), "{read:?}");
                } else {
                    assert_eq!(read?, self.values(&cells));
                }
                Ok(None)
            }
            Step::Poke(place, value) => {
                let (found, cells) = self.find(place)?;
                let written = match found.first(1)?.target(false)? {
                    Either::Device(mut view) => view.fill(value),
                    Either::Host(mut view) => view.write().map(|mut guard| guard[0] = value),
                };
                let cell = &cells[..1];
                if earlier.iter().any(|effect| meet(&effect.to, cell) || meet(&effect.from, cell)) {
                    assert!(matches!(written, Err(Error::Unrecordable { .. })), "{written:?}");
                } else {
                    written?;
                    self.model[cells[0]] = value;
                }
                Ok(None)
            }
            Step::Fill(place, constant) => {
                let (found, to) = self.find(place)?;
                if recorded.is_some() && found.side() == Side::Host {
                    return Ok(None);
                }
                on_either!(found.target(true)?, |mut view| exec.fill(&mut view, constant))?;
                Ok(Some(Effect { to, from: Vec::new(), rule: |_, _, constant| constant, constant }))
            }
            Step::Transfer { to, from, mixes } => {
                let (target, mut to) = self.find(to)?;
                let (source, mut from) = self.find(from)?;
                to.truncate(from.len());
                from.truncate(to.len());
                let target = target.first(to.len())?;
                let source = source.first(to.len())?;
                let sides = [target.side(), source.side()];
                let is_recordable =
                    sides != [Side::Host; 2] && target.is_recordable() && source.is_recordable();
                if meet(&to, &from) || recorded.is_some() && !is_recordable {
                    return Ok(None);
                }
                let mixes = mixes && sides == [Side::Device; 2];
                match (source.source()?, target.target(!mixes)?) {
                    (Either::Device(from), Either::Device(mut to)) if mixes => {
                        mix(exec, &mut to, &from)?
                    }
                    (from, to) => on_either!(to, |mut to| {
                        on_either!(from, |from| exec.deep_copy(&mut to, &from))
                    })?,
                }
                let mixed = |old: u64, source, _| old.wrapping_mul(31).wrapping_add(source) ^ 1;
                let rule = if mixes { mixed } else { |_, source, _| source };
                Ok(Some(Effect { to, from, rule, constant: 0 }))
            }
        }
    }

    fn check_all(&self) -> Result<()> {
        for (view, cells) in &self.kept {
            assert_eq!(on_either!(view, |view| view.to_vec())?, self.values(cells));
        }
        for (dual, cells) in &self.duals {
            assert_eq!(dual.host()?.to_vec()?, self.values(cells));
            assert_eq!(dual.device()?.to_vec()?, self.values(cells));
        }
        // Everything has been read on both sides, so nothing is left to copy.
        let transfers = || self.duals.iter().map(|(dual, _)| dual.transfers()).collect::<Vec<_>>();
        let before = transfers();
        for (dual, _) in &self.duals {
            dual.host()?;
            dual.device()?;
        }
        assert_eq!(transfers(), before);
        Ok(())
    }
}

/// Drops one of `items`, unless only `least` or fewer remain.
fn remove<T>(items: &mut Vec<T>, index: usize, least: usize) {
    if items.len() > least {
        items.remove(index % items.len());
    }
}

fn mix<E: ExecutionSpace>(
    exec: &E,
    to: &mut Vector<u64, E>,
    from: &ConstView<u64, 1, E::Memory>,
) -> Result<()> {
    let kernel = kernel!(|i| to[i] = to[i].wrapping_mul(31).wrapping_add(from[i]) ^ 1);
    exec.parallel_for("mix", 0..from.len(), kernel)
}
