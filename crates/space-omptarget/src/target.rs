//! Chooses the kind of device. A process has one, since libomptarget offers each image to all of
//! its devices.

use std::env;
use std::path::PathBuf;

use space_device::RuntimeError;

use crate::OpenMpDialect;
use crate::nvidia::{self, Gpu};

const VARIABLE: &str = "GRANUM_OMPTARGET_ARCH";

/// What kernels are compiled for.
pub(crate) enum Target {
    /// The offload devices that libomptarget makes of the host's processor.
    Cpu,
    /// The NVIDIA GPUs that can be used, at least one.
    Nvidia { gpus: Vec<Gpu>, architecture: String, toolkit: PathBuf },
}

impl Target {
    /// The one that the user names, or else the GPUs if there are any.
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
        // The image holds bitcode, which any GPU from that architecture on can run.
        let oldest = gpus.iter().min_by_key(|gpu| gpu.capability).expect("one can be used");
        let architecture = oldest.info.architecture.clone();
        let toolkit = nvidia::toolkit(&ptxas)?;
        Ok(Some(Self::Nvidia { gpus, architecture, toolkit }))
    }

    /// What its images are compiled for.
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

/// The best level of the x86-64 instruction set that kernels use on this processor.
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
