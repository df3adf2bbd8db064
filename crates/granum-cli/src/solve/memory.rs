//! Rejects a problem that cannot fit in memory. The test needs only the problem's size, so it runs
//! before the expensive setup.

use anyhow::{Result, bail};
use granum::DeviceInfo;
use indicatif::HumanBytes;

/// Fails if `device` is known to have less memory than `bytes`. For a device that reports no memory
/// size, the limit is `host`, the host's capacity.
pub(super) fn check(device: &DeviceInfo, bytes: u64, host: Option<u64>) -> Result<()> {
    let capacity = device.memory.map(|bytes| bytes as u64).or(host);
    if let Some(capacity) = capacity.filter(|capacity| *capacity < bytes) {
        let needed = HumanBytes(bytes);
        let capacity = HumanBytes(capacity);
        bail!("the problem needs {needed} of memory, but at most {capacity} is available");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problem_larger_than_the_device_is_refused_with_both_sizes() {
        let mut device = DeviceInfo::new("card", "any", 1);
        device.memory = Some(1 << 30);
        assert!(check(&device, 1 << 30, Some(1)).is_ok());
        assert_eq!(
            check(&device, 3 << 30, None).unwrap_err().to_string(),
            "the problem needs 3.00 GiB of memory, but at most 1.00 GiB is available"
        );
    }
}
