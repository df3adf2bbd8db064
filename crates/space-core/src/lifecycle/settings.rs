//! The settings of Granum. They come from builder methods and `--kokkos-*` flags, which override
//! the `KOKKOS_*` environment variables.

use std::env;
use std::hash::{BuildHasher, RandomState};

use crate::error::{Error, Result, RuntimeError};

/// The names of the settings, as flags spell them.
const NAMES: [&str; 9] = [
    "num-threads",
    "device-id",
    "map-device-id-by",
    "visible-devices",
    "disable-warnings",
    "print-configuration",
    "tools-libs",
    "tools-args",
    "tools-help",
];

/// The variables in which MPI launchers put a process's rank on its node. The first that is set is
/// used.
const LOCAL_RANK: [&str; 7] = [
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "SLURM_LOCALID",
    "PMI_LOCAL_RANK",
    "PALS_LOCAL_RANKID",
    "FLUX_TASK_LOCAL_ID",
];

/// The highest value of `num_threads`.
const MOST_THREADS: usize = 4096;

/// The settings that [`initialize`](crate::initialize) takes.
///
/// Each setting `some_name` is also the flag `--kokkos-some-name` and the environment variable
/// `KOKKOS_SOME_NAME`, so that job scripts written for Kokkos carry over. A value that is set here,
/// by a method or by [a flag](Self::from_args), overrides the variable.
///
/// ```standalone_crate
/// # use space_core::*;
/// let mut arguments = ["solver", "--kokkos-num-threads=2", "mesh.dat"].map(String::from).to_vec();
/// initialize(Settings::from_args(&mut arguments)?.disable_warnings(true))?;
/// assert_eq!(arguments, ["solver", "mesh.dat"]);
/// assert_eq!(Threads::new()?.concurrency(), 2);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use = "settings do nothing until they are passed to `initialize`"]
pub struct Settings {
    pub(crate) num_threads: Option<usize>,
    device_id: Option<usize>,
    map_device_id_by: Option<DeviceMapping>,
    visible_devices: Option<Vec<usize>>,
    pub(crate) disable_warnings: Option<bool>,
    pub(crate) print_configuration: Option<bool>,
    pub(crate) tools_libs: Option<String>,
    pub(crate) tools_args: Option<String>,
    pub(crate) tools_help: Option<bool>,
}

/// How a process picks its default device when no device id is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceMapping {
    /// Round-robin by the process's MPI rank on its node, or the first device if it has no rank.
    /// This is the default. In a flag or a variable it is spelled `mpi_rank`.
    MpiRank,
    /// At random. In a flag or a variable it is spelled `random`.
    Random,
}

macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident: $ty:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name(self, value: $ty) -> Self {
            Self { $name: Some(value.into()), ..self }
        }
    )*};
}

impl Settings {
    /// Returns settings in which nothing is set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads the `--kokkos-*` flags from a program's arguments, and removes them from the vector. A
    /// flag that Granum does not know stays in the vector, and so does everything after `--`.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Setting`] if a known flag has a bad value or lacks a value that it needs.
    /// The arguments are then unchanged.
    pub fn from_args(arguments: &mut Vec<String>) -> Result<Self> {
        let mut settings = Self::new();
        let mut rest = Vec::new();
        let end = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
        for (position, argument) in arguments.iter().enumerate() {
            let (flag, value) = argument
                .split_once('=')
                .map_or((&**argument, None), |(flag, value)| (flag, Some(value)));
            match flag
                .strip_prefix("--kokkos-")
                .filter(|name| position < end && NAMES.contains(name))
            {
                Some(name) => settings.set(name, value, flag)?,
                None => rest.push(argument.clone()),
            }
        }
        *arguments = rest;
        Ok(settings)
    }

    setters! {
        /// Sets the number of threads of `Threads`, from 1 to 4096. The default is one for each
        /// processor that the process may use.
        num_threads: usize;
        /// Sets the default device, as a position among the visible devices.
        device_id: usize;
        /// Sets how the default device is picked if no device id is set.
        map_device_id_by: DeviceMapping;
        /// Sets the devices from which the default device is picked. The default is all devices.
        visible_devices: &[usize];
        /// Sets whether warnings are kept off standard error.
        disable_warnings: bool;
        /// Sets whether each backend prints its configuration as it starts.
        print_configuration: bool;
        /// Sets the paths of Kokkos Tools libraries, separated by `;`. Only the first is loaded.
        tools_libs: &str;
        /// Sets the arguments of that tool, separated by white space.
        tools_args: &str;
        /// Sets whether that tool prints its help.
        tools_help: bool;
    }

    /// Fills the unset settings from the environment, and checks the result.
    pub(super) fn or_environment(self) -> Result<Self> {
        self.completed_from(|variable| {
            env::var_os(variable).map(|value| value.to_string_lossy().into_owned())
        })
    }

    fn completed_from(self, lookup: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let mut weaker = Self::new();
        for name in NAMES {
            let variable = format!("KOKKOS_{}", name.to_uppercase().replace('-', "_"));
            if let Some(value) = lookup(&variable).filter(|value| !value.is_empty()) {
                weaker.set(name, Some(&value), &variable)?;
            }
        }
        if let Some(count) = self.num_threads {
            weaker.set("num-threads", Some(&count.to_string()), "num_threads")?;
        }
        Ok(Self {
            num_threads: weaker.num_threads,
            device_id: self.device_id.or(weaker.device_id),
            map_device_id_by: self.map_device_id_by.or(weaker.map_device_id_by),
            visible_devices: self.visible_devices.or(weaker.visible_devices),
            disable_warnings: self.disable_warnings.or(weaker.disable_warnings),
            print_configuration: self.print_configuration.or(weaker.print_configuration),
            tools_libs: self.tools_libs.or(weaker.tools_libs),
            tools_args: self.tools_args.or(weaker.tools_args),
            tools_help: self.tools_help.or(weaker.tools_help),
        })
    }

    /// Parses one setting from text. `source` is the flag or the variable, as an error should name
    /// it.
    fn set(&mut self, name: &str, value: Option<&str>, source: &str) -> Result<()> {
        let text = value.unwrap_or_default().trim();
        let refusal =
            |expected| Error::Setting { name: source.to_owned(), value: text.to_owned(), expected };
        let boolean = || match text.to_ascii_lowercase().as_str() {
            _ if value.is_none() => Ok(Some(true)),
            "yes" | "true" | "1" => Ok(Some(true)),
            "no" | "false" | "0" => Ok(Some(false)),
            _ => Err(refusal("yes, true, 1, no, false or 0")),
        };
        let string =
            || value.map(|_| Some(text.to_owned())).ok_or_else(|| refusal("a value after `=`"));
        match name {
            "num-threads" => {
                let count = text.parse().ok().filter(|count| (1..=MOST_THREADS).contains(count));
                self.num_threads = Some(count.ok_or_else(|| refusal("a number from 1 to 4096"))?);
            }
            "device-id" => {
                self.device_id = Some(text.parse().map_err(|_| refusal("a number from 0 up"))?)
            }
            "map-device-id-by" => {
                self.map_device_id_by = Some(match text {
                    "mpi_rank" => DeviceMapping::MpiRank,
                    "random" => DeviceMapping::Random,
                    _ => return Err(refusal("mpi_rank or random")),
                });
            }
            "visible-devices" => {
                let ids: Result<_, _> = text.split(',').map(|id| id.trim().parse()).collect();
                self.visible_devices =
                    Some(ids.map_err(|_| refusal("numbers separated by commas"))?);
            }
            "disable-warnings" => self.disable_warnings = boolean()?,
            "print-configuration" => self.print_configuration = boolean()?,
            "tools-libs" => self.tools_libs = string()?,
            "tools-args" => self.tools_args = string()?,
            _ => self.tools_help = boolean()?,
        }
        Ok(())
    }

    /// Returns the index of the default device, for a backend that has `count` devices.
    pub(crate) fn default_device(&self, count: usize) -> Result<usize, RuntimeError> {
        self.device_for(
            count,
            LOCAL_RANK.iter().find_map(|variable| Some((*variable, env::var(variable).ok()?))),
        )
    }

    fn device_for(
        &self,
        count: usize,
        rank: Option<(&str, String)>,
    ) -> Result<usize, RuntimeError> {
        let visible = self.visible_devices.clone().unwrap_or_else(|| (0..count).collect());
        if visible.is_empty() || visible.iter().any(|id| *id >= count) {
            return Err(RuntimeError::new(format_args!(
                "the visible devices are {visible:?}, but it has {count}"
            )));
        }
        let position = match (self.device_id, self.map_device_id_by, rank) {
            (Some(id), ..) => id,
            (None, Some(DeviceMapping::Random), _) => {
                RandomState::new().hash_one(0) as usize % visible.len()
            }
            (None, _, Some((variable, rank))) => {
                let refusal =
                    |_| RuntimeError::new(format_args!("{variable} is {rank:?}, not a rank"));
                rank.trim().parse::<usize>().map_err(refusal)? % visible.len()
            }
            (None, _, None) => 0,
        };
        visible.get(position).copied().ok_or_else(|| {
            RuntimeError::new(format_args!(
                "the device id is {position}, but {} devices are visible",
                visible.len()
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(arguments: &[&str]) -> Result<(Settings, Vec<String>)> {
        let mut arguments = arguments.iter().map(|argument| (*argument).to_owned()).collect();
        Ok((Settings::from_args(&mut arguments)?, arguments))
    }

    #[test]
    fn flags_are_taken_out_of_the_arguments() {
        let given = [
            "run",
            "--kokkos-num-threads=3",
            "--kokkos-tune",
            "--kokkos-disable-warnings",
            "--",
            "--kokkos-device-id=1",
        ];
        let (settings, rest) = parse(&given).unwrap();
        assert_eq!(settings, Settings::new().num_threads(3).disable_warnings(true));
        assert_eq!(rest, ["run", "--kokkos-tune", "--", "--kokkos-device-id=1"]);
    }

    #[test]
    fn a_flag_overrides_its_variable() {
        let environment = |variable: &str| match variable {
            "KOKKOS_NUM_THREADS" => Some("8".to_owned()),
            "KOKKOS_PRINT_CONFIGURATION" => Some("YeS".to_owned()),
            "KOKKOS_VISIBLE_DEVICES" => Some("3, 1".to_owned()),
            _ => None,
        };
        let (flags, _) = parse(&["--kokkos-num-threads=2", "--kokkos-tools-args=-a b=c"]).unwrap();
        let expected = Settings::new()
            .num_threads(2)
            .print_configuration(true)
            .visible_devices(&[3, 1])
            .tools_args("-a b=c");
        assert_eq!(flags.completed_from(environment).unwrap(), expected);
    }

    #[test]
    fn a_bad_value_is_named() {
        let message = |flag| parse(&[flag]).unwrap_err().to_string();
        assert_eq!(
            message("--kokkos-num-threads=0"),
            r#"--kokkos-num-threads is "0", but must be a number from 1 to 4096"#
        );
        assert!(
            message("--kokkos-disable-warnings=maybe").contains("yes, true, 1, no, false or 0")
        );
        assert!(message("--kokkos-tools-libs").contains("a value after `=`"));
        assert!(Settings::new().num_threads(0).completed_from(|_| None).is_err());
    }

    #[test]
    fn the_default_device_follows_the_id_then_the_rank() {
        let visible = Settings::new().visible_devices(&[3, 1]);
        let rank = || Some(("SLURM_LOCALID", "5".to_owned()));
        assert_eq!(Settings::new().device_for(4, None), Ok(0));
        assert_eq!(Settings::new().device_for(3, rank()), Ok(2));
        assert_eq!(visible.device_for(4, rank()), Ok(1));
        assert_eq!(visible.clone().device_id(0).device_for(4, rank()), Ok(3));
        assert!(
            visible.clone().device_id(2).device_for(4, None).is_err()
                && visible.device_for(3, None).is_err()
        );

        let random = visible.map_device_id_by(DeviceMapping::Random);
        let picked: std::collections::BTreeSet<_> =
            (0..200).map(|_| random.device_for(4, rank()).unwrap()).collect();
        assert!(picked.into_iter().eq([1, 3]));
    }
}
