//! Keeps track of the launches that may fail or print, and turns their reports into errors and
//! text.
//!
//! A kernel reports only numbers, and the host reads them long after the launch. Each launch
//! therefore carries two identifiers:
//!
//! - Its *site* identifies the compiled kernel and the labels of the launch and its Views.
//! - Its *record* is the slot of `Control::records` to which it reports a fault.
//!
//! A *stamp* is the position of an operation in its queue. To *drain* a queue is to wait for it and
//! read its reports.

use std::io::Write;
use std::ptr;
use std::sync::OnceLock;

use granum_codegen::{Control, Record};
use granum_ir::{Fault, FaultSite, Kernel, Message, ScalarType};
use rustc_hash::FxHashMap;
use space_core::__private::as_kernel;
use space_core::backend::{FaultView, KernelFault, Launch, Launcher, report_faults_at_exit};

/// The stamp in the arguments of a graph's kernels. All replays share those arguments, so the real
/// stamp is not known.
pub(crate) const UNKNOWN_STAMP: u64 = u64::MAX;
/// The bit that marks the site of a kernel in a graph.
const OF_A_GRAPH: u32 = 1 << 31;
/// The number of records that are assigned to launching threads. The other records are for native
/// graphs, whose fixed arguments cannot name the record of the thread that replays them.
const THREAD_RECORDS: usize = Control::RECORDS / 2;
/// The number of sites outside graphs at which a queue is drained and discards them, which bounds
/// their memory.
const MOST_RECENT_SITES: usize = 4096;

/// The tables that translate the numbers which one compiled kernel reports into faults and
/// messages.
#[derive(Clone)]
pub(crate) struct Outcomes {
    faults: Vec<FaultSite>,
    messages: Vec<Message>,
    /// The types of the components of an item's index.
    index: Vec<ScalarType>,
}

impl Outcomes {
    /// Returns `None` if the kernel can neither fail nor print.
    pub(crate) fn of(kernel: &Kernel) -> Option<Self> {
        kernel.reports().then(|| Self {
            faults: kernel.faults.clone(),
            messages: kernel.messages.clone(),
            index: kernel.index.iter().map(|component| kernel.type_of(*component)).collect(),
        })
    }
}

/// Registers Granum's exit handler again after the first launch of a kernel or a graph. A runtime
/// may start more of its components for that launch and register handlers that shut them down. Exit
/// handlers run in reverse order, so those would otherwise run before the remaining faults are
/// read.
#[derive(Default)]
pub(crate) struct FirstLaunch(OnceLock<()>);

impl FirstLaunch {
    /// Call this after each launch.
    #[inline]
    pub(crate) fn note(&self) {
        self.0.get_or_init(report_faults_at_exit);
    }
}

/// The fault bookkeeping of one queue.
#[derive(Default)]
pub(crate) struct Faults {
    /// The sites of launches outside graphs.
    recent: Sites,
    /// The sites of kernels in graphs, which are never discarded.
    of_graphs: Sites,
    /// The buffer in which `enter` builds the key of a site.
    key: Vec<u8>,
    /// The records that launches may have filled in since the last drain. No two threads share a
    /// record, so that one thread's fault never hides another's.
    unchecked: Vec<Unchecked>,
    /// The number of native graphs that have been assigned a record.
    graphs: usize,
    /// The first fault of each thread that `space-core` has not yet taken, in order of occurrence.
    noticed: Vec<KernelFault>,
}

/// A record that has been assigned to launches since the queue was last drained.
#[derive(Clone, Copy)]
struct Unchecked {
    record: u16,
    launcher: Launcher,
    /// The stamp of the first of those launches.
    stamp: u64,
}

/// A table of sites with one entry for each distinct combination of kernel, labels and View
/// origins, so that a repeated launch allocates nothing.
#[derive(Default)]
struct Sites {
    list: Vec<Site>,
    numbers: FxHashMap<Vec<u8>, u32>,
}

struct Site {
    outcomes: &'static Outcomes,
    kernel: String,
    views: Vec<FaultView>,
}

impl Faults {
    /// Returns whether the queue must be drained and [`settle`](Self::settle)d before the next
    /// `enter`.
    pub(crate) fn is_full(&self) -> bool {
        self.recent.list.len() >= MOST_RECENT_SITES
    }

    /// Assigns a record to the kernels of a new native graph. Graphs take the records in rotation.
    pub(crate) fn record_for_graph(&mut self) -> u16 {
        self.graphs += 1;
        (THREAD_RECORDS + self.graphs % (Control::RECORDS - THREAD_RECORDS)) as u16
    }

    /// Notes that the calling thread's operation with this stamp may fail or print, and returns its
    /// record. A native graph passes its own record as `fixed`.
    ///
    /// Returns `None` if the queue must be drained first, because all the records for threads are
    /// in use or another thread is using the fixed record.
    pub(crate) fn expect(&mut self, stamp: u64, fixed: Option<u16>) -> Option<u16> {
        let launcher = Launcher::current();
        let is_threads = |known: &&Unchecked| usize::from(known.record) < THREAD_RECORDS;
        let of_threads = || self.unchecked.iter().filter(is_threads);
        let known = match fixed {
            Some(record) => self.unchecked.iter().find(|known| known.record == record),
            None => of_threads().find(|known| known.launcher == launcher),
        };
        if let Some(known) = known {
            return (known.launcher == launcher).then_some(known.record);
        }
        let free = || Some(of_threads().count()).filter(|taken| *taken < THREAD_RECORDS);
        let record = fixed.or_else(|| free().map(|record| record as u16))?;
        self.unchecked.push(Unchecked { record, launcher, stamp });
        Some(record)
    }

    /// Returns the site of a launch, and creates the site on first use.
    pub(crate) fn enter(
        &mut self,
        outcomes: &'static Outcomes,
        launch: &Launch<'_>,
        in_graph: bool,
    ) -> u32 {
        self.key.clear();
        self.key.extend(ptr::from_ref(outcomes).addr().to_le_bytes());
        for label in launch.views.iter().map(|view| view.label()).chain([launch.label]) {
            self.key.extend(label.as_bytes());
            // This byte never occurs in UTF-8, so it separates the labels unambiguously.
            self.key.push(0xff);
        }
        self.key.extend(
            launch
                .views
                .iter()
                .flat_map(|view| view.origins())
                .flat_map(|origin| origin.to_le_bytes()),
        );
        let (sites, mark) =
            if in_graph { (&mut self.of_graphs, OF_A_GRAPH) } else { (&mut self.recent, 0) };
        if let Some(number) = sites.numbers.get(&self.key) {
            return *number;
        }
        let number = sites.list.len() as u32 | mark;
        sites.numbers.insert(self.key.clone(), number);
        sites.list.push(Site {
            outcomes,
            kernel: launch.label.to_owned(),
            views: launch.views.iter().map(FaultView::from).collect(),
        });
        number
    }

    fn site(&self, number: u32) -> &Site {
        &(if number & OF_A_GRAPH == 0 { &self.recent } else { &self.of_graphs }).list
            [(number & !OF_A_GRAPH) as usize]
    }

    /// Returns whether a launch before `stamp` may have a fault that has not been read yet.
    pub(crate) fn is_unchecked_before(&self, stamp: u64) -> bool {
        self.unchecked.iter().any(|unchecked| unchecked.stamp < stamp)
    }

    /// Returns whether there is, or may be, a fault that `space-core` has not taken.
    pub(crate) fn may_report(&self) -> bool {
        !self.unchecked.is_empty() || !self.noticed.is_empty()
    }

    /// Writes the lines of the device's log to the standard output. A failure to write is ignored,
    /// because there is nowhere to report it.
    pub(crate) fn print(&mut self, control: &Control) {
        let mut words = &control.log[..];
        let mut output = std::io::stdout().lock();
        while let [head @ 1..=u64::MAX, rest @ ..] = words {
            let Site { outcomes, kernel, .. } = self.site((head >> 32) as u32);
            let message = &outcomes.messages[*head as u32 as usize - 1];
            words = &rest[message.words..];
            match as_kernel(|| message.format(&rest[..message.words])) {
                Some(line) => drop(writeln!(output, "{line}")),
                None => {
                    // A line does not identify the thread that launched its kernel, so the earliest
                    // launching thread receives the error.
                    let Some(&Unchecked { launcher, stamp, .. }) = self.unchecked.first() else {
                        continue;
                    };
                    let fault = Fault::Panic("formatting a line failed");
                    self.notice(KernelFault {
                        launcher,
                        ..KernelFault::new(kernel, &[], stamp, fault)
                    });
                }
            }
        }
        if control.logged as usize > Control::LOG_WORDS {
            drop(writeln!(
                output,
                "granum: kernels printed more lines than the device keeps between two waits"
            ));
        }
    }

    /// Collects the faults from the records of an idle queue.
    pub(crate) fn read_records(&mut self, control: &Control) {
        let record = |unchecked: &Unchecked| &control.records[usize::from(unchecked.record)];
        let mut failed = self.unchecked.clone();
        failed.retain(|unchecked| record(unchecked).claimed != 0);
        failed.sort_unstable_by_key(|unchecked| record(unchecked).order);
        for unchecked in failed {
            self.notice(self.fault(record(&unchecked), unchecked, &control.shown));
        }
    }

    fn fault(&self, record: &Record, unchecked: Unchecked, shown: &[u64]) -> KernelFault {
        let Site { outcomes, kernel, views } = self.site(record.site);
        let FaultSite { fault, line, .. } = outcomes.faults[record.fault().0];
        let components = outcomes.index.iter().zip(record.item).filter(|_| record.has_item != 0);
        let message = match fault {
            Fault::Formatted(message) => {
                let message = &outcomes.messages[message];
                match shown.get(record.shown as usize..).and_then(|rest| rest.get(..message.words))
                {
                    Some(words) => as_kernel(|| message.format(words))
                        .unwrap_or_else(|| "formatting its message failed".to_owned()),
                    None => "its message has more values than the device keeps".to_owned(),
                }
            }
            _ => String::new(),
        };
        KernelFault {
            kernel: kernel.clone(),
            views: views.clone(),
            fault,
            line,
            item: components.map(|(ty, word)| ty.integer(word)).collect(),
            index: record.index,
            extent: record.extent as usize,
            message,
            launcher: unchecked.launcher,
            stamp: if record.stamp == UNKNOWN_STAMP { unchecked.stamp } else { record.stamp },
        }
    }

    fn notice(&mut self, fault: KernelFault) {
        if self.noticed.iter().all(|known| known.launcher != fault.launcher) {
            self.noticed.push(fault);
        }
    }

    /// Forgets the launches of an idle queue whose reports have been read.
    pub(crate) fn settle(&mut self) {
        self.unchecked.clear();
        if self.is_full() {
            self.recent = Sites::default();
        }
    }

    /// Removes and returns the earliest collected fault of a launch before `stamp`.
    pub(crate) fn take_before(&mut self, stamp: u64) -> Option<KernelFault> {
        let position = self.noticed.iter().position(|fault| fault.stamp < stamp)?;
        Some(self.noticed.remove(position))
    }
}
