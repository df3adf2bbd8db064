//! Chooses between x86-64 devices and NVIDIA GPUs. A process uses only one kind, because
//! libomptarget offers every image to all of its devices.

use std::env;
use std::path::PathBuf;

use space_device::RuntimeError;

use crate::OpenMpDialect;
use crate::nvidia::{self, Gpu};

const VARIABLE: &str = "GRANUM_OMPTARGET_ARCH";

/// The kind of device that kernels are compiled for.
pub(crate) enum Target {
    /// The offload devices that libomptarget provides on the host's x86-64 CPU.
    Cpu,
    /// The usable NVIDIA GPUs, of which there is at least one.
    Nvidia { gpus: Vec<Gpu>, architecture: String, toolkit: PathBuf },
}

impl Target {
    /// Returns the target that `GRANUM_OMPTARGET_ARCH` names. By default it is the NVIDIA GPUs if
    /// there are any, and otherwise the CPU.
    pub(crate) fn choose() -> Result<Self, RuntimeError> {
        let named = env::var_os(VARIABLE).unwrap_or_default();
        let instead = |error: RuntimeError| {
            error
                .with_advice(format_args!("to use the processor instead, set {VARIABLE} to x86_64"))
        };
        match &*named.to_string_lossy() {
            "" => Ok(Self::nvidia().map_err(instead)?.unwrap_or(Self::Cpu)),
            "x86_64" => Ok(Self::Cpu),
            "nvptx64" => Self::nvidia()?.ok_or_else(|| {
                RuntimeError::new(format_args!("{VARIABLE} is nvptx64, but there is no NVIDIA GPU"))
                    .with_advice("install one and its driver")
            }),
            other => Err(RuntimeError::new(format_args!(
                "{VARIABLE} is {other:?}, which is neither x86_64 nor nvptx64"
            ))),
        }
    }

    fn nvidia() -> Result<Option<Self>, RuntimeError> {
        let gpus = nvidia::gpus()?;
        if gpus.is_empty() {
            return Ok(None);
        }
        let ptxas = nvidia::ptxas()?;
        let gpus = nvidia::usable(gpus, &ptxas)?;
        // An image holds bitcode for the oldest architecture, which every later GPU can also run.
        let oldest = gpus.iter().min_by_key(|gpu| gpu.capability).expect("one can be used");
        let architecture = oldest.info.architecture.clone();
        let toolkit = nvidia::toolkit(&ptxas)?;
        Ok(Some(Self::Nvidia { gpus, architecture, toolkit }))
    }

    /// The name of the target, which identifies the devices that its images can run on.
    pub(crate) fn name(&self) -> String {
        match self {
            Self::Cpu => format!("OpenMP {}", cpu_level()),
            Self::Nvidia { architecture, .. } => format!("OpenMP {architecture}"),
        }
    }

    pub(crate) fn dialect(&self) -> &'static OpenMpDialect {
        match self {
            Self::Cpu => &OpenMpDialect::Cpu,
            Self::Nvidia { .. } => &OpenMpDialect::Gpu,
        }
    }
}

/// The x86-64 microarchitecture level that kernels are compiled for: v3 if this CPU supports it,
/// and otherwise the baseline.
pub(crate) fn cpu_level() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        let vectors = has!("avx2") && has!("fma") && has!("f16c");
        if vectors && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("movbe") {
            return "x86-64-v3";
        }
    }
    "x86-64"
}
