//! `granum info`: lists each backend with its devices, or with the reason why it is unavailable.

use anyhow::Result;
use clap::Args;
use granum::{BackendName, DeviceInfo};
use indicatif::HumanBytes;
use serde_json::{Value, json};

use crate::console;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let default = BackendName::best_available();
    let report = if arguments.json { as_json(default).to_string() } else { as_text(default) };
    console::print(report).map(drop)
}

fn as_text(default: BackendName) -> String {
    let mut lines = vec![format!("granum {VERSION}")];
    for &backend in BackendName::ALL {
        match backend.devices() {
            Ok(devices) => {
                let mark = if backend == default { ", the default" } else { "" };
                lines.push(format!("{backend}: available{mark}"));
                lines.extend(devices.iter().enumerate().map(device_line));
            }
            Err(error) => lines.push(format!("{backend}: unavailable\n  {}", cause(error))),
        }
    }
    lines.join("\n")
}

pub(crate) fn device_line((index, device): (usize, &DeviceInfo)) -> String {
    let DeviceInfo { name, architecture, concurrency, memory, .. } = device;
    let memory = memory.map_or(String::new(), |bytes| format!(", {}", HumanBytes(bytes as u64)));
    format!("  device {index}: {name}, {architecture}, concurrency {concurrency}{memory}")
}

fn as_json(default: BackendName) -> Value {
    let backends: Vec<_> = BackendName::ALL.iter().copied().map(backend_json).collect();
    json!({ "version": VERSION, "default": default.as_str(), "backends": backends })
}

fn backend_json(backend: BackendName) -> Value {
    let (devices, reason) = match backend.devices() {
        Ok(devices) => (devices.iter().map(device_json).collect(), None),
        Err(error) => (Vec::new(), Some(cause(error))),
    };
    json!({
        "name": backend.as_str(),
        "available": reason.is_none(),
        "reason": reason,
        "devices": devices,
    })
}

pub(crate) fn device_json(device: &DeviceInfo) -> Value {
    json!({
        "name": device.name,
        "architecture": device.architecture,
        "concurrency": device.concurrency,
        "memory_bytes": device.memory,
    })
}

/// Returns the error's message without the backend's name and the word "unavailable", which the
/// listing already shows.
fn cause(error: granum::Error) -> String {
    match error {
        granum::Error::Unavailable { cause, .. } => cause.to_string(),
        other => other.to_string(),
    }
}
