//! Tests that a caller's queue is destroyed only if the caller has handed over its ownership.

use std::sync::{Arc, Mutex};

use granum::Ownership;
use granum::prelude::*;
use outside_backend::Vault;

#[test]
fn only_an_owned_queue_is_destroyed_with_the_last_handle() -> Result<()> {
    let queue = Arc::new(Mutex::new(()));
    let native = Arc::into_raw(Arc::clone(&queue)).cast_mut().cast();
    for (ownership, references) in [(Ownership::Borrowed, 2), (Ownership::Owned, 1)] {
        // SAFETY: `native` is a handle of this backend, made by `Arc::into_raw`. Its reference is
        // released only by the instance that owns it, which is the last one to use it.
        let exec = unsafe { Vault::new()?.with_native_queue(native, ownership) }?;
        drop(exec.clone());
        assert_eq!(
            (exec.view_from_slice("x", &[1])?.to_vec()?, Arc::strong_count(&queue)),
            (vec![1], 3)
        );
        drop(exec);
        assert_eq!(Arc::strong_count(&queue), references);
    }
    Ok(())
}
